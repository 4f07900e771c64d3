package randkernel

import (
	"fmt"
	"slices"
)

// scratchScope has the slices and pointers that some code with allocations can see.
type scratchScope struct {
	sum             string
	t               *typ
	lists, pointers []string
	depth           int
	uniform         bool // all sizes are the same in all iterations, and nothing is kept
}

// allocations writes nested loops that make, append and keep memory for one another, and sums what is still there afterwards.
// No element is assigned once its slice may be shared, so the result does not depend on capacities.
func (g *generator) allocations() {
	s := scratchScope{sum: g.name("sum"), t: g.integer(), uniform: g.chance(30)}
	g.line("var %s %s", s.sum, s.t.name)
	g.scratchBlock(s)
	g.define(s.t, s.sum)
}

func (g *generator) scratchBlock(s scratchScope) {
	list, pointer := g.name("list"), g.name("pointer")
	g.line("%s, %s := []%s(nil), new(%[3]s)", list, pointer, s.t.name)
	s.lists, s.pointers = append(slices.Clip(s.lists), list), append(slices.Clip(s.pointers), pointer)
	for range 2 + g.random.IntN(3) {
		g.scratchStatement(s)
	}
	g.sumList(s, list)
	g.line("%s += *%s", s.sum, pointer)
}

func (g *generator) sumList(s scratchScope, list string) {
	g.line("for _, e := range %s {\n%s = %[2]s*3 + e\n}", list, s.sum)
}

func (g *generator) scratchStatement(s scratchScope) {
	to, from := pick(g, s.lists...), pick(g, s.lists...)
	value := func() string { return fmt.Sprintf("%s + %s", s.sum, g.leaf(s.t)) }
	g.choose(
		option{5, func() {
			made, size := g.name("made"), g.tripCount()
			if s.uniform {
				size = g.uniformly(g.anyInt) + " & 7"
			}
			if !g.inHelper && g.chance(60) {
				size += " + n%5" // whose range is not known
			}
			g.line("%s := make([]%s, max(%s, 0))", made, s.t.name, size)
			g.line("for slot := range %s {\nif slot%%3 != 1 {\n%[1]s[slot] = %s\n}\n}", made, value())
			if g.sumList(s, made); !s.uniform && g.chance(40) {
				g.line("%s = %s", to, made)
			}
		}},
		option{only(!s.uniform, 4), func() { g.line("%s = append(%[1]s, %s)", to, value()) }},
		option{only(!s.uniform, 1), func() { g.line("%s = append(%[1]s, %s, %s)", to, value(), value()) }},
		option{only(!s.uniform, 2), func() { g.line("%s = append(%[1]s, %s[:min(len(%[2]s), 3)]...)", to, from) }},
		option{only(!s.uniform, 2), func() { g.line("%s = %s[len(%[2]s)/2:len(%[2]s):len(%[2]s)]", to, from) }},
		option{only(!s.uniform, 2), func() {
			kept := g.name("kept")
			g.line("%s := %s\n%s = &%[1]s", kept, value(), pick(g, s.pointers...))
		}},
		option{2, func() { g.line("*%s += *%s + %s", pick(g, s.pointers...), pick(g, s.pointers...), value()) }},
		option{only(!s.uniform, 1), func() {
			g.line("%s = func() []%s {\nfor tries := 1; ; tries++ {\ntried := make([]%[2]s, tries)\ntried[tries-1] = %s", to, s.t.name, value())
			g.line("if tries > %s&3 {\nreturn tried\n}\n}\n}()", g.anyInt())
		}},
		option{only(s.depth > 0, 1), func() { g.line("if %s&3 == 0 {\n%s\n}", s.sum, pick(g, "break", "continue")) }},
		option{only(s.depth < 3, 6-s.depth), func() {
			g.line("for range %s & 3 {", g.anyInt())
			s.depth++
			g.scratchBlock(s)
			g.line("}")
		}},
	)
}
