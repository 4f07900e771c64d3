package frontend_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/embedded"
)

// here marks, in a refused kernel, the place that the error must name.
const here = "/*!*/"

var refusals = []struct{ name, code, problem string }{
	{"make of a map", `func k() { _ = /*!*/make(map[int]int) }`, "maps"},
	{"make of a channel", `func k() { _ = /*!*/make(chan int) }`, "channels"},
	{"append to a shared list", `func k(s []int) { kiln.For(9, func(i int) { /*!*/s = append(s, i) }) }`, "s is declared outside the For"},
	{"append of a slice to the caller's", `func k(rows [][]int) { _ = append/*!*/(rows, make([]int, 2)) }`, "only in the kernel's own variables"},
	{"made slice out of a For", `func k(n int) { rows := make([][]int, n); kiln.For(n, func(i int) { /*!*/rows[i] = make([]int, i) }) }`, "outside the For"},
	{"recover", `func k() { /*!*/recover() }`, "recover"},
	{"go", `func k() { /*!*/go func() {}() }`, "go statements"},

	{"map parameter", `func k(/*!*/m map[int]int) {}`, "maps"},
	{"map literal", `func k() { _ = /*!*/map[int]int{} }`, "maps"},
	{"map member", `func k(p *struct{ m map[int]int }) int { return p/*!*/.m[0] }`, "maps"},
	{"delete", `var m map[int]int; func k() { /*!*/delete(m, 1) }`, "maps"},
	{"copy of strings", `func k(a, b []string) { copy/*!*/(a, b) }`, "garbage collector"},
	{"channel parameter", `func k(/*!*/c chan int) {}`, "channels"},
	{"send", `var c chan int; func k() { /*!*/c <- 1 }`, "channels"},
	{"receive", `var c chan int; func k() int { return <-/*!*/c }`, "channels"},
	{"receive statement", `var c chan int; func k() { /*!*/<-c }`, "channels"},
	{"select", `func k() { /*!*/select {} }`, "channels"},
	{"close", `var c chan int; func k() { /*!*/close(c) }`, "channels"},
	{"unsafe pointer", `func k(p *int) { _ = /*!*/unsafe.Pointer(p) }`, "unsafe"},
	{"unsafe function", `func k(p *int) { _ = /*!*/unsafe.Slice(p, 2) }`, "unsafe"},
	{"comparison of references", `type T struct{ c chan int }; func k(a, b *T) bool { return *a /*!*/== *b }`, "cannot compare"},
	{"gradient of a field", `func k(f *kiln.Field1[float32]) { _ = f/*!*/.Grad() }`, "cannot be called in a kernel"},
	{"conversion between cells", `func k(f *kiln.Field1[int8]) { _ = (*kiln.Field1[[99]int])/*!*/(f) }`, "cannot be converted"},
	{"conversion between ranks", `func k(f kiln.Field2[int]) { _ = kiln.Field1[int]/*!*/(f) }`, "cannot be converted"},
	{"conversion of a node", `func k(n *kiln.Node) { _ = (*kiln.Field1[int])/*!*/(n) }`, "cannot be converted"},

	{"relinked list", `type N struct{ next *N }; func k(n *N) { /*!*/n.next.next = n }`, "garbage collector"},

	{"ever new closures", `func k() { f(func() {})() }; func f(g func()) func() { return func() { f(func() { g() })/*!*/() } }`, "each level"},
	{"goto into a loop", `func k(n int) { if n > 0 { goto b }; a: n++; b: if n < 9 { /*!*/goto a } }`, "leads back"},
	{"yield in a For", `func k(s []int) { for i := range func(yield func(int) bool) { kiln.For(9, func(i int) { yield/*!*/(i) }) } { s[i] = 1 } }`, "yield inside a For"},
	{"foreign function", `func k() { fmt./*!*/Println("x") }`, "fmt.Println cannot be called"},
	{"formatting", `func k(n int) { fmt./*!*/Sprint(n) }`, "fmt.Sprint cannot be called"},
	{"making an error", `func k() { _ = fmt./*!*/Errorf("x") }`, "fmt.Errorf cannot be called"},
	{"helper without a body", `func k() { /*!*/f() }; func f()`, "has no body"},
	{"printing a pointer", `func k(p *int) { println(/*!*/p) }`, "cannot print a value of type *int"},
	{"printing a slice", `func k(s []int) { println(/*!*/s) }`, "cannot print a value of type []int"},

	{"error before a result", `func k() (/*!*/err error, n int) { return }`, "only one error"},
	{"error made in the kernel", `type E struct{ n int }; func (*E) Error() string { return "" }; func k(n int) error { if n > 0 { return /*!*/&E{n} }; return nil }`, "an error that it makes"},
	{"returned interface", `func k(v any) (/*!*/r any) { return v }`, "cannot return"},
	{"stored interface", `func k(v []any) { /*!*/v[0] = 1 }`, "garbage collector"},
	{"stored function", `func k(p *struct{ f func() }) { /*!*/p.f = func() {} }`, "garbage collector"},
	{"map in an interface", `func k(p *struct{ v any }) { _ = p.v./*!*/(map[int]int) }`, "maps"},
	{"method of the kernel's own type", `type I interface{ m() }; type T int; func (T) m() { /*!*/go func() {}() }; func k(c bool) { var i I; if c { i = T(0) }; i.m() }`, "go statements"},
	{"assignment across a For by a chosen closure", `func k(c bool) (n int) { f := func(int) {}; if c { f = func(i int) { /*!*/n += i } }; kiln.For(9, f); return }`, "n is declared outside the For"},
	{"kept yield", `func k() { for /*!*/range each { defer println() } }; func each(yield func() bool) { all := []func() bool{yield}; all[0]() }`, "cannot defer"},

	{"returned slice", `func k(s []int) (/*!*/r []int) { return s }`, "cannot return"},
	{"returned struct with a string", `type T struct{ s string }; func k(t T) (/*!*/r T) { return t }`, "cannot return"},
	{"stored slice", `func k(rows [][]int) { /*!*/rows[0] = rows[1] }`, "garbage collector"},
	{"stored nil", `func k(p **int) { /*!*/*p = nil }`, "garbage collector"},
	{"stored field", `func k(p []*kiln.Field1[int]) { /*!*/p[0] = p[1] }`, "garbage collector"},
	{"stored struct with a string", `type T struct{ s string }; func k(p []T) { /*!*/p[0] = p[1] }`, "garbage collector"},
	{"stored large struct with a string", `type T struct{ a [99]int; s string }; func k(p []T) { /*!*/p[0] = T{} }`, "garbage collector"},
	{"copied slices", `func k(a, b [][]int) { copy/*!*/(a, b) }`, "garbage collector"},
	{"cleared pointers", `func k(a []*int) { clear/*!*/(a) }`, "garbage collector"},
	{"store by a helper", `func k(p *[]int) { cut(p) }; func cut(p *[]int) { /*!*/*p = (*p)[1:] }`, "garbage collector"},
	{"store that may be outside", `func k(p **int, c bool) { var q *int; if c { p = &q }; /*!*/*p = nil }`, "garbage collector"},
	{"store through a table", `func k(p **int, i int) { var t [99]**int; t[i] = p; /*!*/*t[3] = nil }`, "garbage collector"},

	{"assignment across a For", `func k() (n int) { kiln.For(9, func(i int) { /*!*/n += i }); return }`, "n is declared outside the For"},
	{"assignment across an inner For", `func k() { kiln.For(9, func(i int) { kiln.For(9, func(int) { /*!*/i++ }) }) }`, "i is declared outside the For"},
	{"assignment across a For by a closure", `func k() (n int) { up := func() { /*!*/n++ }; kiln.For(9, func(int) { up() }); return }`, "outside the For"},
	{"assignment across a For by a helper", `func k() (n int) { kiln.For(9, func(int) { up(&n) }); return }; func up(p *int) { /*!*/*p++ }`, "n is declared outside the For"},
	{"assignment across a For by a method", `type V struct{ x int }; func (v *V) set(x int) { /*!*/*v = V{x} }; func k() V { v := V{}; kiln.For(9, v.set); return v }`, "v is declared outside the For"},
	{"maximum across a For", `func k(x float32) { var v float32; kiln.For(9, func(int) { /*!*/v = max(x, v) }); _ = v }`, "v is declared outside the For"},
	{"minimum across a For", `func k(x int) { var v int; kiln.For(9, func(int) { /*!*/v = min(v, x) }); _ = v }`, "v is declared outside the For"},
	{"mask across a For", `func k(x uint32) { var v uint32; kiln.For(9, func(int) { /*!*/v |= x }); _ = v }`, "v is declared outside the For"},
	{"spelt-out sum across a For", `func k(x int) { var v int; kiln.For(9, func(int) { /*!*/v = v + x }); _ = v }`, "v is declared outside the For"},
	{"product across a For", `func k(x float64) { var v float64; kiln.For(9, func(int) { /*!*/v *= x }); _ = v }`, "v is declared outside the For"},
	{"last value across a For", `func k(x int) { var v int; kiln.For(9, func(int) { /*!*/v = x }); _ = v }`, "v is declared outside the For"},
	{"narrow sum across a For", `func k(x int16) { var v int16; kiln.For(9, func(int) { /*!*/v += x }); _ = v }`, "v is declared outside the For"},
	{"flag across a For", `func k(x bool) { var v bool; kiln.For(9, func(int) { /*!*/v = x }); _ = v }`, "v is declared outside the For"},
	{"conjunction across a For", `func k(x bool) { var v bool; kiln.For(9, func(int) { /*!*/v = v && x }); _ = v }`, "v is declared outside the For"},
	{"complex sum across a For", `func k(x complex64) { var v complex64; kiln.For(9, func(int) { /*!*/v += x }); _ = v }`, "v is declared outside the For"},
	{"array across a For", `func k(x [2]int) { var v [2]int; kiln.For(9, func(int) { /*!*/v = x }); _ = v }`, "v is declared outside the For"},
	{"slice across a For", `func k(x []int) { var v []int; kiln.For(9, func(int) { /*!*/v = x }); _ = v }`, "v is declared outside the For"},
	{"range variable across a For", `func k() (n int) { kiln.For(9, func(int) { for /*!*/n = range 3 {} }); return }`, "outside the For"},
	{"slice stored across a For", `func k(s []int) { var t [2][]int; kiln.For(2, func(i int) { /*!*/t[i] = s }) }`, "stored in t, which is declared outside"},
	{"slice stored across a For by pointer", `func k(s []int) { p := &s; kiln.For(2, func(int) { /*!*/*p = nil }) }`, "stored in s, which is declared outside"},

	{"package variable", `var n int; func k() { /*!*/n++ }`, "package variable n"},
	{"part of a package variable", `var t [9]struct{ x int }; func k(i int) { /*!*/t[i].x = 1 }`, "package variable t"},
	{"slice of a package variable", `var t [9]int; func k() { s := t[:]; s = s[1:]; /*!*/s[0] = 1 }`, "package variable t"},
	{"atomic on a package variable", `var n int; func k() { kiln.AtomicAdd/*!*/(&n, 1) }`, "package variable n"},
	{"swap on a package variable", `var n int; func k() { kiln.AtomicCAS/*!*/(&n, 0, 1) }`, "package variable n"},

	{"pointer from the post statement", `func k() int { var p *int; for /*!*/i := 0; i < 2; p = &i { i++ }; return *p }`, "pointer to i"},

	{"field constructor", `func k() { _ = kiln./*!*/NewField1[int](3) }`, "kiln.NewField1 cannot be called"},
	{"field's Slice", `func k(f *kiln.Field1[int]) { _ = f/*!*/.Slice() }`, "Slice cannot be called"},
	{"field's Destroy", `func k(f *kiln.Field1[int]) { f/*!*/.Destroy() }`, "Destroy cannot be called"},
	{"narrow atomic", `func k(f *kiln.Field1[[2]int16]) { f.AtomicAdd/*!*/(0, f.At(1)) }`, "not int16"},
	{"indices from a slice", `func k(n *kiln.Node, at []int) { n.IsActive/*!*/(at...) }`, "number of a node's indices"},
	{"field of pointers", `func k(f *kiln.Field1[*int]) { f.At/*!*/(0) }`, "cannot hold pointers"},

	{"huge array", `func k(i int) byte { var /*!*/a [100 << 20]byte; a[i] = 1; return a[0] }`, "16 MiB"},
	{"copies of a large array", `func k(p *[6 << 20]byte) byte { a := *p; b := a; a[0]++; /*!*/c := a; return b[0] + c[0] }`, "16 MiB"},
}

