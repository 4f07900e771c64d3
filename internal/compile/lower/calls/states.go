package calls

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// machine is a host and the functions that it calls, cut into states. One starts at each function, after each call,
// and where ways meet in a construct that holds a call. All other constructs stay as they are, inside a state.
type machine struct {
	*flattener
	host   *host
	groups []*group // the last is the host's

	states []*state // of the loop, in order
	// The code of first comes before the loop, and what follows the host is exit. That is nil if it is never reached.
	first, exit *state
	// starts has the state that a function or a loop starts in, and ends the one that follows a call or a construct.
	starts, ends map[*ir.Instr]*state
	// follows has the instructions after each construct that holds a call. It has no end if they are copied at its only break.
	follows map[*ir.Instr][]*ir.Instr
	// edges has one for each instruction that leads to another state of its function.
	edges map[*ir.Instr]*edge
	tails map[*ir.Instr]bool

	owned  map[*ir.Instr]bool // all but what is inside a For
	madeIn map[*ir.Value]*state
	merges []*ir.Value // the parameters and results of constructs, and the choices between pointers
	locals []*ir.Value
	sites  map[*ir.Instr][]*ir.Instr // the calls of each function

	origins map[*ir.Value]origin
	storage
	emitter
}

// group is what a machine has for functions that call each other, or for its host.
type group struct {
	*analysis.Group
	// deep tells that calls of it nest, so that it has a stack, and loops that it has tail calls.
	deep, loops bool
	stack
}

// state is code that runs without a call.
type state struct {
	number int
	group  *group
	params []*ir.Value
	instrs []*ir.Instr // it ends at the first that jumps
	// resumes tells that the parameters are the results of a call.
	resumes bool
	uses    []*ir.Value
	from    []*edge
	nested  int // how many constructs go on at their break
}

// edge is a jump, or the way from a call to the state after it.
type edge struct {
	from *state
	// reenters tells that the function may run again meanwhile.
	reenters bool
	// saves has the values that from makes, and that are needed later.
	saves []*ir.Value
}

// maxNested bounds how much deeper a state's constructs nest than its function's.
const maxNested = 16

func newMachine(f *flattener, h *host) *machine {
	m := &machine{
		flattener: f, host: h, starts: map[*ir.Instr]*state{}, ends: map[*ir.Instr]*state{},
		follows: map[*ir.Instr][]*ir.Instr{}, edges: map[*ir.Instr]*edge{}, tails: map[*ir.Instr]bool{},
		owned: map[*ir.Instr]bool{}, madeIn: map[*ir.Value]*state{}, sites: map[*ir.Instr][]*ir.Instr{},
	}
	for _, functions := range f.reached(f.callsIn(h.instrs)) {
		g := &group{Group: functions}
		m.groups = append(m.groups, g)
		for _, fn := range g.Functions {
			m.owned[fn], m.merges = true, append(m.merges, fn.Params...)
			m.starts[fn] = m.add(&state{group: g, params: fn.Params, instrs: fn.Regions[0].Instrs})
			c := cutter{machine: m, fn: fn, arrivals: map[*ir.Instr]*state{}}
			c.lends = fn.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op == ir.Local && m.aliasing.Escapes(in.Result()) })
			c.cut(fn.Regions[0].Instrs, m.starts[fn])
		}
	}
	m.first = &state{group: &group{}, instrs: h.instrs}
	m.groups = append(m.groups, m.first.group)
	if m.exit = (cutter{machine: m, arrivals: map[*ir.Instr]*state{}}).cut(h.instrs, m.first); m.exit != nil {
		m.states, m.exit.uses = m.states[:len(m.states)-1], analysis.LiveIn(h.after)
	}
	m.findOrigins()
	m.findPlaces()
	return m
}

// add numbers a state. Most jumps lead to a later one, which the same round of the loop comes to.
func (m *machine) add(s *state) *state {
	m.states = append(m.states, s)
	s.number = len(m.states)
	m.make(s.params, s)
	return s
}

func (m *machine) make(values []*ir.Value, s *state) {
	for _, v := range values {
		m.madeIn[v] = s
	}
}

