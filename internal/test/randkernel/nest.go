package randkernel

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// GenerateNest is [Generate] for a kernel that is a loop nest over arrays, of a kind that the compiler reorders.
// Half are written as a textbook has them. The others are near misses, which a transformation must get right or leave alone.
func GenerateNest(seed int) ([]byte, error) {
	n := &nest{generator: &generator{random: rand.New(rand.NewPCG(uint64(seed), 2)), seed: seed}, lengths: map[string]string{}}
	return n.format(n.file())
}

// nest writes loops whose extents are made of n0, n1 and n2.
type nest struct {
	*generator
	element  *typ   // what it computes in
	oddness  int    // the chance of each departure from the textbook, in percent
	serial   bool   // it has no For
	triangle string // how j must compare with i, if at all: one of <, <=, > and >=
	form     matrixForm
	padded   bool // rows have a pitch, which lets those of two arrays overlap with no race
	matrices []*matrix
	open     []*counter
	lengths  map[string]string // other spellings of extents
	least    [3]int            // of each extent
	work     []string          // how often each loop's body runs, at most
	lone     []string          // conditions under which each For has one iteration at most
}

// counter is the variable of an open loop. It lies from zero to below its extent.
type counter struct {
	name, extent string
	parallel     bool
	header       int               // among the lines
	rows         map[string]string // the variables that follow the header, by their values
}

func (n *nest) file() string {
	n.oddness, n.serial, n.bundled = pick(n.generator, 0, 0, 0, 6, 12, 25), n.chance(20), n.chance(15)
	n.form = pick(n.generator, packed, packed, pitched, pitched, resliced, resliced, wrapped, wrapped, jagged)
	n.padded = n.chance(60)
	n.element = pick(n.generator, float32Type, float32Type, float32Type, float64Type, float64Type, int32Type, intType, pick(n.generator, integerTypes...))
	short := n.seed%shortShare == 0
	if short {
		n.oddness, n.serial, n.form, n.element = 0, false, min(n.form, wrapped), int32Type
	}
	var shape [3]int
	for k := range shape {
		if n.chance(8) && !short {
			shape[k] = pick(n.generator, 3, 8, 16, 21, 32, 64)
			n.line("n%d := %d\n_ = n%[1]d", k, shape[k])
		} else {
			n.parameters = append(n.parameters, parameter{name: fmt.Sprint("n", k), typ: "int", value: fmt.Sprint("in.N", k)})
		}
	}
	switch {
	case short:
		n.shortSums()
	case n.seed%cellSeeds >= cellSeeds-2:
		n.cellList()
	case n.seed%seriesSeeds == 5:
		n.series()
	case n.seed%imageSeeds == 2:
		n.image()
	default:
		n.choose(
			option{8, n.product}, option{2, n.matrixVector}, option{4, n.convolution},
			option{2, n.triangularRounds}, option{2, n.guardedTaps}, option{2, n.foldedSums},
			option{13, n.rowPasses}, option{3, n.sweep}, option{4, n.localTable}, option{2, n.affineNest}, option{3, n.neighbours}, option{2, n.earlySearch},
		)
	}
	for _, name := range []string{"alpha", "beta"} {
		n.parameters = append(n.parameters, parameter{name: name, typ: n.element.name, value: fmt.Sprintf("driver.Factor[%s](in)", n.element.name)})
	}

	signature, arguments, setup := n.parameterLists()
	var arrays []string
	for _, m := range n.matrices {
		arrays = append(arrays, m.description(n.serial))
	}
	const extents = "n0, n1, n2 := in.N0, in.N1, in.N2\n_, _, _ = n0, n1, n2"
	name := fmt.Sprintf("kernel%d", n.seed)
	options := n.options()
	n.declare("//kiln:kernel%s\nfunc %s(%s) (total int) {\n%s\nreturn\n}", options, name, signature, strings.Join(n.lines, "\n"))
	n.declare("func init() {\ndriver.Register(driver.Case{\nSeed: %d, Plain: %s, Launcher: %[2]sOn, Shape: %#v,\n"+
		"Nest: &driver.Nest{\nLeast: %#v, FastMath: %t, Unchecked: %t,\nWork: func(n0, n1, n2 int) int { return %s },\n"+
		"Arrays: func(in *driver.Input) (arrays []driver.Array, serial bool) {\n%s\nreturn []driver.Array{\n%s\n}, %s\n},\n},\n"+
		"Arguments: func(in *driver.Input) []any {\n%s\nreturn []any{%s}\n},\n})\n}",
		n.seed, name, shape, n.least, n.fastMath, strings.Contains(options, "unchecked"), strings.Join(n.work, " + "),
		extents, strings.Join(arrays, "\n"), cmp.Or(strings.Join(n.lone, " && "), "true"), setup, arguments)
	return n.source()
}

