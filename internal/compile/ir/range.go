package ir

import (
	"math"
	"math/bits"
)

// Range is the signed integers from Min to Max, both included.
type Range struct{ Min, Max int64 }

// FullRange returns all values of an integer type.
func FullRange(t Type) Range {
	if !t.IsInt() {
		return Range{math.MinInt64, math.MaxInt64}
	}
	shift := 64 - t.Bits()
	return Range{math.MinInt64 >> shift, math.MaxInt64 >> shift}
}

// Within reports whether all of r lies in s.
func (r Range) Within(s Range) bool { return s.Min <= r.Min && r.Max <= s.Max }

// Union returns the least range that holds both.
func (r Range) Union(s Range) Range { return Range{min(r.Min, s.Min), max(r.Max, s.Max)} }

// Plus bounds the sum of a number in r and so many times one in s. It is all of an i64 if that might overflow.
func (r Range) Plus(s Range, times int64) Range {
	return corners(r, corners(s, Range{times, times}, MulExact), AddExact)
}

// FitsSigned reports whether sign extension from so many bits restores every value.
func (r Range) FitsSigned(width int) bool { return r.Within(FullRange(IntType(width))) }

// FitsUnsigned reports whether zero extension from so many bits restores every value.
func (r Range) FitsUnsigned(width int) bool { return r.Min >= 0 && bits.Len64(uint64(r.Max)) <= width }

// AddExact returns a sum, and whether it did not overflow.
func AddExact(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum > a) == (b > 0)
}

func subExact(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (difference < a) == (b > 0)
}

// MulExact returns a product, and whether it did not overflow.
func MulExact(a, b int64) (int64, bool) {
	if a == 0 || b == 0 {
		return 0, true
	}
	product := a * b
	return product, product/b == a && (a != math.MinInt64 || b != -1)
}

// corners bounds an operation that is monotonic in each operand.
func corners(x, y Range, op func(a, b int64) (int64, bool)) Range {
	r := Range{math.MaxInt64, math.MinInt64}
	for _, a := range [...]int64{x.Min, x.Max} {
		for _, b := range [...]int64{y.Min, y.Max} {
			c, ok := op(a, b)
			if !ok {
				return FullRange(I64)
			}
			r = r.Union(Range{c, c})
		}
	}
	return r
}

// rangeOf bounds an instruction's integer result by the ranges of its operands.
func rangeOf(in *Instr, t Type) Range {
	full := FullRange(t)
	if r, ok := exactRange(in, t); ok && r.Within(full) {
		return r
	}
	return full
}

// exactRange bounds the result as if it could not wrap.
func exactRange(in *Instr, t Type) (Range, bool) {
	var x, y Range
	if len(in.Args) > 0 {
		x = in.Args[0].Range
	}
	if len(in.Args) > 1 {
		y = in.Args[1].Range
	}
	natural := x.Min >= 0 && y.Min >= 0
	count := y.Within(Range{0, int64(t.Bits() - 1)})
	switch in.Op {
	case Add:
		if r, ok := blendRange(in.Args[0], in.Args[1]); ok {
			return r, true
		}
		return corners(x, y, AddExact), true
	case Sub:
		return corners(x, y, subExact), true
	case Mul:
		return corners(x, y, MulExact), true
	case SDiv, UDiv:
		if y.Min > 0 && (in.Op == SDiv || natural) {
			return corners(x, y, func(a, b int64) (int64, bool) { return a / b, true }), true
		}
		// Dividing by zero divides by one.
		return Range{0, x.Max}, natural
	case SRem:
		if y.Min > 0 {
			return Range{max(min(x.Min, 0), 1-y.Max), min(max(x.Max, 0), y.Max-1)}, true
		}
		return Range{min(x.Min, 0), max(x.Max, 0)}, true
	case URem:
		if y.Min >= 0 {
			return Range{0, max(y.Max-1, 0)}, true
		}
		return Range{0, x.Max}, x.Min >= 0
	case And:
		switch {
		case natural:
			return Range{0, min(x.Max, y.Max)}, true
		case x.Min >= 0:
			return Range{0, x.Max}, true
		}
		return Range{0, y.Max}, y.Min >= 0
	case Or, Xor:
		return Range{0, int64(1)<<bits.Len64(uint64(x.Max|y.Max)) - 1}, natural
	case Shl:
		if count && y.Max < 63 {
			return corners(x, Range{1 << y.Min, 1 << y.Max}, MulExact), true
		}
	case AShr, LShr:
		switch {
		case in.Op == LShr && x.Min < 0:
			if count && y.Min > 0 {
				return Range{0, FullRange(t).Max >> (y.Min - 1)}, true
			}
		case count:
			return corners(x, y, func(a, b int64) (int64, bool) { return a >> b, true }), true
		default:
			return x.Union(Range{}), true
		}
	case SMin:
		return Range{min(x.Min, y.Min), min(x.Max, y.Max)}, true
	case SMax:
		return Range{max(x.Min, y.Min), max(x.Max, y.Max)}, true
	case UMin:
		if x.Min >= 0 && (y.Min < 0 || x.Max < y.Max) {
			return Range{0, x.Max}, true
		}
		return Range{0, y.Max}, y.Min >= 0
	case UMax:
		return x.Union(y), true
	case PopCount, LeadingZeros, TrailingZeros:
		return Range{0, int64(t.Bits())}, true
	case Select:
		return y.Union(in.Args[2].Range), true
	case Shuffle:
		return x.Union(in.Args[len(in.Args)-1].Range), true
	case Trunc, SExt, Splat, Extract, Elect:
		return x, true
	case ZExt:
		from := in.Args[0].Type
		switch {
		case from.IsBool():
			return Range{0, 1}, true
		case x.Min >= 0:
			return x, true
		}
		return Range{0, 1<<from.Bits() - 1}, true
	case Iota:
		return Range{0, int64(t.Lanes) - 1}, true
	case Extent, ListLen, Append:
		return Range{0, MaxLength}, true
	case Load:
		return Range{0, MaxLength}, in.Flags&Length != 0
	}
	return Range{}, false
}

