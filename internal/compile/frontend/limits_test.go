package frontend_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
)

// repeat joins copies of a format, in which %[1]d counts from zero and %[2]d from one.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ name, code, problem string }{
		{
			"doubling helpers that must be inlined",
			`func k(p *int, x int) int { return f0(p, x) }; func f40(p *int, x int) int { return kiln.AtomicAdd(p, x*x*x*x+x*x*x/x) };` +
				repeat(40, "func f%[1]d(p *int, x int) int { return f%[2]d(p, f%[2]d(p, x)) };"),
			"over 200000 instructions after inlining; turn repeated calls into a loop",
		},
		{
			"doubling empty helpers",
			`func k() { f0() }; func f40() {};` + repeat(40, "func f%[1]d() { f%[2]d(); f%[2]d() };"),
			"too large",
		},
		{
			"doubling structs",
			`func k(a, b *T0) { *a = *b }; type T18 int8;` + repeat(18, "type T%[1]d struct{ a, b T%[2]d };"),
			"too large",
		},
		{
			"deep calls",
			`func k() { f0() }; func f1001() {};` + repeat(1001, "func f%[1]d() { f%[2]d() };"),
			"calls nest more than 1000 deep; flatten them",
		},
		{
			"deep branches",
			`func k(x int) { f0(x) }; func f501(int) {};` + repeat(501, "func f%[1]d(x int) { if x != %[1]d { if x != -%[2]d { f%[2]d(x) } } };"),
			"nest more than 1000 deep after inlining; flatten them",
		},
		{"long print", `func k() { println(` + strings.Repeat("1, ", 1001) + `) }`, "more than 1000 values; print them in a loop"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if refusal := refusalOf(t, c.code); !strings.Contains(refusal.Error(), c.problem) {
				t.Errorf("got %v, want %q", refusal, c.problem)
			}
		})
	}
}

func depthOf(r *ir.Region) int {
	depth := 0
	for _, in := range r.Instrs {
		for _, inner := range in.Regions {
			depth = max(depth, 1+depthOf(inner))
		}
	}
	return depth
}

// longKernels makes kernels with n parts in a row.
func longKernels(n int) map[string]string {
	return map[string]string{
		"else if":     `func k(x int, p *int) { ` + repeat(n, "if x == %[1]d { *p = %[2]d } else ") + `{ *p = 0 } }`,
		"switch":      `func k(x int, p *int) { switch x { ` + repeat(n, "case %[1]d: *p = %[2]d;") + `} }`,
		"fallthrough": `func k(x int, p *int) { switch x { ` + repeat(n, "case %[1]d: *p += %[2]d; fallthrough;") + `default: } }`,
		"cases":       `func k(x, y int, p *int) { switch x { case ` + repeat(n, "y + %[1]d, -%[2]d, ") + `0: *p = 1 } }`,
		"returns":     `func k(x int) int { ` + repeat(n, "if x == %[1]d { return %[2]d };") + `return 0 }`,
		"conditions":  `func k(x int) bool { return ` + repeat(n, "x != %[1]d && x != -%[2]d && ") + `true }`,
		"reslicing":   `func k(s []int) { ` + repeat(n, "s[%[1]d] = %[2]d; s = s[1:];") + `}`,
	}
}

func TestLongKernelsStayFlat(t *testing.T) {
	for name, code := range longKernels(2000) {
		t.Run(name, func(t *testing.T) {
			if depth := depthOf(lower(t, code).Func.Body); depth > 4 {
				t.Errorf("regions nest %d deep", depth)
			}
		})
	}
}

func BenchmarkLongKernels(b *testing.B) {
	for _, n := range []int{500, 5000} {
		for name, code := range longKernels(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				in, err := sourcetest.Check(file(code), "k")
				for err == nil && b.Loop() {
					_, err = frontend.Lower(in, frontend.Options{})
				}
				if err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}
