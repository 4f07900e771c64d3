package frontend

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

func (l *lowerer) unary(e *ast.UnaryExpr) value {
	b := l.b
	if e.Op == token.AND {
		v := l.operand(e.X)
		l.moveTo(e.OpPos)
		if _, literal := ast.Unparen(e.X).(*ast.CompositeLit); literal {
			return l.addressOfCopy(v)
		}
		return l.address(v)
	}
	x := l.expr(e.X)
	parts := make([]*ir.Value, len(x.parts))
	for i, v := range x.parts {
		switch {
		case e.Op == token.NOT:
			v = b.Op(ir.Not, v)
		case e.Op == token.XOR:
			v = b.Op(ir.Xor, v, b.Int(v.Type, -1))
		case e.Op == token.SUB && x.t.kind == intKind:
			v = b.Op(ir.Sub, b.Zero(v.Type), v)
		case e.Op == token.SUB:
			v = b.Op(ir.FNeg, v)
		}
		parts[i] = v
	}
	return value{t: x.t, parts: parts}
}

func (l *lowerer) operands(e *ast.BinaryExpr) (x, y value) {
	if e.Op != token.ADD && l.typeOf(e.X).kind == stringKind {
		return l.comparand(e.X), l.comparand(e.Y)
	}
	return l.expr(e.X), l.rightOperand(e.Op, e.Y)
}

// rightOperand evaluates e. A constant shift count need not have an integer type.
func (l *lowerer) rightOperand(op token.Token, e ast.Expr) value {
	if c := l.in.Info.Types[e].Value; c != nil && (op == token.SHL || op == token.SHR) {
		return l.constant(constant.ToInt(c), l.types.basic(types.Uint64))
	}
	return l.expr(e)
}

func (l *lowerer) binary(op token.Token, x, y value) value {
	switch op {
	case token.EQL:
		return l.boolean(l.same(x, y))
	case token.NEQ:
		return l.boolean(l.b.Op(ir.Not, l.same(x, y)))
	case token.LSS:
		return l.boolean(l.less(x, y))
	case token.GTR:
		return l.boolean(l.less(y, x))
	case token.LEQ:
		return l.boolean(l.atMost(x, y))
	case token.GEQ:
		return l.boolean(l.atMost(y, x))
	case token.SHL, token.SHR:
		return single(x.t, l.shift(op, x, y))
	}
	switch x.t.kind {
	case stringKind:
		return l.concatenate(x, y)
	case complexKind:
		return value{t: x.t, parts: l.complexArithmetic(op, x, y)}
	case floatKind:
		return single(x.t, l.floatArithmetic(op, x.parts[0], y.parts[0]))
	}
	return single(x.t, l.integerArithmetic(op, x.t, x.parts[0], y.parts[0]))
}

// same is ==, where either side may be nil.
func (l *lowerer) same(x, y value) *ir.Value {
	if x.t.kind == nilKind {
		x, y = y, x
	}
	switch {
	case x.t.kind == interfaceKind, y.t.kind == interfaceKind:
		return l.sameInterface(x, y)
	case y.t.kind != nilKind:
		return l.equal(x, y)
	case x.fn != nil:
		return l.b.Bool(false)
	}
	return l.b.Op(ir.Eq, x.parts[0], l.b.Zero(ir.Ptr))
}

// pick chooses among the forms of an operation by the type of its operands.
func pick[T any](t *shape, signed, unsigned, float T) T {
	switch {
	case t.kind != intKind:
		return float
	case t.unsigned:
		return unsigned
	}
	return signed
}

func (l *lowerer) less(x, y value) *ir.Value {
	if x.t.kind == stringKind {
		return l.lessText(x.parts, y.parts)
	}
	if x.t.kind == floatKind {
		return l.b.OpWith(ir.FLt, l.liberties(ir.FLt)&ir.Approx, x.parts[0], y.parts[0])
	}
	return l.b.Op(pick(x.t.shape, ir.SLt, ir.ULt, ir.Invalid), x.parts[0], y.parts[0])
}

