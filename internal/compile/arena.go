package compile

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/gpu"
	"github.com/kiln/kiln/internal/compile/lower/scratch"
	"github.com/kiln/kiln/internal/compile/pass"
)

func init() {
	plan := pass.Pass[*pass.Unit]{Name: "scratch", Leaves: ir.StageMemory, Run: scratch.Plan}
	fromFields, cpuPasses, gpuPasses = after(fromFields, "licm", plan), after(cpuPasses, "licm", plan), after(gpuPasses, "licm", plan)
	gpuPasses = after(gpuPasses, "block", pass.Pass[*pass.Unit]{Name: "arena", Leaves: ir.StageMemory, Run: gpu.LowerArena})
	entryPasses = after(entryPasses, "mem2reg", pass.Pass[gpu.Entry]{Name: "workers", Leaves: ir.StageEntries, Run: gpu.PlaceArenas})
}

func after[U any](passes []pass.Pass[U], name string, p pass.Pass[U]) []pass.Pass[U] {
	return slices.Insert(passes, 1+slices.IndexFunc(passes, func(p pass.Pass[U]) bool { return p.Name == name }), p)
}
