package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/scratch"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// Vectorise turns each span into loops that run several iterations at once, one to a lane:
//
//	span lo, hi -> i { store a, 4*i, x }  =>  loop i += 16 { store a, 4*i, splat x }
//	                                          maskedstore a, 4*i, splat x, iota < hi-i
//
// Values that are uniform or strided stay scalars. At least one lane is on
// wherever code runs, so scalar loads, checks and branches need no mask. A
// span that would be slower as vectors becomes a plain loop.
func Vectorise(u *pass.Unit) {
	v := vectoriser{Unit: u, Rewriter: ir.NewRewriter(u.Fn), seldom: map[*ir.Instr]bool{}, looped: map[*ir.Instr]bool{}, sizes: analysis.NewSpanSizes(u.Fn)}
	analysis.WalkWeighted(u.Fn.Body, 1, func(in *ir.Instr, weight int64) {
		if weight == 0 && (isTask(in) || in.Op == ir.Check) {
			v.seldom[in] = true
		}
		if in.Op == ir.Loop && !v.looped[in] {
			in.Regions[0].Walk(func(inner *ir.Instr) { v.looped[inner] = true })
		}
	})
	v.Visit = v.visit
	u.Rewrite(v.Rewriter)
	runLaps(u)
	leap(u) // for loops that have stayed scalar
}

type vectoriser struct {
	*pass.Unit
	*ir.Rewriter
	task    *abi.Task
	skimmer *skimmer
	sizes   *analysis.SpanSizes
	// functions is made at the first call in lanes.
	functions *vectorFunctions
	// quiet holds remarks back, in code that seldom runs.
	quiet  bool
	seldom map[*ir.Instr]bool // tasks and checks
	looped map[*ir.Instr]bool
	// swept tells that the task is in a serial loop, whose data is most often in a cache.
	swept bool
	// nonZero has the roots through which anything but zero is stored, once that is asked.
	nonZero map[*ir.Value]bool
	// row is the span inside the task's that prefetches for rowInputs.
	row       *ir.Instr
	rowInputs []*ir.Instr
	// streams tells whether the task's range is so large that what it writes will leave the caches anyway.
	streams func(bytesPerIteration int64) *ir.Value
}

func (v *vectoriser) visit(in *ir.Instr) bool {
	switch in.Op {
	case ir.Task:
		if v.seldom[in] {
			defer func(remark func(int, string)) { v.Remark = remark }(v.Remark)
			v.Remark = nil
		}
		v.task = &v.Plan.Tasks[in.Imm]
		v.task.Lanes, v.task.Cost, v.swept = 1, 1, v.looped[in]
		v.streams = func(bytes int64) *ir.Value { return largeRange(v.Builder, v.Values(in.Args), bytes) }
		v.Task(in.Imm, v.Values(in.Args), func(self *ir.Instr) {
			if in.Regions[0].Contains(updatesSum) {
				v.skimmer = startSkimming(v.Builder, in)
			}
			v.Arm(in, 0)(self)
		})
		v.task, v.skimmer = nil, nil
	case ir.Span:
		v.span(in)
	case ir.Rare:
	case ir.Any, ir.Elect:
		v.Bind(in.Results, v.Value(in.Args[0]))
	case ir.Update:
		v.remarkScalar(in)
		v.Copy(in)
		v.skimScalars(in)
	case ir.Accumulate, ir.Scan:
		total := v.variable(in.Args[0], in.Args[1].Type)
		if accumulate(total, in.Imm, v.Value(in.Args[1])); in.Op == ir.Scan {
			v.Bind(in.Results, total.Get())
		}
	case ir.Contest:
		compete(in, v.variable(in.Args[0], in.Args[1].Type), v.variable(in.Args[2], ir.I64), v.Value(in.Args[1]), v.Value(in.Args[3]), v.Bool(true))
	default:
		v.remarkScalar(in)
		return false
	}
	return true
}

