// Package pass has the state that passes share, and the driver that runs, dumps and verifies them.
package pass

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/target"
)

// Options say what to compile for.
type Options struct {
	target.Target
	Layouts   []*fieldspec.Description // by class of field; nil, or no element, is dense and row-major
	GroupSize int                      // the threads in a GPU's group, or zero
	Dump      io.Writer                // gets the IR after every pass
	// Untrusted refuses a kernel that grows too large.
	Untrusted bool
	// NoPolls is for a driver that has no stop word.
	NoPolls bool
	// Remark is told what became of the code at an ir.Instr's Pos.
	Remark func(pos int, text string)
}

// maxUntrusted bounds LLVM's time and memory, as the passes can make many copies of a loop.
const maxUntrusted = 40_000

// ErrTooLarge is the error of Run for an untrusted kernel that grows past a limit.
var ErrTooLarge = errors.New("the kernel is too large once its loops are unrolled and vectorised")

// Unit is a kernel on its way through the passes.
type Unit struct {
	Options
	Fn   *ir.Func // nil once it has been split into entry points
	Plan abi.Plan
	// Functions is an earlier Fn, from whose functions a CPU's vectors are made.
	Functions *ir.Func
	// KeepAxes lets a For have four.
	KeepAxes bool
	// Refusal is set by a pass that gives up, and is the error of Run.
	Refusal error
}

// NewUnit starts with f, which no pass changes.
func NewUnit(f *ir.Func, opt Options) *Unit {
	return &Unit{Options: opt, Fn: f, Plan: abi.Plan{FrameSize: int64(unsafe.Sizeof(abi.Frame{})), WorkerSize: WorkerHeader}}
}

// Rewrite replaces the function by r's copy of it, less what is dead.
func (u *Unit) Rewrite(r *ir.Rewriter) {
	u.Fn = r.Run(u.Fn)
	RemoveDead(u.Fn)
}

// Replace rewrites the function, with a remark, wherever an instruction has a plan. With no plans it copies nothing.
func Replace[P any](u *Unit, plans map[*ir.Instr]P, remark string, emit func(P, *ir.Rewriter)) {
	if len(plans) == 0 {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		plan, ok := plans[in]
		if ok {
			u.Tell(in, remark)
			emit(plan, r)
		}
		return ok
	}
	u.Rewrite(r)
}

// Tell makes a remark on an instruction, if any are wanted.
func (u *Unit) Tell(in *ir.Instr, text string) {
	if u.Remark != nil {
		u.Remark(in.Pos, text)
	}
}

// LayoutOf returns the layout of the result of a field operation.
func (u *Unit) LayoutOf(field *ir.Value) *fieldspec.Description {
	if field.Op() == ir.Field && int(field.Def.Imm) < len(u.Layouts) {
		return u.Layouts[field.Def.Imm]
	}
	return nil
}

// WorkerHeader is where the room in a worker starts.
const WorkerHeader = int64(unsafe.Sizeof(abi.Worker{}))

// Reserve takes room at the end of a block of memory, and returns its offset.
func Reserve(end *int64, size int64) int64 {
	align := int64(8)
	if size >= abi.Align {
		align = abi.Align
	}
	offset := (*end + align - 1) &^ (align - 1)
	*end = offset + max(size, 1)
	return offset
}

// ReserveFrame takes room in a CPU kernel's frame.
func (u *Unit) ReserveFrame(size int64) int64 { return Reserve(&u.Plan.FrameSize, size) }

// CacheLine is the bytes in one of a processor's.
const CacheLine = 64

// Pass is one step. U is *Unit, or a type that embeds it.
type Pass[U any] struct {
	Name   string
	Leaves ir.Stage // whose operations alone its output may have
	Run    func(U)
}

func (u *Unit) unit() *Unit { return u }

// Run takes a unit through passes, in order.
func Run[U interface{ unit() *Unit }](u U, passes ...Pass[U]) error {
	for _, p := range passes {
		if err := u.unit().step(p.Name, p.Leaves, func() { p.Run(u) }); err != nil {
			return err
		}
	}
	return nil
}

func (u *Unit) step(name string, leaves ir.Stage, run func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("compiler bug in pass %s: %v\n%s", name, cause, debug.Stack())
		}
	}()
	if run(); u.Fn == nil || u.Refusal != nil {
		return u.Refusal
	}
	if u.Untrusted && u.Fn.Body.Size() > maxUntrusted {
		return ErrTooLarge
	}
	if u.Dump != nil {
		if _, err := fmt.Fprintf(u.Dump, "; after %s\n%s\n", name, u.Fn); err != nil {
			return err
		}
	}
	if u.Verify {
		if err := ir.Verify(u.Fn, leaves); err != nil {
			return fmt.Errorf("compiler bug in pass %s: %w", name, err)
		}
	}
	return nil
}
