package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// undoLoop goes back through a loop's rounds. What it carries is the row of a linked frame, and the adjoints of the active parameters.
func (r *reverser) undoLoop(in *ir.Instr) {
	round, isAxis := r.pinned[in]
	if r.pinned != nil && !isAxis {
		return
	}
	around, counted, body := r.scope(in), r.plan.counted[in], in.Regions[0].Instrs
	carried := []*ir.Value{r.I64(0)}
	if r.plan.frames[in] != nil {
		carried[0] = r.get(around, slot{construct: in, role: start})
	}
	for _, v := range in.Params {
		if r.isActive(v) {
			carried = append(carried, r.nothing(v.Type))
		}
	}
	var rounds *ir.Value
	if counted == nil {
		rounds = r.Op(ir.Add, r.get(around, slot{construct: in, role: trips}), r.I64(1))
	} else {
		for _, head := range body[:slices.Index(body, counted.Guard)] {
			if r.hasInvariantArgs(head, in) && (head.IsRepeatable() || head.Op == ir.Check) {
				r.recompute(head)
			}
		}
		rounds = counted.rounds(r.Builder, r.Value(in.Args[counted.param]), r.Value(counted.Bound))
		carried, body = r.undoRound(in, counted.last, rounds, carried), counted.round
	}
	switch {
	case round != nil:
		r.undoRound(in, body, round, carried) // the sums leave their adjoints as they are
	case isAxis:
		r.Count(r.I64(0), rounds, func(round *ir.Value) { r.undoRound(in, body, round, carried) })
	case r.plan.checkpoints[in] != nil:
		carried = r.undoSegments(r.plan.checkpoints[in], rounds, carried)
	default:
		carried = r.undoRounds(in, body, r.I64(0), rounds, carried)
	}
	if !r.Dead() {
		r.pass(r.adjointsOf(in.Params, carried[1:]), in.Args)
	}
}

// undoRounds goes back through the rounds from first up to end.
func (r *reverser) undoRounds(in *ir.Instr, body []*ir.Instr, first, end *ir.Value, carried []*ir.Value) []*ir.Value {
	return r.Loop(append([]*ir.Value{end}, carried...), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		left := params[0]
		r.Inherit(left, ir.Range{Max: max(0, end.Range.Max)})
		r.BreakUnless(r.Op(ir.SLt, first, left), self, params[1:]...)
		round := r.Op(ir.Add, left, r.I64(-1))
		return append([]*ir.Value{round}, r.undoRound(in, body, round, params[1:])...)
	})
}

// adjointsOf deals numbers out to the active values in a list.
func (r *reverser) adjointsOf(values, numbers []*ir.Value) []*adjoint {
	adjoints := make([]*adjoint, len(values))
	for i, v := range values {
		if r.isActive(v) {
			adjoints[i], numbers = &adjoint{scaled: scaled{value: numbers[0]}}, numbers[1:]
		}
	}
	return adjoints
}

func (r *reverser) undoRound(in *ir.Instr, body []*ir.Instr, round *ir.Value, carried []*ir.Value) []*ir.Value {
	row := carried[0]
	if f := r.plan.frames[in]; f != nil && f.linked {
		r.rows[in] = row
		row = r.get(in, slot{construct: in, role: previous})
	} else if f != nil {
		r.rows[in] = r.Op(ir.Add, row, r.Op(ir.Mul, round, r.I64(f.size)))
	}
	for i, v := range in.Params {
		switch step, steps := r.stepOf(v); {
		case !r.plan.back.Uses(v):
		case !steps:
			r.Bind(in.Params[i:], r.get(in, slot{value: v}))
		default:
			r.Bind(in.Params[i:], r.stepped(in.Args[i], step, round))
		}
	}
	r.incoming[in.Regions[0].Last()] = slices.Clip(r.adjointsOf(in.Params, carried[1:]))
	r.open(in.Params)
	r.sweep(body)
	earlier := []*ir.Value{row}
	for _, v := range in.Params {
		if r.isActive(v) {
			earlier = append(earlier, r.total(v))
		}
	}
	return earlier
}

