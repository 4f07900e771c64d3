// Package llvm writes IR that has been through all passes as LLVM text, in
// the dialect of LLVM 15, which later versions read too.
package llvm

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// Emit returns a module with the serial function and one for each task.
// symbol names them: -1 is the serial function.
func Emit(f *ir.Func, plan *abi.Plan, t target.Target, symbol func(task int) string) string {
	m := &module{plan: plan, level: t.ISA, symbol: symbol, functions: f.FunctionsByNumber(), declarations: map[string]bool{}}
	header, attributes := describe(t)
	m.text.WriteString(header + "\n@zero = private unnamed_addr constant i64 0\n")
	for _, fn := range f.Functions() {
		m.function(m.functionName(fn.Imm), fn.Regions[0], fn)
	}
	if m.task(-1, f.Main(), nil); plan.Stack {
		m.growStack()
	}
	m.declare()
	fmt.Fprintf(&m.text, `
attributes #0 = { nounwind "no-builtins" %s }
!0 = !{}
!1 = !{!"branch_weights", i32 100000, i32 1}
!2 = !{i32 1}
!3 = !{!"branch_weights", i32 31, i32 1}
`, attributes)
	return m.text.String()
}

// describe returns the first lines of a module for the target, and the attributes of its functions.
func describe(t target.Target) (header, attributes string) {
	const format = "target datalayout = %q\ntarget triple = %q\n"
	if t.ISA == target.ARM64 {
		header, attributes = fmt.Sprintf(format, "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128", t.Triple()), `"target-features"="+neon"`
		if t.OS == target.AnyOS {
			// macOS owns x18 and wants frame records, and Go's signal handler reads x28. LLVM 15 cannot probe the stack.
			attributes = fmt.Sprintf(`"target-features"="+neon,+reserve-x18,+reserve-x28" "frame-pointer"="all" "warn-stack-size"="%d"`, abi.MaxStackFrame)
		}
		return header, attributes
	}
	// The generic processor of each level would hold back its widest vectors.
	attributes = fmt.Sprintf(`"target-cpu"=%q "prefer-vector-width"="%[2]d" "min-legal-vector-width"="%[2]d"`, t.ISA.Base(), 8*t.ISA.VectorBytes())
	if features := t.ISA.Extensions(); features != "" {
		attributes += fmt.Sprintf(` "target-features"=%q`, features)
	}
	if t.OS == target.AnyOS {
		// Windows may write below the stack pointer, and grows a stack only page by page.
		attributes += ` noredzone "probe-stack"="inline-asm"`
	}
	return fmt.Sprintf(format, "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128", t.Triple()), attributes
}

type module struct {
	plan         *abi.Plan
	level        target.Level
	symbol       func(task int) string
	functions    map[int]*ir.Instr
	text         strings.Builder
	declarations map[string]bool
}

func (m *module) declare() {
	for _, declaration := range slices.Sorted(maps.Keys(m.declarations)) {
		m.text.WriteString(declaration)
	}
}

// function is one LLVM function that is being written.
type function struct {
	*module
	body bytes.Buffer // which grows by doubling, as a strings.Builder does not
	// block is the label of the current basic block.
	block   string
	names   int
	name    string
	owner   *ir.Instr // the task, piece or function
	entry   *ir.Entry // nil on a CPU
	streams bool      // some store bypasses the caches, and x86 needs a fence for that
	loops   int       // around the current place
	// incoming holds, for each construct, the ways out of it so far.
	incoming map[*ir.Instr][]edge
	resumes  []string             // the cases of the serial function's first switch
	aliases  map[*ir.Value]string // and constants, as they take long to spell
}

type edge struct {
	from   string
	values []*ir.Value
}

func (m *module) newFunction(name string, owner *ir.Instr) *function {
	return &function{module: m, name: name, owner: owner, incoming: map[*ir.Instr][]edge{}, aliases: map[*ir.Value]string{}}
}

// task writes a task's function, or for -1 the serial one.
func (m *module) task(number int, body *ir.Region, owner *ir.Instr) {
	if m.function(m.bodyName(number), body, owner); m.plan.Stack {
		m.switchStack(number)
	}
}

