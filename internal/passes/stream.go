package passes

import "github.com/kiln/kiln/internal/ir"

// streamBytes is the least output that is written past the caches. A smaller one may well be read again from them.
const streamBytes = 16 << 20

// largeRange reports whether a range writes at least streamBytes.
func largeRange(b *ir.Builder, extents []*ir.Value, bytesPerIteration int64) *ir.Value {
	bytes := b.I64(bytesPerIteration)
	for _, n := range extents {
		bytes = b.Op(ir.Mul, b.Op(ir.UMin, bytes, b.I64(streamBytes)), b.Op(ir.UMin, n, b.I64(streamBytes)))
	}
	return b.Op(ir.Not, b.Op(ir.SLt, bytes, b.I64(streamBytes)))
}

// findStreams picks the stores that every iteration makes, to memory that the
// span does not read. An ordinary store reads each line before it fills it,
// which is a third of the traffic of a loop that adds two arrays.
func (s *spmd) findStreams(span *ir.Instr) {
	s.streamed = map[*ir.Instr]*ir.Value{}
	read := map[*ir.Value]bool{}
	ordersMemory := false
	span.Regions[0].Walk(func(in *ir.Instr) {
		if in.Op.Reads() {
			read[in.Args[0]] = true
		}
		ordersMemory = ordersMemory || synchronises(in)
	})
	for _, in := range span.Regions[0].Instrs {
		if in.Op != ir.Store || ordersMemory || read[in.Args[0]] || !in.Args[0].IsExternal() {
			continue
		}
		if stride := s.address(in).stride; stride > 0 && s.lanes*accessType(in).Size()%cacheLine == 0 {
			if large := s.streams(stride); !large.IsFalse() {
				s.streamed[in] = large
			}
		}
	}
}

const cacheLine = 64

// storeWhole stores a vector with no mask.
func (s *spmd) storeWhole(old *ir.Instr, pointer, offset, value *ir.Value) {
	streams := s.Bool(false)
	if large := s.streamed[old]; large != nil {
		address := s.Op(ir.Add, s.Convert(ir.Bitcast, pointer, ir.I64), offset)
		streams = s.Op(ir.And, large, s.Op(ir.Eq, s.Op(ir.And, address, s.I64(cacheLine-1)), s.I64(0)))
	}
	store := func(flags ir.Flags) ir.Body {
		return do(func() { s.Effect(ir.Instr{Op: ir.Store, Flags: flags, Args: []*ir.Value{pointer, offset, value}}) })
	}
	s.If(streams, store(ir.Stream), store(0))
}
