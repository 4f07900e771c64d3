// Package randkernel writes random kernels, to be compared with the same functions run as Go.
//
// A kernel has one right result. It ends, has no race, and avoids what Go or
// kiln leaves open: the bits of a NaN, floats that do not fit their integer
// type, float sums that depend on their order, and the order of side effects
// within an expression. A few fault, in exactly one iteration.
//
//	go test ./internal/test/randkernel -kernels 10000 -timeout 0   # seeds 1 to 10,000
//	go test ./internal/test/randkernel -run Nests -nests 1000      # loop nests, which have seeds of their own
//	go test ./internal/test/randkernel -run Kernels -seed 4711     # one seed, whose files are kept
package randkernel

import (
	"fmt"
	"go/format"
	"math/rand/v2"
	"strings"
)

// Prelude is the file that a main package needs beside its files from [Generate].
const Prelude = `package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/randkernel/driver"
	"github.com/kiln/kiln/num"
)

//go:generate go tool kiln gen

func main() { driver.Main() }

// id hides a constant from Go's type checker, which refuses overflow, but not from kiln.
func id[T any](v T) T { return v }

func bit[T kiln.Number](b bool) T {
	if b {
		return 1
	}
	return 0
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func notNaN[T kiln.Float](v T) T { return either(v == v, v, 42) }

func bounded[T kiln.Float](v, lo, hi T) T { return either(v >= lo && v <= hi, v, lo) }

// roughly is within a thousandth of v, for 0 <= v < 256, however fastmath divides and takes roots.
func roughly(v, scale float32) float32 { return v * scale / num.Sqrt(scale*scale) }

func repeat(n int, body func(k int)) {
	for k := range n {
		body(k)
	}
}
` + iterators

// Generate returns a Go file with one kernel, which depends on the seed alone.
// The file registers the kernel with package driver.
func Generate(seed int) ([]byte, error) {
	g := &generator{random: rand.New(rand.NewPCG(uint64(seed), 0)), seed: seed}
	return g.format(g.file())
}

