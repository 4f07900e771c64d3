package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// isNear reports whether a load is !near, and its offset is still seen to be so.
func (s *spmd) isNear(load *ir.Instr) bool {
	if load.Flags&ir.Near == 0 {
		return false
	}
	moving, _ := s.splitOffset(load)
	return len(moving.Terms) == 1 && moving.Terms[0].Value.Def.Flags&ir.Settled != 0
}

func (s *spmd) splitOffset(in *ir.Instr) (moving, uniform analysis.Affine) {
	return analysis.AffineOf(in.Args[1]).Split(func(v *ir.Value) bool { return s.Of(v) != analysis.Uniform })
}

// loadNear reads the members of a struct that a !near load and its companions want, a word at a time.
func (s *spmd) loadNear(instrs []*ir.Instr) {
	group, offsets := s.companions(instrs, 4)
	first, size := instrs[0], instrs[0].AccessType().Size()
	for i, in := range group {
		if !s.isNear(in) || offsets[i] < 0 || offsets[i]%size != 0 {
			offsets[i], group[i] = 0, nil
		}
	}
	words := s.permuteWords(first, slices.Max(offsets)+size)
	for i, in := range group {
		if in != nil {
			bits := s.Convert(ir.Trunc, s.Op(ir.LShr, words, s.Int(words.Type, 8*offsets[i])), ir.IntType(8*int(size)))
			s.Bind(in.Results, s.Convert(ir.Bitcast, bits, in.Result().Type))
			s.done[in] = true
		}
	}
}

// permuteWords returns an i32 for each lane, which starts with so many bytes from where a !near load reads.
func (s *spmd) permuteWords(load *ir.Instr, bytes int64) (words *ir.Value) {
	moving, fixed := s.splitOffset(load)
	step, offset := moving.Terms[0], s.I64(fixed.Const)
	for _, t := range fixed.Terms {
		offset = s.Op(ir.Add, offset, s.Op(ir.Mul, s.Value(t.Value), s.I64(t.Coeff)))
	}
	from := source{spmd: s, pointer: s.Value(load.Args[0]), offset: offset, size: int(step.Value.Range.Max*step.Coeff + bytes)}
	steps := s.Convert(ir.Trunc, s.vector(step.Value), ir.I32)
	for start := int64(0); start <= step.Value.Range.Max; start += s.Lanes {
		places := sequence(int(start*step.Coeff), int(step.Coeff), s.width())
		var stretch *ir.Value
		switch {
		case bytes == 4 && step.Coeff%4 == 0, bytes == step.Coeff && bytes != 3:
			stretch = s.Convert(ir.ZExt, from.pick(places, ir.IntType(8*int(bytes)), false), ir.I32)
		default:
			var each []int
			for _, at := range places {
				each = append(each, at, at+int(min(1, bytes-1)), at+int(min(2, bytes-1)), at+int(bytes-1))
			}
			stretch = s.Recast(from.pick(each, ir.I8, false), ir.I32)
		}
		if picked := s.Op(ir.Permute, stretch, steps); words == nil {
			words = picked
		} else {
			words = s.Op(ir.Select, s.Op(ir.SLt, s.Int(steps.Type, start-1), steps), picked, words)
		}
	}
	return words
}
