package cexport

import (
	_ "embed"
	"fmt"
	"go/types"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/run/device/cpu"
	"github.com/kiln/kiln/internal/target"
)

var (
	//go:embed driver.ll
	driverText string
	//go:embed arena.ll
	arenaText string
	//go:embed driver.go.txt
	driverSource []byte
	//go:embed level.ll
	levelText string
	//go:embed mode_amd64.ll
	amd64ModeText string
	//go:embed mode_arm64.ll
	arm64ModeText string
)

// The statuses that common.h.txt has beside abi.Done and abi.Faulted.
const (
	invalid     = 2
	noMemory    = 3
	unsupported = 4
)

// abiImporter gives the driver's kernels the source of package abi.
type abiImporter struct{}

func (abiImporter) Name(importPath string) string     { return path.Base(importPath) }
func (abiImporter) Files(string) ([]load.File, error) { return filesOf(abi.Source) }
func (abiImporter) Stub(string) (string, error)       { return "", nil }

func filesOf(folder fs.FS) (files []load.File, err error) {
	err = embedded.EachFile(folder, func(name string, text []byte) error {
		files = append(files, load.File{Name: name, Path: name, Text: text})
		return nil
	})
	return files, err
}

func (m *module) addDriver() error {
	files, err := filesOf(cpu.DriverSource)
	if err != nil {
		return err
	}
	draft, err := load.NewDraft("cpu", append(files, load.File{Name: "c.go", Path: "c.go", Text: driverSource}), abiImporter{})
	if err != nil {
		return err
	}
	var worker abi.Worker
	numbers := map[string]uintptr{
		"Align": abi.Align, "Done": abi.Done, "Faulted": abi.Faulted, "noMemory": noMemory,
		"arenas": -abi.StackOffset, "StackMargin": abi.StackMargin,
		"DefaultArenaLimit": abi.DefaultArenaLimit,
		"Site":              unsafe.Offsetof(worker.Site), "Operands": unsafe.Offsetof(worker.Operands), "workerHeader": unsafe.Sizeof(worker),
	}
	for _, kernel := range draft.Kernels() {
		in, err := draft.Instantiate(kernel, nil)
		if err != nil {
			return err
		}
		if err := m.addHelper(in); err != nil {
			return err
		}
		numbers["driverSize"] = uintptr(in.Sizes.Sizeof(in.Func.Pkg().Scope().Lookup("driver").Type()))
	}
	m.text.WriteString(os.Expand(driverText+arenaText, func(name string) string { return strconv.FormatUint(uint64(numbers[name]), 10) }))
	if m.base == target.V1 {
		m.text.WriteString(levelText + amd64ModeText)
	} else {
		m.text.WriteString(arm64ModeText)
	}
	return nil
}

// addHelper makes a kernel of the driver's a plain function. It has no For, takes
// only pointers and 64-bit integers, and returns one of the latter.
func (m *module) addHelper(in *load.Instance) error {
	lowered, err := frontend.Lower(in, frontend.Options{})
	if err != nil {
		return err
	}
	name := "kiln." + in.Func.Name()
	plan, err := m.addCode(name, lowered.Func, m.base)
	if err != nil {
		return err
	}
	var params []string
	var stores body
	for param := range in.Func.Signature().Params().Variables() {
		argument := fmt.Sprintf("i64 %%a%d", len(params))
		if _, isPointer := param.Type().(*types.Pointer); isPointer {
			argument = fmt.Sprintf("ptr %%a%d", len(params))
		}
		stores.store(argument, "%args", 8*int64(len(params)))
		params = append(params, argument)
	}
	stores.store("ptr %args", "%frame", int64(unsafe.Offsetof(abi.Frame{}.Args)))
	stores.line("call i32 @%s(ptr %%frame, ptr %%worker)", codeName(name, -1))
	stores.line("ret i64 %s", stores.value("load i64, ptr %s", stores.address("%args", 8*int64(len(params)))))
	fmt.Fprintf(&m.text, `
define internal i64 @%s(%s) #0 {
entry:
  %%args = alloca [%d x i64]
  %%frame = alloca [%d x i8], align %d
  %%worker = alloca [%d x i8], align %[5]d
%[7]s}
`, name, strings.Join(params, ", "), len(params)+1, plan.FrameSize, abi.Align, plan.WorkerSize, &stores.text)
	return nil
}
