package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// undoAccesses emits the adjoint of a run of memory operations.
func (r *reverser) undoAccesses(run []*ir.Instr) {
	run = slices.DeleteFunc(slices.Clone(run), func(in *ir.Instr) bool { return !r.accessOf[in.ID].active })
	switch {
	case len(run) == 0:
	case r.search != nil:
		for _, in := range run {
			if r.plan.watched[in] {
				r.probe(in)
			}
		}
	case run[0].Op == ir.Load:
		r.undoLoads(run)
	case run[0].Op == ir.Store:
		r.undoStores(run)
	default:
		for _, in := range run {
			r.add(in.Args[2], adjointOf(r.load(in)))
		}
	}
}

// undoStores moves the shadow to the stored value. What was there before has no part in it.
func (r *reverser) undoStores(run []*ir.Instr) {
	clears := r.tap == nil || r.isPrivate(r.accessOf[run[0].ID])
	if clears {
		r.blameShadow(run[0])
	}
	var unclaimed []*ir.Instr
	for _, in := range run {
		a := r.accessOf[in.ID]
		if r.isActive(in.Args[2]) && !r.owns(a, isWrite) {
			// Several iterations may have stored here, and only one of them counts.
			root, offset := r.address(in)
			none := r.Zero(ir.IntType(a.AccessType().Bits()))
			bits := r.Atomic(abi.And, 0, root, offset, none)
			r.add(in.Args[2], adjointOf(r.Convert(ir.Bitcast, bits, a.AccessType())))
			continue
		}
		if unclaimed = append(unclaimed, in); r.isActive(in.Args[2]) {
			r.add(in.Args[2], adjointOf(r.load(in)))
		}
	}
	for _, in := range unclaimed {
		if clears {
			r.write(ir.Store, 0, in, r.Zero(in.Args[2].Type))
		}
	}
}

// undoLoads adds the adjoints of the loaded values to the shadow, atomically where another iteration may too.
func (r *reverser) undoLoads(run []*ir.Instr) {
	var plain, shared []*ir.Instr
	for _, in := range run {
		a, t := r.accessOf[in.ID], r.stencils.tapOf(in)
		switch {
		case r.take(in.Result()) == nil:
		case r.isPrivate(a), r.rim.has(in):
			plain = append(plain, in)
		case t != nil && t.isExact(in):
			if t == r.tap {
				plain = append(plain, in)
			}
		case t != nil && t == r.tap:
			r.If(t.hits(r, in), ir.Do(func() { r.addTo([]*ir.Instr{in}) }), nil)
		case r.tap != nil:
		case t != nil:
			r.If(t.hits(r, in), nil, ir.Do(func() { r.scatter([]*ir.Instr{in}) }))
		case r.owns(a, r.stencils.remains):
			plain = append(plain, in)
		default:
			shared = append(shared, in)
		}
	}
	r.addTo(plain)
	r.scatter(shared)
}

func (r *reverser) addTo(loads []*ir.Instr) {
	var direct []*ir.Instr
	var sums []*ir.Value
	for _, in := range loads {
		if r.stencils != nil && r.stencils.sums[in] != nil {
			r.addToSum(r.stencils.sums[in], in)
		} else {
			direct, sums = append(direct, in), append(sums, r.sum(r.load(in), r.total(in.Result())))
		}
	}
	r.writeAll(ir.Store, 0, direct, sums)
}

func (r *reverser) scatter(loads []*ir.Instr) {
	totals := make([]*ir.Value, len(loads))
	for i, in := range loads {
		totals[i] = r.total(in.Result())
	}
	r.writeAll(ir.Reduce, int64(abi.FAdd), loads, totals)
}

func (r *reverser) writeAll(op ir.Op, imm int64, accesses []*ir.Instr, values []*ir.Value) {
	for i, in := range accesses {
		if i == 0 {
			r.blameShadow(in)
		}
		r.write(op, imm, in, values[i])
	}
}
