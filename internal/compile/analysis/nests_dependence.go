package analysis

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Conditions say when none of a Nest's checks fails, and no order that it has given up matters. No axis may be empty either.
type Conditions struct {
	Tests []*ir.Value // do not vary, and are true
	// Natural polynomials are neither negative nor near wrapping, anywhere in the box.
	Natural []Polynomial
	Apart   [][2]*Access // have no byte in common, over the whole box
	Spread  []Spread
	// Within lists the loads that must stay in their roots' memory, as they are also made where the For would not.
	Within []*Access
	// Everywhere lists values that are true all over the box. Their loads are safe once the other conditions hold.
	Everywhere []*ir.Value
}

// Spread says that no two points that differ only along some axes come within Width bytes of each other.
type Spread struct {
	Place Polynomial
	Width int64
	Axes  []*Axis
	// Mirrored holds two of the axes, or nothing. Each of them is taken to be as long as the other too.
	Mirrored []*Axis
}

// maxModest bounds the constants of conditions, and how far below zero a counter or a compared value may be.
const maxModest = 1 << 40

// maxApart bounds the tests for overlap.
const maxApart = 128

func (n *Nest) modest(v *ir.Value) {
	n.Natural = append(n.Natural, n.Of(v).Plus(Constant(maxModest), 1))
}

// margin returns what is natural where a comparison of modest numbers has the given value.
func (n *Nest) margin(less *ir.Value, holds bool) Polynomial {
	x, y := n.Of(less.Arg(0)), n.Of(less.Arg(1))
	if holds {
		return y.Plus(x, -1).Plus(Constant(1), -1)
	}
	return x.Plus(y, -1)
}

// require adds conditions under which cond always has the given value, if it can.
func (n *Nest) require(cond *ir.Value, holds bool) bool {
	switch op := cond.Op(); {
	case n.Varies(cond) == 0:
		if !holds {
			cond = made(ir.Not, ir.Bool, cond)
		}
		n.Tests = append(n.Tests, cond)
		return true
	case op == ir.Not:
		return n.require(cond.Arg(0), !holds)
	case op != ir.ULt && op != ir.SLt || cond.Arg(0).Type != ir.I64:
		return false
	}
	lower := cond.Arg(1)
	if holds {
		lower = cond.Arg(0)
	}
	for _, p := range []Polynomial{n.Of(lower), n.margin(cond, holds)} {
		p, _ = n.confine(p)
		n.Natural = append(n.Natural, p)
	}
	return true
}

func (a *Access) sharesCell(b *Access) bool {
	return a.Root == b.Root && a.Value.Type == b.Value.Type && maps.Equal(a.Place, b.Place)
}

// forward replaces loads by what was stored, and makes carries of the cells that the rounds store to.
func (n *Nest) forward() bool {
	var outputs Axes
	for _, a := range n.Outputs {
		if n.Fold == nil || a != n.Fold.Rows {
			outputs |= a.Bit
		}
	}
	isStore := func(a *Access) bool { return a.in.Op == ir.Store }
	for _, a := range slices.Backward(n.accesses) {
		if isStore(a) && !slices.ContainsFunc(n.Stores, a.sharesCell) {
			n.Stores = slices.Insert(n.Stores, 0, a)
		}
		if isStore(a) && (a.guards != n.guarded || n.Varies(a.Offset)|n.Varies(a.Root)&^Memory != outputs) {
			return false
		}
	}
	for i, last := range n.Stores {
		cell := slices.DeleteFunc(slices.Clone(n.accesses), func(a *Access) bool { return !last.sharesCell(a) })
		final := *last
		if final.Value = n.forwardCell(cell); final.Value == nil {
			return false
		}
		n.Stores[i] = &final
	}
	for _, a := range n.accesses {
		if !isStore(a) && n.same[a.Value] == nil {
			n.Loads = append(n.Loads, a)
		}
	}
	n.forget()
	return len(n.Stores) > 0
}

