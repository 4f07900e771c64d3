package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// AddPolls bounds the work that is done between two looks at the stop word:
//
//	loop { ...; continue }  =>  loop { ...; check (load frame, StopOffset !volatile) == 0; continue }
//
// A light loop that counts is cut into strips, so that its rounds gain no instruction:
//
//	loop i { if !(i < n) { break }; ... }
//	=>  loop i, end { if !(i < end) { if !(i < n) { break }; poll; end = min(n, i+1000) }; ... }
//
// A function polls after each call, and where it recurses and does much, at its start too.
func AddPolls(u *pass.Unit) {
	p := poller{Rewriter: ir.NewRewriter(u.Fn), LoopSurvey: analysis.SurveyLoops(u.Fn)}
	if u.NoPolls || len(p.Polling)+len(u.Fn.Functions()) == 0 {
		return
	}
	p.Builder = ir.NewLiteralBuilder() // folding could undo legalise
	p.frame, p.Visit, p.graph = p.Root(ir.Frame, 0), p.visit, analysis.CallGraphOf(u.Fn)
	u.Fn = p.Run(u.Fn)
}

type poller struct {
	*ir.Rewriter
	analysis.LoopSurvey
	frame      *ir.Value
	graph      *analysis.CallGraph
	inFunction bool
}

func (p *poller) visit(in *ir.Instr) bool {
	switch s := p.Strips[in]; {
	case p.Polling[in]:
		p.loop(in, s)
	case s != nil:
		p.guard(s)
	case in.Op == ir.Function:
		p.function(in)
	case in.Op == ir.Call && p.inFunction:
		p.Copy(in)
		p.poll()
	default:
		return false
	}
	return true
}

// lightFunction is so few instructions that a stack is soon full of such calls.
const lightFunction = 500

func (p *poller) function(fn *ir.Instr) {
	frame, body := p.frame, fn.Regions[0]
	copyFunction(p.Rewriter, fn, func() {
		if p.frame, p.inFunction = p.Root(ir.Frame, 0), true; p.graph.Recurses(fn) && (body.Has(ir.Loop) || body.Size() > lightFunction) {
			p.poll()
		}
	})
	p.frame, p.inFunction = frame, false
}

func (p *poller) loop(in *ir.Instr, s *analysis.Strip) {
	first := p.Values(in.Args)
	if s != nil {
		start := first[s.Param]
		if _, ahead := s.Counter.SplitConst(); ahead != 0 {
			start = p.Op(ir.Add, start, p.Int(start.Type, ahead))
		}
		first = append(first, p.endOf(s, start))
	}
	p.Bind(in.Results, p.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		p.Bind(in.Params, params[:len(in.Params)]...)
		if s == nil {
			defer p.poll()
			return p.Arm(in, 0)(self)
		}
		s.End = params[len(in.Params)]
		next := p.Arm(in, 0)(self)
		return append(next, s.End)
	})...)
}

// order returns what picks the earlier and the later of two values of the counter, and the way that it counts.
func order(s *analysis.Strip) (earlier, later ir.Op, sign int64) {
	earlier, later = ir.SMin, ir.SMax
	if s.Less == ir.ULt {
		earlier, later = ir.UMin, ir.UMax
	}
	if s.Length < 0 {
		return later, earlier, -1
	}
	return earlier, later, 1
}

// endOf returns the end of the strip that begins at start. Where a sum wraps, the strip is empty, and each round polls.
func (p *poller) endOf(s *analysis.Strip, start *ir.Value) *ir.Value {
	earlier, _, sign := order(s)
	bound := p.Value(s.Bound)
	if s.Inclusive {
		bound = p.Op(ir.Add, bound, p.Int(bound.Type, sign))
	}
	return p.Op(earlier, bound, p.Op(ir.Add, start, p.Int(bound.Type, s.Length)))
}

func (p *poller) guard(s *analysis.Strip) {
	counter := p.Value(s.Counter)
	low, high := counter, s.End
	if s.Length < 0 {
		low, high = high, low
	}
	s.End = p.If(p.Op(s.Less, low, high), ir.Give(func() *ir.Value { return s.End }), ir.Give(func() *ir.Value {
		p.Rare(ir.Seldom)
		p.Copy(s.Guard)
		p.poll()
		// This is the counter. If LLVM saw that, it would count in counter+length, and subtract in each round.
		_, later, _ := order(s)
		return p.endOf(s, p.Op(later, counter, s.End))
	}))[0]
}

func (p *poller) poll() {
	stop := p.Load(ir.I64, p.frame, p.I64(abi.StopOffset), ir.Volatile)
	p.Check(p.IsZero(stop), abi.Stopped)
}
