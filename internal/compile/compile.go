// Package compile is the pipeline: it takes a type-checked kernel through the front end, derivatives and the passes to an emitter.
package compile

import (
	"fmt"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/target"
)

// Lowered is a kernel as IR that knows no layouts and no target.
type Lowered struct {
	*frontend.Result
	Options    load.Options
	hasResults bool
	notes      metadata.Notes
	// forGPU, if set, gives Func with smaller stacks.
	forGPU func(target.Target) *ir.Func
}

// Lower runs the front end, and derives what the mode asks for. A refusal is an *embedded.Error.
func Lower(in *load.Instance, options frontend.Options, mode metadata.Mode) (*Lowered, error) {
	options.Derive = mode != metadata.Plain && mode != metadata.Replay
	result, err := frontend.Lower(in, options)
	if err != nil {
		return nil, err
	}
	results := in.Func.Signature().Results().Len()
	l := &Lowered{Result: result, Options: in.Options, hasResults: results > 1 || results == 1 && !load.ReturnsError(in.Func.Signature())}
	if mode != metadata.Plain {
		err = l.derive(in.Fset, mode)
	}
	return l, err
}

// Metadata returns what a launch needs to know of the kernel.
func (l *Lowered) Metadata() metadata.Kernel {
	return metadata.Kernel{Sites: l.Sites, Vars: l.Vars, Footprint: l.Footprint, HasResults: l.hasResults, Notes: l.notes}
}

// Request returns one for dense fields, which lacks only its Symbol.
func (l *Lowered) Request(t target.Target) Request {
	f := l.Func
	if t.IsGPU() && l.forGPU != nil {
		f = l.forGPU(t)
	}
	return Request{Func: f, Options: pass.Options{Target: t, GroupSize: l.Options.Block, Untrusted: l.Options.Untrusted}}
}

// Request is a kernel to compile.
type Request struct {
	Func         *ir.Func
	pass.Options // its Dump gets the LLVM text too
	// Symbol names the functions: -1 is the serial one, and the others are tasks.
	Symbol func(task int) string
}

// Output is what an emitter wrote.
type Output struct {
	// A back end has one of these: text for LLVM, or what its devices load.
	LLVM string
	Code []byte

	Plan    abi.Plan
	GPUPlan *abi.GPUPlan // nil for a CPU
}

// ForCPU joins the passes for processors to an emitter.
func ForCPU(emit func(*ir.Func, *abi.Plan, target.Target, func(task int) string) string) func(Request) (*Output, error) {
	return func(r Request) (*Output, error) {
		f, plan, err := lowerForCPU(r.Func, r.Options)
		if err != nil {
			return nil, err
		}
		return r.dumped(Output{LLVM: emit(f, &plan, r.Target, r.Symbol), Plan: plan})
	}
}

// ForGPU joins the passes for GPUs to an emitter.
func ForGPU(emit func([]ir.Entry, target.GPU) (Output, error)) func(Request) (*Output, error) {
	return func(r Request) (*Output, error) {
		entries, plan, err := lowerForGPU(r.Func, r.Options)
		if err != nil {
			return nil, err
		}
		out, err := emit(entries, r.GPU)
		if err != nil {
			return nil, err
		}
		out.GPUPlan, out.Plan = &plan, abi.Plan{Prints: plan.Prints, Tasks: make([]abi.Task, len(plan.Tasks))}
		return r.dumped(out)
	}
}

func (r Request) dumped(out Output) (_ *Output, err error) {
	if r.Dump != nil && out.LLVM != "" {
		_, err = fmt.Fprintf(r.Dump, "; after llvm\n%s", out.LLVM)
	}
	return &out, err
}

// Remarks tells, for places in the source as ir.Instr.Pos has them, what was blocked
// and, on a CPU, what was vectorised, and where gathers, scatters, atomics and checks remain.
func (r Request) Remarks(remark func(pos int, text string)) (err error) {
	if r.Remark = remark; r.IsGPU() {
		_, _, err = lowerForGPU(r.Func, r.Options)
	} else {
		_, _, err = lowerForCPU(r.Func, r.Options)
	}
	return err
}
