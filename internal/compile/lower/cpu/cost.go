package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/scratch"
	"github.com/kiln/kiln/internal/target"
)

// Costs count simple scalar instructions, of which a core runs about three a cycle.
const (
	picosecondsPerCost = 120

	// maxLaneMemory keeps the variables of all lanes within the caches.
	maxLaneMemory = 1 << 20
	// LLVM's time grows faster than the number of vector registers that are in use.
	largeBody = 1500
	// A body with manyFloats operations is a chain too long for the processor to overlap with the next.
	manyFloats = 40
	// With more than fewAccesses, a body's values would not fit the registers twice over.
	fewAccesses = 8
)

// lanesFor chooses how many iterations of a body run together, from the types that vary
// in it and its last index. chained tells that each vector waits long for the one before.
func lanesFor(level target.Level, body *ir.Region, d *analysis.Divergence, last int64, chained bool) int64 {
	var memory, size, accesses, widestAccess, values, floats, wide int64
	loops, waits, pixels, structs, first := false, false, false, false, map[analysis.Location]int64{}
	analysis.WalkWeighted(body, 1, func(in *ir.Instr, weight int64) {
		size += min(weight, 1)
		switch {
		case weight == 0:
		case in.Op == ir.Local:
			memory += analysis.LaneStretch(in)
		case in.Op == ir.Loop:
			loops = true
			// A lane that waits for another lane's lock would wait for ever.
			waits = waits || analysis.UsuallyContains(in.Regions[0], analysis.Synchronises)
		case in.Op.Accesses() && d.Address(in) != analysis.Uniform:
			accesses++
			if at, ok := first[structOf(in)]; !ok {
				first[structOf(in)] = analysis.LocationOf(in).Constant
			} else if in.Op == ir.Load && at != analysis.LocationOf(in).Constant && isScattered(in.Args[1], d) {
				pixels = true // their channels are gathered as words
			}
			structs = structs || d.UsualAddress(in).Stride != in.AccessType().Size()
			widestAccess = max(widestAccess, in.AccessType().Size())
		}
		if len(in.Results) != 1 || !d.Usual(in.Result()).Varying || in.Result().Type.IsBool() {
			return
		}
		v := in.Result()
		if values += weight; v.Type.IsFloat() {
			floats += weight
		}
		if v.Type == ir.F64 || v.Type == ir.I64 && !v.Range.FitsSigned(32) {
			wide += weight
		}
	})
	if waits || body.Contains(isSpan) || body.Contains(scratch.Uses) {
		return 1
	}
	// Two registers in flight hide the latency of each. For a short body, one of AVX-512's is as good.
	lanes := int64(level.VectorBytes()) / 2
	switch narrow := floats == 0 && !loops && 0 < widestAccess && widestAccess <= 2; {
	case narrow && pixels:
		lanes = min(lanes, maxUnrolledLanes)
	case narrow && widestAccess == 1 && (!structs || !level.HasMasks()):
		lanes *= 2
	case narrow:
	case 4*wide > values, size > largeBody, accesses > fewAccesses && !loops, loops && body.Contains(func(in *ir.Instr) bool { return sumsCrowd(in, d, level) }),
		level.HasMasks() && !loops && !chained && floats < manyFloats:
		lanes /= 2
	}
	for lanes > 1 && (lanes*memory > maxLaneMemory || lanes/2 > last) {
		lanes /= 2
	}
	if lanes < 4 {
		return 1
	}
	return lanes
}

// sumsCrowd reports whether a loop carries only sums, so that its rounds overlap by themselves, and would spill with two registers for each value.
func sumsCrowd(loop *ir.Instr, d *analysis.Divergence, level target.Level) bool {
	const temporaries = 6
	if loop.Op != ir.Loop || d.Masked[loop] || loop.Regions[0].Has(ir.Loop) || len(loop.Params) > level.VectorRegisters() {
		return false
	}
	for i, param := range loop.Params {
		if _, sums := analysis.ReductionOf(loop, i); d.Of(param).Varying && !sums {
			return false
		}
	}
	live := slices.DeleteFunc(analysis.LiveIn(loop.Regions[0].Instrs), func(v *ir.Value) bool { return !d.Of(v).Varying })
	return 2*len(live)+temporaries > level.VectorRegisters()
}

// estimate is the cost of a span's body, for one iteration and for a vector of them.
type estimate struct {
	scalar, vector int64
	// unmasking is what the vector saves when all of its lanes are known to be on.
	unmasking int64
	uneven    bool
	walks     map[*ir.Instr]*walk
}

