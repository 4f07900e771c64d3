package randkernel

import (
	"fmt"
	"strings"
)

// idiom writes a loop of a kind that the compiler has an optimisation for. Statements drawn
// freely seldom make one that is simple enough. Each has memory of its own, so none races.
func (g *generator) idiom() {
	outer := g.scope
	g.variables, g.closures, g.budget = nil, nil, 0
	for _, v := range outer.variables {
		if v.shape == plain && v.typ.kind < array {
			g.variables = append(g.variables, &variable{name: v.name, typ: v.typ, uniform: true})
		}
	}
	g.inHelper = true // keeps the other buffers out
	g.choose(
		option{8, g.rowLoop}, option{4, g.membersInTurn}, option{3, g.window},
		option{2, g.flatIndex}, option{3, g.gatheredNeighbours}, option{2, g.byteTable},
		option{3, g.branchingStores}, option{2, g.scaledPixels}, option{1, g.transpose},
		option{4, g.textLoop}, option{3, g.packageCalls},
	)
	outer.lines = g.lines
	g.scope = outer
}

func (g *generator) numbers(prefix string, t *typ, length string) string {
	return g.addMemory(prefix, "[]"+t.name, fmt.Sprintf("driver.Slice[%s](in, %s)", t.name, length))
}

// twins returns two slices that on some inputs lie apart, and on others overlap, up to distance elements apart.
func (g *generator) twins(t *typ, length string, distance int) (a, b string) {
	a = g.numbers("first", t, fmt.Sprintf("%s+%d", length, distance))
	b = g.addMemory("second", "[]"+t.name, fmt.Sprintf("driver.Twin(in, %s, %d)", local(a), distance))
	if g.chance(50) {
		return b, a
	}
	return a, b
}

// local returns the name that a parameter has where the arguments are made.
func local(parameter string) string { return strings.TrimPrefix(parameter, "m.") }

// formula returns an expression of type t in which the operand, a number, is sure to count.
func (g *generator) formula(t *typ, operand *variable) string {
	operand.seen = true
	text := operand.name
	switch {
	case operand.typ.kind == float && t.kind != float:
		text = fmt.Sprintf("int8(bounded(%s, -100, 100))", text)
	case operand.typ == t && g.chance(40):
		return text
	}
	return fmt.Sprintf("(%s(%s) %s %s)", t.name, text, pick(g, "+", "-", "*"), g.expression(t, g.random.IntN(2)))
}

// index declares an int that the loop's header has named.
func (g *generator) index(name string) {
	g.variables = append(g.variables, &variable{name: name, typ: intType, seen: true})
}

// sometimes writes a statement, now and then under a condition.
func (g *generator) sometimes(percent int, statement func()) {
	if !g.chance(percent) {
		statement()
		return
	}
	g.line("if %s {", g.condition(0))
	statement()
	g.line("}")
}

// mayFault reports whether an idiom should hold the kernel's fault.
func (g *generator) mayFault() bool {
	chosen := !g.hasFault && g.chance(20)
	g.hasFault = g.hasFault || chosen
	return chosen
}

// overCells opens a loop over i below n and returns its end. Only a serial one may depend on its order.
func (g *generator) overCells(serial bool) (end string) {
	g.index("i")
	if serial {
		g.line("for i := range n {")
		return "}"
	}
	g.line("kiln.For(n, func(i int) {")
	return "})"
}

