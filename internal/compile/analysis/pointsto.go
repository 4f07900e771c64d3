package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Heap tells PointsTo what the IR does not: the objects that pointers can lead to, and how the caller's hang together.
// Kernels store pointers only in their own variables, so those in the caller's memory lead to none of them.
type Heap[O comparable] struct {
	// Root returns the object of a Local, Alloc, Args or Global, or the zero O to leave it out.
	Root func(in *ir.Instr) O
	// Period returns the distance between offsets that are as good as the same. That is 0 if none are, and 1 if all are.
	Period func(o O) int64
	// Follow visits the objects that a load from one of the caller's may give a pointer to the start of.
	Follow func(o O, at Offsets, load *ir.Instr, visit func(O))
	// Spend is called for each step of work. It may panic.
	Spend func()
	// Clamped tells that no index of an element that holds pointers comes into range by wrapping around.
	Clamped bool
	// Filters has what else is known of some results of Builder.Copy.
	Filters map[*ir.Value]Filter[O]
}

// Filter tells that a pointer leads only into objects that one of some others leads into, or that pass a test.
type Filter[O comparable] struct {
	Among []*ir.Value
	Or    func(O) bool
}

// PointsTo has the objects that each pointer of a function may lead to, and at which offsets.
// It is an inclusion-based analysis that ignores the order of instructions and where a call comes from, and tells a variable's members apart.
type PointsTo[O comparable] struct {
	heap      Heap[O]
	nodes     map[*ir.Value]*node[O]
	variables map[O]*variable[O]
	pending   []arrival[O]
	functions map[int]*ir.Instr
}

// variable has the pointers that one holds. Accesses at offsets that are not constant are in spread too.
type variable[O comparable] struct {
	slots       map[access]*node[O]
	all, spread []access
}

// access is the offsets of a load or store. At a single offset the two are the same.
type access struct {
	Offsets
	store bool
}

// node is the set of places that a pointer may point at. It has one run of
// offsets per object, so that each entry changes only a few times.
type node[O comparable] struct {
	objects []O // in order of arrival, so that answers are deterministic
	offsets map[O]growing

	flows, loads, stores []edge[O]
	gates                []*gate[O]
}

// gate is a flow with a Filter.
type gate[O comparable] struct {
	from, among, to *node[O]
	or              func(O) bool
}

type growing struct {
	Offsets
	changes int
}

// exactChanges is how often an entry grows before it is widened. A pointer that takes
// turns at a few members of a struct then leads to no others, and one that steps along stops changing.
const exactChanges = 6

// edge ties a pointer, with an offset added, to another.
type edge[O comparable] struct {
	other  *node[O]
	offset *ir.Value
	load   *ir.Instr
}

type arrival[O comparable] struct {
	at     *node[O]
	object O
}

// TracePointers analyses a function whose addresses are not yet integers or vectors.
func TracePointers[O comparable](f *ir.Func, heap Heap[O]) *PointsTo[O] {
	p := &PointsTo[O]{heap: heap, nodes: map[*ir.Value]*node[O]{}, variables: map[O]*variable[O]{}, functions: f.FunctionsByNumber()}
	f.Body.Walk(p.constrain)
	for len(p.pending) > 0 {
		next := p.pending[0]
		p.pending = p.pending[1:]
		p.propagate(next.at, next.object)
	}
	return p
}

// Of returns the objects that a value may point into, in an order that the function alone decides. The caller must not change the list.
func (p *PointsTo[O]) Of(v *ir.Value) []O {
	if n := p.nodes[v]; n != nil {
		return n.objects
	}
	return nil
}

// MayOverlap reports whether two accesses may touch one byte, in any two iterations. Different objects do so only if both are shared.
func (p *PointsTo[O]) MayOverlap(a, b *ir.Instr, shared func(O) bool) bool {
	x, y := a.Args[0], b.Args[0]
	if x == y && (x.IsLocal() || x.IsExternal() || OffsetsMeet(a, b)) {
		return OffsetsMeet(a, b)
	}
	return slices.ContainsFunc(p.Of(x), func(o O) bool {
		return slices.ContainsFunc(p.Of(y), func(other O) bool {
			if o != other {
				return shared(o) && shared(other)
			}
			at := p.nodes[x].offsets[o]
			_, bridged := Offsets{at.first - at.last, at.last - at.first, at.step}.Within(gaps(a, b)) // by two values of the root
			return x != y || bridged || p.heap.Period(o) != 0
		})
	})
}

// OffsetsMeet reports whether two accesses may touch one byte if their roots are equal, whatever values their offsets take.
func OffsetsMeet(a, b *ir.Instr) bool {
	least, most := gaps(a, b)
	return least <= 0 && 0 <= most
}

// gaps bounds how far the root of b must lie past that of a for the two to meet.
func gaps(a, b *ir.Instr) (least, most int64) {
	bytes := func(in *ir.Instr) (first, last int64) {
		r := in.Args[1].Range
		return min(max(r.Min, -huge), huge), min(max(r.Max, -huge), huge) + in.AccessType().Size() - 1
	}
	aFirst, aLast := bytes(a)
	bFirst, bLast := bytes(b)
	return aFirst - bLast, aLast - bFirst
}

func (p *PointsTo[O]) of(v *ir.Value) *node[O] {
	if p.nodes[v] == nil {
		p.nodes[v] = &node[O]{}
	}
	return p.nodes[v]
}