// forwardCell follows the accesses to one place, and returns what they leave there, or nil.
func (n *Nest) forwardCell(cell []*Access) (held *ir.Value) {
	inRounds := func(a *Access) bool { return a.depth > 0 }
	start := slices.IndexFunc(cell, inRounds)
	if !slices.ContainsFunc(cell, func(a *Access) bool { return a.in.Op == ir.Store && a.When == nil }) {
		return nil
	}
	for i, a := range cell {
		if inRounds(a) && a.depth < len(n.Rounds) {
			return nil
		}
		if i == start {
			if held == nil {
				early := *a
				early.Value, early.When, early.Reach = made(ir.Load, a.Value.Type, a.Root, a.Offset), nil, a.Place
				held, n.Loads = early.Value, append(n.Loads, &early)
			}
			n.Carries = append(n.Carries, Carry{Value: n.symbol(held.Type, Carried), First: held})
			held = n.Carries[len(n.Carries)-1].Value
		}
		switch {
		case a.in.Op == ir.Load && held != nil:
			n.same[a.Value] = held
		case a.When != nil:
			held = made(ir.Select, held.Type, a.When, a.Value, held)
		default:
			held = a.Value
		}
		if inRounds(a) && (i+1 == len(cell) || !inRounds(cell[i+1])) {
			carry := &n.Carries[len(n.Carries)-1]
			carry.Next, held = held, carry.Value
		}
	}
	return held
}

// separate is the dependence test. Iterations of the For that meet would race, so only the order within one matters.
func (n *Nest) separate(aliasing Aliasing) {
	if !n.isBox() {
		n.Within = slices.DeleteFunc(slices.Clone(n.Loads), func(a *Access) bool {
			return n.Varies(a.Value) == 0 || a.When != nil && len(n.Predicates) == 0 && n.Triangle == nil && n.Fold == nil
		})
	}
	early := slices.IndexFunc(n.accesses, func(a *Access) bool { return a.in.Op == ir.Store })
	if len(n.serial) == 0 && !slices.ContainsFunc(n.accesses[early:], func(a *Access) bool { return a.in.Op == ir.Load || a.depth > 0 }) {
		return
	}
	for i, store := range n.Stores {
		spread, lowest := Spread{Place: store.Place, Width: store.Size(), Axes: n.serial}, int64(0)
		for j, other := range slices.Concat(n.Stores, n.Loads) {
			gap, beside := store.Place.Gap(other.Place)
			beside = beside && store.Root == other.Root && isSmall(gap) && (gap >= store.Size() || -gap >= other.Size())
			switch {
			case store.sharesCell(other), other.in.Flags&ir.Fixed != 0, !aliasing.MayShare(store.Root, other.Root):
			case beside:
				spread.Width = max(spread.Width+lowest, gap+other.Size()) - min(lowest, gap)
				lowest = min(lowest, gap)
			case j < i, j < len(n.Stores) && n.mirrors(store, other), n.readsInPlace(store, other):
			case n.Varies(store.Root)|n.Varies(other.Root) != 0 && n.isShared(other):
			default:
				n.Apart = append(n.Apart, [2]*Access{store, other})
			}
		}
		n.Spread = append(n.Spread, spread)
	}
}

// mirrors adds a condition for a store to the transposed place, as in c[j][i] = c[i][j], and reports whether it is one.
// Within an iteration of the For the two then meet on the diagonal alone, where their order is kept.
func (n *Nest) mirrors(store, mirror *Access) bool {
	first := slices.IndexFunc(n.accesses, mirror.sharesCell)
	if store.Root != mirror.Root || store.Size() != mirror.Size() || n.accesses[first].in != mirror.in || n.accesses[first].depth > 0 ||
		slices.ContainsFunc(n.accesses[first:], store.sharesCell) {
		return false
	}
	for _, p := range n.Outputs {
		for _, q := range n.Outputs {
			if !p.Serial && p != q && maps.Equal(n.Swap(store.Place, p.Index, q.Index), mirror.Place) {
				axes := slices.DeleteFunc(slices.Clone(n.Outputs), func(a *Axis) bool { return !a.Serial && a != p && a != q })
				n.Spread = append(n.Spread, Spread{store.Place, store.Size(), axes, []*Axis{p, q}})
				return true
			}
		}
	}
	return false
}

