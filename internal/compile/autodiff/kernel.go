package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// kernel is a canonical function, and what is known of it.
type kernel struct {
	*derivation
	fn *ir.Func
	*analysis.Nesting

	// By the ID of an instruction:
	parallel []*ir.Instr // the outermost For around it
	accessOf []*access
	// By the ID of a value:
	active []bool // it has a derivative, and that is used

	pointers *analysis.PointsTo[*object]

	// flows leads from values, by their IDs, and from the nodes of writes to where their derivatives go.
	flows    graph
	accesses []*access
	objects  []*object
	// liberties are the fastmath flags that the function uses.
	liberties  ir.Flags
	numbers    *analysis.Numbering
	invariants map[*ir.Instr]func(*ir.Value) bool // by construct
}

func (d *derivation) analyse(f *ir.Func) *kernel {
	k := &kernel{
		derivation: d, fn: f, numbers: analysis.NewNumbering(), invariants: map[*ir.Instr]func(*ir.Value) bool{},
		Nesting:  analysis.NestingOf(f),
		parallel: make([]*ir.Instr, f.NumInstrs()),
		accessOf: make([]*access, f.NumInstrs()),
	}
	f.Body.Walk(func(in *ir.Instr) {
		k.liberties |= in.Flags & (ir.Fuse | ir.Approx)
		if around := k.Parent[in.ID]; around != nil {
			if k.parallel[in.ID] = k.parallel[around.ID]; k.parallel[in.ID] == nil && around.Op == ir.For {
				k.parallel[in.ID] = around
			}
		}
	})
	k.findAccesses()
	k.findActive()
	return k
}

func (k *kernel) isActive(v *ir.Value) bool { return k.active[v.ID] }

// scope returns the innermost loop or For around an instruction, or nil.
func (k *kernel) scope(in *ir.Instr) *ir.Instr {
	around := k.Parent[in.ID]
	for around != nil && around.Op != ir.Loop && around.Op != ir.For {
		around = k.Parent[around.ID]
	}
	return around
}

// isInside reports whether a value is made anew in each iteration of a construct.
func (k *kernel) isInside(v *ir.Value, construct *ir.Instr) bool {
	if v.IsConst() || v.Def == construct {
		return v.Param
	}
	around := k.Parent[v.Def.ID]
	for around != nil && around != construct {
		around = k.Parent[around.ID]
	}
	return around != nil
}

// space returns the iterations of a loop or For.
func (k *kernel) space(loop *ir.Instr) analysis.Space {
	if k.invariants[loop] == nil {
		k.invariants[loop] = analysis.Invariants(func(v *ir.Value) bool { return k.isInside(v, loop) }, (*ir.Instr).IsRepeatable)
	}
	return analysis.Space{For: loop, Numbers: k.numbers, IsInvariant: k.invariants[loop]}
}

func (k *kernel) isInvariant(v *ir.Value, loop *ir.Instr) bool { return k.space(loop).IsInvariant(v) }

func (k *kernel) hasInvariantArgs(in, construct *ir.Instr) bool {
	return !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !k.isInvariant(v, construct) })
}

// isCertain reports whether an instruction runs whenever the construct around it does, and that is a For or a loop that has passed its test.
func (k *kernel) isCertain(in *ir.Instr) bool {
	around := k.Parent[in.ID]
	if around.Op != ir.For && around.Op != ir.Loop {
		return false
	}
	body := around.Regions[0].Instrs
	exits := (&ir.Region{Instrs: body[:slices.Index(body, in)]}).Find(func(in *ir.Instr) bool { return in.Op == ir.Break && in.Target == around })
	return len(exits) == 0 || around.Op == ir.Loop && len(around.Jumps) == 1
}

// isForeseen reports whether an invariant can be computed before a For that has some iteration. The For's own indices count too.
func (k *kernel) isForeseen(v *ir.Value, loop *ir.Instr) bool {
	seen := map[*ir.Value]bool{}
	var isRisky func(v *ir.Value) bool
	isRisky = func(v *ir.Value) bool {
		if seen[v] || v.Def == loop || !k.isInside(v, loop) {
			return false
		}
		seen[v] = true
		in := v.Def
		safe := in.Op.IsPure() || in.Op.OnField() && !k.isInside(in.Args[0], loop) || k.Parent[in.ID] == loop && k.isCertain(in)
		return !safe || slices.ContainsFunc(in.Args, isRisky)
	}
	return !isRisky(v)
}

// operands visits what a value is computed from, other than memory.
func (k *kernel) operands(v *ir.Value, visit func(*ir.Value)) {
	switch {
	case v.IsConst():
	case len(v.Def.Regions) > 0:
		k.Sources(v, visit)
	default:
		for _, arg := range v.Def.Args {
			visit(arg)
		}
	}
}

// eachValue visits all results and parameters.
func (k *kernel) eachValue(visit func(*ir.Value)) {
	k.fn.Body.Walk(func(in *ir.Instr) {
		for _, v := range in.Params {
			visit(v)
		}
		for _, v := range in.Results {
			visit(v)
		}
	})
}

// graph has the edges out of each node.
type graph [][]int

func (g graph) link(from, to int) { g[from] = append(g[from], to) }

func (g graph) reversed() graph {
	r := make(graph, len(g))
	for from, edges := range g {
		for _, to := range edges {
			r.link(to, from)
		}
	}
	return r
}

// reached marks the nodes that lie on a path from one of the given ones.
func (g graph) reached(work []int) []bool {
	marked := make([]bool, len(g))
	for work = slices.Clone(work); len(work) > 0; {
		node := work[len(work)-1]
		if work = work[:len(work)-1]; !marked[node] {
			marked[node] = true
			work = append(work, g[node]...)
		}
	}
	return marked
}
