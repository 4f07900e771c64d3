package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Width stands for the length or the capacity of every row that a nest takes from a slice of slices.
// It is the first row's, which lies Offset bytes into Root, or zero if there is none.
type Width struct {
	Value, Root *ir.Value
	Offset      int64
}

// noteWidth replaces a count that is loaded from some row's header, on the condition that all rows agree.
func (n *Nest) noteWidth(a *Access) {
	const count = ir.Header | ir.Fixed | ir.Length
	if a.in.Flags&count != count || !n.IsOutside(a.Root) || a.Root.Op() != ir.Load || a.Root.Def.Flags&ir.Elements == 0 ||
		a.Root.Def.Imm < a.Size() || n.Varies(a.Offset) == 0 || n.Varies(a.Offset) >= Memory {
		return
	}
	offset, _ := a.Place.Int()
	size := a.Root.Def.Imm
	if offset = (offset%size + size) % size; offset+a.Size() > size {
		return
	}
	i := slices.IndexFunc(n.Widths, func(w Width) bool { return w.Root == a.Root && w.Offset == offset })
	if i < 0 {
		i, n.Widths = len(n.Widths), append(n.Widths, Width{n.symbol(ir.I64, 0), a.Root, offset})
	}
	n.same[a.Value] = n.Widths[i].Value
	n.Everywhere = append(n.Everywhere, made(ir.Eq, ir.Bool, remade(a.Value, a.Root, a.Offset), n.Widths[i].Value))
}

// IsJagged reports whether the root of some access varies.
func (n *Nest) IsJagged() bool {
	return slices.ContainsFunc(n.accesses, func(a *Access) bool { return n.Varies(a.Root) != 0 })
}

// hasRoot reports whether an access's root is fixed, or a row of a fixed slice. Then all of the box must read those headers.
func (n *Nest) hasRoot(a *Access) bool {
	if n.Varies(a.Root) == 0 {
		return true
	}
	const header = ir.Header | ir.Fixed
	return a.Root.Op() == ir.Load && a.Root.Def.Flags&header == header && n.Varies(a.Root.Arg(0)) == 0 && n.isBox() &&
		(a.in.Op == ir.Load || !slices.ContainsFunc(n.serial, func(s *Axis) bool { return n.Varies(a.Root)&s.Bit != 0 }))
}

// isShared reports whether several iterations of the For make a load, and adds the condition for that.
// A store to the same place would then race. This spares a test of every row of one slice against every row of another.
func (n *Nest) isShared(load *Access) bool {
	for _, a := range n.Outputs {
		if load.in.Op == ir.Load && !a.Serial && (n.Fold == nil || a != n.Fold.Rows) && n.Varies(load.Value)&a.Bit == 0 {
			n.Natural = append(n.Natural, n.Of(a.End).Plus(Constant(2), -1))
			return true
		}
	}
	return false
}
