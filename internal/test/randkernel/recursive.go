package randkernel

import (
	"fmt"
	"go/format"
	"math/rand/v2"
	"slices"
	"strings"
)

// GenerateRecursive is Generate for kernels that are mostly calls: of functions and closures that call
// each other, from all kinds of control and with pointers to their variables, and of a helper that is shared.
func GenerateRecursive(seed int) ([]byte, error) {
	g := newRecursive(seed, "uint32", "[]uint32")
	g.atomics, g.shares, g.wantsFault = g.random.IntN(3) > 0, seed%4 == 0, seed%5 == 0
	g.emit("package main\n\nimport (\n%q\n%q\n)", kilnPath, kilnPath+"/internal/test/randkernel/driver")
	g.emit("func %smix(a, b uint32) uint32 { return (a^a>>13)*0x9e3779b1 + b }", g.prefix)
	g.emit("func %sat(in []uint32, k int) uint32 { return in[k%%len(in)] }", g.prefix)
	g.emit("func %slarge(x uint32) uint32 {\n%sreturn x\n}", g.prefix, strings.Repeat("x = (x^x>>11)*5 + x/3\n", 70))
	g.functions()
	g.emit("//kiln:kernel\nfunc kernel%d(out, in []uint32) (sum uint32) {", seed)
	g.kernel("min(len(out), 70)", "out[i] = x", "return sum + x")
	g.emit("func init() {\ndriver.Register(driver.Case{\nSeed: %d, Plain: kernel%[1]d, Launcher: kernel%[1]dOn, MayFault: true,", seed)
	g.emit("Arguments: func(in *driver.Input) []any { return []any{driver.Zeros[uint32](in, in.N), driver.Slice[uint32](in, in.N)} },\n})\n}")
	return g.source()
}

// SmoothRecursive is Smooth for such kernels. Integers alone decide their control.
//
//	func kernel(out, in *kiln.Field1[float64])
func SmoothRecursive(seed int) (string, error) {
	g := newRecursive(seed, "float64", "*kiln.Field1[float64]")
	g.atomics, g.count = true, min(g.count, 2)
	g.emit("package kernel\n\nimport %q", kilnPath)
	g.emit("func %smix(a, b float64) float64 { return (a + b/2 + 0.3) / (2 + a*a + b*b) }", g.prefix)
	g.emit("func %sat(in %s, k int) float64 { return in.At(k %% in.Shape()) }", g.prefix, g.input)
	g.functions()
	g.emit("//kiln:kernel\nfunc kernel(out, in %s) {\nvar sum float64", g.input)
	g.kernel("out.Shape()-1", "out.Set(i+1, x)", "out.Set(0, sum/16+x)")
	text, err := g.source()
	return string(text), err
}

const kilnPath = "github.com/kiln/kiln"

// recursive writes bodies that all have the variables d, the levels that are left; k, a small key; x, a number; p and w,
// a pointer to one and a slice of some; and in, total and bad, which never change. in[bad] faults in one iteration.
type recursive struct {
	random                      *rand.Rand
	text                        strings.Builder
	prefix, number, input       string
	atomics, shares, wantsFault bool

	count, names, budget int // count is that of the functions
	recursiveScope
}

type recursiveScope struct {
	numbers, arrays, loops, closures []string
	depth                            int
	returns                          bool
}

func newRecursive(seed int, number, input string) *recursive {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	return &recursive{random: random, prefix: fmt.Sprintf("r%d", seed), number: number, input: input, count: 1 + random.IntN(3)}
}

func (g *recursive) emit(text string, args ...any) { fmt.Fprintf(&g.text, text+"\n", args...) }

func (g *recursive) source() ([]byte, error) {
	text, err := format.Source([]byte(g.text.String()))
	if err != nil {
		return nil, fmt.Errorf("%w in:\n%s", err, &g.text)
	}
	return text, nil
}

