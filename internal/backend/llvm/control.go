package llvm

import (
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/ir"
)

func labelOf(in *ir.Instr, part string) string {
	return in.Op.String() + strconv.Itoa(in.ID) + "." + part
}

func (f *function) region(r *ir.Region, owner *ir.Instr) {
	for _, in := range r.Instrs {
		switch in.Op {
		case ir.Block:
			f.region(in.Regions[0], in)
			f.join(in)
		case ir.If:
			f.branch(in)
		case ir.Loop:
			f.loop(in)
		case ir.Task:
			f.launch(in)
		case ir.Check:
			f.check(in)
		case ir.Break:
			f.leave(in)
		case ir.Continue:
			f.repeat(in, owner)
		case ir.Return:
			f.finish(abi.Done)
		case ir.Unreachable:
			f.line("unreachable")
		case ir.Frame, ir.Worker:
		default:
			if result := f.operation(in); len(in.Results) > 0 {
				f.aliases[in.Result()] = result.name
			}
		}
	}
}

func (f *function) finish(status int64) {
	if f.streams {
		f.call("void", "x86.sse.sfence") // streaming stores are not ordered by the driver's atomics alone
	}
	f.line("ret ", integer("i32", status).String())
}

func (f *function) jump(label string) { f.line("br label %", label) }

func (f *function) leave(in *ir.Instr) {
	if in.Target == f.task {
		f.finish(abi.Done)
		return
	}
	f.incoming[in.Target] = append(f.incoming[in.Target], edge{f.block, in.Args})
	f.jump(labelOf(in.Target, "end"))
}

func (f *function) join(in *ir.Instr) {
	f.label(labelOf(in, "end"))
	for i, result := range in.Results {
		var sources []string
		for _, e := range f.incoming[in] {
			sources = append(sources, "["+f.value(e.values[i]).name+", %"+e.from+"]")
		}
		f.line(valueName(result), " = phi ", f.typeName(result.Type), " ", strings.Join(sources, ", "))
	}
}

func (f *function) branch(in *ir.Instr) {
	cond, arms, weights := f.value(in.Args[0]), [2]string{labelOf(in, "then"), labelOf(in, "else")}, ""
	order := arms
	for i, arm := range in.Regions {
		if !faults(arm) {
			continue
		}
		if weights = ", !prof !1"; i == 0 {
			cond, order = f.binary("xor", cond, integer("i1", 1)), [2]string{arms[1], arms[0]}
		}
		break
	}
	f.line("br ", cond.String(), ", label %", order[0], ", label %", order[1], weights)
	for i, arm := range in.Regions {
		f.label(arms[i])
		f.region(arm, in)
	}
	f.join(in)
}

// faults reports whether an arm ends in a fault, or only looks whether there is one.
func faults(arm *ir.Region) bool {
	n := len(arm.Instrs)
	if n < 2 {
		return false
	}
	last := arm.Instrs[n-2]
	if exit, _, ok := last.Guard(); ok && arm.Last().Op == ir.Break && onlyComputes(arm.Instrs[:n-2]) {
		return faults(exit) && len(arm.Last().Args) == 0
	}
	return last.Op == ir.Check && arm.Last().Op == ir.Unreachable
}

func onlyComputes(instrs []*ir.Instr) bool {
	for _, in := range instrs {
		if !in.Op.IsPure() {
			return false
		}
	}
	return true
}

// nextName names what a loop's parameter is in the next round, before that is written.
func nextName(param *ir.Value) string { return valueName(param) + ".next" }

func (f *function) loop(in *ir.Instr) {
	from := f.block
	f.jump(labelOf(in, "head"))
	f.label(labelOf(in, "head"))
	for i, param := range in.Params {
		sources := "[" + f.value(in.Args[i]).name + ", %" + from + "]"
		if in.Regions[0].Last().Op == ir.Continue {
			sources += ", [" + nextName(param) + ", %" + labelOf(in, "latch") + "]"
		}
		f.line(valueName(param), " = phi ", f.typeName(param.Type), " ", sources)
	}
	f.region(in.Regions[0], in)
	f.join(in)
}

func (f *function) repeat(in, loop *ir.Instr) {
	from := f.block
	f.jump(labelOf(loop, "latch"))
	f.label(labelOf(loop, "latch"))
	for i, param := range loop.Params {
		f.line(nextName(param), " = phi ", f.typeName(param.Type), " [", f.value(in.Args[i]).name, ", %", from, "]")
	}
	f.jump(labelOf(loop, "head"))
}

func (f *function) check(in *ir.Instr) {
	var worker abi.Worker
	f.line("br ", f.value(in.Args[0]).String(), ", label %", labelOf(in, "ok"), ", label %", labelOf(in, "fault"), ", !prof !1")
	f.label(labelOf(in, "fault"))
	f.store(integer("i64", in.Imm), f.member("%worker", unsafe.Offsetof(worker.Site)))
	for i, v := range in.Args[1:] {
		f.store(f.value(v), f.member("%worker", unsafe.Offsetof(worker.Operands)+8*uintptr(i)))
	}
	f.finish(abi.Faulted)
	f.label(labelOf(in, "ok"))
}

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
	f.function(int(task.Imm), task.Regions[0], task)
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
	status := f.emit("i32", "call i32 @", quoteName(f.symbol(int(task.Imm))), "(ptr %frame, ptr %worker)")
	done := f.compare("icmp eq", ir.I32, status, integer("i32", abi.Done))
	f.line("br ", done.String(), ", label %", labelOf(task, "done"), ", label %", labelOf(task, "fault"), ", !prof !1")
	f.label(labelOf(task, "fault"))
	f.finish(abi.Faulted)
	f.label(labelOf(task, "large"))
}
