package gpu

import (
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/scratch"
	"github.com/kiln/kiln/internal/compile/pass"
)

// As with Frame, the memory behind Arena must not look like the caller's.
var (
	launchArena       = member{unsafe.Offsetof(gpuLaunch.Arena), ir.Ptr, 0}
	launchSerialArena = member{unsafe.Offsetof(gpuLaunch.SerialArena), ir.I64, ir.Fixed}
	launchThreadArena = member{unsafe.Offsetof(gpuLaunch.ThreadArena), ir.I64, ir.Fixed}
)

// LowerArena gives the serial code and each iteration of a For an arena of a fixed size, whose state is two variables.
func LowerArena(u *pass.Unit) {
	if !u.Fn.Body.Contains(scratch.Uses) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	var current *arena
	if allocatesSerially(u.Fn.Body) {
		current = newArena(r.Builder, launchArena.get(r.Builder), launchSerialArena)
	}
	r.Visit = func(in *ir.Instr) bool {
		if in.Op != ir.For || !in.Regions[0].Contains(scratch.Uses) {
			return scratch.Lower(r, in, current)
		}
		serial := current
		r.For(r.Values(in.Args), func(self *ir.Instr, indices []*ir.Value) {
			current = newArena(r.Builder, r.Root(ir.Worker, 0), launchThreadArena)
			r.Bind(in.Params, indices...)
			r.Arm(in, 0)(self)
		})
		current = serial
		return true
	}
	u.Rewrite(r)
}

func allocatesSerially(r *ir.Region) bool {
	for _, in := range r.Instrs {
		for _, inner := range in.Regions {
			if in.Op != ir.For && allocatesSerially(inner) {
				return true
			}
		}
		if scratch.Uses(in) {
			return true
		}
	}
	return false
}

type arena struct {
	*ir.Builder
	start *ir.Value
	size  member
	used  [2]ir.Variable
}

func newArena(b *ir.Builder, start *ir.Value, size member) *arena {
	return &arena{b, start, size, [2]ir.Variable{b.Variable(b.I64(0)), b.Variable(b.I64(0))}}
}

func (a *arena) Mark(stack int64) *ir.Value { return a.used[stack].Get() }

func (a *arena) Release(stack int64, mark *ir.Value) { a.used[stack].Set(mark) }

func (a *arena) Take(stack int64, bytes *ir.Value, site int) *ir.Value {
	offset, size := a.Mark(stack), a.size.get(a.Builder)
	after := a.Op(ir.Add, offset, bytes)
	a.Check(a.Op(ir.Not, a.Op(ir.SLt, size, a.Op(ir.Add, after, a.Mark(1-stack)))), site, size)
	if a.Release(stack, after); stack == scratch.High {
		offset = a.Op(ir.Sub, size, after)
	}
	return a.OpWith(ir.PtrAdd, ir.NonNil, a.start, offset)
}

// PlaceArenas finds each thread's arena, and notes in the plan which entry points have one.
func PlaceArenas(e Entry) {
	// Code that allocates looks at the size, even if it never touches the memory.
	asks := func(size member) bool {
		return e.Fn.Body.Contains(func(in *ir.Instr) bool {
			return in.Op == ir.Load && in.Args[0].Op() == ir.Frame && in.Args[1].IsInt(int64(size.offset))
		})
	}
	e.GPUPlan.Arena = e.GPUPlan.Arena || asks(launchSerialArena)
	if e.task == nil || !asks(launchThreadArena) && !e.Fn.Body.Has(ir.Worker) {
		return
	}
	e.task.Arena = true
	r := ir.NewRewriter(e.Fn)
	r.Visit = func(in *ir.Instr) bool {
		if b := r.Builder; in.Op == ir.Worker {
			own := b.Op(ir.Mul, b.Convert(ir.ZExt, threadNumber(b, e.task.Threads), ir.I64), launchThreadArena.get(b))
			r.Bind(in.Results, b.OpWith(ir.PtrAdd, ir.NonNil, launchArena.get(b), b.Op(ir.Add, launchSerialArena.get(b), own)))
		}
		return in.Op == ir.Worker
	}
	e.Rewrite(r)
}
