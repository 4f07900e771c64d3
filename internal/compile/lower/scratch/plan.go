package scratch

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

const (
	// An alloc that does not escape is a variable if its size is bounded by so much. A function has one for each call.
	largestVariable, largestInFunction = 16 << 10, 256
	allVariables                       = 1 << 20
	// uniformBytes is what an iteration's allocs share as variables, so that the most lanes still fit the caches.
	uniformBytes, mostUniform = 32 << 10, 64
)

// Plan frees what a round of a loop, an iteration of a For or a call has allocated, unless that is kept:
//
//	loop { p = alloc 0, n; ...; continue }  =>  m = mark 0; loop { p = alloc 0, n; ...; release 0, m; continue }; release 0, m
//
// What is kept goes on the other stack. Where a loop keeps something on both, it frees only what lies above the last of that.
// On a CPU, a For whose sizes are the same in all iterations gets a second version, with variables, which can run in lanes.
func Plan(u *pass.Unit) {
	if !u.Fn.Body.Has(ir.Alloc) {
		return
	}
	p := &planner{
		Unit: u, Rewriter: ir.NewRewriter(u.Fn), Lifetimes: analysis.LifetimesOf(u.Fn),
		variables: map[*ir.Instr]int64{}, stacks: map[*ir.Instr]int64{},
		allocs: map[*ir.Instr][]*ir.Instr{}, marks: map[*ir.Instr][2]mark{},
	}
	p.untraced = u.Fn.Body.Contains(func(in *ir.Instr) bool { return in.Op == ir.Bitcast && in.Result().Type.IsPtr() })
	p.findVariables()
	p.chooseStacks()
	p.Visit = p.visit
	u.Rewrite(p.Rewriter)
}

type planner struct {
	*pass.Unit
	*ir.Rewriter
	*analysis.Lifetimes
	// untraced tells that pointers go by way of integers, as in a derivative's log.
	untraced bool

	// An alloc has either a size as a variable, or a stack.
	variables, stacks map[*ir.Instr]int64
	// By scope: the allocs on stacks that run in it, but for those in a For inside it, and the marks that it goes back to.
	allocs map[*ir.Instr][]*ir.Instr
	marks  map[*ir.Instr][2]mark

	// uniform is the size of every variable that stands for an alloc, in that version of a For.
	uniform int64
}

// mark is what a scope releases a stack to: a value, or a variable if that rises with what the scope keeps.
type mark struct {
	fixed  *ir.Value
	rising *ir.Variable
}

func isAlloc(in *ir.Instr) bool { return in.Op == ir.Alloc }

func (p *planner) outlives(alloc, scope *ir.Instr) bool {
	return scope != nil && scope.Op != ir.For && (p.untraced || p.Outlives(alloc, scope))
}

// stays is outlives, but for what a loop only gives when it is left.
func (p *planner) stays(alloc, scope *ir.Instr) bool {
	return p.outlives(alloc, scope) && (scope.Op != ir.Loop || p.untraced || p.IsKept(alloc, scope))
}

func (p *planner) escapes(alloc *ir.Instr) bool { return p.outlives(alloc, p.ScopeOf(alloc)) }

func (p *planner) findVariables() {
	room := int64(allVariables)
	for _, alloc := range p.Fn.Body.Find(isAlloc) {
		size, most := max(alloc.Args[1].Range.Max, 0), int64(largestVariable)
		for scope := p.ScopeOf(alloc); scope != nil; scope = p.ScopeOf(scope) {
			if scope.Op == ir.Function {
				most = largestInFunction
			}
		}
		if size <= min(most, room) && !p.escapes(alloc) {
			p.variables[alloc], room = size, room-size
		}
	}
}

func (p *planner) isOnStack(in *ir.Instr) bool {
	_, isVariable := p.variables[in]
	return isAlloc(in) && !isVariable
}

