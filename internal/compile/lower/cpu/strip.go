package cpu

import "github.com/kiln/kiln/internal/compile/ir"

// strip is a worker's memory for what an old value is in some iterations of a span. An integer takes only the bits that its range needs.
type strip struct {
	first, memory *ir.Value
	typ, element  ir.Type
	// A narrower element holds the value less bias, which is at most greatest.
	bias, greatest int64
	// reach is how many iterations past the span's it must have.
	reach int64
}

func newStrip(first *ir.Value, reach int64) *strip {
	s := &strip{first: first, typ: first.Type, element: first.Type, reach: reach}
	if first.Type.IsInt() && first.Range.Within(ir.Range{Min: -1 << 32, Max: 1 << 32}) {
		s.bias = min(first.Range.Min, 0)
		s.greatest = first.Range.Max - s.bias
		for width := first.Type.Bits() / 2; width >= 8 && (ir.Range{Max: s.greatest}).FitsUnsigned(width); width /= 2 {
			s.element = ir.IntType(width)
		}
	}
	return s
}

func (s *strip) put(b *ir.Builder, place, v *ir.Value) {
	if s.element != s.typ {
		v = b.Convert(ir.Trunc, b.Op(ir.Sub, v, b.Int(s.typ, s.bias)), s.element)
	}
	b.Store(s.memory, b.Op(ir.Mul, place, b.I64(s.element.Size())), v)
}

func (s *strip) get(b *ir.Builder, place *ir.Value) *ir.Value {
	v := b.Load(s.element, s.memory, b.Op(ir.Mul, place, b.I64(s.element.Size())), 0)
	if s.element == s.typ {
		return v
	}
	v = b.OpWith(ir.UMin, ir.Settled, b.Convert(ir.ZExt, v, s.typ), b.Int(s.typ, s.greatest))
	return b.Op(ir.Add, v, b.Int(s.typ, s.bias))
}
