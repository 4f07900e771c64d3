package cpu

import (
	"unsafe"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

// longestChain is the most calls that may be open on the stack which a thread comes with.
const longestChain = 12

// placeFunctions gives the variables of functions their places, and tells whether calls need the worker's stack.
// A function that recurses has them there, in room that each call makes for it. Any other has them in the worker.
func placeFunctions(u *pass.Unit) {
	if len(u.Fn.Functions()) == 0 {
		return
	}
	p := placer{Rewriter: ir.NewRewriter(u.Fn), CallGraph: analysis.CallGraphOf(u.Fn), offsets: map[*ir.Instr]int64{}, room: map[*ir.Instr]int64{}}
	chain := map[*ir.Instr]int{}
	var calleesFirst []*ir.Instr
	for _, group := range p.Groups {
		calleesFirst = append(calleesFirst, group.Functions...)
	}
	for _, fn := range calleesFirst {
		var room int64
		end := &u.Plan.WorkerSize
		if p.Recurses(fn) {
			end = &room
		}
		fn.Regions[0].Walk(func(in *ir.Instr) {
			switch in.Op {
			case ir.Local:
				p.offsets[in] = pass.Reserve(end, in.Imm)
			case ir.Call:
				chain[fn] = max(chain[fn], chain[p.Callee(in)]+1)
			}
		})
		p.room[fn] = pass.Reserve(&room, abi.Align)
		u.Plan.Stack = u.Plan.Stack || p.Recurses(fn) || chain[fn] >= longestChain
	}
	p.Builder = ir.NewLiteralBuilder()
	p.frame, p.worker, p.Visit = p.Root(ir.Frame, 0), p.Root(ir.Worker, 0), p.visit
	u.Fn = p.Run(u.Fn)
}

type placer struct {
	*ir.Rewriter
	*analysis.CallGraph
	offsets map[*ir.Instr]int64 // of variables
	room    map[*ir.Instr]int64 // that each function takes of the stack

	// Of the function that is being copied:
	frame, worker, base *ir.Value
}

// Where the members of the stack's abi.Arena lie from the worker.
const (
	stackStart = abi.StackOffset + int64(unsafe.Offsetof(abi.Arena{}.Start))
	stackUsed  = abi.StackOffset + int64(unsafe.Offsetof(abi.Arena{}.Used))
)

func (p *placer) visit(in *ir.Instr) bool {
	switch in.Op {
	case ir.Function:
		defer func(frame, worker *ir.Value) { p.frame, p.worker = frame, worker }(p.frame, p.worker)
		copyFunction(p.Rewriter, in, func() {
			p.frame, p.worker = p.Root(ir.Frame, 0), p.Root(ir.Worker, 0)
			if p.base = p.worker; p.room[in] > 0 {
				below := p.Op(ir.Sub, p.Load(ir.I64, p.worker, p.I64(stackUsed), 0), p.I64(p.room[in]))
				p.base = p.Op(ir.PtrAdd, p.Load(ir.Ptr, p.worker, p.I64(stackStart), ir.Fixed), below)
			}
		})
	case ir.Frame:
		p.Bind(in.Results, p.frame)
	case ir.Worker:
		p.Bind(in.Results, p.worker)
	case ir.Local:
		p.Bind(in.Results, p.Op(ir.PtrAdd, p.base, p.I64(p.offsets[in])))
	case ir.Call:
		p.take(p.room[p.Callee(in)])
		p.Copy(in)
		p.take(-p.room[p.Callee(in)])
	default:
		return false
	}
	return true
}

// take changes the room for variables, and with it the floor of the machine's stack.
func (p *placer) take(bytes int64) {
	if bytes == 0 {
		return
	}
	for _, at := range []*ir.Value{p.I64(stackUsed), p.I64(stackUsed + 8)} {
		p.Store(p.worker, at, p.Op(ir.Add, p.Load(ir.I64, p.worker, at, 0), p.I64(bytes)))
	}
}

// copyFunction copies a function, which begins with what start emits.
func copyFunction(r *ir.Rewriter, fn *ir.Instr, start func()) {
	r.Function(int(fn.Imm), ir.Types(fn.Params), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		r.Bind(fn.Params, params...)
		start()
		return r.Arm(fn, 0)(self)
	})
}
