package cpu

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Partition splits a span into a middle, where the tests that depend on its
// index alone have their usual outcome, and the edges, which keep them:
//
//	span lo, hi -> x {               a, b = max(lo, 1), hi; none unless b-2 < n
//	  j = smax x-1, 0           =>   span a, b -> x { ... x-1 ... }
//	  check j < n; ... j ...         span lo, a and span b, hi: as before
//	}
//
// It takes bounds checks, comparisons, clamps, wrap-arounds and widenings of
// values that are linear in the index. A wrong guess at the usual outcome
// costs speed only. It gives up on indices that a serial loop inside changes.
//
// The middle can also assume that accesses do not overlap. That frees an
// ordered span's middle of its order, and lets stores wait for their neighbours.
func Partition(u *pass.Unit) {
	r, aliasing := ir.NewRewriter(u.Fn), analysis.AliasingOf(u.Fn.Body)
	var middle *partitioner
	inRows, rows := rowSpans(u.Fn.Body), rowIndices(u.Fn.Body)
	r.Visit = func(in *ir.Instr) bool {
		if middle != nil {
			return middle.simplify(in)
		}
		if in.Op != ir.Span || in.Flags&(ir.Edge|ir.Whole|ir.Planned) != 0 || in.Regions[0].Contains(isSpan) {
			return false
		}
		if in.Regions[0].Has(ir.Loop) && len(findWalks(in.Regions[0], analysis.DivergenceOf(in), u.ISA)) > 0 {
			return false // its work is in loops that see to their own checks
		}
		p := newPartitioner(r, aliasing, in, rows)
		if p.planLaps(u.ISA); !p.worthwhile(u.ForceSIMD, inRows[in]) {
			return false
		}
		edge := func(lo, hi *ir.Value) { p.edge(lo, hi, inRows[in]) }
		split := func() []*ir.Value {
			return r.Block(func(self *ir.Instr) []*ir.Value {
				first, end, flags := p.findMiddle(self)
				if p.ordered && p.trims {
					edge(p.lo, first)
				}
				middle = p
				r.CopySpan(in, first, end, flags|in.Flags&ir.Brief)
				middle = nil
				return []*ir.Value{first, end}
			})
		}
		if slices.ContainsFunc(p.pairs, p.stopsShort) {
			p.resume(split, edge)
			return true
		}
		bounds := split()
		switch {
		case r.Dead():
		case p.ordered, p.lapped && !p.trims && !p.reshapes:
			edge(bounds[1], p.hi)
		default:
			r.Count(r.I64(0), r.I64(2), func(side *ir.Value) {
				before := r.IsZero(side)
				edge(r.Op(ir.Select, before, p.lo, bounds[1]), r.Op(ir.Select, before, bounds[0], p.hi))
			})
		}
		return true
	}
	u.Rewrite(r)
}

// rowSpans finds the spans that a chunk, or the serial code, runs again and again.
func rowSpans(body *ir.Region) map[*ir.Instr]bool {
	found := map[*ir.Instr]bool{}
	var walk func(r *ir.Region, repeats bool)
	walk = func(r *ir.Region, repeats bool) {
		for _, in := range r.Instrs {
			if isSpan(in) {
				found[in] = repeats
			}
			for _, inner := range in.Regions {
				walk(inner, !isTask(in) && (repeats || in.Op == ir.Loop || isSpan(in)))
			}
		}
	}
	walk(body, false)
	return found
}

// rowIndices finds the indices that spanRows has made for all axes but the last.
func rowIndices(body *ir.Region) map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	for _, task := range body.Find(isTask) {
		for _, loop := range task.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Loop && len(in.Args) == 1 }) {
			if lo := loop.Args[0]; lo.Op() == ir.SMax && loop.Regions[0].Contains(isSpan) {
				for _, in := range loop.Regions[0].Instrs {
					if in.Op == ir.SMin && in.Args[0] == loop.Params[0] && in.Args[1].IsConst() {
						found[in.Result()] = true
					}
				}
			}
		}
	}
	return found
}