func accumulate(into ir.Variable, combine int64, x *ir.Value) {
	var flags ir.Flags
	if ir.CombineOps[combine] == ir.FAdd && x.Op() == ir.FMul {
		flags = x.Def.Flags & ir.Fuse
	}
	into.Set(into.Builder.OpWith(ir.CombineOps[combine], flags, into.Get(), x))
}

// acrossLanes combines the lanes of x, in a fixed order.
func acrossLanes(b *ir.Builder, op ir.Op, x *ir.Value) *ir.Value {
	return foldLanes(b, x, func(x, y *ir.Value) *ir.Value { return b.Op(op, x, y) })
}

func foldLanes(b *ir.Builder, x *ir.Value, combine func(x, y *ir.Value) *ir.Value) *ir.Value {
	for half := int(x.Type.Lanes) / 2; half > 1; half /= 2 {
		x = combine(b.Shuffle(sequence(0, 1, half), x), b.Shuffle(sequence(half, 1, half), x))
	}
	return combine(b.Op(ir.Extract, x, b.I64(0)), b.Op(ir.Extract, x, b.I64(1)))
}

func sequence(first, step, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i*step
	}
	return numbers
}

func (v *vectoriser) span(span *ir.Instr) {
	lo, hi, lanes := v.Value(span.Args[0]), v.Value(span.Args[1]), span.Imm
	d := analysis.DivergenceOf(span)
	cost := estimateBody(span.Regions[0], d, v.ISA, span.Flags&ir.Edge != 0)
	wide := span.Regions[0].Contains(func(in *ir.Instr) bool { return v.isWideJoin(in, d) })
	if span.Flags&ir.Ordered != 0 || span.Regions[0].Contains(scratch.Uses) || wide || !v.ForceSIMD && span.Flags&ir.Planned == 0 && cost.vector >= cost.scalar*lanes {
		lanes = 1
	}
	if lanes == 1 {
		cost.vector = cost.scalar
	}
	task, quiet := v.task, v.quiet
	defer func() { v.task, v.quiet = task, quiet }()
	if v.quiet = quiet || span.Flags&ir.Edge != 0; task != nil && !v.quiet {
		task.Lanes, task.Uneven = int(lanes), cost.uneven
		task.Cost = max(1, cost.vector*picosecondsPerCost/lanes)
		if task.Rows <= 1 && span.Regions[0].Contains(func(in *ir.Instr) bool { return in.Flags&ir.Planned != 0 }) {
			task.Uneven, task.Cost = true, abi.InlineTime // a tile is worth a thread, and a single one needs no driver
		}
	}
	v.remarkSpan(span, lanes, task != nil, wide)
	v.task = nil // a span inside this one is only a part of it
	if lanes == 1 {
		if task != nil {
			v.row, v.rowInputs = findRowInputs(span)
		}
		v.scalarSpan(span, lo, hi, cost)
		return
	}

	s := spmd{vectoriser: v, Divergence: d, sums: map[*ir.Value]ir.Variable{}, walks: cost.walks, resumed: map[*ir.Instr][]*ir.Value{}}
	var finishes []func()
	for _, in := range span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Scan || in.Op == ir.Contest }) {
		finishes = append(finishes, s.startCarrying(in, lo))
	}
	s.sparse = task == nil && span.Flags&^ir.Brief == 0 && isSparseRow(span, d, v.ISA)
	finishes, s.totals = append(finishes, s.startPacked(span)...), map[*ir.Value]*laneTotal{}
	span.Regions[0].Walk(func(in *ir.Instr) {
		if in.Op == ir.Accumulate && s.packed[in] == nil && s.totals[in.Args[0]] == nil {
			total := s.startTotal(in, span, task == nil)
			s.totals[in.Args[0]], finishes = total, append(finishes, func() { total.finish(&s) })
		}
	})
	if task != nil && !v.quiet {
		s.findStreams(span)
		if !v.swept {
			s.findInputs(span)
		}
	} else if span == v.row {
		s.inputs, s.rowLength = v.rowInputs, v.Op(ir.Sub, hi, lo)
	}
	s.terms, s.inOrder = s.findTerms(span), task == nil && span.Flags&ir.Planned == 0 && replays(span)
	if s.sparse {
		s.rowLength = nil // such rows follow one another
	}
	s.loops(span, lo, hi, cost)
	for _, finish := range finishes {
		finish()
	}
}

