package analysis

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Column tells that a value of a span is what the iteration Shift further on computes for the first of its Family.
type Column struct {
	*Family
	Shift int64
}

// Family is values that are computed alike, from loads that lie whole iterations apart.
type Family struct {
	Number  int
	Members []*ir.Value // in the order of the span
}

// maxShift is the most iterations between a load and the first of its family.
const maxShift = 32

// ColumnsOf classifies what a span computes from the loads that precede all its effects.
func ColumnsOf(span *ir.Instr) map[*ir.Value]Column {
	columns, families := map[*ir.Value]Column{}, 0
	join := func(v *ir.Value, f *Family, shift int64) *Family {
		if f == nil {
			families++
			f = &Family{Number: families}
		}
		f.Members, columns[v] = append(f.Members, v), Column{f, shift}
		return f
	}
	fixed, index := Invariants(span.Inside(), IsPure), span.Params[0]
	var firsts []*ir.Value
	for _, in := range span.Regions[0].Instrs {
		if in.Op.IsPure() {
			continue
		} else if in.Op != ir.Load {
			break
		}
		form := AffineOf(in.Args[1])
		stride := form.Coeff(index)
		if _, moving := form.Split(fixed); stride <= 0 || len(moving.Terms) != 1 || !fixed(in.Args[0]) {
			continue
		}
		var gap int64
		if i := slices.IndexFunc(firsts, func(first *ir.Value) (beside bool) {
			gap, beside = AffineOf(first.Arg(1)).Gap(form)
			return beside && first.Arg(0) == in.Args[0] && first.Type == in.Result().Type && gap%stride == 0 && max(gap, -gap) <= maxShift*stride
		}); i >= 0 {
			join(in.Result(), columns[firsts[i]].Family, gap/stride)
		} else if len(firsts) < 4*maxShift {
			firsts = append(firsts, in.Result())
			join(in.Result(), nil, 0)
		}
	}
	for _, first := range firsts { // so that the rows of a stencil line up
		members := columns[first].Members
		lowest := columns[slices.MinFunc(members, func(x, y *ir.Value) int { return cmp.Compare(columns[x].Shift, columns[y].Shift) })].Shift
		for _, v := range members {
			columns[v] = Column{columns[v].Family, columns[v].Shift - lowest}
		}
	}

	type operand struct {
		family int // or minus the ID of a fixed value
		shift  int64
	}
	type recipe struct {
		op       ir.Op
		flags    ir.Flags
		typ      ir.Type
		operands [3]operand
	}
	known := map[recipe]*Family{}
	for _, in := range span.Regions[0].Instrs {
		if !in.Op.IsPure() || in.Op == ir.Any || fixed(in.Result()) ||
			slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return columns[v].Family == nil && !fixed(v) }) {
			continue
		}
		r, shift := recipe{op: in.Op, flags: in.Flags, typ: in.Result().Type}, int64(2*maxShift)
		for _, v := range in.Args {
			if !fixed(v) {
				shift = min(shift, columns[v].Shift)
			}
		}
		for i, v := range in.Args {
			if r.operands[i] = (operand{family: -1 - v.ID}); !fixed(v) {
				r.operands[i] = operand{columns[v].Number, columns[v].Shift - shift}
			}
		}
		if in.Op.Commutes() {
			slices.SortFunc(r.operands[:2], func(x, y operand) int { return cmp.Or(x.family-y.family, int(x.shift-y.shift)) })
		}
		known[r] = join(in.Result(), known[r], shift)
	}
	return columns
}
