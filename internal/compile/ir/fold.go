package ir

import (
	"math"
	"math/bits"
)

// fold evaluates an operation on constants, or returns nil.
func (b *Builder) fold(op Op, t Type, args []*Value) *Value {
	x, y := args[0], args[len(args)-1]
	switch {
	case op.IsConversion():
		return b.foldConversion(op, t, x)
	case op == Splat, op == Extract, op == Any, op == Elect:
		return b.Const(t, x.Bits)
	case op == MaskBits:
		return b.Const(t, x.Bits*(math.MaxUint64>>(64-x.Type.Lanes)))
	case op == Not:
		return b.Const(t, x.Bits^1)
	case op == Eq:
		return b.truth(t, x == y)
	case op == SLt:
		return b.truth(t, x.Int() < y.Int())
	case op == ULt:
		return b.truth(t, x.Uint() < y.Uint())
	case op == FEq:
		return b.truth(t, x.Float() == y.Float())
	case op == FLt:
		return b.truth(t, x.Float() < y.Float())
	case op == FLe:
		return b.truth(t, x.Float() <= y.Float())
	case op.IsIntArithmetic():
		return b.Const(t, foldInt(op, x, y))
	case op.IsFloatArithmetic() && op != FMA:
		// Rounding a float64 result of these to float32 is as exact as computing in float32.
		return b.foldFloat(op, t, x, y)
	}
	return nil
}

func foldInt(op Op, x, y *Value) uint64 {
	width := x.Type.Bits()
	count := y.Uint() % uint64(width)
	divisor, unsignedDivisor := y.Int(), y.Uint()
	if divisor == 0 {
		divisor, unsignedDivisor = 1, 1
	}
	switch op {
	case Add:
		return x.Bits + y.Bits
	case Sub:
		return x.Bits - y.Bits
	case Mul:
		return x.Bits * y.Bits
	case SDiv:
		return uint64(x.Int() / divisor)
	case UDiv:
		return x.Uint() / unsignedDivisor
	case SRem:
		return uint64(x.Int() % divisor)
	case URem:
		return x.Uint() % unsignedDivisor
	case And:
		return x.Bits & y.Bits
	case Or:
		return x.Bits | y.Bits
	case Xor:
		return x.Bits ^ y.Bits
	case Shl:
		return x.Bits << count
	case LShr:
		return x.Uint() >> count
	case AShr:
		return uint64(x.Int() >> count)
	case SMin:
		return uint64(min(x.Int(), y.Int()))
	case SMax:
		return uint64(max(x.Int(), y.Int()))
	case UMin:
		return min(x.Uint(), y.Uint())
	case UMax:
		return max(x.Uint(), y.Uint())
	case PopCount:
		return uint64(bits.OnesCount64(x.Uint()))
	case LeadingZeros:
		return uint64(width - bits.Len64(x.Uint()))
	default:
		return uint64(min(width, bits.TrailingZeros64(x.Uint())))
	}
}

func (b *Builder) foldFloat(op Op, t Type, left, right *Value) *Value {
	x, y, sign := left.Float(), right.Float(), uint64(1)<<(t.Bits()-1)
	switch op {
	case FNeg:
		return b.Const(t, left.Bits^sign)
	case FAbs:
		return b.Const(t, left.Bits&^sign)
	case FAdd:
		x += y
	case FSub:
		x -= y
	case FMul:
		x *= y
	case FDiv:
		x /= y
	case FMin:
		x = min(x, y)
	case FMax:
		x = max(x, y)
	case Sqrt:
		x = math.Sqrt(x)
	case Floor:
		x = math.Floor(x)
	case Ceil:
		x = math.Ceil(x)
	case FTrunc:
		x = math.Trunc(x)
	default:
		x = math.RoundToEven(x)
	}
	return b.Float(t, x)
}

func (b *Builder) foldConversion(op Op, t Type, x *Value) *Value {
	single := t.Kind == F32.Kind
	switch {
	case op == ZExt:
		return b.Const(t, x.Uint())
	case op == SToF && single: // by way of float64 it would be rounded twice
		return b.Float(t, float64(float32(x.Int())))
	case op == SToF:
		return b.Float(t, float64(x.Int()))
	case op == UToF && single:
		return b.Float(t, float64(float32(x.Uint())))
	case op == UToF:
		return b.Float(t, float64(x.Uint()))
	case op == FToS, op == FToU:
		// Hosts differ out of range, and every host must make the same code.
		switch f := x.Float(); {
		case op == FToS && t.Size() < 8 && !(math.Abs(f) < 1<<31):
			return b.Int(t, math.MinInt32)
		case math.Abs(f) < 1<<63:
			return b.Int(t, int64(f))
		case op == FToU && f > 0 && f < 1<<64:
			return b.Const(t, uint64(f))
		}
		return b.Int(t, math.MinInt64)
	case op == FConv:
		return b.Float(t, x.Float())
	case t.IsPtr() && x.Bits != 0:
		return nil
	}
	return b.Const(t, x.Bits)
}
