package cpu

import (
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

const (
	// callWork is the instructions of a call, apart from the values that cross it.
	callWork = 10
	// A call is negligible beside so many times its work.
	negligible = 64
	// A bound above manyTrips says nothing. Such a loop may be that of a row's edge, and have only fewTrips.
	manyTrips, fewTrips = 64, 3
)

// isFreeCut reports whether a call would be lost in the work of a run of instructions, or in that of the loop around it, which may be nil.
func (c *outliner) isFreeCut(run []*ir.Instr, around *ir.Instr) bool {
	call := callWork + int64(len(analysis.LiveIn(run)))
	for _, in := range run {
		for _, v := range in.Results {
			if c.lastUse[v.ID] > run[len(run)-1].ID {
				call++
			}
		}
	}
	work := sureWork(run)
	return work >= negligible*call || work >= negligible/4*call && (around == nil || sureWork(around.Regions[0].Instrs) >= negligible*call)
}

// sureWork guesses the instructions that run if each branch takes its shorter way.
func sureWork(instrs []*ir.Instr) (work int64) {
	for _, in := range instrs {
		_, _, isGuard := in.Guard()
		switch work++; {
		case in.Op == ir.Loop:
			trips, known := analysis.GuessTrips(in)
			if !known || trips > manyTrips {
				trips = fewTrips
			}
			work += min(trips, manyTrips/4) * sureWork(in.Regions[0].Instrs) // it may leave early
		case in.Op == ir.Block:
			work += sureWork(in.Regions[0].Instrs)
		case in.Op == ir.If && !isGuard:
			work += min(sureWork(in.Regions[0].Instrs), sureWork(in.Regions[1].Instrs))
		}
	}
	return min(work, analysis.MaxWeight)
}

// maySkip reports whether what follows an instruction may well not run.
func maySkip(in *ir.Instr) bool {
	exit, _, isGuard := in.Guard()
	return isGuard && exit.Last().Op == ir.Break
}
