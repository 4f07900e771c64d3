package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Converge makes the lanes that visit one cell of a cell list do so together. They then share its loads, which were gathers:
//
//	loop x { c = row+x; loop j = starts[c] {...}; continue x+1 }  =>  loop x { c = elect row+x; if row+x != c { continue x }; ... }
//
// Each lane still takes its cells in its own order, so results are exact. It pays only if neighbouring iterations are in nearby
// cells. So it gives up unless the cells divide up a slice that the span runs along too, which must then be sorted by cell.
func Converge(u *pass.Unit) {
	c := converger{Unit: u, lanes: map[*ir.Instr]int64{}, cells: map[*ir.Instr]*ir.Value{}}
	for _, span := range u.Fn.Body.Find(isUsualSpan) {
		c.plan(span)
	}
	if len(c.cells) > 0 {
		c.Rewriter = ir.NewRewriter(u.Fn)
		c.Visit = c.visit
		u.Rewrite(c.Rewriter)
	}
}

type converger struct {
	*pass.Unit
	*ir.Rewriter
	lanes map[*ir.Instr]int64     // by span
	cells map[*ir.Instr]*ir.Value // by the loop over cells: the number of each round's

	// Of the loop that is being copied:
	cell *ir.Value
	wait func()
}

func isLoop(in *ir.Instr) bool { return in.Op == ir.Loop }

func (c *converger) plan(span *ir.Instr) {
	body := span.Regions[0]
	if span.Imm == 1 || !body.Has(ir.Loop) {
		return
	}
	var d *analysis.Divergence
	for _, loop := range body.Find(isLoop) {
		inner := loop.Regions[0].Find(isLoop)
		if len(inner) != 1 || loop.Regions[0].Last().Op != ir.Continue {
			continue
		}
		if d == nil {
			d = analysis.DivergenceOf(span)
		}
		sorted := sortedLoad(span, inner[0], d)
		if sorted == nil {
			continue
		}
		if cell := findCell(span, loop, inner[0], sorted, d); cell != nil {
			c.cells[loop] = cell
			// More lanes would lie in more cells, and wait longer for one another.
			c.lanes[span] = min(span.Imm, max(4, int64(c.ISA.VectorBytes())/max(sorted.AccessType().Size(), 4)))
		}
	}
}

// sortedLoad returns a gather that steps along a slice in a row's rounds, as the span does in its iterations.
func sortedLoad(span, row *ir.Instr, d *analysis.Divergence) *ir.Instr {
	for _, in := range row.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Load && d.UsualAddress(in).Varying }) {
		if span.Regions[0].Contains(func(own *ir.Instr) bool {
			return own.Op == ir.Load && own.Args[0] == in.Args[0] && d.Address(own).Stride > 0 && walksAlong(in.Args[1], d.Address(own).Stride)
		}) {
			return in
		}
	}
	return nil
}

// findCell returns the index of a load before the row which, if all lanes share it, lets them share the sorted load too.
// A lane that waits starts its round again, so nothing before may have an effect.
func findCell(span, loop, row, sorted *ir.Instr, d *analysis.Divergence) (cell *ir.Value) {
	inside, tries := loop.Inside(), 4
	loop.Regions[0].Contains(func(in *ir.Instr) bool {
		if in == row || in.Op.Changes() || in.Op.HasEffect() && in.Op != ir.Check && !in.Op.Terminates() && in.Op != ir.Rare {
			return true
		}
		if in.Op != ir.Load || !d.UsualAddress(in).Varying {
			return false
		}
		index := indexOf(in.Args[1])
		if !inside(index) || index.Param && index.Def != loop || !index.Param && len(index.Def.Regions) > 0 || !d.Of(index).Varying {
			return false
		}
		shared := analysis.NewDivergence(span, span.Imm)
		shared.Known[span.Params[0]], shared.Agreed = analysis.Strided(1), index
		if shared.Solve(span); shared.Address(sorted) == analysis.Uniform {
			cell = index
		}
		tries--
		return cell != nil || tries == 0
	})
	return cell
}

// indexOf strips an offset of its scale, its constant and its widening.
func indexOf(offset *ir.Value) *ir.Value {
	for (offset.Op() == ir.SExt || offset.Op() == ir.ZExt || (offset.Op() == ir.Add || offset.Op() == ir.Mul) && offset.Arg(1).IsConst()) &&
		offset.Arg(0).Type.IsInt() {
		offset = offset.Arg(0)
	}
	return offset
}

func (c *converger) visit(in *ir.Instr) bool {
	switch {
	case c.lanes[in] > 0:
		copyWithLanes(c.Rewriter, in, c.lanes[in])
	case c.cells[in] != nil:
		c.Tell(in, "lanes wait for one another, to visit each cell together")
		c.Bind(in.Results, c.Loop(c.Values(in.Args), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			c.Retarget(in, self)
			c.BindParams(in, params)
			return c.Block(func(round *ir.Instr) []*ir.Value {
				if c.cell, c.wait = c.cells[in], func() { c.Break(round, params...) }; c.cell.Param {
					c.meet()
				}
				return c.Region(in.Regions[0])
			})
		})...)
	case c.cell != nil && !c.cell.Param && in == c.cell.Def:
		c.Copy(in)
		c.meet()
	default:
		return false
	}
	return true
}

// meet lets the lanes with one cell go on. It is a low one, and as cells rise, those lanes catch up with the others.
func (c *converger) meet() {
	own := c.Value(c.cell)
	elected := c.Op(ir.Elect, own)
	c.If(c.Op(ir.Eq, own, elected), nil, ir.Do(c.wait))
	c.Bind([]*ir.Value{c.cell}, elected)
}