func estimateBody(body *ir.Region, d *analysis.Divergence, level target.Level, alwaysMasked bool) estimate {
	e := estimate{walks: findWalks(body, d, level)}
	walkOf := map[*ir.Instr]*walk{}
	for loop, w := range e.walks {
		walkOf[loop] = w
		loop.Regions[0].Walk(func(in *ir.Instr) { walkOf[in] = w })
	}
	shared := sharedGathers{}
	// A loop runs until its last lane leaves, which is taken to be twice as long as the average one stays.
	ragged := map[*ir.Instr]bool{}
	body.Walk(func(loop *ir.Instr) {
		if loop.Op == ir.Loop && d.Masked[loop] && !ragged[loop] {
			loop.Regions[0].Walk(func(in *ir.Instr) { ragged[in] = true })
		}
	})
	analysis.WalkWeighted(body, 1, func(in *ir.Instr, weight int64) {
		if weight > 0 && (in.Op == ir.Loop || in.Op == ir.Span) {
			_, known := analysis.GuessTrips(in)
			e.uneven = e.uneven || !known
		}
		e.uneven = e.uneven || weight > 0 && in.Op == ir.Call
		e.scalar += weight * analysis.ScalarCost(in)
		masked, unmasked := vectorCost(in, d, level, true), vectorCost(in, d, level, false)
		if shared.rides(in, d) {
			masked, unmasked = min(masked, 6), min(unmasked, 6)
		}
		if alwaysMasked {
			unmasked = masked
		}
		if w := walkOf[in]; w != nil {
			masked = w.cost(in, d, level)
			unmasked = masked
		} else if ragged[in] {
			masked, unmasked = 2*masked, 2*masked
		}
		e.vector += weight * unmasked
		e.unmasking += weight * (masked - unmasked)
	})
	return e
}

func vectorCost(in *ir.Instr, d *analysis.Divergence, level target.Level, masked bool) int64 {
	// The narrow pass brings most 64-bit integers down to 32 bits.
	registers := func(t ir.Type) int64 {
		size := t.Size()
		if t.IsInt() {
			size = min(size, 4)
		}
		return max(1, d.Lanes*size/int64(level.VectorBytes()))
	}
	cost := analysis.ScalarCost(in)
	switch {
	case in.Op == ir.Load, in.Op == ir.Store:
		return accessCost(in, d, level, masked, registers(in.AccessType()))
	case in.Op.Accesses():
		address := d.Address(in)
		if !analysis.Synchronises(in) && address == analysis.Uniform || in.Op == ir.Update && address.Stride == in.AccessType().Size() {
			return cost + 12
		}
		return d.Lanes * (cost + 9)
	case in.Op == ir.Check && d.Of(in.Args[0]) != analysis.Uniform, d.Masked[in]:
		return 6
	case in.Op == ir.Accumulate && masked && !level.HasMasks():
		return 6 * registers(in.Args[1].Type)
	case in.Op == ir.Accumulate, in.Op == ir.Contest:
		return 2 * registers(in.Args[1].Type)
	case len(in.Results) != 1 || !d.Usual(in.Result()).Varying:
		return cost
	}
	return 2 * max(cost, 1) * registers(in.Result().Type)
}

func accessCost(in *ir.Instr, d *analysis.Divergence, level target.Level, masked bool, registers int64) int64 {
	size, address := in.AccessType().Size(), d.UsualAddress(in)
	if d.Interleaved[in.Args[0]] && d.Of(in.Args[1]) == analysis.Uniform {
		return 3 * registers
	}
	members := max(address.Stride, -address.Stride) / size
	switch {
	case address == analysis.Uniform:
		return 2
	case address.Varying || address.Stride%size != 0:
	case members == 1 && masked && !hasMaskedAccess(level, size):
		return 12 + 2*registers
	case members == 1 && masked:
		return 4 * registers
	case members == 1:
		return 2 * registers
	case in.Op == ir.Load && size < 4 && isPickable(address.Stride, size) && level.HasByteShuffles():
		return (2*members + 4) * registers
	case members <= analysis.MaxInterleave && !masked:
		return 2 * members * registers
	case members <= analysis.MaxInterleave && hasMaskedAccess(level, size):
		return (2*members + 8) * registers
	}
	perLane := int64(8)
	switch {
	case in.Op == ir.Load && size >= 4:
		perLane = 4
	case hasGather(level, size):
		perLane = 6
	}
	if in.Op == ir.Store && !in.Args[0].IsLocal() && walksAlong(in.Args[1], 2*size) {
		perLane *= 4 // one at a time, the lanes would each fill whole cache lines
	}
	return perLane * d.Lanes
}

// walksAlong reports whether a serial loop's counter moves an offset by at most so many bytes a round.
func walksAlong(offset *ir.Value, bytes int64) bool {
	return slices.ContainsFunc(analysis.AffineOf(offset).Terms, func(t analysis.Term) bool {
		switch v := t.Value; {
		case t.Coeff < 0 || t.Coeff > bytes:
		case v.Op() == ir.SExt:
			return walksAlong(v.Arg(0), bytes/t.Coeff)
		case v.Param && v.Def.Op == ir.Loop:
			step, _ := v.Def.Step(slices.Index(v.Def.Params, v))
			return step == 1 || step == -1
		}
		return false
	})
}

func hasMaskedAccess(level target.Level, size int64) bool {
	return level.HasMasks() || level.VectorBytes() >= 32 && size >= 4
}

// hasGather tells of masked gathers and scatters. AVX2's gathers are slower than a load for each lane.
func hasGather(level target.Level, size int64) bool { return level.HasMasks() && size >= 4 }
