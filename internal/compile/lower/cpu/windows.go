package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// TurnWindows interchanges the loops of a reduction over a few short rows, so that its lanes are combined once and not for each row:
//
//	loop y { loop x < 16 { sum += f(y, x) } }  =>  span -> x { loop y { accumulate f(y, x) } }
//
// It takes a window that the lanes of the span around it could only gather, and in which no check is left.
func TurnWindows(u *pass.Unit) {
	windows, spans := map[*ir.Instr]*window{}, map[*ir.Instr]bool{}
	for _, span := range u.Fn.Body.Find(isUsualSpan) {
		var d *analysis.Divergence
		for _, loop := range span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop && in.Regions[0].Has(ir.Loop) }) {
			box := analysis.BoxOf(loop)
			if box == nil || len(box.Sides) != 2 || loop.Regions[0].Has(ir.Check) {
				continue
			}
			if d == nil {
				d = analysis.DivergenceOf(span)
			}
			for _, side := range box.Sides {
				if w := windowOf(box.Sides[loop], side, d); w != nil && !side.Moves {
					w.box = box
					windows[loop], spans[span] = w, true
				}
			}
		}
	}
	if len(windows) == 0 {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch {
		case windows[in] != nil:
			u.Tell(in, "loops over a window are interchanged")
			windows[in].emit(r)
		case spans[in]:
			copyWithLanes(r, in, 1)
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
}

// A window's rows have from shortestRow to widestWindow elements.
const widestWindow = 64

type window struct {
	box           *analysis.Box
	rows, columns *analysis.Side
	width         int64
	sums          []windowSum
}

// windowSum has the places of a reduction among the parameters of each loop.
type windowSum struct {
	outer, inner int
	combine      abi.Combine
}

func windowOf(rows, columns *analysis.Side, across *analysis.Divergence) *window {
	w := &window{rows: rows, columns: columns}
	outer, inner := rows.Loop, columns.Loop
	width, isConstant := columns.Length()
	if w.width = width; columns.Outer != rows || !isConstant || width < shortestRow || width > widestWindow ||
		len(inner.Params) != len(outer.Params) || !isPlainBody(inner) || inner.Regions[0].Contains(changes) || inner.Regions[0].Has(ir.Unreachable) ||
		slices.ContainsFunc(rows.Body, func(in *ir.Instr) bool { return in != inner && !in.Op.IsPure() && in.Op != ir.Check }) {
		return nil
	}
	uses := map[*ir.Value]int{}
	outer.Regions[0].Walk(func(in *ir.Instr) {
		for _, v := range in.Args {
			uses[v]++
		}
	})
	for i, param := range outer.Params {
		if i == rows.Counter {
			continue
		}
		j, next := slices.Index(inner.Args, param), outer.Regions[0].Last().Args[i]
		result := slices.Index(inner.Results, next)
		if j < 0 || j == columns.Counter || result < 0 || inner.Jumps[0].Args[result] != inner.Params[j] || uses[next] != 1 ||
			uses[param] != 2 || !slices.Contains(outer.Jumps[0].Args, param) {
			return nil
		}
		// A minimum that comes from a comparison has rules of its own on NaN.
		combine, ok := analysis.ReductionOf(inner, j)
		if !ok || combine == abi.FMin || combine == abi.FMax {
			return nil
		}
		w.sums = append(w.sums, windowSum{i, j, combine})
	}
	along := analysis.RoundsOf(inner)
	loads := inner.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Load })
	isApart := func(in *ir.Instr) bool {
		return isIrregular(in, across) || across.UsualAddress(in).Stride >= width*in.AccessType().Size()
	}
	if len(w.sums) == 0 || len(inner.Results) != len(w.sums) || len(outer.Results) != len(w.sums) || !slices.ContainsFunc(loads, isApart) ||
		slices.ContainsFunc(loads, func(in *ir.Instr) bool {
			step := along.Of(in.Args[0]).Plus(along.Of(in.Args[1]), 1)
			return in.Args[0].IsLocal() || step.Varying || max(step.Stride, -step.Stride) > 4*in.AccessType().Size()
		}) {
		return nil
	}
	return w
}

func changes(in *ir.Instr) bool { return in.Op.Changes() }

// maxWrittenOut is the most instructions in a window whose rows are unrolled.
const maxWrittenOut = 640

func (w *window) emit(r *ir.Rewriter) {
	outer, inner := w.rows.Loop, w.columns.Loop
	last := r.Values(outer.Args)
	totals := make([]ir.Variable, len(w.sums))
	for i, sum := range w.sums {
		totals[i] = r.Variable(last[sum.outer])
	}
	first, bound := r.Value(w.rows.First()), w.box.Corner(r).Value(w.rows.Bound)
	if w.rows.Inclusive {
		bound = r.Op(ir.Add, bound, r.I64(1))
	}
	lanes, flags := int64(1)<<bits.Len64(uint64(w.width-1)), ir.Edge
	if lanes == w.width {
		flags = ir.Whole
	}
	corner := cornerTest{r, w.box.Corner(r)}
	eachRow := func(round func(row *ir.Value)) {
		height, isConstant := w.rows.Length()
		if !isConstant || height <= 0 || height*int64(inner.Regions[0].Size()) > maxWrittenOut {
			r.Count(first, bound, round)
			return
		}
		for row := range height {
			round(r.Op(ir.Add, first, r.I64(row)))
		}
	}
	body := func(_ *ir.Instr, column *ir.Value) {
		eachRow(func(row *ir.Value) {
			r.Bind(outer.Params[w.rows.Counter:], row)
			r.Region(&ir.Region{Instrs: w.rows.Body[:slices.Index(w.rows.Body, inner)]})
			r.Bind(inner.Params[w.columns.Counter:], r.Op(ir.Add, r.Value(w.columns.First()), column))
			for _, sum := range w.sums {
				r.Bind(inner.Params[sum.inner:], r.Identity(sum.combine, inner.Params[sum.inner].Type))
			}
			r.Region(&ir.Region{Instrs: w.columns.Body})
			for i, sum := range w.sums {
				term := r.Value(inner.Regions[0].Last().Args[sum.inner])
				r.Effect(ir.Instr{Op: ir.Accumulate, Imm: int64(sum.combine), Args: []*ir.Value{totals[i].Address, term}})
			}
		})
	}
	r.If(corner.runs(w.columns), ir.Do(func() { r.Span(r.I64(0), r.I64(w.width), lanes, flags, body) }), nil)
	for i, sum := range w.sums {
		r.Bind(outer.Params[sum.outer:], totals[i].Get())
	}
	r.Bind(outer.Results, r.Values(outer.Jumps[0].Args)...)
}
