package frontend

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// yield is the body of a range over a function, as the function that the iterator calls.
type yield struct {
	loop  *ast.RangeStmt
	label string
	sig   *types.Signature
	// ways are the statements that leave the body for more than the end of the loop.
	ways []ast.Stmt
	// ready is false once the body has stopped the loop, and way then has one more than the index in ways, or zero, or exhausted.
	ready, way *types.Var
	// stored is set if the function is ever a word. Then its body may come to call it, and way is running meanwhile.
	stored bool

	// These belong to the function around the loop.
	owner    *types.Signature
	deferred *deferred // only if the body defers
}

const (
	exhausted = -1
	running   = -2
)

var (
	stoppedFault   = abi.Site{Format: runtimeError + "range function continued iteration after function for loop body returned false"}
	exhaustedFault = abi.Site{Format: runtimeError + "range function continued iteration after whole loop exit"}
	reenteredFault = abi.Site{Format: runtimeError + "range function continued iteration after loop body panic"}
)

// state returns the variables that the body uses without naming them.
func (y *yield) state() []*types.Var {
	state := slices.AppendSeq([]*types.Var{y.ready, y.way}, y.owner.Results().Variables())
	if y.deferred != nil {
		state = append(state, y.deferred.latest)
	}
	return state
}

// names returns all variables from outside that the body may use.
func (y *yield) names(l *lowerer) []*types.Var {
	names := y.state()
	for _, name := range l.namesIn(y.loop) {
		names = appendNew(names, name)
	}
	return names
}

// hiddenVariable declares one that no code names.
func (l *lowerer) hiddenVariable(first value) *types.Var {
	name := types.NewVar(token.NoPos, nil, "", first.t.written)
	l.bindHidden(name, first)
	return name
}

func (l *lowerer) bindHidden(name *types.Var, first value) {
	l.bind(name, value{t: first.t, at: l.ownPlace(first, "")})
}

func (l *lowerer) hidden(name *types.Var) *ir.Value { return l.read(l.lookup(name).value).parts[0] }

func (l *lowerer) setHidden(name *types.Var, x *ir.Value) {
	v := l.lookup(name)
	l.store(v.at, single(v.t, x))
}

// rangeFunc calls the iterator, and then goes on as the body asked.
func (l *lowerer) rangeFunc(s *ast.RangeStmt, label string) {
	b, f := l.b, l.frame
	iterator := l.whole(s.X)
	if b.Dead() {
		return
	}
	y := l.yieldOf(s, label)
	l.bindHidden(y.ready, l.boolean(b.Bool(true)))
	l.bindHidden(y.way, l.integer(b.I64(0)))
	l.moveTo(s.Range)
	l.call(l.callee(iterator), []value{l.functionValue(&function{yield: y, captured: f})})
	if b.Dead() {
		return
	}
	stopped, way := b.Op(ir.Not, l.hidden(y.ready)), l.hidden(y.way)
	l.setHidden(y.ready, b.Bool(false))
	l.setHidden(y.way, b.I64(exhausted))
	for i, leaving := range y.ways {
		l.when(b.Op(ir.And, stopped, b.Op(ir.Eq, way, b.I64(int64(i+1)))), func() {
			if branch, ok := leaving.(*ast.BranchStmt); ok {
				l.branch(branch)
			} else {
				l.leave()
			}
		})
	}
}

func (l *lowerer) yieldOf(s *ast.RangeStmt, label string) *yield {
	if y := l.plan.yields[s]; y != nil {
		return y
	}
	y := &yield{loop: s, label: label, owner: l.frame.ownSignature()}
	y.sig = l.signatureOf(l.signatureOf(l.in.Info.TypeOf(s.X)).Params().At(0).Type())
	y.ready, y.way = types.NewVar(token.NoPos, nil, "", types.Typ[types.Bool]), types.NewVar(token.NoPos, nil, "", types.Typ[types.Int])
	if l.findWays(y); y.deferred == nil {
		l.plan.yields[s] = y
	}
	return y
}

// storeYield notes that a loop's body becomes a closure.
func (l *lowerer) storeYield(y *yield) {
	if y.deferred != nil {
		l.at = y.loop.Range
		l.refuse("defer after the loop, or inside a function that its body calls", "this loop cannot defer, as its iterator ranges over itself or stores its yield function")
	}
	if !y.stored {
		l.revise()
		y.stored = true
	}
}

