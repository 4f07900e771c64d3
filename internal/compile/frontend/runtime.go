package frontend

import (
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
)

// Runtime inlines calls of kiln's own Go into the function that a pass is building. That Go is unchecked, and its pointers
// are offsets in one buffer, so its memory keeps one root even where a loop carries a pointer. A variable that it assigns to
// becomes an ir.Local, for the pass to promote.
type Runtime struct {
	shared    *lowerer
	functions map[string]*types.Func
}

// Extern supplies the functions that have no body. It gets the scalars of the arguments, without a receiver, and
// returns those of the results. If the last argument is a function of an int, visit lowers a call of that.
type Extern func(name string, args []*ir.Value, visit func(*ir.Value)) []*ir.Value

// NewRuntime prepares for calls of what load.Runtime has checked.
func NewRuntime(in *load.Instance, b *ir.Builder) *Runtime {
	r := &Runtime{newLowerer(in, b, newPlan()), map[string]*types.Func{}}
	r.shared.unchecked, r.shared.types.offsets = true, true
	for fn := range in.Decls {
		r.functions[fn.Name()] = fn
	}
	return r
}

// Call inlines the one function or method that has a name, given the scalars of its receiver and arguments. It returns those of its results.
func (r *Runtime) Call(name string, buffer *ir.Value, extern Extern, scalars ...*ir.Value) (results []*ir.Value) {
	l, fn := *r.shared, r.functions[name]
	l.buffer, l.extern, l.frame = buffer, extern, &frame{env: l.types.root, library: true}
	values := l.call(l.declaredFunction(fn, nil), l.gather(load.Inputs(fn.Signature()), scalars))
	if l.b.Dead() {
		values = l.zeros(fn.Signature().Results())
	}
	return l.scatter(values)
}

func (l *lowerer) gather(vars []*types.Var, scalars []*ir.Value) (values []value) {
	for _, v := range vars {
		t := l.resolve(v.Type())
		values, scalars = append(values, value{t: t, parts: scalars[:t.count]}), scalars[t.count:]
	}
	return values
}

func (l *lowerer) scatter(values []value) (scalars []*ir.Value) {
	for _, v := range values {
		scalars = append(scalars, l.read(v).parts...)
	}
	return scalars
}

func (l *lowerer) callExtern(fn *types.Func, args []value) []value {
	visit := func(n *ir.Value) { l.nested(func() { l.call(args[len(args)-1].fn, []value{l.integer(n)}) }) }
	results := l.extern(fn.Name(), l.scatter(args[len(args)-fn.Signature().Params().Len():]), visit)
	return l.gather(slices.Collect(fn.Signature().Results().Variables()), results)
}
