// Package toolchain gives the runtime the compiler and the GPUs' drivers: those in this
// binary if it links them, and otherwise those of the kiln command, as a child process.
package toolchain

import (
	"sync/atomic"

	"github.com/kiln/kiln/internal/run/device/gpu"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/target"
)

// Settings are a Program's for its compiler.
type Settings struct {
	LLVM   string // the value of sys.LLVMVariable
	KeepIR bool
}

// Tools is the part of kiln that a binary can do without.
type Tools struct {
	Compiler func(Settings) variant.Compiler
	// OpenGPU opens the best device of the back end with that name.
	OpenGPU func(name string) (gpu.Driver, error)
	// TargetOf returns the target that a level names.
	TargetOf func(target.Level) (target.Target, bool)
}

var linked atomic.Pointer[Tools] // package initialisers can start goroutines that launch

// Link offers the tools that are in this binary.
func Link(tools *Tools) { linked.Store(tools) }

// Compiler starts no process before it is used.
func Compiler(settings Settings) variant.Compiler {
	if tools := linked.Load(); tools != nil {
		return tools.Compiler(settings)
	}
	return childCompiler{settings}
}

// OpenGPU is Tools.OpenGPU.
func OpenGPU(name string) (gpu.Driver, error) {
	if tools := linked.Load(); tools != nil {
		return tools.OpenGPU(name)
	}
	return openChildGPU(name)
}