// IsComplement reports whether v is a constant less another integer, as the second weight of a blend is.
func (v *Value) IsComplement() bool { return v.Op() == Sub && v.Arg(0).IsConst() }

// blendRange bounds a*w + b*(c-w), where w is from 0 to c. The two products cannot both be at their greatest.
func blendRange(x, y *Value) (Range, bool) {
	if x.Op() != Mul || y.Op() != Mul {
		return Range{}, false
	}
	for i, w := range x.Def.Args {
		for j, rest := range y.Def.Args {
			w := w
			if w.IsComplement() && w.Arg(1) == rest {
				w, rest = rest, w
			}
			if rest.IsComplement() && rest.Arg(1) == w && w.Range.Within(Range{0, rest.Arg(0).Int()}) {
				return corners(x.Arg(1-i).Range.Union(y.Arg(1-j).Range), rest.Arg(0).Range, MulExact), true
			}
		}
	}
	return Range{}, false
}

// Induction describes a loop's parameter that counts by a constant step, and
// that a guard in the loop's body keeps short of a bound.
type Induction struct {
	Step  int64
	Bound *Value
	// Inclusive tells that the parameter may equal the bound and stay.
	Inclusive bool
	Guard     *Instr
}

// Step returns the constant that each round adds to parameter i of a loop, if there is one. A parameter of any type may have zero.
func (in *Instr) Step(i int) (step int64, ok bool) {
	param, back := in.Params[i], in.Regions[0].Last()
	if back.Op != Continue || back.Args[i] == param {
		return 0, true
	}
	if from, step := back.Args[i].SplitConst(); from == param && !param.Type.IsVector() {
		return step, true
	}
	return 0, false
}

// Induction recognises parameter i of a loop as a counter.
func (in *Instr) Induction(i int) (Induction, bool) {
	param, body := in.Params[i], in.Regions[0]
	step, _ := in.Step(i)
	if step == 0 {
		return Induction{}, false
	}
	found := Induction{Step: step}
	for _, guard := range body.Instrs {
		_, stay, ok := guard.Guard()
		if !ok {
			continue
		}
		Implied(guard.Args[0], stay, func(cond *Value, holds bool) {
			if cond.Op() != SLt || found.Bound != nil {
				return
			}
			// Counting up stays while param < bound, or while not bound < param.
			side := 0
			if holds != (step > 0) {
				side = 1
			}
			if cond.Arg(side) == param {
				found.Bound, found.Inclusive, found.Guard = cond.Arg(1-side), !holds, guard
			}
		})
		if found.Bound != nil {
			return found, true
		}
	}
	return Induction{}, false
}

// ParamRange bounds parameter i of a loop.
func (in *Instr) ParamRange(i int) Range {
	known, first := in.Params[i].Range, in.Args[i].Range
	counter, ok := in.Induction(i)
	if !ok {
		return known
	}
	lastStay, inward := counter.Bound.Range.Max, int64(-1)
	if counter.Step < 0 {
		lastStay, inward = counter.Bound.Range.Min, 1
	}
	if counter.Inclusive {
		inward = 0
	}
	last, ok := AddExact(lastStay, counter.Step+inward)
	r := Range{first.Min, max(first.Max, last)}
	if counter.Step < 0 {
		r = Range{min(first.Min, last), first.Max}
	}
	if !ok || !r.Within(FullRange(in.Params[i].Type)) {
		return known
	}
	return Range{max(r.Min, known.Min), min(r.Max, known.Max)}
}

// Implied visits the conditions whose values follow from that of cond.
func Implied(cond *Value, holds bool, visit func(cond *Value, holds bool)) {
	// Conditions share parts, so a walk to the end could take exponential time.
	budget := 32
	var walk func(cond *Value, holds bool)
	walk = func(cond *Value, holds bool) {
		if budget--; budget < 0 {
			return
		}
		visit(cond, holds)
		switch op := cond.Op(); {
		case op == Not:
			walk(cond.Arg(0), !holds)
		case op == And && holds, op == Or && !holds:
			walk(cond.Arg(0), holds)
			walk(cond.Arg(1), holds)
		}
	}
	walk(cond, holds)
}
