package analysis

import "github.com/kiln/kiln/internal/compile/ir"

// Recurses reports whether a function can be called while it runs. Nothing else can, such as a span.
func (g *CallGraph) Recurses(fn *ir.Instr) bool {
	return g.GroupOf(fn) != nil && g.GroupOf(fn).Recursive
}

// Together reports whether two functions are in one recursive group.
func (g *CallGraph) Together(fn, other *ir.Instr) bool {
	return g.Recurses(fn) && g.GroupOf(fn) == g.GroupOf(other)
}
