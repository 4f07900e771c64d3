package randkernel

import (
	"fmt"
	"strings"
)

// DispatchSeeds is the seed after which, up to CallSeeds, kernels choose their callees at run time.
const DispatchSeeds = 500_000

func (g *generator) dispatches() bool { return g.seed > DispatchSeeds && g.seed <= CallSeeds }

// implementer is a struct with one member, and the method of an interface.
type implementer struct {
	name    string
	member  *typ
	pointer bool // the interface holds a pointer to it
}

func (m implementer) of(value string) string {
	if m.pointer {
		return fmt.Sprintf("&%s{%s}", m.name, value)
	}
	return fmt.Sprintf("%s{%s}", m.name, value)
}

// declareInterface returns the names of an interface and of its method, which takes and gives a t.
func (g *generator) declareInterface(t *typ) (name, method string, all []implementer) {
	name, method = g.globalName("Rule"), g.globalName("apply")
	g.declare("type %s interface{ %s(%s) %[3]s }", name, method, t.name)
	outer := g.scope
	for range 2 + g.random.IntN(2) {
		m := implementer{g.globalName("Case"), pick(g, g.types...), g.chance(50)}
		g.scope = scope{inHelper: true, nesting: 2, variables: []*variable{{name: "x", typ: t}, {name: "r.m", typ: m.member}}}
		receiver := m.name
		if m.pointer && g.chance(70) {
			receiver = "*" + receiver
		}
		g.declare("type %s struct{ m %s }", m.name, m.member.name)
		g.declare("func (r %s) %s(x %s) %[3]s { return %s }", receiver, method, t.name, g.expression(t, 2))
		all = append(all, m)
	}
	g.scope = outer
	return name, method, all
}

// dispatch calls a method of an interface that the kernel makes, or takes from a ring that the host has made.
func (g *generator) dispatch() {
	t, rule := g.number(), g.name("rule")
	name, method, all := g.declareInterface(t)
	made := func() string { m := pick(g, all...); return m.of(g.leaf(m.member)) }
	if g.chance(50) {
		g.line("var %s %s = %s", rule, name, made())
	} else {
		link, ring := g.globalName("Link"), g.globalName("ring")
		var links []string
		for i, m := range all {
			links = append(links, "{rule: "+m.of(fmt.Sprintf("driver.Constant[%s](%d)", m.member.name, g.seed+i))+"}")
		}
		g.declare("type %s struct {\nnext *%[1]s\nrule %s\n}", link, name)
		g.declare("var %s = func() *%s {\nall := []%[2]s{%s}\nfor i := range all {\nall[i].next = &all[(i+1)%%len(all)]\n}\nreturn &all[0]\n}()",
			ring, link, strings.Join(links, ", "))
		g.line("%sAt := %s\nfor range %s {\n%[1]sAt = %[1]sAt.next\n}\n%[1]s := %[1]sAt.rule", rule, ring, g.tripCount())
	}
	if g.chance(70) {
		g.line("if %s {\n%s = %s\n}", g.condition(1), rule, made())
	}
	g.define(t, fmt.Sprintf("%s.%s(%s)", rule, method, g.expression(t, 1)))
	if m := pick(g, all...); g.chance(40) {
		held := strings.NewReplacer("&", "*", "{}", "").Replace(m.of(""))
		v := g.define(m.member, g.leaf(m.member))
		g.line("if held, ok := %s.(%s); ok {\n%s = held.m\n}", rule, held, v.name)
	}
}

// chooseFunction calls one of some closures, which a branch or an index picks.
func (g *generator) chooseFunction() {
	t, name := g.number(), g.name("chosen")
	literal := func() (text string) {
		g.withinClosure(nil, func() {
			x := &variable{name: g.name("x"), typ: t}
			g.variables = append(g.variables[:len(g.variables):len(g.variables)], x)
			text = fmt.Sprintf("func(%s %s) %[2]s { return %s }", x.name, t.name, g.expression(t, 2))
		})
		return text
	}
	if g.chance(50) {
		g.line("%s := %s", name, literal())
		g.line("if %s {\n%s = %s\n}", g.condition(1), name, literal())
	} else {
		g.line("%s := [...]func(%s) %[2]s{%s, %s}[%s&1]", name, t.name, literal(), literal(), g.anyInt())
	}
	g.define(t, fmt.Sprintf("%s(%s)", name, g.expression(t, 1)))
}