var update = flag.Bool("update", false, "rewrite testdata/advice.txt")

// TestAdviceFitsTheMistake compares what each refusal says with a file that shows it beside its kernel.
func TestAdviceFitsTheMistake(t *testing.T) {
	const golden = "testdata/advice.txt"
	var got strings.Builder
	for _, c := range refusals {
		code := strings.Replace(c.code, here, "", 1)
		refusal := refusalOf(t, code)
		fmt.Fprintf(&got, "%s\n\t%s; %s\n", code, refusal.Problem, refusal.Advice)
	}
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if difference := diff.Diff(golden, want, "got", []byte(got.String())); difference != nil {
		t.Errorf("%s\nIf the change is meant, run go test -update.", difference)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			// The mark would move the end of the operand before a dot.
			code := strings.Replace(c.code, here, "", 1)
			before, _, _ := strings.Cut(file(c.code), here)
			line, column := 1+strings.Count(before, "\n"), len(before)-strings.LastIndex(before, "\n")
			refusal := refusalOf(t, code)
			if !strings.Contains(refusal.Problem, c.problem) || refusal.Pos.Line != line || refusal.Pos.Column != column {
				t.Errorf("got %v\nwant %q at %d:%d", refusal, c.problem, line, column)
			}
		})
	}
}

func refusalOf(t *testing.T, code string) *embedded.Error {
	t.Helper()
	_, err := tryLower(t, code, frontend.Options{})
	refusal, ok := errors.AsType[*embedded.Error](err)
	if !ok || refusal.Advice == "" || refusal.Pos.Filename != "kernel.go" {
		t.Fatalf("got %v, want a refusal with a position and advice", err)
	}
	return refusal
}