func (p *PointsTo[O]) constrain(in *ir.Instr) {
	switch in.Op {
	case ir.Local, ir.Alloc, ir.Args, ir.Global:
		var none O
		o := p.heap.Root(in)
		if o != none {
			p.add(p.of(in.Result()), o, Exactly(0))
		}
		if in.Op == ir.Local || in.Op == ir.Alloc {
			p.variables[o] = &variable[O]{}
		}
	case ir.Field, ir.Cell:
		p.copy(in.Args[:1], in.Results)
	case ir.Select:
		if filter, ok := p.heap.Filters[in.Result()]; ok {
			g := &gate[O]{p.of(in.Args[1]), &node[O]{}, p.of(in.Result()), filter.Or}
			g.from.gates, g.among.gates = append(g.from.gates, g), []*gate[O]{g}
			for _, v := range filter.Among {
				p.flow(p.of(v), g.among, nil)
			}
			return
		}
		p.copy(in.Args[1:2], in.Results)
		p.copy(in.Args[2:], in.Results)
	case ir.Loop:
		if p.copy(in.Args, in.Params); in.Regions[0].Last().Op == ir.Continue {
			p.copy(in.Regions[0].Last().Args, in.Params)
		}
	case ir.PtrAdd:
		p.flow(p.of(in.Args[0]), p.of(in.Result()), in.Args[1])
	case ir.Break:
		p.copy(in.Args, in.Target.Results)
	case ir.Call:
		fn := p.functions[in.Callee()]
		p.copy(in.CallArgs(), fn.Params)
		p.copy(fn.Results, in.Results)
	case ir.Load:
		if v := in.Result(); v.Type.IsPtr() {
			from := p.of(in.Args[0])
			from.loads = append(from.loads, edge[O]{p.of(v), in.Args[1], in})
		}
	case ir.Store:
		if v := in.Args[2]; v.Type.IsPtr() {
			to := p.of(in.Args[0])
			to.stores = append(to.stores, edge[O]{other: p.of(v), offset: in.Args[1]})
		}
	}
}

func (p *PointsTo[O]) copy(from, to []*ir.Value) {
	for i, v := range from {
		if v.Type.IsPtr() {
			p.flow(p.of(v), p.of(to[i]), nil)
		}
	}
}

// displace adds a number of bytes, which may be nil, to offsets in o.
func (p *PointsTo[O]) displace(o O, at Offsets, bytes *ir.Value) Offsets {
	period := p.heap.Period(o)
	if bytes == nil || period == 1 {
		return at
	}
	if at = at.Plus(offsetsOf(bytes, period, p.heap.Clamped)); period != 0 {
		return at.Wrapped(period)
	}
	return at
}

func (p *PointsTo[O]) add(n *node[O], o O, at Offsets) {
	p.heap.Spend()
	old, known := n.offsets[o]
	if known {
		if at = old.join(at); at == old.Offsets {
			return
		}
		if old.changes > exactChanges {
			at = at.widened()
		}
	} else {
		if n.offsets == nil {
			n.offsets = map[O]growing{}
		}
		n.objects = append(n.objects, o)
	}
	n.offsets[o] = growing{at, old.changes + 1}
	p.pending = append(p.pending, arrival[O]{n, o})
}

func (p *PointsTo[O]) flow(from, to *node[O], offset *ir.Value) {
	p.heap.Spend()
	from.flows = append(from.flows, edge[O]{other: to, offset: offset})
	for _, o := range from.objects {
		p.add(to, o, p.displace(o, from.offsets[o].Offsets, offset))
	}
}

func (p *PointsTo[O]) propagate(n *node[O], o O) {
	at := n.offsets[o].Offsets
	for _, e := range n.flows {
		p.add(e.other, o, p.displace(o, at, e.offset))
	}
	for _, g := range n.gates {
		from, arrived := g.from.offsets[o]
		if _, among := g.among.offsets[o]; arrived && (among || g.or(o)) {
			p.add(g.to, o, from.Offsets)
		}
	}
	v := p.variables[o]
	if v == nil {
		for _, e := range n.loads {
			p.heap.Follow(o, p.displace(o, at, e.offset), e.load, func(to O) { p.add(e.other, to, Exactly(0)) })
		}
		return
	}
	for _, e := range n.loads {
		p.flow(p.slot(v, access{p.displace(o, at, e.offset), false}), e.other, nil)
	}
	for _, e := range n.stores {
		p.flow(e.other, p.slot(v, access{p.displace(o, at, e.offset), true}), nil)
	}
}

// slot returns the node that a load reads from, or that a store adds to.
func (p *PointsTo[O]) slot(v *variable[O], a access) *node[O] {
	single, others := a.step == 0, v.all
	if single {
		a.store, others = false, v.spread
	}
	if n := v.slots[a]; n != nil {
		return n
	}
	if v.slots == nil {
		v.slots = map[access]*node[O]{}
	}
	n := &node[O]{}
	for _, other := range others {
		p.heap.Spend()
		switch {
		case !a.Meets(other.Offsets):
		case a.store && !other.store, single && !other.store:
			p.flow(n, v.slots[other], nil)
		case !a.store && (other.store || other.step == 0):
			p.flow(v.slots[other], n, nil)
		}
	}
	v.slots[a], v.all = n, append(v.all, a)
	if !single {
		v.spread = append(v.spread, a)
	}
	return n
}
