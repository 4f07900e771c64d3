package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// columnLanes returns the least lanes for a light loop that writes its way down columns. It waits for
// memory in each round, so its lanes should fill the two lines that a processor fetches together.
func columnLanes(span *ir.Instr, d *analysis.Divergence) (lanes int64) {
	body := span.Regions[0]
	loops := body.Find(func(in *ir.Instr) bool { return in.Op == ir.Loop })
	if len(loops) != 1 || body.Size() > lightBody || d.Masked[loops[0]] || irregular(span, d) > 0 {
		return 0
	}
	rounds := analysis.RoundsOf(loops[0])
	for _, in := range loops[0].Regions[0].Instrs {
		if in.Op != ir.Store || in.Args[0].IsLocal() || d.Address(in).Stride != in.AccessType().Size() {
			continue
		}
		if step := rounds.Of(in.Args[1]); step.Varying || max(step.Stride, -step.Stride) > 2*pass.CacheLine {
			lanes = max(lanes, 2*pass.CacheLine/in.AccessType().Size())
		}
	}
	return fitting(span, min(lanes, 2*span.Imm, 32))
}
