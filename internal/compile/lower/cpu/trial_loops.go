package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// settledLoop is an outer loop of a trial. The trial gives up unless its conditions hold in all
// rounds, so the loads along each lane's row are safe to make early, and are copied a tile at a time.
type settledLoop struct {
	foreseenLoop
	conditions []*ir.Value
	staged     []*ir.Instr
}

// stagedRounds is a whole number of blocks, of any type.
const stagedRounds = 64

func (a *trial) planLoops() {
	a.settled = map[*ir.Instr]*settledLoop{}
	staged := map[*ir.Instr]bool{}
	analysis.WalkWeighted(a.code, 1, func(loop *ir.Instr, weight int64) {
		if loop.Op != ir.Loop || weight == 0 {
			return
		}
		if f, ok := foresee(loop); ok && !analysis.IsInnermost(loop) {
			s := &settledLoop{foreseenLoop: f}
			// A round that another could keep from running may have no right to its load.
			own := map[*ir.Instr]bool{loop: true}
			leaves := loop.Regions[0].Contains(func(in *ir.Instr) bool {
				own[in] = true
				return in.Op == ir.Break && !own[in.Target]
			})
			s.survey(f.afterGuard(), a.Divergence, !leaves && a.Of(loop.Params[f.counter]) == analysis.Uniform)
			if len(s.conditions)+len(s.staged) > 0 {
				a.settled[loop] = s
			}
			for _, load := range s.staged {
				staged[load] = true
			}
		}
	})
	analysis.WalkWeighted(a.code, 1, func(in *ir.Instr, weight int64) {
		a.gathers = a.gathers || weight > stagedRounds*2 && in.Op.Accesses() && !staged[in] && isIrregular(in, a.Divergence)
	})
}

// assumptions returns what a check or a choice of versions needs to be true.
func assumptions(in *ir.Instr) (conditions []*ir.Value) {
	if in.Op == ir.Check {
		return in.Args[:1]
	}
	if fails := in.Args[0].Arg(0); fails.Op() == ir.Not {
		conditions = append(conditions, fails.Arg(0))
	}
	for i := 0; i < len(conditions); {
		if all := conditions[i]; all.Op() == ir.And && len(conditions) < maxTrial {
			conditions = slices.Replace(conditions, i, i+1, all.Def.Args...)
		} else {
			i++
		}
	}
	return conditions
}

// survey goes through what each round runs. certain tells that nothing so far could keep a round from the rest.
func (s *settledLoop) survey(instrs []*ir.Instr, d *analysis.Divergence, certain bool) bool {
	for _, in := range instrs {
		switch {
		case in.Op == ir.Check, isVersioned(in):
			conditions := assumptions(in)
			certain = certain && len(conditions) > 0
			for _, cond := range conditions {
				if !s.settles(cond) {
					certain = certain && !s.mayGuardRow(cond)
				} else if !slices.Contains(s.conditions, cond) {
					s.conditions = append(s.conditions, cond)
				}
			}
			if in.Op == ir.If {
				certain = s.survey(in.Regions[1].Instrs, d, certain)
			}
		case in.Op == ir.Load:
			if certain && in.Flags&ir.Volatile == 0 && !in.Args[0].IsLocal() && s.addressOf(in).Stride == in.AccessType().Size() && isIrregular(in, d) {
				s.staged = append(s.staged, in)
			}
		case slices.ContainsFunc(in.Regions, func(r *ir.Region) bool { return r.Has(ir.Check) || r.Has(ir.Unreachable) }):
			certain = false
		}
	}
	return certain
}

// mayGuardRow is false for a test of bounds that involves no counter, and so says nothing of an address that one moves.
func (s *settledLoop) mayGuardRow(cond *ir.Value) bool {
	inside, budget := s.loop.Inside(), 32
	var counts func(v *ir.Value) bool
	counts = func(v *ir.Value) bool {
		budget--
		return inside(v) && (budget < 0 || s.Of(v).Stride != 0 || v.Op().IsPure() && slices.ContainsFunc(v.Def.Args, counts))
	}
	index, _ := boundsOf(cond)
	if cond.Op() == ir.SLt && cond.Arg(0).IsInt(-1) {
		index = cond.Arg(1)
	}
	return index == nil || counts(cond)
}

// settle emits a loop after the test of its conditions.
func (n *attempt) settle(s *settledLoop) {
	ok, last := s.holdThroughout(n.Rewriter, s.conditions, maxWalk)
	first, bound := n.Value(s.loop.Args[s.counter]), s.inRound(n.Rewriter, n.I64(0))(s.Bound)
	if s.Step < 0 {
		first, bound = bound, first
	}
	runs := n.Op(ir.SLt, first, bound)
	if s.Inclusive {
		runs = n.Op(ir.Not, n.Op(ir.SLt, bound, first))
	}
	n.giveUpIf(n.Op(ir.And, runs, n.Op(ir.Not, ok)))
	for _, cond := range s.conditions {
		n.holding[cond]++
		defer func() { n.holding[cond]-- }()
	}
	for _, load := range s.staged {
		tile := n.Root(ir.Local, stagedRounds*load.AccessType().Size())
		n.staged[load] = func() *ir.Value {
			round := s.round(n.Rewriter, n.Value(s.loop.Params[s.counter]))
			place := n.Op(ir.And, round, n.I64(stagedRounds-1))
			n.If(n.IsZero(place), ir.Do(func() {
				n.Rare(ir.InLanes)
				s.copyRounds(n.Rewriter, load, tile, round, n.Op(ir.Add, n.Op(ir.UMin, n.Op(ir.Sub, last, round), n.I64(stagedRounds-1)), n.I64(1)))
			}), nil)
			return n.Load(load.AccessType(), tile, n.Op(ir.Mul, place, n.I64(load.AccessType().Size())), 0)
		}
	}
	n.Copy(s.loop)
}

func (n *attempt) giveUpIf(cond *ir.Value) {
	if !cond.IsFalse() {
		n.BreakUnless(n.Op(ir.Not, n.Op(ir.Any, cond)), n.exit)
	}
}

// fastVersion emits that alone, since the general one is compiled without assumptions.
func (n *attempt) fastVersion(in *ir.Instr) {
	fails, conditions := n.Value(in.Args[0].Arg(0)), assumptions(in)
	if len(conditions) > 0 {
		fails = n.Bool(false)
	}
	for _, cond := range conditions {
		if n.holding[cond] == 0 {
			fails = n.Op(ir.Or, fails, n.Op(ir.Not, n.Value(cond)))
		}
	}
	n.giveUpIf(fails)
	n.Bind(in.Results, n.Block(n.Arm(in, 1))...)
}
