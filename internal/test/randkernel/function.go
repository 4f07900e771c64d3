package randkernel

import (
	"fmt"
	"slices"
	"strings"
)

// function is a helper or a closure.
type function struct {
	name       string
	parameters []*variable
	result     *typ
	pure       bool // it may be called within an expression
	size       int  // in statements, which each call adds to the kernel
}

func (g *generator) newFunction(name string) (f *function, signature string) {
	f = &function{name: name, result: pick(g, g.types...), pure: true}
	var texts []string
	for range 1 + g.random.IntN(2) {
		p := &variable{name: g.name("x"), typ: pick(g, g.types...), writable: true}
		star := ""
		if g.chance(15) {
			p.shape, f.pure, star = pointer, false, "*"
		}
		f.parameters, texts = append(f.parameters, p), append(texts, p.name+" "+star+p.typ.name)
	}
	return f, fmt.Sprintf("(%s) %s", strings.Join(texts, ", "), f.result.name)
}

func (g *generator) functionBody(f *function) {
	budget := g.budget
	g.variables = append(slices.Clone(g.variables), f.parameters...)
	g.block(func() { g.statements(3) })
	g.leave()
	f.size = budget - g.budget
}

func (g *generator) declareHelper() {
	f, signature := g.newFunction(g.globalName("helper"))
	g.scope, g.budget = scope{inHelper: true, nesting: 2, variables: g.globals}, 3
	g.leave = func() {
		if f.result.isNumber() {
			g.line("return %s + %s(h)", g.expression(f.result, 1), f.result.name)
		} else {
			g.line("return either(h&1 == 0, %s, %s)", g.expression(f.result, 1), g.leaf(f.result))
		}
	}
	g.line("var h %s", g.digest.name)
	g.functionBody(f)
	if body := strings.Join(g.lines, "\n"); g.seed > CallSeeds {
		g.declareRecursive(f, signature, body)
	} else {
		g.declare("func %s%s {\n%s\n}", f.name, signature, body)
	}
	g.scope, g.helpers = scope{}, append(g.helpers, f)
}

func (g *generator) defineClosure() {
	if g.nesting < 3 && g.chance(30) {
		g.repeatAround(func() { g.statements(3) })
		return
	}
	f, signature := g.newFunction(g.name("closure"))
	f.pure = false
	g.line("%s := func%s {", f.name, signature)
	g.withinClosure(func() { g.line("return %s", g.expression(f.result, 1)) }, func() {
		g.nesting = max(g.nesting, 2) // it may be called within loops
		g.functionBody(f)
	})
	g.line("}")
	g.closures = append(g.closures, f)
	g.callAlone(f)
}

// repeatAround writes a loop whose body is a function.
func (g *generator) repeatAround(body func()) {
	index := &variable{name: g.name("k"), typ: intType, below: 8}
	g.line("repeat(%s, func(%s int) {", g.tripCount(), index.name)
	g.withinClosure(func() { g.line("return") }, func() {
		g.nesting++
		g.variables = append(slices.Clone(g.variables), index)
		g.block(body)
	})
	g.line("})")
}

func (g *generator) withinClosure(leave, body func()) {
	outer := g.scope
	g.loops, g.leave = nil, leave
	body()
	outer.lines = g.lines
	g.scope = outer
}

func (g *generator) pureHelper(result *typ) *function {
	for _, f := range g.helpers {
		if f.pure && f.result == result && g.budget >= f.size {
			return f
		}
	}
	return nil
}

// call returns a call of f, after declaring any variable that it needs to point at.
func (g *generator) call(f *function) string {
	g.budget -= f.size
	var arguments []string
	for _, p := range f.parameters {
		if p.shape == plain {
			arguments = append(arguments, g.expression(p.typ, 1))
			continue
		}
		target, ok := g.place(p.typ, writing)
		if !ok {
			target = g.define(p.typ, g.leaf(p.typ)).name
		}
		arguments = append(arguments, "&"+target)
	}
	return fmt.Sprintf("%s(%s)", f.name, strings.Join(arguments, ", "))
}

// callAlone makes a call a statement of its own, since Go leaves open
// whether the rest of an expression sees a call's side effects.
func (g *generator) callAlone(f *function) { g.define(f.result, g.call(f)) }

func (g *generator) callStatement() { g.callAlone(pick(g, slices.Concat(g.closures, g.helpers)...)) }
