package analysis

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Triangle describes rounds whose range moves with one of the outputs, as in a triangular product or solve.
type Triangle struct {
	Rows *Axis
	// The index of the rounds goes from From up to their End.
	From *ir.Value
	// InPlace lists the loads that read, in each round, the cell that one of the rows stores to. The rows then have an order.
	InPlace []*ir.Value
	// Recurs tells that those rows are the earlier ones. Diagonal is then the index of the round that reads a row's own cell.
	Recurs   bool
	Diagonal Polynomial
}

// walkTriangle follows the outermost loop of the rounds, whose length varies.
func (n *Nest) walkTriangle(loop *countedLoop) (whyNot string) {
	a, t := n.axisOf(loop), &Triangle{From: number(0)}
	if !n.isFixed(a.first) {
		if t.From = loop.first; !n.fromZero(a, loop) {
			return hasLoop
		}
	}
	variables := slices.Compact(slices.Concat(n.Variables(a.first), n.Variables(a.limit)))
	i := slices.IndexFunc(n.Outputs, func(b *Axis) bool { return b.Index == variables[0] })
	if len(n.Rounds) > 0 || n.Fold != nil || len(variables) > 1 || i < 0 || !n.IsLinear(a.first, 0) || !n.IsLinear(a.limit, 0) {
		return hasLoop
	}
	t.Rows, n.Triangle, n.Rounds = n.Outputs[i], t, []*Axis{a}
	return n.walkRounds(loop)
}

// readsInPlace reports whether a load reads what the triangle's other rows store: only the earlier ones, or only the later.
func (n *Nest) readsInPlace(store, load *Access) bool {
	t := n.Triangle
	if t == nil || len(n.Stores) > 1 || !slices.Equal(n.serial, []*Axis{t.Rows}) || load.depth == 0 || load.in.Op != ir.Load ||
		load.Root != store.Root || load.Value.Type != store.Value.Type {
		return false
	}
	row, round := t.Rows, n.Rounds[0]
	stride, _ := n.Divide(store.Place, row.Index)
	apart := round.counter.Plus(row.counter, -1)
	if gap, ok := stride.Times(apart); !ok || !maps.Equal(store.Place.Plus(gap, row.step), load.Place) {
		return false
	}
	for end, counter := range []Polynomial{round.first, round.limit.Plus(Constant(round.step), -1)} {
		// All rounds lie on this side of that counter, in the order of the rows.
		side := round.step * row.step * int64(1-2*end)
		distance, ok := row.counter.Gap(counter)
		if !ok || !isSmall(distance) {
			continue
		}
		if distance *= side * row.step; distance > 0 || distance == 0 && side > 0 && n.storesOnlyLast(store) {
			t.InPlace, t.Recurs, t.Diagonal = append(t.InPlace, load.Value), side < 0, n.Of(round.Index).Plus(apart, -round.step)
			return true
		}
	}
	return false
}

// storesOnlyLast reports whether a cell keeps its old value through the rounds.
func (n *Nest) storesOnlyLast(store *Access) bool {
	first := slices.IndexFunc(n.accesses, func(a *Access) bool { return a.in.Op == ir.Store })
	return !slices.ContainsFunc(n.accesses[first:], func(a *Access) bool { return a.depth > 0 }) && store.depth == 0
}
