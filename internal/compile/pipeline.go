package compile

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/calls"
	"github.com/kiln/kiln/internal/compile/lower/cpu"
	"github.com/kiln/kiln/internal/compile/lower/fields"
	"github.com/kiln/kiln/internal/compile/lower/gpu"
	"github.com/kiln/kiln/internal/compile/lower/scratch"
	"github.com/kiln/kiln/internal/compile/lower/sums"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// The order of the passes. A name is what `kiln dump -pass` takes.
var (
	// beforeFields and fromFields serve every target.
	beforeFields = []pass.Pass[*pass.Unit]{
		{Name: "frontend", Leaves: ir.StageFields, Run: show[*pass.Unit]},
		{Name: "inline", Leaves: ir.StageFields, Run: calls.Inline},
		{Name: "flatten", Leaves: ir.StageFields, Run: calls.Flatten}, // before sroa, which would unroll loops of calls
		{Name: "shapes", Leaves: ir.StageFields, Run: fields.FoldShapes},
		{Name: "serialise", Leaves: ir.StageFields, Run: opt.Serialise}, // early, so that the others meet no For inside a For
		{Name: "sroa", Leaves: ir.StageFields, Run: opt.SROA},
		{Name: "summarise", Leaves: ir.StageFields, Run: opt.Summarise}, // after sroa, which shows what the calls pass
		{Name: "sums", Leaves: ir.StageFields, Run: sums.Gather},        // before fields, after which a cell of a tree has no fixed address
	}
	fromFields = []pass.Pass[*pass.Unit]{
		{Name: "fields", Leaves: ir.StageMemory, Run: fields.Lower}, // after sroa, which finds that two fields are the same one
		{Name: "loadelim", Leaves: ir.StageMemory, Run: opt.EliminateLoads},
		{Name: "licm", Leaves: ir.StageMemory, Run: opt.LICM},        // before tasks, which needs scatter targets from outside the For
		{Name: "scratch", Leaves: ir.StageMemory, Run: scratch.Plan}, // after licm, which shows the sizes that are uniform
	}

	cpuPasses = slices.Concat(beforeFields, fromFields, []pass.Pass[*pass.Unit]{
		{Name: "channels", Leaves: ir.StageMemory, Run: cpu.FixChannels}, // after licm, which takes the number out of the For
		{Name: "block", Leaves: ir.StageMemory, Run: cpu.Block},          // before tasks, as it makes a For over tiles
		{Name: "pivots", Leaves: ir.StageMemory, Run: cpu.BlockPivots},
		{Name: "skew", Leaves: ir.StageMemory, Run: cpu.Skew}, // after block, whose contractions it leaves alone
		{Name: "print", Leaves: ir.StageMemory, Run: cpu.LowerPrint},
		{Name: "tasks", Leaves: ir.StageTasks, Run: cpu.FormTasks},
		{Name: "mem2reg", Leaves: ir.StageTasks, Run: opt.Mem2Reg},  // reductions have left their variables
		{Name: "weigh", Leaves: ir.StageTasks, Run: cpu.WeighCalls}, // before all that work on spans, or make them
		{Name: "apart", Leaves: ir.StageTasks, Run: cpu.KeepApart},  // before those that look for linear addresses
		{Name: "delinearise", Leaves: ir.StageTasks, Run: cpu.Delinearise},
		{Name: "trim", Leaves: ir.StageTasks, Run: opt.TrimArrays}, // before merge, while each array starts at zero
		{Name: "open", Leaves: ir.StageTasks, Run: cpu.OpenRows},
		{Name: "unfold", Leaves: ir.StageTasks, Run: cpu.Unfold},
		{Name: "resample", Leaves: ir.StageTasks, Run: cpu.Resample}, // after unfold, whose addresses are linear
		{Name: "merge", Leaves: ir.StageTasks, Run: opt.MergeVariables},
		{Name: "tables", Leaves: ir.StageTasks, Run: cpu.TightenTables}, // before innerloops, which would count the gathers that it removes
		{Name: "forward", Leaves: ir.StageTasks, Run: opt.ForwardStores},
		{Name: "peel", Leaves: ir.StageTasks, Run: cpu.Peel},
		{Name: "searches", Leaves: ir.StageTasks, Run: cpu.SearchAlone},
		{Name: "seek", Leaves: ir.StageTasks, Run: cpu.Seek},
		{Name: "exits", Leaves: ir.StageTasks, Run: cpu.DeferExits}, // after seek, which is faster where it applies
		{Name: "settle", Leaves: ir.StageTasks, Run: cpu.SettleChecks},
		{Name: "windows", Leaves: ir.StageTasks, Run: cpu.TurnWindows},         // after settle, since it reorders rounds
		{Name: "converge", Leaves: ir.StageTasks, Run: cpu.Converge},           // before innerloops, which would count the gathers that it removes
		{Name: "innerloops", Leaves: ir.StageTasks, Run: cpu.ChooseInnerLoops}, // before partition, which proves that a row's iterations are independent
		{Name: "trial", Leaves: ir.StageTasks, Run: cpu.TryTables},             // after innerloops, since only lanes gain
		{Name: "partition", Leaves: ir.StageTasks, Run: cpu.Partition},
		{Name: "storesink", Leaves: ir.StageTasks, Run: opt.EliminateLoads}, // again, now that no check stands in the arms
		{Name: "separate", Leaves: ir.StageTasks, Run: cpu.SeparateFilters},
		{Name: "share", Leaves: ir.StageTasks, Run: cpu.ShareColumns},
		{Name: "fuse", Leaves: ir.StageTasks, Run: cpu.Fuse}, // after all that look for sums
		{Name: "simd", Leaves: ir.StageVectors, Run: cpu.Vectorise},
		{Name: "masks", Leaves: ir.StageVectors, Run: opt.Mem2Reg}, // simd keeps masks and results in variables
		{Name: "arena", Leaves: ir.StageVectors, Run: scratch.LowerForCPU},
		{Name: "sift", Leaves: ir.StageVectors, Run: cpu.Sift},
		{Name: "narrow", Leaves: ir.StageVectors, Run: cpu.Narrow}, // after simd, since addresses must stay 64 bits wide to be seen as linear
		{Name: "legalise", Leaves: ir.StageLegal, Run: cpu.Legalise},
		{Name: "poll", Leaves: ir.StageLegal, Run: cpu.AddPolls},   // after all that make loops, or look for their counters
		{Name: "frame", Leaves: ir.StageCPU, Run: cpu.AssignFrame}, // after all that may share a value across a task
		{Name: "outline", Leaves: ir.StageCPU, Run: cpu.Outline},
	})

	// A GPU takes the whole kernel through gpuPasses and gridPasses, and then each entry point through entryPasses.
	gpuPasses = slices.Concat(beforeFields, []pass.Pass[*pass.Unit]{
		{Name: "relax", Leaves: ir.StageFields, Run: gpu.RelaxReductions}, // before fields, whose own atomics look like locks
	}, fromFields, []pass.Pass[*pass.Unit]{
		{Name: "block", Leaves: ir.StageMemory, Run: gpu.Block}, // before poll, whose copies of loops would hide a nest
		{Name: "arena", Leaves: ir.StageMemory, Run: gpu.LowerArena},
		{Name: "poll", Leaves: ir.StageMemory, Run: gpu.AddPolls}, // before grid, whose loops need none
	})
	gridPasses = []pass.Pass[*gpu.Unit]{
		{Name: "grid", Leaves: ir.StageGrid, Run: gpu.FormGrids},
		{Name: "entries", Leaves: ir.StageEntries, Run: gpu.SplitEntries},
	}
	entryPasses = []pass.Pass[gpu.Entry]{
		{Name: "entries", Leaves: ir.StageEntries, Run: show[gpu.Entry]},
		{Name: "faults", Leaves: ir.StageEntries, Run: gpu.LowerFaults},
		{Name: "print", Leaves: ir.StageEntries, Run: gpu.LowerPrint},
		{Name: "mem2reg", Leaves: ir.StageEntries, Run: func(e gpu.Entry) { opt.Mem2Reg(e.Unit.Unit) }}, // the passes before keep their state in variables
		{Name: "workers", Leaves: ir.StageEntries, Run: gpu.PlaceArenas},
		{Name: "locals", Leaves: ir.StageEntries, Run: gpu.PlaceLocals},
		{Name: "legalise", Leaves: ir.StageGPU, Run: gpu.Legalise},
	}
)

// show is a pass that only has its input dumped and verified.
func show[U any](U) {}

// lowerForCPU takes f through all passes, and returns the result and how to run it. f is not changed.
func lowerForCPU(f *ir.Func, options pass.Options) (*ir.Func, abi.Plan, error) {
	u := pass.NewUnit(f, options)
	err := pass.Run(u, cpuPasses...)
	return u.Fn, u.Plan, err
}

// lowerForGPU is lowerForCPU for a target that is a GPU.
func lowerForGPU(f *ir.Func, options pass.Options) ([]ir.Entry, abi.GPUPlan, error) {
	g := gpu.NewUnit(pass.NewUnit(f, options))
	err := pass.Run(g.Unit, gpuPasses...)
	if err == nil {
		err = pass.Run(g, gridPasses...)
	}
	if err == nil {
		err = g.RunOnEntries(entryPasses...)
	}
	return g.Entries, g.GPUPlan, err
}
