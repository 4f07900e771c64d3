package llvm

import (
	"fmt"
	"strconv"
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// launch returns to the driver, and goes on where the driver calls again.
func (f *function) launch(task *ir.Instr) {
	var frame abi.Frame
	f.runIfSmall(task)
	for i, extent := range task.Args {
		f.store(f.value(extent), f.member("%frame", unsafe.Offsetof(frame.Extents)+8*uintptr(i)))
	}
	f.store(integer("i64", task.Imm+1), f.member("%frame", unsafe.Offsetof(frame.Resume)))
	f.finish(abi.FirstTask + task.Imm)
	f.label(labelOf(task, "done"))
	f.resumes = append(f.resumes, fmt.Sprintf("i64 %d, label %%%s", task.Imm+1, f.block))
	f.task(int(task.Imm), task.Regions[0], task)
}

// callOverhead is a task's cost when its range is empty, in picoseconds.
const callOverhead = 5000

// runIfSmall saves a small task the way out to the driver and back, which takes longer than most such tasks.
func (f *function) runIfSmall(task *ir.Instr) {
	plan := &f.plan.Tasks[task.Imm]
	if len(plan.Scatters) > 0 {
		return
	}
	var frame abi.Frame
	var worker abi.Worker
	// An uneven task is small only if it is a single vector, which nobody could help with.
	limit, perIteration := abi.InlineTime/plan.Cost, plan.Cost
	if plan.Uneven {
		limit = 2 * int64(plan.Lanes)
	} else if f.loops > 0 && len(plan.Reductions) == 0 {
		limit /= 5 // helpers stay awake between the rounds, and so are soon worth asking
	}
	atMost := func(x operand) operand { return f.call("i64", "umin.i64", x, integer("i64", limit)) }
	iterations := integer("i64", 1)
	for i, extent := range task.Args {
		n := atMost(f.value(extent))
		if i == len(task.Args)-1 {
			n = f.binary("add", n, integer("i64", int64(plan.Lanes)-1))
		}
		iterations = atMost(f.binary("mul", iterations, n))
	}
	cost := f.binary("add", f.binary("mul", iterations, integer("i64", perIteration)), integer("i64", callOverhead))
	budget := f.member("%frame", unsafe.Offsetof(frame.Budget))
	left := f.binary("sub", f.load("i64", budget, false), cost)
	small := f.binary("and", f.compare("icmp ult", ir.I64, iterations, integer("i64", limit)), f.compare("icmp sgt", ir.I64, left, integer("i64", 0)))
	f.line("br ", small.String(), ", label %", labelOf(task, "small"), ", label %", labelOf(task, "large"))

	f.label(labelOf(task, "small"))
	f.store(left, budget)
	for i, extent := range task.Args {
		f.store(integer("i64", 0), f.member("%worker", unsafe.Offsetof(worker.Lo)+8*uintptr(i)))
		f.store(f.value(extent), f.member("%worker", unsafe.Offsetof(worker.Hi)+8*uintptr(i)))
	}
	if len(plan.Reductions) > 0 {
		// They lie side by side, and start as the identity, so the one chunk's results are the totals.
		f.store(f.member("%frame", uintptr(plan.Reductions[0].Offset)), f.member("%worker", unsafe.Offsetof(worker.Partials)))
	}
	f.invoke(task, f.bodyName(int(task.Imm)))
	f.label(labelOf(task, "large"))
}

// invoke calls a task's or a piece's function.
func (f *function) invoke(in *ir.Instr, name string) operand {
	status := f.emit("i32", "call i32 @", quoteName(name), "(ptr %frame, ptr %worker)")
	f.passFault(in, status)
	return status
}

// passFault returns if a status is a fault, and otherwise jumps to an instruction's "done".
func (f *function) passFault(in *ir.Instr, status operand) {
	fine := f.compare("icmp ne", ir.I32, status, integer("i32", abi.Faulted))
	f.line("br ", fine.String(), ", label %", labelOf(in, "done"), ", label %", labelOf(in, "fault"), ", !prof !1")
	f.label(labelOf(in, "fault"))
	f.finish(abi.Faulted)
}

func (f *function) piece(in *ir.Instr) {
	name := f.name + "." + strconv.Itoa(in.ID)
	status := f.invoke(in, name)
	for _, result := range in.Results {
		f.aliases[result] = status.name
	}
	f.label(labelOf(in, "done"))
	f.function(name, in.Regions[0], in)
}
