package frontend

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
)

// This file words the refusals whose advice depends on the case.

func (l *lowerer) refuseFor(p *problem) { l.refuse(p.advice, "%s", p.what) }

// builtinProblem returns nil unless the call is refused.
func (l *lowerer) builtinProblem(e *ast.CallExpr, builtin *types.Builtin) *problem {
	if builtin.Pkg() == types.Unsafe {
		return unsafeProblem
	}
	switch builtin.Name() {
	case "make":
		return l.typeOf(e).problem
	case "recover":
		return &problem{"recover is not supported in kernels", "check the error that the launcher returns"}
	case "delete":
		return mapProblem
	case "close":
		return channelProblem
	}
	return nil
}

// updateOf returns the operator or builtin by which an assignment changes its target, as "+" in x = x + 1, or else "".
func (l *lowerer) updateOf(left, right ast.Expr) string {
	isTarget := func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(left) }
	switch e := ast.Unparen(right).(type) {
	case *ast.BinaryExpr:
		if isTarget(e.X) || isTarget(e.Y) && e.Op != token.SUB {
			return e.Op.String()
		}
	case *ast.CallExpr:
		if builtin := l.builtinOf(e); builtin != nil && len(e.Args) == 2 && (isTarget(e.Args[0]) || isTarget(e.Args[1])) {
			return builtin.Name()
		}
	}
	return ""
}

var atomicFor = map[string]string{
	"+": "AtomicAdd", "-": "AtomicAdd", "min": "AtomicMin", "max": "AtomicMax",
	"&": "AtomicAnd", "&^": "AtomicAnd", "&&": "AtomicAnd", "|": "AtomicOr", "||": "AtomicOr", "^": "AtomicXor",
}

// refuseRace refuses an update, as updateOf names it, of a variable from outside the For.
func (l *lowerer) refuseRace(name string, t *typ, update string) {
	const perIteration = "give each iteration an element of a slice and combine them after the For"
	atomic := atomicFor[update]
	var advice string
	switch isNumber := t.kind == intKind || t.kind == floatKind; {
	case t.kind == boolKind:
		advice = "make it an int32 and set it with kiln." + cmp.Or(atomic, "AtomicOr")
	case update == "append":
		advice = "write into a slice that is long enough, at the index that kiln.AtomicAdd(&count, 1) returns"
	case t.pointers:
		advice = "keep an index, which atomics can update"
	case t.kind == complexKind && atomic != "":
		advice = "use kiln." + atomic + " on two floats"
	case t.kind == structKind || t.kind == arrayKind:
		advice = "update each of its numbers with an atomic, or " + perIteration
	case isNumber && update == "":
		advice = "keep the least or greatest value with kiln.AtomicMin or AtomicMax, or " + perIteration
	case atomic == "":
		advice = perIteration
	case t.size < 4:
		advice = "give it 32 bits and use kiln." + atomic
	default:
		advice = "use kiln." + atomic
	}
	l.refuse(advice+", or declare it inside the For", "%s is declared outside the For, whose iterations would race to assign it", name)
}
