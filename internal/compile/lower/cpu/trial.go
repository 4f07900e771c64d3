package cpu

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/target"
)

// TryTables fills a table on assumptions that make it fast, and starts again as it was written if one fails. They are
// that integers stay within 8, 16 or 32 bits, that floats are neither NaN nor -0, and that no linear index is out of bounds:
//
//	row = local #512                        row = local #128; loop { x = min(i16 ...); most = max(most, x); store row, x }
//	loop { x = min(...); store row, x }  =>  if any most > 16383 { as before }
//
// Where the table is most of an iteration, each form gets a span with the lanes that suit it, which takes over where the last
// gave up. The first wrong value ends a form's trials in a For. It gives up if the code writes anything but its own variables meanwhile.
func TryTables(u *pass.Unit) {
	t := trier{trials: map[*ir.Instr]*trial{}}
	for _, task := range u.Fn.Body.Find(isTask) {
		for _, span := range task.Regions[0].Find(hasVariables) {
			if t.nesting == nil {
				t.nesting = analysis.NestingOf(u.Fn)
			}
			if body := span.Regions[0]; body.Has(ir.Loop) && body.Size() <= maxTrial {
				t.plan(span, u.ISA)
			}
		}
	}
	if len(t.trials) == 0 {
		return
	}
	t.Unit, t.Rewriter = u, ir.NewRewriter(u.Fn)
	t.Visit = t.visit
	u.Rewrite(t.Rewriter)
	opt.Mem2Reg(u)
}

type trier struct {
	*pass.Unit
	*ir.Rewriter
	nesting *analysis.Nesting
	trials  map[*ir.Instr]*trial // by their span, and by each of their instructions
	// failed is the place in the frame of a word for each form, which threads set. They may race, since either value is right. A zero follows.
	failed int64
}

// trial is the instructions of a region from a variable's declaration to the last use of any that they declare.
type trial struct {
	code *ir.Region
	used []*ir.Value // after it
	// forms are tried in order. One without members only settles checks, and reorders extremes of integers.
	forms  []*analysis.Table
	chains analysis.Chains
	*analysis.Divergence
	// alone tells that the span does little else, and nothing before it that cannot be done again.
	alone   bool
	settled map[*ir.Instr]*settledLoop
	// gathers tells that more lanes would be slower.
	gathers bool
}

const (
	maxForms = 2
	// maxTrial bounds the code that is analysed, and compiled more than once.
	maxTrial = 600
	// maxAround is the most instructions around a trial that is alone.
	maxAround = 120
)

func (t *trier) plan(span *ir.Instr, level target.Level) {
	body, found := span.Regions[0], t.survey(span.Regions[0])
	for _, a := range found {
		a.Divergence, a.chains = analysis.DivergenceOf(span), analysis.ChainsOf(body)
		a.alone = len(found) == 1 && a.isAlone(span)
		if a.forms = analysis.TablesOf(a.code, t.nesting, a.chains); len(a.forms) > 0 && a.forms[0].Bits == 0 && level == target.ARM64 {
			a.forms = nil // NEON's minimum is Go's
		}
		if a.planLoops(); len(a.forms) > 1 && (!a.alone || a.gathers) {
			a.forms = a.forms[1:]
		}
		if len(a.forms) == 0 && a.alone && !a.gathers && a.code.Contains(isVersioned) {
			a.forms = []*analysis.Table{{}}
		}
		if len(a.forms) > 0 {
			t.trials[span] = a
			for _, in := range a.code.Instrs {
				t.trials[in] = a
			}
		}
	}
}

// isVersioned reports whether an instruction chooses between the general version of a loop and the fast one.
func isVersioned(in *ir.Instr) bool {
	return in.Op == ir.If && in.Args[0].Op() == ir.Any && in.Regions[0].IsRare()
}

func (t *trier) survey(r *ir.Region) (found []*trial) {
	for i := 0; i < len(r.Instrs); i++ {
		if a := trialAt(r.Instrs[i:]); a != nil {
			found = append(found, a)
			i += len(a.code.Instrs) - 1
			continue
		}
		for _, inner := range r.Instrs[i].Regions {
			found = append(found, t.survey(inner)...)
		}
	}
	return found
}

func trialAt(instrs []*ir.Instr) *trial {
	if instrs[0].Op != ir.Local {
		return nil
	}
	for end := 1; end < len(instrs); end++ {
		a := &trial{code: &ir.Region{Instrs: instrs[:end]}}
		a.used = slices.DeleteFunc(analysis.LiveIn(instrs[end:]), func(v *ir.Value) bool { return !slices.Contains(a.code.Instrs, v.Def) })
		if slices.ContainsFunc(a.used, func(v *ir.Value) bool { return v.Type.IsPtr() }) {
			continue
		}
		if a.code.Has(ir.Loop) && canRepeat(a.code, nil) {
			return a
		}
		break
	}
	return nil
}

