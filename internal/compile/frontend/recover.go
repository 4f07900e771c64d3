package frontend

import "go/ast"

// refuseRecovery refuses to defer a function that may call recover. It would not be lowered where the kernel is sure to fault.
func (l *lowerer) refuseRecovery(callee *function) {
	var bodies []ast.Node
	switch {
	case callee != nil && callee.literal != nil:
		bodies = append(bodies, callee.literal)
	case callee != nil && l.in.Decls[callee.declared] != nil:
		bodies = append(bodies, l.in.Decls[callee.declared])
	default: // it may be any
		for _, decl := range l.in.Decls {
			bodies = append(bodies, decl)
		}
	}
	var first *ast.CallExpr
	for _, body := range bodies {
		for n := range ast.Preorder(body) {
			call, ok := n.(*ast.CallExpr)
			if ok && l.builtinOf(call) != nil && l.builtinOf(call).Name() == "recover" && (first == nil || call.Pos() < first.Pos()) {
				first = call
			}
		}
		l.steps += int(body.End()-body.Pos()) / 64
	}
	if first != nil {
		l.moveTo(first.Pos())
		l.refuseFor(l.builtinProblem(first, l.builtinOf(first)))
	}
}
