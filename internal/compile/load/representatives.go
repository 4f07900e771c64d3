package load

import (
	"go/types"
	"slices"
)

// Bounds on the search, which is exponential in the number of type parameters.
const (
	maxRepresentatives = 6
	maxTrials          = 20_000
)

var commonTypes = []types.Type{types.Typ[types.Float32], types.Typ[types.Int]}

// representatives returns lists of type arguments that satisfy fn's constraints: one empty list if it has none.
func representatives(fn *types.Func, declared []*types.Named) [][]types.Type {
	params := slices.Collect(TypeParams(fn).TypeParams())
	chosen := map[*types.TypeParam]types.Type{}
	var found [][]types.Type
	trials := 0
	var search func()
	search = func() {
		if trials++; len(found) == maxRepresentatives || trials > maxTrials {
			return
		}
		// The candidates for S ~[]E exist only once E is chosen.
		for _, param := range params {
			if chosen[param] != nil {
				continue
			}
			if candidates := candidates(param, chosen, declared); candidates != nil {
				for _, chosen[param] = range candidates {
					search()
				}
				delete(chosen, param)
				return
			}
		}
		if len(chosen) < len(params) {
			return
		}
		var args []types.Type
		for _, param := range params {
			args = append(args, chosen[param])
		}
		if _, err := instantiate(fn, args); err == nil {
			found = append(found, args)
		}
	}
	search()
	return found
}

// candidates returns types that may satisfy param's constraint.
func candidates(param *types.TypeParam, chosen map[*types.TypeParam]types.Type, declared []*types.Named) []types.Type {
	bound := constraintOf(param)
	var list []types.Type
	add := func(t types.Type) {
		if t != nil && !slices.ContainsFunc(list, func(other types.Type) bool { return types.Identical(t, other) }) {
			list = append(list, t)
		}
	}
	terms := termsOf(bound)
	for _, t := range commonTypes {
		if types.Satisfies(t, bound) {
			add(t)
		}
	}
	for _, term := range terms {
		add(substitute(term, chosen))
	}
	if terms != nil && list == nil {
		return nil
	}
	for _, named := range declared {
		// E, in P interface{ *E; m() }, has no constraint of its own and yet needs the method.
		if bound.NumMethods() > 0 && methodsFor(named, bound) == nil || terms != nil && bound.NumMethods() == 0 {
			continue
		}
		for _, t := range instancesOf(named) {
			add(t)
			if bound.NumMethods() > 0 {
				add(types.NewPointer(t))
			}
		}
	}
	return list
}

// instancesOf returns t itself, or some instances if it is generic.
func instancesOf(t *types.Named) []types.Type {
	if !isGeneric(t) {
		return []types.Type{t}
	}
	var instances []types.Type
	for _, arg := range commonTypes {
		if instance, err := types.Instantiate(nil, t, slices.Repeat([]types.Type{arg}, t.TypeParams().Len()), true); err == nil {
			instances = append(instances, instance)
		}
	}
	return instances
}

func isGeneric(t types.Type) bool {
	generic, ok := t.(interface {
		TypeParams() *types.TypeParamList
		TypeArgs() *types.TypeList
	})
	return ok && generic.TypeParams().Len() > generic.TypeArgs().Len()
}

// termsOf returns every type that a constraint lists, without tildes.
func termsOf(t types.Type) []types.Type {
	var terms []types.Type
	switch u := t.Underlying().(type) {
	case *types.Interface:
		for embedded := range u.EmbeddedTypes() {
			terms = append(terms, termsOf(embedded)...)
		}
	case *types.Union:
		for term := range u.Terms() {
			terms = append(terms, termsOf(term.Type())...)
		}
	default:
		terms = append(terms, t)
	}
	return terms
}

// substitute replaces the type parameters in t. It returns nil where one is not yet chosen.
func substitute(t types.Type, chosen map[*types.TypeParam]types.Type) types.Type {
	switch t := types.Unalias(t).(type) {
	case *types.TypeParam:
		return chosen[t]
	case *types.Pointer:
		if elem := substitute(t.Elem(), chosen); elem != nil {
			return types.NewPointer(elem)
		}
	case *types.Slice:
		if elem := substitute(t.Elem(), chosen); elem != nil {
			return types.NewSlice(elem)
		}
	case *types.Array:
		if elem := substitute(t.Elem(), chosen); elem != nil {
			return types.NewArray(elem, t.Len())
		}
	case *types.Named:
		var args []types.Type
		for arg := range t.TypeArgs().Types() {
			args = append(args, substitute(arg, chosen))
		}
		if args == nil {
			return t
		}
		if !slices.Contains(args, nil) {
			instance, _ := types.Instantiate(nil, t.Origin(), args, false) // cannot fail without validation
			return instance
		}
	default:
		return t
	}
	return nil
}
