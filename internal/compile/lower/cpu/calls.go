package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
)

// WeighCalls settles the lanes of each span that holds a call, from what its functions would cost as vectors:
//
//	span #16 { call }  =>  span #8 !planned { call }, or span #1 { call }
//
// The passes for loop nests leave a planned span alone. In the other they see only the loops that hold no call.
// It also keeps the functions as they are now, for Vectorise, since those passes give lanes to their loops.
func WeighCalls(u *pass.Unit) {
	if len(u.Fn.Functions()) == 0 {
		return
	}
	// Scalar code is better off with the pointers.
	if before := u.Fn; !opt.PromoteArguments(u) || !weighCalls(u) {
		u.Fn = before
		weighCalls(u)
	}
}

// maxWeighed bounds the time for a text, since each of its spans may have all its functions analysed.
const maxWeighed = 500_000

// weighCalls reports whether any span has got lanes.
func weighCalls(u *pass.Unit) (inLanes bool) {
	kept := pass.NewUnit(u.Fn, pass.Options{Target: u.Target})
	opt.TrimArrays(kept)
	opt.MergeVariables(kept)
	opt.ForwardStores(kept)
	u.Functions = kept.Fn

	graph, r := analysis.CallGraphOf(u.Functions), ir.NewRewriter(u.Fn)
	weighed := 0
	r.Visit = func(in *ir.Instr) bool {
		if !isSpan(in) || in.Imm == 1 || !in.Regions[0].Has(ir.Call) {
			return false
		}
		lanes, flags := int64(1), in.Flags
		if weighed += u.Fn.NumInstrs(); !u.Untrusted || weighed <= maxWeighed {
			lanes = lanesWithCalls(u, graph, in)
		}
		if lanes > 1 {
			flags, inLanes = flags|ir.Planned, true
		}
		copySpanWith(r, in, r.Value(in.Args[0]), r.Value(in.Args[1]), lanes, flags)
		return true
	}
	u.Rewrite(r)
	return inLanes
}

func lanesWithCalls(u *pass.Unit, graph *analysis.CallGraph, span *ir.Instr) int64 {
	body := span.Regions[0]
	// A lane that takes a lock in one call, and frees it in another, would keep the next lane waiting for ever.
	if body.Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Call && (analysis.Synchronises(in) || graph.Callee(in) == nil)
	}) {
		return 1
	}
	lanes, p := span.Imm, planVersions(u, graph, span.Imm, span)
	for _, v := range p.versions {
		if most := v.mostLanes(u); most > 1 {
			lanes = min(lanes, most)
		}
	}
	if lanes != span.Imm {
		p = planVersions(u, graph, lanes, span)
	}
	scalar, vector := p.price(nil, body, analysis.DivergenceAlong(span, span.Params[0], lanes))
	if !u.ForceSIMD && vector >= scalar*lanes || body.Contains(p.isWideJoin(analysis.DivergenceOf(span))) {
		return 1
	}
	return lanes
}

// version is a function for a vector of calls. It takes a mask, and its results vary.
type version struct {
	fn *ir.Instr
	// params stay uniform, or strided, where every call has them so.
	params []analysis.Uniformity
	*analysis.Divergence
	site int // of one of its calls

	// The costs of its body for one lane and for all, less those of the recursive calls.
	scalar, vector int64
	pays           bool
	// ragged tells that vector already allows for the idle lanes of a recursion that it calls.
	ragged bool

	number int // of the new function, once that has been begun
}

func (v *version) mostLanes(u *pass.Unit) int64 {
	return lanesFor(u.ISA, v.fn.Regions[0], v.Divergence, analysis.MaxWeight, false)
}

// versionPlan has a version, for one number of lanes, of each function that some spans call.
type versionPlan struct {
	*pass.Unit
	*analysis.CallGraph
	lanes    int64
	versions map[*ir.Instr]*version
	pending  []*version
}

func planVersions(u *pass.Unit, graph *analysis.CallGraph, lanes int64, spans ...*ir.Instr) *versionPlan {
	p := &versionPlan{Unit: u, CallGraph: graph, lanes: lanes, versions: map[*ir.Instr]*version{}}
	for _, span := range spans {
		p.noteCalls(nil, span.Regions[0], analysis.DivergenceAlong(span, span.Params[0], lanes))
	}
	// Parameters only ever become varying, so this ends.
	for len(p.pending) > 0 {
		v := p.pending[0]
		p.pending, v.Divergence = p.pending[1:], analysis.NewDivergence(v.fn, lanes)
		for i, param := range v.fn.Params {
			v.Known[param] = v.params[i]
		}
		for _, result := range v.fn.Results {
			v.Known[result] = analysis.Varying
		}
		v.Solve(v.fn)
		p.noteCalls(v.fn, v.fn.Regions[0], v.Divergence)
	}
	for _, group := range graph.Groups {
		for _, fn := range group.Functions {
			if v := p.versions[fn]; v != nil {
				v.scalar, v.vector = p.price(fn, fn.Regions[0], v.Divergence)
			}
		}
		scalar, vector := p.groupCost(group.Functions[0])
		for _, fn := range group.Functions {
			if v := p.versions[fn]; v != nil {
				v.pays = (u.ForceSIMD || vector < scalar*lanes) && v.mostLanes(u) > 1 && !fn.Regions[0].Contains(p.isWideJoin(v.Divergence))
			}
		}
	}
	return p
}

func (p *versionPlan) isWideJoin(d *analysis.Divergence) func(*ir.Instr) bool {
	v := vectoriser{Unit: p.Unit}
	return func(in *ir.Instr) bool { return v.isWideJoin(in, d) }
}

