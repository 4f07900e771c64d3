package frontend

import (
	"go/token"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// checkNesting refuses a field's For that can run inside itself. Each level would need a list of its active cells.
func (l *lowerer) checkNesting(f *ir.Func) {
	graph := analysis.CallGraphOf(f)
	for _, group := range graph.Groups {
		for _, loop := range graph.RecursiveFors(group) {
			if loop.FieldOver() != nil {
				l.at = token.Pos(loop.Pos)
				l.refuse("use kiln.For over its shape, or recurse before or after the For", "a field's For cannot run inside itself")
			}
		}
	}
}
