package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// schedule is another order for the work of a series. Its methods are called in this order.
type schedule interface {
	// start declares the variables that the others share.
	start(*replayer)
	// observe adds its own conditions to those of a round of the rehearsal, which has that number.
	observe(c *blocking.Conditions, round *ir.Value)
	// settle follows the last round, and may still give up.
	settle()
	run()
}

// reschedule gives each series that has a schedule a rehearsal, which touches no data and finds that no check can fail:
//
//	loop { for { ... } }  =>  if the rehearsal passes { the schedule, with no checks } else { loop { for { ... } } }
func reschedule(u *pass.Unit, remark string, plan func(*analysis.Series) schedule) {
	replayers := map[*ir.Instr]*replayer{}
	analysis.WalkWeighted(u.Fn.Body, 1, func(in *ir.Instr, weight int64) {
		if s := analysis.SeriesOf(in); s != nil && weight > 0 {
			if chosen := plan(s); chosen != nil {
				replayers[in] = &replayer{series: s, schedule: chosen, options: u.Options}
			}
		}
	})
	if len(replayers) == 0 {
		return
	}
	r, sizes := ir.NewRewriter(u.Fn), analysis.NewSpanSizes(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch p := replayers[in]; {
		case p != nil:
			u.Tell(in, remark)
			p.sizes, p.tiler = sizes, &tiler{Conditions: blocking.NewConditions(r, p.series.Nest)}
			p.emit()
		case in.Op == ir.Load:
			r.Copy(in)
			sizes.Note(r, in)
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
}

// replayer emits the rounds of a series, as often as a schedule wants.
type replayer struct {
	*tiler
	series   *analysis.Series
	schedule schedule
	options  pass.Options
	sizes    *analysis.SpanSizes

	rehearsal *ir.Instr
	rounds    ir.Variable
}

// mostRehearsed bounds the wait for the first round. A longer loop may be meant to run until it is cancelled.
const mostRehearsed = 1 << 22

func (p *replayer) emit() {
	loop := p.series.Loop
	p.rounds = p.Variable(p.I64(0))
	var results []ir.Variable
	for _, v := range loop.Results {
		results = append(results, p.Variable(p.Zero(v.Type)))
	}
	p.schedule.start(p)
	passed := p.Block(func(self *ir.Instr) []*ir.Value {
		p.rehearsal = self
		p.visiting(p.rehearse, func() { p.Copy(loop) })
		for i, v := range results {
			v.Set(p.Value(loop.Results[i]))
		}
		p.require(p.NonZero(p.rounds.Get()))
		p.schedule.settle()
		return []*ir.Value{p.Bool(true)}
	})
	if p.Dead() {
		return
	}
	p.Bind(loop.Results, p.If(passed[0], func(*ir.Instr) (values []*ir.Value) {
		p.schedule.run()
		for _, v := range results {
			values = append(values, v.Get())
		}
		return values
	}, func(*ir.Instr) []*ir.Value {
		p.Rare(ir.Seldom)
		p.Copy(loop)
		return p.Values(loop.Results)
	})...)
}

// visiting lets visit see instructions first, while emit runs.
func (p *replayer) visiting(visit func(*ir.Instr) bool, emit func()) {
	outer := p.Visit
	defer func() { p.Visit = outer }()
	p.Visit = func(in *ir.Instr) bool { return visit(in) || outer(in) }
	emit()
}

// require leaves the loop as it was written, unless cond holds.
func (p *replayer) require(cond *ir.Value) { p.BreakUnless(cond, p.rehearsal, p.Bool(false)) }

func (p *replayer) rehearse(in *ir.Instr) bool {
	switch in.Op {
	case ir.Check:
		p.require(p.Value(in.Args[0]))
	case ir.Continue:
		c, round := blocking.NewConditions(p.Rewriter, p.series.Nest), p.rounds.Get()
		p.schedule.observe(c, round)
		holds := p.Op(ir.SLt, round, p.I64(mostRehearsed))
		for _, test := range c.EvalAll(p.series.Tests) {
			holds = p.Op(ir.And, holds, test)
		}
		for _, limit := range p.series.Limits {
			c.Fits(c.Eval(limit.Value), limit.Bits)
		}
		p.require(p.Op(ir.And, holds, c.Met()))
		p.rounds.Set(p.Op(ir.Add, round, p.I64(1)))
	}
	return in.Op == ir.Check || p.series.IsStaged(in)
}

// round emits the values of the round that has those parameters. It returns their scope, and the next round's parameters.
func (p *replayer) round(params []*ir.Value) (s blocking.Scope, next []*ir.Value) {
	p.Bind(p.series.Loop.Params, params...)
	p.visiting(func(in *ir.Instr) bool { return in == p.series.Guard || in.Op == ir.Check || p.series.IsStaged(in) }, func() {
		next = p.Region(p.series.Loop.Regions[0])
	})
	s = p.Inner()
	p.Bind(p.series.Members, s.EvalAll(p.series.Members)...)
	return s, next
}

// unchecked emits a part of a stage, without what the round and its rehearsal have seen to.
func (p *replayer) unchecked(emit func()) {
	p.visiting(func(in *ir.Instr) bool {
		return in.Op == ir.Check || in.Op == ir.Load && slices.Contains(p.series.Members, in.Result())
	}, emit)
}
