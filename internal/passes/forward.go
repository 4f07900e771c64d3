package passes

import (
	"slices"

	"github.com/kiln/kiln/internal/ir"
)

// forward replaces a load by the value that the same place was last seen to hold:
//
//	store p, x, v; w = load p, x  =>  store p, x, v; w = v
//
// LLVM would too, but too late for the accesses to a struct's members to be
// made together. It remembers a few places, and none across a write in a construct.
func forward(u *unit) {
	f := forwarder{Rewriter: ir.NewRewriter(u.fn)}
	f.Visit = f.visit
	u.rewrite(f.Rewriter)
}

const maxRemembered = 64

type forwarder struct {
	*ir.Rewriter
	known []holding
}

type holding struct {
	place place
	value *ir.Value
}

func (f *forwarder) visit(in *ir.Instr) bool {
	switch {
	case len(in.Regions) > 0:
		// An arm starts afresh, since the other's values are not visible in it.
		outer := f.known
		f.known = nil
		if slices.ContainsFunc(in.Regions, func(r *ir.Region) bool {
			return contains(r, func(in *ir.Instr) bool { return in.Op.Writes() })
		}) {
			outer = nil
		}
		f.Copy(in)
		f.known = outer
	case in.Op.Terminates():
		f.known = nil
		return false
	case in.Op == ir.Load && in.Flags&ir.Fixed == 0:
		at := f.placeOf(in)
		i := slices.IndexFunc(f.known, func(h holding) bool { return h.place == at && h.value.Type == in.Result().Type })
		if i >= 0 {
			f.Bind(in.Results, f.known[i].value)
			return true
		}
		f.Copy(in)
		f.remember(at, f.Value(in.Result()))
	case in.Op.Writes():
		at, size := f.placeOf(in), accessType(in).Size()
		f.known = slices.DeleteFunc(f.known, func(h holding) bool {
			if h.place.root == at.root && h.place.offset == at.offset && !synchronises(in) {
				gap := h.place.constant - at.constant
				return -h.value.Type.Size() < gap && gap < size
			}
			return synchronises(in) || mayOverlap(h.place.root, at.root)
		})
		if f.Copy(in); in.Op == ir.Store {
			f.remember(at, f.Value(in.Args[2]))
		}
	default:
		return false
	}
	return true
}

func (f *forwarder) placeOf(in *ir.Instr) place {
	offset, constant := f.Value(in.Args[1]).SplitConst()
	return place{f.Value(in.Args[0]), offset, constant}
}

func (f *forwarder) remember(at place, value *ir.Value) {
	if len(f.known) == maxRemembered {
		f.known = f.known[1:]
	}
	f.known = append(f.known, holding{at, value})
}