func (g *generator) format(text string) ([]byte, error) {
	formatted, err := format.Source([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("seed %d: %w in:\n%s", g.seed, err, text)
	}
	return formatted, nil
}

type generator struct {
	random *rand.Rand
	seed   int
	names  int

	integers []*typ // the few that this kernel favours, so that values meet
	types    []*typ // those, and the other types of its variables
	digest   *typ

	declarations []string
	parameters   []parameter
	buffers      []*buffer
	bundled      bool // the buffers are members of one struct
	helpers      []*function
	globals      []*variable
	fastMath     bool   // floats are rare then, and rounded to whole numbers
	shape        string // the extents that are compiled in, if any

	budget      int // statements left
	wantsFault  bool
	hasFault    bool
	uniformOnly bool // expressions must be the same in all iterations
	scope
}

// parameter is an input of the kernel, with the expression that makes it from a *driver.Input named in.
type parameter struct {
	name, typ, value string
	member           bool
}

// scope is the state that belongs to the function being written.
type scope struct {
	lines     []string
	variables []*variable
	closures  []*function
	loops     []*loop // those that a break can leave
	nesting   int     // of loops, counting those around a closure
	depth     int     // of blocks
	leave     func()  // writes a return
	parallel  *parallelLoop
	inHelper  bool // the kernel's parameters are out of sight
}

func (g *generator) file() string {
	g.bundled, g.wantsFault, g.fastMath = g.chance(20), g.chance(10), g.chance(8)
	g.chooseTypes()
	if g.chance(25) {
		g.declareGlobal()
	}
	for range g.random.IntN(3) {
		g.declareHelper()
	}
	result := g.kernelBody()

	signature, arguments, setup := g.parameterLists()
	name := fmt.Sprintf("kernel%d", g.seed)
	g.declare("//kiln:kernel%s\nfunc %s(%s) (%s, %s) {\n%s\n}",
		g.options(), name, signature, g.digest.name, result.name, strings.Join(g.lines, "\n"))
	g.declare("func init() {\ndriver.Register(driver.Case{\nSeed: %d, Plain: %s, Launcher: %[2]sOn, MayFault: %t,%s\n"+
		"Arguments: func(in *driver.Input) []any {\n%s\nreturn []any{%s}\n},\n})\n}",
		g.seed, name, g.hasFault, g.shape, setup, arguments)
	return g.source()
}

// parameterLists returns the kernel's parameters, the arguments for them, and the statements that make those.
func (g *generator) parameterLists() (string, string, string) {
	var signature, members, arguments, memberValues, setup []string
	for _, p := range g.parameters {
		setup = append(setup, fmt.Sprintf("%s := %s", p.name, p.value))
		if p.member {
			members, memberValues = append(members, p.name+" "+p.typ), append(memberValues, p.name)
		} else {
			signature, arguments = append(signature, p.name+" "+p.typ), append(arguments, p.name)
		}
	}
	if g.bundled {
		name := g.globalName("Memory")
		g.declare("type %s struct {\n%s\n}", name, strings.Join(members, "\n"))
		signature = append(signature, "m *"+name)
		arguments = append(arguments, fmt.Sprintf("&%s{%s}", name, strings.Join(memberValues, ", ")))
	}
	return strings.Join(signature, ", "), strings.Join(arguments, ", "), strings.Join(setup, "\n")
}

// source returns the declarations as a file.
func (g *generator) source() string {
	body := strings.Join(g.declarations, "\n\n")
	var imports string
	for _, path := range []string{"bytes", "cmp", "encoding/binary", "math", "math/bits", "slices", "sort", "unicode/utf8"} {
		if strings.Contains(body, path[strings.LastIndexByte(path, '/')+1:]+".") {
			imports += fmt.Sprintf("%q\n", path)
		}
	}
	const module = "github.com/kiln/kiln"
	if strings.Contains(body, "kiln.") {
		imports += fmt.Sprintf("\n%q", module)
	}
	return fmt.Sprintf("package main\n\nimport (\n%s\n%q\n)\n\n%s\n", imports, module+"/internal/test/randkernel/driver", body)
}

func (g *generator) options() (text string) {
	if g.fastMath {
		text += " fastmath"
	}
	if !g.hasFault && g.chance(12) {
		text += " unchecked"
	}
	return text
}

// kernelBody writes serial code around some Fors, and returns the type of the second result.
//
// The shape is n0 by n1 by n2, all positive; rows is n0*n1 and n is rows*n2. The
// variable h collects values that nothing else would show.
func (g *generator) kernelBody() *typ {
	g.declareShape()
	g.variables = append(g.variables, g.globals...)
	for _, name := range []string{"u0", "u1"} {
		g.addParameter(name, intType, "in.Place()")
	}
	for range 2 {
		t := pick(g, g.types...)
		g.addParameter(g.name("u"), t, fmt.Sprintf("driver.Value[%s](in)", t.name))
	}
	result := pick(g, g.types...)
	g.leave = func() { g.line("return h, %s", g.expression(result, 1)) }
	g.line("var h %s", g.digest.name)

	first := len(g.variables)
	loops := pick(g, 1, 1, 1, 2)
	if g.chance(35) {
		loops = 0
		for range 1 + g.random.IntN(2) {
			g.idiom()
		}
	}
	for range loops {
		g.budget = g.random.IntN(3)
		for g.budget > 0 {
			g.statement()
		}
		g.budget = (4 + g.random.IntN(9)) / loops
		g.choose(
			option{10, g.parallelLoop},
			option{1, func() { g.loopAround(g.parallelLoop) }},
			option{1, func() { g.ifAround(g.parallelLoop) }},
			option{1, func() { g.repeatAround(g.parallelLoop) }},
		)
	}
	if g.budget = 1; g.chance(40) {
		g.statement()
	}
	g.digestVariables(first)
	g.leave()
	return result
}

func (g *generator) declareShape() {
	if g.chance(15) {
		n0, n1, n2 := 1+g.random.IntN(2), 1+g.random.IntN(4), pick(g, 1, 3, 8, 16, 37, 64, 100, 300)
		g.shape = fmt.Sprintf(" Shape: [3]int{%d, %d, %d},", n0, n1, n2)
		g.line("n0, n1, n2 := %d, %d, %d", n0, n1, n2)
	} else {
		names := []string{"n0", "n1", "n2"}
		if g.chance(10) {
			n2 := 2 + g.random.IntN(7)
			names, g.shape = names[:2], fmt.Sprintf(" Shape: [3]int{2: %d},", n2)
			g.line("n2 := %d", n2)
		}
		for _, name := range names {
			g.parameters = append(g.parameters, parameter{name: name, typ: "int", value: "in." + strings.ToUpper(name)})
		}
	}
	g.line("rows := n0 * n1")
	if g.shape == "" && g.chance(50) {
		g.parameters = append(g.parameters, parameter{name: "n", typ: "int", value: "in.N"})
	} else {
		g.line("n := rows * n2")
	}
	g.line("_, _ = rows, n")
}

func (g *generator) addParameter(name string, t *typ, value string) {
	g.parameters = append(g.parameters, parameter{name: name, typ: t.name, value: value})
	g.variables = append(g.variables, &variable{name: name, typ: t, uniform: true})
}

func (g *generator) declareGlobal() {
	t, name := pick(g, g.types...), g.globalName("global")
	g.declare("var %s = driver.Constant[%s](%d)", name, t.name, g.seed)
	g.globals = append(g.globals, &variable{name: name, typ: t, uniform: true})
}

func (g *generator) line(format string, args ...any) {
	g.lines = append(g.lines, fmt.Sprintf(format, args...))
}

func (g *generator) declare(format string, args ...any) {
	g.declarations = append(g.declarations, fmt.Sprintf(format, args...))
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprintf("%s%d", prefix, g.names+2) // past the names that are written out, such as u1 and i2
}

func (g *generator) globalName(prefix string) string {
	return g.name(fmt.Sprintf("%s%d_", prefix, g.seed))
}

func (g *generator) chance(percent int) bool { return g.random.IntN(100) < percent }

func pick[T any](g *generator, from ...T) T { return from[g.random.IntN(len(from))] }

// option is something to write, with its weight among others.
type option struct {
	weight int
	write  func()
}

func (g *generator) choose(options ...option) {
	total := 0
	for _, o := range options {
		total += o.weight
	}
	left := g.random.IntN(total)
	for _, o := range options {
		if left -= o.weight; left < 0 {
			o.write()
			return
		}
	}
}

// only returns weight where an option is possible, and otherwise zero.
func only(possible bool, weight int) int {
	if possible {
		return weight
	}
	return 0
}
