package analysis

import "github.com/kiln/kiln/internal/compile/ir"

// AfterFirst returns how often each instruction runs in an iteration, and which can run at or after one that matches.
func AfterFirst(loop *ir.Instr, matches func(*ir.Instr) bool) (weights map[*ir.Instr]int64, late map[*ir.Instr]bool) {
	weights, late = map[*ir.Instr]int64{}, map[*ir.Instr]bool{}
	started := false
	WalkWeighted(loop.Regions[0], 1, func(in *ir.Instr, weight int64) {
		started = started || matches(in) || in.Op == ir.Loop && in.Regions[0].Contains(matches)
		weights[in], late[in] = weight, started
	})
	return weights, late
}

// InLongLoops returns the instructions of a For that an iteration may run very often.
func InLongLoops(loop *ir.Instr) map[*ir.Instr]bool {
	const long = 256
	found := map[*ir.Instr]bool{}
	loop.Regions[0].Walk(func(inner *ir.Instr) {
		if inner.Op != ir.Loop || found[inner] {
			return
		}
		if trips, known := MaxTrips(inner); !known || trips > long {
			inner.Regions[0].Walk(func(in *ir.Instr) { found[in] = true })
		}
	})
	return found
}

// Guesses of how often code runs.
const (
	guessedTrips = 32
	MaxWeight    = 1 << 24
)

// WalkWeighted visits each instruction with a guess of how often it runs, which in a rare arm is never.
func WalkWeighted(r *ir.Region, weight int64, visit func(in *ir.Instr, weight int64)) {
	if r.IsRare() {
		weight = 0
	}
	for _, in := range r.Instrs {
		visit(in, weight)
		inside := weight
		if in.Op == ir.Loop || in.Op == ir.Span {
			trips, _ := GuessTrips(in)
			inside = min(weight*trips, MaxWeight)
		}
		for _, inner := range in.Regions {
			WalkWeighted(inner, inside, visit)
		}
	}
}

// GuessTrips returns how often a loop, or a span inside another, runs its body.
func GuessTrips(in *ir.Instr) (trips int64, known bool) {
	if in.Op == ir.Loop {
		trips, known = MaxTrips(in)
	} else if hi := in.Args[1]; hi.Range.Max < MaxWeight {
		trips, known = hi.Range.Max, true
	}
	if !known {
		trips = guessedTrips
	}
	if in.Op == ir.Span && in.Flags&ir.Edge != 0 {
		trips = 1
	} else if in.Op == ir.Span {
		trips = trips * 2 / in.Imm
	}
	return min(max(trips, 1), MaxWeight), known
}

// ScalarCost counts an instruction in simple ones, without what its regions hold.
func ScalarCost(in *ir.Instr) int64 {
	switch in.Op {
	case ir.SDiv, ir.UDiv, ir.SRem, ir.URem:
		if in.Args[1].IsConst() {
			return 4
		}
		return 30
	case ir.FDiv, ir.Sqrt:
		return 10
	case ir.FMin, ir.FMax, ir.Update, ir.If:
		return 3
	case ir.Atomic, ir.Reduce, ir.CAS, ir.Call:
		return 60
	case ir.Load, ir.Store, ir.FAdd, ir.FSub, ir.FMul:
		return 2
	case ir.Break, ir.Block, ir.Local, ir.Trunc, ir.SExt, ir.ZExt:
		return 0
	}
	return 1
}

// UsuallyContains is Contains, but looks into no rare arm. Nothing in one waits for another lane.
func UsuallyContains(r *ir.Region, match func(*ir.Instr) bool) (found bool) {
	WalkWeighted(r, 1, func(in *ir.Instr, weight int64) { found = found || weight > 0 && match(in) })
	return found
}

// Ends reports whether a loop is sure to end. One that may not must hang, as it does in Go.
func Ends(in *ir.Instr) bool {
	for i := range in.Params {
		if c, ok := in.Induction(i); ok && !c.Inclusive && (c.Step == 1 || c.Step == -1) {
			return true
		}
	}
	return false
}
