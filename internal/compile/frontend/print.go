package frontend

import (
	"go/ast"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// output is one thing that a call of print or println writes.
type output struct {
	abi.PrintItem
	parts []*ir.Value
}

func appendText(all []output, text string) []output {
	if last := len(all) - 1; last >= 0 && all[last].Kind == abi.PrintText {
		all[last].Text += text
	} else if text != "" {
		all = append(all, output{PrintItem: abi.PrintItem{Text: text}})
	}
	return all
}

func (l *lowerer) print(e *ast.CallExpr, line bool) {
	if l.in.Options.Untrusted {
		l.refuse("return the value, or write it to a slice", "a text cannot print, as that would go to the application's log")
	}
	if len(e.Args) > maxPrinted {
		l.refuse("print them in a loop", "one call cannot print more than %d values", maxPrinted)
	}
	var all []output
	count := 0
	separate := func() {
		if count++; line && count > 1 {
			all = appendText(all, " ")
		}
	}
	for _, arg := range e.Args {
		if text, ok := l.constantText(arg); ok {
			separate()
			all = appendText(all, text)
			continue
		}
		values := l.frame.early[ast.Unparen(arg)]
		if len(values) < 2 {
			values = []value{l.comparand(arg)}
		}
		for _, v := range values {
			separate()
			l.moveTo(arg.Pos())
			all = append(all, output{abi.PrintItem{Kind: l.printKind(v)}, v.parts})
		}
	}
	if line {
		all = appendText(all, "\n")
	}
	l.moveTo(e.Lparen)
	l.printAll(all)
}

const printedBytes = 8 * abi.PrintStringWords // of a string, in one record

// printAll writes one record, which keeps a line whole, unless the strings are too long for that.
func (l *lowerer) printAll(all []output) {
	b, texts := l.b, 0
	fits := b.Bool(true)
	for _, o := range all {
		if o.Kind == abi.PrintString {
			texts++
			fits = b.Op(ir.And, fits, b.Op(ir.SLt, o.parts[1], b.I64(printedBytes+1)))
		}
	}
	b.If(b.Op(ir.And, fits, b.Bool(texts*abi.PrintStringWords <= maxPrinted)), ir.Do(func() { l.printRecord(all) }), ir.Do(func() {
		for _, o := range all {
			if o.Kind != abi.PrintString {
				l.printRecord([]output{o})
				continue
			}
			b.Count(b.I64(0), b.Op(ir.UDiv, b.Op(ir.Add, o.parts[1], b.I64(printedBytes-1)), b.I64(printedBytes)), func(i *ir.Value) {
				from := b.Op(ir.Mul, i, b.I64(printedBytes))
				length := b.Op(ir.SMin, b.Op(ir.Sub, o.parts[1], from), b.I64(printedBytes))
				l.printRecord([]output{{o.PrintItem, []*ir.Value{b.Op(ir.PtrAdd, o.parts[0], from), length}}})
			})
		}
	}))
}

func (l *lowerer) printRecord(all []output) {
	b := l.b
	if len(all) == 0 || b.Dead() {
		return
	}
	var site abi.Site
	var words []*ir.Value
	for _, o := range all {
		if site.Print = append(site.Print, o.PrintItem); o.Kind == abi.PrintString {
			words = append(append(words, o.parts[1]), l.printedWords(o.parts)...)
			continue
		}
		for _, part := range o.parts {
			words = append(words, b.Resize(b.BitsOf(part), ir.I64, o.Kind == abi.PrintInt))
		}
	}
	b.Effect(ir.Instr{Op: ir.Print, Imm: int64(l.addSite(site)), Args: words})
}

func (l *lowerer) printedWords(s []*ir.Value) (words []*ir.Value) {
	b, buffer := l.b, l.allocate(printedBytes, "")
	b.Count(b.I64(0), b.I64(abi.PrintStringWords), func(i *ir.Value) {
		offset := b.Op(ir.Mul, i, b.I64(8))
		b.Store(buffer.root, offset, l.wordOf(s, offset))
	})
	for i := range int64(abi.PrintStringWords) {
		words = append(words, b.Load(ir.I64, buffer.root, b.I64(8*i), 0))
	}
	return words
}

func (l *lowerer) printKind(v value) abi.PrintKind {
	var kind abi.PrintKind
	switch wide := v.t.scalar == ir.F64; {
	case v.t.kind == boolKind:
		kind = abi.PrintBool
	case v.t.kind == stringKind:
		kind = abi.PrintString
	case v.t.kind == intKind:
		kind = pick(v.t.shape, abi.PrintInt, abi.PrintUint, abi.PrintText)
	case v.t.kind == floatKind && wide:
		kind = abi.PrintFloat64
	case v.t.kind == floatKind:
		kind = abi.PrintFloat32
	case v.t.kind == complexKind && wide:
		kind = abi.PrintComplex128
	case v.t.kind == complexKind:
		kind = abi.PrintComplex64
	default:
		advice := "print numbers, booleans and strings"
		if v.t.kind == sliceKind || v.t.kind == arrayKind {
			advice = "print its elements in a loop"
		}
		l.refuse(advice, "kernels cannot print a value of type %v", v.t)
	}
	return kind
}