// noteCalls joins what the calls in a body pass to what their versions take. The caller is nil for a span.
func (p *versionPlan) noteCalls(caller *ir.Instr, body *ir.Region, d *analysis.Divergence) {
	analysis.WalkWeighted(body, 1, func(call *ir.Instr, weight int64) {
		if call.Op != ir.Call || weight == 0 || d.CallsOnce(call) || p.Callee(call) == nil {
			return
		}
		fn := p.Callee(call)
		v, changed := p.versions[fn], false
		if v == nil {
			v, changed = &version{fn: fn, site: int(call.Imm)}, true
			p.versions[fn] = v
		}
		for i, arg := range call.CallArgs() {
			shape := d.Of(arg)
			if shape.Varying && p.Together(caller, fn) && isChoice(arg, d, maxChoices) {
				shape = analysis.Uniform
			}
			if i == len(v.params) {
				v.params = append(v.params, shape)
			} else if v.params[i] != shape && !v.params[i].Varying {
				v.params[i], changed = analysis.Varying, true
			}
		}
		if changed && !slices.Contains(p.pending, v) {
			p.pending = append(p.pending, v)
		}
	})
}

// maxChoices bounds the operations that isChoice looks through.
const maxChoices = 5

// isChoice reports whether each lane has one of a few uniform pointers or indices, as the nearer child of a node is.
// The lanes that agree on it can go on together, and keep it uniform.
func isChoice(v *ir.Value, d *analysis.Divergence, depth int) bool {
	among := func(from *ir.Value) bool { return d.Of(from) == analysis.Uniform || isChoice(from, d, depth-1) }
	switch op := v.Op(); {
	case depth == 0, !v.Type.IsPtr() && !v.Type.IsInt():
	case op == ir.Select:
		return among(v.Arg(1)) && among(v.Arg(2))
	case op.IsPure(), op == ir.Load:
		return d.Of(v).Varying && !slices.ContainsFunc(v.Def.Args, func(from *ir.Value) bool { return !among(from) })
	case op == ir.If:
		i := slices.Index(v.Def.Results, v)
		return len(v.Def.Jumps) == 2 && among(v.Def.Jumps[0].Args[i]) && among(v.Def.Jumps[1].Args[i])
	}
	return false
}

const (
	// A vector that is passed or returned, and so spilled around other calls, costs passedVector.
	passedVector = 4
	// To take one lane out of a vector, or to put it in, costs stagedLane.
	stagedLane = 3
	// guessedCalls is how often a recursive function runs for one call from outside.
	guessedCalls = 32
)

// groupCost returns what a call from outside a function's group costs, in one lane and in all.
func (p *versionPlan) groupCost(fn *ir.Instr) (scalar, vector int64) {
	times, ragged := int64(1), int64(1)
	for member, v := range p.versions {
		if member != fn && !p.Together(fn, member) {
			continue
		}
		scalar, vector = scalar+v.scalar, vector+v.vector
		if p.Recurses(fn) {
			// As with a loop, the lanes together go twice as far as the average one.
			if times = guessedCalls; len(v.Masked) > 0 && !v.ragged {
				ragged = 2
			}
		}
	}
	return min(times*scalar, maxPrice), min(times*ragged*vector, maxPrice*p.lanes)
}

// maxPrice keeps the costs of nested calls from overflowing.
const maxPrice = 1 << 28

// price returns the cost of a body for one lane and for all. As a scalar it may give the lanes to its own loops.
func (p *versionPlan) price(caller *ir.Instr, body *ir.Region, d *analysis.Divergence) (scalar, vector int64) {
	e := estimateBody(body, d, p.ISA, true)
	scalar, vector = e.scalar, e.vector
	analysis.WalkWeighted(body, 1, func(in *ir.Instr, weight int64) {
		if in.Op == ir.Loop {
			scalar -= weight * p.savingAlong(in, d)
		}
		if in.Op != ir.Call || p.versions[p.Callee(in)] == nil || d.CallsOnce(in) {
			return
		}
		v, passed := p.versions[p.Callee(in)], int64(len(in.Results))
		for _, shape := range v.params {
			if shape.Varying {
				passed++
			}
		}
		one, all := callWork+int64(len(in.Args)+len(in.Results)), callWork+int64(len(in.Args))+passed*passedVector
		if !p.Together(caller, v.fn) {
			inScalar, inVector := p.groupCost(v.fn)
			if own := p.versions[caller]; own != nil && v.pays {
				own.ragged = own.ragged || v.ragged || p.Recurses(v.fn)
			}
			if one, all = one+inScalar, all+inVector; !v.pays {
				all = p.lanes * (one + passed*stagedLane)
			}
		}
		scalar += weight * (one - analysis.ScalarCost(in))
		vector += weight * (all - vectorCost(in, d, p.ISA, true))
	})
	return min(max(scalar, 1), maxPrice), min(max(vector, 1), maxPrice*p.lanes)
}

// savingAlong returns what a loop that the lanes across could only gather for gains by lanes of its own.
func (p *versionPlan) savingAlong(loop *ir.Instr, across *analysis.Divergence) int64 {
	if irregular(loop, across) == 0 {
		return 0
	}
	trips, _ := analysis.GuessTrips(loop)
	if found := asRow(p.Unit, loop); found != nil {
		return max(0, trips*(found.cost.scalar-found.cost.vector/found.lanes)-found.overhead())
	}
	if asSeeking(loop) != nil {
		return trips * int64(len(loop.Regions[0].Instrs))
	}
	return 0
}