func (l *lowerer) atMost(x, y value) *ir.Value {
	if x.t.kind == floatKind {
		return l.b.Op(ir.FLe, x.parts[0], y.parts[0])
	}
	return l.b.Op(ir.Not, l.less(y, x))
}

var (
	integerOps = map[token.Token]ir.Op{
		token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor,
	}
	floatOps = map[token.Token]ir.Op{token.ADD: ir.FAdd, token.SUB: ir.FSub, token.MUL: ir.FMul, token.QUO: ir.FDiv}
)

func (l *lowerer) integerArithmetic(op token.Token, t *typ, x, y *ir.Value) *ir.Value {
	b := l.b
	switch op {
	case token.AND_NOT:
		return b.Op(ir.And, x, b.Op(ir.Xor, y, b.Int(y.Type, -1)))
	case token.QUO, token.REM:
		l.check(func() *ir.Value { return l.b.NonZero(y) }, divideFault)
		if op == token.QUO {
			return b.Op(pick(t.shape, ir.SDiv, ir.UDiv, ir.Invalid), x, y)
		}
		return b.Op(pick(t.shape, ir.SRem, ir.URem, ir.Invalid), x, y)
	}
	return b.Op(integerOps[op], x, y)
}

// shift makes up for the IR's shifts, which take their count modulo the width.
func (l *lowerer) shift(op token.Token, x, by value) *ir.Value {
	b, v, count := l.b, x.parts[0], by.parts[0]
	if !by.t.unsigned {
		l.check(func() *ir.Value { return b.Op(ir.Not, b.Op(ir.SLt, count, b.Zero(count.Type))) }, shiftFault)
	}
	width := int64(v.Type.Bits())
	if op == token.SHR && !x.t.unsigned {
		return b.Op(ir.AShr, v, b.Resize(b.Op(ir.UMin, count, b.Int(count.Type, width-1)), v.Type, false))
	}
	shift := ir.Shl
	if op == token.SHR {
		shift = ir.LShr
	}
	shifted := b.Op(shift, v, b.Resize(count, v.Type, false))
	return b.Op(ir.Select, b.Op(ir.ULt, count, b.Int(count.Type, width)), shifted, b.Zero(v.Type))
}

// liberties returns what fastmath allows a float operation here.
func (l *lowerer) liberties(op ir.Op) ir.Flags {
	switch {
	case !l.fastMath:
		return 0
	case op != ir.FMul && !l.frame.precise:
		return ir.Fuse | ir.Approx
	}
	return ir.Fuse
}

func (l *lowerer) floatArithmetic(op token.Token, x, y *ir.Value) *ir.Value {
	return l.b.OpWith(floatOps[op], l.liberties(floatOps[op]), x, y)
}

// complexArithmetic multiplies and divides in float64 whatever the type, as gc does.
func (l *lowerer) complexArithmetic(op token.Token, x, y value) []*ir.Value {
	float := l.floatArithmetic
	if op == token.ADD || op == token.SUB {
		return []*ir.Value{float(op, x.parts[0], y.parts[0]), float(op, x.parts[1], y.parts[1])}
	}
	wide := func(v *ir.Value) *ir.Value { return l.b.Convert(ir.FConv, v, ir.F64) }
	a, b, c, d := wide(x.parts[0]), wide(x.parts[1]), wide(y.parts[0]), wide(y.parts[1])
	var re, im *ir.Value
	if op == token.MUL {
		re = float(token.SUB, float(token.MUL, a, c), float(token.MUL, b, d))
		im = float(token.ADD, float(token.MUL, a, d), float(token.MUL, b, c))
	} else {
		t := l.types.basic(types.Float64)
		quotient := l.call(l.declaredFunction(l.in.ComplexDiv, nil), []value{single(t, a), single(t, b), single(t, c), single(t, d)})
		if l.b.Dead() {
			return x.parts
		}
		re, im = quotient[0].parts[0], quotient[1].parts[0]
	}
	return []*ir.Value{l.b.Convert(ir.FConv, re, x.t.scalar), l.b.Convert(ir.FConv, im, x.t.scalar)}
}
