package cpu

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// SeparateFilters regroups a weighted sum of neighbours by columns, where some of those are multiples of one another:
//
//	a[x] + 2*a[x+1] + 2*b[x] + 4*b[x+1]  =>  (a[x] + 2*b[x]) + 2*(a[x+1] + 2*b[x+1])
//
// ShareColumns can then compute each column once. Weights must be constants, and floats need fastmath.
func SeparateFilters(u *pass.Unit) {
	filters := map[*ir.Instr]*filter{}
	for _, span := range u.Fn.Body.Find(isStencilMiddle) {
		columns, uses := analysis.ColumnsOf(span), map[*ir.Value]int{}
		span.Regions[0].Walk(func(in *ir.Instr) {
			for _, v := range in.Args {
				uses[v]++
			}
		})
		taken := map[*ir.Instr]bool{}
		for _, in := range slices.Backward(span.Regions[0].Instrs) {
			if !taken[in] && isSum(in) {
				f := &filter{sum: in.Result(), columns: columns, uses: uses, taken: taken, taps: map[int64][]term{}}
				if f.collect(in.Result(), 1, true); f.factor() {
					filters[in] = f
				}
			}
		}
	}
	pass.Replace(u, filters, "filter is separated into columns", func(f *filter, r *ir.Rewriter) { r.Bind(f.sum.Def.Results, f.emit(r)) })
}

// fewestTaps is the least number of loads that can gain by sharing.
const fewestTaps = 6

// isStencilMiddle reports whether a span has independent iterations and several loads.
func isStencilMiddle(in *ir.Instr) bool {
	if !isSpan(in) || in.Flags&(ir.Long|ir.Whole|ir.Loose) == 0 || in.Flags&(ir.Planned|ir.Edge|ir.Ordered) != 0 || in.Imm == 1 {
		return false
	}
	loads := in.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Load })
	return len(loads) >= fewestTaps && !in.Regions[0].Contains(analysis.Synchronises) && !in.Regions[0].Has(ir.Scan) && !in.Regions[0].Has(ir.Contest)
}

func isSum(in *ir.Instr) bool {
	return in.Op == ir.Add || in.Op == ir.Sub || (in.Op == ir.FAdd || in.Op == ir.FSub) && in.Flags&ir.Approx != 0
}

type term struct {
	value  *ir.Value
	weight float64
}

// maxWeight keeps the weights of integers exact.
const maxWeight = 1 << 24

type filter struct {
	sum     *ir.Value
	columns map[*ir.Value]analysis.Column
	uses    map[*ir.Value]int
	taken   map[*ir.Instr]bool

	taps    map[int64][]term // by shift
	factors map[int64]float64
	rest    []term
}

// collect takes apart only the sums that it reaches in one way, or the terms could double at each step.
func (f *filter) collect(v *ir.Value, weight float64, own bool) {
	op := v.Op()
	own = own && (v == f.sum || f.uses[v] == 1)
	switch {
	case op != ir.Invalid && own && isSum(v.Def):
		f.taken[v.Def] = true
		f.collect(v.Arg(0), weight, own)
		if op == ir.Sub || op == ir.FSub {
			weight = -weight
		}
		f.collect(v.Arg(1), weight, own)
	case (op == ir.Mul || op == ir.FMul && v.Def.Flags&ir.Fuse != 0) && v.Arg(1).IsConst() && isModest(weight*numberOf(v.Arg(1))):
		f.collect(v.Arg(0), weight*numberOf(v.Arg(1)), own)
	case f.columns[v].Family != nil:
		f.taps[f.columns[v].Shift] = append(f.taps[f.columns[v].Shift], term{v, weight})
	default:
		f.rest = append(f.rest, term{v, weight})
	}
}

func isModest(weight float64) bool {
	return math.Abs(weight) < maxWeight && math.Abs(weight) > 1.0/maxWeight
}

func numberOf(constant *ir.Value) float64 {
	if constant.Type.IsFloat() {
		return constant.Float()
	}
	return float64(constant.Int())
}

