package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// attempt emits one form of a trial. Members keep their types, as extensions of narrow values, which Narrow removes.
type attempt struct {
	*ir.Rewriter
	*trial
	*analysis.Table
	nesting *analysis.Nesting
	exit    *ir.Instr // for giving up
	fail    func()    // ends the trials of this form
	// zero is one that LLVM cannot see, on a target with masks. It would turn a masked addition of -1 into two instructions.
	zero *ir.Value

	worst   []ir.Variable // for each watch
	holding map[*ir.Value]int
	staged  map[*ir.Instr]func() *ir.Value
}

// emit returns whether a watch failed, and the values that are used later.
func (n *attempt) emit() (wrong *ir.Value, results []*ir.Value) {
	n.holding, n.staged = map[*ir.Value]int{}, map[*ir.Instr]func() *ir.Value{}
	for _, w := range n.Watches {
		t := w.Value.Type
		if w.Against == analysis.NegativeZero {
			t = ir.IntType(t.Bits())
		} else if n.isNarrow(w.Value) {
			t = ir.IntType(n.Bits)
		}
		n.worst = append(n.worst, n.Variable(n.Zero(t)))
	}
	for i, w := range n.Watches {
		if !n.code.Contains(func(in *ir.Instr) bool { return in == w.Value.Def }) {
			n.note(i)
		}
	}
	n.Visit = n.visit
	n.Region(n.code)
	return n.wrong(), n.operands(n.used)
}

// wrong tells whether a watch has failed so far.
func (n *attempt) wrong() *ir.Value {
	wrong := n.Bool(false)
	for i, w := range n.Watches {
		var fails *ir.Value
		switch worst := n.worst[i].Get(); w.Against {
		case analysis.Above:
			fails = n.Op(ir.SLt, n.Int(worst.Type, w.Bound), worst)
		case analysis.Below:
			fails = n.Op(ir.SLt, worst, n.Int(worst.Type, w.Bound))
		case analysis.NaN:
			fails = n.Op(ir.Not, n.Op(ir.FEq, worst, worst))
		case analysis.NegativeZero:
			fails = n.Op(ir.Eq, worst, n.Int(worst.Type, ir.FullRange(worst.Type).Min))
		}
		wrong = n.Op(ir.Or, wrong, fails)
	}
	return wrong
}

func (n *attempt) isNarrow(v *ir.Value) bool { return n.Bits > 0 && n.Members[v] }

// watch takes note of those among some old values that are watched at an exit, or else where they are made.
func (n *attempt) watch(values []*ir.Value, exit *ir.Instr) {
	for i, w := range n.Watches {
		if w.Exit == exit && slices.Contains(values, w.Value) {
			n.note(i)
		}
	}
}

func (n *attempt) note(watch int) {
	w, worst := n.Watches[watch], n.worst[watch]
	switch v := n.Value(w.Value); w.Against {
	case analysis.Above:
		worst.Set(n.Op(ir.SMax, worst.Get(), n.Resize(v, worst.Type, true)))
	case analysis.Below:
		worst.Set(n.Op(ir.SMin, worst.Get(), n.Resize(v, worst.Type, true)))
	case analysis.NaN:
		worst.Set(n.Op(ir.FAdd, worst.Get(), v)) // infinities of both signs are a false alarm
	case analysis.NegativeZero:
		worst.Set(n.Op(ir.SMin, worst.Get(), n.Convert(ir.Bitcast, v, worst.Type)))
	}
}

// cut returns an old integer in the bits of the members.
func (n *attempt) cut(old *ir.Value) *ir.Value {
	return n.Resize(n.Value(old), ir.IntType(n.Bits), true)
}

// operands returns old values, and shows which of them are narrow.
func (n *attempt) operands(old []*ir.Value) []*ir.Value {
	values := n.Values(old)
	for i, v := range old {
		if n.isNarrow(v) {
			values[i] = n.Resize(n.cut(v), v.Type, true)
		}
	}
	return values
}

