// Package compiler takes a kernel from the front end's IR to LLVM text.
package compiler

import (
	"fmt"
	"io"

	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/backend/llvm"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/isa"
	"github.com/kiln/kiln/internal/passes"
)

// Pipeline is what LLVM runs before it generates code, in LLVM 15's spelling.
// kiln's own passes have done the rest.
const Pipeline = "function(simplifycfg,early-cse<memssa>,loop-mssa(licm),instcombine,simplifycfg)"

// Target says what to compile for.
type Target struct {
	ISA       isa.Level
	ForceSIMD bool // for tests: vectorise even where that is slower
	Verify    bool // for tests: verify the IR after every pass
}

// Output is a compiled kernel, short of machine code.
type Output struct {
	LLVM string
	Plan abi.Plan
}

// Compile compiles f, whose functions symbol names: -1 is the serial one, and
// the others are tasks. dump, unless nil, gets the IR after each pass, and the LLVM text.
func Compile(f *ir.Func, t Target, symbol func(task int) string, dump io.Writer) (*Output, error) {
	f, plan, err := passes.Run(f, passes.Options{ISA: t.ISA, ForceSIMD: t.ForceSIMD, Verify: t.Verify, Dump: dump})
	if err != nil {
		return nil, err
	}
	out := &Output{LLVM: llvm.Emit(f, &plan, t.ISA, symbol), Plan: plan}
	if dump != nil {
		if _, err := fmt.Fprintf(dump, "; after llvm\n%s", out.LLVM); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Remarks tells, for places in the source as ir.Instr.Pos has them, what was
// vectorised, and where gathers, scatters, atomics and checks remain.
func Remarks(f *ir.Func, t Target, remark func(pos int, text string)) error {
	_, _, err := passes.Run(f, passes.Options{ISA: t.ISA, Remark: remark})
	return err
}
