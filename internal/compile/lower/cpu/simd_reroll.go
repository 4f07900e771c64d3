package cpu

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// reroller computes the members of structs side by side, in the order of memory, where all are computed alike:
//
//	out[3*i+c] = a[3*i+c] * k[i], for each c  =>  store out, (load a) * (each lane of k, three times)
//
// That saves taking the structs apart and putting them together again.
type reroller struct {
	*spmd
	members int
	// The flat result has parts of so many lanes.
	parts, lanes int
	groups       map[tuple]*alike
	// saved counts the groups that need no shuffles for their members, less those that do.
	saved int
	// words has the element types of the groups that are gathered a struct at a time.
	words []ir.Type
	// halved tells that the parts have the even and the odd channels of pixels. Those are the bytes of shorts, which need no shuffles to be widened.
	halved bool
}

// locate returns the struct and the member that a lane of a part stands for.
func (r *reroller) locate(part, lane int) (element, member int) {
	if r.halved {
		return lane / 2, lane%2*2 + part
	}
	return (part*r.lanes + lane) / r.members, (part*r.lanes + lane) % r.members
}

type tuple [analysis.MaxInterleave]*ir.Value

// alike has an old value for each member. Their operands are groups too, if they have the same operation.
type alike struct {
	values   []*ir.Value
	operands []*alike
	emit     func(g *alike, part int) *ir.Value
	made     [analysis.MaxInterleave]*ir.Value
}

// maxRerolled bounds the groups of one struct.
const maxRerolled = 400

// noteFresh keeps track of the loads that could be made again.
func (s *spmd) noteFresh(in *ir.Instr) {
	switch {
	case in.Op == ir.Load && s.mask.IsTrue() && s.walking == nil && !s.Interleaved[in.Args[0]]:
		s.fresh[in] = true
	case in.Op.Writes() || in.Op == ir.Call || len(in.Regions) > 0:
		for load := range s.fresh {
			if load.Flags&ir.Fixed == 0 {
				delete(s.fresh, load)
			}
		}
	}
}

// reroll returns vectors that hold the structs end to end, or nil if interleaving their members is as good.
func (s *spmd) reroll(values []*ir.Value) []*ir.Value {
	t := values[0].Type
	if t.IsBool() || t.IsPtr() || len(s.open) > 1 || slices.ContainsFunc(values, func(v *ir.Value) bool { return v.Type != t }) {
		return nil
	}
	r := reroller{spmd: s, members: len(values), parts: len(values), lanes: s.width(), groups: map[tuple]*alike{}, saved: 1}
	if all := r.parts * r.lanes; bits.OnesCount(uint(r.members)) == 1 && all <= maxLanes {
		r.parts, r.lanes = 1, all
	}
	// One member, such as a pixel's alpha, may be unlike the rest.
	usual, odd := slices.Clone(values), -1
	if last := len(values) - 1; last == 3 {
		for _, i := range []int{0, last} {
			if !resemble(values[i], values[1]) && resemble(values[last-i], values[1]) {
				usual[i], odd = values[1], i
			}
		}
	}
	top := r.group(usual)
	if r.saved <= 1 || len(r.groups) > maxRerolled {
		return nil
	}
	if r.members == 4 && t == ir.I8 && usual[0].Op() == ir.Trunc && slices.Equal(slices.Compact(r.words), []ir.Type{ir.I8}) {
		r.halved, r.parts, r.lanes = true, 2, r.lanes/2
	}
	flat := r.flat(top)
	if odd >= 0 {
		for i, other := range r.flat(r.group(slices.Repeat(values[odd:odd+1], r.members))) {
			flat[i] = blend(s.Builder, []*ir.Value{flat[i], other}, func(_, lane int) bool { return lane%r.members == odd })
		}
	}
	return flat
}