// edge emits the span as it was, over a part of its range. The border of a row is often a cell or two, which no vector pays for.
func (p *partitioner) edge(lo, hi *ir.Value, inRows bool) {
	span, flags := p.span, p.span.Flags|ir.Edge
	if !inRows || !p.trims || p.ordered || span.Imm == 1 || span.Regions[0].Has(ir.Loop) {
		p.CopySpan(span, lo, hi, flags)
		return
	}
	few := int64(2)
	if p.reshapes {
		few = span.Imm / 2 // the vector would gather
	}
	p.If(p.Op(ir.SLt, p.I64(few), p.Op(ir.Sub, hi, lo)), ir.Do(func() { p.CopySpan(span, lo, hi, flags) }), ir.Do(func() {
		copySpanWith(p.Rewriter, span, lo, hi, 1, flags)
	}))
}

func isSpan(in *ir.Instr) bool { return in.Op == ir.Span }

// assumption is an instruction whose outcome the middle knows.
type assumption struct {
	in   *ir.Instr
	path *condition // for a check: it is reached only if these hold
}

// condition is a list of tests that are the same for the whole span.
type condition struct {
	cond  *ir.Value
	holds bool
	outer *condition
}

type partitioner struct {
	*ir.Rewriter
	span   *ir.Instr
	lo, hi *ir.Value
	inside func(*ir.Value) bool
	rows   map[*ir.Value]bool // the indices of the For's other axes

	// known holds the values that the middle knows from the index alone.
	known       map[*ir.Value]analysis.Uniformity
	assumptions []assumption
	assumed     map[*ir.Instr]bool
	safe        map[*ir.Instr]bool // loads that some iterations skip, but all could make
	needed      map[*ir.Value]bool // conditions
	aliasing    analysis.Aliasing
	written     *analysis.WriteSet
	// certain tells that every iteration of the middle gets this far.
	certain bool
	// reshapes tells that the middle has linear addresses where the edges have not.
	reshapes bool
	// trims tells that the middle may start after lo.
	trims   bool
	ordered bool
	// lapped tells that the middle's vectors may overlap.
	lapped bool
	gain   int64
	// unproven counts the checks that the middle keeps.
	unproven int
	accesses []*ir.Instr
	overlaps

	atLo       map[*ir.Value]*ir.Value
	first, end *ir.Value // of the middle, counted from lo
	holds      *ir.Value // whether what it requires is so
}

func newPartitioner(r *ir.Rewriter, aliasing analysis.Aliasing, span *ir.Instr, rows map[*ir.Value]bool) *partitioner {
	p := &partitioner{
		Rewriter: r, span: span, lo: r.Value(span.Args[0]), hi: r.Value(span.Args[1]), inside: span.Inside(), rows: rows,
		known: map[*ir.Value]analysis.Uniformity{span.Params[0]: {Stride: 1}}, assumed: map[*ir.Instr]bool{}, certain: true,
		ordered: span.Flags&ir.Ordered != 0, aliasing: aliasing, written: aliasing.NewWriteSet(),
	}
	if p.ordered {
		span.Regions[0].Walk(p.written.Add)
	}
	p.atLo = map[*ir.Value]*ir.Value{span.Params[0]: p.lo}
	p.needed, p.safe = map[*ir.Value]bool{}, map[*ir.Instr]bool{}
	p.findNeeded(span.Regions[0])
	p.survey(span.Regions[0], nil, true)
	p.delayStores()
	return p
}

func (p *partitioner) of(v *ir.Value) analysis.Uniformity {
	if s, ok := p.known[v]; ok || !p.inside(v) {
		return s
	}
	return analysis.Varying
}

// worthwhile weighs what the middle saves against compiling the body once more.
func (p *partitioner) worthwhile(always, inRows bool) bool {
	if p.ordered {
		// With two checks, a later iteration could fail the first before an earlier one fails the second, unless simd replays them.
		return (p.unproven <= 1 || replays(p.span)) && p.separateIterations()
	}
	var cost, memory int64
	analysis.WalkWeighted(p.span.Regions[0], 1, func(in *ir.Instr, weight int64) {
		cost += weight * analysis.ScalarCost(in)
		if p.assumed[in] && in.Op != ir.Load {
			p.gain += 4 * weight
		}
		if in.Op == ir.Local {
			memory += in.Imm
		}
	})
	if p.lapped && inRows && p.hi.Range.Max > alignedVectors*p.span.Imm {
		p.gain += 4 // for its aligned stores, and its ends
	}
	p.gain += 16 * int64(len(p.delayed))
	return p.gain > 0 && memory < maxLaneMemory/16 && (always || p.reshapes || 40*p.gain >= cost)
}

