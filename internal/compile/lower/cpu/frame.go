package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// AssignFrame makes each task a function of its own. A task's variables get a
// place in its worker, and the others in the frame, so that the stack holds
// none. A value that is used in or after a later task goes through the frame
// too, since the serial function returns to the driver there.
func AssignFrame(u *pass.Unit) {
	f := framer{
		Unit: u, spiller: newSpiller(u.Fn, ir.Frame), locals: map[*ir.Value]int64{},
		usedIn: make([]int, u.Fn.NumInstrs()), madeIn: make([]int, u.Fn.NumValues()),
	}
	f.worker = f.Root(ir.Worker, 0)
	f.survey(u.Fn.Body)
	live := analysis.LiveAcross(u.Fn.Body, func(in *ir.Instr) int { return f.usedIn[in.ID] }, func(v *ir.Value) int { return f.madeIn[v.ID] })
	f.assign(slices.DeleteFunc(live, (*ir.Value).IsLocal), &u.Plan.FrameSize)
	f.Visit = f.visit
	u.Fn = f.Run(u.Fn)
	placeFunctions(u)
	u.Plan.FrameSize = pass.Reserve(&u.Plan.FrameSize, abi.Align)
	u.Plan.WorkerSize = pass.Reserve(&u.Plan.WorkerSize, abi.Align)
}

type framer struct {
	*pass.Unit
	*spiller
	worker *ir.Value

	stretch        int                 // counts the stretches of serial code that no task interrupts
	usedIn, madeIn []int               // the stretch of each instruction, and of each value
	locals         map[*ir.Value]int64 // the offsets of serial variables

	inTask    bool
	workerEnd int64
}

func isTask(in *ir.Instr) bool { return in.Op == ir.Task }

// survey numbers the stretches. Each task is one too.
func (f *framer) survey(r *ir.Region) {
	for _, in := range r.Instrs {
		f.usedIn[in.ID] = f.stretch
		if isTask(in) || in.Op == ir.Loop && in.Regions[0].Contains(isTask) {
			f.stretch++
		}
		f.bear(in.Params)
		for _, inner := range in.Regions {
			f.survey(inner)
		}
		if isTask(in) {
			f.stretch++
		}
		f.bear(in.Results)
	}
}

func (f *framer) bear(values []*ir.Value) {
	for _, v := range values {
		f.madeIn[v.ID] = f.stretch
	}
}

func (f *framer) visit(in *ir.Instr) bool {
	if !f.inTask {
		f.spill(f.params[in])
		f.restore(in.Args)
	}
	switch {
	case in.Op == ir.Continue:
		return false
	case in.Op == ir.Function:
		f.Visit = nil
		f.Copy(in)
		f.Visit = f.visit
	case in.Op == ir.Frame:
		f.Bind(in.Results, f.base)
	case in.Op == ir.Worker:
		f.Bind(in.Results, f.worker)
	case in.Op == ir.Local && f.inTask:
		f.Bind(in.Results, f.Op(ir.PtrAdd, f.worker, f.I64(pass.Reserve(&f.workerEnd, in.Imm))))
	case in.Op == ir.Local:
		f.locals[in.Result()] = f.ReserveFrame(in.Imm)
	case in.Op == ir.Task:
		f.Task(in.Imm, f.Values(in.Args), func(self *ir.Instr) {
			f.inTask, f.workerEnd = true, pass.WorkerHeader
			f.restore(analysis.LiveIn(in.Regions[0].Instrs))
			f.Arm(in, 0)(self)
			f.inTask, f.Plan.WorkerSize = false, max(f.Plan.WorkerSize, f.workerEnd)
		})
	default:
		f.Copy(in)
		if !f.Dead() {
			f.spill(in.Results)
		}
	}
	return true
}

// restore makes values available at the current place.
func (f *framer) restore(values []*ir.Value) {
	for i, v := range values {
		if offset, ok := f.locals[v]; ok {
			f.Bind(values[i:], f.Op(ir.PtrAdd, f.base, f.I64(offset)))
		}
		f.reload(values[i : i+1])
	}
}