// membersInTurn loads and stores the members of interleaved structs in any order.
func (g *generator) membersInTurn() {
	t, stride, serial := g.number(), pick(g, 2, 3, 3, 4, 4, 5, 6, 8, 9, 12), g.chance(25)
	distance := min(pick(g, 0, 0, 0, 1, 2), stride-1)
	members := stride - distance // so that a shifted twin stays within the iteration's own struct
	if serial {
		distance, members = 40, stride
	}
	a, b := g.twins(t, fmt.Sprintf("%d*in.N", stride), distance)
	member := func(slice string, k int) string { return fmt.Sprintf("%s[%d*i+%d]", slice, stride, k) }

	order := g.random.Perm(members)
	switch g.random.IntN(4) {
	case 0:
		order = order[:1+g.random.IntN(members)]
	case 1:
		order = append(order, g.random.IntN(members))
	}
	end := g.overCells(serial)
	for _, k := range order {
		v := g.define(t, member(pick(g, b, b, b, a), pick(g, k, k, g.random.IntN(members))))
		g.sometimes(4, func() {
			g.line("%s %s %s", member(a, k), pick(g, "=", "=", "+="), g.formula(t, v))
		})
		if g.chance(5) {
			g.line("%s = %s", member(b, g.random.IntN(members)), g.formula(t, v))
		}
	}
	g.line("%s", end)
}

// window sums neighbours in a loop of a length known only at run time.
func (g *generator) window() {
	t, sumType, stride := g.number(), g.number(), pick(g, 1, 1, 1, 2, 3)
	in, out := g.numbers("source", t, fmt.Sprintf("%d*in.N", stride)), g.numbers("out", sumType, "in.N")
	g.line("kiln.For2(rows, n2, func(i, j int) {")
	g.line("var sum %s\nfor d := %s; d <= u0&7; d++ {", sumType.name, pick(g, "0", "-(u0 & 7)", "-(u1 & 3)"))
	g.index("j")
	g.index("d")
	column := pick(g, "min(max(j+d, 0), n2-1)", "max(min(j-d, n2-1), 0)", "min(max(2*j+d, 0), n2-1)", "(j+d+7*n2)%n2",
		"int(uint(j+d)%uint(n2))", "(max(j+d+u1, 0))%n2", "min(max(j+d, 0)%37, n2-1)", "min(max(j+d*(1<<61), 0), n2-1)")
	row := pick(g, "i", "i", "min(max(i+d, 0), rows-1)")
	v := g.define(t, fmt.Sprintf("%s[%d*(%s*n2+%s)+%d]", in, stride, row, column, g.random.IntN(stride)))
	g.sometimes(20, func() { g.line("sum += %s", g.formula(sumType, v)) })
	g.line("}\n%s[i*n2+j] = sum\n})", out)
}

// flatIndex finds a row and a column by dividing the index.
func (g *generator) flatIndex() {
	t := g.number()
	in, out := g.numbers("source", t, "in.N"), g.numbers("out", t, "in.N")
	width := pick(g, "n2", "32", "33", "64", "100", "")
	if width == "" || g.chance(30) {
		width = g.addMemory("width", "int", "in.Divisor()")
	}
	end := g.overCells(false)
	g.line(pick(g, "y, x := i/%s, i%%%[1]s", "y := i / %s\nx := i - y*%[1]s", "y, x := int(uint(i)/uint(%s)), int(uint(i)%%uint(%[1]s))"), width)
	g.index("y")
	g.index("x")
	v := g.define(t, fmt.Sprintf("%s[%s]", in, pick(g, "x", "y*"+width+"+x", "y*"+width+"+max(x-1, 0)", "i-x", "min(i, x+1, n-1)")))
	g.line("if %s %s %s {\n%s += %s(y)\n}", pick(g, "x", "x+1", "y"), g.relation(), pick(g, "0", "u0", width, width+"-1"), v.name, t.name)
	g.line("%s[i] = %s + %s(x^y)\n%s", out, g.formula(t, v), t.name, end)
}