// iteration returns the construct that holds all of an iteration: a span, or the block that a return leaves.
func iteration(span *ir.Instr) *ir.Instr {
	if body := span.Regions[0].Instrs; len(body) == 2 && body[0].Op == ir.Block && len(body[0].Results) == 0 && body[1].Op == ir.Break {
		return body[0]
	}
	return span
}

func (a *trial) isAlone(span *ir.Instr) bool {
	body := iteration(span).Regions[0]
	start := slices.Index(body.Instrs, a.code.Instrs[0])
	if start < 0 || span.Flags != 0 || body.Size()-a.code.Size() > maxAround {
		return false
	}
	before, after := &ir.Region{Instrs: body.Instrs[:start]}, &ir.Region{Instrs: body.Instrs[start+len(a.code.Instrs):]}
	// A sum of floats depends on the lanes, which must not depend on another thread's failure.
	return canRepeat(before, iteration(span)) && !before.Has(ir.Loop) && !after.Contains(func(in *ir.Instr) bool {
		return in.Op == ir.Loop || (in.Op == ir.Accumulate || in.Op == ir.Update || in.Op == ir.Reduce) && in.Args[len(in.Args)-1].Type.IsFloat()
	})
}

// canRepeat reports whether some instructions change nothing but their own variables, and leave only by their end or for exit.
func canRepeat(r *ir.Region, exit *ir.Instr) bool {
	own, aliasing := map[*ir.Instr]bool{exit: true}, analysis.AliasingOf(r)
	return !r.Contains(func(in *ir.Instr) bool {
		own[in] = true
		switch in.Op {
		case ir.Break:
			return !own[in.Target]
		case ir.Store:
			return !in.Args[0].IsLocal() || !own[in.Args[0].Def] || aliasing.Escapes(in.Args[0])
		case ir.Local, ir.Load, ir.Check, ir.If, ir.Block, ir.Loop, ir.Continue, ir.Unreachable, ir.Rare:
			return false
		}
		return !in.Op.IsPure()
	})
}

func (t *trier) visit(in *ir.Instr) bool {
	switch a := t.trials[in]; {
	case isTask(in) && in.Regions[0].Contains(func(in *ir.Instr) bool { return t.trials[in] != nil }):
		t.failed = t.ReserveFrame(8 * (maxForms + 1))
		for word := range int64(maxForms + 1) {
			t.Store(t.Root(ir.Frame, 0), t.I64(t.failed+8*word), t.I64(0))
		}
		return false
	case a == nil:
		return false
	case isSpan(in) && a.alone:
		t.inSpans(in, a)
	case isSpan(in):
		lanes := in.Imm
		if bits := a.forms[0].Bits; bits > 0 && in.Flags == 0 {
			lanes = fitting(in, min(max(lanes, int64(8*t.ISA.VectorBytes()/bits)), 2*lanes))
		}
		t.span(in, t.Value(in.Args[0]), lanes, in.Flags, func(*ir.Instr) { t.Region(in.Regions[0]) })
	case in == a.code.Instrs[0]:
		t.inPlace(a)
	}
	return true
}

func (t *trier) span(old *ir.Instr, lo *ir.Value, lanes int64, flags ir.Flags, body func(self *ir.Instr)) {
	t.Span(lo, t.Value(old.Args[1]), lanes, flags, func(self *ir.Instr, i *ir.Value) {
		t.Inherit(i, old.Params[0].Range)
		t.Bind(old.Params, i)
		t.Retarget(old, self)
		body(self)
	})
}

// fitting halves the lanes, down to a span's own, while they are more than its range or its variables allow.
func fitting(span *ir.Instr, lanes int64) int64 {
	var memory int64
	for _, local := range span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Local }) {
		memory += local.Imm
	}
	for lanes > span.Imm && (lanes/2 > span.Params[0].Range.Max || lanes*memory > maxLaneMemory) {
		lanes /= 2
	}
	return lanes
}

// maxLanes is as many as the bits of a mask can tell.
const maxLanes = 64

// lanes returns those for which the busiest loop has work while it waits for the round before.
func (a *trial) lanes(span *ir.Instr, form *analysis.Table, level target.Level) int64 {
	var busiest *ir.Instr
	var most, cell, work int64
	analysis.WalkWeighted(a.code, 1, func(in *ir.Instr, weight int64) {
		if analysis.IsInnermost(in) && weight*int64(in.Regions[0].Size()) > most {
			busiest, most = in, weight*int64(in.Regions[0].Size())
		}
	})
	if cell = int64(form.Bits / 8); busiest == nil {
		return span.Imm
	}
	busiest.Regions[0].Walk(func(in *ir.Instr) {
		if form.Bits == 0 && in.Op.Accesses() && a.Interleaved[in.Args[0]] {
			cell = max(cell, in.AccessType().Size())
		} else if in.Op.IsPure() && a.Of(in.Result()).Varying && in.Op != ir.FLt {
			work += min(1, analysis.ScalarCost(in))
		}
	})
	lanes, units := int64(level.VectorBytes())/max(cell, 1), int64(3)
	if a.gathers {
		return max(span.Imm, min(lanes, 2*span.Imm))
	}
	if level.HasMasks() {
		units = 2
	}
	// Half as much again, since the processor does not always start the right instruction first.
	for registers := int64(1); registers < 4 && 2*registers*work < 3*units*a.chains.Latency(busiest); registers *= 2 {
		lanes *= 2
	}
	return max(span.Imm, min(lanes, maxLanes))
}

