package passes

import (
	"unsafe"

	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/ir"
)

// vectorise turns each span into loops that run several iterations at once, one to a lane:
//
//	span lo, hi -> i { store a, 4*i, x }  =>  loop i += 16 { store a, 4*i, splat x }
//	                                          maskedstore a, 4*i, splat x, iota < hi-i
//
// Values that are uniform or strided stay scalars. At least one lane is on
// wherever code runs, so scalar loads, checks and branches need no mask. A
// span that would be slower as vectors becomes a plain loop.
func vectorise(u *unit) {
	v := vectoriser{unit: u, Rewriter: ir.NewRewriter(u.fn)}
	v.Visit = v.visit
	u.rewrite(v.Rewriter)
}

type vectoriser struct {
	*unit
	*ir.Rewriter
	task *abi.Task
	// totals holds the chunk's result so far, for each reduction.
	totals []variable
}

func (v *vectoriser) visit(in *ir.Instr) bool {
	switch in.Op {
	case ir.Task:
		v.task = &v.plan.Tasks[in.Imm]
		v.Task(in.Imm, v.Values(in.Args), func(*ir.Instr) { v.chunk(in) })
	case ir.Span:
		v.span(in)
	case ir.Accumulate:
		v.accumulate(v.totals[in.Imm], in.Imm, v.Value(in.Args[0]))
	default:
		return false
	}
	return true
}

func (v *vectoriser) chunk(task *ir.Instr) {
	v.task.Lanes, v.task.Cost = 1, 0
	v.totals = v.accumulators(0)
	v.Block(v.Arm(task, 0))
	v.task.Cost = max(v.task.Cost, 1)
	partials := loadWord(v.Builder, ir.Ptr, v.Root(ir.Worker, 0), unsafe.Offsetof(abi.Worker{}.Partials), 0)
	for i, total := range v.totals {
		v.Store(partials, v.I64(8*int64(i)), total.get())
	}
}

func (v *vectoriser) accumulators(lanes int) []variable {
	var variables []variable
	for _, reduction := range v.task.Reductions {
		variables = append(variables, newVariable(v.Builder, identity(v.Builder, reduction.Combiner, lanes)))
	}
	return variables
}

func identity(b *ir.Builder, c abi.Combiner, lanes int) *ir.Value {
	t := ir.IntType(8 * c.Bytes)
	switch {
	case c.Op >= abi.FAdd && c.Bytes == 4:
		t = ir.F32
	case c.Op >= abi.FAdd:
		t = ir.F64
	}
	return b.Const(t.Vector(lanes), c.Identity())
}

func (v *vectoriser) accumulate(into variable, reduction int64, x *ir.Value) {
	op := combineOps[v.task.Reductions[reduction].Op]
	var flags ir.Flags
	if op == ir.FAdd && x.Op() == ir.FMul {
		flags = x.Def.Flags & ir.Fuse
	}
	into.set(v.OpWith(op, flags, into.get(), x))
}

