// Package scratch places the memory of make, new and append, and decides when it is freed.
package scratch

import (
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// The two stacks of an arena. Nothing on Low outlives the call that took it.
const (
	Low = iota
	High
)

// maxTextBytes is the limit of an untrusted kernel, which docs/source.md states.
const maxTextBytes = 16 << 20

// Stacks emits the operations of an arena.
type Stacks interface {
	// Mark tells how much of a stack is in use, and Release goes back to that.
	Mark(stack int64) *ir.Value
	Release(stack int64, mark *ir.Value)
	// Take returns bytes with any contents, or faults at a site that has the limit as its operand.
	Take(stack int64, bytes *ir.Value, site int) *ir.Value
}

// Lower emits an alloc, mark or release, and reports whether in is one.
func Lower(r *ir.Rewriter, in *ir.Instr, arena Stacks) bool {
	switch in.Op {
	case ir.Alloc:
		r.Bind(in.Results, arena.Take(in.Args[0].Int(), Rounded(r.Builder, r.Value(in.Args[1])), int(in.Imm)))
	case ir.Mark:
		r.Bind(in.Results, arena.Mark(in.Args[0].Int()))
	case ir.Release:
		arena.Release(in.Args[0].Int(), r.Value(in.Args[1]))
	default:
		return false
	}
	return true
}

// Rounded returns a number of bytes that keeps a stack aligned for any scalar.
func Rounded(b *ir.Builder, bytes *ir.Value) *ir.Value {
	return b.Op(ir.And, b.Op(ir.Add, bytes, b.I64(7)), b.I64(-8))
}

// Uses reports whether an instruction works on the arena.
func Uses(in *ir.Instr) bool { return in.Op == ir.Alloc || in.Op == ir.Mark || in.Op == ir.Release }

// LowerForCPU makes each alloc, mark and release work on the thread's abi.Arena.
func LowerForCPU(u *pass.Unit) {
	if !u.Fn.Body.Contains(Uses) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	arena := OfThread(u, r.Builder)
	r.Visit = func(in *ir.Instr) bool { return Lower(r, in, arena) }
	u.Rewrite(r)
}

// OfThread returns the abi.Arena of whichever thread runs the code, and asks the driver for one.
func OfThread(u *pass.Unit, b *ir.Builder) Stacks {
	u.Plan.Arena = true
	return threadArena{b, u.Untrusted}
}

type threadArena struct {
	*ir.Builder
	untrusted bool
}

// state is there for the offsets of its members.
var state abi.Arena

func (a threadArena) at(member uintptr) *ir.Value { return a.I64(abi.ArenaOffset + int64(member)) }

func (a threadArena) get(t ir.Type, member uintptr, flags ir.Flags) *ir.Value {
	return a.Load(t, a.Root(ir.Worker, 0), a.at(member), flags)
}

func used(stack int64) uintptr { return unsafe.Offsetof(state.Used) + 8*uintptr(stack) }

func (a threadArena) Mark(stack int64) *ir.Value { return a.get(ir.I64, used(stack), 0) }

func (a threadArena) Release(stack int64, mark *ir.Value) {
	a.Store(a.Root(ir.Worker, 0), a.at(used(stack)), mark)
}

func (a threadArena) Take(stack int64, bytes *ir.Value, site int) *ir.Value {
	before := a.Mark(stack)
	after := a.Op(ir.Add, before, bytes)
	total := a.Op(ir.Add, after, a.Mark(1-stack))
	a.If(a.Op(ir.SLt, a.get(ir.I64, unsafe.Offsetof(state.Peak), 0), total), ir.Do(func() { a.raisePeak(total, site) }), nil)
	a.Release(stack, after)
	if stack == Low {
		return a.OpWith(ir.PtrAdd, ir.NonNil, a.get(ir.Ptr, unsafe.Offsetof(state.Start), 0), before)
	}
	return a.OpWith(ir.PtrAdd, ir.NonNil, a.get(ir.Ptr, unsafe.Offsetof(state.End), 0), a.Op(ir.Sub, a.I64(0), after))
}

func (a threadArena) raisePeak(total *ir.Value, site int) {
	a.Rare(ir.Seldom)
	worker, peak := a.Root(ir.Worker, 0), a.at(unsafe.Offsetof(state.Peak))
	limit := a.get(ir.I64, unsafe.Offsetof(state.Limit), 0)
	if a.untrusted {
		limit = a.Op(ir.SMin, limit, a.I64(maxTextBytes))
	}
	all := a.Op(ir.Add, total, a.get(ir.I64, unsafe.Offsetof(state.Held), 0))
	a.Check(a.Op(ir.Not, a.Op(ir.SLt, limit, all)), site, limit)
	a.Store(worker, peak, total)
	a.Loop(nil, func(self *ir.Instr, _ []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		ready := a.get(ir.I64, unsafe.Offsetof(state.Ready), ir.Volatile)
		a.BreakUnless(a.Op(ir.SLt, ready, total), self)
		a.Check(a.Op(ir.SLt, a.I64(0), ready), site, limit)
		a.Atomic(abi.SMax, 0, worker, peak, total) // the store might be put off until the loop is over
		return nil
	})
}