func (n *attempt) visit(in *ir.Instr) bool {
	if around := n.nesting.Parent[in.ID]; around != nil && around.Op == ir.Loop && around.Regions[0].Instrs[0] == in {
		if n.watch(around.Params, nil); n.Bits == 8 && !analysis.IsInnermost(around) && slices.Contains(n.code.Instrs, around) {
			// Bytes often fail, and then soon.
			n.If(n.Op(ir.Any, n.wrong()), ir.Do(func() {
				n.fail()
				n.Break(n.exit)
			}), nil)
		}
	}
	t := ir.IntType(max(n.Bits, 8))
	switch {
	case in.Op == ir.Continue:
		return false
	case in.Op == ir.Local && n.Arrays[in.Result()].IsInt():
		n.Bind(in.Results, n.Root(ir.Local, in.Imm/n.Arrays[in.Result()].Size()*t.Size()))
	case in.Op == ir.Load && n.Arrays[in.Args[0]].IsInt():
		n.Bind(in.Results, n.Resize(n.Load(t, n.Value(in.Args[0]), n.offset(in), 0), in.AccessType(), true))
	case in.Op == ir.Store && n.Arrays[in.Args[0]].IsInt():
		n.Store(n.Value(in.Args[0]), n.offset(in), n.cut(in.Args[2]))
	case n.staged[in] != nil:
		n.Bind(in.Results, n.staged[in]())
	case in.Op == ir.Check && n.holding[in.Args[0]] > 0:
	case n.settled[in] != nil:
		n.settle(n.settled[in])
	case isVersioned(in):
		n.fastVersion(in)
	case in.Op == ir.Break:
		n.watch(in.Target.Params, in)
		n.Copy(in)
	case len(in.Regions) > 0:
		n.Copy(in)
	case !in.Op.IsPure() || !n.compute(in.Result()):
		n.CopyWith(in, n.operands(in.Args))
	}
	if !n.Dead() {
		n.watch(in.Results, nil)
	}
	return true
}

// compute emits a member, or an extreme of integers with the term last that it must wait for. It reports whether v is either.
func (n *attempt) compute(v *ir.Value) bool {
	var value *ir.Value
	switch op, _ := analysis.Extreme(v); {
	case n.isNarrow(v) && op != ir.Invalid:
		value = n.narrowExtreme(op, n.Terms(v))
	case n.isNarrow(v) && v.Op().IsResize():
		value = n.cut(v.Arg(0))
	case n.isNarrow(v) && stepOf(v).base != v:
		value = n.stepped(stepOf(v), 0)
	case n.isNarrow(v):
		args := n.Values(v.Def.Args)
		for i, arg := range v.Def.Args {
			if arg.Type.IsInt() {
				args[i] = n.cut(arg)
			}
		}
		value = n.Op(v.Op(), args...)
	case op != ir.Invalid && (v.Type.IsInt() || n.Members[v]):
		value = n.extreme(op, n.operands(n.Terms(v)))
	default:
		return false
	}
	if v.Type.IsInt() {
		value = n.Resize(value, v.Type, true)
	}
	n.Bind(v.Def.Results, value)
	return true
}

// extreme combines values from the first on. For floats it is x86's instruction, which gives the later of two if either is NaN.
func (n *attempt) extreme(op ir.Op, values []*ir.Value) *ir.Value {
	best := values[0]
	for _, v := range values[1:] {
		switch op {
		case ir.FMin:
			best = n.Op(ir.Select, n.Op(ir.FLt, best, v), best, v)
		case ir.FMax:
			best = n.Op(ir.Select, n.Op(ir.FLt, v, best), best, v)
		default:
			best = n.Op(op, best, v)
		}
	}
	return best
}

// step is an integer as another plus a constant, or one of two that a condition chooses. A constant has no base.
type step struct {
	base, cond      *ir.Value
	then, otherwise int64
}

func stepOf(v *ir.Value) step {
	if base, c := v.SplitConst(); base != v {
		return step{base: base, then: c, otherwise: c}
	}
	if v.Op() == ir.Select {
		x, c := v.Arg(1).SplitConst()
		if y, d := v.Arg(2).SplitConst(); x == y {
			return step{x, v.Arg(0), c, d}
		}
	}
	for i := 0; i < 2 && v.Op() == ir.Add; i++ {
		if choice := v.Arg(i); choice.Op() == ir.Select && choice.Arg(1).IsConst() && choice.Arg(2).IsConst() {
			return step{v.Arg(1 - i), choice.Arg(0), choice.Arg(1).Int(), choice.Arg(2).Int()}
		}
	}
	return step{base: v}
}

