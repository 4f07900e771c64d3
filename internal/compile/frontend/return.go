package frontend

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

// ownSignature is that of the function which a return statement leaves.
func (f *frame) ownSignature() *types.Signature {
	if y := f.callee.yield; y != nil {
		return y.owner
	}
	return f.sig
}

// bodyWithReturns lowers the current function as a block, which returns leave with their small results.
func (l *lowerer) bodyWithReturns() {
	f := l.frame
	for result := range f.sig.Results().Variables() {
		v := value{t: l.resolve(result.Type())}
		if v.t.large() {
			v.at, v.holding = l.allocate(v.t.size, ""), fresh
		}
		f.results = append(f.results, v)
	}
	parts := l.b.Block(func(self *ir.Instr) []*ir.Value {
		f.end = self
		l.nested(func() { l.statements(f.body.List) })
		if len(f.results) > 0 {
			l.b.Unreachable()
		}
		return nil
	})
	for i, v := range f.results {
		if !v.t.large() && !l.b.Dead() {
			f.results[i].parts, parts = parts[:v.t.count], parts[v.t.count:]
		}
	}
}

func (l *lowerer) returnStmt(s *ast.ReturnStmt) {
	l.order(s.Results...)
	values := l.list(s.Results)
	l.moveTo(s.Pos())
	l.give(values)
}

// give returns the values, or with none the named results.
func (l *lowerer) give(values []value) {
	f, results, bare := l.frame, l.frame.ownSignature().Results(), len(values) == 0
	for i, v := range values {
		values[i] = l.as(v, l.resolve(results.At(i).Type()))
		if len(values) > 1 || f.end == nil {
			values[i] = l.keep(values[i])
		}
	}
	if f.callee.yield != nil || f.returnsLate[f.body] {
		for i, v := range values {
			l.reassign(results.At(i), v, "")
		}
		l.leave()
		return
	}
	for i := range results.Len() {
		result := results.At(i)
		switch named := f.vars[result]; {
		case bare && named == nil:
			values = append(values, l.zero(l.resolve(result.Type())))
		case bare && f.end == nil:
			values = append(values, l.keep(named.value))
		case bare:
			values = append(values, named.value)
		case named != nil:
			// A pointer or a closure may outlive the call, and see the result.
			l.reassign(result, values[i], "")
		}
	}
	if f.end == nil {
		f.results = values
		return
	}
	var parts []*ir.Value
	for i, v := range values {
		if v.t.large() {
			l.initialise(f.results[i].at, v)
		} else {
			parts = append(parts, l.partsOf(v)...)
		}
	}
	l.b.Break(f.end, parts...)
}

// leave returns from a function whose results have been assigned.
func (l *lowerer) leave() {
	if l.frame.callee.yield != nil {
		l.stopRange(&ast.ReturnStmt{})
		return
	}
	l.b.Break(l.frame.end)
}
