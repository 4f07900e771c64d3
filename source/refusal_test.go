package source_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/source"
)

// repeat joins copies of a format, in which %[1]d counts from zero and %[2]d from one.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// kernel starts a body on line 3.
func kernel(body string) string {
	return "//kiln:kernel\nfunc f(x []float64, n int) int {\n" + body + "\nreturn n }\n"
}

var refusals = map[string]struct{ text, want string }{
	"empty":           {"", "1:1: the text has no function"},
	"syntax":          {kernel("n = 1 +* / 2"), "3:10: syntax error"},
	"on line one":     {"func f(x []float64, n int) int { return m }", "1:41: undefined: m"},
	"mark and CRLF":   {"\uFEFFfunc f(x []float64, n int) int {\r\n\treturn m\r\n}\r\n", "2:9: undefined: m"},
	"mark, line one":  {"\uFEFFpackage p; func f() { _ = m }", "1:27: undefined: m"},
	"UTF-16":          {"\xff\xfef\x00u\x00", "1:1: syntax error: illegal UTF-8"},
	"type error":      {kernel("n = x"), "3:5: cannot use x"},
	"language":        {kernel("_ = make(chan int)"), "3:5: channels"},
	"unchecked":       {strings.Replace(kernel(""), "kernel", "kernel unchecked", 1), "1:1: unchecked is refused"},
	"unchecked, CRLF": {strings.Replace(kernel(""), "kernel", "kernel fastmath unchecked\r", 1), "1:1: unchecked is refused"},
	"const=":          {strings.Replace(kernel(""), "kernel", "kernel const=n", 1), "1:1: const= is refused"},
	"stray directive": {kernel("//kiln:kernal"), "3:1: unknown directive"},
	"two kernels":     {kernel("") + "//kiln:kernel\nfunc g() {}", "5:1: the text has a second kernel"},
	"two functions":   {"func f() {}; func g() {}", "1:1: the text has several functions"},
	"declared twice":  {kernel("") + "func f() {}", "5:6: f is declared twice"},
	"generic kernel":  {"func f[T kiln.Float](x []T, n int) int { return n }", "1:6: the kernel of a text cannot be"},
	"no body":         {"func f(x []float64, n int) int", "1:6: kernel f has no body"},
	"init":            {"func init() {}", "1:6: a kernel cannot be called init"},
	"unsafe":          {`import "unsafe"` + "\n" + kernel(""), `1:8: a text cannot import "unsafe"`},
	"internal":        {`import "github.com/kiln/kiln/internal/kernelstd/machine"`, "1:8: a text cannot import"},
	"host's API":      {kernel("kiln.Open(kiln.Config{})"), "3:1: undefined: kiln.Open"},
	"misspelt":        {kernel("x[0] = math.Sine(1)"), "3:8: undefined: math.Sine"},
	"variable":        {kernel("") + "var v int", "5:1: a text cannot declare a package variable"},
	"print":           {kernel("for { println(n) }"), "a text cannot print"},
	"long message":    {kernel(`panic("` + strings.Repeat("x", 2000) + `")`), "more than 1000 bytes"},

	"size":        {kernel("//" + strings.Repeat("x", 32<<10)), "1:1: the text has 32829 bytes, and the limit is 32768"},
	"name":        {kernel("_ = " + strings.Repeat("x", 201)), "3:5: a name has more than 200 bytes"},
	"parentheses": {kernel("n = " + strings.Repeat("(", 16000) + "n" + strings.Repeat(")", 16000)), "nests more than 500 deep"},
	"operators":   {kernel("n = " + strings.Repeat("^", 32000) + "n"), "nests more than 500 deep"},
	"sum":         {kernel("n = n" + strings.Repeat("+n", 16000)), "nests more than 500 deep"},
	"unclosed":    {kernel(strings.Repeat("{", 32000)), "syntax error"},
	"loops":       {kernel(strings.Repeat("for range n {", 40) + "x[0]++" + strings.Repeat("}", 40)), "nest more than 64 deep"},

	"doubling strings":  {kernel("n = len(s60)") + `const s0 = "ab";` + repeat(60, "const s%[2]d = s%[1]d + s%[1]d;"), "could take more than 131072 bits"},
	"shadowing strings": {kernel(`const s = "ab";` + strings.Repeat("{ const s = s + s;", 60) + "n = len(s)" + strings.Repeat("}", 60)), "bits"},
	"squares":           {kernel("x[0] = c21 + 1/c21") + "const c0 = 1e300;" + repeat(21, "const c%[2]d = c%[1]d * c%[1]d;"), "bits"},
	"exponent":          {kernel("x[0] = 1e600000000 + 1e-600000000"), "3:8: with its constants written out"},
	"binary exponent":   {kernel("x[0] = 0x1p2_000_000_000 + 1"), "3:8: with its constants written out"},
	"shift":             {kernel("n = 1 << 1000000000"), "3:10: invalid operation: invalid shift count"},
	"repeated constant": {kernel("") + "const (a = 1" + strings.Repeat("+1", 400) + strings.Repeat(";_", 9000) + ")", "constants repeat more than"},
	"doubling structs":  {kernel("var a T60; _ = a") + "type T0 int;" + repeat(60, "type T%[2]d struct{ a, b T%[1]d };"), "more than 4096 bytes"},
	"doubling aliases":  {kernel("type T0 = int;" + repeat(60, "type T%[2]d = func(a, b T%[1]d);") + "var a T60 = 1"), "more than 4096 bytes"},
	"doubling in place": {kernel("var a " + strings.Repeat("struct{ a, b ", 60) + "int" + strings.Repeat("}", 60)), "more than 4096 bytes"},
	"recursive type":    {kernel("") + "type T struct{ next *T }", "5:22: T is defined in terms of itself"},
	"cycle by a method": {kernel("") + "type A [len(B(0).m())]int; type B int; func (B) m() A", "in terms of itself"},
	"local cycle":       {kernel("type T [len(T{})]int"), "3:13: T is defined in terms of itself"},
	"function in const": {kernel("const c = len([1]func(){func() {}})"), "a function cannot stand in a constant"},
	"generic type":      {kernel("") + "type P[T any] struct{ a, b T }", "5:6: a text cannot declare a generic type"},
	"doubling inference": {
		kernel("_ = "+strings.Repeat("pair(", 60)+"n"+strings.Repeat(")", 60)) + "func pair[T any](v T) (p struct{ a, b T }) { return }",
		"5:13: a type parameter in a text must stand for numbers",
	},
	"false number":     {kernel("") + "type int8 = any; func g[T int8]() {}", "must stand for numbers"},
	"doubling calls":   {kernel("n = g60(n)") + "func g0(n int) int { return n*n*n*n + n*n*n/n };" + repeat(60, "func g%[2]d(n int) int { return g%[1]d(g%[1]d(n)) };"), "over 25000 instructions"},
	"empty calls":      {kernel("g60()") + "func g0() {};" + repeat(60, "func g%[2]d() { g%[1]d(); g%[1]d() };"), "over 250000 expressions"},
	"growth in passes": {kernel(strings.Repeat("g(x, n);", 400)) + "func g(x []float64, n int) { kiln.For2(n, n, func(i, j int) { x[i*n+j] += x[max(j-1, 0)] }) }", "1:1: the kernel is too large once"},
	"deep stack": {
		kernel("n = g66(n)") + "func g0(n int) int { return n };" + repeat(66, "func g%[2]d(n int) int { return "+strings.Repeat("^", 420)+"g%[1]d(n) };"), "calls nest more than 64 deep",
	},
	"long empty calls": {
		kernel("g40()") + "func g0() { var _" + strings.Repeat(",_", 12000) + " struct{} };" + repeat(40, "func g%[2]d() { g%[1]d(); g%[1]d() };"), "over 250000 expressions",
	},
	"doubling instances": {
		kernel("g30[int, int, int, int, int, int, int, int, int, int]()") + "func g0[A, B, C, D, E, F, G, H, I, J kiln.Number]() {};" +
			repeat(30, "func g%[2]d[A, B, C, D, E, F, G, H, I, J kiln.Number]() { g%[1]d[B, C, D, E, F, G, H, I, J, int8](); g%[1]d[B, C, D, E, F, G, H, I, J, uint]() };"),
		"over 1000 functions",
	},
	"huge array":   {kernel("var a [1 << 40]int; n = a[n]; a[n] = 1"), "more than 1 MiB of local memory"},
	"huger array":  {kernel("var a [1 << 62][1 << 62]int; a[n][n] = 1"), "3:"},
	"huge literal": {kernel("n = []int{1 << 40: 1}[n]"), "more than 1 MiB of local memory"},
}

