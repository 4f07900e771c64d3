package frontend

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// message is text, and values with their verbs.
type message []phrase

type phrase struct {
	abi.Piece
	v value
}

func literally(text string) message { return message{{Piece: abi.Piece{Text: text}}} }

// known returns the message if it is all text.
func (m message) known() (string, bool) {
	var text strings.Builder
	for _, p := range m {
		if p.Kind != abi.PieceText {
			return "", false
		}
		text.WriteString(p.Text)
	}
	return text.String(), true
}

// subject is an operand of package fmt's.
type subject struct {
	// under returns what a verb makes of it.
	under           func(verb string) message
	isString, isNil bool
	// number is set for a constant integer, which may be a width.
	number *int
	// boxed is set for an interface.
	boxed value
}

// wording makes a subject of a string, or of an error.
func wording(m message, isString bool) subject {
	return subject{isString: isString, under: func(verb string) message {
		switch text, known := m.known(); {
		case verb == "%v", verb == "%s", verb == "%+v":
			return m
		case known:
			return literally(fmt.Sprintf(verb, text))
		}
		return literally(abi.Unknown)
	}}
}

func hasTextMethod(t types.Type) bool {
	return slices.ContainsFunc([]string{"String", "Error", "Format", "GoString"}, func(name string) bool {
		return types.NewMethodSet(t).Lookup(nil, name) != nil
	})
}

// mayHaveTextMethod guesses for another package's numbers, such as time.Duration, as the loader keeps only the methods that are called.
func (l *lowerer) mayHaveTextMethod(t *typ) bool {
	return hasTextMethod(t.written) || t.kind == intKind && t.named != nil && t.named.Pkg() != l.in.Func.Pkg()
}

func (l *lowerer) subjectOf(v value) subject {
	s := subject{isString: v.t.kind == stringKind, under: func(verb string) message { return l.spell(v, verb) }}
	if v.t.kind == interfaceKind {
		s.boxed = v
	}
	if v.t.kind == intKind && v.parts[0].IsConst() && v.parts[0].Int() >= 0 && v.t.named == nil {
		s.number = new(int(v.parts[0].Int()))
	}
	return s
}

// spell formats a value. Where a method of its type would, it shows the type and the plain value.
func (l *lowerer) spell(v value, verb string) message {
	letter := verb[len(verb)-1:]
	switch t := v.t; {
	case t.large(), t.gaps:
	case t.kind == interfaceKind:
		if word := v.parts[0]; word.IsConst() && word.Int() != 0 {
			d := l.glance(t.shape, v.parts)
			return l.spellBoxed(d, d.tagged[0], verb)
		}
	case l.mayHaveTextMethod(t) && (strings.Contains("vsqxX", letter) || types.NewMethodSet(t.written).Lookup(nil, "Format") != nil):
		plain := value{t: &typ{shape: t.shape, written: types.Typ[types.Invalid]}, parts: v.parts}
		if t.kind == structKind {
			return slices.Concat(literally(t.String()), l.spell(plain, "%+v"))
		}
		return slices.Concat(literally(t.String()+"("), l.spell(plain, "%v"), literally(")"))
	case t.kind == structKind && !strings.Contains(verb, "#"):
		m := literally("{")
		for i, member := range t.members {
			label := strings.Repeat(" ", min(i, 1))
			if letter == "v" && strings.Contains(verb, "+") {
				label += member.name + ":"
			}
			m = slices.Concat(m, literally(label), l.spell(l.part(v, member.t, member.first, member.offset), verb))
		}
		return append(m, literally("}")...)
	case t.kind == arrayKind && !strings.Contains(verb, "#") && t.elem.count > 0 && (!isByte(t.elem) || strings.Contains("vd", letter)):
		m := literally("[")
		for i := range t.length {
			m = slices.Concat(m, literally(strings.Repeat(" ", int(min(i, 1)))), l.spell(l.element(v, l.b.I64(i)), verb))
		}
		return append(m, literally("]")...)
	default:
		return l.spellScalar(v, verb)
	}
	return literally(abi.Unknown)
}

// spellBoxed formats what an interface holds, given that it has a type.
func (l *lowerer) spellBoxed(d dynamic, t *typ, verb string) message {
	if !t.usable() || t.pointers && t.kind != stringKind && t.base().named != errorString {
		return literally(t.String() + "(" + abi.Unknown + ")")
	}
	v := l.read(l.unbox(d, t))
	if t.kind == pointerKind {
		v = value{t: l.types.basic(types.String), parts: l.read(l.dereference(v)).parts}
	}
	return l.spell(v, verb)
}

func isByte(t *typ) bool { return t.kind == intKind && t.size == 1 && t.unsigned }