func (l *lowerer) findWays(y *yield) {
	ast.Inspect(y.loop.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.DeferStmt:
			y.deferred = l.frame.deferred
		case *ast.ReturnStmt:
			y.addWay(n)
		case *ast.BranchStmt:
			if n.Label != nil && (n.Label.Name != y.label || n.Tok == token.GOTO) {
				if at := l.in.Info.Uses[n.Label].Pos(); at < y.loop.Body.Pos() || at >= y.loop.Body.End() {
					y.addWay(n)
				}
			}
		case *ast.Ident:
			l.step()
		}
		return true
	})
}

func (y *yield) addWay(s ast.Stmt) {
	if y.wayOf(s) == 0 {
		y.ways = append(y.ways, s)
	}
}

// wayOf returns the number of a statement that leaves the body. All returns have one.
func (y *yield) wayOf(s ast.Stmt) int64 {
	branch, _ := s.(*ast.BranchStmt)
	return int64(1 + slices.IndexFunc(y.ways, func(way ast.Stmt) bool {
		other, _ := way.(*ast.BranchStmt)
		return branch == other || branch != nil && other != nil && branch.Tok == other.Tok && branch.Label.Name == other.Label.Name
	}))
}

// callYield inlines the loop's body, and returns whether the loop goes on.
func (l *lowerer) callYield(f *frame, args []value) []value {
	b, y, at := l.b, f.callee.yield, l.at
	for active := f.caller; active != nil && !y.stored; active = active.caller {
		if active.callee != nil && active.callee.yield == y && active.lookup(y.ready) == f.lookup(y.ready) {
			l.insist(b.Bool(false), reenteredFault)
			return nil
		}
	}
	if f.lookup(y.ready).parallel != l.scope.parallel {
		const problem = "an iterator cannot call yield inside a For, whose iterations would race for the state of the loop"
		if !y.stored {
			l.refuse("call yield from a plain loop, or pass the body to the For as a function", problem)
		}
		// Only its type has made it a candidate, so this may never run.
		l.fail(abi.Site{Format: problem})
		return nil
	}
	l.frame = f
	l.moveTo(y.loop.Range)
	ready := l.hidden(y.ready)
	l.insist(b.Op(ir.Or, ready, b.Op(ir.Not, b.Op(ir.Eq, l.hidden(y.way), b.I64(exhausted)))), exhaustedFault)
	l.insist(ready, stoppedFault)
	if y.stored {
		l.insist(b.Op(ir.Not, b.Op(ir.Eq, l.hidden(y.way), b.I64(running))), reenteredFault)
		l.setHidden(y.way, b.I64(running))
	}
	goesOn := b.Block(func(end *ir.Instr) []*ir.Value {
		f.end = end
		l.nested(func() {
			targets := slices.DeleteFunc([]ast.Expr{y.loop.Key, y.loop.Value}, func(e ast.Expr) bool { return e == nil })
			for i := range targets {
				args[i] = l.keep(l.as(args[i], l.resolve(y.sig.Params().At(i).Type())))
			}
			l.order(targets...)
			l.putAll(targets, nil, args)
			l.loopBody(y.loop.Body, y.label, nil)
		})
		if y.stored {
			l.setHidden(y.way, b.I64(0))
		}
		return []*ir.Value{b.Bool(true)}
	})
	// One store of the result, which the iterator tests, lets passes see that it is true whenever the body starts.
	if !b.Dead() {
		l.setHidden(y.ready, goesOn[0])
	}
	l.frame, l.at = f.caller, at
	if b.Dead() {
		return nil
	}
	return []value{single(l.types.resolve(y.sig.Results().At(0).Type(), f.env), goesOn[0])}
}

// stopRange ends the loop whose body is being lowered. After it comes a statement from ways, unless that is nil.
func (l *lowerer) stopRange(way ast.Stmt) {
	if y := l.frame.callee.yield; way != nil {
		l.setHidden(y.way, l.b.I64(y.wayOf(way)))
	}
	l.b.Break(l.frame.end, l.b.Bool(false))
}
