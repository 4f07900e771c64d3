package randkernel

import (
	"fmt"
	"slices"
	"strings"
)

// loop is a serial loop that is being written.
type loop struct {
	label    string
	labelled bool // something refers to the label
	jumped   bool // a goto leads past its end
}

func (g *generator) statement() {
	g.budget--
	nests := g.depth < 4 && g.budget > 0
	g.choose(
		option{16, g.definition},
		option{24, g.assignment},
		option{2, g.parallelAssignment},
		option{only(g.parallel != nil, 3), g.conditionalExchange},
		option{only(nests, 12), func() { g.ifAround(func() { g.statements(3) }) }},
		option{only(nests, 3), g.switchStatement},
		option{only(nests && g.nesting < 3, 11), func() { g.loopAround(func() { g.statements(4) }) }},
		option{only(g.parallel != nil || g.depth > 0, 2+12*min(len(g.loops), 2)), g.exit},
		option{only(nests, 2), g.skip},
		option{only(nests, 2), g.deferStatement},
		option{4, g.definePointer},
		option{4, g.defineSlice},
		option{only(g.nesting < 2, 2), g.allocations},
		option{only(g.writableView() != nil, 8), g.changeView},
		option{only(!g.inHelper, 2), g.setCell},
		option{only(g.parallel != nil, 4), g.storeInterleaved},
		option{6, g.atomic},
		option{only(nests, 3), g.defineClosure},
		option{only(g.dispatches(), 20), g.dispatch},
		option{only(g.dispatches(), 15), g.chooseFunction},
		option{only(len(g.closures)+len(g.helpers) > 0, 5), g.callStatement},
		option{only(g.parallel != nil && nests, 5), g.guardedAccess},
		option{only(g.parallel != nil && g.nesting < 2, 1), g.innerParallelLoop},
		option{only(g.wantsFault && !g.hasFault && !g.inHelper && (g.parallel != nil || g.chance(20)), 30), g.fault},
		option{only(!g.inHelper && g.chance(30), 1), func() { g.line("if n < 0 {\nprintln(%s)\n}", g.leaf(g.number())) }},
	)
}

// statements writes at least one statement, and no more than most.
func (g *generator) statements(most int) {
	g.statement()
	for more := g.random.IntN(most); more > 0 && g.budget > 0; more-- {
		g.statement()
	}
}

// block gives what write declares a scope of its own. The braces are the caller's to write.
func (g *generator) block(write func()) {
	variables, closures := len(g.variables), len(g.closures)
	g.depth++
	write()
	g.depth--
	g.digestVariables(variables)
	g.closures = g.closures[:closures]
}

func (g *generator) define(t *typ, value string) *variable {
	v := &variable{name: g.name("v"), typ: t, writable: true}
	g.line("%s := %s", v.name, value)
	g.variables = append(g.variables, v)
	return v
}

func (g *generator) definition() {
	t := pick(g, g.types...)
	if g.chance(20) {
		// It stays uniform only until a varying assignment, which is for the compiler to notice.
		g.define(t, g.uniformly(func() string { return g.expression(t, 1) })).uniform = true
		return
	}
	g.define(t, g.expression(t, 1+g.random.IntN(3)))
}

func (g *generator) assignment() {
	t := pick(g, g.types...)
	target, ok := g.place(t, writing)
	switch {
	case !ok:
		g.definition()
	case t.isInteger() && g.chance(10):
		g.line("%s%s", target, pick(g, "++", "--", " >>= "+g.literalShift(t), " <<= "+g.literalShift(t)))
	case t.isInteger() && g.chance(50):
		g.line("%s %s= %s", target, pick(g, "+", "+", "-", "*", "^", "|", "&^"), g.expression(t, 2))
	case (t.kind == float || t.kind == complexNumber) && g.chance(50):
		g.line("%s %s= %s", target, pick(g, "+", "-", "*"), g.expression(t, 2))
	default:
		g.line("%s = %s", target, g.expression(t, 1+g.random.IntN(3)))
	}
}

func (g *generator) literalShift(t *typ) string { return fmt.Sprint(g.random.IntN(t.bits)) }

func (g *generator) parallelAssignment() {
	t := pick(g, g.types...)
	a, ok := g.place(t, writing)
	if !ok {
		g.definition()
		return
	}
	b, ok := g.place(t, writing)
	if !ok {
		b = a
	}
	g.line("%s, %s = %[2]s, %s", a, b, g.expression(t, 1))
}

// conditionalExchange keeps, past the end of a branch, a value that it loaded there and then overwrote.
func (g *generator) conditionalExchange() {
	b := g.bufferWith(g.number(), writing)
	if b == nil {
		g.definition()
		return
	}
	g.claim(b, writing) // before the variable's first value can read b anywhere
	v, element := g.define(b.element, g.leaf(b.element)), g.element(b, writing)
	arms := []string{
		fmt.Sprintf("%s, %s = %[2]s, %s", v.name, element, g.leaf(b.element)),
		fmt.Sprintf("%s = %s", v.name, g.expression(b.element, 1)),
	}
	first := g.random.IntN(2)
	g.line("if %s {\n%s\n} else {\n%s\n}", g.condition(0), arms[first], arms[1-first])
}