// odd reports whether to depart from the textbook here.
func (n *nest) odd() bool { return n.chance(n.oddness) }

// either returns the usual text, or one of the others if it is to be odd.
func (n *nest) either(usual string, others ...string) string {
	if n.odd() {
		return n.one(others...)
	}
	return usual
}

func (n *nest) one(from ...string) string { return pick(n.generator, from...) }

// maybeFastMath is for a kernel that is exact on small whole numbers, in any order.
func (n *nest) maybeFastMath() { n.fastMath = n.element.kind == float && n.chance(35) }

func (n *nest) enter(name, extent string, parallel bool) {
	n.open = append(n.open, &counter{name, extent, parallel, len(n.lines) - 1, map[string]string{}})
	var factors []string
	for _, c := range n.open {
		factors = append(factors, "("+c.extent+")")
	}
	n.work = append(n.work, strings.Join(factors, "*"))
}

func (n *nest) counter(name string) *counter {
	if at := slices.IndexFunc(n.open, func(c *counter) bool { return c.name == name }); at >= 0 {
		return n.open[at]
	}
	return nil
}

// parallelCounters returns the names of the indices of the open Fors.
func (n *nest) parallelCounters() (names []string) {
	for _, c := range n.open {
		if c.parallel {
			names = append(names, c.name)
		}
	}
	return names
}

// loop writes a serial loop from lo up to hi, or over some of those values.
func (n *nest) loop(v, lo, hi string, body func()) { n.loopOver(v, lo, hi, n.odd(), body) }

func (n *nest) loopOver(v, lo, hi string, backwards bool, body func()) {
	extent, step := hi, n.either("1", "2", "3")
	if length, ok := n.lengths[hi]; ok && n.chance(50) {
		hi = length
	}
	if v == "j" && n.counter("i") != nil {
		lo, hi = cmp.Or(map[string]string{">": "i+1", ">=": "i"}[n.triangle], lo), cmp.Or(map[string]string{"<": "i", "<=": "i+1"}[n.triangle], hi)
	}
	if n.odd() {
		outer := "n0%5"
		if len(n.open) > 0 {
			outer = pick(n.generator, n.open...).name
		}
		n.choose(
			option{2, func() { hi = fmt.Sprintf("min(%s, %s%s)", hi, outer, n.one("", "+1", "+17")) }},
			option{2, func() { lo = fmt.Sprintf("max(%s, %s%s)", lo, outer, n.one("", "+1", "-3", "&3")) }},
			option{1, func() { hi += n.one("-1", "-2", "-"+outer+"%3") }},
			option{1, func() { lo += n.one("+1", "+5") }},
		)
	}
	switch {
	case backwards && step == "1":
		n.line("for %s := %s - 1; %[1]s >= %[3]s; %[1]s-- {", v, hi, lo)
	case backwards:
		n.line("for %s := %s - 1; %[1]s >= %[3]s; %[1]s -= %[4]s {", v, hi, lo, step)
	case step != "1":
		n.line("for %s := %s; %[1]s < %[3]s; %[1]s += %[4]s {", v, lo, hi, step)
	case lo == "0" && n.chance(50):
		n.line("for %s := range %s {\n_ = %[1]s", v, hi)
	case n.odd():
		n.line("for %s32 := int32(%s); %[1]s32 < int32(%[3]s); %[1]s32++ {\n%[1]s := int(%[1]s32)\n_ = %[1]s", v, lo, hi)
	case n.chance(10):
		n.line("for %s := %s; %[1]s <= %[3]s-1; %[1]s++ {", v, lo, hi)
	default:
		n.line("for %s := %s; %[1]s < %[3]s; %[1]s++ {", v, lo, hi)
	}
	n.enter(v, extent, false)
	body()
	n.open = n.open[:len(n.open)-1]
	n.line("}")
}