// home returns the innermost scope that an alloc does not outlive, or nil, and how many lie around that.
func (p *planner) home(alloc *ir.Instr) (home *ir.Instr, depth int) {
	for home = p.ScopeOf(alloc); p.outlives(alloc, home); {
		home = p.ScopeOf(home)
	}
	for scope := home; scope != nil; scope = p.ScopeOf(scope) {
		depth++
	}
	return home, depth
}

// chooseStacks starts with what lasts longest, so that the others can keep out of its way.
func (p *planner) chooseStacks() {
	for _, scope := range p.Fn.Body.Find(analysis.IsScope) {
		p.WalkRun(scope, func(in *ir.Instr) bool {
			if p.isOnStack(in) {
				p.allocs[scope] = append(p.allocs[scope], in)
				if scope.Op == ir.Function && p.outlives(in, scope) {
					p.stacks[in] = High
				}
			}
			return in.Op != ir.For
		})
	}
	allocs, depths := p.Fn.Body.Find(p.isOnStack), map[*ir.Instr]int{}
	for _, alloc := range allocs {
		_, depths[alloc] = p.home(alloc)
	}
	slices.SortStableFunc(allocs, func(a, b *ir.Instr) int { return cmp.Compare(depths[a], depths[b]) })
	for _, alloc := range allocs {
		if _, chosen := p.stacks[alloc]; chosen {
			continue
		}
		stack := int64(Low)
		if p.escapes(alloc) {
			stack = High
		}
		if home, _ := p.home(alloc); p.onAny(home, stack, p.outlives) && !p.onAny(home, 1-stack, p.outlives) {
			stack = 1 - stack
		}
		p.stacks[alloc] = stack
	}
}

// onAny asks of all that a scope puts on a stack.
func (p *planner) onAny(scope *ir.Instr, stack int64, test func(alloc, scope *ir.Instr) bool) bool {
	return slices.ContainsFunc(p.allocs[scope], func(alloc *ir.Instr) bool {
		its, chosen := p.stacks[alloc]
		return chosen && its == stack && test(alloc, scope)
	})
}

// mark notes how full the stacks are that a scope frees.
func (p *planner) mark(scope *ir.Instr) {
	var marks [2]mark
	for stack := range int64(len(marks)) {
		switch {
		case !p.frees(scope, stack):
		case p.onAny(scope, stack, p.stays):
			marks[stack].rising = new(p.Variable(p.used(stack)))
		default:
			marks[stack].fixed = p.used(stack)
		}
	}
	p.marks[scope] = marks
}

func (p *planner) used(stack int64) *ir.Value {
	return p.Emit(ir.Instr{Op: ir.Mark, Args: []*ir.Value{p.I64(stack)}}, ir.I64)
}

func (p *planner) frees(scope *ir.Instr, stack int64) bool {
	if p.uniform > 0 || !p.onAny(scope, stack, func(alloc, scope *ir.Instr) bool { return !p.stays(alloc, scope) }) {
		return false
	}
	return !p.onAny(scope, stack, p.stays) || scope.Op == ir.Loop && !scope.Regions[0].Has(ir.Call) // a callee cannot raise the mark
}

func (p *planner) release(scope *ir.Instr) {
	for stack, m := range p.marks[scope] {
		to := m.fixed
		if m.rising != nil {
			to = m.rising.Get()
		}
		if to != nil {
			p.Effect(ir.Instr{Op: ir.Release, Args: []*ir.Value{p.I64(int64(stack)), to}})
		}
	}
}

// releaseAfter frees a loop's last round, from the stacks that have nothing which that gives.
func (p *planner) releaseAfter(loop *ir.Instr) {
	marks := p.marks[loop]
	for stack := range marks {
		if p.onAny(loop, int64(stack), func(alloc, loop *ir.Instr) bool { return p.outlives(alloc, loop) && !p.stays(alloc, loop) }) {
			marks[stack] = mark{}
		}
	}
	p.marks[loop] = marks
	p.release(loop)
}

