package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

const steeringMessage = "iterations of a For store different values here, and the gradient depends on the one that stayed, which the tape cannot repeat; " +
	"choose it with AtomicMin or AtomicMax, or use it in a later launch"

// checkWinners deals with stores that have no derivative and may collide, and that the sweep ahead runs again.
// Another iteration could win there than in the recorded launch, so a second For faults unless each store has stayed:
//
//	for { store p, v }  =>  for { store p, v }; for { check v == load p }
//
// It gives up where the For needs what it overwrites, or an iteration may replace its own value.
func (p *plan) checkWinners() (f *ir.Func, changed bool) {
	checked := map[*ir.Instr]bool{} // the stores and their Fors
	for _, a := range p.accesses {
		if loop := p.parallel[a.ID]; p.written[a] && !a.active && p.mayCollide(a) && p.isReadBack(a) && p.isLastWord(a) && p.canRunTwice(loop) {
			checked[a.Instr], checked[loop] = true, true
		}
	}
	if len(checked) == 0 {
		return nil, false
	}
	// Both Fors must compute the same bits.
	p.fn.Body.Walk(func(in *ir.Instr) { in.Flags &^= ir.Fuse | ir.Approx })
	r, checking := ir.NewRewriter(p.fn), false
	r.Visit = func(in *ir.Instr) bool {
		switch a := p.accessOf[in.ID]; {
		case in.Op == ir.For && checked[in]:
			r.Copy(in)
			checking = true
			r.Copy(in)
			checking = false
		case checking && checked[in]:
			args := r.Values(in.Args)
			mine, kept := args[2], r.Load(a.AccessType(), args[0], args[1], 0)
			if a.AccessType().IsFloat() {
				mine, kept = r.BitsOf(mine), r.BitsOf(kept)
			}
			site := p.addSite(in.Pos, abi.Site{Format: steeringMessage})
			p.winnerSites = append(p.winnerSites, int64(site))
			r.Check(r.Op(ir.Eq, mine, kept), site)
		default:
			return checking && a != nil && a.writes && !p.isPrivate(a)
		}
		return true
	}
	return r.Run(p.fn), true
}

// isReadBack reports whether a sweep may need the value of a store, which in a tree it may run only to activate a cell.
func (p *plan) isReadBack(a *access) bool {
	return slices.ContainsFunc(p.accesses, func(read *access) bool {
		return read.reads && (p.ahead.Has(read.Instr) || p.back.Has(read.Instr) || p.again.Has(read.Instr)) && read.follows(a) && p.overlap(a, read)
	})
}

// isLastWord reports whether an iteration that runs a store writes nothing else there afterwards.
func (k *kernel) isLastWord(a *access) bool {
	v := a.Args[2]
	return !slices.ContainsFunc(k.rivals(a, isWrite), func(b *access) bool {
		if b.Op != ir.Store || !b.follows(a) {
			return b.Op != ir.Store
		}
		for loop := k.scope(a.Instr); loop != k.parallel[a.ID]; loop = k.scope(loop) {
			if !k.isInvariant(v, loop) {
				return true
			}
		}
		return b.Args[2] != v
	})
}

// canRunTwice reports whether what the sweep ahead reads in a For is the same after it.
func (p *plan) canRunTwice(loop *ir.Instr) bool {
	shared := slices.DeleteFunc(slices.Clone(p.accesses), func(a *access) bool { return p.parallel[a.ID] != loop || p.isPrivate(a) })
	return !slices.ContainsFunc(shared, func(read *access) bool {
		return takesTurns(read.Instr) ||
			p.ahead.Has(read.Instr) && !read.writes && slices.ContainsFunc(shared, func(w *access) bool { return p.affects(w, read) })
	})
}