// capturedBy returns the active values from outside a For that it uses.
func (k *kernel) capturedBy(in *ir.Instr) []*ir.Value {
	return slices.DeleteFunc(analysis.LiveIn(in.Regions[0].Instrs), func(v *ir.Value) bool { return !k.isActive(v) || v.Def == in })
}

func (r *reverser) undoFor(in *ir.Instr) {
	if r.plan.watched[in] {
		r.searchForCollisions(in)
	}
	captured := r.capturedBy(in)
	s := r.findStencils(in)
	if s.middle == nil {
		plainly := func() { r.undoTaps(in, s, captured) }
		if c := r.findContraction(in); c != nil && len(s.families) == 0 {
			r.undoContraction(c, captured, plainly)
		} else {
			plainly()
		}
		return
	}
	r.If(r.AllPositive(r.Values(in.Args)), ir.Do(func() {
		r.measure(s.middle)
		r.undoTaps(in, s, captured)
		if len(s.middle.pitches) > 0 {
			r.undoAround(s.middle, captured)
			return
		}
		r.rim = s.middle
		r.undoRim(s.middle, captured)
		r.rim = nil
	}), nil)
}

// undoTaps emits a For for each family of taps, and one for all the rest.
func (r *reverser) undoTaps(in *ir.Instr, s *stencils, captured []*ir.Value) {
	r.stencils, r.middle = s, s.middle
	for _, taps := range r.stencils.families {
		if len(taps) > 1 {
			r.gather(in, taps, captured)
			continue
		}
		r.tap = taps[0]
		r.eachIteration(in, func() { r.undoIteration(in, captured) })
	}
	r.tap = nil
	r.eachIteration(in, func() { r.undoIteration(in, captured) })
	r.stencils, r.middle = nil, nil
}

// eachIteration emits a For with the iterations that in had, and with their frames.
func (r *reverser) eachIteration(in *ir.Instr, body func()) {
	if overOf(in) == nil {
		first := r.firstWord(in)
		corner, extents := r.box(in)
		r.For(extents, func(_ *ir.Instr, indices []*ir.Value) {
			for i, index := range indices {
				r.Bind(in.Params[i:], r.Op(ir.Add, index, corner[i]))
			}
			r.inFrame(in, first, body)
		})
		return
	}
	if r.plan.frames[in] == nil {
		r.visitCells(in, body)
		return
	}
	first, width := r.firstWord(in), r.get(r.scope(in), slot{construct: in, role: listed})
	r.For([]*ir.Value{width}, func(_ *ir.Instr, ordinal []*ir.Value) {
		defer r.enter(in, first, width, ordinal[0])()
		for i, index := range in.Params {
			r.Bind(in.Params[i:], r.get(in, slot{value: index}))
		}
		body()
	})
}

// firstWord returns where a For's part of the log starts, or nil if it has none.
func (r *reverser) firstWord(in *ir.Instr) *ir.Value {
	if r.plan.frames[in] == nil {
		return nil
	}
	return r.get(r.scope(in), slot{construct: in, role: start})
}

// inFrame emits the body of an iteration whose indices are bound.
func (r *reverser) inFrame(in *ir.Instr, first *ir.Value, body func()) {
	if first != nil {
		extents := r.Values(in.Args)
		defer r.enter(in, first, r.iterations(extents), r.ordinal(extents, r.Values(in.Params)))()
	}
	body()
}

// undoIteration gathers the adjoints of the values that a For captures in the iteration first, and then reduces them.
func (r *reverser) undoIteration(in *ir.Instr, captured []*ir.Value) {
	outer := make([]*account, len(captured))
	for i, v := range captured {
		outer[i] = r.of[v.ID]
	}
	r.declareAll(in.Regions[0])
	if r.plan.again.Has(in) {
		r.Block(func(self *ir.Instr) []*ir.Value {
			r.Retarget(in, self)
			return r.rebuild(in.Regions[0])
		})
	}
	r.open(captured)
	r.sweep(in.Regions[0].Instrs)
	for i, v := range captured {
		if x := r.take(v); x != nil && r.tap == nil && r.search == nil {
			outer[i].memory.Reduce(abi.FAdd, r.settle(*x))
			outer[i].stored = true
		}
		r.of[v.ID] = outer[i]
	}
}
