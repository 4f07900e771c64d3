package compile_test

import (
	"fmt"
	"testing"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
)

// Threads seldom meet at the right moment, so a run misses most races. This interprets a gradient instead, and notes who touches each cell.
func TestGradientsHaveNoRaces(t *testing.T) {
	for _, body := range []string{
		`kiln.For2(h, w, func(i, j int) { c.Set(i, j, a.At(max(i-1, 0), j)*a.At(min(i+1, h-1), (j+1)%w)*a.At(i, (j+2*w-2)%w)) })`,
		`kiln.For2(h, w, func(i, j int) { c.Set(i, j, a.At(max(h-2-i, 0), j)*a.At(min(h-i, h-1), j)*b.At(i, min(j+3, w-1))*b.At(i, j)) })`,
		`kiln.For2(h, w, func(i, j int) { c.Set(i, j, a.At(max(2*i-1, 0), max(j-1, 0))*a.At(2*i+4, j)) })`,
		`kiln.For2(h, w, func(i, j int) { c.Set(i, j, a.At(max(i-1, 0), j)*a.At(j, i)*b.At(max(i-1, 0), j)*b.At(i, j)) })`,
		`kiln.For2(h, w, func(i, j int) { c.Set(i, j, a.At(max(i-1, 0), j)*a.At(i, j)*b.At(i, j%3)*b.At(i, j)) })`,
		`kiln.For3(h, w, d, func(i, j, k int) { v.Set(i, j, k, u.At(max(i-1, 0), j, (k+1)%d)*u.At(i, min(j+1, w-1), k)) })`,
		`kiln.For2(h, w, func(i, j int) { var s float32; for k := range d { s += x.At(i*d+k) * x.At(i*d+k+1) * b.At(k, j) }; c.Set(i, j, s) })`,
		`kiln.For2(h, w, func(i, j int) { var s float32; for k := 1; k < d; k++ { s += x.At(i*k+k) * b.At(k, j) }; c.Set(i, j, s) })`,
	} {
		f := opt.Simplify(gradient(t, body).Func)
		for _, size := range []int64{1, 2, 3, 9} {
			m := &raceFinder{Builder: ir.NewBuilder(), size: size, values: map[*ir.Value]*ir.Value{}, memory: map[int64]*ir.Value{}, places: map[string]int64{}}
			if m.run(f.Body); m.race != "" || m.stores == 0 {
				t.Errorf("%s\nat size %d, of %d stores to cells: %s", body, size, m.stores, m.race)
			}
		}
	}
}

// raceFinder computes by folding constants. Each integer argument is size, each cell holds 1, and all indices are in range.
type raceFinder struct {
	*ir.Builder
	size   int64
	values map[*ir.Value]*ir.Value
	memory map[int64]*ir.Value
	places map[string]int64

	// In a For, these have the first iteration to use each cell, and one that stores to it. Iterations count from 1.
	users, writers map[int64]int
	iteration      int
	stores         int
	race           string
}

func (m *raceFinder) get(old []*ir.Value) (values []*ir.Value) {
	for _, v := range old {
		if !v.IsConst() {
			v = m.values[v]
		}
		values = append(values, v)
	}
	return values
}

func (m *raceFinder) set(old, values []*ir.Value) {
	for i, v := range old {
		m.values[v] = values[i]
	}
}

// place gives each name an address of its own.
func (m *raceFinder) place(name string) *ir.Value {
	if m.places[name] == 0 {
		m.places[name] = int64(len(m.places)+1) << 20
	}
	return m.I64(m.places[name])
}

// run returns the jump that leaves a region.
func (m *raceFinder) run(r *ir.Region) (jump *ir.Instr) {
	for _, in := range r.Instrs {
		switch args := m.get(in.Args); {
		case in.Op.Terminates():
			return in
		case in.Op == ir.For:
			m.users, m.writers = map[int64]int{}, map[int64]int{}
			m.iterate(in, args, nil)
			continue
		case in.Op == ir.If:
			jump = m.run(in.Regions[1-args[0].Bits])
		case len(in.Regions) > 0:
			m.set(in.Params, args)
			for jump = m.run(in.Regions[0]); jump.Op == ir.Continue; jump = m.run(in.Regions[0]) {
				m.set(in.Params, m.get(jump.Args))
			}
		default:
			m.set(in.Results, []*ir.Value{m.step(in, args)})
			continue
		}
		if jump.Target != in {
			return jump
		}
		m.set(in.Results, m.get(jump.Args))
	}
	return nil
}

func (m *raceFinder) iterate(loop *ir.Instr, extents, indices []*ir.Value) {
	if len(extents) == 0 {
		m.iteration++
		m.set(loop.Params, indices)
		m.run(loop.Regions[0])
		return
	}
	for i := range extents[0].Int() {
		m.iterate(loop, extents[1:], append(indices, m.I64(i)))
	}
}

func (m *raceFinder) step(in *ir.Instr, args []*ir.Value) *ir.Value {
	switch in.Op {
	case ir.Check, ir.Rare, ir.Blame:
		return nil
	case ir.Live:
		return m.Bool(true)
	case ir.Origin:
		return m.I64(0)
	case ir.Extent:
		return m.I64(1 << 10)
	case ir.Args, ir.Local:
		return m.place(fmt.Sprint(in.ID))
	case ir.Field:
		return args[0]
	case ir.Cell:
		var indices []int64
		for _, v := range args {
			indices = append(indices, v.Int())
		}
		return m.place(fmt.Sprint(indices))
	case ir.Eq: // also of pointers
		return m.Bool(args[0].Bits == args[1].Bits)
	}
	if in.Op.Accesses() {
		return m.access(in, args[0].Int()+args[1].Int(), args)
	}
	return m.Emit(ir.Instr{Op: in.Op, Imm: in.Imm, Args: args}, in.Result().Type)
}

func (m *raceFinder) access(in *ir.Instr, at int64, args []*ir.Value) *ir.Value {
	if in.Args[0].Op() == ir.Cell {
		isOther := func(iteration int) bool { return iteration != 0 && iteration != m.iteration }
		if isOther(m.writers[at]) || in.Op == ir.Store && isOther(m.users[at]) {
			m.race = "two iterations meet at a " + in.Op.String()
		}
		if !isOther(m.users[at]) {
			m.users[at] = m.iteration
		}
		if in.Op == ir.Store {
			m.writers[at] = m.iteration
			m.stores++
		}
		return m.Float(in.AccessType(), 1)
	}
	switch {
	case in.Op == ir.Store:
		m.memory[at] = args[2]
	case m.memory[at] != nil:
	case in.AccessType() == ir.Ptr:
		return m.place(fmt.Sprint("behind ", at))
	default:
		return m.Int(in.AccessType(), m.size)
	}
	return m.memory[at]
}