// unlessFailed emits code that runs until a form has failed, and hands it what notes that.
func (t *trier) unlessFailed(form int, code func(self *ir.Instr, fail func())) {
	frame, word := t.Root(ir.Frame, 0), t.I64(t.failed+8*int64(form))
	t.If(t.IsZero(t.Load(ir.I64, frame, word, ir.Volatile)), func(self *ir.Instr) []*ir.Value {
		code(self, func() { t.Store(frame, word, t.I64(1)) })
		return nil
	}, nil)
}

func (t *trier) attempt(a *trial, form *analysis.Table, exit *ir.Instr, fail func()) (wrong *ir.Value, results []*ir.Value) {
	switch first := a.code.Instrs[0]; {
	case form.Bits > 0:
		t.Tell(first, fmt.Sprintf("local array tried in %d bits first", form.Bits))
	case len(form.Members) > 0:
		t.Tell(first, "local array tried without NaN and -0 first")
	}
	defer func(visit func(*ir.Instr) bool) { t.Visit = visit }(t.Visit)
	n := attempt{Rewriter: t.Rewriter, trial: a, Table: form, nesting: t.nesting, exit: exit, fail: fail}
	if t.ISA.HasMasks() && form.Bits > 0 {
		n.zero = t.Load(ir.IntType(form.Bits), t.Root(ir.Frame, 0), t.I64(t.failed+8*maxForms), 0)
	}
	return n.emit()
}

func (t *trier) inPlace(a *trial) {
	defer func() { t.Visit = t.visit }()
	t.Bind(a.used, t.Block(func(self *ir.Instr) []*ir.Value {
		t.unlessFailed(0, func(arm *ir.Instr, fail func()) {
			wrong, results := t.attempt(a, a.forms[0], arm, fail)
			t.BreakUnless(t.Op(ir.Any, wrong), self, results...)
			fail()
		})
		t.Visit = nil
		t.Region(a.code)
		return t.Values(a.used)
	})...)
}

func (t *trier) inSpans(span *ir.Instr, a *trial) {
	defer func() { t.Visit = t.visit }()
	t.Visit = nil
	body, hi := iteration(span).Regions[0].Instrs, t.Value(span.Args[1])
	start := slices.Index(body, a.code.Instrs[0])
	next, flags := t.Variable(t.Value(span.Args[0])), ir.Planned
	for number, form := range a.forms {
		t.unlessFailed(number, func(_ *ir.Instr, fail func()) {
			lo := next.Get()
			next.Set(hi)
			t.span(span, lo, fitting(span, a.lanes(span, form, t.ISA)), flags, func(self *ir.Instr) {
				t.BreakUnless(t.Op(ir.Eq, next.Get(), hi), self)
				t.Retarget(iteration(span), self)
				t.Region(&ir.Region{Instrs: body[:start]})
				outcome := t.Block(func(whole *ir.Instr) []*ir.Value {
					t.Block(func(exit *ir.Instr) []*ir.Value {
						wrong, results := t.attempt(a, form, exit, fail)
						t.BreakUnless(t.Op(ir.Any, wrong), whole, append(results, t.Bool(false))...)
						fail()
						return nil
					})
					var nothing []*ir.Value
					for _, v := range a.used {
						nothing = append(nothing, t.Zero(v.Type))
					}
					return append(nothing, t.Bool(true))
				})
				if t.Dead() {
					return
				}
				// All lanes stop if one does, and the first of them is where the next form starts.
				t.If(t.Op(ir.Any, outcome[len(a.used)]), ir.Do(func() {
					next.Set(t.Value(span.Params[0]))
					t.Break(self)
				}), nil)
				t.Bind(a.used, outcome[:len(a.used)]...)
				t.Region(&ir.Region{Instrs: body[start+len(a.code.Instrs):]})
			})
		})
		flags = ir.Edge
	}
	lanes := span.Imm
	if len(a.forms) > 1 && !a.code.Contains(func(in *ir.Instr) bool { return in.Op == ir.Loop && a.Masked[in] }) {
		// What suits bytes hardly ever outgrows 16 bits. Only a fault is left, which needs no lanes and no fast version.
		lanes, t.Visit = 1, func(in *ir.Instr) bool {
			if isVersioned(in) {
				t.Bind(in.Results, t.Block(t.Arm(in, 0))...)
			}
			return isVersioned(in) || in.Op == ir.Rare
		}
	}
	t.span(span, next.Get(), lanes, ir.Edge, func(*ir.Instr) { t.Region(span.Regions[0]) })
}
