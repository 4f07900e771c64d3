package calls

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// emitter is where the writing of a machine stands.
type emitter struct {
	next ir.Variable // the number of the state that runs next
	// Of the state that is being written:
	now   *state
	end   *ir.Instr // the construct around it
	depth *ir.Value
}

const (
	// maxTailCalls is more than Go's largest stack holds, so a chain of them that never ends is a fault too.
	maxTailCalls = 1 << 25
	oneTailCall  = 1 << 32
	// fewStates are tested for one by one.
	fewStates = 4
)

func (m *machine) emit() {
	for _, g := range m.groups {
		m.declare(g)
	}
	m.next = m.Variable(m.I32(0))
	m.Block(m.body(m.first))
	m.Loop(nil, func(self *ir.Instr, _ []*ir.Value) []*ir.Value {
		if m.dispatch(m.states); m.exit != nil {
			m.BreakUnless(m.Op(ir.Not, m.Op(ir.Eq, m.next.Get(), m.I32(m.exit.number))), self)
		}
		return nil
	})
	if m.exit != nil && !m.Dead() {
		m.enter(m.exit)
	}
}

// declare emits a group's places. Nothing clears a stack, as each element is written before it is read.
func (m *machine) declare(g *group) {
	var bytes int64
	for _, p := range g.places {
		if p.stacked {
			bytes += p.size
		}
	}
	if g.deep {
		g.levels = m.host.budget.levelsOf(bytes)
	}
	for _, p := range g.places {
		local := ir.Instr{Op: ir.Local, Imm: p.size}
		if p.stacked {
			local.Imm, local.Flags = p.size*g.levels, ir.Stack
		}
		p.address, m.bytes = m.Emit(local, ir.Ptr), m.bytes+local.Imm
	}
}

// dispatch runs each of some states whose turn it is, in order. So lanes and threads that are in one state run it together.
func (m *machine) dispatch(states []*state) {
	if len(states) <= fewStates {
		for _, s := range states {
			m.If(m.Op(ir.Eq, m.next.Get(), m.I32(s.number)), m.body(s), nil)
		}
		return
	}
	for _, half := range [][]*state{states[:len(states)/2], states[len(states)/2:]} {
		within := m.Op(ir.ULt, m.Op(ir.Sub, m.next.Get(), m.I32(half[0].number)), m.I32(len(half)))
		m.If(within, ir.Do(func() { m.dispatch(half) }), nil)
	}
}

func (m *machine) body(s *state) ir.Body {
	return func(self *ir.Instr) []*ir.Value {
		m.end = self
		m.enter(s)
		return m.Region(&ir.Region{Instrs: s.instrs})
	}
}

// enter binds all that a state needs of others.
func (m *machine) enter(s *state) {
	if m.now, m.depth = s, nil; s.group.deep {
		m.depth = m.load(s.group.depth)
	}
	for _, v := range s.params {
		m.fetch(v, m.passed[v])
	}
	m.eachImport(s, func(v *ir.Value) {
		if !m.origins[v].exact && m.isRepeated(v) {
			m.Copy(v.Def)
		} else {
			m.fetch(v, m.kept[v])
		}
	})
}

func (m *machine) fetch(v *ir.Value, from *place) {
	var x *ir.Value
	switch o := m.origins[v]; {
	case o.exact:
		x = m.valueOf(o)
	case from == nil: // the result of a function that never returns
		x = m.Zero(v.Type)
	case v.IsLocal() && from.stacked:
		x = m.Op(ir.PtrAdd, from.address, m.offset(from, m.now.group, m.depth))
	case v.IsLocal():
		x = from.address
	case o.value != nil:
		x = m.Op(ir.PtrAdd, m.valueOf(o).Root(), m.load(from))
	default:
		x = m.load(from)
	}
	m.Bind([]*ir.Value{v}, x)
}

func (m *machine) valueOf(o origin) *ir.Value {
	if m.isOuter(o.value) {
		return m.Value(o.value)
	}
	return m.kept[o.value].address
}

// put stores x, which stands for the old value v.
func (m *machine) put(to *place, v, x *ir.Value) {
	if o := m.origins[v]; o.value != nil {
		x = m.distance(m.valueOf(o).Root(), x)
	}
	m.store(to, m.now.group, m.depth, x)
}

// distance returns how far a pointer lies past its root.
func (m *machine) distance(root, p *ir.Value) *ir.Value {
	switch {
	case p == root:
		return m.I64(0)
	case p.Op() == ir.PtrAdd:
		return m.Op(ir.Add, m.distance(root, p.Arg(0)), p.Arg(1))
	}
	return m.Op(ir.Sub, m.BitsOf(p), m.BitsOf(root))
}