// run emits a body that is left only at its end.
func (p *planner) run(scope *ir.Instr) []*ir.Value {
	p.mark(scope)
	results := p.Block(p.Arm(scope, 0))
	p.release(scope)
	return results
}

func (p *planner) visit(in *ir.Instr) bool {
	switch {
	case isAlloc(in):
		p.alloc(in)
	case in.Op == ir.Continue:
		p.release(p.Parent[in.ID])
		return false
	case in.Op == ir.Loop:
		// A break past the loop leaves its last round to an outer scope.
		p.mark(in)
		p.Copy(in)
		p.releaseAfter(in)
	case !p.frees(in, Low) && !p.frees(in, High):
		return false
	case in.Op == ir.For:
		p.parallel(in)
	case in.Op == ir.Span:
		p.Span(p.Value(in.Args[0]), p.Value(in.Args[1]), in.Imm, in.Flags, func(_ *ir.Instr, index *ir.Value) {
			p.Inherit(index, in.Params[0].Range)
			p.Bind(in.Params, index)
			p.run(in)
		})
	default:
		p.Function(int(in.Imm), ir.Types(in.Params), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			self.Flags = in.Flags
			for i, param := range params {
				p.Inherit(param, in.Params[i].Range)
			}
			p.Bind(in.Params, params...)
			return p.run(in)
		})
	}
	return true
}

func (p *planner) alloc(in *ir.Instr) {
	if size, isVariable := p.variables[in]; isVariable {
		p.Bind(in.Results, p.Root(ir.Local, size))
	} else if p.uniform > 0 {
		p.Bind(in.Results, p.Root(ir.Local, p.uniform))
	} else {
		p.onStack(in, p.stacks[in])
	}
}

func (p *planner) onStack(in *ir.Instr, stack int64) {
	p.CopyWith(in, []*ir.Value{p.I64(stack), p.Value(in.Args[1])})
	for scope := p.ScopeOf(in); scope != nil && scope.Op != ir.For; scope = p.ScopeOf(scope) {
		if rising := p.marks[scope][stack].rising; rising != nil && p.stays(in, scope) {
			rising.Set(p.used(stack))
		}
	}
}

func (p *planner) parallel(loop *ir.Instr) {
	inArena := func() {
		p.For(p.Values(loop.Args), func(_ *ir.Instr, indices []*ir.Value) {
			p.Bind(loop.Params, indices...)
			p.run(loop)
		})
	}
	sizes := p.uniformSizes(loop)
	if sizes == nil {
		inArena()
		return
	}
	// An odd number of cache lines, so that the lanes' stretches do not meet in one set.
	size, fits := int64(uniformBytes/len(sizes))&^(2*pass.CacheLine-1)-pass.CacheLine, p.Bool(true)
	for _, bytes := range p.Recompute(loop.Inside(), sizes) {
		fits = p.Op(ir.And, fits, p.Op(ir.ULt, bytes, p.I64(size+1)))
	}
	p.Tell(loop, "memory of uniform size is placed as local arrays are")
	p.If(fits, ir.Do(func() {
		p.uniform = size
		p.Copy(loop)
		p.uniform = 0
	}), ir.Do(func() {
		p.Rare(ir.Seldom)
		inArena()
	}))
}

// uniformSizes returns those of a For's allocs, or nil unless all can be variables.
func (p *planner) uniformSizes(loop *ir.Instr) (sizes []*ir.Value) {
	if p.IsGPU() || len(p.allocs[loop]) > mostUniform {
		return nil
	}
	inside := loop.Inside()
	isInvariant := analysis.Invariants(inside, analysis.IsPure)
	for _, alloc := range p.allocs[loop] {
		if !inside(alloc.Result()) || p.escapes(alloc) || !isInvariant(alloc.Args[1]) {
			return nil
		}
		sizes = append(sizes, alloc.Args[1])
	}
	return sizes
}
