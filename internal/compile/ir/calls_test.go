package ir

import (
	"strings"
	"testing"
)

const withCalls = `func @1 #1 {
  loop @2 {
    continue
  }
  unreachable
}
%1:i64 = func @3 -> %2:i64 {
  %3:ptr = args #8
  %4:i64 = call i64:1 #2
  %5:i64 = call i64:0, %2 #3
  break @3 %5
}
%6:ptr = args #8
for @4 i64:3 -> %7:i64 {
  %8:i64 = call i64:0, %7 #1
  store %6, i64:0, %8
  break @4
}
return
`

func TestFunctionsAreBuiltAnywhereAndCopied(t *testing.T) {
	b, one := NewBuilder(), []Type{I64}
	args := b.Root(Args, 8)
	b.For([]*Value{b.I64(3)}, func(_ *Instr, i []*Value) {
		b.Function(0, one, func(_ *Instr, params []*Value) []*Value {
			b.Root(Args, 8)
			b.Function(1, nil, func(*Instr, []*Value) []*Value {
				return b.Loop(nil, func(*Instr, []*Value) []*Value { return nil })
			})
			b.Call(1, 2, nil, one)
			return b.Call(0, 3, params, one)
		})
		b.Store(args, b.I64(0), b.Call(0, 1, i, one)[0])
	})
	f := b.Finish()
	parsed, err := Parse(withCalls)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range []*Func{f, parsed, NewRewriter(f).Run(f)} {
		f.RemoveUncalled()
		if err := Verify(f, StageFields); err != nil || f.String() != withCalls {
			t.Errorf("%v in\n%s", err, f)
		}
	}
	f.Body.Instrs = append(f.Functions(), f.Body.Last())
	if f.RemoveUncalled(); f.String() != "return\n" {
		t.Errorf("with no call, got\n%s", f)
	}
}

func TestBadCallsAreRefused(t *testing.T) {
	const f = "%r:i64 = func @f -> %p:i64 {\nbreak @f %p\n}\n"
	for text, want := range map[string]string{
		"call i64:0\nreturn":                       "no function 0",
		f + "%a:i64 = call i64:0, i32:1\nreturn":   "does not fit",
		f + "call i64:0, i64:1\nreturn":            "does not fit",
		f + "print %r\nreturn":                     "not visible",
		f + "func @g {\nbreak @g\n}\nreturn":       "defined twice",
		"print\n" + f + "return":                   "not at the start",
		"func @g {\nreturn\n}\ncall i64:0\nreturn": "leaves a func",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
