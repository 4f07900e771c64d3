package cpu

import (
	"math/bits"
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
	var counts, shortest *ir.Value
	if s.Masked[loop] {
		counts = s.Convert(ir.Trunc, count(s.vector(loop.Args[0]), s.vector(c.Bound)), ir.I32)
		shortest = s.Resize(acrossLanes(s.Builder, ir.SMin, s.Op(ir.Select, s.mask, counts, s.Int(counts.Type, maxLaneMemory))), ir.I64, true)
	} else {
		counts = count(s.Value(loop.Args[0]), s.Value(c.Bound))
		shortest = counts
	}
	root, offset := s.stageValue(c.load.Args[0]), s.stageValue(c.load.Args[1])
	if place := c.load.Args[1]; !s.Of(place).Varying {
		offset = func(lane *ir.Value) *ir.Value { return s.lane(place, lane) }
	}
	// The lanes that are off repeat the first that is on.
	on := s.Op(ir.MaskBits, s.mask)
	row := func(lane *ir.Value) *ir.Value {
		lane = s.Op(ir.Select, s.IsZero(s.Op(ir.And, s.Op(ir.LShr, on, lane), s.I64(1))), first, lane)
		return s.Op(ir.PtrAdd, root(lane), offset(lane))
	}
	cell := func(column, lane *ir.Value) *ir.Value {
		return s.Op(ir.Add, s.Op(ir.Mul, s.Value(c.store.Args[1]), s.I64(s.Lanes)), s.Op(ir.Mul, s.Op(ir.Add, s.Op(ir.Mul, column, s.I64(s.Lanes)), lane), s.I64(size)))
	}

	side := min(s.Lanes, 16/size)
	done := s.Op(ir.Select, s.Op(ir.SLt, shortest, s.I64(side)), s.I64(0), shortest)
	s.If(s.NonZero(done), ir.Do(func() {
		s.repeat(s.Op(ir.UDiv, s.Op(ir.Add, shortest, s.I64(side-1)), s.I64(side)), func(number *ir.Value) {
			// The last block may repeat some columns.
			start := s.Op(ir.SMin, s.Op(ir.Mul, number, s.I64(side)), s.Op(ir.Add, shortest, s.I64(-side)))
			column := s.transposePieces(element.Vector(int(side)), row, s.Op(ir.Mul, start, s.I64(size)))
			s.repeat(s.I64(side), func(i *ir.Value) {
				v, at := column(i), cell(s.Op(ir.Add, start, i), s.I64(0))
				if s.mask != s.owners[c.store.Args[0]] {
					v = s.Op(ir.Select, s.mask, v, s.Load(v.Type, variable, at, 0))
				}
				s.Store(variable, at, v)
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

// transposePieces reads a piece of each lane's row, and returns what gives their columns. It is
// transpose as loops over memory, since the copies are a small part of the time, but would be most of the code.
func (s *spmd) transposePieces(piece ir.Type, row func(lane *ir.Value) *ir.Value, offset *ir.Value) (column func(i *ir.Value) *ir.Value) {
	side, t := int64(piece.Lanes), piece.Vector(s.width())
	times := func(v *ir.Value, factor int64) *ir.Value { return s.Op(ir.Mul, v, s.I64(factor)) }
	// Each round goes from one half of the memory to the other.
	memory, rounds := s.Root(ir.Local, 2*side*t.VectorSize()), s.I64(int64(bits.TrailingZeros64(uint64(side))))
	place := func(round, i *ir.Value) *ir.Value {
		return times(s.Op(ir.Add, times(s.Op(ir.And, round, s.I64(1)), side), i), t.VectorSize())
	}
	squares := s.Lanes / side
	together := min(squares, 4)
	s.repeat(s.I64(squares/together), func(group *ir.Value) {
		s.repeat(s.I64(side), func(i *ir.Value) {
			first := times(group, together)
			var pieces []*ir.Value
			for square := range together {
				pieces = append(pieces, s.Load(piece, row(s.Op(ir.Add, times(s.Op(ir.Add, first, s.I64(square)), side), i)), offset, 0))
			}
			s.Store(memory, s.Op(ir.Add, place(s.I64(0), i), times(first, piece.VectorSize())), concatenate(s.Builder, pieces))
		})
	})
	s.repeat(rounds, func(round *ir.Value) {
		s.repeat(s.I64(side/2), func(i *ir.Value) {
			x, y := s.Load(t, memory, place(round, i), 0), s.Load(t, memory, place(round, s.Op(ir.Add, i, s.I64(side/2))), 0)
			for half := range 2 {
				s.Store(memory, place(s.Op(ir.Add, round, s.I64(1)), s.Op(ir.Add, times(i, 2), s.I64(int64(half)))), zip(s.Builder, x, y, int(side), half))
			}
		})
	})
	return func(i *ir.Value) *ir.Value { return s.Load(t, memory, place(rounds, i), 0) }
}
