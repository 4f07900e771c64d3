package gpu

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/sums"
	"github.com/kiln/kiln/internal/format/abi"
)

// FormGrids turns each For into a task that any number of groups can run:
//
//	for n -> i { ... }  =>  if n > 0 { task n { loop i = thread's number; i < n; i += all threads { ... } } }
//
// Neighbouring threads take neighbouring iterations, so that their accesses merge.
func FormGrids(g *Unit) {
	f := gridFormer{Unit: g, Rewriter: ir.NewRewriter(g.Fn), aliasing: analysis.AliasingOf(g.Fn.Body)}
	f.Visit = f.visit
	g.Rewrite(f.Rewriter)
}

type gridFormer struct {
	*Unit
	*ir.Rewriter
	aliasing analysis.Aliasing

	// Of the For that is being copied:
	faults   *faultCatcher
	totals   map[*ir.Instr]sums.RunningTotal // by Reduce
	dithered []*ir.Instr
	ditherer *ditherer
}

func (f *gridFormer) visit(in *ir.Instr) bool {
	if total, ok := f.totals[in]; ok {
		total.Combine(abi.Combine(in.Imm), f.Value(in.Args[2]))
		return true
	}
	switch {
	case in.Op == ir.For:
		extents := f.Values(in.Args)
		f.If(f.AllPositive(extents), ir.Do(func() {
			threads := f.threadsFor(in)
			f.GPUPlan.Tasks = append(f.GPUPlan.Tasks, abi.GPUTask{Threads: threads, MostGroups: mostGroups(extents, threads)})
			f.Task(int64(len(f.GPUPlan.Tasks)-1), extents, func(*ir.Instr) { f.task(in, extents, threads) })
		}), nil)
	case in.Op == ir.Reduce && slices.Contains(f.dithered, in):
		f.ditherer.add(in, f.Values(in.Args))
	case in.Op == ir.Check && f.faults != nil:
		f.faults.check(in.Imm, f.Values(in.Args))
	default:
		return false
	}
	return true
}

// groupVariables is the most bytes of variables that a group of the chosen size has.
const groupVariables = 64 << 20

func (f *gridFormer) threadsFor(loop *ir.Instr) int {
	if loop.Regions[0].Has(ir.Barrier) { // then its last axis is the group
		return int(loop.Args[len(loop.Args)-1].Int())
	}
	// Where threads may run in lock step, one that waits for another's lock waits for ever.
	mayWait := func(in *ir.Instr) bool {
		return in.Op == ir.Loop && !analysis.Ends(in) && analysis.UsuallyContains(in.Regions[0], ordersMemory)
	}
	if f.target.LockStep && analysis.UsuallyContains(loop.Regions[0], mayWait) {
		return 1
	}
	threads, bytes := f.target.GroupSize, int64(0)
	loop.Regions[0].Walk(func(in *ir.Instr) {
		if in.Op == ir.Local {
			bytes += in.Imm
		}
	})
	for threads > 1 && bytes*int64(threads) > groupVariables {
		threads /= 2
	}
	return cmp.Or(f.GroupSize, threads)
}

func mostGroups(extents []*ir.Value, threads int) int {
	most, iterations := uint64(abi.MaxGroups*threads), uint64(1)
	for _, n := range extents {
		high, low := bits.Mul64(iterations, uint64(max(n.Range.Max, 1)))
		if iterations = min(low, most); high != 0 {
			iterations = most
		}
	}
	return (int(iterations) + threads - 1) / threads
}

func (f *gridFormer) task(loop *ir.Instr, extents []*ir.Value, threads int) {
	reductions, often := findGroupReductions(loop, f.aliasing), analysis.InLongLoops(loop)
	f.totals = map[*ir.Instr]sums.RunningTotal{}
	for _, same := range reductions {
		total := sums.NewRunningTotal(f.Builder, same, often)
		for _, in := range same {
			f.totals[in] = total
		}
	}
	inside := loop.Inside()
	f.dithered = loop.Regions[0].Find(func(in *ir.Instr) bool {
		_, waits := f.totals[in]
		return in.ReducesSum() && !waits && analysis.IsShared(in, inside)
	})
	if len(f.dithered) > 0 {
		f.ditherer = newDitherer(f.Builder, loop, f.dithered, extents, threads)
	}
	catchFaults(f.Builder, func(c *faultCatcher) {
		f.faults = c
		f.iterate(loop, extents, threads)
	})
	// Every thread gets here, even after a fault, as the barriers need.
	f.finishReductions(loop, reductions, threads)
	f.faults, f.totals, f.dithered = nil, nil, nil
}

