package compiler

import (
	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/backend/llvm"
	"github.com/kiln/kiln/internal/backend/spirv"
	"github.com/kiln/kiln/internal/isa"
	"github.com/kiln/kiln/internal/passes"
)

// compileGPU is Compile for a GPU, less the dump of LLVM text.
func compileGPU(r Request) (*Output, error) {
	target, _ := r.Target.ISA.GPU()
	entries, plan, err := passes.RunGPU(r.Func, r.options())
	if err != nil {
		return nil, err
	}
	out := &Output{GPUPlan: &plan, Plan: abi.Plan{Prints: plan.Prints, Tasks: make([]abi.Task, len(plan.Tasks))}}
	switch target.API {
	case isa.CUDA:
		out.LLVM = llvm.EmitPTX(entries)
	case isa.Vulkan:
		out.SPIRV, err = spirv.Emit(entries, target)
	}
	return out, err
}