func (g *generator) ifAround(body func()) {
	g.line("if %s {", g.condition(2))
	g.block(body)
	if g.budget > 0 && g.chance(15) {
		g.line("} else if %s {", g.condition(1))
		g.block(g.statement)
	}
	if g.budget > 0 && g.chance(45) {
		g.line("} else {")
		g.block(func() { g.statements(2) })
	}
	g.line("}")
}

func (g *generator) switchStatement() {
	tagged, clauses := g.chance(70), 2+g.random.IntN(2)
	if tagged {
		g.line("switch %s & 7 {", g.expression(g.integer(), 1))
	} else {
		g.line("switch {")
	}
	values, defaultAt := g.random.Perm(8), g.random.IntN(2*clauses)
	for k := range clauses {
		switch {
		case k == defaultAt:
			g.line("default:")
		case tagged:
			g.line("case %d, %d:", values[2*k], values[2*k+1])
		default:
			g.line("case %s:", g.condition(1))
		}
		if g.chance(15) {
			g.line("if %s {\nbreak\n}", g.condition(0))
		}
		g.block(g.statement)
		if k+1 < clauses && g.chance(30) {
			g.line("fallthrough")
		}
	}
	g.line("}")
}

// tripCount returns a small int, which may be constant, uniform or varying.
func (g *generator) tripCount() string {
	switch g.random.IntN(4) {
	case 0:
		return fmt.Sprint(1 + g.random.IntN(4))
	case 1:
		return "(" + g.uniformly(g.anyInt) + " & 7)"
	}
	return fmt.Sprintf(pick(g, "(%s & 7)", "(%s&7 - 2)", "min(%s, 5)"), g.anyInt())
}

func (g *generator) loopAround(body func()) {
	l, labelLine := &loop{label: g.name("loop")}, len(g.lines)
	g.line("")
	g.block(func() {
		g.nesting++
		g.loops = append(g.loops, l)
		g.loopHeader()
		body()
		g.loops = g.loops[:len(g.loops)-1]
		g.nesting--
	})
	g.line("}")
	if l.labelled {
		g.lines[labelLine] = l.label + ":"
	}
	if l.jumped {
		g.line("%sEnd:\n;", l.label)
	}
}

// loopHeader opens a loop of at most eight iterations, and declares its variables.
func (g *generator) loopHeader() {
	counter := &variable{name: g.name("k"), typ: intType}
	k := counter.name
	var element *variable
	g.choose(
		option{4, func() {
			counter.below, counter.uniform = 2+g.random.IntN(3), true
			g.line("for %s := range %d {", k, counter.below)
		}},
		option{5, func() {
			counter.below = 8
			g.line("for %s := range %s {", k, g.tripCount())
		}},
		option{3, func() { g.iteratorHeader(counter) }},
		option{2, func() {
			counter.uniform = true
			g.line("for %s := -1; %[1]s <= %d; %[1]s++ {", k, g.random.IntN(3))
		}},
		option{2, func() { g.line("for %s := %s; %[1]s >= 0; %[1]s -= %[3]d {", k, g.tripCount(), 1+g.random.IntN(2)) }},
		option{2, func() { // may wrap around
			counter.typ = g.integer()
			g.line("for %s, end := func(start %s) (%[2]s, %[2]s) { return start, start + %[2]s(max(%[3]s, 0)) }(%s); %[1]s %[5]s end; %[1]s++ {",
				k, counter.typ.name, g.tripCount(), g.expression(counter.typ, 1), pick(g, "<", "!="))
		}},
		option{3, func() { g.line("for %s := 0; %s && %[1]s < 6; %[1]s++ {", k, g.condition(1)) }},
		option{2, func() { g.line("for %s := 0; ; %[1]s++ {\nif %[1]s > %s {\nbreak\n}", k, g.tripCount()) }},
		option{only(g.sequence() != nil, 5), func() {
			v := g.sequence()
			element = &variable{name: g.name("e"), typ: v.typ, writable: true}
			over := fmt.Sprintf("%s[:min(len(%[1]s), 6)]", v.name)
			if v.shape != slice {
				over, element.typ = v.name, v.typ.element
			}
			g.line("for %s, %s := range %s {", k, element.name, over)
		}},
	)
	g.variables = append(g.variables, counter)
	if element != nil {
		g.variables = append(g.variables, element)
	}
}

// sequence returns the latest variable that a range clause can take, or nil.
func (g *generator) sequence() *variable {
	for _, v := range slices.Backward(g.variables) {
		if v.shape == slice || v.typ.kind == array {
			return v
		}
	}
	return nil
}

func (g *generator) exit() {
	g.line("if %s {", g.condition(1))
	if g.budget > 0 && g.chance(40) {
		g.block(g.assignment)
	}
	if len(g.loops) == 0 || g.chance(12) {
		g.leave()
	} else {
		words := []string{pick(g, "break", "continue")}
		if l := pick(g, g.loops...); g.chance(60) {
			l.labelled, words = true, append(words, l.label)
		} else if g.chance(25) {
			l.jumped, words = true, []string{"goto", l.label + "End"}
		}
		g.line("%s", strings.Join(words, " "))
	}
	g.line("}")
}
