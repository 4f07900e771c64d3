package frontend

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// forStmt lowers a for statement as loop { guard; block { body }; post }.
func (l *lowerer) forStmt(s *ast.ForStmt, label string) {
	b := l.b
	l.statement(s.Init, "")
	// Each iteration has its own variables, which only a pointer or a closure can tell.
	pointedAt := slices.DeleteFunc(l.declaredBy(s.Init), func(v *types.Var) bool {
		return l.frame.usage[v]&(addressed|captured) == 0 || l.resolve(v.Type()).kind == funcKind && l.frame.usage[v]&addressed == 0
	})
	b.Loop(nil, func(loop *ir.Instr, _ []*ir.Value) []*ir.Value {
		l.iteration(false, func() {
			l.withCopies(pointedAt, func() {
				if s.Cond != nil {
					b.BreakUnless(l.whole(s.Cond).parts[0], loop)
				}
				l.loopBody(s.Body, label, loop)
			})
			if s.Post != nil && !b.Dead() {
				l.withCopies(pointedAt, func() {
					l.pin(pointedAt)
					l.statement(s.Post, "")
				})
			}
		})
		return nil
	})
}

// withCopies lowers code that works on copies of variables, and then writes them back.
func (l *lowerer) withCopies(vars []*types.Var, lower func()) {
	originals := make([]*variable, len(vars))
	for i, v := range vars {
		originals[i] = l.frame.vars[v]
		l.declare(v, originals[i].value)
	}
	lower()
	for i, v := range vars {
		l.moveTo(v.Pos())
		l.store(originals[i].at, l.frame.vars[v].value)
		l.frame.vars[v] = originals[i]
	}
}

func (l *lowerer) loopBody(body *ast.BlockStmt, label string, loop *ir.Instr) {
	l.b.Block(l.arm(func(next *ir.Instr) {
		l.withExit(exit{label, loop, next}, func() { l.statements(body.List) })
	}))
}

func (l *lowerer) rangeStmt(s *ast.RangeStmt, label string) {
	b := l.b
	var targets []ast.Expr
	if s.Key != nil {
		targets = append(targets, s.Key)
	}
	if name, ok := s.Value.(*ast.Ident); s.Value != nil && (!ok || name.Name != "_") {
		targets = append(targets, s.Value)
	}
	if l.typeOf(s.X).kind == stringKind {
		l.rangeString(s, targets, label)
		return
	}
	if l.typeOf(s.X).kind == funcKind {
		l.rangeFunc(s, label)
		return
	}
	count, list := l.rangeOperand(s.X, len(targets) == 2)
	n := count.parts[0]
	b.Loop([]*ir.Value{b.Zero(n.Type)}, func(loop *ir.Instr, params []*ir.Value) []*ir.Value {
		i := params[0]
		if !count.t.unsigned || n.Range.Min >= 0 {
			i.Range = ir.Range{Max: max(0, n.Range.Max)}
		}
		b.BreakUnless(l.less(single(count.t, i), count), loop)
		l.iteration(false, func() {
			l.order(targets...)
			values := []value{single(count.t, i)}
			if len(targets) == 2 {
				l.moveTo(s.Range)
				elements := list
				if list.t.kind == pointerKind {
					elements = l.dereference(list)
				}
				values = append(values, l.keep(l.element(elements, i)))
			}
			l.putAll(targets, nil, values)
			l.loopBody(s.Body, label, loop)
		})
		return []*ir.Value{b.Op(ir.Add, i, b.Int(i.Type, 1))}
	})
}

// rangeOperand returns the number of iterations, and what they take elements from.
func (l *lowerer) rangeOperand(e ast.Expr, elements bool) (count, list value) {
	t := l.typeOf(e)
	l.moveTo(e.Pos())
	l.requireUsable(t)
	_, generic := types.Unalias(l.in.Info.TypeOf(e)).(*types.TypeParam)
	switch {
	case t.kind == intKind:
		return l.whole(e), value{}
	case t.kind != sliceKind && !elements && !generic && !l.hasCall(e):
		// The length is a constant, so the operand is not evaluated.
		return l.integer(l.length(value{t: t})), value{}
	}
	l.order(e)
	list = l.sequence(l.glimpse(e))
	// The loop sees the array as it was at the start.
	if t.kind == arrayKind && elements && !list.isZeroFill() && (list.at == nil || list.holding == borrowed) {
		list = l.copyOf(list)
	}
	return l.integer(l.length(list)), list
}

func (l *lowerer) hasCall(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		if call, ok := n.(*ast.CallExpr); ok && l.in.Info.Types[call].Value == nil && l.comesFirst(call) {
			return true
		}
	}
	return false
}
