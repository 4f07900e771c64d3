package llvm

import (
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// A function of the kernel's takes the frame and the worker before its parameters, and returns a status before its results.

func (m *module) functionName(number int64) string {
	return m.symbol(-1) + ".func" + strconv.FormatInt(number, 10)
}

// returnType returns that of the serial function for nil.
func (m *module) returnType(owner *ir.Instr) string {
	if owner == nil || owner.Op != ir.Function || len(owner.Results) == 0 {
		return "i32"
	}
	types := []string{"i32"}
	for _, result := range owner.Results {
		types = append(types, m.typeName(result.Type))
	}
	return "{" + strings.Join(types, ", ") + "}"
}

// returned returns a status with the results, or with none after a fault.
func (f *function) returned(status int64, results []*ir.Value) operand {
	typ := f.returnType(f.owner)
	if typ == "i32" {
		return integer(typ, status)
	}
	all := f.emit(typ, "insertvalue ", typ, " undef, ", integer("i32", status).String(), ", 0")
	for i, v := range results {
		all = f.emit(typ, "insertvalue ", all.String(), ", ", f.value(v).String(), ", ", strconv.Itoa(1+i))
	}
	return all
}

func (f *function) operandList(values []*ir.Value) string {
	var list strings.Builder
	for _, v := range values {
		list.WriteString(", " + f.value(v).String())
	}
	return list.String()
}

func (f *function) callFunction(in *ir.Instr) {
	if f.plan.Stack {
		f.checkStack(in)
	}
	fn := f.functions[in.Callee()]
	typ := f.returnType(fn)
	all := f.emit(typ, "call fastcc ", typ, " @", quoteName(f.functionName(fn.Imm)), "(ptr %frame, ptr %worker", f.operandList(in.CallArgs()), ")")
	status := all
	if len(fn.Results) > 0 {
		status = f.emit("i32", "extractvalue ", all.String(), ", 0")
	}
	f.passFault(in, status)
	f.label(labelOf(in, "done"))
	for i, result := range in.Results {
		f.aliases[result] = "undef" // if the function never returns
		if len(fn.Results) > 0 {
			f.aliases[result] = f.emit(f.typeName(result.Type), "extractvalue ", all.String(), ", ", strconv.Itoa(1+i)).name
		}
	}
}

// stackMember returns the address of a member of the stack's abi.Arena.
func (f *function) stackMember(offset uintptr) operand {
	return f.offset(operand{"ptr", "%worker"}, integer("i64", abi.StackOffset+int64(offset)))
}

func (f *function) floor() operand { return f.stackMember(unsafe.Offsetof(abi.Arena{}.Used) + 8) }

var stackRegister = operand{"metadata", "!4"}

// checkStack faults at a call's site unless the stack has room, or can be given more.
func (f *function) checkStack(call *ir.Instr) {
	var worker abi.Worker
	pointer := f.call("i64", "read_register.i64", stackRegister)
	roomy := f.compare("icmp uge", ir.I64, pointer, f.load("i64", f.floor(), false))
	f.line("br ", roomy.String(), ", label %", labelOf(call, "room"), ", label %", labelOf(call, "low"), ", !prof !1")
	f.label(labelOf(call, "low"))
	grown := f.emit("i1", "call i1 @", quoteName(f.symbol(-1)+".grow"), "(ptr %worker, ", pointer.String(), ") cold noinline")
	f.line("br ", grown.String(), ", label %", labelOf(call, "room"), ", label %", labelOf(call, "full"))
	f.label(labelOf(call, "full"))
	f.store(integer("i64", call.Imm), f.member("%worker", unsafe.Offsetof(worker.Site)))
	limit := f.load("i64", f.stackMember(unsafe.Offsetof(abi.Arena{}.Limit)), false)
	f.store(f.binary("sub", limit, integer("i64", abi.StackMargin)), f.member("%worker", unsafe.Offsetof(worker.Operands)))
	f.finish(abi.Faulted)
	f.label(labelOf(call, "room"))
}

// bodyName names the code of a task, or for -1 the serial code, which is on the worker's stack if the plan has one.
func (m *module) bodyName(task int) string {
	if m.plan.Stack {
		return m.symbol(task) + ".body"
	}
	return m.symbol(task)
}

// switchStack writes what the driver calls: it moves the stack pointer to the worker's stack for the time of the body.
// It keeps nothing in memory meanwhile, so LLVM addresses nothing by that pointer.
func (m *module) switchStack(task int) {
	var arena abi.Arena
	f := m.newFunction(m.symbol(task), nil)
	member := func(offset uintptr) operand { return f.load("i64", f.stackMember(offset), false) }
	end := member(unsafe.Offsetof(arena.End))
	f.store(f.binary("add", f.binary("sub", end, member(unsafe.Offsetof(arena.Peak))), integer("i64", abi.StackMargin)), f.floor())
	f.store(integer("i64", 0), f.stackMember(unsafe.Offsetof(arena.Used)))
	old := f.call("i64", "read_register.i64", stackRegister)
	f.call("void", "write_register.i64", stackRegister, f.binary("sub", end, integer("i64", abi.Align)))
	status := f.emit("i32", "call i32 @", quoteName(m.bodyName(task)), "(ptr %frame, ptr %worker) noinline")
	f.call("void", "write_register.i64", stackRegister, old)
	fmt.Fprintf(&m.text, "\ndefine hidden i32 @%s(ptr %%frame, ptr %%worker) #0 {\nentry:\n%s  ret %s\n}\n", quoteName(f.name), &f.body, status)
}

// growStack writes the function that lowers the floor by the protocol of abi.Arena, and names the stack pointer.
func (m *module) growStack() {
	var arena abi.Arena
	at := func(offset uintptr) int64 { return abi.StackOffset + int64(offset) }
	register := "rsp"
	if m.level == target.ARM64 {
		register = "sp"
	}
	m.declarations["declare i64 @llvm.umin.i64(i64, i64)\n"] = true
	fmt.Fprintf(&m.text, `
define internal i1 @%s(ptr %%worker, i64 %%pointer) #0 {
entry:
  %%end.at = getelementptr i8, ptr %%worker, i64 %d
  %%used.at = getelementptr i8, ptr %%worker, i64 %d
  %%floor.at = getelementptr i8, ptr %%used.at, i64 8
  %%limit.at = getelementptr i8, ptr %%worker, i64 %d
  %%peak.at = getelementptr i8, ptr %%worker, i64 %d
  %%ready.at = getelementptr i8, ptr %%worker, i64 %d
  %%end = load i64, ptr %%end.at
  %%used = load i64, ptr %%used.at
  %%limit = load i64, ptr %%limit.at
  %%taken = add i64 %%used, %d
  %%top = add i64 %%end, %%taken
  %%needed = sub i64 %%top, %%pointer
  %%over = icmp ugt i64 %%needed, %%limit
  br i1 %%over, label %%fail, label %%ask
ask:
  %%more = lshr i64 %%needed, 3
  %%wanted = add i64 %%needed, %%more
  %%peak = call i64 @llvm.umin.i64(i64 %%wanted, i64 %%limit)
  store atomic volatile i64 %%peak, ptr %%peak.at monotonic, align 8
  br label %%wait
wait:
  %%ready = load atomic volatile i64, ptr %%ready.at acquire, align 8
  %%short = icmp ult i64 %%ready, %%peak
  br i1 %%short, label %%wait, label %%answered
answered:
  %%refused = icmp slt i64 %%ready, 0
  br i1 %%refused, label %%fail, label %%lower
lower:
  %%floor = sub i64 %%top, %%peak
  store i64 %%floor, ptr %%floor.at
  ret i1 true
fail:
  ret i1 false
}
!4 = !{!%q}
`, quoteName(m.symbol(-1)+".grow"), at(unsafe.Offsetof(arena.End)), at(unsafe.Offsetof(arena.Used)), at(unsafe.Offsetof(arena.Limit)),
		at(unsafe.Offsetof(arena.Peak)), at(unsafe.Offsetof(arena.Ready)), abi.StackMargin, register)
}
