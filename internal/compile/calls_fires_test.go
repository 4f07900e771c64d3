package compile_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/emit/llvm"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

func TestCallsKeepTheirSpeed(t *testing.T) {
	const (
		floats = "a, b []float32, n int"
		// walk visits a tree in b, and its results depend on x.
		walk = `var walk func(at int, x float32, p *point) float32
			walk = func(at int, x float32, p *point) float32 {
				if x = num.Exp(x) + p.x*b[at]; at > n || x > b[at] { p.y += x; return x }
				near, far := 2*at, 2*at+1
				%s
				return walk(near, x, p) * walk(far, x+1, p)
			}
			kiln.For(len(a), func(i int) { p := point{x: a[i]}; a[i] = walk(1, a[i], &p) + p.y })`
	)
	helper := "f := func(x float32, i int) float32 {\n" + strings.Repeat("x = x*x + b[i]\n", 100) + "return x }\n"
	for _, c := range []struct{ name, body, want, not string }{
		{"a packet walks a tree", fmt.Sprintf(walk, ""), "call vectorised", "gather|scatter|each lane"},
		{"the nearer child first", fmt.Sprintf(walk, "if x < 0 { near, far = far, near }"), "agree on a choice", "gather|scatter|each lane"},
		{
			"a helper is compiled once", helper + "kiln.For(len(a), func(i int) {\n" + strings.Repeat("a[i] = f(a[i], i)\n", 100) + "})",
			`(?s)For vectorised.*define internal fastcc \{i32, <\d+ x float>\}`, `(?s)gather|write_register|define internal fastcc.*define internal fastcc`,
		},
		{
			"a function's loops get lanes",
			`var f func(s []float32); f = func(s []float32) { if len(s) > n { f(s[1:]) }; for i := range s { s[i] *= 2 } }; f(a)`, "loop vectorised", "^$",
		},
		{
			"a function's search skips vectors",
			`var f func(s []float32) int
			f = func(s []float32) int { for i, v := range s { if v < 0 { return f(s[i+1:]) + 1 } }; return 0 }
			a[0] = float32(f(b) + f(a))`, "skips whole vectors", "^$",
		},
		{
			"a partition",
			`for i, j := 1, n; i < j; i, j = i+1, j-1 { for i <= j && a[i] < a[0] { i++ }; for i <= j && a[j] > a[0] { j-- }; a[i], a[j] = a[j], a[i] }`,
			"(?s)without branches.*without branches", "^$",
		},
	} {
		var text strings.Builder
		remark := func(_ int, remark string) { text.WriteString(remark + "\n") }
		out, err := compile.ForCPU(llvm.Emit)(compile.Request{
			Func: lower(t, "", floats, c.body), Symbol: abi.EntryName, Options: pass.Options{Target: target.Target{ISA: target.V4, Verify: true}, Remark: remark},
		})
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if all := text.String() + out.LLVM; !regexp.MustCompile(c.want).MatchString(all) || regexp.MustCompile(c.not).MatchString(all) {
			t.Errorf("%s: want %q and not %q, got\n%s", c.name, c.want, c.not, &text)
		}
	}
}
