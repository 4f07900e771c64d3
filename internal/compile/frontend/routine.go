package frontend

import (
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/abi"
)

// routine is a Go function that becomes a function of the IR. It has one for each
// key: its type arguments, the functions that it is given, and whether a For is around it.
type routine struct {
	number int
	callee *function // keeps alive what the key names by address
}

var stackFault = abi.Site{Format: "stack overflow"}

// invocation is a call of a routine, with its arguments and captured variables as they travel.
type invocation struct {
	*transfer
	callee *function
	args   []value
}

// prepare converts the arguments in place.
func (l *lowerer) prepare(f *frame, args []value) invocation {
	c := invocation{transfer: l.newTransfer()}
	callee := *f.callee
	callee.receiver = nil // it is among the arguments
	c.callee = c.function(&callee)
	for i, param := range load.Inputs(f.sig) {
		if args[i] = l.keep(l.as(args[i], l.types.resolve(param.Type(), f.env))); args[i].isZeroFill() {
			args[i] = l.inMemory(args[i])
		} else if at := args[i].at; at != nil && at.root.IsExternal() {
			args[i] = l.copyOf(args[i]) // or it would need a routine of its own
		}
		c.args = append(c.args, c.value(args[i]))
	}
	c.note("%t %t %t", f.precise, l.scope.parallel != nil, l.fieldFors > 0)
	for _, v := range c.originals {
		c.note("%t", v.parallel == l.scope.parallel)
	}
	if f.library {
		c.note("%d", l.at) // which its faults name
	}
	return c
}

// recurs reports whether a call is the same as one that is in progress. A helper
// may well be inlined into itself, though, if it was given another function to call.
func (l *lowerer) recurs(f *frame, args []value) bool {
	for active := f.caller; active != nil; active = active.caller {
		if active.body == f.body {
			if f.key == "" {
				f.key = string(l.prepare(f, args).key)
			}
			if active.key == f.key {
				return true
			}
		}
		if active.routine {
			break
		}
	}
	return false
}

// limitDepth refuses calls that nest without end. It returns how many of the same function are in progress.
func (l *lowerer) limitDepth(f *frame) (levels int) {
	if deepest := l.limit(maxNesting, maxTextNesting); f.depth > deepest {
		l.abandon("flatten them, or split the kernel", "calls nest more than %d deep", deepest)
	}
	l.steps += f.depth / 64 // looking through the callers is work too
	for active := f.caller; active != nil; active = active.caller {
		if active.body == f.body {
			levels++
		}
	}
	if levels > maxLevels {
		l.abandon("pass the same function down, and what differs between the levels as arguments", "each level of this recursion wraps the last one's function in a new one")
	}
	return levels
}

// maxWrapped is how deep a function is inlined into itself, with other functions to call at each level.
const maxWrapped = 16

// makeWords hides which functions the arguments are, so that one routine serves all levels.
func (l *lowerer) makeWords(f *frame, args []value) {
	for i, param := range load.Inputs(f.sig) {
		if args[i].fn != nil {
			t := l.types.resolve(param.Type(), f.env)
			args[i] = l.as(args[i], t)
			args[i] = value{t: t, parts: l.partsOf(args[i])}
		}
	}
}

// callRoutine emits a call, and the routine too if it is new. Large results go through memory of the caller's.
func (l *lowerer) callRoutine(f *frame, args []value) []value {
	c := l.prepare(f, args)
	var results []value
	var resultTypes []ir.Type
	for result := range f.sig.Results().Variables() {
		v := value{t: l.types.resolve(result.Type(), f.env)}
		if l.requireUsable(v.t); v.t.large() {
			v.at, v.holding = l.allocate(v.t.size, ""), fresh
			c.args = append(c.args, c.value(v))
		} else {
			for _, sc := range v.t.flat() {
				resultTypes = append(resultTypes, sc.typ)
			}
		}
		results = append(results, v)
	}
	scalars := c.scalars()
	r, known := l.routines[string(c.key)]
	if !known {
		r = routine{len(l.routines), f.callee}
		l.routines[string(c.key)] = r
		l.define(r, f, c)
	}
	parts := l.b.Call(r.number, l.addSite(stackFault), scalars, resultTypes)
	for i, v := range results {
		if !v.t.large() {
			results[i].parts, parts = parts[:v.t.count], parts[v.t.count:]
		}
	}
	return results
}

// define lowers the body of a routine.
func (l *lowerer) define(r routine, f *frame, c invocation) {
	outer := l.scope
	// What a routine returns goes to a scope around its own.
	caller := &scope{}
	if caller.routine = caller; outer.parallel != nil {
		caller.parallel = caller
	}
	for _, v := range c.copies {
		if v.parallel == outer.parallel {
			v.parallel = caller.parallel
		} else {
			v.parallel = &scope{}
		}
	}
	f.callee, f.captured, f.scope, f.routine = c.callee, c.callee.captured, caller, true
	l.b.Function(r.number, ir.Types(c.scalars()), func(_ *ir.Instr, params []*ir.Value) (parts []*ir.Value) {
		c.arrive(params)
		l.scope = caller
		l.iteration(false, func() {
			inputs := len(load.Inputs(f.sig))
			destinations := c.args[inputs:]
			for _, v := range l.inline(f, c.args[:inputs]) {
				if v.t.large() {
					l.initialise(destinations[0].at, v)
					destinations = destinations[1:]
				} else {
					parts = append(parts, l.partsOf(v)...)
				}
			}
		})
		return parts
	})
	l.scope = outer
}

func returnsFunction(sig *types.Signature, resolve func(types.Type) *typ) bool {
	return slices.ContainsFunc(slices.Collect(sig.Results().Variables()), func(v *types.Var) bool { return resolve(v.Type()).kind == funcKind })
}
