package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/target"
)

// tileRounds is the usual number of rounds in a walk's tiles.
const tileRounds = 32

// block is what is transposed at once: a register's worth of rows, and a piece of each.
// Loads and stores put the pieces in their places, which leaves the shuffles that stay within one.
type block struct{ size, rows, columns int64 }

func blockOf(level target.Level, lanes, size int64) block {
	rows, piece := min(lanes, int64(level.VectorBytes())/size), int64(16)
	if level.HasMasks() && size >= 4 {
		// AVX-512 shuffles across a whole register as fast. More rows than a cache has ways must each use up a line at once.
		piece = pass.CacheLine
	}
	return block{size, rows, min(rows, piece/size)}
}

// transpose swaps the rows and columns of each square that lies across the vectors.
func transpose(b *ir.Builder, vectors []*ir.Value) []*ir.Value {
	side := len(vectors)
	for span := side; span > 1; span /= 2 {
		zipped := make([]*ir.Value, side)
		for i := range zipped {
			zipped[i] = zip(b, vectors[i/2], vectors[i/2+side/2], side, i%2)
		}
		vectors = zipped
	}
	return vectors
}

// zip alternates the lanes of two vectors, from one half of each run of so many.
func zip(b *ir.Builder, x, y *ir.Value, side, half int) *ir.Value {
	picks := make([]int, x.Type.Lanes)
	for lane := range picks {
		picks[lane] = lane/side*side + (half*side+lane%side)/2 + lane%2*len(picks)
	}
	return b.Shuffle(picks, x, y)
}

// concatenate joins a power of two of vectors.
func concatenate(b *ir.Builder, parts []*ir.Value) *ir.Value {
	if len(parts) == 1 {
		return parts[0]
	}
	low, high := concatenate(b, parts[:len(parts)/2]), concatenate(b, parts[len(parts)/2:])
	return b.Shuffle(sequence(0, 1, 2*int(low.Type.Lanes)), low, high)
}

// shuttle moves the rows of some trails into their tiles, or out of them. They share its code, since they step alike.
type shuttle struct {
	w *walker
	block
	// A round moves by step bytes, over so many members.
	step, members int64
	// One that is partial has tiles of masks, after those of the values.
	out, partial bool
	trails       []*trail
	// starts has, for each trail and lane, the lowest address of the first round's elements. Lanes that are off get a spare row.
	starts, tiles *ir.Value
}

// stride is the bytes of a row that a round uses.
func (sh *shuttle) stride() int64 { return sh.members * sh.size }

// breadth returns the columns of the current tile.
func (sh *shuttle) breadth() *ir.Value { return sh.w.Op(ir.Mul, sh.w.breadth, sh.w.I64(sh.members)) }

// tileBytes returns the size of all trails' tiles of values.
func (sh *shuttle) tileBytes() int64 {
	return int64(len(sh.trails)) * sh.w.longest * sh.w.Lanes * sh.stride()
}

func (sh *shuttle) allocate() {
	w, count, bytes := sh.w, int64(len(sh.trails)), sh.tileBytes()
	if sh.partial {
		bytes *= 2
	}
	sh.starts, sh.tiles = w.Root(ir.Local, count*w.Lanes*8), w.Root(ir.Local, bytes)
	// Zeros, since arithmetic on whatever was there might be slow.
	zeros := w.Zero(ir.I64.Vector(pass.CacheLine / 8))
	lines := (w.longest*sh.stride()-1)/pass.CacheLine + 1
	spare := w.Root(ir.Local, lines*pass.CacheLine)
	for line := int64(0); line < lines && !sh.out; line++ {
		w.Store(spare, w.I64(line*pass.CacheLine), zeros)
	}
	for i := range count {
		w.Store(sh.starts, w.I64(i*w.Lanes*8), w.Splat(w.Convert(ir.Bitcast, spare, ir.I64), int(w.Lanes)))
	}
}

