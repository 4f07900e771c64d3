package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// ChooseInnerLoops decides by cost which loop of a nest gets the lanes. They go along
// the serial loops that can be spans, or across those: with gathers, or as walks.
//
//	span -> i { loop j, sum { sum += a[i*n+j] } }  =>  span #1 -> i { span !ordered -> j { accumulate a[i*n+j] } }
//
// A task with walks gets a twin for ranges of a few rows, which leaves each row to a thread.
func ChooseInnerLoops(u *pass.Unit) {
	c := rowChooser{Unit: u, usual: newChoice(), few: newChoice(), fewRows: map[*ir.Instr]int64{}}
	c.survey(u.Fn.Body, nil)
	if len(c.usual.rows)+len(c.usual.lanes) == 0 {
		return
	}
	r, chosen := ir.NewRewriter(u.Fn), c.usual
	r.Visit = func(in *ir.Instr) bool {
		switch {
		case chosen.rows[in] != nil:
			chosen.rows[in].emit(r)
		case chosen.lanes[in] > 0:
			copyWithLanes(r, in, chosen.lanes[in])
		case c.fewRows[in] > 0:
			extents, number := r.Values(in.Args), in.Imm
			task := func() { r.Task(number, extents, func(self *ir.Instr) { r.Arm(in, 0)(self) }) }
			twin := false
			r.If(r.Op(ir.SLt, r.I64(c.fewRows[in]), extents[0]), ir.Do(func() {
				twin = true
				task()
			}), ir.Do(func() {
				if twin {
					r.Rare(ir.Seldom)
					number, u.Plan.Tasks = int64(len(u.Plan.Tasks)), append(u.Plan.Tasks, u.Plan.Tasks[in.Imm])
				}
				chosen = c.few
				task()
				chosen = c.usual
			}))
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
}

// choice has the loops that become spans, and the spans that get other lanes.
type choice struct {
	rows  map[*ir.Instr]*row
	lanes map[*ir.Instr]int64
}

func newChoice() choice { return choice{map[*ir.Instr]*row{}, map[*ir.Instr]int64{}} }

func (c choice) along(span *ir.Instr, rows []*row) {
	c.lanes[span] = 1
	for _, found := range rows {
		c.rows[found.loop] = found
	}
}

type rowChooser struct {
	*pass.Unit
	usual, few choice
	fewRows    map[*ir.Instr]int64 // by task: the largest range that its twin takes
}

func (c *rowChooser) survey(r *ir.Region, task *ir.Instr) {
	for _, in := range r.Instrs {
		if in.Op == ir.Span && !in.Regions[0].Contains(isSpan) {
			c.weigh(in, task)
		} else if found := asRow(c.Unit, in); found != nil {
			c.usual.rows[in] = found
		} else if isTask(in) && len(in.Args) == 1 {
			c.survey(in.Regions[0], in)
		} else if in.Op == ir.If {
			c.survey(in.Regions[0], task)
			c.survey(in.Regions[1], task)
		} else {
			for _, inner := range in.Regions {
				c.survey(inner, nil)
			}
		}
	}
}

// longRow is the length that a row in a walk is taken to have, unless that is known.
const longRow = 256

// weigh is told of the task whose only axis the span runs along, if there is one.
func (c *rowChooser) weigh(span, task *ir.Instr) {
	body := span.Regions[0]
	if span.Flags&(ir.Edge|ir.Planned) != 0 || !body.Has(ir.Loop) {
		return
	}
	lanes, across := span.Imm, analysis.DivergenceOf(span)
	cost := estimateBody(body, across, c.ISA, false)
	if len(cost.walks) > 0 && span.Flags == 0 {
		// Addresses cost a walk nothing, so it may have more lanes than they left room for.
		if lanes = min(walkLanes(cost.walks, c.ISA), 2*lanes); lanes/2 > span.Params[0].Range.Max {
			lanes = span.Imm
		}
		across = analysis.DivergenceAlong(span, span.Params[0], lanes)
		cost = estimateBody(body, across, c.ISA, false)
	}
	var rows []*row
	sparse := false
	// These are for a vector of rows.
	along, scalar, stridesSaved := cost.scalar*lanes, cost.scalar*lanes, int64(0)
	analysis.WalkWeighted(body, 1, func(in *ir.Instr, weight int64) {
		if in.Op != ir.Loop {
			return
		}
		trips, known := analysis.GuessTrips(in)
		found, saving := asRow(c.Unit, in), int64(0)
		if found != nil {
			saving = found.cost.scalar*lanes - found.cost.vector*lanes/found.lanes
			gain := trips*saving - found.overhead()*lanes
			if weight > 1 && !known && isBucket(found, span) {
				// The other costs count trips rounds, which are so many buckets.
				vectors := (bucketSize + found.lanes - 1) / found.lanes
				gain = trips * lanes * (found.cost.scalar*bucketSize - vectors*(found.cost.vector+found.cost.unmasking) - found.overhead()) / bucketSize
			}
			rows, along = append(rows, found), along-weight*gain
			sparse = sparse || !known && found.gathers > 0 && len(found.reductions) > 0 && cost.walks[in] != nil
			stridesSaved += weight * trips * (irregular(in, across) - found.gathers)
		}
		if w := cost.walks[in]; w != nil && !known {
			more := weight * (longRow - trips)
			along, scalar, cost.vector = along+more*(w.scalarCost*lanes-saving), scalar+more*w.scalarCost*lanes, cost.vector+more*w.roundCost
		}
	})
	// Trip counts are guesses, so lanes that already read consecutive memory stay where they are.
	// A walk would still gather, and sparse rows are too short and uneven to repay its transpositions.
	if sparse {
		cost.vector = max(cost.vector, scalar)
	}
	outerLoses := lanes == 1 || cost.vector >= scalar
	switch {
	case len(rows) > 0 && (stridesSaved > 0 || outerLoses) && (along < min(scalar, cost.vector) || c.ForceSIMD):
		c.usual.along(span, rows)
	case len(cost.walks) > 0 && !outerLoses:
		if c.usual.lanes[span] = lanes; task != nil && cost.uneven {
			// Any machine has two threads for them.
			c.fewRows[task] = min(2*lanes*cost.vector/max(along, 1), lanes/2)
			c.few.along(span, rows)
		}
	case !outerLoses && span.Flags == 0 && columnLanes(span, across) > lanes:
		c.usual.lanes[span] = columnLanes(span, across)
	}
}

// bucketSize is how many things a cell of a grid, or a bucket of a table, is taken to list.
const bucketSize = 8

// isBucket reports whether a row's end is looked up anew in each round of a loop around it.
func isBucket(r *row, span *ir.Instr) bool {
	end := unextended(r.Bound)
	return end.Op() == ir.Load && end.Def.Flags&ir.Header == 0 && span.Regions[0].Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Loop && in != r.loop && in.Inside()(end) && !analysis.Invariants(in.Inside(), analysis.IsPure)(end.Arg(1))
	})
}

// irregular counts a loop's accesses whose lanes lie far apart.
func irregular(loop *ir.Instr, d *analysis.Divergence) int64 {
	return int64(len(loop.Regions[0].Find(func(in *ir.Instr) bool { return in.Op.Accesses() && isIrregular(in, d) })))
}

func isIrregular(in *ir.Instr, d *analysis.Divergence) bool {
	a := d.UsualAddress(in)
	return (a.Varying || max(a.Stride, -a.Stride) > analysis.MaxInterleave*in.AccessType().Size()) &&
		(!d.Interleaved[in.Args[0]] || d.Of(in.Args[1]) != analysis.Uniform)
}
