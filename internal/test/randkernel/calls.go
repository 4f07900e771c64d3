package randkernel

import (
	"fmt"
	"strings"
)

// CallSeeds is the seed after which all helpers recurse. So every type and statement meets a call that stays one.
const CallSeeds = 1_000_000

// declareRecursive declares a helper whose body runs at each level of a recursion, before or after the call of the next.
func (g *generator) declareRecursive(f *function, signature, body string) {
	var names []string
	for _, p := range f.parameters {
		names = append(names, p.name)
	}
	arguments := strings.Join(names, ", ")
	next := fmt.Sprintf("%sDown(levels-1, %s)", f.name, arguments)
	own := fmt.Sprintf("own := func() %s {\n%s\n}", f.result.name, body)
	steps := pick(g, "first := own()\nsecond := "+next, "first := "+next+"\nsecond := own()")
	g.declare("func %sDown(levels int, %s {\n%s\nif levels == 0 {\nreturn own()\n}\n%s\nreturn either(levels == 2, first, second)\n}",
		f.name, signature[1:], own, steps)
	g.scope = scope{inHelper: true, nesting: 2, variables: f.parameters}
	g.declare("func %s%s {\nreturn %[1]sDown(int(%[3]s)&3, %[4]s)\n}", f.name, signature, g.expression(g.digest, 1), arguments)
}