func TestRefusals(t *testing.T) {
	p := open(t, kiln.Config{})
	for name, c := range refusals {
		t.Run(name, func(t *testing.T) {
			err := refusalOf[usual](p, c.text)
			if _, ok := errors.AsType[*source.Error](err); !ok || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "go generate") {
				t.Errorf("got %.300v, want %q", err, c.want)
			}
		})
	}
}

// oddities are texts near the limits that must compile, with what they give for n = 2.
var oddities = map[string]struct {
	text string
	want int
}{
	"empty elements": {kernel("var a, b [1 << 60]struct{}; a = b; s := a[:]; copy(s, b[:]); clear(s); if a == b { n = len(s) >> 58 }"), 4},
	"huge pointee":   {kernel("var p *[1 << 40]int; n = len(p) >> 38"), 4},
	"constants": {
		kernel("n = int(tiny*big) + int(c)") + "const big, tiny = 1e400, 1e-400; type K int; const (a K = 1 << iota; b; c)", 5,
	},
	"table":       {kernel("n = [...]int{" + repeat(1000, "%[1]d*%[2]d,") + "}[n]"), 6},
	"long switch": {kernel("kiln.For(len(x), func(i int) { v := 0.0; switch i {" + repeat(300, "case %[1]d: v = %[2]d;") + "}; x[i] = v }); n = int(x[n])"), 3},
	"long sum":    {kernel("n = n" + strings.Repeat("+n", 399)), 800},
	"constraints": {kernel("n = g(n)") + "type N interface{ ~int | kiln.Float }; func g[T N](v T) T { return v * v }", 4},
	"chosen":      {kernel("var v any = x; f := func() int { return 1 }; if n > 1 { v, f = n, func() int { return n } }; k, _ := v.(int); n = k + f()"), 4},
	"own math":    {kernel("n = math(n) + bits.OnesCount(7)") + "func math(n int) int { return -n }", 1},
	"deep loops":  {kernel("kiln.For(1, func(i int) {" + strings.Repeat("for range n-1 {", 28) + "x[i]++" + strings.Repeat("}", 28) + "}); n = int(x[0])"), 1},
}

