package cpu

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Block runs a contraction in tiles. That is a nest whose rounds combine what a row of its outputs shares with what a column does:
//
//	for i, j { loop k { s += a[i*p+k] * b[k*n+j] }; c[i*n+j] = s }
//	=>
//	if no check can fail, nothing overlaps and the nest is large enough {
//		for each tile, for each block of rounds {
//			pack the columns' operands
//			for each strip of rows { pack its operands; for each panel of columns { loop k { all its sums, in registers } } }
//		}
//	} else { as before }
//
// Each sum keeps its order. Without rows that share the columns' loads it makes a sweep or a jam. It gives up on what analysis.NestOf does.
func Block(u *pass.Unit) {
	blocking.Replace(u, func(found *blocking.Contraction) (plan blocking.Plan, whyNot string) {
		if whyNot = blocking.NothingShared; len(found.Rows.Axes) > 0 {
			c := &contraction{Contraction: found, options: u.Options}
			if c.Triangle == nil {
				c.dots = dotsOf(found, u.ISA)
			}
			if whyNot = blocking.TooMuch; c.size(u.Options) && (c.Triangle == nil || c.asTriangle()) {
				return c, ""
			}
		}
		if c := (&contraction{Contraction: found, options: u.Options}); c.Triangle == nil && c.Fold == nil && c.asSweep(c.Last, u.Options) {
			return c, ""
		}
		if canJam(found) {
			return jam{found, u.ForceSIMD}, ""
		}
		return nil, whyNot
	}, func(first, second *blocking.Contraction) blocking.Pair { return pairOf(first, second, u.ForceSIMD) })
}

// contraction is one with the sizes that suit a CPU.
type contraction struct {
	*blocking.Contraction
	options pass.Options

	dots  *dots  // or nil
	slide *slide // or nil
	wide  int64  // the columns that a sweep takes at a time, unless it slides

	height int64 // the rows of a strip
	lanes  int64 // the columns of a panel
	panels int64 // the most in a tile
	strips int64 // likewise
	depth  int64 // the most rounds in a block
}

func (c *contraction) String() string {
	text := fmt.Sprintf("%d by %d in registers", c.height, c.lanes)
	for _, trait := range []struct {
		has  bool
		text string
	}{
		{c.Triangle != nil, "a triangle"}, {c.Fold != nil, "its rows folded"}, {len(c.Guards) > 0, "with guards"},
		{c.IsJagged(), "if its slices' rows are equally long"}, {c.dots != nil, "with dot products"}, {c.dots != nil && c.dots.group == 2, "in pairs"},
		{c.slide != nil, "with loads shared between taps"},
	} {
		if trait.has {
			text += ", " + trait.text
		}
	}
	return text
}

func (c *contraction) Emit(conditions *blocking.Conditions) (tiles func()) {
	t := &tiler{Conditions: conditions, contraction: c}
	t.requireGain()
	return t.tiles
}

const (
	// A strip has at most so many rows. More would share little more, and waste more at the edge.
	maxHeight = 8
	// A mask of mostLanes fits a word.
	mostLanes = 64
	// maxCore bounds the instructions of one round of a strip.
	maxCore = 320
	// A block has so many rounds, if each has one operand on each side.
	blockRounds = 256
	// A tile's sums wait in memory between blocks. With tileHeight rows they take twice the room of the columns' operands.
	tileHeight = 512
)

// size fits a strip's sums for one panel to the registers, and a block of the columns' operands to half of the second cache.
func (c *contraction) size(options pass.Options) bool {
	var widest, work int64
	for _, v := range slices.Concat(c.Rows.Operands, c.Columns.Operands, c.Core) {
		if v.Type.IsPtr() || v.Type.IsBool() && !slices.Contains(c.Core, v) {
			return false
		}
		widest = max(widest, v.Type.Size())
	}
	for _, v := range c.Core {
		work += int64((&ir.Region{Instrs: []*ir.Instr{v.Def}}).Size())
	}
	var sums int64
	for _, carry := range c.Carries {
		if carry.Value.Type.IsPtr() || carry.Value.Type.IsBool() {
			return false
		}
		sums, widest = sums+1, max(widest, carry.Value.Type.Size())
	}
	if c.Fold != nil && slices.ContainsFunc(c.Fold.Folds, func(f analysis.Carry) bool { return f.Value.Type.IsPtr() || f.Value.Type.IsBool() }) {
		return false
	}
	if work == 0 || len(c.Rows.Operands) == 0 || len(c.Columns.Operands) == 0 {
		return false
	}
	bytes := max(c.Rows.Bytes, c.Columns.Bytes, widest)
	if c.dots != nil {
		widest, bytes = 4, 4*int64(max(len(c.Rows.Operands), len(c.Columns.Operands)))
	}
	// Each row has two vectors of each sum. Beside them are the columns' operands that are in use, a row's, and a product.
	const vectors = 2
	spare := int64(options.ISA.VectorRegisters()) - vectors*min(int64(len(c.Columns.Operands)), sums) - 2
	c.height = min(spare/(vectors*sums), maxHeight, maxCore/work)
	c.lanes = min(vectors*int64(options.ISA.VectorBytes())/widest, mostLanes)
	c.depth = max(1, blockRounds*widest/bytes)
	c.panels = int64(options.ISA.SecondCacheBytes()) / 2 / (blockRounds * c.lanes * widest)
	c.strips = tileHeight / sums / max(c.height, 1)
	if options.ForceSIMD {
		c.depth, c.panels, c.strips = 5, 2, 3 // so that small tests cross every edge
	}
	if c.dots != nil {
		c.depth = min(c.depth, c.dots.most/c.dots.group) * c.dots.group
	}
	return c.height >= 2
}
