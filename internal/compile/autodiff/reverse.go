package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
)

// reverse makes the kernel that takes the gradients of the function's outputs to its inputs.
//
// Going back through a list of instructions is computing them again, and then emitting their
// adjoints in the opposite order. That of a branch is the same branch, with each arm gone back
// through. What follows a construct that can break out of the list runs only if it did not:
//
//	a; if c { break }; b  =>  a; if !c { b; adjoint of b }; adjoint of the if; adjoint of a
func (k *kernel) reverse() *ir.Func {
	if f, changed := k.rewriteAdditions(); changed {
		k = k.analyse(f)
	}
	p := k.plan()
	if f, changed := p.checkWinners(); changed {
		k = k.analyse(f)
		p = k.plan()
	}
	p.refuseAllocations()
	s := newShadows(k, fieldspec.Grad)
	r := &reverser{
		accounts: accounts{logger: newLogger(s, p), of: make([]*account, k.fn.NumValues())},
		leaves:   map[*ir.Instr]bool{},
		incoming: map[*ir.Instr][]*adjoint{},
	}
	k.fn.Body.Walk(func(in *ir.Instr) {
		for around := k.Parent[in.ID]; in.Op == ir.Break && around != in.Target; around = k.Parent[around.ID] {
			r.leaves[around] = true
		}
	})
	r.declareAll(k.fn.Body)
	sweepAhead(r.logger)
	r.sweep(k.fn.Body.Instrs)

	k.notes.Unrepeatable = k.hasUnwatchedCollisions()
	p.narrowPlaces()
	r.addPlaces(anyAccess)
	r.addLogPlaces()
	return r.Finish()
}

type reverser struct {
	accounts
	// leaves has the constructs that a break passes through.
	leaves map[*ir.Instr]bool
	// incoming has the adjoints of a construct's results, and under a loop's continue those of its next parameters.
	incoming map[*ir.Instr][]*adjoint
	// While a construct is recomputed: that construct, and what to do at a break through it.
	recomputing *ir.Instr
	escape      func()
	// In a For, its stencils, and the tap whose gradient is being gathered.
	stencils *stencils
	tap      *tap
	// middle is set in the middle of such a For, and rim around it.
	middle, rim *middle
	// pinned has the loops of a contraction while a load is gathered, and the one round that is gone back through, or nil for all.
	pinned map[*ir.Instr]*ir.Value
	// finite has the factors that are known to be so.
	finite []*ir.Value
	// search is set while a For is gone through for collisions, and no gradient may change.
	search *search
}

// narrowPlaces takes what neither sweep does out of the footprint.Map, so that the tape need not keep it.
func (p *plan) narrowPlaces() {
	places := p.Footprint.Places
	reads, writes := make([]bool, len(places)), make([]bool, len(places))
	for _, a := range p.accesses {
		reloaded := p.back.Has(a.Instr) && (a.Op == ir.Over || len(a.Results) > 0 && p.back.Uses(a.Result()))
		if !p.ahead.Has(a.Instr) && !p.again.Has(a.Instr) && !reloaded {
			continue
		}
		for i, place := range places {
			if a.field != nil && place.Kind == footprint.Field && place.Class == classOf(a.field) || slices.Contains(a.targets, p.objects[i]) {
				reads[i], writes[i] = reads[i] || a.reads, writes[i] || a.writes && p.ahead.Has(a.Instr)
			}
		}
	}
	for i := range places {
		// Sizes are found outside both sweeps.
		places[i].Reads, places[i].Writes = reads[i] || places[i].Reads && len(p.sized) > 0, writes[i] && places[i].Writes
	}
}

// declareAll emits the variables at the start of a body, with adjoints of zero.
func (r *reverser) declareAll(body *ir.Region) {
	for _, in := range body.Instrs {
		if in.Op != ir.Local {
			continue
		}
		root, offset := r.declare(in)
		if root == nil || in.Flags&ir.Stack != 0 {
			continue
		}
		// Scalars are cleared one by one, so that they can become values or reductions.
		uses := slices.DeleteFunc(slices.Clone(r.accesses), func(a *access) bool { return !a.active || a.Args[0] != in.Result() })
		if offset.IsInt(0) && in.Imm < unsized && !slices.ContainsFunc(uses, func(a *access) bool { return !a.Args[1].IsConst() }) {
			for _, a := range uses {
				r.Store(root, r.Value(a.Args[1]), r.Zero(a.AccessType()))
			}
			continue
		}
		r.Count(r.I64(0), r.Op(ir.UDiv, r.bytesOf(in), r.I64(4)), func(i *ir.Value) {
			r.Store(root, r.Op(ir.Add, r.Op(ir.Mul, i, r.I64(4)), offset), r.Zero(ir.F32))
		})
	}
}

// sweep goes back through a list of instructions.
func (r *reverser) sweep(instrs []*ir.Instr) {
	r.apart(func() {
		for i, in := range instrs {
			if r.Pos = in.Pos; !r.leaves[in] || !r.plan.back.Has(in) {
				if in.Op != ir.Break && in.Op != ir.Unreachable {
					r.recompute(in)
				}
				r.open(in.Results)
				continue
			}
			stays := r.recomputeLeaving(in)
			r.open(in.Results)
			r.If(stays, ir.Do(func() { r.sweep(instrs[i+1:]) }), nil)
			instrs = instrs[:i+1]
			break
		}
		var groups [][]*ir.Instr
		for len(instrs) > 0 {
			group := instrs[:1]
			if group[0].Op.Accesses() {
				group = r.run(instrs)
			}
			groups, instrs = append(groups, group), instrs[len(group):]
		}
		for _, group := range slices.Backward(groups) {
			if r.Pos = group[0].Pos; r.Dead() {
				return
			} else if group[0].Op.Accesses() {
				r.undoAccesses(group)
			} else {
				r.undo(group[0])
			}
		}
	})
}