// acrossLanes combines the lanes of x, in a fixed order.
func acrossLanes(b *ir.Builder, op ir.Op, x *ir.Value) *ir.Value {
	for half := int(x.Type.Lanes) / 2; half > 1; half /= 2 {
		x = b.Op(op, b.Shuffle(sequence(0, 1, half), x), b.Shuffle(sequence(half, 1, half), x))
	}
	return b.Op(op, b.Op(ir.Extract, x, b.I64(0)), b.Op(ir.Extract, x, b.I64(1)))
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
	d := analyse(span)
	cost := estimateSpan(span, d, v.ISA)
	if lanes == 1 || !v.ForceSIMD && cost.vector >= cost.scalar*lanes {
		lanes, cost.vector = 1, cost.scalar
	}
	if span.Flags&ir.Edge == 0 {
		v.task.Lanes, v.task.Uneven = int(lanes), cost.uneven
		v.task.Cost = cost.vector * picosecondsPerCost / lanes
	}
	if lanes == 1 {
		v.steps(span, lo, hi, 1, func(i *ir.Value) {
			v.Bind(span.Params, i)
			v.Block(v.Arm(span, 0))
		})
		return
	}

	s := spmd{vectoriser: v, divergence: d, sums: v.accumulators(int(lanes))}
	width, all := v.I64(lanes), v.Const(ir.Bool.Vector(int(lanes)), 1)
	below := func(count *ir.Value) *ir.Value {
		count = v.Convert(ir.Trunc, v.Op(ir.SMin, count, width), ir.I32)
		return v.Op(ir.SLt, s.iota(ir.I32), v.Splat(count, int(lanes)))
	}
	masked := func(i *ir.Value) { s.run(span, i, below(v.Op(ir.Sub, hi, i)), false) }
	// A second copy of the body costs compile time, so it must earn a twentieth.
	if span.Flags&ir.Edge != 0 || span.Flags&(ir.Whole|ir.Long) == 0 && 20*cost.unmasking < cost.vector {
		v.steps(span, lo, hi, lanes, masked)
	} else {
		rest := v.Op(ir.And, v.Op(ir.Sub, hi, lo), v.I64(lanes-1))
		end := v.Op(ir.Sub, hi, rest)
		v.steps(span, lo, end, lanes, func(i *ir.Value) { s.run(span, i, all, true) })
		if span.Flags&ir.Whole == 0 {
			v.If(v.Op(ir.SLt, v.I64(0), rest), do(func() {
				if span.Flags&ir.Long == 0 {
					masked(end)
					return
				}
				// Ending with the span, the last vector can read whole: its other lanes have read there before.
				s.run(span, v.Op(ir.Sub, hi, width), v.Op(ir.Not, below(v.Op(ir.Sub, width, rest))), true)
			}), nil)
		}
	}
	for i, sum := range s.sums {
		v.accumulate(v.totals[i], int64(i), acrossLanes(v.Builder, combineOps[v.task.Reductions[i].Op], sum.get()))
	}
}

// steps loops over every step'th index from lo up to hi, where 0 <= lo <= hi.
func (v *vectoriser) steps(span *ir.Instr, lo, hi *ir.Value, step int64, body func(i *ir.Value)) {
	v.If(v.Op(ir.SLt, lo, hi), do(func() {
		v.Loop([]*ir.Value{lo}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			v.Inherit(params[0], span.Params[0].Range)
			body(params[0])
			// Unsigned, since the last step may pass the largest int.
			next := v.Op(ir.Add, params[0], v.I64(step))
			v.BreakUnless(v.Op(ir.ULt, next, hi), self)
			return []*ir.Value{next}
		})
	}), nil)
}

// spmd emits a span's body for a vector of iterations. What stands for an old
// value is a vector if that is varying, and otherwise lane 0's scalar.
type spmd struct {
	*vectoriser
	*divergence
	sums []variable // each lane's part of each reduction

	mask *ir.Value
	// maskVariable carries the mask through uniform control flow.
	maskVariable variable
	// readable tells that the lanes which are off could make the next load too.
	readable bool
	open     []*meeting
	done     map[*ir.Instr]bool // emitted with an earlier instruction
}

func (s *spmd) run(span *ir.Instr, index, mask *ir.Value, readable bool) {
	s.Bind(span.Params, index)
	s.mask, s.maskVariable, s.readable = mask, newVariable(s.Builder, mask), readable
	s.done = map[*ir.Instr]bool{}
	s.construct(span)
}

func (s *spmd) width() int { return int(s.lanes) }

func (s *spmd) iota(t ir.Type) *ir.Value { return s.Emit(ir.Instr{Op: ir.Iota}, t.Vector(s.width())) }

// laneSteps returns 0, stride, 2*stride and so on.
func (s *spmd) laneSteps(t ir.Type, stride int64) *ir.Value {
	return s.Op(ir.Mul, s.iota(t), s.Int(t.Vector(s.width()), stride))
}

// vector returns all lanes of an old value.
func (s *spmd) vector(old *ir.Value) *ir.Value {
	shape := s.of(old)
	if s.lazy(old) {
		return s.Op(old.Op(), s.vector(old.Arg(0)), s.vector(old.Arg(1)))
	}
	if shape.varying {
		return s.Value(old)
	}
	first := s.Splat(s.Value(old), s.width())
	switch {
	case shape == uniform:
		return first
	case old.Type.IsPtr():
		return s.Op(ir.PtrAdd, first, s.laneSteps(ir.I64, shape.stride))
	}
	return s.Op(ir.Add, first, s.laneSteps(old.Type, shape.stride))
}

