package backend

import (
	"fmt"
	"runtime"

	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/libllvm"
	"github.com/kiln/kiln/internal/format/symbol"
	"github.com/kiln/kiln/internal/format/wire"
	"github.com/kiln/kiln/internal/run/toolchain"
	"github.com/kiln/kiln/internal/target"
)

// pipeline is what LLVM runs before it generates code, in LLVM 15's spelling. kiln's own passes have done the rest.
const pipeline = "function(simplifycfg,early-cse<memssa>,loop-mssa(licm),instcombine,simplifycfg)"

// builds bounds the threads and memory that a crowd of first launches takes.
var builds = make(chan struct{}, max(2, runtime.NumCPU()))

// Compiler builds code for every back end. It is a variant.Compiler.
type Compiler toolchain.Settings

// Build gives an entry, whose Key and Kernel name its functions, its plan and the code that a device loads.
// The same request always gives the same bytes.
func (c Compiler) Build(r compile.Request, entry *cache.Entry) error { return c.build(r, entry, 1) }

// build uses at most so many threads, and fewer while other builds run. Their number changes only the order of the functions in the object.
func (c Compiler) build(r compile.Request, entry *cache.Entry, threads int) error {
	builds <- struct{}{}
	defer func() { <-builds }()

	b := For(r.Target)
	r.Symbol = func(task int) string { return symbol.Name(entry.Kernel, task, entry.Key) }
	output, err := b.Emit(r)
	if err != nil {
		return err
	}
	entry.Plan, entry.Object = output.Plan, output.Code
	if b.Machine != nil {
		if err := c.assemble(output.LLVM, r.Target, entry, threads); err != nil {
			return err
		}
	}
	if output.GPUPlan != nil {
		entry.Object = wire.EncodeGPU(output.GPUPlan, entry.Object)
	}
	return nil
}

// Assemble gives an entry the object that LLVM makes of a text, which may hold several kernels.
func (c Compiler) Assemble(text string, t target.Target, entry *cache.Entry) error {
	return c.assemble(text, t, entry, 1)
}

func (c Compiler) assemble(text string, t target.Target, entry *cache.Entry, threads int) error {
	library, err := libllvm.Open(c.LLVM)
	if err != nil {
		return err
	}
	var parts libllvm.Parts
	machine := For(t).Machine(t)
	if !c.KeepIR && !machine.Assembly {
		parts = libllvm.Split(text, min(threads, 1+cap(builds)-len(builds)))
	}
	var object *libllvm.Object
	if len(parts) > 1 {
		object, err = library.CompileParts(parts, machine, pipeline)
	} else {
		object, err = library.Compile(text, machine, pipeline, c.KeepIR)
	}
	if err != nil {
		return fmt.Errorf("compiler bug: %w", err)
	}
	entry.LLVM, entry.Object, entry.IR, entry.Bitcode = library.Version, object.Code, object.Text, object.Bitcode
	return nil
}
