package gpu

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Block gives each tile of a contraction's outputs to a group, and a few of the tile's rows and columns to each thread:
//
//	for i, j { loop k { s += a[i*p+k] * b[k*n+j] }; c[i*n+j] = s }
//	=>
//	if no check can fail, nothing overlaps and the nest is large enough {
//		for each tile and thread {
//			for each block of rounds { put a share of the tile's operands in the group's memory; barrier; loop k { all its sums } }
//			store them
//		}
//	} else { as before }
//
// Each sum keeps its order. It gives up on what analysis.NestOf does, and on a nest with no rows to share the columns' loads.
func Block(u *pass.Unit) {
	blocking.Replace(u, func(c *blocking.Contraction) (plan blocking.Plan, whyNot string) {
		if len(c.Rows.Operands) == 0 || len(c.Columns.Operands) == 0 {
			return nil, blocking.NothingShared
		}
		t := &tiling{Contraction: c, threads: u.GPU.GroupSize, forced: u.ForceSIMD}
		if !t.size() {
			return nil, blocking.TooMuch
		}
		return t, ""
	}, nil)
}

// tiling is a contraction with the sizes that suit a GPU.
type tiling struct {
	*blocking.Contraction
	threads int
	forced  bool // small nests are tiled too

	height, width int // the rows and columns of a thread
	depth         int // the rounds in a block
}

const (
	// threadsAcross take neighbouring columns, so that their stores fill whole sectors of memory.
	threadsAcross = 16
	// A thread has at most maxSide rows and columns. With more, only huge nests would have tiles enough.
	maxSide = 4
	// maxSumWords and maxCore bound a thread's registers for sums, and the instructions of its round.
	maxSumWords = 64
	maxCore     = 256
	maxDepth    = 16
	// maxStaging bounds the instructions that compute a thread's share of a block's operands, addresses aside.
	maxStaging = 64
	// maxGroupWords is the 16 KiB that every device has.
	maxGroupWords = 4096
)

func (t *tiling) tileRows() int { return t.height * t.threads / threadsAcross }

func (t *tiling) tileColumns() int { return t.width * threadsAcross }

func (t *tiling) String() string {
	return fmt.Sprintf("%d by %d in a group, %d by %d in registers", t.tileRows(), t.tileColumns(), t.height, t.width)
}

// wordsIn counts the registers that values take.
func wordsIn(values []*ir.Value) (words int) {
	for _, v := range values {
		words += int(v.Type.Size()+3) / 4
	}
	return words
}

// size fits a thread's sums to its registers, and a block's operands to the group's memory.
func (t *tiling) size() bool {
	if slices.ContainsFunc(slices.Concat(t.Rows.Operands, t.Columns.Operands), func(v *ir.Value) bool { return v.Type.IsPtr() }) {
		return false
	}
	work := 0
	for _, v := range t.Core {
		work += (&ir.Region{Instrs: []*ir.Instr{v.Def}}).Size()
	}
	t.height, t.width = maxSide, maxSide
	for t.height*t.width*wordsIn(t.CarryValues()) > maxSumWords || t.height*t.width*work > maxCore {
		if t.width, t.height = t.height/2, t.width; t.width < 2 {
			return false
		}
	}
	staging := t.tileRows()*t.Effort(t.Rows.Operands) + t.tileColumns()*t.Effort(t.Columns.Operands)
	// Even the shortest block has a share for each thread.
	for t.depth = maxDepth; t.depth*min(t.tileRows(), t.tileColumns()) > t.threads && (t.groupWords() > maxGroupWords || t.depth*staging > maxStaging*t.threads); {
		t.depth /= 2
	}
	return t.groupWords() <= maxGroupWords
}

// banks is how many words of the group's memory can be reached at once.
const banks = 32

// pitch returns the words from round to round, for so many rows or columns. The padding keeps neighbouring rounds in different banks.
func (t *tiling) pitch(length int) int { return length + banks/t.depth }

// sideWords returns the room for a block of operands, of so many rows or columns.
func (t *tiling) sideWords(side *blocking.Side, length int) int {
	return wordsIn(side.Operands) * t.depth * t.pitch(length)
}

// groupWords counts the rows' operands, the columns', and a word that tells the group to stop.
func (t *tiling) groupWords() int {
	return t.sideWords(&t.Rows, t.tileRows()) + t.sideWords(&t.Columns, t.tileColumns()) + 1
}

// With fewer tiles, most of a device would idle where the plain For keeps it busy. With fewer rounds, little is shared.
const (
	fewestTiles  = 16
	fewestRounds = 8
)

// Emit requires that at least a quarter of a tile is used.
func (t *tiling) Emit(c *blocking.Conditions) (tiles func()) {
	e := &tiler{Conditions: c, tiling: t, rowCount: c.Count(t.Rows.Axes), columnCount: c.Count(t.Columns.Axes), roundCount: c.Count(t.Rounds)}
	parts := func(count *ir.Value, size int) *ir.Value {
		return c.Op(ir.UDiv, c.Op(ir.Add, count, c.I64(int64(size-1))), c.I64(int64(size)))
	}
	e.down, e.across = parts(e.rowCount, t.tileRows()), parts(e.columnCount, t.tileColumns())
	count := c.Fits(c.Op(ir.Mul, c.Fits(c.Op(ir.Mul, e.down, e.across), blocking.GroupBits), c.Count(t.Batch)), blocking.GroupBits)
	if !t.forced {
		c.AtLeast(e.rowCount, c.I64(int64(t.tileRows()/2)))
		c.AtLeast(e.columnCount, c.I64(int64(t.tileColumns()/2)))
		c.AtLeast(e.roundCount, c.I64(fewestRounds))
		// A For with a loop over outputs has too few iterations itself.
		if !slices.ContainsFunc(t.Outputs, func(a *analysis.Axis) bool { return a.Serial }) {
			c.AtLeast(count, c.I64(fewestTiles))
		}
	}
	return func() {
		c.For([]*ir.Value{count, c.I64(int64(t.threads))}, func(_ *ir.Instr, indices []*ir.Value) { e.tile(indices[0]) })
	}
}
