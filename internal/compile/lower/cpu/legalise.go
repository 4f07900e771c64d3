package cpu

import (
	"math/bits"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// Legalise replaces what the processor lacks. LLVM would do the same with a
// branch or an instruction for every lane, which is slow to compile and to run.
func Legalise(u *pass.Unit) {
	l := legaliser{Unit: u, Rewriter: ir.NewRewriter(u.Fn)}
	l.IfConvert = false // it would run the slow paths too
	l.Visit = l.visit
	u.Rewrite(l.Rewriter)
}

// maxUnrolledLanes is the most lanes for which an access each is not too much code.
const maxUnrolledLanes = 16

type legaliser struct {
	*pass.Unit
	*ir.Rewriter
	carries  *carries           // of the task that is being copied
	divisors map[*ir.Value]bool // the roots that approximate divides by
}

func (l *legaliser) visit(in *ir.Instr) bool {
	if in.Op == ir.Task && in.Regions[0].Contains((*ir.Instr).ReducesSum) {
		l.Task(in.Imm, l.Values(in.Args), func(self *ir.Instr) {
			l.carries = newCarries(l.Builder)
			l.Arm(in, 0)(self)
			l.carries = nil
		})
		return true
	}
	if in.Op.Accesses() {
		return l.access(in, l.Values(in.Args))
	}
	if !in.Op.IsPure() || !in.Result().Type.IsVector() {
		return false
	}
	args, t := l.Values(in.Args), in.Result().Type
	var result *ir.Value
	switch in.Op {
	case ir.SDiv, ir.UDiv, ir.SRem, ir.URem:
		result = l.divide(in.Op, args[0], args[1])
	case ir.SToF, ir.UToF:
		result = l.toFloat(in, args[0], t)
	case ir.FToS:
		result = l.toInt(args[0], t)
	case ir.FDiv:
		result = l.approximate(in, args[0])
	case ir.Sqrt:
		result = l.rootFromEstimate(in, args[0])
	}
	if result != nil {
		l.Bind(in.Results, result)
	}
	return result != nil
}

func (l *legaliser) all(mask *ir.Value) *ir.Value {
	return l.Op(ir.Not, l.Op(ir.Any, l.Op(ir.Not, mask)))
}

func (l *legaliser) either(cond *ir.Value, fast, slow func() *ir.Value) *ir.Value {
	return l.If(cond, ir.Give(fast), ir.Give(slow))[0]
}

// small reports whether every lane of a 64-bit x, plus bias, is below 2^bits.
func (l *legaliser) small(x *ir.Value, bias int64, bits int) *ir.Value {
	high := l.Op(ir.LShr, l.Op(ir.Add, x, l.Int(x.Type, bias)), l.Int(x.Type, int64(bits)))
	return l.all(l.IsZero(high))
}

func (l *legaliser) divide(op ir.Op, x, y *ir.Value) *ir.Value {
	t, signed, remainder := x.Type, op == ir.SDiv || op == ir.SRem, op == ir.SRem || op == ir.URem
	if t.Size() == 8 {
		if y.IsConst() && (y.Bits&(y.Bits-1) == 0 || !y.Range.FitsSigned(32)) {
			return nil
		}
		fits := l.Op(ir.And, l.small(x, 1<<30, 31), l.small(y, 1<<31, 32))
		narrowOp := ir.SDiv
		if remainder {
			narrowOp = ir.SRem
		}
		if !signed {
			fits = l.small(l.Op(ir.Or, x, y), 0, 31)
		}
		return l.either(fits, func() *ir.Value {
			x, y := l.Convert(ir.Trunc, x, ir.I32), l.Convert(ir.Trunc, y, ir.I32)
			if result := l.divide(narrowOp, x, y); result != nil {
				return l.Convert(ir.SExt, result, t)
			}
			return l.Convert(ir.SExt, l.Op(narrowOp, x, y), t)
		}, func() *ir.Value { return l.laneByLane(op, t, x, y) })
	}
	if y.IsConst() {
		return nil // LLVM multiplies
	}
	// A float with twice the bits divides exactly enough for the integer part.
	float, toFloat, toInt := ir.F64, ir.SToF, ir.FToS
	if t.Size() < 4 {
		float = ir.F32
	} else if !signed {
		toFloat, toInt = ir.UToF, ir.FToU
	}
	// So does a product with the reciprocal, if that errs away from zero: by more than it is rounded, and by less than one part in any x.
	excess, short := 0x1p-40, ir.Range{Max: 1 << 20}
	if signed {
		short.Min = -short.Max
	}
	if y.Op() == ir.Splat && (t.Size() < 4 || x.Range.Within(short)) {
		float, excess = ir.F32, 0x1p-22
	}
	nonZero := func(y *ir.Value) *ir.Value { return l.Op(ir.Select, l.IsZero(y), l.Int(y.Type, 1), y) }
	widen := func(v *ir.Value) *ir.Value { return l.Convert(toFloat, l.Resize(v, ir.I32, signed), float) }
	var ratio *ir.Value
	if y.Op() == ir.Splat {
		y = nonZero(y.Arg(0))
		ratio = l.Op(ir.FMul, widen(x), l.Splat(l.Op(ir.FDiv, l.Float(float, 1+excess), widen(y)), int(t.Lanes)))
		y = l.Splat(y, int(t.Lanes))
	} else {
		y = nonZero(y)
		ratio = l.Op(ir.FDiv, widen(x), widen(y))
	}
	quotient := l.Convert(ir.Trunc, l.Convert(toInt, ratio, ir.I32), t)
	if signed && t.Size() == 4 {
		// The lowest integer over -1 is out of range.
		quotient = l.Op(ir.Select, l.Op(ir.Eq, y, l.Int(t, -1)), l.Op(ir.Sub, l.Zero(t), x), quotient)
	}
	if remainder {
		return l.Op(ir.Sub, x, l.Op(ir.Mul, quotient, y))
	}
	return quotient
}

// laneByLane does a pure operation in a loop.
func (l *legaliser) laneByLane(op ir.Op, t ir.Type, operands ...*ir.Value) *ir.Value {
	var staged []func(*ir.Value) *ir.Value
	for _, v := range operands {
		staged = append(staged, stage(l.Builder, v))
	}
	return collectLanes(l.Builder, t, l.Const(ir.Bool.Like(t), 1), func(lane *ir.Value) *ir.Value {
		var args []*ir.Value
		for _, operand := range staged {
			args = append(args, operand(lane))
		}
		return l.Emit(ir.Instr{Op: op, Args: args}, t.Scalar())
	})
}

// toFloat and toInt go through 32 bits where they can: only AVX-512 and NEON convert 64-bit vectors.
func (l *legaliser) toFloat(in *ir.Instr, x *ir.Value, t ir.Type) *ir.Value {
	op, old := in.Op, in.Args[0]
	if x.Type.Size() < 8 {
		return nil
	}
	if op == ir.SToF && old.Op() == ir.FToS && old.Arg(0).Type == t && l.ISA != target.V1 {
		// In range, there and back only drops the fraction, and the sign of zero.
		float := l.Value(old.Arg(0))
		fits := l.Op(ir.FLt, l.Op(ir.FAbs, float), l.Float(t, 1<<63))
		return l.Op(ir.Select, fits, l.Op(ir.FAdd, l.Op(ir.FTrunc, float), l.Zero(t)), l.Float(t, -1<<63))
	}
	// For NEON, LLVM would get to a float32 by way of a float64, and so round twice.
	if l.ISA.HasMasks() || l.ISA == target.ARM64 && t.Size() == 8 {
		return nil
	}
	fits := l.small(x, 1<<31, 32)
	if op == ir.UToF {
		fits = l.small(x, 0, 31)
	}
	return l.either(fits,
		func() *ir.Value { return l.Convert(ir.SToF, l.Convert(ir.Trunc, x, ir.I32), t) },
		func() *ir.Value { return l.laneByLane(op, t, x) })
}

func (l *legaliser) toInt(x *ir.Value, t ir.Type) *ir.Value {
	if l.ISA.HasMasks() || l.ISA == target.ARM64 || t.Size() < 8 {
		return nil
	}
	return l.either(l.all(l.Op(ir.FLt, l.Op(ir.FAbs, x), l.Float(x.Type, 1<<31))),
		func() *ir.Value { return l.Convert(ir.SExt, l.Convert(ir.FToS, x, ir.I32), t) },
		func() *ir.Value { return l.laneByLane(ir.FToS, t, x) })
}

// approximate divides by a square root with an estimate and one Newton step, to about 2 ULP.
func (l *legaliser) approximate(in *ir.Instr, x *ir.Value) *ir.Value {
	if !l.dividesByEstimate(in) {
		return nil
	}
	estimate, _, correction := l.estimateRoot(l.Value(in.Args[1].Arg(0)))
	return l.OpWith(ir.FMul, in.Flags&ir.Fuse, x, l.OpWith(ir.FMul, ir.Fuse, estimate, correction))
}

// dividesByEstimate leaves NEON out, whose estimate needs two steps, which take as long as the division.
func (l *legaliser) dividesByEstimate(in *ir.Instr) bool {
	return in.Op == ir.FDiv && in.Flags&ir.Approx != 0 && in.Args[1].Op() == ir.Sqrt &&
		in.Result().Type.Kind == ir.F32.Kind && in.Result().Type.VectorSize() >= 16 && l.ISA != target.ARM64
}

// estimateRoot returns estimates of 1/sqrt(x) and of sqrt(x), and the factor that corrects both.
func (l *legaliser) estimateRoot(x *ir.Value) (inverse, root, correction *ir.Value) {
	mul := func(a, b *ir.Value) *ir.Value { return l.OpWith(ir.FMul, ir.Fuse, a, b) }
	inverse = l.Op(ir.Rsqrt, x)
	root = mul(x, inverse)
	// At zero and infinity the estimate is exact, and its error would be NaN.
	// Without the top bit of its exponent any float is below 2, and an and does not compete with the multiplications.
	bits := l.Convert(ir.Bitcast, mul(root, inverse), ir.I32)
	square := l.Convert(ir.Bitcast, l.Op(ir.And, bits, l.Int(bits.Type, ^(1<<30))), x.Type)
	return inverse, root, l.OpWith(ir.FAdd, ir.Fuse, mul(square, l.Float(x.Type, -0.5)), l.Float(x.Type, 1.5))
}

// rootFromEstimate takes a root that is also divided by from the same estimate. Only AVX-512's is right for subnormals.
func (l *legaliser) rootFromEstimate(in *ir.Instr, x *ir.Value) *ir.Value {
	if in.Flags&ir.Approx == 0 || !l.ISA.HasMasks() || x.Type.VectorSize() < int64(l.ISA.VectorBytes()) {
		return nil
	}
	if l.divisors == nil {
		l.divisors = map[*ir.Value]bool{}
		for _, division := range l.Fn.Body.Find(l.dividesByEstimate) {
			l.divisors[division.Args[1]] = true
		}
	}
	if !l.divisors[in.Result()] {
		return nil
	}
	inverse, root, correction := l.estimateRoot(x)
	// Zero and infinity are their own roots. They alone have estimates that equal their doubles.
	return l.Op(ir.Select, l.Op(ir.FEq, inverse, l.Op(ir.FAdd, inverse, inverse)), x, l.Op(ir.FMul, root, correction))
}

func (l *legaliser) access(in *ir.Instr, args []*ir.Value) bool {
	t, mask := in.AccessType(), args[len(args)-1]
	var place func(lane *ir.Value) (pointer, offset *ir.Value)
	switch in.Op {
	case ir.Update:
		l.Store(args[0], args[1], l.Op(ir.CombineOps[in.Imm], l.Load(t, args[0], args[1], 0), args[2]))
		return true
	case ir.Atomic, ir.Reduce:
		switch {
		case in.ReducesSum() && l.carries != nil:
			l.carries.add(args[0], args[1], args[2], func(term *ir.Value) *ir.Value {
				return l.casLoop(ir.Atomic, abi.FAdd, []*ir.Value{args[0], args[1], term})
			})
		case !l.needsCASLoop(abi.Combine(in.Imm)):
			return false
		case in.Op == ir.Atomic:
			l.Bind(in.Results, l.casLoop(in.Op, abi.Combine(in.Imm), args))
		default:
			l.casLoop(in.Op, abi.Combine(in.Imm), args)
		}
		return true
	case ir.MaskedLoad, ir.MaskedStore:
		if hasMaskedAccess(l.ISA, t.Size()) {
			return false
		}
		if in.Op == ir.MaskedStore && mask.Op() == ir.Shuffle && mask.Arg(0).IsTrue() && mask.Arg(len(mask.Def.Args)-1).IsFalse() {
			l.storeRuns(args[0], args[1], args[2], mask.Def.Picks)
			return true
		}
		place = func(lane *ir.Value) (pointer, offset *ir.Value) {
			return args[0], l.Op(ir.Add, args[1], l.Op(ir.Mul, lane, l.I64(t.Size())))
		}
		l.Bind(in.Results, l.If(l.all(mask), func(*ir.Instr) []*ir.Value {
			if in.Op.Writes() {
				l.Store(args[0], args[1], args[2])
				return nil
			}
			return []*ir.Value{l.Load(t, args[0], args[1], 0)}
		}, func(*ir.Instr) []*ir.Value { return l.accessLanes(in, args, place) })...)
		return true
	case ir.Gather, ir.Scatter:
		if hasGather(l.ISA, t.Size()) || mask.IsTrue() && t.Lanes <= maxUnrolledLanes {
			return false
		}
		if in.Op == ir.Gather && t.Lanes <= maxUnrolledLanes && t.Size() >= 4 && !args[0].Type.IsVector() {
			// The lanes that are off read where one that is on does, which saves a branch for each.
			spare := l.Splat(l.Op(ir.Extract, args[1], firstLane(l.Builder, mask)), int(t.Lanes))
			l.CopyWith(in, []*ir.Value{args[0], l.Op(ir.Select, mask, args[1], spare), l.Const(mask.Type, 1)})
			return true
		}
		pointers, indices := stage(l.Builder, args[0]), stage(l.Builder, args[1])
		place = func(lane *ir.Value) (pointer, offset *ir.Value) {
			return pointers(lane), l.Op(ir.Mul, l.Resize(indices(lane), ir.I64, true), l.I64(in.Imm))
		}
		l.Bind(in.Results, l.accessLanes(in, args, place)...)
		return true
	}
	return false
}

// storeRuns stores the lanes for which a shuffle picks its first vector, neighbours together.
func (l *legaliser) storeRuns(pointer, offset, v *ir.Value, picks []int) {
	memory, size := l.Variable(v).Address, v.Type.Size()
	for lane := 0; lane < len(picks); {
		run := 0
		for lane+run < len(picks) && picks[lane+run] < len(picks) && int64(run)*size < 8 {
			run++
		}
		if run == 0 {
			lane++
			continue
		}
		run = 1 << (bits.Len(uint(run)) - 1)
		at := l.I64(int64(lane) * size)
		l.Store(pointer, l.Op(ir.Add, offset, at), l.Load(ir.IntType(run*v.Type.Bits()), memory, at, 0))
		lane += run
	}
}

func (l *legaliser) accessLanes(in *ir.Instr, args []*ir.Value, place func(lane *ir.Value) (pointer, offset *ir.Value)) []*ir.Value {
	t, mask := in.AccessType(), args[len(args)-1]
	if in.Op.Reads() {
		return []*ir.Value{collectLanes(l.Builder, t, mask, func(lane *ir.Value) *ir.Value {
			pointer, offset := place(lane)
			return l.Load(t.Scalar(), pointer, offset, 0)
		})}
	}
	values := stage(l.Builder, args[2])
	eachLane(l.Builder, mask, func(lane *ir.Value) {
		pointer, offset := place(lane)
		l.Store(pointer, offset, values(lane))
	})
	return nil
}

// needsCASLoop knows that LLVM's own min and max have other rules on NaN and zeros.
// On arm64, LLVM 19's loop for a float's addition ignores a failed store, and so loses updates.
func (l *legaliser) needsCASLoop(op abi.Combine) bool {
	return op == abi.FMin || op == abi.FMax || op == abi.FAdd && l.ISA == target.ARM64
}

// casLoop does a float's Atomic or Reduce, and returns the old value.
func (l *legaliser) casLoop(kind ir.Op, op abi.Combine, args []*ir.Value) *ir.Value {
	t := args[2].Type
	bits := ir.IntType(t.Bits())
	return l.Loop(nil, func(self *ir.Instr, _ []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		old := l.Load(bits, args[0], args[1], 0)
		value := l.Convert(ir.Bitcast, old, t)
		next := l.Convert(ir.Bitcast, l.Op(ir.CombineOps[op], value, args[2]), bits)
		if kind == ir.Reduce {
			l.BreakUnless(l.Op(ir.Not, l.Op(ir.Eq, old, next)), self, value)
		}
		swapped := l.Op(ir.CAS, args[0], args[1], old, next)
		l.BreakUnless(l.Op(ir.Not, swapped), self, value)
		return nil
	})[0]
}
