package gpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// maxGroupReductions bounds the registers and barriers that one task spends on reductions.
const maxGroupReductions = 32

// findGroupReductions returns the atomics of a For that can wait until its end, grouped by
// their place: those whose result is unused, whose place is the same in every iteration,
// and after which the iteration does nothing there but more of the same.
func findGroupReductions(loop *ir.Instr, aliasing analysis.Aliasing) [][]*ir.Instr {
	inside := loop.Inside()
	accesses := loop.Regions[0].Find(func(in *ir.Instr) bool { return analysis.IsShared(in, inside) })
	isInvariant := analysis.Invariants(inside, analysis.IsPure)
	var found [][]*ir.Instr
	for _, in := range accesses {
		if in.Op != ir.Reduce || !isInvariant(in.Args[0]) || !isInvariant(in.Args[1]) {
			continue
		}
		i := slices.IndexFunc(found, func(same []*ir.Instr) bool {
			return analysis.Commute(same[0], in) && analysis.LocationOf(same[0]) == analysis.LocationOf(in)
		})
		if i >= 0 {
			found[i] = append(found[i], in)
		} else if len(found) < maxGroupReductions {
			found = append(found, []*ir.Instr{in})
		}
	}
	ordered := slices.ContainsFunc(accesses, analysis.Synchronises)
	return slices.DeleteFunc(found, func(same []*ir.Instr) bool {
		_, late := analysis.AfterFirst(loop, func(in *ir.Instr) bool { return in == same[0] })
		return slices.ContainsFunc(accesses, func(other *ir.Instr) bool {
			return (late[other] || ordered) && !analysis.Commute(same[0], other) && aliasing.MayAlias(analysis.LocationOf(same[0]), analysis.LocationOf(other))
		})
	})
}

// reduceGroup combines every thread's v, within each subgroup and then through the group's
// memory. It calls finish in the first thread.
func reduceGroup(b *ir.Builder, op abi.Combine, v *ir.Value, threads, subgroup int, finish func(total *ir.Value)) {
	if threads%subgroup != 0 {
		subgroup = 1
	}
	t, thread := v.Type, b.Op(ir.Thread)
	for mask := 1; mask < subgroup; mask *= 2 {
		own := wordsOf(b, v)
		v = b.Op(ir.CombineOps[op], v, fromWords(b, t, func(i int) *ir.Value {
			return b.Emit(ir.Instr{Op: ir.ShuffleXor, Imm: int64(mask), Args: []*ir.Value{own[i]}}, ir.I32)
		}))
	}
	parts := threads / subgroup
	place := func(part *ir.Value, word int) *ir.Value { return b.Op(ir.Add, part, b.I32(word*parts)) }
	b.If(b.IsZero(b.Op(ir.URem, thread, b.I32(subgroup))), ir.Do(func() {
		words := wordsOf(b, v)
		for i, word := range words {
			groupStore(b, parts*len(words), place(b.Op(ir.UDiv, thread, b.I32(subgroup)), i), word)
		}
	}), nil)
	b.Effect(ir.Instr{Op: ir.Barrier})
	b.If(b.IsZero(thread), ir.Do(func() {
		total := b.Variable(v)
		b.Count(b.I64(1), b.I64(int64(parts)), func(part *ir.Value) {
			total.Set(b.Op(ir.CombineOps[op], total.Get(), fromWords(b, t, func(i int) *ir.Value {
				return b.Op(ir.GroupLoad, place(b.Convert(ir.Trunc, part, ir.I32), i))
			})))
		})
		finish(total.Get())
	}), nil)
}

// groupStore writes a word of the group's memory, which must have so many.
func groupStore(b *ir.Builder, words int, index, word *ir.Value) {
	b.Effect(ir.Instr{Op: ir.GroupStore, Imm: int64(words), Args: []*ir.Value{index, word}})
}

// wordsOf returns a number or a boolean as one i32 or two, the low one first.
func wordsOf(b *ir.Builder, v *ir.Value) []*ir.Value {
	if v.Type.Size() < 4 {
		v = b.Convert(ir.ZExt, v, ir.I32)
	}
	v = b.BitsOf(v)
	if v.Type == ir.I32 {
		return []*ir.Value{v}
	}
	return []*ir.Value{b.Convert(ir.Trunc, v, ir.I32), b.Convert(ir.Trunc, b.Op(ir.LShr, v, b.I64(32)), ir.I32)}
}

func fromWords(b *ir.Builder, t ir.Type, word func(i int) *ir.Value) *ir.Value {
	v := word(0)
	switch {
	case t == ir.Bool:
		return b.FromBits(v, t)
	case t.Size() < 4:
		return b.Convert(ir.Trunc, v, t)
	case t.Size() == 8:
		v = b.Op(ir.Or, b.Convert(ir.ZExt, v, ir.I64), b.Op(ir.Shl, b.Convert(ir.ZExt, word(1), ir.I64), b.I64(32)))
	}
	return b.Convert(ir.Bitcast, v, t)
}
