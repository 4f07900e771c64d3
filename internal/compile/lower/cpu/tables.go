package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
)

// TightenTables leaves only arithmetic in the innermost loop of a recurrence over a local array, as dynamic programming has:
//
//	loop i { loop j {                     loop i { if any check fails at the first or last j { as before } else {
//	  check; x = load a, p*n+i      =>      x = load a, p*n+i; if first time { loop j { copy[j] = load b, p*n+j } }
//	  check; y = load b, p*n+j              loop j { y = copy[j]; row[j] = f(left, x, y) }
//	  row[j] = f(row[j-1], x, y) } }      } }
//
// The copy is a variable, so the lanes read it as one vector. It takes loops that count by one and leave at their guard alone.
func TightenTables(u *pass.Unit) {
	t := tightener{plans: map[*ir.Instr]*tableLoop{}, copies: map[*ir.Instr][]*tableLoop{}}
	for _, span := range u.Fn.Body.Find(hasVariables) {
		if t.aliasing == nil {
			t.aliasing, t.nesting = new(analysis.AliasingOf(u.Fn.Body)), analysis.NestingOf(u.Fn)
		}
		d := analysis.DivergenceOf(span)
		analysis.WalkWeighted(span.Regions[0], 1, func(in *ir.Instr, weight int64) {
			if in.Op == ir.Loop && weight > 0 {
				t.plan(in, d)
			}
		})
	}
	if len(t.plans) == 0 {
		return
	}
	t.Unit, t.Rewriter = u, ir.NewRewriter(u.Fn)
	t.Visit = t.visit
	u.Rewrite(t.Rewriter)
	opt.Mem2Reg(u)
	opt.EliminateLoads(u) // makes one store of those in two arms
}

// hasVariables reports whether an instruction is a span whose lanes each have memory of their own.
func hasVariables(in *ir.Instr) bool {
	return isSpan(in) && in.Imm > 1 && in.Flags&(ir.Edge|ir.Planned) == 0 && in.Regions[0].Has(ir.Local) && !in.Regions[0].Contains(isSpan)
}

type tightener struct {
	*pass.Unit
	*ir.Rewriter
	aliasing *analysis.Aliasing
	nesting  *analysis.Nesting
	plans    map[*ir.Instr]*tableLoop
	copies   map[*ir.Instr][]*tableLoop // by the loop around them
	// tight is the loop whose fast version is being emitted.
	tight *tableLoop
}

type tableLoop struct {
	foreseenLoop
	// most is the rounds that the fast version may have: as many as the largest array has elements.
	most int64
	// ragged tells that each lane has a bound of its own.
	ragged bool

	conditions      []*ir.Value // of the checks that two rounds settle
	hoisted, copied []*ir.Instr // loads
	// early has, for a branch, the loads of variables in it that can precede it.
	early map[*ir.Instr][]*ir.Instr
	gone  map[*ir.Instr]bool

	buffers []*ir.Value
	filled  ir.Variable
}

