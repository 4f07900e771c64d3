package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// OpenRows gives the lanes to a For's only loop, where Unfold or Resample can then do for it what they do for a second axis:
//
//	span -> y { loop x { store a, x, load b, x/2 } }  =>  span #1 -> y { span !ordered -> x { store a, x, load b, x/2 } }
//
// ChooseInnerLoops would see only gathers in it.
func OpenRows(u *pass.Unit) {
	chosen := newChoice()
	for _, span := range u.Fn.Body.Find(isUsualSpan) {
		loops := span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop })
		if len(loops) != 1 || len(loops[0].Params) != 1 || !loops[0].Regions[0].Has(ir.Store) {
			continue
		}
		counted, ok := asCounted(loops[0])
		r := &row{countedLoop: counted, lanes: analysis.SomeLanes}
		if !ok || r.Step != 1 || !r.guardsAlone(r.loop.Inside()) || r.mayWrap() || !r.classify() {
			continue
		}
		d, rounds := analyseRow(r), analysis.RoundsOf(r.loop)
		if r.loop.Regions[0].Contains(func(in *ir.Instr) bool {
			return in.Op == ir.Load && d.UsualAddress(in).Varying && rounds.Foresees(in.Args[1])
		}) {
			r.lanes = lanesFor(u.ISA, r.loop.Regions[0], d, analysis.MaxWeight, false)
			chosen.along(span, []*row{r})
		}
	}
	if len(chosen.rows) == 0 {
		return
	}
	before, r := u.Fn, ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		if chosen.rows[in] != nil {
			chosen.rows[in].emit(r)
		} else if chosen.lanes[in] > 0 {
			copyWithLanes(r, in, 1)
		}
		return chosen.rows[in] != nil || chosen.lanes[in] > 0
	}
	u.Rewrite(r)
	for _, task := range u.Fn.Body.Find(isTask) {
		if slices.ContainsFunc(task.Regions[0].Find(isOrderedSpan), func(span *ir.Instr) bool {
			return periodOf(span) == 0 && planResampling(task, span, u.ISA) == nil
		}) {
			u.Fn = before
		}
	}
}

func isOrderedSpan(in *ir.Instr) bool { return isSpan(in) && in.Flags == ir.Ordered }

func copyWithLanes(r *ir.Rewriter, span *ir.Instr, lanes int64) {
	copySpanWith(r, span, r.Value(span.Args[0]), r.Value(span.Args[1]), lanes, span.Flags)
}

// copySpanWith is CopySpan with other lanes.
func copySpanWith(r *ir.Rewriter, span *ir.Instr, lo, hi *ir.Value, lanes int64, flags ir.Flags) {
	r.Span(lo, hi, lanes, flags, func(self *ir.Instr, i *ir.Value) {
		r.Inherit(i, span.Params[0].Range)
		r.Bind(span.Params, i)
		r.Arm(span, 0)(self)
	})
}