func (sh *shuttle) noteRows(lane *ir.Value) {
	w := sh.w
	for i, t := range sh.trails {
		place := t.front(sh.out)
		if sh.step < 0 {
			place += sh.members - 1
		}
		w.Store(sh.starts, w.Op(ir.Mul, w.Op(ir.Add, lane, w.I64(int64(i)*w.Lanes)), w.I64(8)), w.start(t, t.bytes(place)))
	}
}

// offset returns where the tiles have a column of a trail. Columns are in the order of memory.
func (sh *shuttle) offset(trail, column *ir.Value) *ir.Value {
	w := sh.w
	return w.Op(ir.Add, w.Op(ir.Mul, trail, w.I64(w.longest*w.Lanes*sh.stride())), w.Op(ir.Mul, column, w.I64(w.Lanes*sh.size)))
}

// move transposes the tiles that follow so many rounds.
func (sh *shuttle) move(done *ir.Value) {
	w := sh.w
	if sh.step < 0 {
		done = w.Op(ir.Add, done, w.Op(ir.Add, w.breadth, w.I64(-1)))
	}
	travel := w.Splat(w.Op(ir.Mul, done, w.I64(sh.step)), int(w.Lanes))
	travel = w.Op(ir.Select, w.mask, travel, w.Zero(travel.Type))
	piece := sh.columns * sh.size
	last := w.Op(ir.Mul, w.Op(ir.Sub, sh.breadth(), w.I64(sh.columns)), w.I64(sh.size))
	second := w.Op(ir.Add, w.Op(ir.And, w.Op(ir.Add, last, w.I64(-1)), w.I64(piece-1)), w.I64(1))
	w.repeat(w.I64(int64(len(sh.trails))), func(trail *ir.Value) {
		starts := w.Load(travel.Type, sh.starts, w.Op(ir.Mul, trail, w.I64(8*w.Lanes)), 0)
		address := stage(w.Builder, w.Op(ir.Add, starts, travel))
		w.repeat(w.I64(w.Lanes/sh.rows), func(group *ir.Value) {
			lane := w.Op(ir.Mul, group, w.I64(sh.rows))
			rows := make([]*ir.Value, sh.rows)
			for i := range rows {
				rows[i] = w.Convert(ir.Bitcast, address(w.Op(ir.Add, lane, w.I64(int64(i)))), ir.Ptr)
			}
			// The second block may repeat some columns, so that the last ends with the tile.
			w.Loop([]*ir.Value{w.I64(0), second}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
				self.Flags = ir.Brief
				inTiles := w.Op(ir.Add, sh.offset(trail, w.I64(0)), w.Op(ir.Mul, lane, w.I64(sh.size)))
				sh.moveBlock(rows, params[0], w.Op(ir.Add, inTiles, w.Op(ir.Mul, params[0], w.I64(w.Lanes))))
				w.BreakUnless(w.Op(ir.SLt, params[0], last), self)
				return []*ir.Value{params[1], w.Op(ir.Add, params[1], w.I64(piece))}
			})
		})
	})
}

// loadColumns reads a piece of each row, and returns a vector for each column.
func (k block) loadColumns(b *ir.Builder, rows []*ir.Value, offset *ir.Value) []*ir.Value {
	side := int(k.columns)
	vectors := make([]*ir.Value, side)
	for i := range vectors {
		var pieces []*ir.Value
		for square := range slices.Chunk(rows, side) {
			pieces = append(pieces, b.Load(ir.IntType(8*int(k.size)).Vector(side), square[i], offset, 0))
		}
		vectors[i] = concatenate(b, pieces)
	}
	return transpose(b, vectors)
}

