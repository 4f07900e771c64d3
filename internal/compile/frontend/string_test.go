package frontend_test

import (
	"math"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/footprint"
)

func TestConstantStringsFold(t *testing.T) {
	result := lower(t, `func k() bool { s := "hello"; return s[1:][0] == 'e' && s[2:4] == "ll" }`)
	if loads := find(result, ir.Load); len(loads) > 0 {
		t.Errorf("loads are left in\n%s", result.Func)
	}
}

// A string's bytes may be in read-only pages, and no capacity follows its length.
func TestStringsAreOnlyRead(t *testing.T) {
	result := lower(t, `func k(s string, b []byte, i int) { copy(b[:i], s[:i]) }`)
	for _, p := range result.Footprint.Places {
		if p.Name == "s" && (p.Kind != footprint.Slice || !p.Reads || p.Writes || p.Capacity) {
			t.Errorf("the string's place is %+v", p)
		}
	}
}

// The conformance tests have the messages that equal Go's.
func TestMessagesShowWhatTheyLack(t *testing.T) {
	const declarations = `type tooFar struct{ by int }; var late error; `
	for _, c := range []struct {
		argument string
		operands [2]int64
		want     string
	}{
		{`fmt.Sprint(x, x, x)`, [2]int64{int64(math.Float64bits(1)), int64(math.Float64bits(2))}, "1 2 ?"},
		{`fmt.Sprint(n, n, n, uint(n))`, [2]int64{math.MinInt64 + 5, -1}, "5 ? -1 ?"},
		{`fmt.Sprintf("%v is %[1]d", time.Month(n))`, [2]int64{3, 3}, "time.Month(3) is 3"},
		{`&tooFar{n}`, [2]int64{3}, "main.tooFar{by:3}"},
		{`fmt.Sprintf("%T of %v", n, list)`, [2]int64{}, "? of ?"},
		{`fmt.Sprintf("%s", int8(n))`, [2]int64{-3}, "%!s(int8=-3)"},
		{`fmt.Sprintf(s, n)`, [2]int64{}, "?"},
		{`fmt.Sprint(x, s)`, [2]int64{0, 0x67666564636261_08}, "0abcdefg…"},
		{`fmt.Errorf("step: %w", late)`, [2]int64{}, "step: late"},
	} {
		result := lower(t, declarations+`func k(n int, x float64, s string, list []int) { panic(`+c.argument+`) }`)
		if got := result.Sites[len(result.Sites)-1].Message(c.operands); got != c.want {
			t.Errorf("%s gives %q, want %q", c.argument, got, c.want)
		}
	}
}

func TestValuesThatDoNotFitAreMarked(t *testing.T) {
	const values = `func k() { f(1<<31 - 1, 1 << 31, -1 << 40, 1 << 32) }; func f(a, b, c int, d uint) {
		var x, y, z, w = a, b, c, d; x++; x--; y++; y--; z++; z--; w++; w--; panic(fmt.Sprint(x, y, z, w)) }`
	result := lower(t, values)
	f := promoted(result.Func)
	check := f.Body.Find(func(in *ir.Instr) bool { return in.Op == ir.Check })[0]
	got := result.Sites[check.Imm].Message([2]int64{check.Args[1].Int(), check.Args[2].Int()})
	if want := "2147483647" + strings.Repeat(" "+abi.Unknown, 3); got != want {
		t.Errorf("the message is %q, want %q", got, want)
	}
}

func TestRecoverIsRefusedBehindASureFault(t *testing.T) {
	refusal := refusalOf(t, `func k() { defer func() { recover() }(); panic(1) }`)
	if !strings.Contains(refusal.Problem, "recover") {
		t.Error(refusal)
	}
}

func promoted(f *ir.Func) *ir.Func {
	u := pass.NewUnit(f, pass.Options{})
	opt.SROA(u)
	return u.Fn
}