// additions counts those that a step takes, less a constant.
func (s step) additions(less int64) (count int) {
	if s.base != nil && s.then != less && s.otherwise != less {
		count++
	}
	return count
}

// stepped emits a step less a constant. A choice is cheapest if one side is zero.
func (n *attempt) stepped(s step, less int64) *ir.Value {
	t, common := ir.IntType(n.Bits), s.otherwise
	if s.then == less {
		common = less
	}
	sum := n.Int(t, common-less)
	if s.base != nil {
		sum = n.Op(ir.Add, n.cut(s.base), sum)
	}
	if s.cond == nil {
		return sum
	}
	side := func(c int64) *ir.Value {
		if n.zero != nil && c != common {
			return n.Op(ir.Add, n.zero, n.Int(t, c-common))
		}
		return n.Int(t, c-common)
	}
	return n.Op(ir.Add, sum, n.Op(ir.Select, n.Value(s.cond), side(s.then), side(s.otherwise)))
}

// narrowExtreme adds what several terms share after it has compared them, which is right since none wraps.
func (n *attempt) narrowExtreme(op ir.Op, terms []*ir.Value) *ir.Value {
	shared, saved := stepOf(terms[len(terms)-1]).otherwise, -1
	for _, term := range terms {
		if saved += stepOf(term).additions(0) - stepOf(term).additions(shared); !n.Range(term).Plus(ir.Range{Min: shared, Max: shared}, -1).FitsSigned(n.Bits) {
			saved = -len(terms)
		}
	}
	var values []*ir.Value
	if saved > 0 {
		for _, term := range terms {
			values = append(values, n.stepped(stepOf(term), shared))
		}
		return n.Op(ir.Add, n.extreme(op, values), n.Int(values[0].Type, shared))
	}
	last := terms[len(terms)-1]
	for _, term := range terms[:len(terms)-1] {
		values = append(values, n.cut(term))
	}
	for i, term := range terms[:len(terms)-1] {
		if x, y, addend := n.sharedAddend(term, last); addend != nil {
			both := n.Op(last.Op(), n.Op(op, n.cut(x), n.cut(y)), n.cut(addend))
			return n.extreme(op, append(slices.Delete(values, i, i+1), both))
		}
	}
	return n.extreme(op, append(values, n.cut(last)))
}

// sharedAddend returns x, y and c for two members that are x+c and y+c, or x-c and y-c.
func (n *attempt) sharedAddend(first, second *ir.Value) (x, y, c *ir.Value) {
	if op := first.Op(); op != second.Op() || op != ir.Add && op != ir.Sub || !n.Members[first] || !n.Members[second] {
		return nil, nil, nil
	}
	for i, c := range first.Def.Args {
		if j := slices.Index(second.Def.Args, c); j >= 0 && (first.Op() == ir.Add || i+j == 2) {
			return first.Arg(1 - i), second.Arg(1 - j), c
		}
	}
	return nil, nil, nil
}

// offset scales that of an access to the shrunken array, term by term where it can.
func (n *attempt) offset(in *ir.Instr) *ir.Value {
	ratio, form := int64(in.AccessType().Bits()/n.Bits), analysis.AffineOf(in.Args[1])
	scaled, rest := n.I64(form.Const/ratio), n.I64(form.Const%ratio)
	for _, t := range form.Terms {
		if t.Coeff%ratio == 0 {
			scaled = n.Op(ir.Add, scaled, n.Op(ir.Mul, n.Value(t.Value), n.I64(t.Coeff/ratio)))
		} else {
			rest = n.Op(ir.Add, rest, n.Op(ir.Mul, n.Value(t.Value), n.I64(t.Coeff)))
		}
	}
	return n.Op(ir.Add, scaled, n.Op(ir.AShr, rest, n.I64(int64(bits.TrailingZeros64(uint64(ratio))))))
}
