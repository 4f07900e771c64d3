package frontend

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"runtime"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// A panic's message is never made in the kernel. Its expression is taken apart into text and
// values, the values are evaluated as Go would, and the host puts the message together.

func (l *lowerer) constantText(e ast.Expr) (string, bool) {
	if c := l.in.Info.Types[e].Value; c != nil && c.Kind() == constant.String {
		return constant.StringVal(c), true
	}
	return "", false
}

func (l *lowerer) panicCall(e *ast.CallExpr) { l.panicWith(e, e.Args[0]) }

// panicsWithWording lowers "x := fmt.Sprintf(...); panic(x)" as one statement, and reports whether a list starts so.
func (l *lowerer) panicsWithWording(list []ast.Stmt) bool {
	declared := l.declaredBy(list[0])
	if len(list) < 2 || len(declared) != 1 || l.b.Dead() {
		return false
	}
	wording, isCall := list[0].(*ast.AssignStmt).Rhs[0].(*ast.CallExpr)
	next, isExpr := list[1].(*ast.ExprStmt)
	if !isCall || !isExpr || len(list[0].(*ast.AssignStmt).Lhs) != 1 || !strings.HasPrefix(l.calleeName(wording), "fmt.") {
		return false
	}
	call, ok := next.X.(*ast.CallExpr)
	if !ok || l.builtinOf(call) == nil || l.builtinOf(call).Name() != "panic" {
		return false
	}
	if name, _ := call.Args[0].(*ast.Ident); l.in.Info.Uses[name] != declared[0] {
		return false
	}
	l.moveTo(wording.Pos())
	l.guarded(next, func() { l.panicWith(call, wording) })
	return true
}

func (l *lowerer) panicWith(e *ast.CallExpr, argument ast.Expr) {
	if l.in.Info.Types[argument].IsNil() {
		l.stop(e, nilPanic)
		return
	}
	cause := ast.Unparen(argument)
	if address, ok := cause.(*ast.UnaryExpr); ok && address.Op == token.AND {
		if literal, ok := address.X.(*ast.CompositeLit); ok {
			cause = literal
		}
	}
	// Such a struct is most often an error, whose type says more than its members.
	if t := l.typeOf(cause); t.named != nil && t.kind == structKind && !hasTextMethod(t.written) {
		l.stop(e, slices.Concat(literally(t.String()), l.mention(cause)().under("%+v")))
		return
	}
	s := l.mention(argument)()
	if s.boxed.t != nil && !l.b.Dead() {
		l.stopByDynamicType(e, s.boxed)
	}
	l.stop(e, s.under("%v"))
}

var nilPanic = literally(new(runtime.PanicNilError).Error())

// stopByDynamicType gives a site to each package variable that an interface may equal, and to each type that the kernel may have put in it.
func (l *lowerer) stopByDynamicType(e *ast.CallExpr, v value) {
	b, d := l.b, l.glance(v.t.shape, v.parts)
	l.when(b.IsZero(d.word), func() { l.stop(e, nilPanic) })
	for i, t := range slices.Clone(l.varTypes) {
		if t.shape == v.t.shape && !b.Dead() {
			root := b.Emit(ir.Instr{Op: ir.Global, Args: []*ir.Value{b.I64(int64(i))}, Imm: t.size}, ir.Ptr)
			held := l.read(value{t: t, at: &place{root, b.I64(0), ir.Member}}).parts
			l.when(b.Op(ir.And, b.Op(ir.Eq, d.word, held[0]), b.Op(ir.Eq, d.data, held[1])), func() {
				l.stop(e, l.variablePhrase(l.vars[i].Pkg, l.vars[i].Name, "%v"))
			})
		}
	}
	for _, t := range d.tagged {
		l.when(b.Op(ir.Eq, d.word, l.tagOf(t)), func() { l.stop(e, l.spellBoxed(d, t, "%v")) })
	}
}

// variablePhrase stands for a package variable. A kernel writes none, so the host finds what Go would.
func (l *lowerer) variablePhrase(pkg, name, verb string) message {
	if pkg == pathOf(l.in.Func) {
		pkg = "" // its path may differ where a bundle is used
	}
	return message{{Piece: abi.Piece{Kind: abi.PieceVariable, Pkg: pkg, Name: name, Text: verb}}}
}

// logPanic lowers a call of log.Panic or its like, and reports whether e is one. Nothing is logged.
func (l *lowerer) logPanic(e *ast.CallExpr) bool {
	printer := map[string]string{"log.Panic": "fmt.Sprint", "log.Panicf": "fmt.Sprintf", "log.Panicln": "fmt.Sprintln"}[l.calleeName(e)]
	if printer != "" {
		l.stop(e, l.printed(printer, e))
	}
	return printer != ""
}

