package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// An iteration's arrays are gone when the sweep back comes to it, so each load from them would be logged. But one that
// is filled and then only read, from memory that stays as it is, can be filled again at the start of the iteration.

// isRebuilt reports whether the sweep back can repeat a load from a variable of an iteration.
func (p *plan) isRebuilt(read *access) bool {
	// A segment that runs again puts older values in the variables.
	if p.inSegments || read.Op != ir.Load || p.parallel[read.ID] == nil || !p.isPrivate(read) || len(read.targets) != 1 || !read.targets[0].local.IsLocal() {
		return false
	}
	o := read.targets[0]
	if _, known := p.rebuildable[o]; !known {
		trial := p.newRebuilding()
		trial.fill(o)
		trial.settle(func(*ir.Value) {})
		p.rebuildable[o] = !slices.ContainsFunc(p.accesses, func(a *access) bool { return trial.Has(a.Instr) && !p.canRepeat(a) })
	}
	return p.rebuildable[o] && !slices.ContainsFunc(p.accesses, func(w *access) bool { return w.writes && w.follows(read) && p.overlap(w, read) })
}

func (p *plan) canRepeat(a *access) bool {
	if p.isPrivate(a) {
		return a.Op == ir.Load || a.Op == ir.Store
	}
	return a.Op == ir.Load && !p.leadsInto(a.targets, p.parallel[a.ID]) &&
		!slices.ContainsFunc(p.accesses, func(w *access) bool { return p.mayComeAfter(w, a) && p.affects(w, a) })
}

// rebuilding is the part of the Fors' iterations that fills some variables.
type rebuilding struct {
	*analysis.Liveness
	kernel *kernel
	filled map[*object]bool
}

func (p *plan) newRebuilding() *rebuilding {
	b := &rebuilding{kernel: p.kernel, filled: map[*object]bool{}}
	b.Liveness = p.NewLiveness(func(in *ir.Instr) {
		if p.parallel[in.ID] != nil && in.Op == ir.If {
			b.Use(in.Args...)
		}
	})
	return b
}

func (b *rebuilding) fill(o *object) {
	if b.filled[o] {
		return
	}
	b.filled[o] = true
	for _, w := range b.kernel.accesses {
		if w.writes && slices.Contains(w.targets, o) {
			b.Keep(w.Instr)
			b.Use(w.Args...)
		}
	}
}

// settle adds all that is needed inside the Fors, and visits the values from outside them.
func (b *rebuilding) settle(input func(*ir.Value)) {
	for v := range b.Pending() {
		switch in := v.Def; {
		case in.Op == ir.For:
		case b.kernel.parallel[in.ID] == nil:
			input(v)
		case len(in.Regions) > 0:
			b.Trace(v)
		default:
			b.Keep(in)
			b.Use(primalArgs(in)...)
			if a := b.kernel.accessOf[in.ID]; a != nil && b.kernel.isPrivate(a) {
				for _, o := range a.targets {
					b.fill(o)
				}
			}
		}
	}
}

// supplyRebuilding has the sweeps provide what it reads.
func (p *plan) supplyRebuilding() {
	if len(p.again.filled) == 0 {
		return
	}
	p.again.settle(func(v *ir.Value) { p.back.Use(v) })
	p.keepChecks(p.again.Liveness)
	for _, a := range p.accesses {
		if p.again.Has(a.Instr) && !p.isPrivate(a) {
			p.runWritesBefore(a)
		}
	}
}

// rebuild emits that part of a region.
func (r *reverser) rebuild(region *ir.Region) (next []*ir.Value) {
	n := r.plan.again.Liveness
	for _, in := range region.Instrs {
		arm := func(i int) ir.Body {
			return func(self *ir.Instr) []*ir.Value {
				r.Retarget(in, self)
				return r.rebuild(in.Regions[i])
			}
		}
		switch r.Pos = in.Pos; {
		case r.Dead():
			return nil
		case in.Op == ir.Continue:
			return r.given(n, in.Args, r.Parent[in.ID].Params)
		case in.Op == ir.Unreachable:
			r.Unreachable()
		case !n.Has(in), in.Op == ir.Local:
		case in.Op == ir.Break:
			r.Break(r.Target(in.Target), r.given(n, in.Args, in.Target.Results)...)
		case in.Op == ir.Block:
			r.Bind(in.Results, r.Block(arm(0))...)
		case in.Op == ir.If:
			r.Bind(in.Results, r.If(r.Value(in.Args[0]), arm(0), arm(1))...)
		case in.Op == ir.Loop:
			r.Bind(in.Results, r.Loop(r.given(n, in.Args, in.Params), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
				for i, v := range in.Params {
					if n.Uses(v) {
						r.Inherit(params[i], in.ParamRange(i))
					}
				}
				r.Bind(in.Params, params...)
				return arm(0)(self)
			})...)
		default:
			r.emitPrimal(in)
		}
	}
	return nil
}
