package frontend

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// longChain is the most links of an else-if chain that are lowered one inside another.
const longChain = 16

// arm turns lower into the body of a construct without results.
func (l *lowerer) arm(lower func(self *ir.Instr)) ir.Body {
	return func(self *ir.Instr) []*ir.Value {
		l.nested(func() { lower(self) })
		return nil
	}
}

// when lowers code that runs if cond holds.
func (l *lowerer) when(cond *ir.Value, lower func()) {
	l.b.If(cond, l.arm(func(*ir.Instr) { lower() }), nil)
}

func (l *lowerer) ifCondition(s *ast.IfStmt) *ir.Value {
	l.statement(s.Init, "")
	if l.b.Dead() {
		return l.b.Bool(false)
	}
	return l.whole(s.Cond).parts[0]
}

func (l *lowerer) ifStmt(s *ast.IfStmt) {
	var chain []*ast.IfStmt
	for link := s; link != nil; link, _ = link.Else.(*ast.IfStmt) {
		chain = append(chain, link)
	}
	if len(chain) <= longChain {
		l.b.If(l.ifCondition(s),
			l.arm(func(*ir.Instr) { l.statements(s.Body.List) }),
			l.arm(func(*ir.Instr) { l.statement(s.Else, "") }))
		return
	}
	l.b.Block(l.arm(func(end *ir.Instr) {
		for _, link := range chain {
			l.when(l.ifCondition(link), func() {
				l.statements(link.Body.List)
				l.b.Break(end)
			})
		}
		l.statement(chain[len(chain)-1].Else, "")
	}))
}

// switchStmt lowers a switch as a block, with an if for each clause that ends by leaving it.
func (l *lowerer) switchStmt(s *ast.SwitchStmt, label string) {
	b := l.b
	l.statement(s.Init, "")
	if b.Dead() {
		return
	}
	tag := l.boolean(b.Bool(true))
	if s.Tag != nil {
		tag = l.switchTag(s)
	}
	clauses := make([]*ast.CaseClause, len(s.Body.List))
	for i, clause := range s.Body.List {
		clauses[i] = clause.(*ast.CaseClause)
	}
	b.Block(l.arm(func(end *ir.Instr) {
		l.withExit(exit{label: label, leave: end}, func() {
			if slices.ContainsFunc(clauses, fallsThrough) {
				l.fallingClauses(tag, clauses)
				return
			}
			l.dispatch(tag, clauses, func(i int) {
				l.statements(clauses[i].Body)
				b.Break(end)
			})
		})
	}))
}

// dispatch tests the clauses in order, and the default last. take must not come back.
func (l *lowerer) dispatch(tag value, clauses []*ast.CaseClause, take func(clause int)) {
	for i, clause := range clauses {
		if clause.List != nil && !l.b.Dead() {
			l.when(l.matches(tag, clause.List), func() { take(i) })
		}
	}
	if i := slices.IndexFunc(clauses, func(c *ast.CaseClause) bool { return c.List == nil }); i >= 0 {
		take(i)
	}
}

// matches compares the tag with each case until one is equal.
func (l *lowerer) matches(tag value, cases []ast.Expr) *ir.Value {
	b := l.b
	return l.condition(b.Block(func(end *ir.Instr) []*ir.Value {
		found := b.Bool(false)
		l.nested(func() {
			for _, e := range cases {
				// Constants can be compared whether or not an earlier case was equal.
				if l.in.Info.Types[e].Value == nil {
					b.BreakUnless(b.Op(ir.Not, found), end, b.Bool(true))
					found = b.Bool(false)
				}
				if b.Dead() {
					return
				}
				v := l.whole(e)
				l.moveTo(e.Pos())
				found = b.Op(ir.Or, found, l.same(tag, v))
			}
		})
		return []*ir.Value{found}
	}))
}

// fallingClauses finds the number of the matching clause first. Each body then
// runs if that is its own, or one from which control falls through to it.
func (l *lowerer) fallingClauses(tag value, clauses []*ast.CaseClause) {
	b, end := l.b, l.frame.exits[len(l.frame.exits)-1].leave
	t := ir.I32
	chosen := b.Block(func(found *ir.Instr) []*ir.Value {
		l.dispatch(tag, clauses, func(i int) { b.Break(found, b.Int(t, int64(i))) })
		return []*ir.Value{b.Int(t, int64(len(clauses)))}
	})
	for i, clause := range clauses {
		if b.Dead() {
			return
		}
		// An earlier clause that did not fall through has left.
		l.when(b.Op(ir.SLt, chosen[0], b.Int(t, int64(i+1))), func() {
			l.statements(clause.Body)
			if !fallsThrough(clause) {
				b.Break(end)
			}
		})
	}
}

func fallsThrough(clause *ast.CaseClause) bool {
	for _, s := range slices.Backward(clause.Body) {
		for {
			labelled, ok := s.(*ast.LabeledStmt)
			if !ok {
				break
			}
			s = labelled.Stmt
		}
		if _, empty := s.(*ast.EmptyStmt); !empty {
			branch, ok := s.(*ast.BranchStmt)
			return ok && branch.Tok == token.FALLTHROUGH
		}
	}
	return false
}
