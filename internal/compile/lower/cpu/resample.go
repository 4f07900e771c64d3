package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/target"
)

// Resample tabulates, once for the rows of a chunk, the indices and weights that depend on the column alone:
//
//	loop y { span -> x { i = f(x); check; load a, row+i } }
//	=>
//	span -> x { base[x/lanes], step[x] = f(x) }
//	loop y { if the least and the greatest pass the checks { span -> x { load a, row+base[x/lanes]+step[x] !near } } else { as before } }
//
// A vector then reads a short stretch of its row, and permutes it. Indices that lie too far apart for that are gathered.
func Resample(u *pass.Unit) {
	plans := map[*ir.Instr]*resampling{} // by their spans, and by the loops over their rows
	for _, task := range u.Fn.Body.Find(isTask) {
		for _, span := range task.Regions[0].Find(func(in *ir.Instr) bool { return isUsualSpan(in) || isOrderedSpan(in) }) {
			if p := planResampling(task, span, u.ISA); p != nil && plans[p.rows] == nil {
				plans[span], plans[p.rows] = p, p
				u.Plan.Tasks[task.Imm].Rows = max(u.Plan.Tasks[task.Imm].Rows, tabulatedRows)
			}
		}
	}
	if len(plans) == 0 {
		return
	}
	r, sizes := ir.NewRewriter(u.Fn), analysis.NewSpanSizes(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch p := plans[in]; {
		case in.Op == ir.Load:
			r.Copy(in)
			sizes.Note(r, in)
			return true
		case p == nil:
		case in == p.rows:
			p.tabulate(r)
		default:
			u.Tell(in, "For tabulates its columns' indices, and permutes stretches of its rows")
			end := r.If(p.applies(r, sizes), ir.Give(func() *ir.Value { return p.runWithin(r, sizes, p.lanes) }), ir.Give(func() *ir.Value { return r.Value(in.Args[0]) }))
			r.CopySpan(in, end[0], r.Value(in.Args[1]), in.Flags)
			return true
		}
		return false
	}
	u.Rewrite(r)
}

const (
	// tabulatedRows in a chunk make up for its tables.
	tabulatedRows = 16
	maxColumns    = 8192
	maxTables     = 16
	// A vector's stretch has up to stretchRegisters times as many elements as it has lanes. Its gather has less than widestStretch.
	stretchRegisters = 2
	widestStretch    = 1 << 15
)

type resampling struct {
	span, rows *ir.Instr
	// inRow tells that a value is the same along a row, and inColumn that it is down a column.
	inRow, inColumn func(*ir.Value) bool
	indices         []*columnIndex
	weights         []*strip
	loads           map[*ir.Instr]*columnIndex
	// settled has those loads, and the checks that a row's extremes settle, in order.
	settled []*ir.Instr
	// apart has the roots that an ordered span needs not to overlap.
	apart [][2]*ir.Value

	lanes           int64
	lo, count, fits *ir.Value
	// spread has the bits of all steps.
	spread *ir.Value
}

// columnIndex is a term of addresses that is neither linear nor the same for all columns.
type columnIndex struct {
	value           *ir.Value
	bases           *ir.Value
	steps           strip
	least, greatest *ir.Value
}

func planResampling(task, span *ir.Instr, level target.Level) *resampling {
	body := span.Regions[0]
	if span.Imm == 1 || !level.HasByteShuffles() || body.Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Loop || in.Op == ir.Local || in.Op.Reads() && in.Op.Writes()
	}) {
		return nil
	}
	d := analysis.DivergenceOf(span)
	if !body.Contains(func(in *ir.Instr) bool { return in.Op == ir.Load && d.UsualAddress(in).Varying }) {
		return nil
	}
	p := &resampling{span: span, inRow: analysis.Invariants(span.Inside(), analysis.IsPure), loads: map[*ir.Instr]*columnIndex{}, lanes: int64(level.VectorBytes()) / 4}
	for _, loop := range task.Regions[0].Find(func(in *ir.Instr) bool {
		return in != span && (in.Op == ir.Loop || isSpan(in)) && in.Inside()(span.Params[0])
	}) {
		inside := loop.Inside()
		if fixed := analysis.Invariants(inside, analysis.IsPure); fixed(span.Args[0]) && fixed(span.Args[1]) {
			p.rows, p.inColumn = loop, analysis.Invariants(func(v *ir.Value) bool { return inside(v) && v != span.Params[0] }, func(in *ir.Instr) bool {
				return in.Op.IsPure() && in.Op != ir.Any
			})
			break
		}
	}
	if p.rows == nil {
		return nil
	}
	inTask := task.Inside()
	isKnown := func(root *ir.Value) bool { return !inTask(root) && root.IsExternal() && analysis.HasSize(root) }
	body.Walk(func(in *ir.Instr) {
		if in.Op != ir.Load || !isKnown(in.Args[0]) {
			return
		}
		t, size := in.Result().Type, in.Result().Type.Size()
		term, ok := p.movingTerm(in.Args[1])
		if ok && size <= 4 && !t.IsBool() && d.Usual(term.Value).Varying && term.Coeff%size == 0 && term.Coeff <= analysis.MaxInterleave*size {
			if p.indexOf(term.Value) == nil {
				p.indices = append(p.indices, &columnIndex{value: term.Value})
			}
			p.loads[in], p.settled = p.indexOf(term.Value), append(p.settled, in)
		}
	})
	for _, in := range body.Instrs {
		if in.Op == ir.Check && p.naturals(in) != nil {
			p.settled = append(p.settled, in)
		}
	}
	if isOrderedSpan(span) && !p.findApart(isKnown) {
		return nil
	}
	if p.findWeights(d); len(p.indices) == 0 || len(p.indices)+len(p.weights) > maxTables {
		return nil
	}
	return p
}