func (l *lowerer) stop(e *ast.CallExpr, m message) {
	if l.moveTo(e.Lparen); !l.b.Dead() {
		site, operands := l.pack(m)
		l.insist(l.b.Bool(false), site, operands...)
	}
}

// calleeName returns "path.name" for a call of a package's function, and ".name" for one of a method.
func (l *lowerer) calleeName(e *ast.CallExpr) string {
	name, _ := ast.Unparen(e.Fun).(*ast.Ident)
	if selector, ok := ast.Unparen(e.Fun).(*ast.SelectorExpr); ok {
		name = selector.Sel
	}
	switch fn, ok := l.in.Info.Uses[name].(*types.Func); {
	case !ok:
		return ""
	case fn.Signature().Recv() != nil:
		return "." + fn.Name()
	default:
		return pathOf(fn) + "." + fn.Name()
	}
}

// mention makes the calls in an expression, as order does. The function that it returns evaluates the rest.
func (l *lowerer) mention(e ast.Expr) func() subject {
	e = ast.Unparen(e)
	tv := l.in.Info.Types[e]
	ready := func(s subject) func() subject { return func() subject { return s } }
	if text, ok := l.constantText(e); ok && !hasTextMethod(tv.Type) {
		return ready(wording(literally(text), true))
	}
	switch e := e.(type) {
	case *ast.BinaryExpr:
		if e.Op == token.ADD && l.typeOf(e).kind == stringKind && !hasTextMethod(l.typeOf(e).written) {
			x, y := l.mention(e.X), l.mention(e.Y)
			return func() subject { return wording(slices.Concat(x().under("%s"), y().under("%s")), true) }
		}
	case *ast.CallExpr:
		if s, ok := l.mentionCall(e); ok {
			return ready(s)
		}
	case *ast.Ident, *ast.SelectorExpr:
		if s, ok := l.mentionVariable(e); ok {
			return ready(s)
		}
	}
	l.order(e)
	return func() subject {
		if tv.IsNil() {
			return subject{isNil: true}
		}
		return l.subjectOf(l.comparand(e))
	}
}

// mentionCall takes apart the calls that only make text.
func (l *lowerer) mentionCall(e *ast.CallExpr) (subject, bool) {
	switch name := l.calleeName(e); name {
	case "fmt.Sprint", "fmt.Sprintf", "fmt.Sprintln", "fmt.Errorf":
		return wording(l.printed(name, e), name != "fmt.Errorf"), true
	case "errors.New", "strconv.Itoa":
		return wording(l.printed("fmt.Sprint", e), name != "errors.New"), true
	case "strconv.Quote":
		return wording(l.mention(e.Args[0])().under("%q"), true), true
	case ".String", ".Error":
		if method, ok := ast.Unparen(e.Fun).(*ast.SelectorExpr); ok && len(e.Args) == 0 && l.in.Info.Types[method.X].IsValue() {
			return wording(l.mention(method.X)().under("%v"), true), true
		}
	}
	if fn := l.calleeName(e); strings.HasPrefix(fn, "strconv.Format") || strings.HasPrefix(fn, "strconv.Quote") || fn == "errors.Join" {
		l.subjects(e)
		return wording(literally(abi.Unknown), fn != "errors.Join"), true
	}
	if l.in.Info.Types[e.Fun].IsType() && types.IsInterface(l.typeOf(e).written) {
		return l.mention(e.Args[0])(), true
	}
	return subject{}, false
}

// mentionVariable stands for a variable that holds more than numbers without reading it, as it may be of any type.
func (l *lowerer) mentionVariable(e ast.Expr) (subject, bool) {
	name, _ := e.(*ast.Ident)
	if selector, ok := e.(*ast.SelectorExpr); ok && l.in.Info.Selections[selector] == nil {
		name = selector.Sel
	}
	v, ok := l.in.Info.Uses[name].(*types.Var)
	if !ok || v.Parent() != v.Pkg().Scope() {
		return subject{}, false
	}
	t := l.resolve(v.Type())
	under := func(verb string) message { return l.variablePhrase(pathOf(v), v.Name(), verb) }
	return subject{isString: t.kind == stringKind, under: under}, t.pointers
}

// subjects evaluates a call's arguments.
func (l *lowerer) subjects(e *ast.CallExpr) []subject {
	var all []subject
	if len(e.Args) == 1 {
		if _, several := l.in.Info.TypeOf(e.Args[0]).(*types.Tuple); several {
			l.order(e.Args...)
			for _, v := range l.list(e.Args) {
				all = append(all, l.subjectOf(v))
			}
			return all
		}
	}
	var pending []func() subject
	for _, arg := range e.Args {
		pending = append(pending, l.mention(arg))
	}
	for _, evaluate := range pending {
		all = append(all, evaluate())
	}
	return all
}
