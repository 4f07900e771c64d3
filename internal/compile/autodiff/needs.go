package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// plan says what a reverse kernel computes, and where. The sweep ahead runs the stores that
// later loads need, and logs what the sweep back cannot recompute: loads from memory that is
// overwritten, and what goes round and comes out of loops. Whatever neither needs is not saved.
type plan struct {
	*kernel
	ahead, back *analysis.Liveness // what each sweep runs
	// again is what the sweep back runs at the start of an iteration, and rebuildable the variables that it can fill.
	again       *rebuilding
	rebuildable map[*object]bool
	// written has the writes that the sweep ahead runs.
	written map[*access]bool
	frames  map[*ir.Instr]*frame // of each loop and For that logs, and of the function under nil
	counted map[*ir.Instr]*count
	// uncertain marks the checks that could fail now, though they passed when the tape ran the kernel.
	uncertain []bool
	// watched has the stores that are searched for collisions, and the constructs around them up to their Fors.
	watched map[*ir.Instr]bool
	// checkpoints has the loops that are logged in segments.
	checkpoints map[*ir.Instr]*checkpoint
}

func (k *kernel) plan() *plan {
	p := &plan{kernel: k, written: map[*access]bool{}, counted: map[*ir.Instr]*count{}, watched: map[*ir.Instr]bool{}}
	p.rebuildable = map[*object]bool{}
	k.fn.Body.Walk(func(in *ir.Instr) {
		if in.Op == ir.Loop {
			p.counted[in] = k.countOf(in)
		}
	})
	p.findUncertain()
	p.solveFully()
	p.chooseSegments()
	p.pinBranches()
	return p
}

func (p *plan) solveFully() {
	// A write that turns out to run may spoil a load that was to be repeated.
	for known := -1; known != len(p.written); {
		known = len(p.written)
		p.solve()
	}
}

func (p *plan) solve() {
	p.ahead = p.NewLiveness(func(in *ir.Instr) { p.enter(p.ahead, in) })
	p.back = p.NewLiveness(func(in *ir.Instr) { p.enter(p.back, in) })
	p.frames, p.again = map[*ir.Instr]*frame{}, p.newRebuilding()
	p.fn.Body.Walk(p.seed)
	for {
		for v := range p.back.Pending() {
			p.traceBack(v)
		}
		for v := range p.ahead.Pending() {
			p.traceAhead(v)
		}
		p.supplyRebuilding()
		p.keepChecks(p.back)
		p.keepChecks(p.ahead)
		if p.supplySegments(); p.back.Settled() && p.ahead.Settled() && p.again.Settled() {
			return
		}
	}
}

// seed notes what the derivative of an instruction is computed from.
func (p *plan) seed(in *ir.Instr) {
	a := p.accessOf[in.ID]
	switch {
	case in.Op == ir.Check && slices.Contains(p.winnerSites, in.Imm):
		p.runAhead(in)
		return
	case a != nil && a.active && in.Op.Accesses():
		p.back.Use(in.Args[:2]...)
		p.watch(a)
	case a != nil && a.active:
		p.back.Use(in.Args...)
	case !slices.ContainsFunc(in.Results, p.isActive) && !slices.ContainsFunc(in.Params, p.isActive):
		return
	case len(in.Regions) == 0:
		scratch := ir.NewLiteralBuilder()
		p.terms(scratch, in, func(v *ir.Value) *ir.Value {
			p.back.Use(v)
			return scratch.Zero(v.Type)
		})
		if in.Op == ir.Require {
			p.back.Use(in.Args[1])
		}
	}
	p.back.Keep(in)
}

// enter notes what a sweep needs to take the function's way through a construct.
func (p *plan) enter(n *analysis.Liveness, in *ir.Instr) {
	switch {
	case in.Op == ir.If:
		n.Use(in.Args...)
	case in.Op == ir.For:
		p.keepFor(n, in)
	case in.Op == ir.Loop && n == p.back && p.counted[in] == nil:
		p.log(p.scope(in), slot{construct: in, role: trips})
		p.ahead.Keep(in)
	}
}

func (p *plan) keepFor(n *analysis.Liveness, in *ir.Instr) {
	if p.parallel[in.ID] != nil {
		p.refuse(in, "a field's For inside another For cannot be differentiated where fields are in trees, or arguments overlap",
			"use loops for the inner one")
	}
	n.Use(in.Args...)
	over := overOf(in)
	switch {
	case over == nil:
	case n == p.back && p.isSpoilt(p.accessOf[over.ID]):
		p.frameOf(in)
	default:
		n.Keep(over)
		n.Use(over.Args...)
		p.runWritesBefore(p.accessOf[over.ID])
	}
}

// isSpoilt reports whether a read may give something else once the sweep ahead is over.
func (p *plan) isSpoilt(read *access) bool {
	if read.writes || p.leadsInto(read.targets, p.parallel[read.ID]) {
		return true
	}
	return slices.ContainsFunc(p.accesses, func(w *access) bool { return p.written[w] && p.mayComeAfter(w, read) && p.affects(w, read) })
}

// mayComeAfter counts any write in the same For, since even a race must not make the sweeps take different ways.
func (k *kernel) mayComeAfter(w, read *access) bool {
	return w.follows(read) || k.parallel[w.ID] != nil && k.parallel[w.ID] == k.parallel[read.ID]
}

func (p *plan) runWritesBefore(read *access) {
	for _, w := range p.accesses {
		if w.writes && !p.ahead.Has(w.Instr) && read.follows(w) && p.affects(w, read) {
			p.runAhead(w.Instr)
		}
	}
}