// inOrder writes serial loops from zero, each inside the last.
func (n *nest) inOrder(axes []axis, body func()) {
	if len(axes) == 0 {
		body()
		return
	}
	n.loop(axes[0].index, "0", axes[0].extent, func() { n.inOrder(axes[1:], body) })
}

// independent writes loops whose iterations touch different outputs. Unless the kernel is serial, the first few are one For.
func (n *nest) independent(axes []axis, body func()) {
	if n.serial {
		n.inOrder(axes, body)
		return
	}
	rank := 1 + n.random.IntN(min(len(axes), 3))
	var indices, extents []string
	for _, a := range axes[:rank] {
		indices, extents = append(indices, a.index), append(extents, a.extent)
	}
	if rank == 2 && n.chance(20) {
		n.line("kiln.For((%s)*(%s), func(flat int) {\n%s, %s := flat/(%[2]s), flat%%(%[2]s)\n_, _ = %[3]s, %[4]s", extents[0], extents[1], indices[0], indices[1])
	} else {
		n.line("kiln.For%s(%s, func(%s int) {", []string{1: "", 2: "2", 3: "3"}[rank], strings.Join(extents, ", "), strings.Join(indices, ", "))
	}
	n.lone = append(n.lone, fmt.Sprintf("max(%s) <= 1", strings.Join(extents, ", ")))
	for _, a := range axes[:rank] {
		n.enter(a.index, a.extent, true)
	}
	if n.triangle != "" && slices.Contains(indices, "j") {
		n.line("if !(j %s i) {\nreturn\n}", n.triangle)
	} else if n.odd() {
		n.line("if %s {\nreturn\n}", n.indexCondition())
	}
	n.inOrder(axes[rank:], body)
	n.open = n.open[:len(n.open)-rank]
	n.line("})")
}

func (n *nest) indexCondition() string {
	x, y := pick(n.generator, n.open...).name, pick(n.generator, n.open...).name
	return n.one(x+" > "+y, x+" == "+y+"+1", "("+x+"+"+y+")%3 == 1", x+" == 17", x+"&1 == 0")
}

// disturb may write what stands in the way of reordering a loop: an exit, a count or another store. v is an element.
func (n *nest) disturb(v string) {
	if !n.odd() {
		return
	}
	condition := func() string { return n.one(v+" == 0", v+" > 2", v+" < alpha", v+" != "+v, n.indexCondition()) }
	inner := n.open[len(n.open)-1]
	n.choose(
		option{only(!inner.parallel, 3), func() { n.line("if %s {\n%s\n}", condition(), n.one("break", "continue")) }},
		option{1, func() { n.line("if %s {\nreturn\n}", condition()) }},
		option{1, func() { n.line("if %s {\nkiln.AtomicAdd(&total, %s+1)\n}", condition(), inner.name) }},
		option{3, func() {
			indices := n.parallelCounters()
			if c := pick(n.generator, n.open...); !c.parallel && len(indices) < 2 {
				indices = append(indices, c.name)
			}
			n.store(n.matrixOver(n.element, indices...), n.one("=", "+="), v, indices...)
		}},
	)
}
