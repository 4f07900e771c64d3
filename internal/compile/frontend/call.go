package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

// frame is one inlined call.
type frame struct {
	*survey
	body *ast.BlockStmt
	sig  *types.Signature
	env  *typeEnv
	vars map[*types.Var]*variable

	callee   *function
	caller   *frame
	calledAt token.Pos
	captured *frame // where the closure was made
	depth    int
	// key is as for a routine. Only a call of a function that is already in progress has one.
	key string
	// routine is set in the body of one, and iterates in that of a For.
	routine, iterates bool

	// library is set in kiln's own packages, whose faults name the user's line.
	library bool
	// precise is set in code that fastmath may fuse, but not approximate.
	precise bool

	// early holds the results of the calls that order has made.
	early map[ast.Expr][]value
	// settled has those that a defer has evaluated, whatever they are.
	settled  map[ast.Expr]bool
	exits    []exit
	landings []landing
	deferred *deferred

	// results are the values of the only return, or else where returns leave large ones.
	results []value
	end     *ir.Instr // the block that returns leave, unless there is only one, at the end
	scope   *scope
}

// callExpr evaluates a call of a function or builtin.
func (l *lowerer) callExpr(e *ast.CallExpr) []value {
	if builtin := l.builtinOf(e); builtin != nil {
		return l.builtin(e, builtin)
	}
	if l.logPanic(e) {
		return nil
	}
	l.order(e.Fun)
	l.order(e.Args...)
	callee := l.expr(e.Fun)
	l.moveTo(e.Lparen)
	args := l.arguments(e)
	l.moveTo(e.Lparen)
	results := l.call(l.callee(callee), args)
	if l.b.Dead() {
		return l.zeros(l.in.Info.TypeOf(e))
	}
	return results
}

// zeros stands in for values that are never reached.
func (l *lowerer) zeros(t types.Type) []value {
	tuple, ok := t.(*types.Tuple)
	if !ok {
		l.requireUsable(l.resolve(t))
		return []value{l.zero(l.resolve(t))}
	}
	var values []value
	for v := range tuple.Variables() {
		values = append(values, l.zeros(v.Type())...)
	}
	return values
}

// arguments evaluates a call's arguments, and packs the variadic ones.
func (l *lowerer) arguments(e *ast.CallExpr) []value {
	args := l.list(e.Args)
	sig := l.signatureOf(l.in.Info.TypeOf(e.Fun))
	if !sig.Variadic() || e.Ellipsis.IsValid() {
		return args
	}
	last := sig.Params().Len() - 1
	t, rest := l.resolve(sig.Params().At(last).Type()), args[last:]
	packed := l.zero(t)
	if len(rest) > 0 {
		l.requireStorable(t.elem)
		n := int64(len(rest))
		at := l.allocate(product(n, t.elem.size), "")
		for i, v := range rest {
			l.initialise(l.displace(at, l.b.I64(int64(i)*t.elem.size)), l.as(v, t.elem))
		}
		packed = l.wholeSlice(t, at, n)
	}
	return append(args[:last], packed)
}

// signatureOf returns the signature of a function type, or of all types that satisfy a constraint.
func (l *lowerer) signatureOf(t types.Type) *types.Signature {
	switch t := t.Underlying().(type) {
	case *types.Signature:
		return t
	case *types.Union:
		return l.signatureOf(t.Term(0).Type())
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			if sig := l.signatureOf(embedded); sig != nil {
				return sig
			}
		}
	}
	return nil
}

