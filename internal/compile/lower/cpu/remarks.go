package cpu

import (
	"fmt"

	"github.com/kiln/kiln/internal/compile/ir"
)

func (v *vectoriser) remark(in *ir.Instr, text string) {
	if v.Remark != nil && !v.quiet {
		v.Remark(in.Pos, text)
	}
}

// remarkScalar tells of the checks and atomics that are left.
func (v *vectoriser) remarkScalar(in *ir.Instr) {
	switch {
	case in.Op == ir.Check && !in.Args[0].IsFalse() && !v.seldom[in]:
		v.remark(in, "check")
	case in.Op.IsAtomic():
		v.remark(in, "atomic")
	case in.Op == ir.Update:
		v.remark(in, "atomic goes to a private copy where the target is small and apart")
	}
}

func (v *vectoriser) remarkSpan(span *ir.Instr, lanes int64, isFor, wideJoin bool) {
	what := "loop"
	if isFor {
		what = "For"
	}
	switch {
	case lanes > 1:
		v.remark(span, fmt.Sprintf("%s vectorised, %d lanes", what, lanes))
	case span.Regions[0].Has(ir.Span):
		v.remark(span, "For not vectorised: the lanes went to a loop inside it")
	case wideJoin:
		v.remark(span, what+" not vectorised: a switch or function in it has too many ways out; a table may serve")
	case span.Imm == 1:
		v.remark(span, what+" not vectorised: its last axis is short, its variables are large, or it waits on an atomic")
	default:
		v.remark(span, what+" not vectorised: scalar code is faster")
	}
}
