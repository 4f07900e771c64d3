package frontend

import (
	"go/ast"
	"go/types"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/kiln/kiln/internal/compile/ir"
)

func (tt *typeTable) buildString() *typ {
	s := &shape{kind: stringKind, elem: tt.build(types.Typ[types.Uint8], tt.root), text: "string"}
	return tt.intern(typeKey{parts: s.text}, types.Typ[types.String], s)
}

func (l *lowerer) stringValue(text string, t *typ) value {
	if text == "" || l.b.Dead() {
		return l.zero(t)
	}
	return value{t: t, parts: []*ir.Value{l.constantData(text).root, l.b.I64(int64(len(text)))}}
}

// knownText returns a string, given its pointer and length, if it is sure to be a constant or a part of one.
func (l *lowerer) knownText(s []*ir.Value) (string, bool) {
	if !s[1].IsConst() {
		return "", false
	}
	if bytes, _ := l.constantAt(s[0], 0); s[1].Uint() <= uint64(len(bytes)) {
		return bytes[:s[1].Int()], true
	}
	return "", false
}

// byteAt loads a byte that is known to lie in a string.
func (l *lowerer) byteAt(pointer, i *ir.Value, flags ir.Flags) *ir.Value {
	l.step()
	if known := l.foldLoad(pointer, i, ir.I8); known != nil {
		return known
	}
	return l.b.Load(ir.I8, pointer, i, flags)
}

// glimpse is operand for a use that writes nothing, and is over before anything changes the bytes.
// string(b) and []byte(s) then need no copy.
func (l *lowerer) glimpse(e ast.Expr) value {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok || l.comesFirst(call) || l.b.Dead() || l.in.Info.Types[call].Value != nil {
		return l.operand(e)
	}
	to, from := l.typeOf(call), l.typeOf(call.Args[0])
	if !holdsBytes(to) || !holdsBytes(from) || to.kind == from.kind {
		return l.operand(e)
	}
	parts := l.expr(call.Args[0]).parts
	return value{t: to, parts: []*ir.Value{parts[0], parts[1], parts[1]}[:to.count]}
}

// comparand evaluates one side of a comparison.
func (l *lowerer) comparand(e ast.Expr) value {
	if l.typeOf(e).kind == stringKind {
		return l.read(l.glimpse(e))
	}
	return l.expr(e)
}

func holdsBytes(t *typ) bool {
	return t.kind == stringKind || t.kind == sliceKind && t.elem.kind == intKind && t.elem.size == 1
}

func (l *lowerer) rangeString(s *ast.RangeStmt, targets []ast.Expr, label string) {
	l.moveTo(s.X.Pos())
	l.eachRune(l.whole(s.X).parts, func(loop *ir.Instr, i, r *ir.Value) {
		l.iteration(false, func() {
			l.order(targets...)
			l.putAll(targets, nil, []value{l.integer(i), single(l.types.basic(types.Int32), r)})
			l.loopBody(s.Body, label, loop)
		})
	})
}

func (l *lowerer) eachRune(s []*ir.Value, visit func(loop *ir.Instr, i, r *ir.Value)) {
	b := l.b
	b.Loop([]*ir.Value{b.I64(0)}, func(loop *ir.Instr, params []*ir.Value) []*ir.Value {
		i := params[0]
		i.Range = ir.Range{Max: max(0, s[1].Range.Max)}
		if b.BreakUnless(b.Op(ir.SLt, i, s[1]), loop); b.Dead() {
			return nil
		}
		first := b.Resize(l.byteAt(s[0], i, 0), ir.I32, false)
		decoded := b.If(b.Op(ir.SLt, first, b.I32(utf8.RuneSelf)),
			func(*ir.Instr) []*ir.Value { return []*ir.Value{first, b.I64(1)} },
			func(*ir.Instr) []*ir.Value { return l.decodeRune(s, i, first) })
		visit(loop, i, decoded[0])
		return []*ir.Value{b.Op(ir.Add, i, decoded[1])}
	})
}

// decodeRune returns the rune and the width of the sequence at i, whose first byte is not ASCII.
func (l *lowerer) decodeRune(s []*ir.Value, i, first *ir.Value) []*ir.Value {
	b := l.b
	return b.Block(func(end *ir.Instr) []*ir.Value {
		bad := []*ir.Value{b.I32(utf8.RuneError), b.I64(1)}
		within := func(x *ir.Value, low, high int) *ir.Value {
			return b.Op(ir.ULt, b.Op(ir.Sub, x, b.I32(low)), b.I32(high-low+1))
		}
		r := first
		for k, form := range sequences {
			width, at := k+2, b.Op(ir.Add, i, b.I64(int64(k+1)))
			b.BreakUnless(b.Op(ir.SLt, at, s[1]), end, bad...)
			payload := b.Op(ir.Xor, b.Resize(l.byteAt(s[0], at, 0), ir.I32, false), b.I32(0x80))
			b.BreakUnless(within(payload, 0, 0x3F), end, bad...)
			// Without the bits of this width's first byte, that of any other width is out of range.
			r = b.Op(ir.Or, b.Op(ir.Shl, r, b.I32(6)), payload)
			candidate := b.Op(ir.Xor, r, b.I32(form.lead<<(6*(width-1))))
			valid := within(candidate, form.least, form.most)
			if width == 3 {
				valid = b.Op(ir.And, valid, b.Op(ir.Not, within(candidate, firstSurrogate, lastSurrogate)))
			}
			b.BreakUnless(b.Op(ir.Not, valid), end, candidate, b.I64(int64(width)))
		}
		return bad
	})
}

// sequences has UTF-8's forms of two to four bytes: the bits that mark the first, and the runes that they serve.
var sequences = [...]struct{ lead, least, most int }{{0xC0, 0x80, 0x7FF}, {0xE0, 0x800, 0xFFFF}, {0xF0, 0x10000, unicode.MaxRune}}

const firstSurrogate, lastSurrogate = 0xD800, 0xDFFF

// switchTag evaluates what a switch compares. Cases that are constants cannot change the bytes of a string(b).
func (l *lowerer) switchTag(s *ast.SwitchStmt) value {
	for _, clause := range s.Body.List {
		if slices.ContainsFunc(clause.(*ast.CaseClause).List, func(e ast.Expr) bool { return l.in.Info.Types[e].Value == nil }) {
			return l.keep(l.whole(s.Tag))
		}
	}
	l.order(s.Tag)
	return l.keep(l.comparand(s.Tag))
}
