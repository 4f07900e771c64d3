package frontend

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// exit is a loop or switch that is being lowered.
type exit struct {
	label string
	// leave is what break leaves, and next what continue leaves. A switch has no next, and a range over a function no leave.
	leave, next *ir.Instr
}

func (l *lowerer) statements(list []ast.Stmt) {
	if len(l.frame.gotos) > 0 {
		l.statementsWithGotos(list)
		return
	}
	for i, s := range list {
		if l.panicsWithWording(list[i:]) {
			return
		}
		l.statement(s, "")
	}
}

func (l *lowerer) statement(s ast.Stmt, label string) {
	if s == nil || l.b.Dead() {
		return
	}
	l.step()
	l.moveTo(s.Pos())
	l.guarded(s, func() { l.dispatchStatement(s, label) })
}

func (l *lowerer) dispatchStatement(s ast.Stmt, label string) {
	switch s := s.(type) {
	case *ast.EmptyStmt:
	case *ast.BlockStmt:
		l.statements(s.List)
	case *ast.LabeledStmt:
		l.statement(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		if _, receive := ast.Unparen(s.X).(*ast.UnaryExpr); receive {
			l.refuseFor(channelProblem)
		}
		l.order(s.X)
	case *ast.DeclStmt:
		l.declaration(s.Decl.(*ast.GenDecl))
	case *ast.AssignStmt:
		if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
			l.assign(s.Lhs, s.Rhs)
		} else {
			// Each op= token is as far from its operator as += is from +.
			l.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, s.TokPos, s.Rhs[0])
		}
	case *ast.IncDecStmt:
		op := token.ADD
		if s.Tok == token.DEC {
			op = token.SUB
		}
		l.update(s.X, op, s.TokPos, nil)
	case *ast.IfStmt:
		l.ifStmt(s)
	case *ast.SwitchStmt:
		l.switchStmt(s, label)
	case *ast.ForStmt:
		l.forStmt(s, label)
	case *ast.RangeStmt:
		l.rangeStmt(s, label)
	case *ast.BranchStmt:
		l.branch(s)
	case *ast.ReturnStmt:
		l.returnStmt(s)
	case *ast.GoStmt:
		l.refuse("use kiln.For", "go statements are not supported in kernels")
	case *ast.DeferStmt:
		l.deferStmt(s)
	case *ast.SendStmt, *ast.SelectStmt:
		l.refuseFor(channelProblem)
	case *ast.TypeSwitchStmt:
		l.typeSwitch(s, label)
	default:
		panic(fmt.Sprintf("no lowering for %T", s))
	}
}

func (l *lowerer) declaration(decl *ast.GenDecl) {
	if decl.Tok != token.VAR {
		return
	}
	for _, spec := range decl.Specs {
		spec := spec.(*ast.ValueSpec)
		names := make([]ast.Expr, len(spec.Names))
		for i, name := range spec.Names {
			names[i] = name
			if len(spec.Values) == 0 {
				l.put(l.targetOf(name), l.zero(l.typeOf(spec.Type)))
			}
		}
		if len(spec.Values) > 0 {
			l.assign(names, spec.Values)
		}
	}
}

// assign reads all that it needs before it writes anything.
func (l *lowerer) assign(left, right []ast.Expr) {
	l.order(left...)
	l.order(right...)
	values := l.list(right)
	if len(values) > 1 {
		for i, v := range values {
			values[i] = l.keep(v)
		}
	}
	l.putAll(left, right, values)
}

// putAll assigns the values of right, which is nil if they have no syntax.
func (l *lowerer) putAll(left, right []ast.Expr, values []value) {
	targets := make([]target, len(left))
	for i, e := range left {
		targets[i] = l.targetOf(e)
		if l.scope.parallel != nil && len(right) == len(left) {
			targets[i].update = l.updateOf(e, right[i])
		}
	}
	for i, t := range targets {
		l.put(t, values[i])
	}
}

// update lowers left op= right. With no right side, that is one.
func (l *lowerer) update(left ast.Expr, op token.Token, pos token.Pos, right ast.Expr) {
	l.order(left, right)
	t := l.targetOf(left)
	t.update = op.String()
	x := t.to
	if t.name != nil {
		x = l.named(t.name)
	}
	x = l.read(x)
	var y value
	if right == nil {
		y = l.constant(constant.MakeInt64(1), x.t)
	} else {
		y = l.rightOperand(op, right)
	}
	l.moveTo(pos)
	l.put(t, l.binary(op, x, y))
}

func (l *lowerer) branch(s *ast.BranchStmt) {
	switch s.Tok {
	case token.GOTO:
		l.gotoStmt(s)
		return
	case token.FALLTHROUGH:
		return // switchStmt has seen to it
	}
	for _, e := range slices.Backward(l.frame.exits) {
		switch {
		case s.Label != nil && s.Label.Name != e.label:
		case s.Tok == token.BREAK && e.leave == nil:
			l.stopRange(nil)
			return
		case s.Tok == token.BREAK:
			l.b.Break(e.leave)
			return
		case e.next != nil:
			l.b.Break(e.next)
			return
		}
	}
	l.stopRange(s)
}

func (l *lowerer) withExit(e exit, lower func()) {
	f := l.frame
	f.exits = append(f.exits, e)
	lower()
	f.exits = f.exits[:len(f.exits)-1]
}

// declaredBy returns the variables that a statement declares with :=.
func (l *lowerer) declaredBy(s ast.Stmt) []*types.Var {
	var declared []*types.Var
	if s, ok := s.(*ast.AssignStmt); ok && s.Tok == token.DEFINE {
		for _, name := range s.Lhs {
			if obj, ok := l.in.Info.Defs[name.(*ast.Ident)].(*types.Var); ok {
				declared = append(declared, obj)
			}
		}
	}
	return declared
}
