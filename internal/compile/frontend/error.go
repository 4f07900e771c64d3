package frontend

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/abi"
)

const returnAdvice = `declare it in a package variable, as in var ErrEmpty = errors.New("empty"), and return that`

var strangeErrorFault = abi.Site{Format: "the kernel has returned an error that is not the value of a package variable; " + returnAdvice}

// returnError ends a kernel whose last result is not nil. Code must not store a pointer for the host, so
// it stops as at a fault, after its other results, and names the variable that the host can find the error in.
func (l *lowerer) returnError(err value) {
	b := l.b
	err = l.read(err)
	l.when(b.NonZero(err.parts[0]), func() {
		d, boxes := l.inspect(err.t.shape, err.parts), false
		for i, t := range slices.Clone(l.varTypes) {
			if b.Dead() || !l.implements(t, d.t) {
				continue
			}
			root := b.Emit(ir.Instr{Op: ir.Global, Args: []*ir.Value{b.I64(int64(i))}, Imm: t.size}, ir.Ptr)
			v, same := value{t: t, at: &place{root, b.I64(0), ir.Member}}, b.Bool(false)
			if t.kind == interfaceKind { // the very value, whatever its type
				held := l.inspect(t.shape, l.read(v).parts)
				same = b.Op(ir.And, b.Op(ir.Eq, d.word, held.word), b.Op(ir.Eq, d.data, held.data))
			} else if t.comparable() && !t.gaps {
				same, boxes = l.and(l.seems(d, t), func() *ir.Value { return l.equal(l.unbox(d, t), v) }), boxes || !t.isDirect()
			}
			l.insist(b.Op(ir.Not, same), abi.Site{Kind: abi.ReturnSite, Operands: 1, Format: "the kernel has returned its variable %s"}, b.I64(int64(i)))
		}
		if !boxes {
			l.returnedError = d.data
		}
		l.fail(strangeErrorFault)
	})
}

// checkReturnedError refuses an error that the kernel may have made itself.
func (l *lowerer) checkReturnedError(p *pointsTo) {
	if l.returnedError == nil {
		return
	}
	l.b.Func.Body.Walk(func(in *ir.Instr) {
		if len(in.Results) == 1 && l.locals[in.Result()] != nil && slices.Contains(p.Of(l.returnedError), l.locals[in.Result()]) {
			l.at, l.frame = token.Pos(in.Pos), nil
			l.refuse(returnAdvice, "a kernel cannot return an error that it makes, which would bypass the garbage collector")
		}
	})
}

func isError(t *typ) bool { return t.named == types.Universe.Lookup("error") }

// isErrorsAPI reports whether the front end itself lowers a function of package errors.
func isErrorsAPI(fn *types.Func) bool {
	return pathOf(fn) == "errors" && (fn.Name() == "New" || fn.Name() == "Is")
}

func (l *lowerer) errorsAPI(name string, args []value) []value {
	t := l.types.errorType()
	if name == "Is" {
		return []value{l.boolean(l.errorIs(l.read(l.as(args[0], t)), l.read(l.as(args[1], t))))}
	}
	made := value{t: l.types.resolve(errorString.Type(), l.types.root), parts: l.read(args[0]).parts}
	return []value{l.as(l.addressOfCopy(made), t)}
}

// errorIs is errors.Is, for errors that wrap no more than one other.
func (l *lowerer) errorIs(err, target value) *ir.Value {
	b := l.b
	var is, unwrap, unwrapAll *typ
	for i, t := range []**typ{&is, &unwrap, &unwrapAll} {
		*t = l.types.resolve(load.ErrorInterfaces[i], l.types.root)
	}
	return l.condition(b.Block(l.arm(func(end *ir.Instr) {
		isNil := b.IsZero(err.parts[0])
		b.BreakUnless(b.NonZero(target.parts[0]), end, isNil)
		wanted := l.inspect(target.t.shape, target.parts)
		b.Loop(err.parts, func(_ *ir.Instr, parts []*ir.Value) (next []*ir.Value) {
			l.iteration(false, func() {
				b.BreakUnless(b.NonZero(parts[0]), end, b.Bool(false))
				link, d := value{t: err.t, parts: parts}, l.inspect(err.t.shape, parts)
				call := func(iface *typ, get func() value, args ...value) []value {
					return l.callAbstract(l.read(get()), iface.methods[0].Func, args)
				}
				b.BreakUnless(b.Op(ir.Not, l.equalDynamic(d, wanted, true)), end, b.Bool(true))
				ok, get := l.test(link, d, is)
				l.when(ok, func() {
					if said := call(is, get, target); said != nil {
						b.BreakUnless(b.Op(ir.Not, said[0].parts[0]), end, b.Bool(true))
					}
				})
				ok, _ = l.test(link, d, unwrapAll)
				l.insist(b.Op(ir.Not, ok), abi.Site{Format: "errors.Is cannot look into an error that wraps several, in a kernel"})
				ok, get = l.test(link, d, unwrap)
				if b.BreakUnless(ok, end, b.Bool(false)); !b.Dead() {
					if inner := call(unwrap, get); inner != nil {
						next = l.partsOf(inner[0])
					}
				}
			})
			return next
		})
	})))
}