// lazy reports whether a value is a bounds test of a strided index, which is made only where it is needed.
func (s *spmd) lazy(old *ir.Value) bool {
	return old.Op() == ir.ULt && s.of(old).varying && !s.of(old.Arg(0)).varying && s.of(old.Arg(1)) == uniform &&
		old.Arg(0).Type == ir.I64 && old.Arg(1).Range.Min >= 0
}

// lane returns one lane of an old value.
func (s *spmd) lane(old, lane *ir.Value) *ir.Value {
	if shape := s.of(old); shape == uniform {
		return s.Value(old)
	} else if !shape.varying && old.Type == ir.I64 {
		return s.Op(ir.Add, s.Value(old), s.Op(ir.Mul, lane, s.I64(shape.stride)))
	}
	return s.Op(ir.Extract, s.vector(old), lane)
}

func firstLane(b *ir.Builder, mask *ir.Value) *ir.Value {
	return b.Op(ir.TrailingZeros, b.Op(ir.MaskBits, mask))
}

// region emits instructions up to a continue, which it leaves to the caller.
func (s *spmd) region(r *ir.Region) {
	for i, in := range r.Instrs {
		switch {
		case s.Dead(), in.Op == ir.Continue:
			return
		case s.done[in]:
		case in.Op == ir.Break:
			s.leave(in)
		case len(in.Regions) > 0:
			s.readable = false
			s.construct(in)
		case in.Op == ir.Check:
			s.readable = false
			s.check(in)
		case in.Op == ir.Accumulate:
			skip := identity(s.Builder, s.task.Reductions[in.Imm].Combiner, s.width())
			s.accumulate(s.sums[in.Imm], in.Imm, s.Op(ir.Select, s.mask, s.vector(in.Args[0]), skip))
		case in.Op == ir.Local:
			s.Bind(in.Results, s.Root(ir.Local, laneStretch(in)*s.lanes))
		case in.Op.Accesses():
			s.access(r.Instrs[i:])
		default:
			s.compute(in)
		}
	}
}

func (s *spmd) compute(in *ir.Instr) {
	if len(in.Results) == 0 || !s.of(in.Result()).varying {
		s.Copy(in)
		return
	}
	if s.lazy(in.Result()) {
		return
	}
	args := make([]*ir.Value, len(in.Args))
	for i, arg := range in.Args {
		if i == 0 && in.Op == ir.Select && s.of(arg) == uniform {
			args[i] = s.Value(arg)
		} else {
			args[i] = s.vector(arg)
		}
	}
	s.Bind(in.Results, s.Emit(ir.Instr{Op: in.Op, Flags: in.Flags, Args: args}, in.Result().Type.Vector(s.width())))
}

func (s *spmd) check(in *ir.Instr) {
	ok := in.Args[0]
	fault := func(lanes *ir.Value) {
		var operands []*ir.Value
		for _, operand := range in.Args[1:] {
			operands = append(operands, s.lane(operand, firstLane(s.Builder, lanes)))
		}
		s.Check(s.Bool(false), int(in.Imm), operands...)
	}
	eachLane := func() {
		failing := s.Op(ir.And, s.mask, s.Op(ir.Not, s.vector(ok)))
		s.If(s.Op(ir.Any, failing), do(func() { fault(failing) }), nil)
	}
	switch {
	case s.of(ok) == uniform:
		s.If(s.Value(ok), nil, do(func() { fault(s.mask) }))
	case s.lazy(ok):
		// If the first and last lanes are in bounds, so are all.
		index, length := ok.Arg(0), s.Value(ok.Arg(1))
		first, last := s.Op(ir.ULt, s.Value(index), length), s.Op(ir.ULt, s.lane(index, s.I64(s.lanes-1)), length)
		s.If(s.Op(ir.And, first, last), nil, do(eachLane))
	default:
		eachLane()
	}
}
