// Package compiler takes a kernel from the front end's IR to an object for its target.
package compiler

import (
	"cmp"
	"fmt"
	"io"
	"runtime"

	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/backend/libllvm"
	"github.com/kiln/kiln/internal/backend/llvm"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/isa"
	"github.com/kiln/kiln/internal/layout"
	"github.com/kiln/kiln/internal/passes"
)

// pipeline is what LLVM runs before it generates code, in LLVM 15's spelling.
// kiln's own passes have done the rest.
const pipeline = "function(simplifycfg,early-cse<memssa>,loop-mssa(licm),instcombine,simplifycfg)"

// Target says what to compile for.
type Target struct {
	ISA       isa.Level
	ForceSIMD bool // for tests: vectorise even where that is slower
	Verify    bool // for tests: verify the IR after every pass
}

// Request is a kernel to compile.
type Request struct {
	Func    *ir.Func
	Layouts []*layout.Description // as in passes.Options
	Target  Target
	// Symbol names the functions: -1 is the serial one, and the others are tasks.
	Symbol func(task int) string
	// Dump, unless nil, gets the IR after each pass, and the LLVM text.
	Dump   io.Writer
	LLVM   string // the setting for libllvm.Open
	KeepIR bool
}

// Output is a compiled kernel, short of machine code.
type Output struct {
	LLVM string
	Plan abi.Plan
}

// Compile does the part of Build that needs no LLVM.
func Compile(r Request) (*Output, error) {
	t := r.Target
	f, plan, err := passes.Run(r.Func, passes.Options{ISA: t.ISA, Layouts: r.Layouts, ForceSIMD: t.ForceSIMD, Verify: t.Verify, Dump: r.Dump})
	if err != nil {
		return nil, err
	}
	out := &Output{LLVM: llvm.Emit(f, &plan, t.ISA, r.Symbol), Plan: plan}
	if r.Dump != nil {
		if _, err := fmt.Fprintf(r.Dump, "; after llvm\n%s", out.LLVM); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Object is a compiled kernel.
type Object struct {
	libllvm.Object
	Plan abi.Plan
	LLVM string // the version that made it
}

// builds bounds the threads and memory that a crowd of first launches takes.
var builds = make(chan struct{}, max(2, runtime.NumCPU()))

// Build compiles a kernel to what its device loads.
func Build(r Request) (*Object, error) {
	builds <- struct{}{}
	defer func() { <-builds }()

	output, compileErr := Compile(r)
	library, err := libllvm.Open(r.LLVM)
	if err := cmp.Or(compileErr, err); err != nil {
		return nil, err
	}
	object, err := library.Compile(output.LLVM, r.Target.ISA, pipeline, r.KeepIR)
	if err != nil {
		return nil, fmt.Errorf("compiler bug: %w", err)
	}
	return &Object{*object, output.Plan, library.Version}, nil
}

// Remarks tells, for places in the source as ir.Instr.Pos has them, what was
// vectorised, and where gathers, scatters, atomics and checks remain.
func Remarks(f *ir.Func, t Target, remark func(pos int, text string)) error {
	_, _, err := passes.Run(f, passes.Options{ISA: t.ISA, Remark: remark})
	return err
}
