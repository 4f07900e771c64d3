package cpu

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// idlePath is a way through a loop's body that only compares bytes, and adds one to a counter.
type idlePath struct {
	loop    *ir.Instr
	inside  func(*ir.Value) bool
	counter int
	facts   map[*ir.Value]fact
	// bounds are the conditions of the path that depend on no byte, and tests are the others.
	bounds, tests []premise
	budget        *int // of instructions to look at, on all ways together
}

type premise struct {
	cond  *ir.Value
	holds bool
}

// fact is what is known of a value on the path.
type fact struct {
	pace pace
	same *ir.Value // if set, what it equals
}

// pace tells how a value changes from round to round.
type pace uint8

const (
	wayward  pace = iota
	steady        // not at all
	counting      // by one
	ordering      // it compares integers that are steady or counting
	ofBytes       // it is a byte or a condition, made of bytes that are loaded
)

// idlePathOf returns nil unless in is a loop that has such a path.
func idlePathOf(in *ir.Instr) *idlePath {
	if in.Op != ir.Loop || in.Flags&ir.Brief != 0 || in.Regions[0].Last().Op != ir.Continue || !in.Regions[0].Contains(isSought) {
		return nil
	}
	inside := in.Inside()
	for i, param := range in.Params {
		if param.Type != ir.I64 {
			continue
		}
		p := idlePath{loop: in, inside: inside, counter: i, facts: map[*ir.Value]fact{param: {pace: counting}}, budget: new(400)}
		if found := p.follow([]resumption{{in, in.Regions[0].Instrs}}); found != nil {
			return found
		}
	}
	return nil
}

// resumption is what is left to run of a construct.
type resumption struct {
	construct *ir.Instr
	rest      []*ir.Instr
}

func (p *idlePath) resolve(v *ir.Value) *ir.Value {
	for p.facts[v].same != nil {
		v = p.facts[v].same
	}
	return v
}

func (p *idlePath) paceOf(v *ir.Value) pace {
	if v = p.resolve(v); !p.inside(v) && !v.Type.IsVector() {
		return steady
	}
	return p.facts[v].pace
}

// follow goes on from the innermost of some constructs, and tries both arms of each if.
func (p *idlePath) follow(open []resumption) *idlePath {
	for *p.budget--; *p.budget > 0; *p.budget-- {
		top := &open[len(open)-1]
		in := top.rest[0]
		top.rest = top.rest[1:]
		switch {
		case in.Op == ir.Continue:
			return p.ending(in)
		case in.Op == ir.Break:
			depth := slices.IndexFunc(open, func(r resumption) bool { return r.construct == in.Target })
			if depth < 1 {
				return nil
			}
			for i, result := range in.Target.Results {
				p.facts[result] = fact{same: in.Args[i]}
			}
			open = open[:depth]
		case in.Op == ir.Block:
			open = append(open, resumption{in, in.Regions[0].Instrs})
		case in.Op == ir.If:
			for i, arm := range in.Regions {
				fork := *p
				fork.facts, fork.bounds, fork.tests = maps.Clone(p.facts), slices.Clip(p.bounds), slices.Clip(p.tests)
				if !fork.assume(in.Args[0], i == 0) {
					continue
				}
				if found := fork.follow(append(slices.Clone(open), resumption{in, arm.Instrs})); found != nil {
					return found
				}
			}
			return nil
		case !p.pass(in):
			return nil
		}
	}
	return nil
}

// ending returns p if the round has changed nothing but the counter, and some bound limits that.
func (p *idlePath) ending(back *ir.Instr) *idlePath {
	for i, param := range p.loop.Params {
		next := p.resolve(back.Args[i])
		if i == p.counter {
			from, step := next.SplitConst()
			if step != 1 || from == nil {
				return nil
			}
			next = p.resolve(from)
		}
		if next != param {
			return nil
		}
	}
	limits := func(c premise) bool {
		return p.facts[c.cond].pace == ordering && p.paceOf(c.cond.Arg(0)) != p.paceOf(c.cond.Arg(1)) && (p.paceOf(c.cond.Arg(0)) == counting) == c.holds
	}
	if len(p.tests) == 0 || !slices.ContainsFunc(p.bounds, limits) {
		return nil
	}
	return p
}

// truthOf returns what the path makes of a condition, if it decides that.
func (p *idlePath) truthOf(cond *ir.Value) (holds, known bool) {
	if cond = p.resolve(cond); cond.IsConst() {
		return cond.IsTrue(), true
	}
	if cond.Op() == ir.Not {
		holds, known = p.truthOf(cond.Arg(0))
		return !holds, known
	}
	for _, c := range slices.Concat(p.bounds, p.tests) {
		if c.cond == cond {
			return c.holds, true
		}
	}
	return false, false
}

// assume adds a condition to the path, if it can.
func (p *idlePath) assume(cond *ir.Value, holds bool) bool {
	if truth, known := p.truthOf(cond); known {
		return truth == holds
	}
	cond = p.resolve(cond)
	switch op, pace := cond.Op(), p.paceOf(cond); {
	case op == ir.Not:
		return p.assume(cond.Arg(0), !holds)
	case pace == steady, pace == ordering:
		p.facts[cond] = fact{pace: pace}
		p.bounds = append(p.bounds, premise{cond, holds})
	case pace == ofBytes:
		p.tests = append(p.tests, premise{cond, holds})
	default:
		return (op == ir.And && holds || op == ir.Or && !holds) && p.assume(cond.Arg(0), holds) && p.assume(cond.Arg(1), holds)
	}
	return true
}

// pass notes an instruction without regions, and reports whether an idle round may have it.
func (p *idlePath) pass(in *ir.Instr) bool {
	switch {
	case in.Op == ir.Check:
		return p.assume(in.Args[0], true)
	case isSought(in):
		// After a test, it could be the test that makes the load safe.
		offset := p.paceOf(in.Args[1])
		p.facts[in.Result()] = fact{pace: ofBytes}
		return len(p.tests) == 0 && in.Result().Type == ir.I8 && p.paceOf(in.Args[0]) == steady && (offset == steady || offset == counting)
	case !in.Op.IsPure():
		return false
	}
	p.facts[in.Result()] = p.derive(in)
	return true
}

func (p *idlePath) derive(in *ir.Instr) fact {
	all := func(paces ...pace) bool {
		return !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !slices.Contains(paces, p.paceOf(v)) })
	}
	switch t := in.Result().Type; {
	case t.IsVector():
	case all(steady):
		return fact{pace: steady}
	case in.Op == ir.Select:
		// Where a match is only counted, no branch is left.
		if p.paceOf(in.Args[0]) == ofBytes && len(p.tests) == 0 {
			p.assume(in.Args[0], false)
		}
		if holds, known := p.truthOf(in.Args[0]); known && holds {
			return fact{same: in.Args[1]}
		} else if known {
			return fact{same: in.Args[2]}
		}
	case all(steady, counting) && (in.Op == ir.SLt || in.Op == ir.ULt):
		return fact{pace: ordering}
	case all(steady, counting) && (in.Op == ir.Add && !all(counting) || in.Op == ir.Sub && p.paceOf(in.Args[1]) == steady):
		return fact{pace: counting}
	case all(steady, ofBytes) && slices.Contains([]ir.Op{ir.Eq, ir.ULt, ir.Not, ir.And, ir.Or, ir.Xor}, in.Op):
		return fact{pace: ofBytes}
	}
	return fact{}
}