func (g *recursive) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *recursive) functions() {
	for f := range g.count {
		g.emit("func %sf%d(d, k int, x %s, p *%[3]s, w []%[3]s, in %s, total *%[3]s, bad int) %[3]s {", g.prefix, f, g.number, g.input)
		g.recursiveScope, g.budget = recursiveScope{returns: true}, 3+g.random.IntN(6)
		g.emit("if d <= 0 {\nreturn %s\n}", g.value())
		g.block(func() {
			g.statements(g.budget)
			g.define(g.call())
		})
		g.emit("return %s\n}", pickOf(g.random, g.value, g.value, g.call)())
	}
}

func (g *recursive) kernel(extent, store, end string) {
	g.emit("total := &sum\nd, k, bad, x := 2, 1, 0, %sat(in, 0)", g.prefix)
	g.host(2)
	g.emit("n := %s\nkiln.For(n, func(i int) {\nd, k, bad, x := 1+i%%3, i, 0, %sat(in, i)", extent, g.prefix)
	g.emit("if i == n/2 {\nbad = -1\n}")
	g.host(4)
	g.emit("%s\n})\n%s\n}", store, end)
}

// host writes the calls of serial code or of an iteration, with a pointer and a slice of their own.
func (g *recursive) host(statements int) {
	g.recursiveScope, g.budget = recursiveScope{}, statements
	g.emit("first, row := x, [3]%s{x}\np, w := &first, row[:]\n_, _ = k, bad", g.number)
	g.block(func() {
		g.statements(statements)
		for range pickOf(g.random, 1, 1, 1, 9) { // so many share a machine
			g.define(g.call())
		}
		if g.shares {
			g.emit("x = %sx%s", strings.Repeat(g.prefix+"large(", 20), strings.Repeat(")", 20))
		}
	})
	g.emit("x = %smix(x, %[1]smix(*p, w[0]+w[1]+w[2]))", g.prefix)
}

// block makes x depend on what write declares.
func (g *recursive) block(write func()) {
	outer := g.recursiveScope
	g.depth++
	write()
	for _, v := range g.numbers[len(outer.numbers):] {
		g.emit("x = %smix(x, %s)", g.prefix, v)
	}
	for _, a := range g.arrays[len(outer.arrays):] {
		g.emit("x = %smix(x, %s[k%%4])", g.prefix, a)
	}
	g.recursiveScope = outer
}

func (g *recursive) key() string {
	return fmt.Sprintf(pickOf(g.random, "(k+%d)", "(k*3+%d)", "(d+%d)"), g.random.IntN(5))
}

func (g *recursive) condition() string {
	return fmt.Sprintf("%s%%%d == 0", g.key(), 2+g.random.IntN(2))
}

func (g *recursive) place() string {
	places := append([]string{"x", "*p", "w[" + g.key() + "%len(w)]"}, g.numbers...)
	for _, a := range g.arrays {
		places = append(places, a+"["+g.key()+"%4]")
	}
	return pickOf(g.random, places...)
}

func (g *recursive) value() string {
	other := pickOf(g.random, g.place(), g.prefix+"at(in, "+g.key()+")")
	if g.shares && g.random.IntN(3) == 0 {
		other = g.prefix + "large(" + other + ")"
	}
	return fmt.Sprintf("%smix(%s, %s)", g.prefix, g.place(), other)
}

func (g *recursive) call() string {
	if len(g.closures) > 0 && g.random.IntN(2) == 0 {
		return fmt.Sprintf("%s(d-1, %s)", pickOf(g.random, g.closures...), g.key())
	}
	lists := []string{"w", "w", "w[len(w)/2:]"}
	for _, a := range g.arrays {
		lists = append(lists, a+"[1:]")
	}
	pointer := "p"
	if g.random.IntN(4) == 0 {
		pointer = "&" + g.place()
	}
	return fmt.Sprintf("%sf%d(d-1, %s, %s, %s, %s, in, total, bad)", g.prefix, g.random.IntN(g.count), g.key(), g.value(), pointer, pickOf(g.random, lists...))
}

