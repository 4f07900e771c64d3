package frontend

import (
	"github.com/kiln/kiln/internal/compile/ir"
)

// Strings are compared a byte at a time, which suits lanes and GPUs. On a CPU the pass sift widens the loops.

// maxUnrolledBytes is the longest string of a known length that is compared without a loop.
const maxUnrolledBytes = 16

// andSameText tells whether so far holds and two strings, each a pointer and a length, are equal.
func (l *lowerer) andSameText(sofar *ir.Value, x, y []*ir.Value) *ir.Value {
	b := l.b
	if left, ok := l.knownText(x); ok {
		if right, ok := l.knownText(y); ok {
			return b.Op(ir.And, sofar, b.Bool(left == right))
		}
	}
	n := y[1]
	if x[1].IsConst() {
		n = x[1]
	}
	return l.choose(b.Op(ir.And, sofar, b.Op(ir.Eq, x[1], y[1])), func() *ir.Value {
		return l.choose(b.NonZero(n), func() *ir.Value { return l.sameBytes(x[0], y[0], n) }, true)
	}, false)
}

// choose evaluates a condition only where another holds.
func (l *lowerer) choose(cond *ir.Value, then func() *ir.Value, otherwise bool) *ir.Value {
	return l.condition(l.b.If(cond, ir.Give(then), ir.Give(func() *ir.Value { return l.b.Bool(otherwise) })))
}

// sameBytes compares at least one byte. The first and the last come first, as a search finds both alike at few places.
func (l *lowerer) sameBytes(x, y, n *ir.Value) *ir.Value {
	b, flags := l.b, ir.Sought
	if l.unchecked { // then nothing tells which rounds of the user's loop are safe
		flags = 0
	}
	sameAt := func(i *ir.Value) *ir.Value { return b.Op(ir.Eq, l.byteAt(x, i, flags), l.byteAt(y, i, flags)) }
	last := b.Op(ir.Add, n, b.I64(-1))
	ends := b.Op(ir.And, sameAt(b.I64(0)), sameAt(last))
	if n.Range.Max <= 2 {
		return ends
	}
	return l.choose(ends, func() *ir.Value {
		l.markRare()
		if !n.IsConst() || n.Int() > maxUnrolledBytes {
			return l.atFirstDifference(x, y, last, func(_, _ *ir.Value) *ir.Value { return b.Bool(false) }, b.Bool(true))
		}
		all := b.Bool(true)
		for i := int64(1); i < last.Int(); i++ {
			all = b.Op(ir.And, all, sameAt(b.I64(i)))
		}
		return all
	}, false)
}

// atFirstDifference judges the first of n pairs of bytes that differ, or gives otherwise.
func (l *lowerer) atFirstDifference(x, y, n *ir.Value, judge func(x, y *ir.Value) *ir.Value, otherwise *ir.Value) *ir.Value {
	b := l.b
	return l.condition(b.Loop([]*ir.Value{b.I64(0)}, func(loop *ir.Instr, params []*ir.Value) []*ir.Value {
		i := params[0]
		i.Range = ir.Range{Max: max(0, n.Range.Max)}
		b.BreakUnless(b.Op(ir.SLt, i, n), loop, otherwise)
		left, right := l.byteAt(x, i, ir.Sought), l.byteAt(y, i, ir.Sought)
		b.BreakUnless(b.Op(ir.Eq, left, right), loop, judge(left, right))
		return []*ir.Value{b.Op(ir.Add, i, b.I64(1))}
	}))
}

func (l *lowerer) lessText(x, y []*ir.Value) *ir.Value {
	b := l.b
	below := func(x, y *ir.Value) *ir.Value { return b.Op(ir.ULt, x, y) }
	return l.atFirstDifference(x[0], y[0], b.Op(ir.SMin, x[1], y[1]), below, b.Op(ir.SLt, x[1], y[1]))
}

// extremeString is min, or max.
func (l *lowerer) extremeString(args []value, greatest bool) value {
	best := args[0]
	for _, next := range args[1:] {
		low, high := next.parts, best.parts
		if greatest {
			low, high = high, low
		}
		wins := l.lessText(low, high)
		best.parts = []*ir.Value{l.b.Op(ir.Select, wins, next.parts[0], best.parts[0]), l.b.Op(ir.Select, wins, next.parts[1], best.parts[1])}
	}
	return best
}
