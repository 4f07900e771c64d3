package autodiff

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// aheadSweep emits the first half of a reverse kernel: the part of the function that its plan wants, and the writes to the log.
type aheadSweep struct {
	*logger
	// top is the first free word, or in a For the iteration's first free row.
	top  ir.Variable
	room *ir.Value // in a For, how many rows fit
	// highest is, in a For, the most that top was when a loop in segments took it down.
	highest ir.Variable
	// again is set while a segment runs for the second time. Gradients have changed by then, so the kernel cannot start over.
	again bool
	// extras has what a loop's breaks give besides its results.
	extras map[*ir.Instr][]*ir.Value
}

func sweepAhead(l *logger) {
	s := &aheadSweep{logger: l, top: l.Variable(l.I64(0)), extras: map[*ir.Instr][]*ir.Value{}}
	s.region(s.fn.Body)
}

func (s *aheadSweep) arm(in *ir.Instr, region int) ir.Body {
	return func(self *ir.Instr) []*ir.Value {
		s.Retarget(in, self)
		return s.region(in.Regions[region])
	}
}

func (s *aheadSweep) region(r *ir.Region) (next []*ir.Value) {
	n := s.plan.ahead
	for _, in := range r.Instrs {
		switch s.Pos = in.Pos; {
		case s.Dead():
			return nil
		case in.Op == ir.Continue:
			return s.given(n, in.Args, s.Parent[in.ID].Params)
		case in.Op == ir.Unreachable:
			s.Unreachable()
		case in.Op == ir.Local && s.Parent[in.ID] != nil:
			s.Bind(in.Results, s.reserve(in, s.bytesOf(in)))
		case n.Has(in) && in.Op != ir.Local && in.Op != ir.Over:
			s.instr(in)
			for _, v := range in.Results {
				s.put(s.scope(in), slot{value: v}, s.Value(v))
			}
		}
	}
	return nil
}

func (s *aheadSweep) instr(in *ir.Instr) {
	switch in.Op {
	case ir.Break:
		s.Break(s.Target(in.Target), append(s.given(s.plan.ahead, in.Args, in.Target.Results), s.extras[in.Target]...)...)
	case ir.Block:
		s.Bind(in.Results, s.Block(s.arm(in, 0))...)
	case ir.If:
		s.Bind(in.Results, s.If(s.Value(in.Args[0]), s.arm(in, 0), s.arm(in, 1))...)
	case ir.Loop:
		s.loop(in)
	case ir.For:
		if s.plan.frames[in] == nil {
			s.visitCells(in, func() { s.Block(s.arm(in, 0)) })
		} else {
			s.loggedFor(in)
		}
	default:
		if in.ReducesSum() && s.additions[in.Pos] && s.owns(s.accessOf[in.ID], anyAccess) {
			args := s.Values(in.Args)
			s.Store(args[0], args[1], s.sum(s.Load(args[2].Type, args[0], args[1], 0), args[2]))
			return
		}
		// The members of a struct must stay together, so only the first has a blame before it.
		if a := s.accessOf[in.ID]; a != nil && a.writes && a.field != nil && s.trees && !s.continuesRun(a) {
			s.blame(s.Value(a.field), in)
		}
		s.emitPrimal(in)
	}
}

func (s *aheadSweep) continuesRun(a *access) bool {
	if a.number == 0 || !a.isCell() {
		return false
	}
	before := s.accesses[a.number-1]
	return before.ID == a.ID-1 && before.writes && before.Args[0] == a.Args[0] && s.plan.ahead.Has(before.Instr)
}

func (s *aheadSweep) loop(in *ir.Instr) {
	f, first := s.plan.frames[in], s.top.Get()
	from := progress{s.given(s.plan.ahead, in.Args, in.Params), s.I64(0), s.I64(0)}
	var end progress
	if c := s.plan.checkpoints[in]; c != nil {
		end = s.repeatInSegments(c, from)
	} else {
		end = s.repeat(in, from, func(*ir.Instr, progress) {})
	}
	if s.Dead() {
		return
	}
	s.Bind(in.Results, end.values...)
	s.put(s.scope(in), slot{construct: in, role: trips}, end.rounds)
	if f != nil && f.linked {
		first = end.row
	}
	s.put(s.scope(in), slot{construct: in, role: start}, first)
}

// progress is how far a loop has come.
type progress struct {
	values []*ir.Value // its parameters, or at its end its results
	rounds *ir.Value
	row    *ir.Value // of its latest frame
}

