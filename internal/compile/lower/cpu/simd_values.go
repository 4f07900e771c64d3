package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// spmd emits a span's body for a vector of iterations. What stands for an old
// value is a vector if that is varying, and otherwise lane 0's scalar.
type spmd struct {
	*vectoriser
	*analysis.Divergence
	sums   map[*ir.Value]ir.Variable // what the lanes carry for scans and contests
	totals map[*ir.Value]*laneTotal  // by accumulated variable
	terms  map[*ir.Value]*ir.Instr   // see findTerms
	packed map[*ir.Instr]*packedSum
	lo     *ir.Value // of a span with a contest
	// streamed holds, for each store that may bypass the caches, the condition for that.
	streamed  map[*ir.Instr]*ir.Value
	inputs    []*ir.Instr // the accesses to prefetch for
	rowLength *ir.Value   // of a span inside another

	walks      map[*ir.Instr]*walk
	walking    *walker                   // whose round is being emitted
	nextRows   *ir.Value                 // how far the index moves before the thread's next vector, by a guess
	prefetched map[*ir.Value]bool        // the roots that a walk has asked for
	resumed    map[*ir.Instr][]*ir.Value // the parameters of loops after their walks

	sparse  bool                      // the span isSparseRow
	inOrder bool                      // it may have been a serial loop, and replays
	guesses map[*ir.Instr]ir.Variable // by elect

	depth *ir.Value // of the recursion, in a version of a function

	mask *ir.Value
	// maskVariable carries the mask through uniform control flow.
	maskVariable ir.Variable
	// mayIdle tells that no lane may be on.
	mayIdle bool
	// readable tells that the lanes which are off could make the next load too.
	readable bool
	// isWhole tells that every lane, on or off, is an iteration of the span.
	isWhole bool
	open    []*meeting
	done    map[*ir.Instr]bool // emitted with an earlier instruction
	// read has the places that have been loaded as vectors.
	read map[analysis.Location]bool
	// fresh has the loads that were made for all lanes, with no write since, and widened those that are only extended with zeros.
	fresh, widened map[*ir.Instr]bool
	// owners has, for each variable, the mask of the lanes that declared it.
	owners map[*ir.Value]*ir.Value
}

func (s *spmd) run(span *ir.Instr, index, mask *ir.Value, readable bool) {
	s.Bind(span.Params, index)
	s.enter(span, mask, readable)
}

// enter emits the body of a span or a function, whose parameters are bound.
func (s *spmd) enter(span *ir.Instr, mask *ir.Value, readable bool) {
	s.mask, s.maskVariable, s.readable, s.isWhole = mask, s.Variable(mask), readable, readable
	s.done, s.read, s.owners = map[*ir.Instr]bool{}, map[analysis.Location]bool{}, map[*ir.Value]*ir.Value{}
	s.fresh, s.widened = map[*ir.Instr]bool{}, widenedLoads(span.Regions[0])
	s.guesses = map[*ir.Instr]ir.Variable{}
	for _, in := range span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Elect }) {
		s.guesses[in] = s.Variable(s.Zero(in.Result().Type))
	}
	s.construct(span)
}

func (s *spmd) width() int { return int(s.Lanes) }

func (s *spmd) iota(t ir.Type) *ir.Value { return s.Emit(ir.Instr{Op: ir.Iota}, t.Vector(s.width())) }

// laneSteps returns 0, stride, 2*stride and so on.
func (s *spmd) laneSteps(t ir.Type, stride int64) *ir.Value {
	return s.Op(ir.Mul, s.iota(t), s.Int(t.Vector(s.width()), stride))
}

// vector returns all lanes of an old value.
func (s *spmd) vector(old *ir.Value) *ir.Value {
	shape := s.Of(old)
	if s.lazy(old) {
		return s.computed(old.Def)
	}
	if shape.Varying {
		return s.Value(old)
	}
	first := s.Splat(s.Value(old), s.width())
	switch {
	case shape == analysis.Uniform:
		return first
	case old.Type.IsPtr():
		return s.Op(ir.PtrAdd, first, s.laneSteps(ir.I64, shape.Stride))
	}
	return s.Op(ir.Add, first, s.laneSteps(old.Type, shape.Stride))
}

// lazy reports whether a value's vector is made only where it is needed, since scalars will often do.
func (s *spmd) lazy(old *ir.Value) bool {
	_, likely := s.Likely[old]
	return likely || old.Op() == ir.ULt && s.Of(old).Varying && s.Of(old.Arg(1)) == analysis.Uniform
}

// lane returns one lane of an old value.
func (s *spmd) lane(old, lane *ir.Value) *ir.Value {
	if shape := s.Of(old); shape == analysis.Uniform {
		return s.Value(old)
	} else if !shape.Varying && old.Type == ir.I64 {
		return s.Op(ir.Add, s.Value(old), s.Op(ir.Mul, lane, s.I64(shape.Stride)))
	}
	return s.Op(ir.Extract, s.vector(old), lane)
}

func firstLane(b *ir.Builder, mask *ir.Value) *ir.Value {
	return b.Op(ir.TrailingZeros, b.Op(ir.MaskBits, mask))
}

