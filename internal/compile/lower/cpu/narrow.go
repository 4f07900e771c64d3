package cpu

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Narrow computes integer vectors in as few bits as will do, since Go
// programmers write int, and half the width is twice the speed:
//
//	trunc.i8 (lshr (add (zext.i64 a) (zext.i64 b)) 1)  =>  the same in i16
//
// A value needs only the low bits that its users look at, and no more than its range takes.
func Narrow(u *pass.Unit) {
	n := narrower{Rewriter: ir.NewRewriter(u.Fn), nesting: analysis.NestingOf(u.Fn), demand: make([]int, u.Fn.NumValues())}
	n.hasDotPairs = u.ISA.HasDotPairs()
	n.findBytes(u.Fn, u.ISA.VectorBytes())
	// Demands only grow, in at most four steps each.
	n.survey(u.Fn.Body)
	for len(n.work) > 0 {
		v := n.work[len(n.work)-1]
		n.work = n.work[:len(n.work)-1]
		n.pass(v)
	}
	n.Visit = n.visit
	u.Rewrite(n.Rewriter)
}

// narrower lets the kept bits of an old vector stand for it. Extending them
// gives the whole value, or else only adds bits that nobody looks at.
type narrower struct {
	*ir.Rewriter
	nesting *analysis.Nesting
	demand  []int // by value: how many low bits are used
	work    []*ir.Value
	// bytes has the values that may be as narrow as 8 bits.
	bytes       []bool
	hasDotPairs bool
}

func narrowable(v *ir.Value) bool { return v.Type.IsVector() && v.Type.IsInt() }

// minWidth is 16, since x86 neither multiplies nor shifts bytes.
const minWidth = 16

// findBytes finds the whole registers that are made from bytes by sums, logic and choices alone. Any other would have to be packed first.
func (n *narrower) findBytes(f *ir.Func, registerBytes int) {
	n.bytes = make([]bool, f.NumValues())
	var candidates []*ir.Value
	f.Body.Walk(func(in *ir.Instr) {
		for _, v := range slices.Concat(in.Results, in.Params) {
			if narrowable(v) && int(v.Type.Lanes) >= registerBytes && (v.Type.Size() == 1 || len(in.Regions) > 0 || worksOnBytes(in.Op)) {
				n.bytes[v.ID], candidates = true, append(candidates, v)
			}
		}
	})
	for changed := true; changed; {
		changed = false
		for _, v := range candidates {
			look := func(from *ir.Value) {
				if n.bytes[v.ID] && v.Type.Size() > 1 && narrowable(from) && n.least(from) > 8 {
					n.bytes[v.ID], changed = false, true
				}
			}
			if len(v.Def.Regions) > 0 {
				n.nesting.Sources(v, look)
				continue
			}
			for _, arg := range v.Def.Args {
				look(arg)
			}
		}
	}
}

func worksOnBytes(op ir.Op) bool {
	switch op {
	case ir.Add, ir.Sub, ir.And, ir.Or, ir.Xor, ir.SMin, ir.SMax, ir.UMin, ir.UMax, ir.Select, ir.Splat, ir.Shuffle:
		return true
	}
	return op.IsResize()
}

// least returns the fewest bits that v may be kept in.
func (n *narrower) least(v *ir.Value) int {
	if v.IsConst() || n.bytes[v.ID] {
		return 8
	}
	return minWidth
}

func roundWidth(width, least int) int { return max(least, 1<<bits.Len(uint(max(width, 1)-1))) }

// comparesBytes reports whether the operands of a comparison, or of a minimum or maximum, are all bytes with a sign or all without.
func (n *narrower) comparesBytes(in *ir.Instr) (ok, signed bool) {
	all := in.Args[0].Range.Union(in.Args[1].Range)
	ok = n.least(in.Args[0]) == 8 && n.least(in.Args[1]) == 8 && (all.FitsSigned(8) || all.FitsUnsigned(8))
	return ok, all.FitsSigned(8)
}

var unsignedOps = map[ir.Op]ir.Op{ir.SLt: ir.ULt, ir.SMin: ir.UMin, ir.SMax: ir.UMax}