// Each of these is near to something that is refused.
var accepted = map[string]string{
	"untouched members":          `type T struct{ s string; m map[int]int; f func(); next *T; v int }; func k(t T, p *T) int { u := *p; u.v++; t = u; return t.v }`,
	"length of strings":          `func k(s []string) (n int) { for i := range s[1:] { n += i }; return n + len("abc") }`,
	"pointer to a linked type":   `type N struct{ next *N; v int }; type W struct{ first *N; all []N }; func k(w *W) int { return w.first.v + w.all[0].v }`,
	"member beside a back link":  `type In struct{ up *Out; v int }; type Out struct{ in In }; func k(o *Out) int { return o.in.v }`,
	"children with a back link":  `type W struct{ all []B; some []*B; g int }; type B struct{ w *W; v int }; func k(w *W) { for i, b := range w.all { w.some[i].v = b.v * w.g } }`,
	"only part across a For":     `func k() int { var a [1]int; var s struct{ x int }; kiln.For(1, func(i int) { up(&a[0]); up(&s.x); up(&i) }); return a[0] + s.x }; func up(p *int) { *p++ }`,
	"conversion of linked types": `type A struct{ next *A; v int }; type B A; func k(a A) int { return B(a).v }`,
	"generic links":              `type L[T any] struct{ a *L[[]int]; b *L[T]; v T }; func k(l *L[int]) int { return l.v }`,
	"code that cannot run":       `const debug = false; func k() { if debug { fmt.Println("x") } }`,
	"helper inside itself":       `func k(s []int) { each(3, func(i int) { each(3, func(j int) { s[i] += j }) }) }; func each(n int, f func(int)) { for i := range n { f(i) } }`,
	"closure inside itself":      `func k(x int) int { return twice(twice(func(x int) int { return x * x }))(x) }; func twice(f func(int) int) func(int) int { return func(x int) int { return f(f(x)) } }`,
	"method inside itself":       `type V interface{ v() int }; type W[T V] struct{ t T }; func (w W[T]) v() int { return w.t.v() }; type I int; func (i I) v() int { return int(i) }; func k(w W[W[I]]) int { return w.v() }`,
	"function assigned later":    `func k(c bool) int { var f func() int; if c { return 0 }; f = func() int { return 1 }; return f() }`,
	"function in a constraint":   `func k() int { return call(func(n ...int) int { return len(n) }) }; func call[F ~func(...int) int](f F) int { return f(1, 2) }`,
	"atomic as a value":          `func k(p *int) { add := kiln.AtomicAdd[int]; loop := kiln.For; loop(3, func(i int) { add(p, i) }) }`,
	"swapped slices":             `func k(a, b []int) { for range 3 { kiln.For(len(a), func(i int) { b[i] = a[i] }); a, b = b, a } }`,
	"slices in a local struct":   `type C struct{ rest []int }; func (c *C) pop() { c.rest = c.rest[1:] }; func k(s []int) { kiln.For(3, func(int) { c := &C{s}; c.pop(); c.rest[0] = 1 }) }`,
	"pointers side by side":      `func k(p *[]int) { var s []int; both := struct{ in, out *[]int }{&s, p}; q := &both; *q.in = *q.out }`,
	"table beside an output":     `var t [4]int; func k(out []int) { c := struct{ in, out []int }{t[:], out}; p := &c; p.out[0] = p.in[1] }`,
	"write through a variable":   `var s []int; var p *struct{ x int }; var f *kiln.Field1[int]; func k() { s[0], p.x = 1, 2; f.Fill(3) }`,
	"numbers across a For":       `func k() int { var a [9]int; kiln.For(9, func(i int) { a[i] = i }); return a[3] }`,
	"pointer into a loop":        `func k() int { var a [2]int; p := &a[0]; for i := range a { p = &a[i]; x := i; q := &x; for range 2 { q = &x }; *p = *q }; return *p }`,
	"helper's own variable":      `func k(c bool) int { return *f(c) }; func f(c bool) *int { if c { x := 1; return &x }; return &[]int{2}[0] }`,
	"replaced field":             `func k(f, g *kiln.Field1[int]) int { h := *f; n := h.At(0); h = *g; return n + h.At(0) }`,
	"large array in place":       `func k(a *[100 << 20]byte, i int) byte { for j := range a { a[j]++ }; *a = [100 << 20]byte{}; return a[i] }`,
	"foreign types":              `func k(m *image.RGBA, d time.Duration) int { return len(m.Pix) + m.Rect.Max.X + int(d/time.Second) }`,
	"nothing after a panic":      `func k(s []int) int { var (a = stop(); b = a[1:]); for i := stop()[0]; ; { return (*[1]int)(b)[i] } }; func stop() []int { panic("stop") }`,
	"a panic among operands":     `type T [99]int; func (t *T) m() int { return 0 }; func k(t T) int { x := T{}; return stop()[t[0]] + (&x).m() + len(x[:]) + stop().m() }; func stop() *T { panic("stop") }`,
}

func TestAccepted(t *testing.T) {
	for name, code := range accepted {
		t.Run(name, func(t *testing.T) { lower(t, code) })
	}
}
