package autodiff

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// cellSum is what a family's taps add to one cell. It is summed in variables, so that the cell is written once.
type cellSum struct {
	// load is any of those that it stands for.
	load    *access
	touched ir.Variable
	members map[int64]ir.Variable // by offset
}

// openSums returns the sum of each load whose cell is the one in hand, whatever its tap, and lists the sums.
func (r *reverser) openSums(loop *ir.Instr, taps []*tap) (of map[*ir.Instr]*cellSum, all []*cellSum) {
	of = map[*ir.Instr]*cellSum{}
	for _, a := range r.accesses {
		t := r.stencils.tapOf(a.Instr)
		if !slices.Contains(taps, t) || len(t.usual[a.Instr]) != len(t.slabs) || !a.Args[1].IsConst() || !r.isInvariant(a.field, loop) {
			continue
		}
		i := slices.IndexFunc(all, func(s *cellSum) bool {
			own := r.stencils.tapOf(s.load.Instr).own[s.load.Instr]
			return r.numbers.Of(s.load.field) == r.numbers.Of(a.field) && slices.EqualFunc(own, t.own[a.Instr], analysis.Slab.Parallel)
		})
		if i < 0 {
			i, all = len(all), append(all, &cellSum{a, r.Variable(r.Bool(false)), map[int64]ir.Variable{}})
		}
		if of[a.Instr] = all[i]; all[i].members[a.Args[1].Int()].Address == nil {
			all[i].members[a.Args[1].Int()] = r.Variable(r.nothing(a.AccessType()))
		}
	}
	return of, all
}

func (r *reverser) addToSum(s *cellSum, load *ir.Instr) {
	member := s.members[load.Args[1].Int()]
	member.Set(r.sum(member.Get(), r.total(load.Result())))
	s.touched.Set(r.Bool(true))
}

// closeSum adds a sum to its cell. Along each slab, that lies so far past the base.
func (r *reverser) closeSum(s *cellSum, loop *ir.Instr, slabs []analysis.Slab, past []*ir.Value) {
	r.Pos = s.load.Pos
	r.If(s.touched.Get(), ir.Do(func() {
		emitted := map[*ir.Value]bool{}
		fixed := func(v *ir.Value) *ir.Value { return r.outside(loop, v, emitted) }
		fixed(s.load.field)
		indices := slices.Clone(past)
		for i, along := range slabs {
			indices[along.Axis] = addTerms(r.Builder, past[i], along.Base, fixed)
		}
		for _, pitch := range r.middle.pitchesOf(s.load.Instr) {
			indices = append([]*ir.Value{r.Op(ir.Add, r.Op(ir.Mul, indices[0], fixed(pitch)), indices[1])}, indices[2:]...)
		}
		r.addToCell(s, indices)
	}), nil)
}

// addToCell adds a sum to the shadow of its field, which must have been emitted.
func (r *reverser) addToCell(s *cellSum, indices []*ir.Value) {
	args := append([]*ir.Value{r.field(s.load.field)}, indices...)
	r.blameShadow(s.load.Instr)
	cell := r.Emit(ir.Instr{Op: ir.Cell, Imm: s.load.Args[0].Def.Imm, Args: args}, ir.Ptr)
	offsets := slices.Sorted(maps.Keys(s.members))
	totals := make([]*ir.Value, len(offsets))
	for i, offset := range offsets {
		totals[i] = r.sum(r.Load(s.members[offset].Type, cell, r.I64(offset), 0), s.members[offset].Get())
	}
	for i, offset := range offsets {
		r.Store(cell, r.I64(offset), totals[i])
	}
}
