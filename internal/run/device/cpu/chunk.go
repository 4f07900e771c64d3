package cpu

import "github.com/kiln/kiln/internal/format/abi"

// How a range is cut depends on the range and the task alone, never on threads
// or timing, because the chunks fix the order in which a reduction rounds. Only recut and joinsChunks know better.
const (
	microsecond = 1_000_000 // in the picoseconds of Task.Cost

	// shortestChunk keeps a chunk's overhead near one percent.
	shortestChunk = 10 * microsecond
	// longestChunk bounds the wait of code that does not poll for a cancellation or a fault.
	longestChunk = 2000 * microsecond
	maxChunks    = 1024
	// An even task with more than evenChunks short chunks gets longer ones, up to usualChunk:
	// each chunk's start also stalls the stream of loads from memory. An uneven one keeps twice as many, half as long.
	evenChunks = 128
	usualChunk = 100 * microsecond

	// An uneven task is taken to be unevenFactor times slower than its cost says,
	// and gets at least unevenChunks chunks if it has as many vectors.
	unevenFactor = 16
	unevenChunks = 64

	// enoughRows balance the threads without any row being cut.
	enoughRows = 256
	// With fewer chunks than enoughTiles, balance counts for more than Task.Rows.
	enoughTiles = 16
	// Long rows are cut at multiples of lineCells, so that threads share no cache line, even of bytes.
	lineCells = 64
	// A strip of a plane has about stripCells, and at least stripRows. A stencil's strips of a dozen planes then fit the second cache.
	stripCells = 8192
	stripRows  = 16
)

// box is a range of iterations. Only a task's first Rank axes count.
type box struct{ lo, hi [3]int64 }

// iterations is a float because the product can overflow any integer.
func (b *box) iterations(rank int) float64 {
	n := 1.0
	for axis := range rank {
		n *= float64(b.hi[axis] - b.lo[axis])
	}
	return n
}

func lanes(t *abi.Task) int64 { return int64(max(1, t.Lanes)) }

// vectorCost is the estimated time of Lanes iterations, up to longestChunk.
func vectorCost(t *abi.Task) int64 {
	cost := min(max(1, t.Cost), longestChunk) * lanes(t)
	if t.Uneven {
		cost *= unevenFactor
	}
	return min(cost, longestChunk)
}

// isSmall reports whether a range is best run by the caller in a single call.
func isSmall(t *abi.Task, extents *[3]int64) bool {
	last := t.Rank - 1
	rows := 1.0
	for _, n := range extents[:last] {
		rows *= float64(n)
	}
	if rows == 1 && extents[last] <= lanes(t) {
		return true
	}
	// A row's last vector takes a whole vector's time.
	padded := float64(extents[last]) + float64(lanes(t)-1)
	return !t.Uneven && rows*padded*float64(max(1, t.Cost)) < abi.InlineTime
}

// slabGrid cuts a range into boxes of about maxChunks of the longest chunks.
func slabGrid(t *abi.Task, whole box) grid {
	return cut(t, whole, maxChunks*(longestChunk/vectorCost(t)))
}

// advance moves on to the next piece, if there is one. It is an odometer, since the number of pieces can overflow.
func (g *grid) advance(at *[3]int64) bool {
	for axis := g.rank - 1; axis >= 0; axis-- {
		if at[axis]++; at[axis] < g.pieces[axis] {
			return true
		}
		at[axis] = 0
	}
	return false
}

// chunks cuts a slab into at most maxChunks boxes.
func chunks(t *abi.Task, slab box) grid {
	last, cost := t.Rank-1, vectorCost(t)
	rows := int64(slab.iterations(last))
	row := ceilDiv(slab.hi[last]-slab.lo[last], lanes(t))

	vectors := ceilDiv(shortestChunk, cost)
	if t.Uneven {
		vectors = min(vectors, max(1, rows*row/unevenChunks))
		vectors = max(vectors, min(rows*row/(2*evenChunks), usualChunk*unevenFactor/2/cost))
	} else {
		vectors = max(vectors, min(rows*row/evenChunks, usualChunk/cost))
	}
	vectors = max(vectors, ceilDiv(rows*row, maxChunks))
	if rows >= enoughRows && row*cost <= longestChunk {
		vectors = max(vectors, row)
	}
	if t.Rows > 1 && rows >= int64(t.Rows)*enoughTiles && row*cost*int64(t.Rows) <= longestChunk {
		vectors = max(vectors, row*int64(t.Rows))
	}
	if t.Rank == 1 && t.Rows > 1 {
		vectors = max(vectors, min(int64(t.Rows), row/enoughTiles))
	}
	g := cut(t, slab, vectors)
	if t.Rank == 3 && !t.Uneven && t.Rows <= 1 && len(t.Reductions)+len(t.Scatters) == 0 && g.pieces[2] == 1 {
		g.deepen()
	}
	return g
}

// deepen makes about as many pieces, of a strip of several planes each, and numbers them through the planes first.
// A thread then finds in its cache the planes that a stencil has just read.
func (g *grid) deepen() {
	depth, height, count := g.whole.hi[0]-g.whole.lo[0], g.whole.hi[1]-g.whole.lo[1], int64(g.count())
	strips := min(count, height/max(stripRows, stripCells/g.step[2]))
	if g.deep = true; strips > g.pieces[1] {
		g.step[1] = ceilDiv(height, strips)
		g.pieces[1] = ceilDiv(height, g.step[1])
		g.step[0] = ceilDiv(depth, count/g.pieces[1])
		g.pieces[0] = ceilDiv(depth, g.step[0])
	}
}

// grid is a box cut into equal pieces, but for the last along each axis.
type grid struct {
	whole        box
	rank         int
	step, pieces [3]int64
	deep         bool // the first axis counts fastest, and the last is whole
}

// cut makes pieces of at least the given number of vectors, cutting outer axes before inner ones.
func cut(t *abi.Task, whole box, vectors int64) grid {
	g := grid{whole: whole, rank: t.Rank}
	for axis := t.Rank - 1; axis >= 0; axis-- {
		extent, unit := whole.hi[axis]-whole.lo[axis], int64(1)
		if axis == t.Rank-1 {
			unit = lanes(t)
		}
		units := ceilDiv(extent, unit)
		step := ceilDiv(units, max(1, units/vectors)) * unit
		if axis == t.Rank-1 && step >= 4*lineCells {
			for step%lineCells != 0 {
				step += unit
			}
		}
		g.step[axis], g.pieces[axis] = step, ceilDiv(extent, step)
		vectors = ceilDiv(vectors, units)
	}
	return g
}

func (g *grid) count() int {
	n := 1
	for _, pieces := range g.pieces[:g.rank] {
		n *= int(pieces)
	}
	return n
}

// box returns a piece by its number.
func (g *grid) box(piece int) box {
	var at [3]int64
	rest := int64(piece)
	if g.deep {
		return g.boxAt([3]int64{rest % g.pieces[0], rest / g.pieces[0]})
	}
	for axis := g.rank - 1; axis > 0; axis-- {
		at[axis], rest = rest%g.pieces[axis], rest/g.pieces[axis]
	}
	at[0] = rest
	return g.boxAt(at)
}

func (g *grid) boxAt(at [3]int64) (b box) {
	for axis := range g.rank {
		b.lo[axis] = g.whole.lo[axis] + at[axis]*g.step[axis]
		b.hi[axis] = b.lo[axis] + min(g.step[axis], g.whole.hi[axis]-b.lo[axis])
	}
	return b
}

// ceilDiv needs positive operands, and cannot overflow.
func ceilDiv(a, b int64) int64 { return (a-1)/b + 1 }
