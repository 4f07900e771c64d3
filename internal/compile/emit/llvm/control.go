package llvm

import (
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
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
		case ir.Piece:
			f.piece(in)
		case ir.Call:
			f.callFunction(in)
		case ir.Check:
			f.check(in)
		case ir.Break:
			f.leave(in)
		case ir.Continue:
			f.repeat(in, owner)
		case ir.Return:
			f.finish(abi.Done)
		case ir.Unreachable:
			if f.entry != nil {
				f.finish(abi.Done) // for PTX, LLVM 15 would run on into the next block
			} else {
				f.line("unreachable")
			}
		case ir.Frame, ir.Worker, ir.Rare:
		default:
			if result := f.operation(in); len(in.Results) > 0 {
				f.aliases[in.Result()] = result.name
			}
		}
	}
}

func (f *function) finish(status int64, results ...*ir.Value) {
	if f.entry != nil {
		f.line("ret void")
		return
	}
	if f.streams {
		f.call("void", "x86.sse.sfence") // streaming stores are not ordered by the driver's atomics alone
	}
	f.line("ret ", f.returned(status, results).String())
}

func (f *function) jump(label string) { f.line("br label %", label) }

func (f *function) leave(in *ir.Instr) {
	switch {
	case in.Target != f.owner:
		f.incoming[in.Target] = append(f.incoming[in.Target], edge{f.block, in.Args})
		f.jump(labelOf(in.Target, "end"))
	case f.owner.Op == ir.Piece:
		f.finish(in.Args[0].Int())
	default:
		f.finish(abi.Done, in.Args...)
	}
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
		switch {
		case arm.Instrs[0].Op == ir.Rare && arm.Instrs[0].Imm == ir.Seldom:
			weights = ", !prof !3"
		case arm.Instrs[0].Op == ir.Rare, faults(arm):
			weights = ", !prof !1"
		default:
			continue
		}
		if i == 0 {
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
	isImpure := func(in *ir.Instr) bool { return !in.Op.IsPure() }
	if exit, _, ok := last.Guard(); ok && arm.Last().Op == ir.Break && !slices.ContainsFunc(arm.Instrs[:n-2], isImpure) {
		return faults(exit) && len(arm.Last().Args) == 0
	}
	return last.Op == ir.Check && arm.Last().Op == ir.Unreachable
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
	f.loops++
	f.region(in.Regions[0], in)
	f.loops--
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