// repeat emits a loop that goes on from some progress, and that calls begin at the start of each round.
func (s *aheadSweep) repeat(in *ir.Instr, from progress, begin func(self *ir.Instr, now progress)) progress {
	f := s.plan.frames[in]
	results := s.Loop(append(from.values, from.rounds, from.row), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		now := progress{params[:len(in.Params)], params[len(in.Params)], params[len(in.Params)+1]}
		for i, v := range in.Params {
			if s.plan.ahead.Uses(v) {
				s.Inherit(params[i], in.ParamRange(i))
			}
		}
		s.Bind(in.Params, now.values...)
		begin(self, now)
		row := s.I64(0)
		if f != nil {
			row = s.allocate(s.I64(f.size))
			s.rows[in] = row
			s.put(in, slot{construct: in, role: previous}, now.row)
			for _, v := range in.Params {
				s.put(in, slot{value: v}, s.Value(v))
			}
		}
		s.extras[in] = []*ir.Value{now.rounds, row}
		return append(s.arm(in, 0)(self), s.Op(ir.Add, now.rounds, s.I64(1)), row)
	})
	if s.Dead() {
		return progress{nil, s.I64(0), s.I64(0)}
	}
	return progress{results[:len(in.Results)], results[len(in.Results)], results[len(in.Results)+1]}
}

// allocate returns the row of a new frame. An iteration that finds no room writes over its first, and the For then gives up.
func (s *aheadSweep) allocate(size *ir.Value) *ir.Value {
	row := s.top.Get()
	end := s.Op(ir.Add, row, size)
	if s.top.Set(end); s.column == nil {
		s.insist(end)
		return row
	}
	return s.Op(ir.Select, s.Op(ir.SLt, s.room, end), s.I64(0), row)
}

// insist ends the kernel unless the log has so many words.
func (s *aheadSweep) insist(words *ir.Value) {
	if s.again {
		s.checkRepeated(s.Op(ir.Not, s.Op(ir.SLt, s.capacity(), words)))
	} else {
		s.askFor(words)
	}
}

// visitCells emits a For like in, with another body.
func (l *logger) visitCells(in *ir.Instr, body func()) {
	l.For(l.Values(in.Args), func(_ *ir.Instr, indices []*ir.Value) {
		if l.Bind(in.Params, indices...); overOf(in) != nil {
			l.Copy(overOf(in))
		}
		body()
	})
}

// reached returns how many rows the current iteration of a For has used.
func (s *aheadSweep) reached(in *ir.Instr) *ir.Value {
	if s.plan.hasSegments(in) {
		return s.Op(ir.SMax, s.top.Get(), s.highest.Get())
	}
	return s.top.Get()
}

func (s *aheadSweep) loggedFor(in *ir.Instr) {
	f, extents, first, serialTop := s.plan.frames[in], s.Values(in.Args), s.top.Get(), s.top
	width, ordinal := s.iterations(extents), func() *ir.Value { return s.ordinal(extents, s.Values(in.Params)) }
	if overOf(in) != nil {
		cells, taken := s.Variable(s.I64(0)), s.Variable(s.I64(0))
		s.visitCells(in, func() { cells.Reduce(abi.Add, s.I64(1)) })
		width, ordinal = cells.Get(), func() *ir.Value {
			return s.Atomic(abi.Add, 0, taken.Address, s.I64(0), s.I64(1))
		}
	}
	end := func(rows *ir.Value) *ir.Value { return s.Op(ir.Add, first, s.Op(ir.Mul, rows, width)) }
	largest := f.size
	in.Regions[0].Walk(func(in *ir.Instr) {
		if inner := s.plan.frames[in]; inner != nil {
			largest = max(largest, inner.size)
		}
		if c := s.plan.checkpoints[in]; c != nil {
			largest = max(largest, c.fixedSize())
		}
	})
	s.insist(end(s.I64(largest)))
	s.room = s.Op(ir.SDiv, s.Op(ir.Sub, s.capacity(), first), s.Op(ir.SMax, width, s.I64(1)))

	rows := s.Variable(s.I64(f.size))
	s.visitCells(in, func() {
		defer s.enter(in, first, width, ordinal())()
		s.top, s.highest = s.Variable(s.I64(f.size)), s.Variable(s.I64(0))
		for _, index := range in.Params {
			s.put(in, slot{value: index}, s.Value(index))
		}
		if s.Block(s.arm(in, 0)); f.linked {
			rows.Reduce(abi.SMax, s.reached(in))
		}
	})
	s.top = serialTop
	s.top.Set(end(rows.Get()))
	s.insist(s.top.Get())
	s.put(s.scope(in), slot{construct: in, role: start}, first)
	s.put(s.scope(in), slot{construct: in, role: listed}, width)
}