// rangeWidth returns the bits from which v can be restored, and whether by sign extension.
func rangeWidth(v *ir.Value, least int) (width int, signed bool) {
	for width = min(least, v.Type.Bits()); width < v.Type.Bits(); width *= 2 {
		if v.Range.FitsSigned(width) || v.Range.FitsUnsigned(width) {
			return width, v.Range.FitsSigned(width)
		}
	}
	return width, true
}

// signedWidth returns the bits in which all the values keep their order, signed and unsigned.
func signedWidth(values ...*ir.Value) int {
	width := minWidth
	for _, v := range values {
		for !v.Range.FitsSigned(width) {
			width *= 2
		}
	}
	return width
}

// kept returns how many bits of v are computed.
func (n *narrower) kept(v *ir.Value) int {
	if countsBits(v, 8) {
		return v.Type.Bits()
	}
	width, _ := rangeWidth(v, n.least(v))
	return min(width, roundWidth(n.demand[v.ID], n.least(v)))
}

// countsBits reports whether v is a sum of population counts. They are made in full width, so only their total is worth packing.
func countsBits(v *ir.Value, depth int) bool {
	return v.Op() == ir.PopCount || v.Op() == ir.Add && depth > 0 && countsBits(v.Arg(1), depth-1) && countsBits(v.Arg(0), depth-1)
}

// working returns the width in which an operation is done, which all its integer operands need.
func (n *narrower) working(in *ir.Instr) int {
	x, result := in.Args[0], in.Result()
	full := x.Type.Bits()
	if in.Flags&ir.Settled != 0 {
		return n.kept(result)
	}
	switch in.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor, ir.Select, ir.Splat, ir.Shuffle:
		return n.kept(result)
	case ir.Trunc, ir.SExt, ir.ZExt:
		return min(full, n.kept(result))
	case ir.LShr, ir.AShr:
		if count := in.Args[1]; count.IsConst() && count.Uint() < uint64(full) {
			width := roundWidth(n.kept(result)+int(count.Int()), minWidth)
			fits, signed := rangeWidth(x, minWidth)
			if int(count.Int()) < fits && (x.Range.Min >= 0 && in.Op == ir.LShr || signed && in.Op == ir.AShr) {
				width = min(width, fits)
			}
			return min(full, width)
		}
	case ir.Eq, ir.SLt, ir.ULt, ir.SMin, ir.SMax, ir.UMin, ir.UMax:
		if bytes, _ := n.comparesBytes(in); bytes {
			return 8
		}
		return min(full, signedWidth(in.Args...))
	case ir.SDiv, ir.SRem:
		return min(full, signedWidth(x, in.Args[1], result))
	case ir.UDiv, ir.URem:
		if x.Range.Min >= 0 && in.Args[1].Range.Min >= 0 {
			return min(full, signedWidth(in.Args...))
		}
	case ir.SToF:
		return min(full, max(32, signedWidth(x)))
	case ir.UToF:
		if x.Range.Min >= 0 {
			return min(full, max(32, signedWidth(x)))
		}
	}
	return full
}

// flexible reports whether an instruction is arithmetic on integer vectors, and so may be done in fewer bits.
func flexible(in *ir.Instr) bool {
	switch in.Op {
	case ir.Select, ir.Splat:
		return narrowable(in.Result())
	case ir.Bitcast, ir.Recast, ir.Permute, ir.Extract, ir.DotPairs, ir.DotQuads, ir.Dot, ir.SAD:
		return false
	}
	return in.Op.IsPure() && len(in.Args) > 0 && narrowable(in.Args[0])
}

func (n *narrower) need(v *ir.Value, width int) {
	if width = min(width, v.Type.Bits()); narrowable(v) && !v.IsConst() && width > n.demand[v.ID] {
		n.demand[v.ID] = width
		n.work = append(n.work, v)
	}
}

func (n *narrower) survey(r *ir.Region) {
	r.Walk(func(in *ir.Instr) {
		switch {
		case in.Op == ir.Function:
			for _, v := range in.Results {
				n.need(v, v.Type.Bits())
			}
		case len(in.Regions) > 0, in.Op == ir.Break, in.Op == ir.Continue:
		case !flexible(in):
			for i, v := range in.Args {
				n.need(v, operandWidth(in, i))
			}
		case !narrowable(in.Result()):
			for _, v := range in.Args {
				n.need(v, n.working(in))
			}
		}
	})
}

