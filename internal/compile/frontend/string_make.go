package frontend

import (
	"go/types"
	"unicode"
	"unicode/utf8"

	"github.com/kiln/kiln/internal/compile/ir"
)

// convertText converts to a string or from one, in scratch memory.
func (l *lowerer) convertText(x value, t *typ) value {
	b := l.b
	switch {
	case b.Dead():
		return l.zero(t)
	case x.t.kind == intKind:
		wide := b.Resize(x.parts[0], ir.I64, !x.t.unsigned)
		at := l.obtain(b.I64(utf8.UTFMax))
		return l.textAt(t, at, l.encodeRune(at, b.Resize(b.Op(ir.UMin, wide, b.I64(unicode.MaxRune+1)), ir.I32, false)))
	case holdsBytes(x.t) && holdsBytes(t):
		return l.joined(t, x)
	case t.kind == stringKind:
		at := l.obtain(b.Op(ir.Mul, x.parts[1], b.I64(utf8.UTFMax)))
		length := l.tally(func(add func(*ir.Value), sofar func() *ir.Value) {
			b.Count(b.I64(0), x.parts[1], func(i *ir.Value) {
				add(l.encodeRune(l.displace(at, sofar()), l.read(l.element(x, i)).parts[0]))
			})
		})
		return l.textAt(t, at, length)
	}
	count := l.tally(func(add func(*ir.Value), _ func() *ir.Value) {
		l.eachRune(x.parts, func(*ir.Instr, *ir.Value, *ir.Value) { add(b.I64(1)) })
	})
	runes := l.newSlice(t, count, count)
	l.tally(func(add func(*ir.Value), sofar func() *ir.Value) {
		l.eachRune(x.parts, func(_ *ir.Instr, _, r *ir.Value) {
			l.store(l.element(runes, sofar()).at, single(t.elem, r))
			add(b.I64(1))
		})
	})
	return runes
}

// tally returns what some code adds to a count of things in memory.
func (l *lowerer) tally(lower func(add func(*ir.Value), sofar func() *ir.Value)) *ir.Value {
	count := l.copyOf(l.integer(l.b.I64(0)))
	sofar := func() *ir.Value { return l.b.Op(ir.UMin, l.read(count).parts[0], l.b.I64(ir.MaxLength)) }
	lower(func(n *ir.Value) { l.store(count.at, l.integer(l.b.Op(ir.Add, l.read(count).parts[0], n))) }, sofar)
	return sofar()
}

// textAt returns a string, or a slice of bytes.
func (l *lowerer) textAt(t *typ, at *place, length *ir.Value) value {
	return value{t: t, parts: []*ir.Value{l.b.OpWith(ir.PtrAdd, ir.NonNil, at.root, at.offset), length, length}[:t.count]}
}

func (l *lowerer) concatenate(x, y value) value {
	left, knowsLeft := l.knownText(x.parts)
	right, knowsRight := l.knownText(y.parts)
	switch {
	case knowsLeft && knowsRight && len(left)+len(right) <= maxFoldedText:
		return l.stringValue(left+right, x.t)
	case knowsRight && right == "":
		return x
	}
	return l.joined(x.t, x, y)
}

// maxFoldedText keeps a string that is doubled again and again out of the constants.
const maxFoldedText = 256

// joined copies strings or bytes into new memory, one after another.
func (l *lowerer) joined(t *typ, pieces ...value) value {
	b, length := l.b, l.b.I64(0)
	for _, piece := range pieces {
		length = b.Op(ir.Add, length, piece.parts[1])
	}
	start := l.obtain(length)
	next := start
	for _, piece := range pieces {
		b.Count(b.I64(0), piece.parts[1], func(i *ir.Value) {
			l.store(l.displace(next, i), single(l.types.basic(types.Uint8), l.byteAt(piece.parts[0], i, 0)))
		})
		next = l.displace(next, piece.parts[1])
	}
	return l.textAt(t, start, length)
}

// encodeRune writes four bytes, and returns how many of them are the rune's.
func (l *lowerer) encodeRune(at *place, r *ir.Value) *ir.Value {
	b := l.b
	below := func(x *ir.Value, limit int) *ir.Value { return b.Op(ir.ULt, x, b.I32(limit)) }
	isSurrogate := below(b.Op(ir.Sub, r, b.I32(firstSurrogate)), lastSurrogate-firstSurrogate+1)
	r = b.Op(ir.Select, b.Op(ir.And, below(r, unicode.MaxRune+1), b.Op(ir.Not, isSurrogate)), r, b.I32(utf8.RuneError))
	more, lead := b.I32(0), b.I32(0)
	for k, form := range sequences {
		shorter := below(r, form.least)
		more, lead = b.Op(ir.Select, shorter, more, b.I32(k+1)), b.Op(ir.Select, shorter, lead, b.I32(form.lead))
	}
	for i := range utf8.UTFMax {
		bits := b.Op(ir.LShr, r, b.Op(ir.Mul, b.Op(ir.Sub, more, b.I32(i)), b.I32(6)))
		if i > 0 {
			bits, lead = b.Op(ir.And, bits, b.I32(0x3F)), b.I32(0x80)
		}
		l.store(l.displace(at, b.I64(int64(i))), single(l.types.basic(types.Uint8), b.Resize(b.Op(ir.Or, bits, lead), ir.I8, false)))
	}
	return b.Resize(b.Op(ir.Add, more, b.I32(1)), ir.I64, false)
}