// runAhead makes the sweep ahead run an instruction that has no regions.
func (p *plan) runAhead(in *ir.Instr) {
	if p.ahead.Has(in) {
		return
	}
	p.ahead.Keep(in)
	p.ahead.Use(primalArgs(in)...)
	a := p.accessOf[in.ID]
	if a == nil {
		return
	}
	if a.writes {
		p.written[a] = true
	}
	if takesTurns(in) && !p.isPrivate(a) && (in.Op == ir.Append || !p.owns(a, anyAccess)) {
		p.refuse(in, "derivatives depend on the order in which the iterations get here, which the tape cannot repeat",
			"store the result in a field of integers, and use that in a later launch")
	}
	p.runWritesBefore(a)
}

func primalArgs(in *ir.Instr) []*ir.Value {
	if in.Op.IsMark() {
		return in.Args[:1]
	}
	return in.Args
}

func (p *plan) traceAhead(v *ir.Value) {
	if len(v.Def.Regions) == 0 {
		p.runAhead(v.Def)
		return
	}
	p.ahead.Trace(v)
}

func (p *plan) traceBack(v *ir.Value) {
	in := v.Def
	a := p.accessOf[in.ID]
	switch {
	case v.Param && in.Op == ir.For:
	case v.Param:
		if _, steps := p.stepOf(v); steps {
			p.back.Use(in.Args[p.Position[v.ID]])
		} else {
			p.logValue(in, v)
		}
	case a != nil && p.isRebuilt(a):
		p.back.Keep(in)
		p.back.Use(in.Args...)
		p.again.fill(a.targets[0])
	case in.Op == ir.Loop, a != nil && p.isSpoilt(a):
		p.back.Keep(p.Parent[in.ID])
		p.logValue(p.scope(in), v)
	case len(in.Regions) > 0:
		p.back.Trace(v)
	default:
		p.back.Keep(in)
		if p.back.Use(primalArgs(in)...); a != nil {
			p.runWritesBefore(a)
		}
	}
}

func (p *plan) logValue(scope *ir.Instr, v *ir.Value) {
	p.log(scope, slot{value: v})
	p.ahead.Use(v)
}

// findUncertain looks for checks that depend on floats or on memory, directly or through a branch.
// Rounding or a race could make those fail where they passed before. All others are dropped.
func (p *plan) findUncertain() {
	flows := make(graph, p.fn.NumValues())
	var sources []int
	p.eachValue(func(v *ir.Value) {
		p.operands(v, func(from *ir.Value) { flows.link(from.ID, v.ID) })
		merges := len(v.Def.Regions) > 0 && !v.Param
		if v.Type.IsFloat() || merges || p.accessOf[v.Def.ID] != nil && !v.Def.IsRepeatable() {
			sources = append(sources, v.ID)
		}
	})
	varies := flows.reached(sources)
	p.uncertain = make([]bool, p.fn.NumInstrs())
	var walk func(r *ir.Region, astray bool) bool
	walk = func(r *ir.Region, astray bool) bool {
		for _, in := range r.Instrs {
			depends := slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return varies[v.ID] })
			p.uncertain[in.ID] = in.Op == ir.Check && (astray || depends || in.Args[0].IsConst() || in.Imm >= int64(p.ownSites))
			if in.Op == ir.Loop {
				in.Regions[0].Walk(func(in *ir.Instr) { astray = astray || in.Op == ir.If && varies[in.Args[0].ID] })
			}
			inside, after := astray || depends && in.Op != ir.Loop, astray
			for _, inner := range in.Regions {
				after = walk(inner, inside) || after
			}
			if in.Op != ir.For {
				astray = after
			}
		}
		return astray
	}
	walk(p.fn.Body, false)
}

// keepChecks adds the uncertain checks that a sweep comes by, unless they test memory that it has no other use for.
func (p *plan) keepChecks(n *analysis.Liveness) {
	seen := map[*ir.Value]bool{}
	var isFree func(v *ir.Value) bool
	isFree = func(v *ir.Value) bool {
		if free, known := seen[v]; known || v.IsConst() || n.Uses(v) {
			return free || !known
		}
		a := p.accessOf[v.Def.ID]
		free := a == nil || a.Flags&(ir.Header|ir.Fixed) != 0
		if seen[v] = free; free {
			p.operands(v, func(from *ir.Value) { free = isFree(from) && free })
		}
		seen[v] = free
		return free
	}
	p.fn.Body.Walk(func(in *ir.Instr) {
		if n == p.again.Liveness && p.parallel[in.ID] == nil {
			return
		}
		if around := p.Parent[in.ID]; p.uncertain[in.ID] && !n.Has(in) && (around == nil || n.Has(around)) && isFree(in.Args[0]) {
			n.Keep(in)
			n.Use(in.Args...)
		}
	})
}

// pinBranches takes fastmath's liberties from what decides a branch in both sweeps, or the sweep back could read what was never logged.
func (p *plan) pinBranches() {
	if len(p.frames) == 0 {
		return
	}
	seen := map[*ir.Value]bool{}
	var pin func(v *ir.Value)
	pin = func(v *ir.Value) {
		if !seen[v] && p.ahead.Uses(v) && p.back.Uses(v) {
			seen[v] = true
			v.Def.Flags &^= ir.Fuse | ir.Approx
			p.operands(v, pin)
		}
	}
	p.eachValue(func(v *ir.Value) {
		if !v.Type.IsFloat() {
			pin(v)
		}
		if p.ahead.Uses(v) && p.again.Uses(v) {
			v.Def.Flags &^= ir.Fuse | ir.Approx // it may reach a branch through a variable
		}
	})
}