// pass hands the demand for a value on to what it is made of.
func (n *narrower) pass(v *ir.Value) {
	switch in := v.Def; {
	case len(in.Regions) > 0:
		n.nesting.Sources(v, func(from *ir.Value) { n.need(from, n.kept(v)) })
	case flexible(in):
		width := n.working(in)
		if in.Op == ir.And && in.Args[1].IsConst() {
			width = min(width, bits.Len64(in.Args[1].Uint()))
		}
		for _, arg := range in.Args {
			n.need(arg, width)
		}
	}
}

// as returns an old integer in a given width, and any other value as it is.
func (n *narrower) as(old *ir.Value, width int) *ir.Value {
	if !old.Type.IsInt() {
		return n.Value(old)
	}
	_, signed := rangeWidth(old, n.least(old))
	return n.Resize(n.Value(old), ir.IntType(width), signed)
}

// flow returns old values in the widths of the results or parameters that they become.
func (n *narrower) flow(old, into []*ir.Value) []*ir.Value {
	values := n.Values(old)
	for i, v := range into {
		if narrowable(v) {
			values[i] = n.as(old[i], n.kept(v))
		}
	}
	return values
}

func (n *narrower) visit(in *ir.Instr) bool {
	switch {
	case in.Op == ir.Break:
		n.Break(n.Target(in.Target), n.flow(in.Args, in.Target.Results)...)
	case in.Op == ir.Loop && slices.ContainsFunc(in.Params, narrowable):
		n.loop(in)
	case in.Op == ir.Continue, len(in.Regions) > 0:
		return false
	case n.addsShortProducts(in):
		n.keep(in, n.dotPairs(in, n.pairAll))
	case n.rescales(in):
		n.keep(in, n.Recast(n.joinHalves(n.rescaled(in, 0), n.rescaled(in, 1), 0), ir.I16))
	case flexible(in):
		n.compute(in)
	default:
		args := n.Values(in.Args)
		for i, arg := range in.Args {
			if narrowable(arg) {
				args[i] = n.as(arg, operandWidth(in, i))
			}
		}
		if n.CopyWith(in, args); len(in.Results) > 0 {
			n.keep(in, n.Value(in.Result()))
		}
	}
	return true
}

// operandWidth returns the bits that an instruction which is not flexible needs of an operand.
func operandWidth(in *ir.Instr, i int) int {
	if in.Op.IsIndexed() && i == 1 && in.Args[i].Range.FitsSigned(32) {
		return 32
	}
	return in.Args[i].Type.Bits()
}

func (n *narrower) loop(in *ir.Instr) {
	n.Bind(in.Results, n.Loop(n.flow(in.Args, in.Params), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		for i, param := range in.Params {
			if !narrowable(param) {
				n.Inherit(params[i], in.ParamRange(i))
			}
		}
		n.Bind(in.Params, params...)
		if n.Arm(in, 0)(self); n.Dead() {
			return nil
		}
		return n.flow(in.Regions[0].Last().Args, in.Params)
	})...)
}

func (n *narrower) compute(in *ir.Instr) {
	width, t := n.working(in), in.Result().Type
	args := make([]*ir.Value, len(in.Args))
	for i, arg := range in.Args {
		args[i] = n.as(arg, width)
	}
	switch {
	case in.Op.IsResize():
		n.Bind(in.Results, n.Resize(args[0], ir.IntType(n.kept(in.Result())), in.Op == ir.SExt))
	case in.Flags&ir.Settled != 0:
		n.Bind(in.Results, args[0])
	case in.Op == ir.UToF && in.Args[0].Range.Min >= 0:
		n.Bind(in.Results, n.Convert(ir.SToF, args[0], t))
	default:
		if t.IsInt() {
			t = ir.IntType(width).Like(t)
		}
		op := in.Op
		if unsigned, ok := unsignedOps[op]; ok {
			if bytes, signed := n.comparesBytes(in); bytes && !signed {
				op = unsigned
			}
		}
		n.keep(in, n.Emit(ir.Instr{Op: op, Picks: in.Picks, Args: args}, t))
	}
}

func (n *narrower) keep(in *ir.Instr, v *ir.Value) {
	if narrowable(v) {
		v = n.Resize(v, ir.IntType(n.kept(in.Result())), true)
	}
	n.Bind(in.Results, v)
}
