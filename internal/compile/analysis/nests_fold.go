package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Fold describes a loop around the rounds that takes in their results one after another, as a search for the nearest point does.
// Its axis is among the outputs, but the stores are made once, after it.
type Fold struct {
	Rows  *Axis
	Folds []Carry
}

// startsSums reports whether a loop carries values of its own around another loop, which it hands none of them.
func startsSums(loop *countedLoop) bool {
	inner := loop.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop })
	isCarried := func(v *ir.Value) bool { return v != loop.param && slices.Contains(loop.Params, v) }
	return len(loop.Params) > 1 && len(inner) > 0 && !slices.ContainsFunc(inner, func(in *ir.Instr) bool { return slices.ContainsFunc(in.Args, isCarried) })
}

func (n *Nest) walkFold(loop *countedLoop) (whyNot string) {
	if loop.Regions[0].Has(ir.Store) {
		return storesAndCarries
	}
	n.Fold = &Fold{Rows: n.axisOf(loop)}
	n.Outputs = slices.Insert(n.Outputs, 0, n.Fold.Rows)
	for i, param := range loop.Params {
		if param == loop.param {
			continue
		}
		n.same[param] = n.symbol(param.Type, Folded)
		n.Fold.Folds = append(n.Fold.Folds, Carry{Value: n.same[param], First: loop.Args[i], Next: loop.Regions[0].Last().Args[i]})
		for r, result := range loop.Results {
			if loop.Jumps[0].Args[r] == param {
				n.same[result] = n.same[param]
			}
		}
	}
	n.folding = true
	defer func() { n.folding = false }()
	return n.walk(loop.body, loop.Instr)
}

// canFold reports whether the rounds are free of the fold, and the stores of the rounds.
func (n *Nest) canFold() bool {
	if n.Fold == nil {
		return true
	}
	ok, inner := len(n.Predicates) == 0, Carried|n.Fold.Rows.Bit
	for _, c := range n.Carries {
		ok = ok && (n.Varies(c.First)|n.Varies(c.Next))&Folded == 0
	}
	for _, c := range n.Fold.Folds {
		ok = ok && n.Varies(c.First)&(opaque|inner) == 0 && n.Varies(c.Next)&(opaque|n.roundBits()) == 0
	}
	return ok && !slices.ContainsFunc(n.Stores, func(a *Access) bool { return n.Varies(a.Value)&inner != 0 })
}