// define gives a call a statement of its own, as Go leaves open what else sees its effects.
func (g *recursive) define(value string) {
	v := g.name("v")
	g.emit("%s := %s", v, value)
	g.numbers = append(slices.Clip(g.numbers), v)
}

func (g *recursive) statements(most int) {
	for range 1 + g.random.IntN(most) {
		g.statement()
	}
}

func (g *recursive) inner() { g.block(func() { g.statements(2) }) }

func (g *recursive) statement() {
	g.budget--
	nests := g.budget > 0 && g.depth < 4
	(&generator{random: g.random}).choose(
		option{3, func() { g.define(g.value()) }},
		option{4, func() { g.emit("%s = %s", g.place(), g.value()) }},
		option{1, func() { g.emit("k = %s %% 64", g.key()) }},
		option{6, func() { g.define(g.call()) }},
		option{1, g.array},
		option{only(g.atomics, 2), func() { g.emit("kiln.AtomicAdd(total, %s)", g.value()) }},
		option{only(g.returns, 3), func() { g.emit("if %s {\nreturn %s\n}", g.condition(), pickOf(g.random, g.value, g.call)()) }},
		option{only(len(g.loops) > 0, 5), g.jump},
		option{only(nests, 5), g.branch},
		option{only(nests && len(g.loops) < 2, 4), g.loop},
		option{only(nests, 1), g.closure},
		option{only(nests && g.atomics && g.returns, 1), g.parallel},
		option{only(g.wantsFault, 4), func() {
			g.wantsFault = false
			g.define("in[bad]")
		}},
	)
}

func (g *recursive) array() {
	a := g.name("a")
	g.emit("%s := [4]%s{1: %s}", a, g.number, g.value())
	g.arrays = append(slices.Clip(g.arrays), a)
}

func (g *recursive) jump() {
	g.emit("if %s {\n%s %s\n}", g.condition(), pickOf(g.random, "break", "continue"), pickOf(g.random, g.loops...))
}

func (g *recursive) branch() {
	g.emit("if %s {", g.condition())
	if g.inner(); g.random.IntN(2) == 0 {
		g.emit("} else {")
		g.inner()
	}
	g.emit("}")
}

func (g *recursive) loop() {
	label, outer := g.name("loop"), g.loops
	g.emit("%s:\nfor j := range %s %% 3 {\nif k += j; k > 90 {\nbreak %[1]s\n}", label, g.key())
	g.loops = append(slices.Clip(outer), label)
	g.inner()
	g.loops = outer
	g.emit("}")
}

func (g *recursive) closure() {
	name, outer := g.name("closure"), g.recursiveScope
	g.emit("var %s func(d, k int) %s\n%[1]s = func(d, k int) %[2]s {\nif d <= 0 {\nreturn %[3]s\n}", name, g.number, g.value())
	g.closures = append(slices.Clip(g.closures), name)
	g.loops, g.returns = nil, true
	g.block(func() {
		g.statement()
		g.define(name + "(d-1, " + g.key() + ")")
	})
	g.emit("return %s\n}", g.value())
	g.loops, g.returns = outer.loops, outer.returns
	g.define(name + "(d, k)")
}

// parallel writes a For whose iterations share only total.
func (g *recursive) parallel() {
	outer, budget := g.recursiveScope, g.budget
	g.emit("kiln.For(2, func(i int) {\nd, k, x := max(d-1, 1), k+i, x\nfirst, row := x, [2]%s{x}\np, w := &first, row[:]\n_, _ = k, bad", g.number)
	g.recursiveScope = recursiveScope{}
	g.emit("x = %s\nkiln.AtomicAdd(total, %smix(x, *p+w[0]))\n})", g.call(), g.prefix)
	g.recursiveScope, g.budget = outer, budget
}
