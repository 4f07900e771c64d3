package frontend

import (
	"go/ast"
	"go/types"
)

// A helper is shared, as a routine, if its copies have this many instructions each and in all.
// Then a call costs little beside it, and the copies would not fit a processor's instruction cache.
const (
	largeHelper = 300
	manyCopies  = 12_000
)

// copies is what inlining a function has cost.
type copies struct {
	count, instructions int
	library             bool
	// anchored is set if it is of no use as a routine: passes must see a For or an atomic where it runs.
	anchored bool
}

// inlineCounted is inline, and notes the cost.
func (l *lowerer) inlineCounted(f *frame, args []value) []value {
	emitted, anchors := l.b.Emitted(), l.anchors
	results := l.inline(f, args)
	c := l.copies[f.body]
	if c.count == 0 {
		c.library, c.anchored = f.library, returnsFunction(f.sig, func(t types.Type) *typ { return l.types.resolve(t, f.env) })
	}
	c.count, c.instructions, c.anchored = c.count+1, c.instructions+l.b.Emitted()-emitted, c.anchored || l.anchors > anchors
	l.copies[f.body] = c
	return results
}

// worthSharing returns the bodies whose copies cost too much. Passes make more of a library's
// functions when they see them in place, so those are shared only if the kernel is too large otherwise.
func (l *lowerer) worthSharing() (bodies []*ast.BlockStmt) {
	if l.in.Options.Untrusted {
		return nil
	}
	for body, c := range l.copies {
		if c.count > 2 && c.instructions >= max(manyCopies, largeHelper*c.count) && !c.anchored && (!c.library || l.tooLarge) && !l.plan.shared[body] {
			bodies = append(bodies, body)
		}
	}
	return bodies
}
