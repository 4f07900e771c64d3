package load

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// demand is what reached code asks of the types that implement an interface: that they have
// its methods, so that conversions type-check, or the body of one that it calls.
type demand struct {
	of     *types.Interface
	called string
}

// demanded is a demand, and how many of reach.decls have been held to it.
type demanded struct {
	demand
	done int
}

func (r *reach) demand(t types.Type, called string) {
	of, ok := t.Underlying().(*types.Interface)
	if _, isParam := types.Unalias(t).(*types.TypeParam); !ok || isParam || of.NumMethods() == 0 {
		return
	}
	if d := (demand{of, called}); !slices.ContainsFunc(r.demands, func(old demanded) bool { return old.demand == d }) {
		r.demands = append(r.demands, demanded{demand: d})
	}
}

// calledDynamically notes a use of a method, if it is an interface's.
func (r *reach) calledDynamically(receiver types.Type, method types.Object) {
	fn, ok := method.(*types.Func)
	if !ok || r.off || fn.Signature().Recv() == nil {
		return
	}
	if !types.IsInterface(receiver) { // it is promoted from an embedded one
		receiver = fn.Signature().Recv().Type()
	}
	r.demand(receiver, fn.Name())
}

// asserted notes a type in an assertion or a type switch. The outcome depends on each of an interface's methods.
func (r *reach) asserted(typ ast.Expr) {
	if t := r.info.TypeOf(typ); t != nil && !r.off {
		if of, ok := t.Underlying().(*types.Interface); ok {
			if _, isParam := types.Unalias(t).(*types.TypeParam); isParam {
				r.assertsParam = true
				return
			}
			r.assertedTo(of)
			for method := range of.Methods() {
				r.demand(t, method.Name())
			}
		}
	}
}

// isDynamic reports whether reached code calls a method of an interface, or asks for one.
func (r *reach) isDynamic() bool {
	return slices.ContainsFunc(r.demands, func(d demanded) bool { return d.called != "" })
}

// meetDemands adds the methods that interfaces ask of the types reached so far. It goes by their names.
func (r *reach) meetDemands() {
	for i := range r.demands {
		for asked := &r.demands[i]; asked.done < len(r.decls); asked.done++ {
			d := r.decls[asked.done]
			if d.token() != token.TYPE || types.IsInterface(r.object(d).Type()) {
				continue
			}
			t := r.object(d).Type()
			for _, method := range methodsFor(t, asked.of) {
				declared := r.byPos[method.Pos()]
				if declared == nil || asked.called != "" && asked.called != method.Name() || !r.canReach(declared) {
					continue
				}
				r.off = asked.called == ""
				r.decl(declared, token.NoPos)
				if _, index, _ := types.LookupFieldOrMethod(t, true, method.Pkg(), method.Name()); !r.off && !d.isAlias() {
					r.user = r.owner[d].path
					r.promoted(t, method, index, d.name.Pos())
				}
				r.off = false
			}
		}
	}
}

// canReach tries a method that may never be called, and so must not fail the kernel. What it leaves out of an excerpt
// is the exception, since the made-up signature would decide assertions.
func (r *reach) canReach(method *decl) bool {
	if r.live[method] || method.trap != nil && method.file.excerpt != nil {
		return true
	}
	trial := r.newReach()
	trial.decl(method, token.NoPos)
	if trial.follow(); trial.err != nil {
		r.refusals[r.object(method)] = trial.err
	}
	return trial.err == nil
}

// types returns Instance.Types.
func (r *reach) types() (named []*types.Named) {
	for _, d := range r.decls {
		if d.token() == token.TYPE && !d.isAlias() {
			if t, ok := r.object(d).Type().(*types.Named); ok {
				named = append(named, t)
			}
		}
	}
	slices.SortFunc(named, func(a, b *types.Named) int {
		return cmp.Or(strings.Compare(a.Obj().Pkg().Path(), b.Obj().Pkg().Path()), strings.Compare(a.Obj().Name(), b.Obj().Name()))
	})
	return named
}
