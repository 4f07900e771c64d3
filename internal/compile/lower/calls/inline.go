package calls

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Sizes, in instructions.
const (
	// A call costs about callCost, and argumentCost more for each argument. A constant one may fold constantGain away.
	callCost, argumentCost, constantGain = 20, 4, 20
	// hotFactor is how much larger a function may be if it is called in a loop.
	hotFactor = 4
	// All copies together add at most maxGrowth, as much as the front end allows a kernel.
	maxGrowth, maxUntrustedGrowth = 200_000, 15_000
)

// freeGrowth is what the copies of one function may add, whatever they gain.
func freeGrowth(options pass.Options) int {
	if options.Untrusted {
		return 500
	}
	return 2000
}

// Inline replaces calls by copies of their functions:
//
//	func f -> x { ...; break f, y }; z = call f, a  =>  z = block b { ...; break b, y }
//
// It takes all calls of a function whose copies add little, or that holds a For or a reduction, which the passes
// must see in place. Of other functions it takes the calls that cost about as much as a copy. It leaves recursion alone.
func Inline(u *pass.Unit) { inline(u, freeGrowth(u.Options)) }

func inline(u *pass.Unit, free int) {
	if len(u.Fn.Functions()) == 0 {
		return
	}
	u.Rewrite(ir.NewRewriter(u.Fn)) // which finds the reductions
	promote(u)
	graph, r := analysis.CallGraphOf(u.Fn), ir.NewRewriter(u.Fn)
	inlined, stays := chooseInlined(u, graph, free)
	if len(inlined) == 0 {
		return
	}
	r.Visit = func(in *ir.Instr) bool {
		if inlined[in] {
			fn := graph.Callee(in)
			r.Bind(fn.Params, r.Values(in.CallArgs())...)
			r.Bind(in.Results, r.Block(r.Arm(fn, 0))...)
		}
		return inlined[in] || in.Op == ir.Function && !stays[in]
	}
	u.Rewrite(r)
	promote(u)
}

// chooseInlined returns the calls to inline, and the functions that others still call.
func chooseInlined(u *pass.Unit, graph *analysis.CallGraph, free int) (inlined, stays map[*ir.Instr]bool) {
	inlined, stays = map[*ir.Instr]bool{}, map[*ir.Instr]bool{}
	sites, weights := map[*ir.Instr][]*ir.Instr{}, map[*ir.Instr]int64{}
	analysis.WalkWeighted(u.Fn.Body, 1, func(in *ir.Instr, weight int64) {
		if analysis.IsCall(in) {
			fn := graph.Callee(in)
			sites[fn], weights[in] = append(sites[fn], in), weight
		}
	})
	room, sizes, wanted := maxGrowth, map[*ir.Instr]int{}, graph.Reaching(mustBeSeen)
	if u.Untrusted {
		room = maxUntrustedGrowth
	}
	for _, group := range graph.Groups {
		if group.Recursive {
			for _, fn := range group.Functions {
				stays[fn] = true
			}
			continue
		}
		fn := group.Functions[0]
		size := ownSize(fn)
		for _, call := range fn.Regions[0].Find(func(in *ir.Instr) bool { return inlined[in] }) {
			size += sizes[graph.Callee(call)]
		}
		sizes[fn] = size
		growth := size * (len(sites[fn]) - 1)
		all := growth <= room && (growth <= free || wanted[fn])
		if all {
			room -= growth
		}
		for _, call := range sites[fn] {
			switch {
			case all:
				inlined[call] = true
			case size <= min(room, worth(call, weights[call])):
				inlined[call], room = true, room-size
			default:
				stays[fn] = true
			}
		}
	}
	return inlined, stays
}

func mustBeSeen(in *ir.Instr) bool { return in.Op == ir.For || in.Op == ir.Reduce }

// worth returns the size of the largest function that a call is better replaced by.
func worth(call *ir.Instr, weight int64) int {
	size := callCost
	for _, arg := range call.CallArgs() {
		if size += argumentCost; arg.IsConst() && weight > 0 {
			size += constantGain
		}
	}
	if weight > 1 {
		return size * hotFactor
	}
	return size
}