func (n *Nest) isFixed(p Polynomial) bool { return len(n.Variables(p)) == 0 }

// Variables returns the atoms of a polynomial that vary, in a fixed order.
func (n *Nest) Variables(p Polynomial) (variables []*ir.Value) {
	for _, m := range p.Monomials() {
		for _, atom := range n.Factors(m) {
			if n.Varies(atom) != 0 && !slices.Contains(variables, atom) {
				variables = append(variables, atom)
			}
		}
	}
	return variables
}

// IsLinear reports whether a polynomial is a sum of indices, each times a fixed stride. With clamps, their least and greatest count too.
func (n *Nest) IsLinear(p Polynomial, clamps int) bool {
	variables := n.Variables(p)
	for _, v := range variables {
		stride, _ := n.Divide(p, v)
		isIndex := v.ID < 0 && v.Op() == ir.Invalid && n.Varies(v) < Memory
		isClamp := func() bool {
			return (v.Op() == ir.SMin || v.Op() == ir.SMax) && n.IsLinear(n.Of(v.Arg(0)), clamps-1) && n.IsLinear(n.Of(v.Arg(1)), clamps-1)
		}
		if !n.isFixed(stride) || !isIndex && (clamps == 0 || !isClamp()) {
			return false
		}
	}
	c, _ := p.Int()
	return len(variables) <= maxAxes && -2*maxModest < c && c < 2*maxModest
}

// isLinear reports whether a client can test the conditions, and compute every value.
func (n *Nest) isLinear() bool {
	const clamps = 2
	ok := n.axes <= maxAxes && (len(n.Widths) == 0 || n.isBox())
	for _, p := range n.Natural {
		ok = ok && n.IsLinear(p, clamps)
	}
	for _, p := range n.Predicates {
		ok = ok && n.IsLinear(p, 0)
	}
	for _, a := range n.Outputs {
		ok = ok && n.IsLinear(n.Of(a.End), 0) && !slices.ContainsFunc(n.Variables(n.Of(a.End)), func(v *ir.Value) bool { return !n.precedes(v, a) })
	}
	for _, a := range slices.Concat(n.Stores, n.Loads) {
		ok = ok && n.hasRoot(a) && n.IsLinear(a.Place, clamps) && n.IsLinear(a.Reach, clamps)
	}
	for _, a := range n.Stores {
		ok = ok && n.IsLinear(a.Place, 0) && n.Varies(a.Value)&(opaque|n.roundBits()) == 0
	}
	for _, p := range n.Predicates {
		ok = ok && !slices.ContainsFunc(n.Variables(p), func(v *ir.Value) bool { return n.Varies(v)&n.roundBits() != 0 })
	}
	for _, a := range n.Within {
		ok = ok && HasSize(a.Root) && n.IsOutside(a.Root)
	}
	for _, c := range n.Carries {
		ok = ok && n.Varies(c.First)&(opaque|Carried|n.roundBits()) == 0 && n.Varies(c.Next)&opaque == 0
	}
	return ok && len(n.Apart) <= maxApart
}

func (n *Nest) precedes(index *ir.Value, a *Axis) bool {
	return slices.ContainsFunc(n.Outputs[:slices.Index(n.Outputs, a)], func(b *Axis) bool { return b.Index == index })
}

func (n *Nest) roundBits() (bits Axes) {
	for _, a := range n.Rounds {
		bits |= a.Bit
	}
	return bits
}