func (l *lowerer) spellScalar(v value, verb string) message {
	p, verbs := phrase{abi.Piece{Text: verb, Bits: int(8 * v.t.size)}, v}, "vbeEfFgGxX"
	switch v.t.kind {
	case boolKind:
		p.Kind, p.Bits, verbs = abi.PieceBool, 1, "vt"
	case intKind:
		p.Kind, verbs = pick(v.t.shape, abi.PieceInt, abi.PieceUint, abi.PieceText), "vbcdoOqxXU"
	case floatKind:
		p.Kind = abi.PieceFloat
	case complexKind:
		p.Kind = abi.PieceComplex
	case stringKind:
		p.Kind, p.Bits, verbs = abi.PieceString, abi.MessageBits, "vsqxX"
	default:
		return literally(abi.Unknown)
	}
	if letter := verb[len(verb)-1:]; !strings.Contains(verbs, letter) {
		return slices.Concat(literally("%!"+letter+"("+v.t.String()+"="), l.spellScalar(v, "%v"), literally(")"))
	}
	if v.t.kind == stringKind {
		if text, known := l.knownText(v.parts); known {
			return literally(fmt.Sprintf(verb, text))
		}
	} else if !slices.ContainsFunc(v.parts, func(part *ir.Value) bool { return !part.IsConst() }) {
		var operands [2]int64
		for i, word := range l.packed(message{p}) {
			operands[i] = word.Int()
		}
		return literally((&abi.Site{Pieces: []abi.Piece{p.Piece}}).Message(operands))
	}
	return message{p}
}

// probe is given to package fmt in place of a subject, so that the real thing parses the format.
type probe struct {
	subject
	found *[]message
}

// probeMark stands in the output where a probe was.
const probeMark = "\xff\x00\xfe"

func (p probe) Error() string { return "" } // for %w

func (p probe) Format(state fmt.State, verb rune) {
	*p.found = append(*p.found, p.under(fmt.FormatString(state, verb)))
	_, _ = state.Write([]byte(probeMark))
}

// unspelt matches what package fmt says of probes without asking them, and of the operands in a slice.
var (
	unspelt = regexp.MustCompile(`%!.\(frontend\.probe=.*\)|frontend\.probe`)
	missing = regexp.MustCompile(`%!.\((MISSING|BADINDEX)\)`)
)

// printed evaluates the arguments of a call, and returns what a function of package fmt makes of them.
func (l *lowerer) printed(function string, e *ast.CallExpr) message {
	subjects := l.subjects(e)
	format, known := "", !e.Ellipsis.IsValid()
	switch function {
	case "fmt.Sprintf", "fmt.Errorf":
		format, known = subjects[0].under("%s").known()
		subjects = subjects[1:]
	default:
		for i, s := range subjects {
			if i > 0 && (function == "fmt.Sprintln" || !s.isString && !subjects[i-1].isString) {
				format += " "
			}
			format += "%v"
		}
		if function == "fmt.Sprintln" {
			format += "\n"
		}
	}
	if !known {
		return literally(abi.Unknown)
	}
	if e.Ellipsis.IsValid() {
		return literally(missing.ReplaceAllLiteralString(fmt.Sprintf(format, []any{}...), abi.Unknown))
	}
	var found []message
	operands := make([]any, len(subjects))
	for i, s := range subjects {
		switch {
		case s.number != nil && strings.Contains(format, "*"):
			operands[i] = *s.number
		case !s.isNil:
			operands[i] = probe{s, &found}
		}
	}
	text := fmt.Sprintf(format, operands...)
	if function == "fmt.Errorf" {
		found = nil
		text = fmt.Errorf(format, operands...).Error()
	}
	texts := strings.Split(unspelt.ReplaceAllLiteralString(text, abi.Unknown), probeMark)
	if len(texts) != len(found)+1 {
		return literally(abi.Unknown)
	}
	m := literally(texts[0])
	for i, value := range found {
		m = slices.Concat(m, value, literally(texts[i+1]))
	}
	return m
}

// leastShare is the fewest bits that are worth giving to an integer or a string.
const leastShare = 16

// share fits the values of a message into a fault's operands. The first have their least need met, and
// integers and strings divide what is left.
func share(m message) {
	left, wanted := abi.MessageBits, make([]int, len(m))
	for i := range m {
		p := &m[i]
		if wanted[i] = p.Bits; p.Kind == abi.PieceInt || p.Kind == abi.PieceUint || p.Kind == abi.PieceString {
			p.Bits = min(p.Bits, leastShare)
		}
		if p.Bits > left {
			*p, wanted[i] = literally(abi.Unknown)[0], 0
		}
		left -= p.Bits
	}
	for before := left + 1; left < before; {
		before = left
		for i := range m {
			step := 1
			if m[i].Kind == abi.PieceString {
				step = 8
			}
			if step <= left && m[i].Bits < wanted[i] {
				m[i].Bits, left = m[i].Bits+step, left-step
			}
		}
	}
	for i := range m {
		if m[i].Bits < wanted[i] && m[i].Kind != abi.PieceString {
			m[i].Kind += abi.PieceShortInt - abi.PieceInt
		}
	}
}

