package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Work is counted as by ScalarCost. Where every load misses the caches it takes some hundred times longer.
const (
	// A loop that does no more than shortWork in all, about 30 µs, does not poll.
	shortWork = 1 << 18
	// A strip has stripWork in it, unless that makes fewer than shortestStrip rounds.
	stripWork     = 1 << 16
	shortestStrip = 16
)

// LoopSurvey tells which loops could run for so long that they must look for cancellation.
type LoopSurvey struct {
	Polling map[*ir.Instr]bool   // loops
	Strips  map[*ir.Instr]*Strip // by the loop, and by its guard
}

// SurveyLoops bounds the work of each loop.
func SurveyLoops(f *ir.Func) LoopSurvey {
	p := LoopSurvey{map[*ir.Instr]bool{}, map[*ir.Instr]*Strip{}}
	p.survey(f.Body)
	return p
}

// survey chooses the loops that poll, and returns the most work that r does without a poll.
func (p LoopSurvey) survey(r *ir.Region) (work int64) {
	for _, in := range r.Instrs {
		own := ScalarCost(in)
		if in.Op.IsIndexed() {
			own *= int64(in.Args[len(in.Args)-1].Type.Lanes)
		}
		for _, inner := range in.Regions {
			own += p.survey(inner)
		}
		switch {
		case in.Op == ir.Task, in.Op == ir.For, in.Op == ir.Call:
			own = shortWork
		case in.Op == ir.Loop && in.Regions[0].Last().Op == ir.Continue:
			own = p.surveyLoop(in, min(own, shortWork))
		}
		work += own
	}
	return work
}

func (p LoopSurvey) surveyLoop(loop *ir.Instr, round int64) (work int64) {
	switch rounds, ok := mostRounds(loop); {
	case ok && (rounds <= shortWork/round || loop.Flags&ir.Brief != 0):
		return min(rounds, shortWork) * round
	case loop.Flags&ir.Brief != 0:
		return guessedTrips * round
	}
	p.Polling[loop] = true
	if rounds := stripWork / round; rounds >= shortestStrip {
		if s := findStrip(loop, rounds); s != nil {
			p.Strips[loop], p.Strips[s.Guard] = s, s
			return stripWork
		}
	}
	return round
}

// maxStep keeps the length of a strip within 32 bits.
const maxStep = 1 << 14

// Strip is a guard that compares a counter with a bound which the loop does not change.
type Strip struct {
	Guard          *ir.Instr
	Less           ir.Op // SLt or ULt
	Counter, Bound *ir.Value
	Inclusive      bool  // the counter may equal the bound and stay
	Param          int   // the counter is this parameter, plus a constant
	Length         int64 // how far the counter moves in one strip; negative if it counts down

	End *ir.Value // of the strip, in the new loop
}

func findStrip(loop *ir.Instr, rounds int64) *Strip {
	inside := loop.Inside()
	for _, guard := range loop.Regions[0].Instrs {
		_, stay, ok := guard.Guard()
		if !ok {
			continue
		}
		test := guard.Args[0]
		if test.Op() == ir.Not {
			test, stay = test.Arg(0), !stay
		}
		if test.Op() != ir.SLt && test.Op() != ir.ULt || test.Arg(0).Type.Bits() < 32 {
			continue
		}
		for side, counter := range test.Def.Args {
			from, _ := counter.SplitConst()
			i, bound, up := slices.Index(loop.Params, from), test.Arg(1-side), stay == (side == 0)
			if i < 0 || inside(bound) {
				continue
			}
			if step, _ := loop.Step(i); step != 0 && -maxStep <= step && step <= maxStep && up == (step > 0) {
				return &Strip{Guard: guard, Less: test.Op(), Counter: counter, Bound: bound, Inclusive: !stay, Param: i, Length: rounds * step}
			}
		}
	}
	return nil
}
