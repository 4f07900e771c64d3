package frontend

import (
	"encoding/binary"
	"go/ast"
	"go/types"
)

// requireReachable refuses a function or variable that package load has a reason to.
func (l *lowerer) requireReachable(obj types.Object) {
	if refusal := l.in.Refusal(obj); refusal != nil {
		l.refuse(refusal.Advice, "%s", refusal.Problem)
	}
}

// excerptedVariable returns a variable of another package that has no address, and whose initialiser is its value for ever.
func (l *lowerer) excerptedVariable(obj *types.Var) (value, bool) {
	l.requireReachable(obj)
	e, constant := l.in.Constants[obj]
	t := l.resolve(obj.Type())
	if t.size == 0 && l.in.IsExcerpted(obj.Pkg()) { // as binary.LittleEndian, which an export to C can then use
		return value{t: t, at: l.constantData("")}, true
	} else if !constant {
		return value{}, false
	}
	if l.requireStorable(t); e == nil {
		return l.zero(t), true
	}
	return l.constantValue(e, t), true
}

// constantValue makes constant data of all in an initialiser that holds no pointer. The rest is assembled at each use.
func (l *lowerer) constantValue(e ast.Expr, t *typ) value {
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return l.expr(e)
	}
	backing := t
	if t.kind == sliceKind {
		_, n := l.elementEntries(literal, t.elem)
		backing = l.types.arrayOf(t.elem, n)
	}
	if backing.pointers || backing.size > maxConstantBytes {
		return l.expr(e)
	}
	memory := make([]byte, backing.size)
	l.encode(memory, e, backing)
	at := l.constantData(string(memory))
	if t.kind == sliceKind {
		return l.wholeSlice(t, at, backing.length)
	}
	return value{t: t, at: at, holding: frozen}
}

// encode writes a constant, or a literal of such, as it lies in memory.
func (l *lowerer) encode(memory []byte, e ast.Expr, t *typ) {
	var entries []entry
	switch literal, ok := ast.Unparen(e).(*ast.CompositeLit); {
	case !ok:
		for i, part := range l.constant(l.in.Info.Types[e].Value, t).parts {
			size := part.Type.Size()
			copy(memory[int64(i)*size:][:size], binary.LittleEndian.AppendUint64(nil, part.Uint()))
		}
	case t.kind == structKind:
		entries = l.memberEntries(literal, t)
	default:
		entries, _ = l.elementEntries(literal, t.elem)
	}
	for _, part := range entries {
		if !part.blank {
			l.encode(memory[part.offset:], part.expr, part.t)
		}
	}
}
