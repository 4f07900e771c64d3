package calls

import (
	"math/big"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// budget bounds a stack. docs/language.md states the figures.
type budget struct{ levels, bytes int64 }

func budgetFor(u *pass.Unit, parallel bool) budget {
	switch {
	case parallel && u.IsGPU(): // where the threads that run at once share 256 MiB
		return budget{256, 32 << 10}
	case u.Untrusted:
		return budget{10_000, 256 << 10}
	}
	return budget{10_000, 1 << 20}
}

func (b budget) split(stacks int) budget { return budget{b.levels, b.bytes / int64(max(stacks, 1))} }

// levelsOf returns how deep calls may nest if each takes so many bytes.
func (b budget) levelsOf(bytes int64) int64 {
	const fewLevels, mostBytes = 32, 16 << 20 // large variables may overdraw the budget, so far
	return max(min(b.levels, b.bytes/bytes), min(fewLevels, mostBytes/bytes), 2)
}

// place is a variable or, if it is stacked, an array with an element for each level.
type place struct {
	typ     ir.Type // none for a variable of the kernel's
	size    int64
	stacked bool
	busy    big.Int // a bit for each state that starts with a value in it
	address *ir.Value
}

// stack is the memory of a group, or of the host.
type stack struct {
	places []*place
	// link has the state to return to and, from bit 32 up, the number of tail calls since that call.
	link, depth *place
	levels      int64
	results     map[result]*place
}

type result struct {
	position int
	typ      ir.Type
}

// storage has the places of values.
type storage struct {
	// passed is where a state finds a parameter, and kept where later ones find a value.
	passed, kept map[*ir.Value]*place
}

// lifetime is the states that start with a value, and whether it must outlast another run of its function.
type lifetime struct {
	states  big.Int
	stacked bool
}

func (g *group) newPlace(t ir.Type, stacked bool) *place {
	// A GPU may lack bytes, so a bool takes a word.
	p := &place{typ: t, size: t.Size(), stacked: stacked}
	if t == ir.Bool {
		p.size = ir.I32.Size()
	}
	g.places = append(g.places, p)
	return p
}

func (g *group) resultPlace(position int, t ir.Type) *place {
	key := result{position, t}
	if g.results[key] == nil {
		g.results[key] = g.newPlace(t, false)
	}
	return g.results[key]
}

// findPlaces finds what crosses between states, and gives it places.
func (m *machine) findPlaces() {
	m.storage = storage{map[*ir.Value]*place{}, map[*ir.Value]*place{}}
	for _, g := range m.groups[:len(m.groups)-1] {
		g.results, g.link = map[result]*place{}, g.newPlace(ir.I32, g.deep)
		if g.loops {
			g.link.typ, g.link.size = ir.I64, ir.I64.Size()
		}
		if g.deep {
			g.depth = g.newPlace(ir.I32, false)
		}
		for _, fn := range g.Functions {
			for i, v := range fn.Results {
				g.resultPlace(i, v.Type)
			}
		}
	}
	for _, calls := range m.sites {
		for _, call := range calls {
			if end := m.ends[call]; end != nil {
				for i, v := range end.params {
					m.passed[v] = m.starts[m.Callee(call)].group.results[result{i, v.Type}] // nil if it never returns
				}
			}
		}
	}
	states := slices.Clone(m.states)
	if m.exit != nil {
		states = append(states, m.exit)
	}
	live, lifetimes := m.findLifetimes(states)
	for _, s := range states {
		for _, v := range s.params {
			m.placeParam(v, s, lifetimes[v])
		}
	}
	for _, v := range live {
		if m.kept[v] == nil && !v.IsLocal() {
			m.kept[v] = m.placeFor(v, lifetimes[v])
		}
	}
	for _, v := range m.locals {
		g := m.madeIn[v].group
		stacked := g.deep && (m.aliasing.Escapes(v) || lifetimes[v] != nil && lifetimes[v].stacked)
		m.kept[v] = &place{size: v.Def.Imm, stacked: stacked}
		if g.places = append(g.places, m.kept[v]); stacked {
			m.kept[v].size = (v.Def.Imm + 7) &^ 7
		}
	}
}

// placeParam keeps a parameter where it is passed, if that can be.
func (m *machine) placeParam(v *ir.Value, s *state, later *lifetime) {
	if s.resumes || m.origins[v].exact {
		return
	}
	span, stays := &lifetime{}, later != nil && !later.stacked
	if stays {
		span.states.Set(&later.states)
	}
	span.states.SetBit(&span.states, s.number, 1)
	if m.passed[v] = m.placeFor(v, span); stays {
		m.kept[v] = m.passed[v]
	}
}

// findLifetimes follows each use back to the state that makes the value, and notes the edges that must save it.
func (m *machine) findLifetimes(states []*state) (live []*ir.Value, lifetimes map[*ir.Value]*lifetime) {
	lifetimes = map[*ir.Value]*lifetime{}
	var arrive func(v *ir.Value, s *state)
	arrive = func(v *ir.Value, s *state) {
		span := lifetimes[v]
		if span.states.Bit(s.number) == 1 {
			return
		}
		span.states.SetBit(&span.states, s.number, 1)
		for _, e := range s.from {
			if span.stacked = span.stacked || e.reenters; e.from != m.madeIn[v] {
				arrive(v, e.from)
			} else if !v.IsLocal() {
				e.saves = append(e.saves, v)
			}
		}
	}
	for _, s := range states {
		m.eachImport(s, func(v *ir.Value) {
			if m.origins[v].exact || m.isRepeated(v) {
				return
			}
			if lifetimes[v] == nil {
				live, lifetimes[v] = append(live, v), &lifetime{}
			}
			arrive(v, s)
		})
	}
	for _, v := range live {
		lifetimes[v].stacked = lifetimes[v].stacked && !m.isSteady(v)
	}
	return live, lifetimes
}

// eachImport visits the values that a state needs from others, each after those that it is computed again from.
func (m *machine) eachImport(s *state, visit func(*ir.Value)) {
	seen := map[*ir.Value]bool{}
	var need func(values []*ir.Value)
	need = func(values []*ir.Value) {
		for _, v := range values {
			if seen[v] || m.isOuter(v) || m.madeIn[v] == s {
				continue
			}
			if seen[v] = true; !m.origins[v].exact && m.isRepeated(v) {
				need(v.Def.Args)
			}
			visit(v)
		}
	}
	need(s.uses)
}

// manyStates is how many a machine must have for its values to share variables. That saves
// registers, but a value that is the same in all lanes is no longer seen to be.
const manyStates = 16

// placeFor finds a place that is free during a lifetime. Pointers, and floats that
// may have derivatives, have their own, so that analyses do not take one for another.
func (m *machine) placeFor(v *ir.Value, span *lifetime) *place {
	g, t := m.madeIn[v].group, v.Type
	if m.origins[v].value != nil {
		t = ir.I64
	}
	if t.IsPtr() || t.IsFloat() && m.derive || !span.stacked && (len(m.states) < manyStates || g.Group != nil && g.Recursive && m.isSteady(v)) {
		return g.newPlace(t, span.stacked)
	}
	var both big.Int
	for _, p := range g.places {
		if p.typ == t && p.stacked == span.stacked && p.busy.Sign() != 0 && both.And(&p.busy, &span.states).Sign() == 0 {
			p.busy.Or(&p.busy, &span.states)
			return p
		}
	}
	p := g.newPlace(t, span.stacked)
	p.busy.Set(&span.states)
	return p
}