// function writes the serial function, a task's, a piece's, or one of the kernel's own.
func (m *module) function(name string, body *ir.Region, owner *ir.Instr) {
	f := m.newFunction(name, owner)
	// A pointer into the worker can reach a piece through memory.
	linkage, worker := "hidden", "ptr noalias %worker"
	if owner != nil && owner.Op == ir.Piece {
		linkage, worker = "internal", "ptr %worker"
	} else if owner != nil && owner.Op == ir.Function {
		linkage, worker = "internal fastcc", "ptr %worker"+f.operandList(owner.Params)
	} else if owner != nil && m.level != target.ARM64 {
		body.Walk(func(in *ir.Instr) { f.streams = f.streams || in.Flags&ir.Stream != 0 })
	}
	f.label("start")
	f.region(body, nil)
	fmt.Fprintf(&m.text, "\ndefine %s %s @%s(ptr %%frame, %s) #0 {\nentry:\n", linkage, m.returnType(owner), quoteName(name), worker)
	if len(f.resumes) == 0 {
		m.text.WriteString("  br label %start\n")
	} else {
		fmt.Fprintf(&m.text, `  %%resume.at = getelementptr i8, ptr %%frame, i64 %d
  %%resume = load i64, ptr %%resume.at
  switch i64 %%resume, label %%start [%s]
`, unsafe.Offsetof(abi.Frame{}.Resume), strings.Join(f.resumes, " "))
	}
	m.text.Write(f.body.Bytes())
	m.text.WriteString("}\n")
}

// quoteName makes any text a name.
func quoteName(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&quoted, `\%02X`, c)
		} else {
			quoted.WriteByte(c)
		}
	}
	return `"` + quoted.String() + `"`
}

func (f *function) write(parts ...string) {
	for _, part := range parts {
		f.body.WriteString(part)
	}
}

func (f *function) line(parts ...string) {
	f.write("  ")
	f.write(parts...)
	f.write("\n")
}

func (f *function) label(name string) {
	f.block = name
	f.write(name, ":\n")
}

func (f *function) fresh(prefix string) string {
	f.names++
	return prefix + strconv.Itoa(f.names)
}

// operand is an LLVM value with its type.
type operand struct{ typ, name string }

func (o operand) String() string { return o.typ + " " + o.name }

// emit writes an instruction that gives a value of the type.
func (f *function) emit(typ string, parts ...string) operand {
	name := f.fresh("%t")
	f.write("  ", name, " = ")
	f.write(parts...)
	f.write("\n")
	return operand{typ, name}
}

func (f *function) binary(op string, x, y operand) operand {
	return f.emit(x.typ, op, " ", x.typ, " ", x.name, ", ", y.name)
}

func (f *function) cast(op string, x operand, typ string) operand {
	if x.typ == typ {
		return x
	}
	return f.emit(typ, op, " ", x.String(), " to ", typ)
}

// call calls an intrinsic, and declares it.
func (f *function) call(typ, name string, args ...operand) operand {
	var types, values []string
	for _, arg := range args {
		types, values = append(types, arg.typ), append(values, arg.String())
	}
	f.declarations["declare "+typ+" @llvm."+name+"("+strings.Join(types, ", ")+")\n"] = true
	return f.callText(typ, "@llvm."+name+"("+strings.Join(values, ", ")+")")
}

// callText writes a call, given all that follows its type.
func (f *function) callText(typ, rest string) operand {
	text := "call " + typ + " " + rest
	if typ == "void" {
		f.line(text)
		return operand{}
	}
	return f.emit(typ, text)
}

func integer(typ string, n int64) operand { return operand{typ, strconv.FormatInt(n, 10)} }

// member returns the address of a member of the frame or the worker.
func (f *function) member(of string, offset uintptr) operand {
	return f.offset(operand{"ptr", of}, integer("i64", int64(offset)))
}

func (f *function) offset(pointer, bytes operand) operand {
	if bytes.name == "0" {
		return pointer
	}
	return f.emit(pointer.typ, "getelementptr i8, ", pointer.String(), ", ", bytes.String())
}

func (f *function) store(value, address operand) {
	f.line("store ", value.String(), ", ", address.String(), ", align 1")
}