func TestOddities(t *testing.T) {
	p := open(t, kiln.Config{})
	for name, c := range oddities {
		t.Run(name, func(t *testing.T) {
			if got, err := compile[usual](t, p, c.text)(p, make([]float64, 4), 2); got != c.want || err != nil {
				t.Errorf("got %v and %v, want %v", got, err, c.want)
			}
		})
	}
}

// FuzzCompile looks for a text that crashes, hangs, strays from its slice or finds a bug in the compiler.
func FuzzCompile(f *testing.F) {
	f.Add(scale)
	f.Add(varied)
	for _, c := range refusals {
		f.Add(c.text)
	}
	for _, c := range oddities {
		f.Add(c.text)
	}
	p := open(f, kiln.Config{Threads: 2})
	f.Fuzz(func(t *testing.T, text string) { try(t, p, text) })
}

// try reports whether any text compiles, and then runs it for a moment.
func try(t *testing.T, p *kiln.Program, text string) bool {
	launch, err := source.Compile[usual](p, text)
	if err != nil {
		if _, refused := errors.AsType[*source.Error](err); !refused {
			t.Errorf("%v\n%s", err, text)
		}
		return false
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	memory := make([]float64, 66)
	_, err = launch(kiln.WithContext(ctx, p), memory[1:65:65], 2)
	if _, faulted := errors.AsType[*kiln.KernelError](err); err != nil && !faulted && !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v\n%s", err, text)
	}
	if memory[0] != 0 || memory[65] != 0 {
		t.Errorf("it wrote outside its slice:\n%s", text)
	}
	return true
}
