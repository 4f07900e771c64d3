package frontend

import "github.com/kiln/kiln/internal/ir"

// object is memory that pointers can lead to: one variable of the kernel, one
// package variable, or all the rest.
type object struct {
	name   string
	scope  *scope // of a variable of the kernel
	whole  *typ   // the type of a declared one
	global bool

	// The pointers that a variable of the kernel holds, by their offsets.
	slots map[int64]*node
	// smeared has what is stored at unknown offsets, and all has everything.
	smeared, all *node
}

// anywhere is an offset that is not a constant.
const anywhere = -1 << 63

func addOffsets(a, b int64) int64 {
	if a == anywhere || b == anywhere {
		return anywhere
	}
	return a + b
}

// node is the set of places that a pointer may point at. It has one offset per
// object, so that each entry changes twice at most.
type node struct {
	objects []*object // in order of arrival, so that refusals are deterministic
	offsets map[*object]int64

	flows, loads, stores []edge
}

// edge ties a pointer, with an offset added, to another.
type edge struct {
	other  *node
	offset int64
}

// pointsTo is an inclusion-based analysis that ignores the order of instructions.
type pointsTo struct {
	l        *lowerer
	nodes    map[*ir.Value]*node
	external *object
	globals  map[int64]*object
	pending  []arrival
	work     int
}

type arrival struct {
	at     *node
	object *object
}

func (l *lowerer) analysePointers(f *ir.Func) *pointsTo {
	p := &pointsTo{l: l, nodes: map[*ir.Value]*node{}, external: &object{}, globals: map[int64]*object{}}
	f.Body.Walk(p.constrain)
	for len(p.pending) > 0 {
		next := p.pending[0]
		p.pending = p.pending[1:]
		p.propagate(next.at, next.object)
	}
	return p
}

func (p *pointsTo) of(v *ir.Value) *node {
	if p.nodes[v] == nil {
		p.nodes[v] = &node{}
	}
	return p.nodes[v]
}

func staticOffset(v *ir.Value) int64 {
	if v.IsConst() {
		return v.Int()
	}
	return anywhere
}

func (p *pointsTo) constrain(in *ir.Instr) {
	switch in.Op {
	case ir.Local:
		p.add(p.of(in.Result()), p.l.locals[in.Result()], 0)
	case ir.Args, ir.Cell:
		p.add(p.of(in.Result()), p.external, anywhere)
	case ir.Global:
		number := in.Args[0].Int()
		if p.globals[number] == nil {
			p.globals[number] = &object{name: p.l.vars[number].Name, global: true}
		}
		p.add(p.of(in.Result()), p.globals[number], anywhere)
	case ir.PtrAdd:
		p.flow(p.of(in.Args[0]), p.of(in.Result()), staticOffset(in.Args[1]))
	case ir.Break:
		for i, v := range in.Args {
			if v.Type.IsPtr() {
				p.flow(p.of(v), p.of(in.Target.Results[i]), 0)
			}
		}
	case ir.Load:
		if v := in.Result(); v.Type.IsPtr() {
			from := p.of(in.Args[0])
			from.loads = append(from.loads, edge{p.of(v), staticOffset(in.Args[1])})
		}
	case ir.Store:
		if v := in.Args[2]; v.Type.IsPtr() {
			to := p.of(in.Args[0])
			to.stores = append(to.stores, edge{p.of(v), staticOffset(in.Args[1])})
		}
	}
}

func (p *pointsTo) add(n *node, o *object, offset int64) {
	if p.work++; p.work > maxSteps {
		p.l.at = p.l.in.Func.Pos()
		p.l.refuse("use fewer pointers to local variables, or split the kernel", "the kernel is too large: its pointers cannot be traced")
	}
	old, known := n.offsets[o]
	switch {
	case known && (old == offset || old == anywhere):
		return
	case known:
		offset = anywhere
	case n.offsets == nil:
		n.offsets = map[*object]int64{}
		fallthrough
	default:
		n.objects = append(n.objects, o)
	}
	n.offsets[o] = offset
	p.pending = append(p.pending, arrival{n, o})
}

func (p *pointsTo) flow(from, to *node, offset int64) {
	p.work++
	from.flows = append(from.flows, edge{to, offset})
	for _, o := range from.objects {
		p.add(to, o, addOffsets(from.offsets[o], offset))
	}
}

func (p *pointsTo) propagate(n *node, o *object) {
	offset := n.offsets[o]
	for _, e := range n.flows {
		p.add(e.other, o, addOffsets(offset, e.offset))
	}
	if o.scope == nil {
		// Storing a pointer here is refused, so none leads to a variable of the kernel.
		for _, e := range n.loads {
			p.add(e.other, p.external, anywhere)
		}
		return
	}
	for _, e := range n.loads {
		p.flow(p.slot(o, addOffsets(offset, e.offset), false), e.other, 0)
	}
	for _, e := range n.stores {
		p.flow(e.other, p.slot(o, addOffsets(offset, e.offset), true), 0)
	}
}

// slot returns the node that a load reads from, or that a store adds to.
func (p *pointsTo) slot(o *object, offset int64, store bool) *node {
	if o.slots == nil {
		o.slots, o.smeared, o.all = map[int64]*node{}, &node{}, &node{}
		p.flow(o.smeared, o.all, 0)
	}
	switch {
	case offset == anywhere && store:
		return o.smeared
	case offset == anywhere:
		return o.all
	case o.slots[offset] == nil:
		o.slots[offset] = &node{}
		p.flow(o.smeared, o.slots[offset], 0)
		p.flow(o.slots[offset], o.all, 0)
	}
	return o.slots[offset]
}