// region emits instructions up to a continue, which it leaves to the caller.
func (s *spmd) region(r *ir.Region) {
	for i, in := range r.Instrs {
		switch s.Pos = in.Pos; {
		case s.Dead(), in.Op == ir.Continue:
			return
		case s.done[in], in.Op == ir.Rare:
		case in.Op == ir.Break:
			s.leave(in)
		case s.walks[in] != nil:
			s.readable = false
			s.walkRows(s.walks[in])
		case in.Op == ir.Loop && s.copyRows(in):
			s.readable = false
		case len(in.Regions) > 0:
			s.readable = false
			if s.leaveTogether(in, r.Instrs[:i]); !s.Dead() {
				s.construct(in)
			}
		case in.Op == ir.Check:
			s.readable = false
			s.check(r.Instrs[i:])
		case s.packed[in] != nil:
			s.packed[in].add(s)
		case in.Op == ir.Accumulate:
			s.totals[in.Args[0]].add(s, in)
		case in.Op == ir.Scan:
			s.scan(in)
		case in.Op == ir.Contest:
			s.contest(in)
		case in.Op == ir.Call:
			s.call(in)
		case in.Op == ir.Local:
			s.Bind(in.Results, s.Root(ir.Local, analysis.LaneStretch(in)*s.Lanes))
			s.owners[in.Result()] = s.mask
		case in.Op.Accesses():
			s.access(r.Instrs[i:])
		default:
			s.compute(in)
		}
		s.noteFresh(in)
	}
}

func (s *spmd) compute(in *ir.Instr) {
	if in.Op == ir.Any {
		s.Bind(in.Results, s.any(in.Args[0]))
		return
	}
	if in.Op == ir.Elect {
		s.Bind(in.Results, s.elect(in))
		return
	}
	if len(in.Results) == 0 || !s.Of(in.Result()).Varying {
		s.Copy(in)
		return
	}
	switch x := in.Args[0]; {
	case s.lazy(in.Result()):
	case in.Op == ir.SToF && !s.Of(x).Varying && !x.Range.FitsSigned(32) && !s.ISA.HasMasks():
		// Only AVX-512 converts 64-bit vectors, and one lane tells whether 32 bits will do.
		const half = 1 << 30
		fits := s.Op(ir.ULt, s.Op(ir.Add, s.Value(x), s.I64(half)), s.I64(2*half))
		s.Bind(in.Results, s.If(fits, ir.Give(func() *ir.Value {
			first := s.Splat(s.Convert(ir.Trunc, s.Value(x), ir.I32), s.width())
			return s.Convert(ir.SToF, s.Op(ir.Add, first, s.laneSteps(ir.I32, s.Of(x).Stride)), in.Result().Type)
		}), ir.Give(func() *ir.Value { return s.computed(in) }))...)
	default:
		s.Bind(in.Results, s.computed(in))
	}
}

// any reports whether an old condition holds in a lane that is on.
func (s *spmd) any(cond *ir.Value) *ir.Value {
	if s.Of(cond) == analysis.Uniform {
		return s.Value(cond)
	}
	return s.Op(ir.Any, s.Op(ir.And, s.mask, s.vector(cond)))
}

func (s *spmd) computed(in *ir.Instr) *ir.Value {
	if below := s.below(in); below != nil {
		return below
	}
	args := make([]*ir.Value, len(in.Args))
	for i, arg := range in.Args {
		if i == 0 && in.Op == ir.Select && s.Of(arg) == analysis.Uniform {
			args[i] = s.Value(arg)
		} else {
			args[i] = s.vector(arg)
		}
	}
	return s.Emit(ir.Instr{Op: in.Op, Flags: in.Flags, Args: args}, in.Result().Type.Vector(s.width()))
}

// guessAt returns lane 0 of an old integer, and whether its lanes have their usual stride.
func (s *spmd) guessAt(old *ir.Value) (first, holds *ir.Value) {
	if !s.Of(old).Varying {
		return s.Value(old), s.Bool(true)
	}
	in := old.Def
	both := func(a, b *ir.Value) *ir.Value { return s.Op(ir.And, a, b) }
	moving, limit, isLimited := s.Limited(in)
	if !isLimited {
		args, all := make([]*ir.Value, len(in.Args)), s.Bool(true)
		for i, arg := range in.Args {
			args[i], holds = s.guessAt(arg)
			all = both(all, holds)
		}
		return s.Op(in.Op, args...), all
	}
	first, holds = s.guessAt(moving)
	reach, bound := s.I64((s.Lanes-1)*s.Usual(moving).Stride), s.Value(limit)
	last := s.Op(ir.Add, first, reach)
	holds = both(holds, s.Op(ir.SLt, first, last))
	switch in.Op {
	case ir.SMax:
		return first, both(holds, s.Op(ir.Not, s.Op(ir.SLt, first, bound)))
	case ir.SMin:
		return first, both(holds, s.Op(ir.Not, s.Op(ir.SLt, bound, last)))
	}
	holds = both(holds, s.Op(ir.SLt, s.I64(-1), first))
	first = s.Op(ir.URem, first, bound)
	return first, both(holds, s.Op(ir.SLt, s.Op(ir.Add, first, reach), bound))
}