// recompute emits an instruction, or reads its results from the log, if the sweep back needs them. It writes no memory.
func (r *reverser) recompute(in *ir.Instr) {
	back, scope := r.plan.back, r.scope(in)
	logged := in.Op == ir.Loop
	for _, v := range in.Results {
		if s := (slot{value: v}); r.has(scope, s) {
			r.Bind([]*ir.Value{v}, r.get(scope, s))
			logged = true
		}
	}
	arm := func(region int) ir.Body {
		return func(self *ir.Instr) []*ir.Value {
			r.Retarget(in, self)
			for _, inner := range in.Regions[region].Instrs {
				r.Pos = inner.Pos
				r.recompute(inner)
			}
			return nil
		}
	}
	switch {
	case r.Dead():
	case in.Op == ir.Unreachable:
		r.Unreachable()
	case logged, !back.Has(in), in.Op == ir.Local, in.Op == ir.For:
	case in.Op == ir.Check:
		r.Copy(in)
	case r.middle != nil && len(in.Results) == 1 && r.middle.edges[in.Result()].Terms != nil:
		form := r.middle.edges[in.Result()]
		r.Bind(in.Results, addTerms(r.Builder, r.I64(form.Const), form, r.Value))
	case in.Op == ir.Break && r.escapes(in):
		r.escape()
	case in.Op == ir.Break:
		r.Break(r.Target(in.Target), r.given(back, in.Args, in.Target.Results)...)
	case !r.leaves[in] && !slices.ContainsFunc(in.Results, back.Uses):
	case in.Op == ir.Block:
		r.Bind(in.Results, r.Block(arm(0))...)
	case in.Op == ir.If:
		r.Bind(in.Results, r.If(r.Value(in.Args[0]), arm(0), arm(1))...)
	default:
		r.emitPrimal(in)
	}
}

// escapes reports whether a break passes through the construct that recomputeLeaving has in hand.
func (r *reverser) escapes(jump *ir.Instr) bool {
	around := r.Parent[jump.ID]
	for around != jump.Target && around != r.recomputing {
		around = r.Parent[around.ID]
	}
	return around != jump.Target
}

// recomputeLeaving recomputes a construct that breaks pass through, and tells whether none did.
func (r *reverser) recomputeLeaving(in *ir.Instr) (stays *ir.Value) {
	if _, stay, isGuard := in.Guard(); isGuard {
		if stays = r.Value(in.Args[0]); !stay {
			stays = r.Op(ir.Not, stays)
		}
		return stays
	}
	r.recomputing = in
	results := r.Block(func(self *ir.Instr) []*ir.Value {
		r.escape = func() {
			zeros := []*ir.Value{r.Bool(false)}
			for _, v := range in.Results {
				zeros = append(zeros, r.Zero(v.Type))
			}
			r.Break(self, zeros...)
		}
		r.recompute(in)
		return append([]*ir.Value{r.Bool(true)}, r.given(r.plan.back, in.Results, in.Results)...)
	})
	if r.recomputing = nil; r.Dead() {
		return r.Bool(false)
	}
	r.Bind(in.Results, results[1:]...)
	return results[0]
}

// undo emits the adjoint of an instruction that is no memory operation.
func (r *reverser) undo(in *ir.Instr) {
	switch {
	case in.Op == ir.Continue:
		r.pass(r.incoming[in], in.Args)
	case !r.plan.back.Has(in), r.search != nil && !r.plan.watched[in]:
	case in.Op == ir.Break:
		r.pass(r.incoming[in.Target], in.Args)
	case in.Op.Deactivates():
		r.Effect(r.onShadow(in))
	case len(in.Regions) > 0:
		r.undoConstruct(in)
	case len(in.Results) > 0 && r.isActive(in.Result()):
		x := r.take(in.Result())
		if x == nil {
			return
		}
		if in.Op == ir.Require {
			require(r.Rewriter, in, r.settle(*x))
		}
		for _, t := range r.terms(r.Builder, in, r.Value) {
			t.finite = slices.ContainsFunc(r.finite, func(v *ir.Value) bool { return slices.Contains(in.Args, v) && r.Value(v) == t.slope })
			r.add(t.operand, r.through(*x, t))
		}
	}
}

func (r *reverser) pass(adjoints []*adjoint, to []*ir.Value) {
	for i, x := range adjoints {
		if x != nil {
			r.add(to[i], *x)
		}
	}
}

func (r *reverser) undoConstruct(in *ir.Instr) {
	r.incoming[in] = nil
	for _, v := range in.Results {
		r.incoming[in] = append(r.incoming[in], r.take(v))
	}
	arm := func(region int) ir.Body { return ir.Do(func() { r.sweep(in.Regions[region].Instrs) }) }
	switch in.Op {
	case ir.Block:
		r.sweep(in.Regions[0].Instrs)
	case ir.If:
		r.If(r.Value(in.Args[0]), arm(0), arm(1))
	case ir.Loop:
		r.undoLoop(in)
	default:
		r.undoFor(in)
	}
}