// naturals returns numbers that are all natural only if a check passes, and that are least at one of a row's extremes.
func (p *resampling) naturals(check *ir.Instr) []analysis.Affine {
	low, high, margin, ok := ordered(check.Args[0])
	if !ok {
		return nil
	}
	forms := []analysis.Affine{analysis.AffineOf(low), analysis.AffineOf(high).Plus(analysis.AffineOf(low), -1)}
	forms[1].Const -= margin
	for _, form := range forms {
		_, moving := form.Split(p.inRow)
		if t := moving.Terms; len(t) > 1 || len(t) == 1 && t[0].Value != p.span.Params[0] && p.indexOf(t[0].Value) == nil {
			return nil
		}
	}
	return forms
}

// findApart reports whether the order of the iterations no longer matters, once some roots are apart.
func (p *resampling) findApart(isKnown func(root *ir.Value) bool) bool {
	stored, loaded := map[*ir.Value]analysis.Location{}, []*ir.Value{}
	var roots []*ir.Value
	if p.span.Regions[0].Contains(func(in *ir.Instr) bool {
		switch {
		case in.Op == ir.Check:
			return !slices.Contains(p.settled, in) && !p.inRow(in.Args[0]) || !slices.Contains(p.span.Regions[0].Instrs, in)
		case !in.Op.Accesses() || in.Flags&ir.Fixed != 0:
			return in.Op == ir.Unreachable
		case in.Op == ir.Load:
			loaded = append(loaded, in.Args[0])
			return !isKnown(in.Args[0])
		}
		at, root := analysis.LocationOf(in), in.Args[0]
		earlier, again := stored[root]
		if !again {
			earlier, roots = at, append(roots, root)
		}
		term, ok := p.movingTerm(in.Args[1])
		stored[root] = earlier.Union(at)
		return !ok || !isKnown(root) || term.Value != p.span.Params[0] || !at.IsBeside(earlier) || stored[root].Size > term.Coeff
	}) {
		return false
	}
	for i, root := range roots {
		for _, other := range slices.Concat(roots[:i], loaded) {
			if pair := [2]*ir.Value{root, other}; !slices.Contains(p.apart, pair) {
				p.apart = append(p.apart, pair)
			}
		}
	}
	return !slices.ContainsFunc(roots, func(root *ir.Value) bool { return slices.Contains(loaded, root) })
}

// movingTerm returns the only term of an i64 that changes along a row, if that rises with something that is the same down a column.
func (p *resampling) movingTerm(v *ir.Value) (term analysis.Term, ok bool) {
	_, moving := analysis.AffineOf(v).Split(p.inRow)
	if v.Type != ir.I64 || len(moving.Terms) != 1 {
		return term, false
	}
	term = moving.Terms[0]
	return term, term.Coeff > 0 && p.inColumn(term.Value)
}

func (p *resampling) indexOf(v *ir.Value) *columnIndex {
	if i := slices.IndexFunc(p.indices, func(c *columnIndex) bool { return c.value == v }); i >= 0 {
		return p.indices[i]
	}
	return nil
}

// findWeights lists the other numbers that the column decides, and that are worth a table.
func (p *resampling) findWeights(d *analysis.Divergence) {
	seen := map[*ir.Value]bool{}
	var use func(values []*ir.Value)
	use = func(values []*ir.Value) {
		for _, v := range values {
			if seen[v] || !d.Of(v).Varying || !v.Op().IsPure() || p.indexOf(v) != nil {
				continue
			}
			if seen[v] = true; p.inColumn(v) && (v.Type.IsInt() || v.Type.IsFloat()) && !v.IsComplement() {
				p.weights = append(p.weights, newStrip(v, 0))
			} else {
				use(v.Def.Args)
			}
		}
	}
	p.span.Regions[0].Walk(func(in *ir.Instr) {
		if !in.Op.IsPure() && !slices.Contains(p.settled, in) {
			use(in.Args)
		}
	})
}
