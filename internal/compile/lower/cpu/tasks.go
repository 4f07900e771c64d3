// Package cpu holds the passes that make tasks of vector code for a processor. Package compile gives their order.
package cpu

import (
	"unsafe"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// FormTasks turns each For into a task, which runs one chunk of its range:
//
//	for n, m -> i, j { ... }  =>  if n > 0 && m > 0 { task n, m { loop i { span lo, hi -> j { ... } } } }
//
// Atomics whose results are unused become reductions and scatters where they can.
func FormTasks(u *pass.Unit) {
	t := taskFormer{Unit: u, Rewriter: ir.NewRewriter(u.Fn), sizes: analysis.NewSpanSizes(u.Fn), aliasing: analysis.AliasingOf(u.Fn.Body)}
	t.Visit = t.visit
	u.Rewrite(t.Rewriter)
}

type taskFormer struct {
	*pass.Unit
	*ir.Rewriter
	sizes    *analysis.SpanSizes
	aliasing analysis.Aliasing

	// Of the For that is being copied:
	atomics atomicPlan
	totals  []ir.Variable // the chunk's result for each reduction
	private []*ir.Value   // the worker's copy of each scatter target
}

func (t *taskFormer) visit(in *ir.Instr) bool {
	switch in.Op {
	case ir.For:
		extents := t.Values(in.Args)
		t.If(t.AllPositive(extents), ir.Do(func() { t.task(in, extents) }), nil)
	case ir.Span:
		if in.Flags&ir.Planned != 0 {
			return false
		}
		t.innerSpan(in)
	case ir.Load:
		t.Copy(in)
		t.sizes.Note(t.Rewriter, in)
	case ir.Reduce:
		return t.reduce(in)
	default:
		return false
	}
	return true
}

// innerSpan chooses the lanes of a span that takes them from the For around it: a row of a field's block or, if it has one lane so far, of a grid.
func (t *taskFormer) innerSpan(in *ir.Instr) {
	lo, hi, index := t.Value(in.Args[0]), t.Value(in.Args[1]), in.Params[0]
	lanes := lanesFor(t.ISA, in.Regions[0], analysis.DivergenceOf(in), index.Range.Max, false)
	var flags ir.Flags
	if in.Imm > 1 && lo.IsConst() && hi.IsConst() && (hi.Int()-lo.Int())%lanes == 0 {
		flags = ir.Whole
	}
	t.Span(lo, hi, lanes, flags, func(self *ir.Instr, i *ir.Value) {
		t.Bind(in.Params, i)
		t.Arm(in, 0)(self)
	})
}

func (t *taskFormer) task(loop *ir.Instr, extents []*ir.Value) {
	t.atomics = planAtomics(loop, t.aliasing)
	frame, task := t.Root(ir.Frame, 0), abi.Task{Rank: len(extents), Rows: 1}
	if crossesRows(loop) {
		task.Rows = tileRows
	}
	for _, in := range t.atomics.reductions {
		offset := t.ReserveFrame(8)
		task.Reductions = append(task.Reductions, abi.Reduction{Combiner: in.Combiner(), Offset: offset})
		t.Store(frame, t.I64(offset), t.Identity(abi.Combine(in.Imm), in.AccessType()))
	}
	for _, s := range t.atomics.scatters {
		task.Scatters = append(task.Scatters, abi.Scatter{Combiner: s.combiner, Span: t.noteSpan(s.root), Updates: s.updates})
	}
	for _, root := range t.atomics.touched {
		task.Touches = append(task.Touches, t.noteSpan(root))
	}
	t.Task(int64(len(t.Plan.Tasks)), extents, func(*ir.Instr) { t.chunk(loop, extents, task.Rows > 1) })
	t.Plan.Tasks = append(t.Plan.Tasks, task)
	for i, in := range t.atomics.reductions {
		root, offset := t.Value(in.Args[0]), t.Value(in.Args[1])
		total := t.Load(in.AccessType(), frame, t.I64(task.Reductions[i].Offset), 0)
		t.Store(root, offset, t.Op(ir.CombineOps[in.Imm], t.Load(total.Type, root, offset, 0), total))
	}
	t.atomics = atomicPlan{}
}

// noteSpan stores an abi.Span for a root, and returns its place in the frame.
func (t *taskFormer) noteSpan(root *ir.Value) int64 {
	var span abi.Span
	frame, offset := t.Root(ir.Frame, 0), t.ReserveFrame(int64(unsafe.Sizeof(span)))
	t.Store(frame, t.I64(offset+int64(unsafe.Offsetof(span.Start))), t.Value(root))
	t.Store(frame, t.I64(offset+int64(unsafe.Offsetof(span.Bytes))), t.sizes.Of(t.Rewriter, root))
	return offset
}

func (t *taskFormer) chunk(loop *ir.Instr, extents []*ir.Value, tiled bool) {
	var layout abi.Worker
	worker := t.Root(ir.Worker, 0)
	var lo, hi []*ir.Value
	for axis, extent := range extents {
		bound := func(array uintptr) *ir.Value { return t.LoadWord(ir.I64, worker, array+8*uintptr(axis), 0) }
		// Clamping changes nothing, but gives the indices their ranges.
		lo = append(lo, t.Op(ir.SMax, bound(unsafe.Offsetof(layout.Lo)), t.I64(0)))
		hi = append(hi, t.Op(ir.SMin, bound(unsafe.Offsetof(layout.Hi)), extent))
	}
	allPrivate := t.Bool(true)
	t.totals, t.private = nil, nil
	for i := range t.atomics.scatters {
		t.private = append(t.private, t.LoadWord(ir.Ptr, worker, unsafe.Offsetof(layout.Private)+8*uintptr(i), 0))
		allPrivate = t.Op(ir.And, allPrivate, t.hasCopy(i))
	}
	for i, typ := range t.totalTypes(loop) {
		t.totals = append(t.totals, t.Variable(t.Identity(abi.Combine(t.atomics.reductions[i].Imm), typ)))
	}
	index := loop.Params[len(extents)-1]
	lanes := lanesFor(t.ISA, loop.Regions[0], analysis.DivergenceAlong(loop, index, analysis.SomeLanes), index.Range.Max, false)
	rows := func(flags ir.Flags) {
		inLanes := func(lo, hi []*ir.Value) { spanRows(t.Rewriter, loop, lo, hi, nil, lanes, flags) }
		switch last := len(extents) - 1; {
		case tiled:
			inStrips(t.Builder, lo, hi, inLanes)
		case last > 0 && lanes > 1 && flags == 0 && isLight(loop.Regions[0]):
			// Rows of a few light iterations are over before a vector loop has begun.
			t.If(t.Op(ir.SLt, extents[last], t.I64(shortestRow)),
				ir.Do(func() { spanRows(t.Rewriter, loop, lo, hi, nil, 1, ir.Edge) }), ir.Do(func() { inLanes(lo, hi) }))
		default:
			inLanes(lo, hi)
		}
	}
	if len(t.private) > 0 && t.atomics.dense {
		// The usual case gets code of its own, with no test before each update.
		t.If(allPrivate, ir.Do(func() { rows(0) }), ir.Do(func() { rows(ir.Edge) }))
	} else {
		rows(0)
	}
	partials := t.LoadWord(ir.Ptr, worker, unsafe.Offsetof(layout.Partials), 0)
	for i, total := range t.totals {
		t.Store(partials, t.I64(8*int64(i)), t.Convert(ir.FConv, total.Get(), t.atomics.reductions[i].AccessType()))
	}
}

// totalTypes returns the type of each reduction's total. Chunks bound the terms of a sum, but not those from an inner loop.
func (t *taskFormer) totalTypes(loop *ir.Instr) (types []ir.Type) {
	for _, in := range t.atomics.reductions {
		types = append(types, in.AccessType())
	}
	often := analysis.InLongLoops(loop)
	for in, number := range t.atomics.reductionOf {
		if in.ReducesSum() && often[in] {
			types[number] = ir.F64
		}
	}
	return types
}

// lightBody is the most instructions in a body that isLight.
const lightBody = 48

func isLight(body *ir.Region) bool {
	return body.Size() <= lightBody && !body.Has(ir.Loop)
}

// spanRows emits a part of a For as loops around a span.
func spanRows(r *ir.Rewriter, loop *ir.Instr, lo, hi, indices []*ir.Value, lanes int64, flags ir.Flags) {
	axis := len(indices)
	if axis < len(lo)-1 {
		r.Count(lo[axis], hi[axis], func(i *ir.Value) {
			// Unlike the counter, this stays below the extent after the last row.
			i = r.Op(ir.SMin, i, r.I64(loop.Params[axis].Range.Max))
			spanRows(r, loop, lo, hi, append(indices, i), lanes, flags)
		})
		return
	}
	r.Span(lo[axis], hi[axis], lanes, flags, func(self *ir.Instr, i *ir.Value) {
		r.Bind(loop.Params, append(indices, i)...)
		r.Arm(loop, 0)(self)
	})
}

func (t *taskFormer) hasCopy(scatter int) *ir.Value {
	return t.NonZero(t.private[scatter])
}

func (t *taskFormer) reduce(in *ir.Instr) bool {
	args := t.Values(in.Args)
	if number, ok := t.atomics.reductionOf[in]; ok {
		total := t.totals[number]
		t.Effect(ir.Instr{Op: ir.Accumulate, Imm: in.Imm, Args: []*ir.Value{total.Address, t.Convert(ir.FConv, args[2], total.Type)}})
		return true
	}
	number, ok := t.atomics.scatterOf[in.Args[0]]
	if ok {
		t.If(t.hasCopy(number), ir.Do(func() {
			t.Effect(ir.Instr{Op: ir.Update, Imm: in.Imm, Args: []*ir.Value{t.private[number], args[1], args[2]}})
		}), ir.Do(func() { t.Copy(in) }))
	}
	return ok
}
