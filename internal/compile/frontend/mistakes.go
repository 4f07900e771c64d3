package frontend

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/embedded"
)

// The most mistakes that are reported of one kernel, and the most calls in the chain of one.
const (
	maxMistakes = 100
	maxChain    = 12
)

// refuse gives up on the statement that is being lowered, and so on the kernel. Lower recovers the error.
func (l *lowerer) refuse(advice, problem string, args ...any) {
	panic(&embedded.Error{Pos: l.in.Fset.Position(l.at), Problem: fmt.Sprintf(problem, args...), Advice: advice, Calls: l.chain()})
}

// abandon is refuse where there is no use in looking for more mistakes.
func (l *lowerer) abandon(advice, problem string, args ...any) {
	l.tolerant = false
	l.refuse(advice, problem, args...)
}

// chain lists the calls of the user's that led to the current place, innermost first.
func (l *lowerer) chain() (calls []string) {
	for f := l.frame; f != nil && f.callee != nil && f.caller.callee != nil; f = f.caller {
		var name string
		switch {
		case f.library && f.caller.library:
			continue
		case f.callee.declared != nil:
			name = qualifiedName(f.callee.declared)
		case f.callee.literal != nil && (f.calledAt < f.callee.literal.Pos() || f.calledAt >= f.callee.literal.End()) && !f.iterates:
			name = "a function literal"
		default:
			continue
		}
		if call := fmt.Sprintf("in %s, called at %v", name, l.in.Fset.Position(f.calledAt)); !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	if left := len(calls) - maxChain; left > 0 {
		calls = slices.Replace(calls, maxChain/2, maxChain/2+left, fmt.Sprintf("in %d more", left))
	}
	return calls
}

// guarded lowers a statement. When all mistakes are wanted, it notes one there, and goes on as if the statement had been right.
func (l *lowerer) guarded(s ast.Stmt, lower func()) {
	if !l.tolerant || l.frame.library {
		lower()
		return
	}
	if !l.tolerate(lower) && !l.b.Dead() {
		l.tolerate(func() { l.standIn(s) })
	}
}

// tolerate reports whether lower made no mistake. After the first the IR is not sound, so any other panic just follows from that.
func (l *lowerer) tolerate(lower func()) (ok bool) {
	if !l.tolerant {
		lower()
		return true
	}
	f, scope, region, fieldFors, rewind := l.frame, l.scope, l.region, l.fieldFors, l.b.Checkpoint()
	exits, landings := f.exits, f.landings
	defer func() {
		if ok || !l.tolerant {
			return
		}
		if mistake, is := recover().(*embedded.Error); is {
			l.noteMistake(mistake)
		}
		l.frame, l.scope, l.region, l.fieldFors, f.exits, f.landings, f.settled = f, scope, region, fieldFors, exits, landings, nil
		rewind()
	}()
	lower()
	return true
}

func (l *lowerer) noteMistake(mistake *embedded.Error) {
	if !slices.ContainsFunc(l.mistakes, func(known *embedded.Error) bool { return known.Pos == mistake.Pos }) {
		l.mistakes = append(l.mistakes, mistake)
	}
	l.tolerant = l.tolerant && len(l.mistakes) < maxMistakes
}

// standIn takes the place of a refused statement: what that declares or returns is unknown, and its blocks may or may not run.
func (l *lowerer) standIn(s ast.Stmt) {
	perhaps := func(list []ast.Stmt) {
		l.when(l.read(l.unknown(l.types.basic(types.Bool))).parts[0], func() { l.statements(list) })
	}
	ast.Inspect(s, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit, *ast.CommClause:
			return false
		case *ast.BlockStmt:
			if len(n.List) > 0 {
				switch n.List[0].(type) {
				case *ast.CaseClause, *ast.CommClause:
					return true
				}
			}
			perhaps(n.List)
			return false
		case *ast.CaseClause:
			perhaps(n.Body)
			return false
		case *ast.Ident:
			// One of a refused type stays undeclared, so that its uses add no mistakes.
			if v, ok := l.in.Info.Defs[n].(*types.Var); ok && !v.IsField() {
				if t := l.resolve(v.Type()); t.usable() {
					l.declare(v, l.unknown(t))
				}
			}
		}
		return true
	})
	if _, returns := s.(*ast.ReturnStmt); returns {
		var values []value
		for result := range l.frame.ownSignature().Results().Variables() {
			values = append(values, l.read(l.unknown(l.resolve(result.Type()))))
		}
		l.give(values)
	}
}

func (l *lowerer) unknown(t *typ) value {
	return value{t: t, at: &place{l.b.Root(ir.Args, 0), l.b.I64(int64(l.steps) << 24), 0}}
}

// allMistakes joins the mistakes in the order of the source.
func (l *lowerer) allMistakes() error {
	slices.SortStableFunc(l.mistakes, (*embedded.Error).Compare)
	errs := make([]error, len(l.mistakes))
	for i, mistake := range l.mistakes {
		errs[i] = mistake
	}
	return errors.Join(errs...)
}