// resemble reports whether two values may be computed alike, by a glance.
func resemble(x, y *ir.Value) bool {
	var look func(x, y *ir.Value, depth int) bool
	look = func(x, y *ir.Value, depth int) bool {
		switch op := x.Op(); {
		case x == y, x.IsConst() && y.IsConst():
			return true
		case op != y.Op() || op == ir.Invalid || x.Type != y.Type || x.Def.Flags&^ir.Fixed != y.Def.Flags&^ir.Fixed:
			return false
		case op == ir.Load:
			return x.Arg(0) == y.Arg(0)
		case !op.IsPure() || depth == 0:
			return op.IsPure()
		}
		return slices.EqualFunc(x.Def.Args, y.Def.Args, func(x, y *ir.Value) bool { return look(x, y, depth-1) }) ||
			x.Op().Commutes() && look(x.Arg(0), y.Arg(1), depth-1) && look(x.Arg(1), y.Arg(0), depth-1)
	}
	return look(x, y, 2)
}

func (r *reroller) group(values []*ir.Value) *alike {
	var key tuple
	copy(key[:], values)
	if g := r.groups[key]; g != nil {
		return g
	}
	g, first := &alike{values: values, emit: r.interleaved}, values[0]
	r.groups[key] = g
	all := func(match func(*ir.Value) bool) bool {
		return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !match(v) })
	}
	switch {
	case all(func(v *ir.Value) bool { return r.Of(v) == analysis.Uniform }):
		g.emit = r.repeated
	case all(func(v *ir.Value) bool { return v == first }) && !first.IsComplement(): // which keeps the range of a blend
		g.emit = r.expanded
	case all(func(v *ir.Value) bool { return r.fresh[v.Def] && r.liesBeside(v.Def, first.Def) }) && r.planLoads(g):
		r.saved++
	case len(r.groups) <= maxRerolled && first.Op().IsPure() && first.Op() != ir.Any && !first.Type.IsPtr() && all(func(v *ir.Value) bool {
		return v.Op() == first.Op() && v.Def.Flags == first.Def.Flags && v.Arg(len(v.Def.Args)-1).Type == first.Arg(len(v.Def.Args)-1).Type
	}):
		g.emit = r.computed
		for i := range first.Def.Args {
			operands := make([]*ir.Value, len(values))
			for m, v := range values {
				if operands[m] = v.Arg(i); v.Op().Commutes() && isSwapped(first, v) {
					operands[m] = v.Arg(1 - i)
				}
			}
			g.operands = append(g.operands, r.group(operands))
		}
	default:
		r.saved--
	}
	return g
}

// isSwapped reports whether the builder has put y's operands in the other order than x's.
func isSwapped(x, y *ir.Value) bool {
	if x.Arg(0) == y.Arg(1) || x.Arg(1) == y.Arg(0) {
		return true
	}
	return !resemble(x.Arg(0), y.Arg(0)) && resemble(x.Arg(0), y.Arg(1))
}

func (r *reroller) liesBeside(load, first *ir.Instr) bool {
	at, origin := analysis.LocationOf(load), analysis.LocationOf(first)
	gap, t := at.Constant-origin.Constant, load.AccessType()
	return at.IsBeside(origin) && (t.IsInt() || t.IsFloat()) && gap%at.Size == 0 && max(gap, -gap) < analysis.MaxInterleave*at.Size
}

