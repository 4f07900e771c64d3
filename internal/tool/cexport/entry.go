package cexport

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/run/layout"
)

// fieldBytes is the room for what code reads of a field's layout.Storage, and for the kiln.FieldN that points at it.
const fieldBytes = fieldspec.StorageBytes + 8

// entry writes the function that C calls. It allocates one block, for
// the args struct, the fields, the frame, two abi.Arenas and a worker, in that order.
type entry struct {
	body
	block string
	used  int64 // of the block
}

// addFunction adds a kernel's code and its entry point.
func (m *module) addFunction(f *function) error {
	var kernels []string
	var frameSize, workerSize int64
	run := "run"
	for _, level := range m.levels {
		symbol := fmt.Sprint(f.symbol, ".level", rank(level)+1)
		plan, err := m.addCode(symbol, f.lowered.Func, level)
		if err != nil {
			return err
		}
		kernels = append(kernels, m.describe(f, symbol, plan))
		frameSize, workerSize = max(frameSize, plan.FrameSize), max(workerSize, plan.WorkerSize)
		if plan.Arena || plan.Stack {
			run = "runInArenas"
		}
	}
	e := &entry{used: aligned(f.argsSize)}
	kernel := e.choose(m, kernels)
	declarations, frameAt := []string{"ptr %launch"}, e.used
	for _, p := range slices.Concat(f.params, f.results) {
		declarations = append(declarations, p.llvmType()+" "+p.value())
		for axis := range p.counts {
			declarations = append(declarations, "i64 "+p.count(axis))
		}
		if p.passing >= field {
			frameAt += aligned(fieldBytes)
		}
	}
	workerAt := frameAt + aligned(frameSize) - abi.StackOffset
	for _, p := range f.params {
		e.validate(p)
	}
	e.block = e.value("call ptr @aligned_alloc(i64 %d, i64 %d)", abi.Align, workerAt+aligned(workerSize))
	e.returnIf(e.value("icmp eq ptr %s, null", e.block), noMemory)
	e.line("call ptr @memset(ptr %s, i32 0, i64 %d)", e.block, frameAt+int64(unsafe.Sizeof(abi.Frame{})))
	for _, p := range f.params {
		e.pack(p)
	}
	frame := e.address(e.block, frameAt)
	e.store("ptr "+e.block, frame, int64(unsafe.Offsetof(abi.Frame{}.Args)))
	var constants []string
	for _, v := range f.lowered.Vars {
		constants = append(constants, strings.TrimPrefix(m.cString(v.Name), "ptr "))
	}
	e.store(m.table(f.symbol+".constants", "ptr", constants), frame, int64(unsafe.Offsetof(abi.Frame{}.Vars)))
	e.store("[2 x %arena] zeroinitializer", e.block, workerAt+abi.StackOffset)
	status := e.value("call i32 @kiln.%s(ptr %%launch, %s, ptr %s, ptr %s)", run, kernel, frame, e.address(e.block, workerAt))
	e.when(e.value("icmp eq i32 %s, %d", status, abi.Done), func() {
		for _, p := range f.results {
			e.when(e.value("icmp ne ptr %s, null", p.value()), func() { e.copy(p.value(), e.address(e.block, p.offset), p.elemSize) })
		}
	})
	e.line("call void @free(ptr %s)", e.block)
	e.line("ret i32 %s", status)
	fmt.Fprintf(&m.text, "\ndefine i32 @%s(%s) #0 {\nentry:\n%s}\n", f.symbol, strings.Join(declarations, ", "), &e.text)
	return nil
}

// choose returns the kernel of the highest level that the processor has. There is one for each of m.levels.
func (e *entry) choose(m *module, kernels []string) string {
	chosen := kernels[0]
	if m.levels[len(m.levels)-1] == m.base {
		return chosen
	}
	found := e.value("call i32 @kiln.level()")
	e.returnIf(e.value("icmp slt i32 %s, %d", found, rank(m.levels[0])), unsupported)
	for i := 1; i < len(kernels); i++ {
		chosen = "ptr " + e.value("select i1 %s, %s, %s", e.value("icmp sge i32 %s, %d", found, rank(m.levels[i])), kernels[i], chosen)
	}
	return chosen
}

func (p *parameter) value() string { return fmt.Sprint("%at", p.offset) }

func (p *parameter) count(axis int) string { return fmt.Sprint(p.value(), ".", axis) }

func (p *parameter) llvmType() string {
	if p.passing != scalar {
		return "ptr"
	}
	switch p.elem.Underlying().(*types.Basic).Kind() {
	case types.Float32:
		return "float"
	case types.Float64:
		return "double"
	}
	return fmt.Sprint("i", 8*p.elemSize)
}

// validate refuses what no Go value could be. A nil pointer is one, and faults where it is used.
func (e *entry) validate(p *parameter) {
	if p.passing == scalar || p.passing == pointer {
		return
	}
	missing := e.value("icmp eq ptr %s, null", p.value())
	for axis := range p.counts {
		e.returnIf(e.value("icmp slt i64 %s, 0", p.count(axis)), invalid)
		missing = e.value("and i1 %s, %s", missing, e.value("icmp ne i64 %s, 0", p.count(axis)))
	}
	e.returnIf(missing, invalid)
}

func (e *entry) copy(to, from string, bytes int64) {
	e.line("call ptr @memmove(ptr %s, ptr %s, i64 %d)", to, from, bytes)
}

func (e *entry) pack(p *parameter) {
	switch p.passing {
	case scalar, pointer:
		e.store(p.llvmType()+" "+p.value(), e.block, p.offset)
	case aggregate:
		e.copy(e.address(e.block, p.offset), p.value(), p.elemSize)
	case slice:
		e.storeSlice(p.value(), p.count(0), p.offset)
	default:
		e.packField(p)
	}
}

func (e *entry) storeSlice(data, length string, offset int64) {
	e.store("ptr "+data, e.block, offset)
	e.store("i64 "+length, e.block, offset+8)
	e.store("i64 "+length, e.block, offset+16)
}

func (e *entry) packField(p *parameter) {
	var s layout.Storage
	holderAt, storageAt := e.used, e.used+8
	e.used += aligned(fieldBytes)
	cells := "1"
	for axis := p.counts - 1; axis >= 0; axis-- {
		e.store("i64 "+p.count(axis), e.block, storageAt+int64(unsafe.Offsetof(s.Shape))+8*int64(axis))
		e.store("i64 "+cells, e.block, storageAt+int64(unsafe.Offsetof(s.Stride))+8*int64(axis))
		cells = e.value("mul i64 %s, %s", cells, p.count(axis))
	}
	e.storeSlice(p.value(), e.value("mul i64 %s, %d", cells, p.elemSize), storageAt+int64(unsafe.Offsetof(s.Data)))
	argument := "ptr " + e.address(e.block, storageAt)
	if p.passing == fieldPointer {
		e.store(argument, e.block, holderAt)
		argument = "ptr " + e.address(e.block, holderAt)
	}
	e.store(argument, e.block, p.offset)
}