// call lowers a call. If its end is not reached, it returns nothing.
func (l *lowerer) call(fn *function, args []value) []value {
	l.step()
	switch {
	case l.b.Dead():
		return nil
	case fn == nil:
		l.insist(l.b.Bool(false), nilFault)
		return nil
	case fn.selector != nil:
		return l.call(l.bindMethod(l.as(args[0], fn.owner), fn.selector), args[1:])
	case fn.receiver != nil && fn.declared == nil:
		return l.callChosen(*fn.receiver, args)
	case fn.receiver != nil && fn.receiver.t.kind == interfaceKind:
		return l.callAbstract(*fn.receiver, fn.declared, args)
	case fn.receiver != nil:
		args = append([]value{*fn.receiver}, args...)
	}
	f := &frame{callee: fn, caller: l.frame, calledAt: l.at, depth: l.frame.depth + 1, scope: l.scope}
	f.iterates = l.scope.parallel == l.scope && l.frame.scope != l.scope
	if from := fn.captured; from != nil {
		f.survey, f.env, f.captured, f.library, f.precise = from.survey, from.env, from, from.library, from.precise
		if fn.yield != nil {
			f.body, f.sig, f.deferred = fn.yield.loop.Body, fn.yield.sig, fn.yield.deferred
			if fn.yield.stored {
				return l.enter(f, args)
			}
			l.limitDepth(f)
			return l.inline(f, args)
		}
		f.body, f.sig = fn.literal.Body, l.in.Info.TypeOf(fn.literal).(*types.Signature)
		return l.enter(f, args)
	}
	switch pathOf(fn.declared) {
	case embedded.KilnPath:
		return l.kernelAPI(fn, args)
	case embedded.MachinePath:
		if fn.declared.Name() == "Rare" {
			l.markRare()
			return nil
		}
		return []value{l.machine(fn.declared, args)}
	}
	if isErrorsAPI(fn.declared) {
		return l.errorsAPI(fn.declared.Name(), args)
	}
	decl := l.in.Decls[fn.declared]
	if decl.Body == nil {
		return l.callExtern(fn.declared, args)
	}
	f.survey, f.body, f.sig, f.env = l.surveyOf(instance{decl, fn.env}), decl.Body, fn.declared.Signature(), fn.env
	f.library, f.precise = isLibrary(fn.declared) || l.in.IsExcerpted(fn.declared.Pkg()), l.isPrecise(fn.declared)
	return l.enter(f, args)
}

// enter inlines a function, or calls it as a routine.
func (l *lowerer) enter(f *frame, args []value) []value {
	levels := l.limitDepth(f)
	switch p := l.plan; {
	case p.wrapping[f.body] || levels > maxWrapped:
		if !p.wrapping[f.body] {
			p.wrapping[f.body], p.changed = true, true
		}
		l.makeWords(f, args)
	case p.recursive[f.body], p.shared[f.body]:
	case l.recurs(f, args):
		p.recursive[f.body], p.changed = true, true
	default:
		return l.inlineCounted(f, args)
	}
	return l.callRoutine(f, args)
}

func isLibrary(obj types.Object) bool {
	return isMaths(obj) || pathOf(obj) == embedded.VecPath || pathOf(obj) == embedded.KilnPath
}

func isMaths(obj types.Object) bool {
	path := pathOf(obj)
	return path == "math" || path == "math/bits" || path == embedded.NumPath ||
		strings.HasPrefix(path, embedded.KilnPath+"/internal/kernelstd/")
}

// isPrecise reports whether a function relies on exact division. Square roots are as precise as their callers.
func (l *lowerer) isPrecise(fn *types.Func) bool {
	if !isMaths(fn) {
		return false
	}
	switch qualifiedName(fn) {
	case "num.Sqrt", "num.Rsqrt", "math.Sqrt":
		return l.frame.precise
	}
	return true
}

func (l *lowerer) inline(f *frame, args []value) []value {
	l.chargeText(f)
	if f.callee.yield != nil {
		return l.callYield(f, args)
	}
	at := l.at
	l.frame = f
	for i, param := range load.Inputs(f.sig) {
		l.declare(param, args[i])
	}
	for result := range f.sig.Results().Variables() {
		t := l.resolve(result.Type())
		l.moveTo(result.Pos())
		l.requireUsable(t)
		if f.usage[result] != 0 || f.returnsLate[f.body] {
			f.usage[result] |= mentioned | assigned // by return statements
			l.declare(result, l.zero(t))
		}
	}
	switch {
	case f.returnsLate[f.body]:
		l.bodyWithLateResults()
	case f.returnsEarly[f.body]:
		l.bodyWithReturns()
	default:
		l.statements(f.body.List)
	}
	l.frame, l.at = f.caller, at
	if l.b.Dead() {
		return nil
	}
	return f.results
}
