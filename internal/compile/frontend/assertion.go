package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// assertsEarly reports whether gc evaluates an assertion in order, as it does a call.
func (l *lowerer) assertsEarly(e *ast.TypeAssertExpr) bool {
	_, commaOK := l.in.Info.TypeOf(e).(*types.Tuple)
	return commaOK || !l.typeOf(e.Type).isDirect()
}

// test tells whether an interface can be asserted to be a t. Where it can, get returns the result.
func (l *lowerer) test(v value, d dynamic, t *typ) (ok *ir.Value, get func() value) {
	b := l.b
	switch {
	case t.kind != interfaceKind:
		return l.holds(d, t), func() value { return l.unbox(d, t) }
	case v.t != t && !l.in.KnowsWhole(t.written):
		l.insist(b.IsZero(d.word), abi.Site{Format: "the generated code does not tell what methods " + t.String() + " has; " +
			"assert to it by name, and run go generate"})
		return b.Bool(false), func() value { return l.zero(t) }
	case l.implements(v.t, t.shape):
		return b.NonZero(d.word), func() value { return l.as(v, t) }
	}
	l.requireKnown(d)
	tag := b.I64(0)
	for _, candidate := range l.candidates(d) {
		if !l.canTell(candidate, t.shape) {
			l.insist(b.Op(ir.Not, l.seems(d, candidate)), abi.Site{Format: "the generated code does not tell whether " + candidate.String() + " implements " +
				t.String() + "; run go generate, with the type declared in the kernel's package or exported by one that it reaches"})
		} else if l.implements(candidate, t.shape) {
			l.retagged[candidate] = l.retagged[candidate] || d.hosted
			tag = b.Op(ir.Select, l.seems(d, candidate), l.tagIn(t.shape, candidate), tag)
		}
	}
	return b.NonZero(tag), func() value { return value{t: t, parts: []*ir.Value{tag, d.data}} }
}

// canTell reports whether the running program is sure to agree with implements.
func (l *lowerer) canTell(t *typ, iface *shape) bool {
	sure := true
	for _, m := range iface.methods {
		_, declared := t.lookUp(m.Func)
		switch l.step(); {
		case l.types.signatureIn(t, m.Func) == m.signature:
			sure = sure && !l.in.IsMadeUp(declared)
		case l.in.KnowsMethod(t.base().written, m.Func):
			return true
		default:
			sure = false
		}
	}
	return sure
}

// assertion evaluates x.(T), with or without its ok.
func (l *lowerer) assertion(e *ast.TypeAssertExpr) []value {
	v, t := l.expr(e.X), l.typeOf(e.Type)
	l.moveTo(e.Lparen)
	if l.requireUsable(t); l.b.Dead() {
		return l.zeros(l.in.Info.TypeOf(e))
	}
	d := l.inspect(v.t.shape, v.parts)
	ok, get := l.test(v, d, t)
	if _, commaOK := l.in.Info.TypeOf(e).(*types.Tuple); !commaOK {
		l.when(l.b.Op(ir.Not, ok), func() { l.failAssertion(v.t, d, t) })
		return []value{get()}
	}
	result := l.merge([]*typ{t}, func(give func([]value)) {
		l.when(ok, func() { give([]value{get()}) })
		give([]value{l.zero(t)})
	})
	if result == nil {
		return l.zeros(l.in.Info.TypeOf(e))
	}
	return append(result, l.boolean(ok))
}

// failAssertion faults in the words of Go's runtime.
func (l *lowerer) failAssertion(from *typ, d dynamic, to *typ) {
	const prefix = "interface conversion: "
	b := l.b
	if to.kind == interfaceKind {
		for _, t := range l.candidates(d) {
			if missing := l.missingMethod(t, to.shape); missing != "" {
				l.insist(b.Op(ir.Not, l.seems(d, t)), abi.Site{Format: prefix + t.String() + " is not " + to.String() + ": missing method " + missing})
			}
		}
		l.fail(abi.Site{Format: prefix + "interface is nil, not " + to.String()})
		return
	}
	is := func(held string) string { return prefix + from.String() + " is " + held + ", not " + to.String() }
	for _, t := range d.tagged {
		if t != to {
			l.insist(b.Op(ir.Not, b.Op(ir.Eq, d.word, l.tagOf(t))), abi.Site{Format: is(t.String())})
		}
	}
	if d.hosted {
		l.insist(b.IsZero(d.word), abi.Site{Kind: abi.TypeSite, Operands: 1, Format: is("%s")}, d.word)
	}
	l.fail(abi.Site{Format: is("nil")})
}

// typeSwitch lowers a block, with an if for each clause that ends by leaving it.
func (l *lowerer) typeSwitch(s *ast.TypeSwitchStmt, label string) {
	b := l.b
	if l.statement(s.Init, ""); b.Dead() {
		return
	}
	v := l.whole(switchedOn(s))
	if l.moveTo(s.Pos()); b.Dead() {
		return
	}
	d := l.inspect(v.t.shape, v.parts)
	b.Block(l.arm(func(end *ir.Instr) {
		take := func(clause *ast.CaseClause, get func() value) {
			if symbol, ok := l.in.Info.Implicits[clause].(*types.Var); ok && l.frame.usage[symbol] != 0 {
				l.declare(symbol, get())
			}
			l.withExit(exit{label: label, leave: end}, func() { l.statements(clause.Body) })
			b.Break(end)
		}
		itself := func() value { return v }
		var otherwise *ast.CaseClause
		for _, clause := range s.Body.List {
			clause := clause.(*ast.CaseClause)
			if clause.List == nil {
				otherwise = clause
				continue
			}
			matches, get := b.Bool(false), itself
			for _, e := range clause.List {
				ok := b.IsZero(d.word)
				if l.moveTo(e.Pos()); !l.in.Info.Types[e].IsNil() {
					ok, get = l.test(v, d, l.typeOf(e))
				}
				matches = b.Op(ir.Or, matches, ok)
			}
			if len(clause.List) > 1 {
				get = itself
			}
			l.when(matches, func() { take(clause, get) })
		}
		if otherwise != nil && !b.Dead() {
			take(otherwise, itself)
		}
	}))
}

// switchedOn returns the x of switch x.(type).
func switchedOn(s *ast.TypeSwitchStmt) ast.Expr {
	if assign, ok := s.Assign.(*ast.AssignStmt); ok {
		return ast.Unparen(assign.Rhs[0]).(*ast.TypeAssertExpr).X
	}
	return ast.Unparen(s.Assign.(*ast.ExprStmt).X).(*ast.TypeAssertExpr).X
}