func (m *machine) offset(p *place, g *group, depth *ir.Value) *ir.Value {
	if !p.stacked {
		return m.I64(0)
	}
	// The clamp changes no depth, but gives it a range.
	level := m.Convert(ir.ZExt, m.Op(ir.UMin, depth, m.Int(ir.I32, g.levels-1)), ir.I64)
	return m.Op(ir.Mul, level, m.I64(p.size))
}

func (m *machine) load(p *place) *ir.Value {
	offset := m.offset(p, m.now.group, m.depth)
	if p.typ == ir.Bool && p.stacked {
		return m.NonZero(m.Load(ir.I32, p.address, offset, 0))
	}
	return m.Load(p.typ, p.address, offset, 0)
}

func (m *machine) store(p *place, g *group, depth, x *ir.Value) {
	if p.typ == ir.Bool && p.stacked {
		x = m.Convert(ir.ZExt, x, ir.I32)
	}
	m.Store(p.address, m.offset(p, g, depth), x)
}

func (m *machine) visit(in *ir.Instr) bool {
	arm := func(i int) ir.Body { return ir.Do(func() { m.Region(in.Regions[i]) }) }
	rest, held := m.follows[in.Target]
	switch {
	case in.Op == ir.Local:
		m.fetch(in.Result(), m.kept[in.Result()])
	case in.Op == ir.Break && in.Target.Op == ir.Function:
		m.leave(in)
	case held && m.edges[in] == nil:
		m.Bind(in.Target.Results, m.Values(in.Args)...)
		m.Region(&ir.Region{Instrs: rest})
	case held:
		m.jump(in, m.ends[in.Target], in.Args)
	case in.Op == ir.Continue && m.edges[in] != nil:
		m.jump(in, m.starts[m.nesting.Parent[in.ID]], in.Args)
	case !m.holds(in):
		return false
	case analysis.IsCall(in):
		m.call(in)
	case in.Op == ir.Loop:
		m.jump(in, m.starts[in], in.Args)
	case in.Op == ir.If:
		m.If(m.Value(in.Args[0]), arm(0), arm(1))
	default:
		m.Region(in.Regions[0])
	}
	return true
}

func (m *machine) jump(at *ir.Instr, to *state, args []*ir.Value) {
	if e := m.edges[at]; e != nil {
		for _, v := range e.saves {
			if m.kept[v] != m.passed[v] {
				m.put(m.kept[v], v, m.Value(v))
			}
		}
	}
	for i, v := range to.params {
		if m.passed[v] != nil {
			m.put(m.passed[v], v, m.Value(args[i]))
		}
	}
	m.next.Set(m.I32(to.number))
	m.Break(m.end)
}

func (m *machine) call(in *ir.Instr) {
	entry := m.starts[m.Callee(in)]
	g, depth := entry.group, m.I32(0)
	if m.tails[in] {
		link := m.Op(ir.Add, m.load(g.link), m.I64(oneTailCall))
		m.Check(m.Op(ir.ULt, link, m.I64(maxTailCalls*oneTailCall)), int(in.Imm))
		m.store(g.link, g, m.depth, link)
		m.retire()
	} else {
		if m.edges[in].reenters {
			depth = m.Op(ir.Add, m.depth, m.I32(1))
			m.Check(m.Op(ir.ULt, depth, m.Int(ir.I32, g.levels)), int(in.Imm))
		}
		if m.store(g.link, g, depth, m.Int(g.link.typ, int64(m.ends[in].number))); g.deep {
			m.store(g.depth, g, nil, depth)
		}
	}
	m.jump(in, entry, in.CallArgs())
}

// leave returns from a function.
func (m *machine) leave(in *ir.Instr) {
	g := m.now.group
	for i, v := range m.Values(in.Args) {
		m.store(g.resultPlace(i, v.Type), g, nil, v)
	}
	m.next.Set(m.Convert(ir.Trunc, m.load(g.link), ir.I32))
	if m.retire(); g.deep {
		m.store(g.depth, g, nil, m.Op(ir.Add, m.depth, m.I32(-1)))
	}
	m.Break(m.end)
}

// retire overwrites a level's floats as a call ends. Going backwards, that clears their gradients as it begins, so nothing else need.
func (m *machine) retire() {
	g := m.now.group
	for _, p := range g.places {
		switch {
		case !m.reverse || !p.stacked:
		case p.typ.IsFloat():
			m.store(p, g, m.depth, m.Zero(p.typ))
		case p.typ == ir.Type{}:
			start := m.offset(p, g, m.depth)
			m.Count(m.I64(0), m.I64(p.size/4), func(i *ir.Value) {
				m.Store(p.address, m.Op(ir.Add, start, m.Op(ir.Mul, i, m.I64(4))), m.Zero(ir.F32))
			})
		}
	}
}