func (m *machine) connect(at *ir.Instr, from, to *state) {
	m.edges[at] = &edge{from: from}
	to.from = append(to.from, m.edges[at])
}

// cutter cuts one function, or the host.
type cutter struct {
	*machine
	fn *ir.Instr
	// lends tells that the function takes the address of a variable, which must outlast even its last call.
	lends bool
	// arrivals has the state of the only break of each construct that has no end.
	arrivals map[*ir.Instr]*state
}

// cut goes through instructions that start in s. It returns the state that they end in, unless they jump.
func (c cutter) cut(instrs []*ir.Instr, s *state) *state {
	for i, in := range instrs {
		switch rest := instrs[i+1:]; {
		case s == nil:
			return nil
		case !c.holds(in):
			c.note(in, s, true)
		case analysis.IsCall(in):
			s = c.call(in, rest, s)
		default:
			s = c.construct(in, rest, s)
		}
	}
	return s
}

// note takes in an instruction that holds no call. direct tells that no such construct is around it.
func (c cutter) note(in *ir.Instr, s *state, direct bool) {
	c.owned[in], s.uses = true, append(s.uses, in.Args...)
	c.make(in.Results, s)
	switch end := c.ends[in.Target]; {
	case in.Op == ir.For:
		s.uses = append(s.uses, analysis.LiveIn(in.Regions[0].Instrs)...)
		c.make(in.Params, s)
	case in.Op == ir.Local:
		c.locals = append(c.locals, in.Result())
	case in.Op == ir.Select && in.Result().Type.IsPtr():
		c.merges = append(c.merges, in.Result())
	case in.Op == ir.Continue && direct:
		c.connect(in, s, c.starts[c.nesting.Parent[in.ID]])
	case end != nil && direct && len(in.Target.Jumps) == 1 && len(end.instrs) > 0 && s.nested < maxNested:
		c.arrivals[in.Target] = s
		s.nested++
	case end != nil:
		c.connect(in, s, end)
	case len(in.Regions) > 0:
		c.make(in.Params, s)
		c.merges = append(c.merges, in.Params...)
		for _, r := range in.Regions {
			for _, inner := range r.Instrs {
				c.note(inner, s, false)
			}
		}
		c.merges = append(c.merges, in.Results...)
	}
}

func (c cutter) call(in *ir.Instr, rest []*ir.Instr, s *state) *state {
	fn, within := c.Callee(in), c.Enters(in, s.group.Group)
	c.owned[in], s.uses, c.sites[fn] = true, append(s.uses, in.Args...), append(c.sites[fn], in)
	if within && !c.lends && c.returns(in.Results, rest[0]) {
		c.tails[in], s.group.loops = true, true
		return nil
	}
	c.ends[in] = c.add(&state{group: s.group, params: in.Results, instrs: rest, resumes: true})
	c.connect(in, s, c.ends[in])
	c.edges[in].reenters, s.group.deep = within, s.group.deep || within
	return c.ends[in]
}

// returns reports whether an instruction does no more than return some values.
func (c cutter) returns(values []*ir.Value, in *ir.Instr) bool {
	if in.Op != ir.Break || !slices.Equal(in.Args, values) {
		return false
	}
	return in.Target == c.fn || c.returns(in.Target.Results, c.follows[in.Target][0])
}

func (c cutter) construct(in *ir.Instr, rest []*ir.Instr, s *state) *state {
	end := &state{group: s.group, params: in.Results, instrs: rest}
	c.owned[in], c.ends[in], c.follows[in], s.uses = true, end, rest, append(s.uses, in.Args...)
	if in.Op == ir.Loop {
		c.starts[in] = c.add(&state{group: s.group, params: in.Params, instrs: in.Regions[0].Instrs})
		c.connect(in, s, c.starts[in])
		s, c.merges = c.starts[in], append(c.merges, in.Params...)
	}
	for _, r := range in.Regions {
		c.cut(r.Instrs, s)
	}
	c.merges = append(c.merges, in.Results...)
	if len(end.from) > 0 {
		return c.add(end)
	}
	delete(c.ends, in)
	c.make(in.Results, c.arrivals[in])
	return c.arrivals[in]
}