// isWideJoin finds constructs such as a long switch that yields values. As vectors they try every
// case, and take LLVM quadratic time. A text has a lower limit, as it may be full of them.
func (v *vectoriser) isWideJoin(in *ir.Instr, d *analysis.Divergence) bool {
	ways, blends := len(in.Jumps), len(in.Jumps)*len(in.Results)
	if v.Untrusted {
		return ways > 8 && blends > 48
	}
	return !v.ForceSIMD && d.Masked[in] && ways > 48 && blends > 128
}

// tinyBody is the cost below which counting and branching are a good part of a scalar loop.
const tinyBody = 24

func (v *vectoriser) scalarSpan(span *ir.Instr, lo, hi *ir.Value, cost estimate) {
	step := int64(1)
	if span.Flags&(ir.Whole|ir.Lapped) != 0 && cost.scalar < tinyBody {
		step = min(span.Imm, 8)
	}
	iteration := func(i *ir.Value) {
		v.Bind(span.Params, i)
		v.Block(v.Arm(span, 0))
	}
	if step > 1 && span.Flags&ir.Whole == 0 {
		rest := v.Op(ir.Sub, hi, v.Op(ir.And, v.Op(ir.Sub, hi, lo), v.I64(step-1)))
		defer v.steps(span, rest, hi, 1, iteration)
		hi = rest
	}
	// A countdown for each update would be a good part of a tiny body too.
	skimsOnce := step > 1 && span.Regions[0].Contains(updatesSum) && isLight(span.Regions[0]) && !span.Regions[0].Contains(isSpan)
	v.steps(span, lo, hi, step, func(i *ir.Value) {
		run := func(rolled bool) {
			if rolled {
				v.Count(v.I64(0), v.I64(step), func(k *ir.Value) { iteration(v.Op(ir.Add, i, k)) })
				return
			}
			for k := range step {
				iteration(v.Op(ir.Add, i, v.I64(k)))
			}
		}
		if skimsOnce {
			v.skimmer.together(step, run)
		} else {
			run(false)
		}
	})
}

