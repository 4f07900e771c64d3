package frontend

import (
	"fmt"
	"go/ast"
	"runtime/debug"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

// plan is what lowering a kernel has found out too late, and the next attempt knows from the start. It only grows.
type plan struct {
	// recursive and shared have the bodies that become routines.
	recursive, shared map[*ast.BlockStmt]bool
	// types outlasts an attempt, so that the choices can name them.
	types *typeTable
	choices
	// changed asks for another attempt.
	changed bool
}

func newPlan() *plan {
	return &plan{types: newTypeTable(), choices: newChoices(), recursive: map[*ast.BlockStmt]bool{}, shared: map[*ast.BlockStmt]bool{}}
}

// attempt is one lowering of a kernel, and how it ended.
type attempt struct {
	*lowerer
	result *Result
	err    error
}

// settle lowers a kernel until the plan no longer changes.
func (p *plan) settle(in *load.Instance, opt Options) attempt {
	for {
		p.changed = false
		if a := p.try(in, opt, false); !p.changed {
			return a
		}
	}
}

// try lowers a kernel once. If it is tolerant, it goes on after a mistake, and has no result.
func (p *plan) try(in *load.Instance, opt Options, tolerant bool) (a attempt) {
	p.types.hollow = in.Hollow
	l := newLowerer(in, ir.NewBuilder(), p)
	l.fastMath, l.unchecked, l.derive = in.Options.FastMath && !opt.Debug, in.Options.Unchecked && !opt.Debug, opt.Derive
	a.lowerer, l.tolerant = l, tolerant
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *embedded.Error:
			a.err = cause
			l.noteMistake(cause)
			l.excuse(cause)
		default:
			a.err = fmt.Errorf("%s: bug in kiln's front end: %v\n%s", in.Fset.Position(l.at), cause, debug.Stack())
		}
	}()
	result := l.lower(opt.Const)
	l.checkNesting(result.Func)
	a.result = result
	return a
}

// share lowers a kernel again, with routines for the helpers whose copies cost too much. A routine merges what
// its callers pass, so it may meet code that their constants switch off, or join their fields. Then the copies stay.
func (p *plan) share(in *load.Instance, opt Options, inlined attempt) attempt {
	for a := inlined; a.err == nil || a.tooLarge; {
		bodies := a.worthSharing()
		if len(bodies) == 0 {
			return a
		}
		for _, body := range bodies {
			p.shared[body] = true
		}
		a = p.settle(in, opt)
		switch {
		case inlined.err == nil && (a.err != nil || a.result.Footprint.Classes != inlined.result.Footprint.Classes):
			return inlined
		case a.err == nil || !a.tooLarge:
			return a
		}
	}
	return inlined
}