func (p *partitioner) survey(r *ir.Region, path *condition, top bool) {
	for _, in := range r.Instrs {
		p.written.Add(in)
		if in.Op.Accesses() && in.Flags&ir.Fixed == 0 {
			p.accesses = append(p.accesses, in)
		}
		switch {
		case len(in.Regions) > 0:
			fixed := in.Op == ir.If && p.of(in.Args[0]) == analysis.Uniform
			for i, inner := range in.Regions {
				if fixed {
					p.survey(inner, &condition{in.Args[0], i == 0, path}, false)
				} else {
					p.survey(inner, path, false)
				}
			}
			if _, stay, ok := in.Guard(); ok && fixed {
				path = &condition{in.Args[0], stay, path}
			}
		case in.Op == ir.Unreachable, in.Op == ir.Break && in.Target == p.span:
			p.certain = false
		case in.Op == ir.Check:
			if cond := in.Args[0]; p.of(cond) == analysis.Uniform && !cond.IsConst() || p.boundable(cond) {
				p.assume(in, path)
			} else {
				p.unproven++
				// A uniform load may need this check, unless it is of an index that varies.
				p.certain = p.certain && cond.Op() == ir.ULt && p.of(cond.Arg(0)).Varying
			}
		case in.Op == ir.Load:
			changes := p.written.Changes(in)
			if in.Flags&(ir.Header|ir.Fixed) == ir.Header {
				changes = p.ordered // a loop of the kernel's own can change the slices in its variables
			}
			if top && p.certain && p.of(in.Args[0]) == analysis.Uniform && p.of(in.Args[1]) == analysis.Uniform && !changes {
				p.known[in.Result()] = analysis.Uniform
				p.assume(in, nil)
			}
			p.safe[in] = (!top || !p.certain) && p.isVerified(in, path)
		case in.Op.IsPure():
			if s := p.classify(in); !s.Varying {
				p.known[in.Result()] = s
			}
		}
	}
}

func (p *partitioner) assume(in *ir.Instr, path *condition) {
	p.assumptions = append(p.assumptions, assumption{in, path})
	p.assumed[in] = true
}

// isVerified reports whether a load is of consecutive elements of a slice, whose check passes throughout the middle.
func (p *partitioner) isVerified(load *ir.Instr, path *condition) bool {
	const header, lengthOffset, lookBack = ir.Header | ir.Fixed, 8, 16
	root, size := load.Args[0], load.AccessType().Size()
	if stride := p.address(analysis.LocationOf(load)).Stride; max(stride, -stride) != size ||
		root.Op() != ir.Load || root.Def.Flags&(header|ir.Elements) != header|ir.Elements || root.Def.Imm != size {
		return false
	}
	length := analysis.LocationOf(root.Def)
	length.Constant += lengthOffset
	return slices.ContainsFunc(p.assumptions[max(0, len(p.assumptions)-lookBack):], func(a assumption) bool {
		if a.in.Op != ir.Check || a.in.Args[0].Op() != ir.ULt || !path.implies(a.path) {
			return false
		}
		index, limit := a.in.Args[0].Arg(0), a.in.Args[0].Arg(1)
		return limit.Op() == ir.Load && limit.Def.Flags&header == header && analysis.LocationOf(limit.Def) == length &&
			analysis.Affine{}.Plus(analysis.AffineOf(index), size).Equal(analysis.AffineOf(load.Args[1]))
	})
}

// implies reports whether a path lies within another.
func (c *condition) implies(other *condition) bool {
	return c == other || c != nil && c.outer.implies(other)
}

// boundable reports whether a bounds test can be settled for a whole middle.
func (p *partitioner) boundable(cond *ir.Value) bool {
	test := cond
	if test.Op() == ir.Not {
		test = test.Arg(0)
	}
	return test.Op() == ir.ULt && test.Arg(0).Type == ir.I64 && (p.linearOperands(test.Def) || test == cond && p.smallIndex(cond))
}

// smallIndex reports whether a test's index is a byte or so, which a table usually has room for.
func (p *partitioner) smallIndex(cond *ir.Value) bool {
	index, length := cond.Arg(0), cond.Arg(1)
	return p.of(index).Varying && index.Range.Within(ir.Range{Max: math.MaxUint16}) &&
		p.of(length) == analysis.Uniform && length.Range.Max > index.Range.Max
}