// planLoads reports whether a group of loads can be read in the order of the members, and sets how.
func (r *reroller) planLoads(g *alike) bool {
	first := g.values[0].Def
	t, stride := first.AccessType(), r.Address(first).Stride
	var offsets []int64
	for _, v := range g.values {
		offsets = append(offsets, analysis.LocationOf(v.Def).Constant-analysis.LocationOf(first).Constant)
	}
	lowest, highest := slices.Min(offsets), slices.Max(offsets)
	placesOf := func(part int) []int {
		places := make([]int, r.lanes)
		for lane := range places {
			element, member := r.locate(part, lane)
			places[lane] = element*int(stride) + int(offsets[member]-lowest+(r.Lanes-1)*max(0, -stride))
		}
		return places
	}
	word := int64(r.members) * t.Size()
	inOrder := !slices.ContainsFunc(sequence(0, 1, r.members), func(m int) bool { return offsets[m] != int64(m)*t.Size() })
	switch {
	case inOrder && stride == word, isPickable(stride, t.Size()) && (t.Size() >= 4 || r.picksBytes(t.Size())):
		g.emit = func(_ *alike, part int) *ir.Value {
			return r.stretchOf(first, lowest, highest, stride).pick(placesOf(part), t, r.widened[first])
		}
	case r.Address(first).Varying && r.parts == 1 && word <= 8 && inOrder:
		words := sync.OnceValue(func() *ir.Value {
			if word <= 4 && !slices.ContainsFunc(g.values, func(v *ir.Value) bool { return !r.isNear(v.Def) }) {
				return r.Convert(ir.Trunc, r.permuteWords(first, word), ir.IntType(8*int(word)))
			}
			return r.gatherWhole(first, ir.IntType(8*int(word)))
		})
		r.words, g.emit = append(r.words, t), func(_ *alike, part int) *ir.Value {
			if !r.halved {
				return r.Convert(ir.Bitcast, r.Recast(words(), ir.IntType(t.Bits())), t)
			}
			shorts := r.Recast(words(), ir.I16)
			return r.Convert(ir.Trunc, r.Op(ir.And, r.Op(ir.LShr, shorts, r.Int(shorts.Type, 8*int64(part))), r.Int(shorts.Type, 255)), t)
		}
	default:
		return false
	}
	return true
}

// gatherWhole reads an integer at each lane's address of a load.
func (s *spmd) gatherWhole(load *ir.Instr, t ir.Type) *ir.Value {
	pointer, indices, scale := s.indexed(load.Args[0], load.Args[1])
	return s.Emit(ir.Instr{Op: ir.Gather, Imm: scale, Args: []*ir.Value{pointer, indices, s.mask}}, t.Vector(s.width()))
}

// flat returns a group in the order of memory. One part is finished before the next starts, which keeps few values alive.
func (r *reroller) flat(g *alike) (parts []*ir.Value) {
	for i := range r.parts {
		parts = append(parts, r.part(g, i))
	}
	if r.halved {
		return []*ir.Value{r.Recast(joinBytes(r.Builder, parts[0], parts[1]), ir.I8)}
	}
	return parts
}

func (r *reroller) part(g *alike, part int) *ir.Value {
	if g.made[part] == nil {
		g.made[part] = g.emit(g, part)
	}
	return g.made[part]
}

func (r *reroller) repeated(g *alike, part int) *ir.Value {
	var splats []*ir.Value
	for _, v := range g.values {
		splats = append(splats, r.Splat(r.Value(v), r.lanes))
	}
	if len(slices.Compact(slices.Clone(splats))) == 1 {
		return splats[0]
	}
	return blend(r.Builder, splats, func(source, lane int) bool {
		_, member := r.locate(part, lane)
		return member == source
	})
}

func (r *reroller) expanded(g *alike, part int) *ir.Value {
	if r.halved && part > 0 {
		return r.part(g, 0)
	}
	picks := make([]int, r.lanes)
	for lane := range picks {
		picks[lane], _ = r.locate(part, lane)
	}
	return r.Shuffle(picks, r.vector(g.values[0]))
}

func (r *reroller) interleaved(g *alike, part int) *ir.Value {
	var members []*ir.Value
	for m, v := range g.values {
		if !r.halved || m%2 == part {
			members = append(members, r.vector(v))
		}
	}
	parts := interleave(r.Builder, members)
	if r.parts == 1 || r.halved {
		return concatenate(r.Builder, parts)
	}
	copy(g.made[:], parts)
	return parts[part]
}

func (r *reroller) computed(g *alike, part int) *ir.Value {
	in := g.values[0].Def
	var args []*ir.Value
	for _, operand := range g.operands {
		args = append(args, r.part(operand, part))
	}
	return r.Emit(ir.Instr{Op: in.Op, Flags: in.Flags, Args: args}, in.Result().Type.Vector(r.lanes))
}