// gatheredNeighbours accesses several elements beside an index that it loads. If they reach one too far, one iteration faults.
func (g *generator) gatheredNeighbours() {
	t, count, stride := g.number(), 2+g.random.IntN(4), pick(g, 1, 1, 2, 3)
	first, spare := 0, count
	if g.mayFault() {
		first = pick(g, 0, -1)
		spare = count - 1 - first
	}
	length := fmt.Sprintf("%d*(in.N-1)+%d", stride, spare)
	in, out := g.numbers("source", t, length), g.numbers("out", t, "in.N")
	order := g.addMemory("order", "[]int32", "driver.Permutation(in)")
	end := g.overCells(false)
	g.line(pick(g, "at := %d * int(%s[i])", "at := %d * %s[i]"), stride, order)
	for _, k := range g.random.Perm(count) {
		element := fmt.Sprintf("%s[at%+d]", in, first+k)
		if g.chance(15) {
			g.line("if %s {\n%s[i] -= %s\n}", g.condition(0), out, element)
		} else {
			g.line("%s[i] += %s", out, g.formula(t, g.define(t, element)))
		}
	}
	if g.chance(30) {
		bins := g.numbers("bins", int32Type, length)
		for k := range count {
			g.line("kiln.AtomicAdd(&%s[at%+d], int32(i+%d))", bins, first+k, k)
		}
	}
	g.line("%s", end)
}

// byteTable looks bytes up in a table that may be too short for some byte.
func (g *generator) byteTable() {
	t := g.number()
	table, out := g.numbers("table", t, "in.TableLength()"), g.numbers("out", t, "in.N")
	bytes := g.addMemory("bytes", "[]uint8", fmt.Sprintf("driver.Bytes(in, len(%s), %t)", local(table), g.mayFault()))
	end := g.overCells(g.chance(20))
	v := g.define(t, fmt.Sprintf(pick(g, "%s[%s[i]]", "%s[int(%s[i])]", "%s[%s[n-1-i]]"), table, bytes))
	g.sometimes(20, func() { g.line("%s[i] = %s", out, g.formula(t, v)) })
	g.line("%s", end)
}

// branchingStores stores to one place in both arms of an if, or stores to it again in one.
func (g *generator) branchingStores() {
	t, stride := g.number(), pick(g, 1, 1, 2, 3)
	a, b := g.twins(t, fmt.Sprintf("%d*in.N", stride), 0)
	end := g.overCells(g.chance(20))
	v := g.define(t, fmt.Sprintf("%s[%d*i]", b, stride))
	store := func(slice string) string {
		return fmt.Sprintf("%s[%d*i+%d] %s %s", slice, stride, g.random.IntN(stride), pick(g, "=", "=", "-="), g.formula(t, v))
	}
	if g.chance(50) {
		g.line("if %s {\n%s\n} else {\n%s\n}", g.condition(0), store(a), store(pick(g, a, a, b)))
	} else {
		g.line("%s\n%s\nif %s {\n%s\n}", store(a), store(pick(g, a, a, b)), g.condition(0), store(a))
	}
	g.line("%s", end)
}

// scaledPixels multiplies small numbers by an int that is small on some inputs only.
func (g *generator) scaledPixels() {
	t, narrow := g.integer(), pick(g, "uint8", "int8", "uint16", "int16")
	in, out := g.numbers("source", t, "in.N"), g.numbers("out", intType, "in.N")
	factor := pick(g, "u0", "u0<<14", "u1<<22-1", "-u0<<21", g.addMemory("factor", "int", "driver.Value[int](in)"))
	end := g.overCells(false)
	product := fmt.Sprintf("int(%s(%s[i])) * (%s)", narrow, in, factor)
	g.line("%s[i] = "+pick(g, "%s", "min(%s>>8, 255)", "int(float32(%s>>40))", "bit[int](%s%%4 == 0)")+"\n%s", out, product, end)
}

// transpose writes down columns what it reads along rows, or the other way round.
func (g *generator) transpose() {
	t, indices := g.number(), []string{"i*n2+j", "j*rows+i"}
	in, out, first := g.numbers("source", t, "in.N"), g.numbers("out", t, "in.N"), g.random.IntN(2)
	g.line("kiln.For2(rows, n2, func(i, j int) {")
	g.index("i")
	g.index("j")
	v := g.define(t, fmt.Sprintf("%s[%s]", in, indices[first]))
	g.line("%s[%s] += %s\n})", out, indices[1-first], g.formula(t, v))
}