func (t *tightener) plan(loop *ir.Instr, d *analysis.Divergence) {
	body := loop.Regions[0]
	foreseen, ok := foresee(loop)
	if !ok || !isPlainBody(loop) {
		return
	}
	p := &tableLoop{foreseenLoop: foreseen, early: map[*ir.Instr][]*ir.Instr{}, gone: map[*ir.Instr]bool{}}
	p.ragged = d.Of(p.Bound) != analysis.Uniform
	recurs := false
	for i := range loop.Params {
		if step, _ := loop.Step(i); step == 0 {
			_, reduces := analysis.ReductionOf(loop, i)
			recurs = recurs || !reduces
		}
	}
	accesses := body.Find(func(in *ir.Instr) bool {
		return in.Op.Accesses() && d.Interleaved[in.Args[0]] && p.Of(in.Args[1]).Stride != 0
	})
	for _, in := range accesses {
		p.most = max(p.most, in.Args[0].Def.Imm/in.AccessType().Size())
		recurs = recurs || in.Op == ir.Store && slices.ContainsFunc(accesses, func(other *ir.Instr) bool {
			return other.Op == ir.Load && other.Args[0] == in.Args[0] && other.Args[1] != in.Args[1]
		})
	}
	if p.most == 0 || !recurs {
		return
	}

	written := t.aliasing.NewWriteSet()
	written.Add(loop)
	outer, isSteady := t.around(p)
	certain := true // no check that stays has come yet
	for _, in := range p.afterGuard() {
		switch address := p.addressOf(in); {
		case in.Op != ir.Load:
			certain = p.survey(&ir.Region{Instrs: []*ir.Instr{in}}, in, new(false)) && certain
		case !certain || address.Varying || written.Changes(in):
		case address == analysis.Uniform:
			p.hoisted, p.gone[in] = append(p.hoisted, in), true
		case isSteady(in) && !d.Interleaved[in.Args[0]] && (d.Address(in).Varying || d.Address(in).Stride > in.AccessType().Size()):
			p.copied = append(p.copied, in)
		}
	}
	if t.plans[loop] = p; len(p.copied) > 0 {
		t.copies[outer] = append(t.copies[outer], p)
	}
}

// around returns the loop around p's, and a test for the loads that read the same values in each of its rounds.
func (t *tightener) around(p *tableLoop) (outer *ir.Instr, isSteady func(load *ir.Instr) bool) {
	outer = t.nesting.Parent[p.loop.ID]
	for outer.Op != ir.Loop && !isSpan(outer) {
		outer = t.nesting.Parent[outer.ID]
	}
	inside, written := outer.Inside(), t.aliasing.NewWriteSet()
	written.Add(outer)
	isFirstFixed := analysis.Invariants(inside, analysis.IsPure)
	isFixed := analysis.Invariants(func(v *ir.Value) bool {
		return inside(v) && (!v.Param || v.Def != p.loop || !isFirstFixed(p.loop.Args[t.nesting.Position[v.ID]]))
	}, analysis.IsPure)
	return outer, func(load *ir.Instr) bool {
		return !isSpan(outer) && !written.Changes(load) &&
			isFixed(load.Args[0]) && isFixed(load.Args[1]) && isFixed(p.Bound) && isFixed(p.loop.Params[p.counter])
	}
}

// survey notes the checks that two rounds settle, and the loads that can leave a branch. It reports whether no other check is left.
func (p *tableLoop) survey(r *ir.Region, top *ir.Instr, stored *bool) (settled bool) {
	settled = true
	for _, in := range r.Instrs {
		switch {
		case in.Op == ir.If && p.Foresees(in.Args[0]):
			// This may well be what keeps the first or last round in bounds.
			*stored = true
			return false
		case in.Op == ir.Check && p.settles(in.Args[0]):
			p.conditions, p.gone[in] = append(p.conditions, in.Args[0]), true
		case in.Op == ir.Check:
			settled = false
		case in.Op == ir.Store:
			*stored = true
		case !p.addressOf(in).Varying && in.Args[0].IsLocal() && !*stored:
			p.early[top], p.gone[in] = append(p.early[top], in), true
		}
		before := *stored
		for _, inner := range in.Regions {
			inArm := before
			settled = p.survey(inner, top, &inArm) && settled
			*stored = *stored || inArm
		}
	}
	return settled
}

