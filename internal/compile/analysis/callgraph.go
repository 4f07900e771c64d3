package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// CallGraph tells which functions of a kernel call which.
type CallGraph struct {
	// Groups has callees before their callers.
	Groups []*Group

	byNumber map[int]*ir.Instr
	groupOf  map[*ir.Instr]*Group
}

// Group is a strongly connected component: functions that can each reach all the others.
type Group struct {
	Functions []*ir.Instr
	// Recursive is false for one function that does not call itself.
	Recursive bool
}

// CallGraphOf finds the groups by Tarjan's algorithm.
func CallGraphOf(f *ir.Func) *CallGraph {
	g := &CallGraph{byNumber: f.FunctionsByNumber(), groupOf: map[*ir.Instr]*Group{}}
	var open []*ir.Instr
	place := map[*ir.Instr]int{} // in open, for as long as it has no group
	var visit func(fn *ir.Instr) (lowest int)
	visit = func(fn *ir.Instr) (lowest int) {
		own, recursive := len(open), false
		place[fn], open, lowest = own, append(open, fn), own
		for _, call := range fn.Regions[0].Find(IsCall) {
			callee := g.Callee(call)
			at, seen := place[callee]
			if !seen {
				at = visit(callee)
			}
			if g.groupOf[callee] == nil {
				lowest, recursive = min(lowest, at), true
			}
		}
		if lowest == own {
			group := &Group{slices.Clone(open[own:]), recursive}
			for _, member := range group.Functions {
				g.groupOf[member] = group
			}
			g.Groups, open = append(g.Groups, group), open[:own]
		}
		return lowest
	}
	for _, fn := range f.Functions() {
		if g.groupOf[fn] == nil {
			visit(fn)
		}
	}
	return g
}

// IsCall reports whether in is one.
func IsCall(in *ir.Instr) bool { return in.Op == ir.Call }

// Callee returns the function that a call calls.
func (g *CallGraph) Callee(call *ir.Instr) *ir.Instr { return g.byNumber[call.Callee()] }

// GroupOf returns the group of a function.
func (g *CallGraph) GroupOf(fn *ir.Instr) *Group { return g.groupOf[fn] }

// Enters reports whether in is a call of one of a group's functions.
func (g *CallGraph) Enters(in *ir.Instr, group *Group) bool {
	return IsCall(in) && g.groupOf[g.Callee(in)] == group
}

// Reaching returns the functions that hold an instruction which matches, or that call one which does.
func (g *CallGraph) Reaching(match func(*ir.Instr) bool) map[*ir.Instr]bool {
	found := map[*ir.Instr]bool{}
	for _, group := range g.Groups {
		reaches := slices.ContainsFunc(group.Functions, func(fn *ir.Instr) bool {
			return fn.Regions[0].Contains(func(in *ir.Instr) bool { return match(in) || IsCall(in) && found[g.Callee(in)] })
		})
		for _, fn := range group.Functions {
			found[fn] = reaches
		}
	}
	return found
}

// RecursiveFors returns the Fors of a group that can run inside themselves.
func (g *CallGraph) RecursiveFors(group *Group) (loops []*ir.Instr) {
	for _, fn := range group.Functions {
		loops = append(loops, fn.Regions[0].Find(func(loop *ir.Instr) bool {
			return loop.Op == ir.For && loop.Regions[0].Contains(func(in *ir.Instr) bool { return g.Enters(in, group) })
		})...)
	}
	return loops
}
