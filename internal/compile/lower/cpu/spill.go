package cpu

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// spiller copies a function that is being cut into several, and takes the values that are live across a cut through memory.
type spiller struct {
	*ir.Rewriter
	base   *ir.Value // the frame or the worker
	slots  map[*ir.Value]int64
	params map[*ir.Instr][]*ir.Value // the parameters of a loop or function, by its first instruction
}

func newSpiller(f *ir.Func, base ir.Op) *spiller {
	s := &spiller{Rewriter: ir.NewRewriter(f), slots: map[*ir.Value]int64{}, params: map[*ir.Instr][]*ir.Value{}}
	s.Builder = ir.NewLiteralBuilder() // folding could share a value across a cut again
	s.base = s.Root(base, 0)
	f.Body.Walk(func(in *ir.Instr) {
		if in.Op == ir.Loop || in.Op == ir.Function {
			s.params[in.Regions[0].Instrs[0]] = in.Params
		}
	})
	return s
}

// assign gives slots to values, at the end of the base's memory. Every function has the frame and the worker.
func (s *spiller) assign(live []*ir.Value, end *int64) {
	for _, v := range live {
		if v.Op() != ir.Frame && v.Op() != ir.Worker {
			s.slots[v] = pass.Reserve(end, v.Type.SlotSize())
		}
	}
}

// spill stores the values that have slots.
func (s *spiller) spill(values []*ir.Value) {
	for _, v := range values {
		if slot, ok := s.slots[v]; ok {
			s.Store(s.base, s.I64(slot), s.Value(v))
		}
	}
}

// reload loads the values that have slots.
func (s *spiller) reload(values []*ir.Value) {
	for i, v := range values {
		if slot, ok := s.slots[v]; ok {
			s.Bind(values[i:], s.Load(v.Type, s.base, s.I64(slot), 0))
		}
	}
}