func (sh *shuttle) moveBlock(rows []*ir.Value, inRow, inTiles *ir.Value) {
	w, side := sh.w, int(sh.columns)
	column := func(i int) *ir.Value { return w.Op(ir.Add, inTiles, w.I64(int64(i)*w.Lanes*sh.size)) }
	if !sh.out {
		for i, v := range sh.loadColumns(w.Builder, rows, inRow) {
			w.Store(sh.tiles, column(i), v)
		}
		return
	}
	transposed := func(offset int64) []*ir.Value {
		vectors := make([]*ir.Value, side)
		for i := range vectors {
			vectors[i] = w.Load(ir.IntType(8*int(sh.size)).Vector(len(rows)), sh.tiles, w.Op(ir.Add, column(i), w.I64(offset)), 0)
		}
		return transpose(w.Builder, vectors)
	}
	var signs []*ir.Value
	if sh.partial {
		signs = transposed(sh.tileBytes())
	}
	for i, v := range transposed(0) {
		for j := 0; j < len(rows); j += side {
			piece, mask := w.Shuffle(sequence(j, 1, side), v), w.Const(ir.Bool.Vector(side), 1)
			if sh.partial {
				mask = w.Op(ir.SLt, w.Shuffle(sequence(j, 1, side), signs[i]), w.Zero(piece.Type))
			}
			storeMasked(w.Builder, rows[j+i], inRow, piece, mask)
		}
	}
}

// nearRows is the most bytes in all lanes' rows for which the next lanes' fit the second cache too.
const nearRows = 512 << 10

// prefetcher returns what asks in each round for as much memory as it uses, since the processor's own prefetcher
// follows too few rows. Where short rows lie end to end, that is of the next lanes' rows, in the order of
// memory, which is the fastest. Otherwise it is of the tiles after those that follow so many rounds.
func (sh *shuttle) prefetcher(done, rounds *ir.Value) func(column *ir.Value) {
	w := sh.w
	spacing := w.spacing[sh.step]
	length := w.Op(ir.Mul, rounds, w.I64(sh.stride()))
	near := w.Op(ir.And, w.Op(ir.ULt, w.Op(ir.Sub, spacing, length), w.I64(4*pass.CacheLine)),
		w.Op(ir.SLt, length, w.I64(nearRows/w.Lanes/int64(len(w.trails)))))
	next := w.Op(ir.Add, w.Op(ir.Mul, spacing, w.nextRows), w.Op(ir.Mul, done, w.I64(w.Lanes*sh.stride())))
	if sh.step < 0 {
		next = w.Op(ir.Sub, next, length)
	}
	travel := w.Op(ir.Select, near, next, w.Op(ir.Mul, w.Op(ir.Add, done, w.I64(tileRounds)), w.I64(sh.step)))
	var firsts []*ir.Value
	for i, t := range sh.trails {
		if !w.prefetched[t.root()] {
			w.prefetched[t.root()], firsts = true, append(firsts, w.Op(ir.Add, sh.startOf(i, 0), travel))
		}
	}
	// Lines are counted down the lanes, and then along the rows.
	perRound := max(1, w.Lanes*sh.stride()/pass.CacheLine)
	line := w.I64(w.Lanes * sh.stride() / perRound)
	down := w.Op(ir.Select, near, line, spacing)
	along := w.Op(ir.Select, near, w.Op(ir.Mul, line, w.I64(w.Lanes)), w.I64(pass.CacheLine*sh.step/sh.stride()))
	return func(column *ir.Value) {
		for k := range perRound {
			number := w.Op(ir.Add, w.Op(ir.Mul, column, w.I64(perRound)), w.I64(k))
			offset := w.Op(ir.Add, w.Op(ir.Mul, w.Op(ir.URem, number, w.I64(w.Lanes)), down), w.Op(ir.Mul, w.Op(ir.UDiv, number, w.I64(w.Lanes)), along))
			for _, first := range firsts {
				w.Effect(ir.Instr{Op: ir.Prefetch, Args: []*ir.Value{w.Op(ir.PtrAdd, w.Convert(ir.Bitcast, first, ir.Ptr), offset)}})
			}
		}
	}
}

func (sh *shuttle) startOf(trail int, lane int64) *ir.Value {
	return sh.w.Load(ir.I64, sh.starts, sh.w.I64(8*(int64(trail)*sh.w.Lanes+lane)), 0)
}