// pack returns the site of a message, and its operands.
func (l *lowerer) pack(m message) (abi.Site, []*ir.Value) {
	if text, known := m.known(); known {
		return abi.Site{Format: text}, nil
	}
	if site, operands := l.plainSite(m); operands != nil {
		return site, operands
	}
	share(m)
	var site abi.Site
	for _, p := range m {
		switch p.Kind {
		case abi.PieceText:
			site.Format += p.Text
		case abi.PieceVariable:
			site.Format += p.Name
		default:
			site.Format += abi.Unknown
		}
		if p.Text != "" {
			site.Pieces = append(site.Pieces, p.Piece)
		}
	}
	return site, l.packed(m)
}

// plainSite serves a message with one or two decimal integers, which a C export can word too.
func (l *lowerer) plainSite(m message) (site abi.Site, operands []*ir.Value) {
	for _, p := range m {
		switch isInteger := p.Kind == abi.PieceInt || p.Kind == abi.PieceUint; {
		case p.Kind == abi.PieceText && !strings.Contains(p.Text, "%"):
			site.Format += p.Text
		case isInteger && (p.Text == "%d" || p.Text == "%v") && site.Operands < len(site.Unsigned):
			site.Format, site.Unsigned[site.Operands] = site.Format+"%s", p.v.t.unsigned
			site.Operands++
			operands = append(operands, l.b.Resize(p.v.parts[0], ir.I64, !p.v.t.unsigned))
		default:
			return site, nil
		}
	}
	return site, operands
}

// packed is the inverse of abi.Site.Compose.
func (l *lowerer) packed(m message) []*ir.Value {
	b, used := l.b, 0
	words := []*ir.Value{b.I64(0), b.I64(0)}
	put := func(v *ir.Value, bits int) {
		if v = b.Convert(ir.ZExt, b.BitsOf(v), ir.I64); bits < 64 {
			v = b.Op(ir.And, v, b.I64(1<<bits-1))
		}
		word, shift := used/64, int64(used%64)
		words[word] = b.Op(ir.Or, words[word], b.Op(ir.Shl, v, b.I64(shift)))
		if used += bits; word == 0 && used > 64 {
			words[1] = b.Op(ir.LShr, v, b.I64(64-shift))
		}
	}
	for _, p := range m {
		switch p.Kind {
		case abi.PieceShortInt:
			v, most := b.Resize(p.v.parts[0], ir.I64, true), int64(1)<<(p.Bits-1)
			put(b.Op(ir.Select, b.Op(ir.SLt, v, b.I64(most)), b.Op(ir.SMax, v, b.I64(-most)), b.I64(-most)), p.Bits)
		case abi.PieceShortUint:
			put(b.Op(ir.UMin, b.Resize(p.v.parts[0], ir.I64, false), b.I64(1<<p.Bits-1)), p.Bits)
		case abi.PieceString:
			room := int64(p.Bits/8 - 1)
			put(b.Op(ir.UMin, p.v.parts[1], b.I64(room+1)), 8)
			for i := int64(0); i < room; i += 8 {
				put(l.wordOf(p.v.parts, b.I64(i)), int(8*min(room-i, 8)))
			}
		default:
			for _, part := range p.v.parts {
				put(part, p.Bits/len(p.v.parts))
			}
		}
	}
	return words[:(used+63)/64]
}

// wordOf returns up to eight bytes of a string, the first lowest.
func (l *lowerer) wordOf(s []*ir.Value, from *ir.Value) *ir.Value {
	b := l.b
	end := b.Op(ir.SMin, s[1], b.Op(ir.Add, from, b.I64(8)))
	return b.Loop([]*ir.Value{end, b.I64(0)}, func(loop *ir.Instr, params []*ir.Value) []*ir.Value {
		b.BreakUnless(b.Op(ir.SLt, from, params[0]), loop, params[1])
		i := b.Op(ir.Add, params[0], b.I64(-1))
		return []*ir.Value{i, b.Op(ir.Or, b.Op(ir.Shl, params[1], b.I64(8)), b.Resize(l.byteAt(s[0], i, 0), ir.I64, false))}
	})[0]
}
