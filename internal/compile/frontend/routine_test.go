package frontend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
)

// longHelper declares h, which has some hundreds of instructions, with more code at its start.
func longHelper(params, start string) string {
	return "func h(x float64" + params + ") float64 {" + start + strings.Repeat("x = x*x + 1/(x+3); ", 60) + "return x }\n"
}

func TestWhatBecomesAFunction(t *testing.T) {
	calls := func(n int, args string) string { return strings.Repeat("x = h(x"+args+"); ", n) + "return x }\n" }
	for name, c := range map[string]struct {
		code      string
		functions int
	}{
		"recursion":         {`func k(n int) { if n > 0 { k(n - 1) } }`, 1},
		"mutual recursion":  {`func k(n int) { f(n) }; func f(n int) { if n > 0 { g(n) } }; func g(n int) { f(n - 1); f(n - 2) }`, 1},
		"recursive closure": {`func k(s []int) (n int) { var f func(int); f = func(i int) { if n++; i > 0 { f(s[i]) } }; f(9); return }`, 1},
		"new closures":      {`func k(n int) { f(n, g) }; func g() {}; func f(n int, h func()) { if h(); n > 0 { f(n-1, func() {}) } }`, 2},
		"large values":      {`func k(a [99]int) int { return f(a, 3)[0] }; func f(a [99]int, n int) [99]int { if n > 0 { a[n]++; return f(a, n-1) }; return a }`, 1},
		"captured argument": {`func k(a [99]int) int { var f func(int) int; f = func(i int) int { if i > 0 { return f(a[i]) }; return 0 }; return f(9) }`, 1},
		"through a For":     {`func k(s []int) { if len(s) > 1 { kiln.For(2, func(i int) { k(s[i:][:len(s)/2]) }) } }`, 2},
		"recursive iterator": {`type T []int
			func (t T) push(i int, yield func(int) bool) bool { return i >= len(t) || t.push(2*i+1, yield) && yield(t[i]) && t.push(2*i+2, yield) }
			func k(t T) (n int) { for v := range func(yield func(int) bool) { t.push(0, yield) } { if n += v; v < 0 { return -1 } }; return n }`, 1},
		"a helper inside itself": {`func k() { f(func() { f(func() { f(func() {}) }) }) }; func f(g func()) { g() }`, 0},

		"a few calls":     {"func k(x float64) float64 {" + calls(5, "") + longHelper("", ""), 0},
		"a hundred calls": {"func k(x float64) float64 {" + calls(100, "") + longHelper("", ""), 1},
		"too many calls":  {"func k(x float64) float64 {" + calls(2000, "") + longHelper("", ""), 1},
		"code that the arguments switch off": {
			"var m map[int]int; func k(x float64) float64 {" + calls(100, ", false") + longHelper(", debug bool", "if debug { m[0]++ }; "), 0,
		},
		"fields that would meet": {
			"func k(x float64, a, b *kiln.Field1[float64]) float64 { x = h(x, b); " + calls(100, ", a") + longHelper(", f *kiln.Field1[float64]", "x += f.At(0); "), 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := len(find(lower(t, c.code), ir.Function)); got != c.functions {
				t.Errorf("got %d functions, want %d", got, c.functions)
			}
		})
	}
}

func TestAllMistakesWithTheirCalls(t *testing.T) {
	_, err := tryLower(t, `var m map[int]int
var count int
func k(s []int) (total int) {
	n := lookup(1)
	other := m
	other[1]++
	for key := range m {
		go lookup(key)
	}
	kiln.For(n, func(i int) {
		total += s[i]
		outer(i)
	})
	return lookup(2)
}
func lookup(i int) int { return m[i] }
func outer(i int) { inner(i) }
func inner(i int) { count = i }`, frontend.Options{AllMistakes: true})
	var got []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		if call, ok := strings.CutPrefix(line, "\t"); ok {
			got = append(got, strings.TrimSpace(call))
		} else {
			got = append(got, strings.Split(line, ":")[1])
		}
	}
	want := "7|9|10|13|18|in main.lookup, called at kernel.go:6:13|20|in main.inner, called at kernel.go:19:26|in main.outer, called at kernel.go:14:8"
	if strings.Join(got, "|") != want {
		t.Errorf("got %s\nwant %s\n%v", strings.Join(got, "|"), want, err)
	}
}