func (t *tightener) visit(in *ir.Instr) bool {
	if p := t.tight; p != nil {
		for _, load := range p.early[in] {
			loadAt(t.Rewriter, load, p.At(t.Rewriter, p.loop, t.Values(p.loop.Params)))
		}
		if i := slices.Index(p.copied, in); i >= 0 {
			t.Bind(in.Results, t.Load(in.AccessType(), p.buffers[i], t.placeInCopy(p, in, t.Value(p.loop.Params[p.counter])), 0))
			return true
		}
		if p.ragged && in.Op == ir.SLt && slices.Contains(in.Args, p.Bound) && slices.Contains(in.Args, p.loop.Params[p.counter]) {
			// The test has shown that the clamp changes nothing. It lets the lanes compare few bits.
			first, args := t.Value(p.loop.Args[p.counter]), t.Values(in.Args)
			bound := &args[slices.Index(in.Args, p.Bound)]
			*bound = t.Op(ir.SMin, t.Op(ir.SMax, *bound, t.Op(ir.Sub, first, t.I64(p.most))), t.Op(ir.Add, first, t.I64(p.most)))
			t.CopyWith(in, args)
			return true
		}
		return p.gone[in]
	}
	for _, p := range t.copies[in] {
		p.filled, p.buffers = t.Variable(t.Bool(false)), nil
		for _, load := range p.copied {
			p.buffers = append(p.buffers, t.Root(ir.Local, p.most*load.AccessType().Size()))
		}
	}
	p := t.plans[in]
	if p != nil {
		t.versions(p)
	}
	return p != nil
}

func (t *tightener) placeInCopy(p *tableLoop, load *ir.Instr, counter *ir.Value) *ir.Value {
	return t.Op(ir.Mul, p.round(t.Rewriter, counter), t.I64(load.AccessType().Size()))
}

// passes emits the test for the fast version, and returns the number of the last round too.
func (t *tightener) passes(p *tableLoop) (ok, last *ir.Value) {
	ok, last = p.holdThroughout(t.Rewriter, p.conditions, p.most)
	for _, round := range []*ir.Value{t.I64(0), last} {
		at := p.inRound(t.Rewriter, round)
		for _, branch := range p.loop.Regions[0].Instrs {
			for _, load := range p.early[branch] {
				ok = t.Op(ir.And, ok, t.Op(ir.ULt, at(load.Args[1]), t.I64(max(0, load.Args[0].Def.Imm-load.AccessType().Size()+1))))
			}
		}
	}
	if first := p.loop.Args[p.counter]; p.ragged && len(p.hoisted) == 0 && first.Range.FitsSigned(32) {
		// A lane whose row is empty reads nothing, and must not hold the others back.
		bound := p.inRound(t.Rewriter, t.I64(0))(p.Bound)
		ok = t.Op(ir.Or, ok, t.Op(ir.And, t.Op(ir.SLt, last, t.I64(0)), t.Op(ir.ULt, t.Op(ir.Add, bound, t.I64(maxLinear)), t.I64(2*maxLinear))))
	}
	return ok, last
}

func (t *tightener) versions(p *tableLoop) {
	t.Tell(p.loop, "checks and gathers leave a recurrence over a local array")
	ok, last := t.passes(p)
	t.Bind(p.loop.Results, t.If(t.Op(ir.Any, t.Op(ir.Not, ok)), func(*ir.Instr) []*ir.Value {
		t.Rare(ir.InLanes)
		t.Copy(p.loop)
		return t.Values(p.loop.Results)
	}, func(*ir.Instr) []*ir.Value {
		for _, load := range p.hoisted {
			loadAt(t.Rewriter, load, p.inRound(t.Rewriter, t.I64(0)))
		}
		if len(p.copied) > 0 {
			t.fill(p, last)
		}
		t.tight = p
		t.Copy(p.loop)
		t.tight = nil
		return t.Values(p.loop.Results)
	})...)
}

func (t *tightener) fill(p *tableLoop, last *ir.Value) {
	t.If(p.filled.Get(), nil, ir.Do(func() {
		t.Rare(ir.InLanes)
		for i, load := range p.copied {
			p.copyRounds(t.Rewriter, load, p.buffers[i], t.I64(0), t.Op(ir.SMin, t.Op(ir.Add, last, t.I64(1)), t.I64(p.most)))
		}
	}))
	p.filled.Set(t.Bool(true))
}