// factor takes each column's common factor out of it, and reports whether that makes some of them alike.
func (f *filter) factor() (repeats bool) {
	f.factors = map[int64]float64{}
	var distinct [][]term
	for _, shift := range slices.Sorted(maps.Keys(f.taps)) {
		taps := f.taps[shift]
		slices.SortStableFunc(taps, func(x, y term) int { return f.columns[x.value].Number - f.columns[y.value].Number })
		factor, slack := commonFactor(taps), 0.0
		if f.factors[shift] = factor; factor != math.Trunc(factor) {
			slack = math.Ldexp(1, map[ir.Type]int{ir.F32: -21, ir.F64: -50}[f.sum.Type]) // products of weights have been rounded
		}
		for i := range taps {
			taps[i].weight /= factor
		}
		i := slices.IndexFunc(distinct, func(other []term) bool {
			return slices.EqualFunc(taps, other, func(x, y term) bool {
				return f.columns[x.value].Family == f.columns[y.value].Family && math.Abs(x.weight-y.weight) <= slack*math.Abs(y.weight)
			})
		})
		if i < 0 {
			distinct = append(distinct, taps)
			continue
		}
		for k := range taps {
			taps[k].weight = distinct[i][k].weight
		}
		repeats = repeats || len(taps) > 1
	}
	return repeats
}

// commonFactor returns the greatest divisor of whole weights, and otherwise the first.
func commonFactor(terms []term) float64 {
	var divisor float64
	for _, t := range terms {
		if t.weight != math.Trunc(t.weight) {
			return terms[0].weight
		}
		for rest := math.Abs(t.weight); rest != 0; {
			divisor, rest = rest, math.Mod(divisor, rest)
		}
	}
	return math.Copysign(divisor, terms[0].weight)
}

func (f *filter) emit(r *ir.Rewriter) *ir.Value {
	renewed := func(old []term) (terms []term) {
		for _, t := range old {
			terms = append(terms, term{r.Value(t.value), t.weight})
		}
		return terms
	}
	var terms []term
	for _, shift := range slices.Sorted(maps.Keys(f.taps)) {
		terms = append(terms, term{f.weigh(r.Builder, renewed(f.taps[shift])), f.factors[shift]})
	}
	return f.weigh(r.Builder, append(terms, renewed(f.rest)...))
}

// weigh emits a sum with one product for each size of weight.
func (f *filter) weigh(b *ir.Builder, terms []term) *ir.Value {
	t, flags := f.sum.Type, f.sum.Def.Flags
	add, subtract, multiply, constant := ir.FAdd, ir.FSub, ir.FMul, func(x float64) *ir.Value { return b.Float(t, x) }
	if t.IsInt() {
		add, subtract, multiply, constant = ir.Add, ir.Sub, ir.Mul, func(x float64) *ir.Value { return b.Int(t, int64(x)) }
	}
	// A total has the sign of its first term taken out.
	combine := func(total, next term) term {
		switch {
		case total.value == nil:
			return next
		case math.Signbit(total.weight) == math.Signbit(next.weight):
			return term{b.OpWith(add, flags, total.value, next.value), total.weight}
		case total.weight < 0:
			total, next = next, total
		}
		return term{b.OpWith(subtract, flags, total.value, next.value), total.weight}
	}
	slices.SortStableFunc(terms, func(x, y term) int { return cmp.Compare(math.Abs(x.weight), math.Abs(y.weight)) })
	var total, group term
	for i, next := range terms {
		if group = combine(group, next); i+1 == len(terms) || math.Abs(terms[i+1].weight) != math.Abs(next.weight) {
			product := b.OpWith(multiply, flags&ir.Fuse, group.value, constant(math.Abs(group.weight)))
			total, group = combine(total, term{product, math.Copysign(1, group.weight)}), term{}
		}
	}
	return b.OpWith(multiply, flags&ir.Fuse, total.value, constant(total.weight))
}
