package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Seek skips, a few vectors at a time, the rounds of a search that do nothing:
//
//	loop i < n { if a[i] == x { ...; break } }
//	=>  loop i += 64 { span -> k { found |= a[i+k] == x }; if found { break } }; loop from i { as before }
//
// It reads past the round that leaves, but only where all the loop's checks pass, and so within its slices.
func Seek(u *pass.Unit) {
	searches, spans := map[*ir.Instr]*seeking{}, map[*ir.Instr]bool{}
	var survey func(r *ir.Region, span *ir.Instr)
	survey = func(r *ir.Region, span *ir.Instr) {
		for _, in := range r.Instrs {
			// Lanes across the For suit a search unless each has a row of its own.
			if s := asSeeking(in); s != nil && (span == nil || span.Imm == 1 || irregular(in, analysis.DivergenceOf(span)) > 0) {
				searches[in], spans[span] = s, true
			}
			for _, inner := range in.Regions {
				if isUsualSpan(in) && len(inner.Find(isLoop)) == 1 {
					survey(inner, in)
				} else if !isSpan(in) && !inner.IsRare() {
					survey(inner, span)
				}
			}
		}
	}
	if survey(u.Fn.Body, nil); len(searches) == 0 {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch s := searches[in]; {
		case s != nil:
			u.Tell(in, "search skips whole vectors")
			first := []*ir.Value{r.Op(ir.Add, r.Value(in.Args[0]), s.skip(r, 2*int64(u.ISA.VectorBytes())))}
			r.Bind(in.Results, r.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
				r.BindParams(in, params)
				return r.Arm(in, 0)(self)
			})...)
		case spans[in]:
			copyWithLanes(r, in, 1)
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
}

// seeking is a loop whose rounds only compute, until one meets a condition.
type seeking struct {
	foreseenLoop
	conditions []*ir.Value // of its checks
	work       []*ir.Instr
	exits      []*ir.Instr
	widest     int64
}

func asSeeking(loop *ir.Instr) *seeking {
	if loop.Op != ir.Loop || len(loop.Params) != 1 || loop.Params[0].Type != ir.I64 || loop.Regions[0].Has(ir.Loop) {
		return nil
	}
	c, ok := loop.Induction(0)
	body := loop.Regions[0].Instrs
	if trips, known := analysis.MaxTrips(loop); !ok || c.Step != 1 || known && trips < maxLanes || len(body) > lightBody {
		return nil
	}
	s := &seeking{foreseenLoop: foreseenLoop{countedLoop{loop, 0, c}, analysis.RoundsOf(loop)}}
	for _, in := range body[:len(body)-1] {
		_, _, isGuard := in.Guard()
		switch {
		case in == c.Guard:
			if test := in.Args[0]; len(s.exits)+len(s.conditions) > 0 || s.widest > 0 || test.Op() != ir.SLt && (test.Op() != ir.Not || test.Arg(0).Op() != ir.SLt) {
				return nil
			}
		case isGuard:
			s.exits = append(s.exits, in)
		case in.Op == ir.Check && s.settles(in.Args[0]):
			s.conditions = append(s.conditions, in.Args[0])
		case in.Op == ir.Load && len(s.exits) == 0 && s.readsAhead(in):
			s.work, s.widest = append(s.work, in), max(s.widest, in.AccessType().Size())
		case in.Op.IsPure() && in.Op != ir.Any:
			s.work = append(s.work, in)
		default:
			return nil
		}
	}
	if s.Of(c.Bound) != analysis.Uniform || len(s.exits) == 0 || s.widest == 0 ||
		slices.ContainsFunc(s.exits, func(in *ir.Instr) bool { return s.Foresees(in.Args[0]) }) {
		return nil
	}
	return s
}

// readsAhead reports whether a load is cheap in lanes, and is safe in any round whose checks pass.
func (s *seeking) readsAhead(load *ir.Instr) bool {
	root, step := load.Args[0], s.addressOf(load)
	isChecked := (root.Op() == ir.Load || root.Param) && root.Def.Flags&ir.Checked != 0
	return load.Flags&(ir.Volatile|ir.Sought) == 0 && (step == analysis.Uniform || isChecked && !step.Varying &&
		max(step.Stride, -step.Stride) <= 4*load.AccessType().Size())
}

// skip returns a number of rounds in which the loop does not end.
func (s *seeking) skip(r *ir.Rewriter, bytes int64) *ir.Value {
	lanes := min(bytes/s.widest, maxLanes)
	safe, last := s.holdThroughout(r, s.conditions, maxLinear)
	end := r.Op(ir.Select, safe, r.Op(ir.Add, last, r.I64(2-lanes)), r.I64(0))
	return r.Loop([]*ir.Value{r.I64(0)}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		done := params[0]
		r.BreakUnless(r.Op(ir.SLt, done, end), self, done)
		found := r.Variable(r.Bool(false))
		r.Span(r.I64(0), r.I64(lanes), lanes, ir.Whole|ir.Brief, func(_ *ir.Instr, lane *ir.Value) {
			r.Bind(s.loop.Params, r.Op(ir.Add, r.Op(ir.Add, r.Value(s.loop.Args[0]), done), lane))
			r.Region(&ir.Region{Instrs: s.work})
			leaves := r.Bool(false)
			for _, exit := range s.exits {
				_, stay, _ := exit.Guard()
				leaves = r.Op(ir.Or, leaves, r.Op(ir.Xor, r.Value(exit.Args[0]), r.Bool(stay)))
			}
			r.If(r.Op(ir.Any, leaves), ir.Do(func() { found.Set(r.Bool(true)) }), nil)
		})
		r.BreakUnless(r.Op(ir.Not, found.Get()), self, done)
		return []*ir.Value{r.Op(ir.Add, done, r.I64(lanes))}
	})[0]
}
