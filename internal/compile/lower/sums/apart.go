package sums

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/fieldspec"
)

// Whether an iteration can meet its own additions, while cells are not yet addresses.

// admit finds a sum's rivals and the accesses to watch, and reports whether it can and should wait until the For ends.
func (g *sumGatherer) admit(loop *ir.Instr, s *fixedSum) bool {
	first := s.adds[0]
	root, d := first.Args[0], layoutAt(g.Unit, first.Args[0])
	_, late := analysis.AfterFirst(loop, func(in *ir.Instr) bool { return in == first })
	alone := true
	forbids := func(in *ir.Instr) bool {
		switch {
		case !late[in] && !analysis.Synchronises(in):
			return false
		case in.Op == ir.Call:
			return g.aliasing.MayShare(root, in.Args[0]) || isSparse(d)
		case in.Op.ChangesActivity(), in.Op.ReadsActivity():
			return isSparse(d)
		case !analysis.IsShared(in, g.inside), analysis.Commute(first, in), !g.aliasing.MayShare(root, in.Args[0]):
			return false
		}
		other, meets := in.Args[0], g.aliasing.MayAlias(analysis.LocationOf(first), analysis.LocationOf(in))
		if other == root && !meets {
			return false
		}
		alone = false
		switch {
		case isSparse(d) && isSparse(layoutAt(g.Unit, other)) && layoutAt(g.Unit, other).Ambient: // activation changes what its siblings read
			return true
		case !meets, d.InTree() != layoutAt(g.Unit, other).InTree(): // no slice or pointer leads into a tree
		case !g.isBounded(root) && !g.isExact(first):
			return true
		case !g.isBounded(other) || analysis.Owner(other) == analysis.Owner(root):
			s.watched[in] = true
		case !slices.ContainsFunc(s.rivals, func(rival *ir.Value) bool { return analysis.Owner(rival) == analysis.Owner(other) }):
			s.rivals = append(s.rivals, other)
		}
		return len(s.watched) > maxWatched
	}
	// The iterations of an inner For would race for the terms that the outer one holds back.
	isFor := func(in *ir.Instr) bool { return in.Op == ir.For }
	if loop.Regions[0].Contains(forbids) || len(s.watched) > 0 && loop.Regions[0].Contains(isFor) {
		return false
	}
	// A GPU's groups gather such a sum themselves, which saves a step of serial code.
	return !g.IsGPU() || !alone || d.InTree() || g.inside(analysis.Owner(root))
}

// maxWatched bounds the code for one sum.
const maxWatched = 32

// layoutAt returns the layout of the field that a root is a cell of, or nil.
func layoutAt(u *pass.Unit, root *ir.Value) *fieldspec.Description {
	if root.Op() != ir.Cell {
		return nil
	}
	return u.LayoutOf(root.Arg(0))
}

func isSparse(d *fieldspec.Description) bool { return d.InTree() && d.Sparse() }

// isBounded reports whether the memory behind a root is known before the For.
func (g *sumGatherer) isBounded(root *ir.Value) bool {
	return !g.inside(analysis.Owner(root)) && (root.Op() == ir.Cell || analysis.HasSize(root))
}

// isExact reports whether the address of a sum's place is.
func (g *sumGatherer) isExact(add *ir.Instr) bool {
	return add.Args[0].Op() != ir.Cell && g.isForeseen(add.Args[0]) && g.isForeseen(add.Args[1])
}

// extent is a run of memory, as two i64.
type extent struct{ start, bytes *ir.Value }

// behind returns the memory that a cell's field, or a root that HasSize, has.
func (g *sumGatherer) behind(root *ir.Value) extent {
	if root.Op() != ir.Cell {
		return extent{g.Convert(ir.Bitcast, g.Value(root), ir.I64), g.sizes.Of(g.Rewriter, root)}
	}
	const data = fieldspec.StorageData
	return extent{g.ofField(root, data), g.ofField(root, data+8)}
}

// ofField loads a word of a cell's Storage. That may be nil, if no iteration uses the field.
func (g *sumGatherer) ofField(cell *ir.Value, offset uintptr) *ir.Value {
	return g.LoadWord(ir.I64, g.Value(analysis.Owner(cell)), offset, ir.Fixed|ir.Member|ir.Guarded)
}

func (g *sumGatherer) at(place []*ir.Value, t ir.Type) extent {
	return extent{g.Op(ir.Add, g.Convert(ir.Bitcast, place[0], ir.I64), place[1]), g.I64(t.Size())}
}

// around returns memory that holds a sum's place.
func (g *sumGatherer) around(add *ir.Instr) extent {
	if g.isExact(add) {
		return g.at(g.Recompute(g.inside, add.Args[:2]), add.AccessType())
	}
	return g.behind(add.Args[0])
}

func (g *sumGatherer) overlap(a, b extent) *ir.Value {
	return g.Op(ir.Or, g.Op(ir.ULt, g.Op(ir.Sub, b.start, a.start), a.bytes), g.Op(ir.ULt, g.Op(ir.Sub, a.start, b.start), b.bytes))
}

// testApart tells whether a sum's place is apart from all that is behind a root. Both or neither lie in trees.
func (g *sumGatherer) testApart(add *ir.Instr, root *ir.Value) *ir.Value {
	if !layoutAt(g.Unit, root).InTree() {
		return g.Op(ir.Not, g.overlap(g.around(add), g.behind(root)))
	}
	same := func(offset uintptr) *ir.Value {
		return g.Op(ir.Eq, g.ofField(add.Args[0], offset), g.ofField(root, offset))
	}
	return g.Op(ir.Not, g.Op(ir.And, same(fieldspec.StorageData), same(fieldspec.StorageRecord)))
}

// meets tells, just before an access, whether it may touch a sum's place.
func (g *sumGatherer) meets(s *fixedSum, access *ir.Instr) *ir.Value {
	add, root := s.adds[0], access.Args[0]
	switch {
	case root.Op() != ir.Cell:
		return g.overlap(g.around(add), g.at(g.Values(access.Args[:2]), access.AccessType()))
	case analysis.Owner(root) != analysis.Owner(add.Args[0]):
		return g.Op(ir.Not, g.testApart(add, root))
	}
	// The access has found the field sound, so its origin can be read.
	same := g.Bool(true)
	for axis, i := range add.Args[0].Def.Args[1:] {
		if g.isForeseen(i) || i.Op() == ir.Sub && g.isForeseen(i.Arg(0)) && i.Arg(1).Op() == ir.Origin && i.Arg(1).Arg(0) == root.Arg(0) {
			same = g.Op(ir.And, same, g.Op(ir.Eq, g.Recompute(g.inside, []*ir.Value{i})[0], g.Value(root.Arg(1+axis))))
		}
	}
	return same
}