// linearOperands reports whether all operands are linear integers, too wide to wrap often.
func (p *partitioner) linearOperands(in *ir.Instr) bool {
	return !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return p.of(v).Varying || !v.Type.IsInt() || v.Type.Size() < 4 })
}

// sides returns the operand that moves with the index and the one that does not.
func (p *partitioner) sides(in *ir.Instr) (moving, fixed *ir.Value) {
	if p.of(in.Args[0]) == analysis.Uniform {
		return in.Args[1], in.Args[0]
	}
	return in.Args[0], in.Args[1]
}

func (p *partitioner) classify(in *ir.Instr) analysis.Uniformity {
	s := analysis.LinearUniformity(in, p.of)
	if _, ok := p.innerRows(in); ok {
		p.assume(in, nil)
		return s
	}
	if s.Varying && in.Op == ir.Mul && !p.ordered {
		// A pixel times an int is usually a small product, but only the factor's value tells.
		small := ir.Range{Min: -math.MaxUint16, Max: math.MaxUint16}
		if x, factor := p.sides(in); p.of(x).Varying && x.Range.Within(small) && p.of(factor) == analysis.Uniform &&
			!factor.IsConst() && !in.Result().Range.FitsSigned(32) {
			p.assume(in, nil)
		}
	}
	if !s.Varying || !p.linearOperands(in) {
		return s
	}
	if isPattern(in) && !p.ordered && p.of(in.Args[0]).Stride > 0 {
		p.assume(in, nil)
		return s
	}
	moving := in.Args[0]
	if len(in.Args) == 2 {
		var fixed *ir.Value
		if moving, fixed = p.sides(in); p.of(fixed) != analysis.Uniform {
			return analysis.Varying
		}
	}
	switch in.Op {
	case ir.Eq, ir.SLt:
		if _, fixed := p.sides(in); in.Op == ir.Eq && !p.ordered && followsLoop(fixed) {
			return analysis.Varying // a pivot or a diagonal, with as much work on either side
		}
		s = analysis.Uniform
	case ir.SRem, ir.URem, ir.And:
		// A bare index modulo n wraps over and over, and leaves no middle to speak of.
		period := analysis.Period(in.Result())
		if moving != in.Args[0] || moving.Param || p.of(moving).Stride != 1 || moving.Type != ir.I64 ||
			0 < period && period < 2*shortestRun || in.Op == ir.And && (period == 0 || period > maxMiddle) {
			return analysis.Varying
		}
		fallthrough
	case ir.SMin, ir.SMax, ir.SExt, ir.ZExt:
		s, p.reshapes = p.of(moving), true
	default:
		return analysis.Varying
	}
	p.trims = p.trims || !in.Op.IsConversion()
	p.assume(in, nil)
	return s
}

// borderRows is the most rows at either end of a range that a test of the row is taken to single out.
const borderRows = 4

// innerRows recognises a test for the first or last few rows, and returns its outcome in the others. Only those have a middle.
func (p *partitioner) innerRows(in *ir.Instr) (outcome, ok bool) {
	if in.Op != ir.Eq && in.Op != ir.SLt || p.ordered || p.of(in.Args[0]) != analysis.Uniform || p.of(in.Args[1]) != analysis.Uniform {
		return false, false
	}
	for side, v := range in.Args {
		row, shift := v.SplitConst()
		bound, c := in.Args[1-side].SplitConst()
		if !p.rows[row] || row.Range.Max < 8*borderRows || bound != nil && (p.inside(bound) || followsLoop(bound)) {
			continue
		}
		first, last := c-shift, c-shift // counted from the first row, and from the end
		if bound == nil {
			last -= row.Range.Max + 1
		}
		switch {
		case bound == nil && 0 <= first && first <= borderRows:
			return in.Op == ir.SLt && side == 1, true
		case -borderRows-1 <= last && last < 0:
			return in.Op == ir.SLt && side == 0, true
		}
	}
	return false, false
}

// isPattern recognises a remainder with a short period, as for a chessboard. The middle takes its operand not to be negative.
func isPattern(in *ir.Instr) bool {
	period := analysis.Period(in.Result())
	return in.Op == ir.SRem && in.Result().Type == ir.I64 && 0 < period && period < 2*shortestRun &&
		!slices.ContainsFunc(analysis.AffineOf(in.Args[0]).Terms, func(t analysis.Term) bool { return t.Coeff < 0 })
}

