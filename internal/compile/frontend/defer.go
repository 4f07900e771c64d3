package frontend

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// postponed is a call whose operands have been evaluated.
type postponed struct {
	call     *ast.CallExpr
	operands []ast.Expr
	values   [][]value
}

// deferred is a list of the calls that branches and loops have deferred. Each record
// has a pointer to the one before it, an index into calls, and the scalars of the operands.
type deferred struct {
	latest *types.Var
	calls  []recorded
}

type recorded struct {
	postponed
	*transfer
}

// The offsets in a record, all of whose parts take a word.
const (
	recordCall     = 8
	recordOperands = 16
)

// bodyWithLateResults lowers the current function, whose returns assign to its results and leave
// the rest to its end: they may be in the body of a range over a function, or have deferred calls to follow them.
func (l *lowerer) bodyWithLateResults() {
	f := l.frame
	l.deferring(f.body.List)
	for result := range f.sig.Results().Variables() {
		f.results = append(f.results, l.keep(f.vars[result].value))
	}
}

// deferring lowers the rest of a function as a block, and then the calls that it deferred.
// A defer in no branch or loop costs nothing: its call follows the block of what comes after it.
func (l *lowerer) deferring(list []ast.Stmt) {
	f, n := l.frame, slices.IndexFunc(list, func(s ast.Stmt) bool { _, ok := s.(*ast.DeferStmt); return ok })
	if n < 0 || f.jumps[f.body] {
		n = len(list)
	}
	var records *deferred
	if slices.ContainsFunc(list[:n], hasDefer) {
		records = &deferred{latest: l.hiddenVariable(l.zero(l.recordPointer()))}
	}
	l.b.Block(l.arm(func(end *ir.Instr) {
		f.end, f.deferred = end, records
		l.statements(list[:n])
		if n < len(list) && !l.b.Dead() {
			var call postponed
			l.guarded(list[n], func() { call = l.postpone(list[n].(*ast.DeferStmt)) })
			l.deferring(list[n+1:])
			l.guarded(list[n], func() { l.run(call) })
		}
	}))
	if records != nil {
		l.runRecords(records)
	}
}

func hasDefer(s ast.Stmt) (found bool) {
	ast.Inspect(s, func(n ast.Node) bool {
		_, literal := n.(*ast.FuncLit)
		_, is := n.(*ast.DeferStmt)
		found = found || is
		return !literal && !found
	})
	return found
}

func (l *lowerer) recordPointer() *typ { return l.types.pointerTo(l.types.basic(types.Uint8)) }

func (l *lowerer) postpone(s *ast.DeferStmt) postponed {
	l.moveTo(s.Pos())
	p := postponed{call: s.Call}
	if l.builtinOf(s.Call) == nil {
		p.operands = append(p.operands, s.Call.Fun)
	}
	for _, arg := range s.Call.Args {
		if tv := l.in.Info.Types[arg]; tv.Value == nil && !tv.IsNil() {
			p.operands = append(p.operands, ast.Unparen(arg))
		}
	}
	l.order(p.operands...)
	for _, e := range p.operands {
		values := slices.Clone(l.list([]ast.Expr{e}))
		for i, v := range values {
			values[i] = l.keep(v)
			values[i].holding = frozen
		}
		p.values = append(p.values, values)
	}
	if l.builtinOf(s.Call) == nil && !l.b.Dead() {
		l.refuseRecovery(p.values[0][0].fn)
	}
	return p
}

func (l *lowerer) run(p postponed) {
	if l.b.Dead() || p.call == nil {
		return
	}
	f := l.frame
	f.settled = map[ast.Expr]bool{}
	for i, e := range p.operands {
		f.settled[e] = true
		f.setEarly(e, p.values[i])
	}
	l.moveTo(p.call.Pos())
	l.callExpr(p.call)
	f.settled = nil
}

// deferStmt adds a record to the function's list.
func (l *lowerer) deferStmt(s *ast.DeferStmt) {
	b, list, call := l.b, l.frame.deferred, recorded{l.postpone(s), l.newTransfer()}
	if b.Dead() {
		return
	}
	for _, values := range call.values {
		for i, v := range values {
			values[i] = call.value(v)
		}
	}
	for _, v := range call.originals {
		v.region = nowhere // the record would not see another function in it
	}
	scalars := append([]*ir.Value{l.hidden(list.latest), b.I64(int64(len(list.calls)))}, call.scalars()...)
	list.calls = append(list.calls, call)
	record := l.allocate(8*int64(len(scalars)), "")
	for i, x := range scalars {
		b.Store(record.root, b.Op(ir.Add, record.offset, b.I64(8*int64(i))), x)
	}
	l.noteWrite(record.root, l.recordPointer())
	l.setHidden(list.latest, b.OpWith(ir.PtrAdd, ir.NonNil, record.root, record.offset))
}

func (l *lowerer) runRecords(list *deferred) {
	b := l.b
	if b.Dead() {
		return
	}
	b.Loop([]*ir.Value{l.hidden(list.latest)}, func(loop *ir.Instr, params []*ir.Value) []*ir.Value {
		record := params[0]
		b.BreakUnless(b.NonZero(record), loop)
		number := b.Load(ir.I64, record, b.I64(recordCall), 0)
		l.iteration(false, func() {
			for i, call := range list.calls {
				l.when(b.Op(ir.Eq, number, b.I64(int64(i))), func() {
					scalars := call.scalars()
					for j, x := range scalars {
						scalars[j] = b.Load(x.Type, record, b.I64(recordOperands+8*int64(j)), 0)
					}
					call.arrive(scalars)
					l.run(call.postponed)
				})
			}
		})
		return []*ir.Value{b.Load(ir.Ptr, record, b.I64(0), 0)}
	})
}
