package frontend

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
)

// instance is a declared function with its type arguments.
type instance struct {
	decl *ast.FuncDecl
	env  *typeEnv
}

// usage is what a function does with one of its variables.
type usage uint8

const (
	mentioned usage = 1 << iota
	assigned        // in whole or in part, after its declaration
	addressed
	captured // by a function literal
	indexed  // an array in it has an index that is not constant
)

// survey is what has to be known of a function, and the literals in it, before it is lowered.
type survey struct {
	usage map[*types.Var]usage
	// returnsEarly holds the bodies with a return that is not their last statement.
	returnsEarly map[*ast.BlockStmt]bool
	// returnsLate holds those that defer, or return from a range over a function, and jumps those with a goto.
	returnsLate, jumps map[*ast.BlockStmt]bool
	gotos              map[*types.Label]gotos
}

type surveyor struct {
	*survey
	l   *lowerer
	env *typeEnv
	// owners remembers owner's answers, as chains of selectors and indices share their starts.
	owners map[ast.Expr]*types.Var
}

func (l *lowerer) surveyOf(f instance) *survey {
	if l.surveys[f] == nil {
		l.surveys[f] = &survey{
			usage: map[*types.Var]usage{}, gotos: map[*types.Label]gotos{},
			returnsEarly: map[*ast.BlockStmt]bool{}, returnsLate: map[*ast.BlockStmt]bool{}, jumps: map[*ast.BlockStmt]bool{},
		}
		s := surveyor{l.surveys[f], l, f.env, map[ast.Expr]*types.Var{}}
		s.body(f.decl.Body)
	}
	return l.surveys[f]
}

func (s *surveyor) body(body *ast.BlockStmt) {
	info, yieldsUntil := s.l.in.Info, token.NoPos
	ast.Inspect(body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			s.body(n.Body)
			return false
		case *ast.ReturnStmt:
			if n != body.List[len(body.List)-1] {
				s.returnsEarly[body] = true
			}
			if n.Pos() < yieldsUntil {
				s.returnsLate[body] = true
			}
		case *ast.DeferStmt:
			s.returnsLate[body] = true
		case *ast.BranchStmt:
			if label, ok := info.Uses[n.Label].(*types.Label); ok && n.Tok == token.GOTO {
				s.returnsEarly[body], s.jumps[body] = true, true
				s.gotos[label] = gotos{cmp.Or(s.gotos[label].first, n.Pos()), n.Pos()}
			}
		case *ast.Ident:
			s.l.step()
			if v := s.owner(n); v != nil && v.Pos() < body.Pos() {
				s.usage[v] |= captured // or it is a parameter, where that means nothing
			}
			s.note(n, mentioned)
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				s.note(target, assigned)
			}
		case *ast.IncDecStmt:
			s.note(n.X, assigned)
		case *ast.RangeStmt:
			if t := info.TypeOf(n.X); t != nil && s.l.signatureOf(t) != nil {
				yieldsUntil = max(yieldsUntil, n.End())
			}
			s.note(n.Key, assigned)
			s.note(n.Value, assigned)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				s.note(n.X, addressed)
			}
		case *ast.SliceExpr:
			if s.isArray(n.X) {
				s.note(n.X, addressed)
			}
		case *ast.IndexExpr:
			if info.Types[n.Index].Value == nil {
				s.note(n, indexed)
			}
		case *ast.SelectorExpr:
			sel := info.Selections[n]
			if sel != nil && sel.Kind() == types.MethodVal && hasPointerReceiver(sel.Obj().(*types.Func)) && s.staysInside(n, sel) {
				s.note(n.X, addressed)
			}
		}
		return true
	})
}

func (s *surveyor) note(e ast.Expr, u usage) {
	if v := s.owner(e); v != nil {
		s.usage[v] |= u
	}
}

// owner returns the variable whose own memory e stands for, or nil. A name that is being declared has none.
func (s *surveyor) owner(e ast.Expr) *types.Var {
	v, known := s.owners[e]
	if known {
		return v
	}
	switch e := e.(type) {
	case *ast.Ident:
		v, _ = s.l.in.Info.Uses[e].(*types.Var)
		return v
	case *ast.ParenExpr:
		v = s.owner(e.X)
	case *ast.IndexExpr:
		if s.isArray(e.X) {
			v = s.owner(e.X)
		}
	case *ast.SelectorExpr:
		if sel := s.l.in.Info.Selections[e]; sel != nil && sel.Kind() == types.FieldVal && s.staysInside(e, sel) {
			v = s.owner(e.X)
		}
	}
	s.owners[e] = v
	return v
}

func (s *surveyor) isArray(e ast.Expr) bool {
	tv := s.l.in.Info.Types[e]
	if _, generic := tv.Type.(*types.Signature); generic || !tv.IsValue() {
		return false
	}
	return s.l.types.resolve(tv.Type, s.env).kind == arrayKind
}

// staysInside reports whether a selector follows no pointer on the way to its member or method.
func (s *surveyor) staysInside(e *ast.SelectorExpr, sel *types.Selection) bool {
	t, path := s.l.types.resolve(s.l.in.Info.TypeOf(e.X), s.env), sel.Index()
	for _, i := range path[:len(path)-1] {
		if t.kind != structKind {
			return false
		}
		t = t.members[i].t
	}
	return t.kind != pointerKind
}

func hasPointerReceiver(method *types.Func) bool {
	_, pointer := types.Unalias(method.Signature().Recv().Type()).(*types.Pointer)
	return pointer
}
