package autodiff

import (
	"go/token"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/format/footprint"
)

// Feeds returns, for each class of fields, the classes whose derivatives would go straight into what a kernel
// writes to it. That is nil if derivatives may take a way that cannot be followed.
// The kernel was lowered with Options.Derive, and is left as if it had not been.
func Feeds(lowered *frontend.Result, fset *token.FileSet) (feeds []footprint.ClassSet) {
	d, f := &derivation{Result: lowered, fset: fset}, opt.Simplify(lowered.Func)
	_ = d.try(func() { feeds = d.analyse(canonical(d.withVariables(without(f, ir.Over, ir.Blame)))).feeds() })
	r := ir.NewRewriter(f)
	r.Visit = func(in *ir.Instr) bool {
		if in.Op.IsMark() {
			r.Bind(in.Results, r.Value(in.Args[0]))
		}
		return in.Op.IsMark()
	}
	lowered.Func = r.Run(f)
	return feeds
}

func (k *kernel) feeds() []footprint.ClassSet {
	sources := make([][]int, k.Footprint.Classes)
	for _, a := range k.accesses {
		if !a.isCell() || !a.reads || !a.AccessType().IsFloat() {
			continue
		}
		class := classOf(a.field)
		if a.writes {
			sources[class] = append(sources[class], k.node(a))
		}
		if len(a.Results) > 0 {
			sources[class] = append(sources[class], a.Result().ID)
		}
	}
	feeds := make([]footprint.ClassSet, len(sources))
	for class, nodes := range sources {
		reached := k.flows.reached(nodes)
		for _, a := range k.accesses {
			if a.isCell() && a.writes && reached[k.node(a)] {
				feeds[classOf(a.field)] |= footprint.ClassSetOf(class)
			}
		}
	}
	return feeds
}