// staysAbove guesses whether the moving side of a comparison is usually the greater.
func (p *partitioner) staysAbove(in *ir.Instr) bool {
	moving, fixed := p.sides(in)
	if holds, ok := p.needed[in.Result()]; ok && in.Op == ir.SLt && followsLoop(fixed) {
		return holds == (moving == in.Args[1])
	}
	if p.of(moving).Stride < 0 {
		return fixed.Range.Max <= nearZero
	}
	low := int64(nearZero)
	if last := p.span.Params[0].Range.Max; last < math.MaxInt32 {
		low = last / 2
	}
	_, shift := moving.SplitConst()
	return fixed.Range.Max <= low+shift
}

// followsLoop reports whether a value moves with a serial loop's counter.
func followsLoop(v *ir.Value) bool {
	return slices.ContainsFunc(analysis.AffineOf(v).Terms, func(t analysis.Term) bool {
		if t.Value.Op() == ir.SMin && t.Value.Arg(1).IsConst() {
			return followsLoop(t.Value.Arg(0)) // as FormTasks makes a row's index
		}
		return t.Value.Param && t.Value.Def.Op == ir.Loop
	})
}

// findNeeded notes the conditions without which a region has no effect. A middle without them would leave all work to the edges.
func (p *partitioner) findNeeded(r *ir.Region) {
	acts := func(in *ir.Instr) bool { return in.Op.Changes() || in.Op == ir.Accumulate }
	need := func(cond *ir.Value, holds bool) {
		ir.Implied(cond, holds, func(part *ir.Value, holds bool) { p.needed[part] = holds })
	}
	for i, in := range r.Instrs {
		if (&ir.Region{Instrs: r.Instrs[i : i+1]}).Contains(acts) {
			if in.Op == ir.If && !(&ir.Region{Instrs: r.Instrs[i+1:]}).Contains(acts) && in.Regions[0].Contains(acts) != in.Regions[1].Contains(acts) {
				arm := slices.IndexFunc(in.Regions, func(arm *ir.Region) bool { return arm.Contains(acts) })
				need(in.Args[0], arm == 0)
				p.findNeeded(in.Regions[arm])
			}
			return
		}
		if exit, stay, ok := in.Guard(); ok && exit.Last().Target == p.span {
			need(in.Args[0], stay)
		}
	}
}

// nearZero is the largest bound that counts as the near edge of a range of unknown size.
const nearZero = 64

// outcome returns a comparison's value in the middle.
func (p *partitioner) outcome(in *ir.Instr) *ir.Value {
	moving, _ := p.sides(in)
	return p.Bool(in.Op == ir.SLt && p.staysAbove(in) == (moving == in.Args[1]))
}

// simplify emits the middle's form of an instruction, if it has one of its own.
func (p *partitioner) simplify(in *ir.Instr) bool {
	if in.Op == ir.Store {
		return p.placeStore(in)
	}
	if p.safe[in] {
		load := *in
		load.Flags |= ir.Whole
		p.Copy(&load)
		return true
	}
	if in.Op == ir.Check {
		return p.assumed[in]
	}
	// What the bounds were found from is not computed again: under fastmath it could round otherwise.
	if !p.assumed[in] && (!in.Op.IsPure() || p.atLo[in.Result()] == nil || p.of(in.Result()) != analysis.Uniform) {
		return false
	}
	result := in.Result()
	value := p.atLo[result]
	switch stride := p.of(result).Stride; {
	case !p.assumed[in]:
	case p.of(result).Varying && in.Op == ir.SRem:
		value = p.Op(ir.URem, p.Values(in.Args)...)
	case in.Op == ir.Mul:
		x, factor := p.sides(in)
		value = p.Op(ir.Mul, p.Value(x), p.modest(in, p.Value(factor)))
	case in.Op == ir.SMin, in.Op == ir.SMax:
		moving, _ := p.sides(in)
		value = p.Value(moving)
	case stride != 0:
		step := p.I64(stride)
		origin := p.Op(ir.Sub, value, p.Op(ir.Mul, p.lo, step))
		value = p.Op(ir.Add, origin, p.Op(ir.Mul, p.Value(p.span.Params[0]), step))
	}
	p.Bind(in.Results, value)
	return true
}