// loops runs a span as whole vectors and a masked last one, or as masked ones throughout.
func (s *spmd) loops(span *ir.Instr, lo, hi *ir.Value, cost estimate) {
	width, all := s.I64(s.Lanes), s.Const(ir.Bool.Vector(s.width()), 1)
	below := func(count *ir.Value) *ir.Value {
		if s.Lanes < int64(s.ISA.VectorBytes()) && !s.ISA.HasMasks() {
			// The mask is wanted in 32 bits, and a tighter bound would have it made in 16.
			count = s.Convert(ir.Trunc, s.Op(ir.UMin, count, s.I64(1<<30)), ir.I32)
		} else {
			count = s.Convert(ir.Trunc, s.Op(ir.UMin, count, width), ir.I16)
		}
		return s.Op(ir.SLt, s.iota(count.Type), s.Splat(count, s.width()))
	}
	masked := func(i *ir.Value) { s.run(span, i, below(s.Op(ir.Sub, hi, i)), false) }
	if len(s.walks) > 0 {
		next := s.guessNextSpan(lo, hi)
		s.steps(span, lo, hi, s.Lanes, func(i *ir.Value) {
			s.prefetched = map[*ir.Value]bool{}
			s.nextRows = s.Op(ir.Select, s.Op(ir.SLt, width, s.Op(ir.Sub, hi, i)), width, s.Op(ir.Sub, next, i))
			masked(i)
		})
		return
	}
	if span.Flags&ir.Lapped != 0 {
		if updatesInPlace(span.Regions[0]) {
			s.remark(span, "stores wait for the next vector's loads")
		}
		isShort := s.Op(ir.And, s.Bool(span.Flags&ir.Long == 0), s.Op(ir.SLt, s.Op(ir.Sub, hi, lo), width))
		s.If(s.Op(ir.Not, isShort), ir.Do(func() {
			s.Span(lo, hi, s.Lanes, span.Flags, func(_ *ir.Instr, i *ir.Value) {
				s.Inherit(i, span.Params[0].Range)
				s.run(span, i, all, true)
			})
		}), ir.Do(func() {
			s.quiet = true
			s.If(s.Op(ir.SLt, lo, hi), ir.Do(func() { masked(lo) }), nil)
		}))
		return
	}
	if s.sparse && !s.ISA.HasMasks() && isLight(span.Regions[0]) {
		// The last vector is always the masked one, so only the loop's end is mispredicted.
		s.If(s.Op(ir.SLt, lo, hi), ir.Do(func() {
			end := s.Op(ir.Add, lo, s.Op(ir.And, s.Op(ir.Add, s.Op(ir.Sub, hi, lo), s.I64(-1)), s.I64(-s.Lanes)))
			s.steps(span, lo, end, s.Lanes, func(i *ir.Value) { s.run(span, i, all, true) })
			s.quiet = true
			masked(end)
		}), nil)
		return
	}
	// A second copy of the body costs compile time, so it must earn a twentieth, or be where a nest spends its time.
	if span.Flags&ir.Edge != 0 || s.sparse || span.Flags == ir.Planned || span.Flags&(ir.Whole|ir.Long|ir.Planned) == 0 && span != s.row && 20*cost.unmasking < cost.vector {
		s.steps(span, lo, hi, s.Lanes, masked)
		return
	}
	rest := s.Op(ir.And, s.Op(ir.Sub, hi, lo), s.I64(s.Lanes-1))
	end := s.Op(ir.Sub, hi, rest)
	s.steps(span, lo, end, s.Lanes, func(i *ir.Value) { s.run(span, i, all, true) })
	if span.Flags&ir.Whole != 0 {
		return
	}
	s.quiet = true
	s.If(s.Op(ir.SLt, s.I64(0), rest), ir.Do(func() {
		if span.Flags&ir.Long == 0 {
			masked(end)
			return
		}
		// Ending with the span, the last vector can read whole: its other lanes have read there before.
		s.run(span, s.Op(ir.Sub, hi, width), s.Op(ir.Not, below(s.Op(ir.Sub, width, rest))), true)
	}), nil)
}

// steps loops over every step'th index from lo up to hi, where 0 <= lo <= hi.
func (v *vectoriser) steps(span *ir.Instr, lo, hi *ir.Value, step int64, body func(i *ir.Value)) {
	if lo.IsConst() && hi.IsConst() && step > 1 && (hi.Int()-lo.Int() == step || (hi.Int()-lo.Int())/step <= 8 && span.Regions[0].Size() <= tinyBody) {
		for i := lo.Int(); i < hi.Int(); i += step {
			body(v.I64(i))
		}
		return
	}
	countVectors(v.Builder, span, lo, hi, step, body)
}

func countVectors(b *ir.Builder, span *ir.Instr, lo, hi *ir.Value, step int64, body func(i *ir.Value)) {
	b.If(b.Op(ir.SLt, lo, hi), ir.Do(func() {
		b.Loop([]*ir.Value{lo}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			self.Flags = span.Flags & ir.Brief
			b.Inherit(params[0], span.Params[0].Range)
			body(params[0])
			// Unsigned, since the last step may pass the largest int.
			next := b.Op(ir.Add, params[0], b.I64(step))
			b.BreakUnless(b.Op(ir.ULt, next, hi), self)
			return []*ir.Value{next}
		})
	}), nil)
}