func (f *gridFormer) finishReductions(loop *ir.Instr, reductions [][]*ir.Instr, threads int) {
	b, inside, started := f.Builder, loop.Inside(), false
	reduce := func(in *ir.Instr, v *ir.Value, finish func(total *ir.Value)) {
		if started {
			b.Effect(ir.Instr{Op: ir.Barrier})
		}
		started = true
		reduceGroup(b, abi.Combine(in.Imm), v, threads, f.target.Subgroup, finish)
	}
	// With the identity as the total, no iteration may have come to the atomic, and its place need not exist.
	publish := func(in *ir.Instr, v *ir.Value) {
		reduce(in, v, func(total *ir.Value) {
			b.If(sums.IsIdentity(b, abi.Combine(in.Imm), total), nil, ir.Do(func() {
				f.CopyWith(in, append(f.Recompute(inside, in.Args[:2]), total))
			}))
		})
	}
	var ordered []orderedSum
	for _, same := range reductions {
		in := same[0]
		if !in.ReducesSum() || isFastmath(loop) {
			publish(in, f.totals[in].Get())
			continue
		}
		s := f.newOrderedSum(in, &f.GPUPlan.Tasks[len(f.GPUPlan.Tasks)-1])
		reduce(in, f.totals[in].Get(), func(total *ir.Value) { s.leave(b, total) })
		ordered = append(ordered, s)
	}
	if len(ordered) > 0 {
		inLastGroup(b, func() {
			for _, s := range ordered {
				publish(s.first, s.share(b, threads))
			}
		})
	}
}

// iterate runs a thread's iterations. It counts in the extents' own radix, so that no iteration divides.
func (f *gridFormer) iterate(loop *ir.Instr, extents []*ir.Value, threads int) {
	b, number := f.Builder, threadNumber(f.Builder, threads)
	var from []*ir.Value
	for axis := range extents {
		from = append(from, launchFrom.at(axis).get(b))
	}
	stride := digits(b, b.Op(ir.Mul, b.Op(ir.Groups), b.I32(threads)), extents)
	first := append(addDigits(b, from, digits(b, number, extents), extents), launchRounds.get(b))
	end := f.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		at, rounds := params[:len(extents)], params[len(extents)]
		f.BreakUnless(b.Op(ir.And, b.Op(ir.ULt, at[0], extents[0]), b.NonZero(rounds)), self, at...)
		f.Bind(loop.Params, at...)
		f.Block(f.Arm(loop, 0))
		return append(addDigits(b, at, stride, extents), b.Op(ir.Sub, rounds, b.I32(1)))
	})
	// The first thread is the last to run out, and has stopped where it would start again.
	f.If(b.IsZero(number), ir.Do(func() {
		for axis, index := range end {
			launchNext.at(axis).set(b, index)
		}
		launchTurn.set(b, b.Op(ir.Select, b.Op(ir.ULt, end[0], extents[0]), b.I32(abi.Paused), b.I32(abi.SerialTurn)))
	}), nil)
}

// digits returns the indices of iteration n, an i32 that is not negative. The first may be out of range.
func digits(b *ir.Builder, n *ir.Value, extents []*ir.Value) []*ir.Value {
	indices := make([]*ir.Value, len(extents))
	for axis := len(extents) - 1; axis > 0; axis-- {
		radix := b.Convert(ir.Trunc, b.Op(ir.UMin, extents[axis], b.I64(1<<31)), ir.I32)
		indices[axis], n = b.Convert(ir.ZExt, b.Op(ir.URem, n, radix), ir.I64), b.Op(ir.UDiv, n, radix)
	}
	indices[0] = b.Convert(ir.ZExt, n, ir.I64)
	return indices
}

func addDigits(b *ir.Builder, x, y, extents []*ir.Value) []*ir.Value {
	sum, carry := slices.Clone(x), b.I64(0)
	for axis := len(extents) - 1; axis > 0; axis-- {
		digit := b.Op(ir.Add, b.Op(ir.Add, x[axis], y[axis]), carry)
		fits := b.Op(ir.ULt, digit, extents[axis])
		sum[axis] = b.Op(ir.Select, fits, digit, b.Op(ir.Sub, digit, extents[axis]))
		carry = b.Convert(ir.ZExt, b.Op(ir.Not, fits), ir.I64)
	}
	sum[0] = b.Op(ir.Add, b.Op(ir.Add, x[0], y[0]), carry)
	return sum
}
