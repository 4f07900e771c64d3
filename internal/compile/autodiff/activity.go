package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// findActive finds the values and accesses that lie on a way from a field's floats to a field's
// floats, and refuses a derivative that would be lost on the way.
func (k *kernel) findActive() {
	k.flows = make(graph, k.fn.NumValues()+len(k.accesses))
	flows, node := k.flows, k.node
	k.eachValue(func(v *ir.Value) {
		k.carriers(v, func(from *ir.Value) { flows.link(from.ID, v.ID) })
	})
	var sources, sinks []int
	for _, a := range k.accesses {
		if !a.Op.Accesses() {
			continue
		}
		if a.writes {
			flows.link(a.Args[len(a.Args)-1].ID, node(a))
			if !a.isLocal() && a.AccessType().IsFloat() {
				sinks = append(sinks, node(a))
			}
		}
		switch {
		case len(a.Results) == 0 || a.Op == ir.CAS:
		case a.isCell() && a.AccessType().IsFloat():
			sources = append(sources, a.Result().ID)
		case !a.isCell() && !a.Args[0].IsExternal():
			for _, w := range k.accesses {
				if w.writes && k.overlap(w, a) && w.AccessType() == a.AccessType() {
					flows.link(node(w), a.Result().ID)
				}
			}
		}
	}
	varied, useful := flows.reached(sources), flows.reversed().reached(sinks)
	k.active = make([]bool, k.fn.NumValues())
	var exposed []int
	k.eachValue(func(v *ir.Value) {
		k.active[v.ID] = varied[v.ID] && useful[v.ID]
		if v.Op() == ir.Bitcast && varied[v.Arg(0).ID] {
			exposed = append(exposed, v.ID)
		}
	})

	bits := flows.reached(exposed)
	k.fn.Body.Walk(func(in *ir.Instr) {
		a := k.accessOf[in.ID]
		switch outward := a != nil && in.Op.Writes() && !a.isLocal(); {
		case outward && bits[node(a)], in.Op == ir.Bitcast && bits[in.Args[0].ID] && useful[in.Result().ID]:
			k.refuse(in, "a derivative would be lost in the bits of a float", "use arithmetic, or take the bits of num.StopGradient(x)")
		case outward && !a.isCell() && varied[node(a)] && in.Args[0].Op() == ir.Args:
			k.refuse(in, "a derivative would be lost, as the kernel returns a value that depends on a field",
				"write it to a field of one cell, or return num.StopGradient(x)")
		case outward && !a.isCell() && varied[node(a)]:
			k.refuse(in, "a derivative would be lost, as a value that depends on a field is written to a slice or through a pointer",
				"write it to a field, or write num.StopGradient(x)")
		}
	})
	k.markAccesses()
}

// node returns what stands in the flows for the value that an access writes.
func (k *kernel) node(a *access) int { return k.fn.NumValues() + a.number }

// carriers visits the operands whose derivatives, or whose bits, go into a value.
func (k *kernel) carriers(v *ir.Value, visit func(*ir.Value)) {
	args := v.Def.Args
	switch op := v.Op(); {
	case len(v.Def.Regions) > 0:
		k.Sources(v, visit)
		return
	case op == ir.Select:
		args = args[1:]
	case op == ir.Chain:
		args = args[:2]
	case op == ir.Require:
		args = args[:1]
	case op.IsFloatArithmetic() && !op.IsRounding(), op == ir.FConv:
	case v.Type.IsInt() && (op.IsIntArithmetic() && len(args) == 2 || op.IsResize()):
	default:
		return
	}
	for _, arg := range args {
		visit(arg)
	}
}

func (k *kernel) markAccesses() {
	var localReads []*access
	for _, a := range k.accesses {
		if a.active = a.Op.Reads() && len(a.Results) > 0 && k.isActive(a.Result()); a.active && !a.isCell() {
			localReads = append(localReads, a)
		}
	}
	for _, a := range k.accesses {
		switch {
		case a.Op.Deactivates():
			a.active = true
		case !a.Op.Writes() || !a.AccessType().IsFloat():
		case a.Op != ir.Store && abi.Combine(a.Imm) == abi.FAdd && !k.isActive(a.Args[2]):
		case a.Op == ir.Reduce && abi.Combine(a.Imm) != abi.FAdd && k.settled:
		default:
			a.active = a.active || a.isCell() || slices.ContainsFunc(localReads, func(read *access) bool { return k.overlap(a, read) })
		}
		if !a.active || a.field != nil {
			continue
		}
		if !a.isLocal() {
			k.refuse(a.Instr, "a pointer or slice may lead both to a variable that has a derivative and to the caller's memory, which has none",
				"choose between the values instead of their addresses")
		}
		for _, o := range a.targets {
			if o.local.Op() == ir.Alloc {
				k.refuseAllocation(o.local.Def)
			}
			o.shadowed, o.inline = true, o.inline || a.Args[0] != o.local
		}
	}
	// These clear a stack's gradients, even if only a store through a pointer takes them.
	for _, a := range k.accesses {
		if a.Op == ir.Store && a.AccessType().IsFloat() && a.Args[0].IsLocal() && a.targets[0].isStack() && a.targets[0].shadowed {
			a.active = true
		}
	}
}
