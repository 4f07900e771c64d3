package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// rowCopy is a loop in which each lane only copies a row of its own into a variable.
type rowCopy struct {
	foreseenLoop
	load, store *ir.Instr
}

func asRowCopy(loop *ir.Instr, d *analysis.Divergence) (c rowCopy, ok bool) {
	effects := slices.DeleteFunc(slices.Clone(loop.Regions[0].Instrs), analysis.IsPure)
	if len(effects) != 4 || len(loop.Params) != 1 || len(loop.Results) > 0 || effects[1].Op != ir.Load || effects[2].Op != ir.Store {
		return c, false
	}
	c.load, c.store = effects[1], effects[2]
	if c.foreseenLoop, ok = foresee(loop); !ok {
		return c, false
	}
	element := c.load.AccessType()
	step := analysis.Strided(element.Size())
	return c, (element.IsInt() || element.IsFloat()) && c.store.Args[2] == c.load.Result() && !loop.Inside()(c.Bound) &&
		c.addressOf(c.load) == step && !d.Interleaved[c.load.Args[0]] && isIrregular(c.load, d) &&
		c.Of(c.store.Args[1]) == step && d.Interleaved[c.store.Args[0]] && d.Of(c.store.Args[1]) == analysis.Uniform
}

// copyRows emits a loop if it is a rowCopy. The columns that all lanes have are transposed in blocks, and each lane copies the rest.
func (s *spmd) copyRows(loop *ir.Instr) bool {
	c, ok := asRowCopy(loop, s.Divergence)
	if !ok || c.Step < 0 || c.Inclusive || s.Lanes < 4 {
		return false
	}
	s.remark(c.load, "copied into a variable in transposed blocks")
	s.Bind(loop.Params, s.shaped(loop.Args, loop.Params)...)
	for _, in := range loop.Regions[0].Instrs {
		if in.Op.IsPure() && c.Foresees(in.Result()) {
			s.compute(in)
		}
	}
	size, first := c.load.AccessType().Size(), firstLane(s.Builder, s.mask)
	element, variable := ir.IntType(8*int(size)), s.Value(c.store.Args[0])
	count := func(lo, hi *ir.Value) *ir.Value {
		return s.Op(ir.Select, s.Op(ir.SLt, lo, hi), s.Op(ir.UMin, s.Op(ir.Sub, hi, lo), s.Int(lo.Type, maxLaneMemory)), s.Zero(lo.Type))
	}
	// The lanes that are off repeat the first that is on.
	filled := func(v *ir.Value) *ir.Value {
		return s.Op(ir.Select, s.mask, v, s.Splat(s.Op(ir.Extract, v, first), s.width()))
	}
	var counts, shortest *ir.Value
	if s.Masked[loop] {
		counts = filled(s.Convert(ir.Trunc, count(s.vector(loop.Args[0]), s.vector(c.Bound)), ir.I32))
		shortest = s.Resize(acrossLanes(s.Builder, ir.SMin, counts), ir.I64, true)
	} else {
		counts = count(s.Value(loop.Args[0]), s.Value(c.Bound))
		shortest = counts
	}
	root, offsets := stage(s.Builder, s.Value(c.load.Args[0])), stage(s.Builder, filled(s.vector(c.load.Args[1])))
	if s.Of(c.load.Args[0]) != analysis.Uniform {
		root = stage(s.Builder, filled(s.vector(c.load.Args[0])))
	}
	row := func(lane *ir.Value) *ir.Value { return s.Op(ir.PtrAdd, root(lane), offsets(lane)) }
	cell := func(column, lane *ir.Value) *ir.Value {
		return s.Op(ir.Add, s.Op(ir.Mul, s.Value(c.store.Args[1]), s.I64(s.Lanes)), s.Op(ir.Mul, s.Op(ir.Add, s.Op(ir.Mul, column, s.I64(s.Lanes)), lane), s.I64(size)))
	}

	b := block{size: size, rows: min(s.Lanes, int64(s.ISA.VectorBytes())/size, 32)}
	b.columns = min(b.rows, 16/size)
	done := s.Op(ir.Select, s.Op(ir.SLt, shortest, s.I64(b.columns)), s.I64(0), shortest)
	s.If(s.NonZero(done), ir.Do(func() {
		last := s.Op(ir.Add, shortest, s.I64(-b.columns))
		keeps := s.mask != s.owners[c.store.Args[0]]
		on := s.Variable(s.Convert(ir.ZExt, s.mask, element.Vector(s.width()))).Address
		s.repeat(s.Op(ir.UDiv, s.Op(ir.Add, shortest, s.I64(b.columns-1)), s.I64(b.columns)), func(number *ir.Value) {
			column := s.Op(ir.SMin, s.Op(ir.Mul, number, s.I64(b.columns)), last)
			s.repeat(s.I64(s.Lanes/b.rows), func(group *ir.Value) {
				lane, rows := s.Op(ir.Mul, group, s.I64(b.rows)), make([]*ir.Value, b.rows)
				for i := range rows {
					rows[i] = row(s.Op(ir.Add, lane, s.I64(int64(i))))
				}
				for i, v := range b.loadColumns(s.Builder, rows, s.Op(ir.Mul, column, s.I64(size))) {
					at := cell(s.Op(ir.Add, column, s.I64(int64(i))), lane)
					if keeps {
						v = s.Op(ir.Select, s.IsZero(s.Load(v.Type, on, s.Op(ir.Mul, lane, s.I64(size)), 0)), s.Load(v.Type, variable, at, 0), v)
					}
					s.Store(variable, at, v)
				}
			})
		})
	}), nil)
	rest, countOf := s.Bool(true), stage(s.Builder, counts)
	if !s.Masked[loop] {
		rest = s.Op(ir.SLt, done, counts)
	}
	s.If(rest, ir.Do(func() {
		eachLane(s.Builder, s.mask, func(lane *ir.Value) {
			from := row(lane)
			s.Count(done, s.Resize(countOf(lane), ir.I64, true), func(column *ir.Value) {
				s.Store(variable, cell(column, lane), s.Load(element, from, s.Op(ir.Mul, column, s.I64(size)), 0))
			})
		})
	}), nil)
	return true
}
