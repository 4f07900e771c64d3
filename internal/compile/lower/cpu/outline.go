package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/abi"
)

const (
	// A function longer than longFunction is cut into pieces of about pieceSize instructions, whatever that costs.
	longFunction = 4000
	pieceSize    = 800
	// One of twice freePiece is cut into pieces of at least that, where the calls cost next to nothing.
	freePiece = 350
)

// Outline moves runs of a long function's instructions into functions of their own, since
// LLVM's register allocator takes time that is quadratic in a function's length, and since
// several threads can then compile it. Values that cross a cut go through the worker's memory,
// and a break across one is a number that the piece returns.
func Outline(u *pass.Unit) {
	c := outliner{Unit: u, runs: map[*ir.Instr][]*ir.Instr{}, exits: map[*ir.Instr][]int64{}, lastUse: make([]int, u.Fn.NumValues())}
	u.Fn.Body.Walk(func(in *ir.Instr) {
		for _, v := range in.Args {
			c.lastUse[v.ID] = max(c.lastUse[v.ID], in.ID)
		}
	})
	graph := analysis.CallGraphOf(u.Fn)
	for _, fn := range u.Fn.Functions() {
		if !graph.Recurses(fn) { // whose calls would share the slots
			c.planFunction(fn.Regions[0])
		}
	}
	c.planFunction(u.Fn.Main())
	if len(c.runs) == 0 {
		return
	}
	c.home = make([]*ir.Instr, u.Fn.NumInstrs())
	c.survey(u.Fn.Body.Instrs, nil)
	c.spiller = newSpiller(u.Fn, ir.Worker)
	home := func(in *ir.Instr) *ir.Instr { return c.home[in.ID] }
	live := analysis.LiveAcross(u.Fn.Body, home, func(v *ir.Value) *ir.Instr { return home(v.Def) })
	c.assign(slices.DeleteFunc(live, isPlace), &u.Plan.WorkerSize)
	c.Visit = c.visit
	u.Fn = c.Run(u.Fn)
	u.Plan.WorkerSize = pass.Reserve(&u.Plan.WorkerSize, abi.Align)
}

// A piece is known by its first instruction, and nil is the function itself.
type outliner struct {
	*pass.Unit
	*spiller

	runs  map[*ir.Instr][]*ir.Instr
	home  []*ir.Instr           // each instruction's piece
	exits map[*ir.Instr][]int64 // the slots for what a break from a piece gives a construct
	// lastUse has the highest ID of each value's users. A construct's ID is above those inside it.
	lastUse []int

	current *openPiece
	loaded  bool // the current loop has all its values from outside
	moved   int  // how many of the next instructions are already in a piece
}

type openPiece struct {
	first, self *ir.Instr
	leavesFor   []*ir.Instr
}

func (c *outliner) planFunction(body *ir.Region) {
	size := body.Size()
	body.Walk(func(in *ir.Instr) {
		if in.Op == ir.Task {
			size -= in.Regions[0].Size()
			c.planFunction(in.Regions[0])
		}
	})
	switch {
	case size > longFunction || c.ForceSIMD && size > 2*pieceSize:
		c.planRegion(body, nil, nil)
	case size > 2*freePiece:
		c.planRegion(body, nil, &size)
	}
}

// planRegion returns the size of what it leaves in r, and whether that must stay in the function itself.
// With the size that the function still has, it makes only free cuts, and leaves it enough.
func (c *outliner) planRegion(r *ir.Region, around *ir.Instr, rest *int) (left int, pinned bool) {
	start, size, tried := 0, 0, 0
	cut := func(end, size int) bool {
		if rest != nil {
			if tried = size; size < freePiece || *rest-size < freePiece/2 || !c.isFreeCut(r.Instrs[start:end], around) {
				return false
			}
			*rest -= size
		}
		c.runs[r.Instrs[start]] = r.Instrs[start:end]
		return true
	}
	for i, in := range r.Instrs {
		own, stays := 1, in.Op == ir.Task || in.Op == ir.Return || in.Op == ir.Frame || in.Op == ir.Worker
		for _, inner := range in.Regions {
			if loop := around; in.Op != ir.Task {
				if in.Op == ir.Loop {
					loop = in
				}
				n, p := c.planRegion(inner, loop, rest)
				own, stays = own+n, stays || p
			}
		}
		pinned = pinned || stays
		switch size += own; {
		case stays || in.Op.Terminates() || in.Op == ir.Rare || rest != nil && maySkip(in):
			if (rest != nil || size-own > pieceSize/2) && cut(i, size-own) {
				size = own + 1
			}
		case (rest == nil && size > pieceSize || rest != nil && size > max(freePiece, tried+freePiece/8)) && cut(i+1, size):
			size = 1
		default:
			continue
		}
		left, start, size, tried = left+size, i+1, 0, 0
	}
	return left, pinned
}

func (c *outliner) survey(instrs []*ir.Instr, piece *ir.Instr) {
	for i := 0; i < len(instrs); i++ {
		in := instrs[i]
		if run := c.runs[in]; run != nil && in != piece {
			c.survey(run, in)
			i += len(run) - 1
			continue
		}
		c.home[in.ID] = piece
		for _, inner := range in.Regions {
			c.survey(inner.Instrs, piece)
		}
	}
}

func (c *outliner) visit(in *ir.Instr) bool {
	if c.moved > 0 {
		c.moved--
		return true
	}
	startsPiece := c.current != nil && c.current.first == in
	if !startsPiece {
		c.spill(c.params[in])
		if run := c.runs[in]; run != nil {
			c.piece(run)
			return true
		}
	}
	if !c.loaded {
		c.restore(in.Args)
	}
	switch {
	case in.Op == ir.Continue:
		return false
	case in.Op == ir.Function:
		base := c.base
		copyFunction(c.Rewriter, in, func() { c.base = c.Root(ir.Worker, 0) })
		c.base = base
	case in.Op == ir.Loop && !c.loaded && !in.Regions[0].Contains(func(in *ir.Instr) bool { return c.runs[in] != nil }):
		// LLVM could not move the loads out, since any store might change the worker.
		c.restore(slices.DeleteFunc(analysis.LiveIn([]*ir.Instr{in}), func(v *ir.Value) bool { return slices.Contains(in.Args, v) }))
		c.loaded = true
		c.Copy(in)
		if c.loaded = false; !c.Dead() {
			c.spill(in.Results)
		}
	case in.Op == ir.Break && !c.isHere(in.Target):
		for i, slot := range c.exitSlots(in.Target) {
			c.Store(c.base, c.I64(slot), c.Value(in.Args[i]))
		}
		c.leaveFor(in.Target)
	default:
		if c.Copy(in); !c.Dead() {
			c.spill(in.Results)
		}
	}
	return true
}

// isPlace reports whether a value is the address of a variable, which any function can work out.
func isPlace(v *ir.Value) bool {
	return v.Op() == ir.PtrAdd && (v.Arg(0).Op() == ir.Worker || v.Arg(0).Op() == ir.Frame) && v.Arg(1).IsConst()
}

// restore makes values available at the current place.
func (c *outliner) restore(values []*ir.Value) {
	c.reload(values)
	for _, v := range values {
		if isPlace(v) {
			c.Copy(v.Def)
		}
	}
}

func (c *outliner) isHere(construct *ir.Instr) bool {
	return c.current == nil || c.home[construct.ID] == c.current.first
}

func (c *outliner) exitSlots(target *ir.Instr) []int64 {
	if c.exits[target] == nil {
		for _, result := range target.Results {
			c.exits[target] = append(c.exits[target], pass.Reserve(&c.Plan.WorkerSize, result.Type.SlotSize()))
		}
	}
	return c.exits[target]
}

// exitNumber differs from abi.Done, which is the end of the run, and from abi.Faulted.
func (c *outliner) exitNumber(target *ir.Instr) *ir.Value {
	return c.Int(ir.I32, abi.FirstTask+int64(target.ID))
}

func (c *outliner) leaveFor(target *ir.Instr) {
	if !slices.Contains(c.current.leavesFor, target) {
		c.current.leavesFor = append(c.current.leavesFor, target)
	}
	c.Break(c.current.self, c.exitNumber(target))
}

func (c *outliner) piece(run []*ir.Instr) {
	outer, inner := c.current, &openPiece{first: run[0]}
	number := c.Piece(func(self *ir.Instr) []*ir.Value {
		inner.self, c.current = self, inner
		c.Region(&ir.Region{Instrs: run})
		return []*ir.Value{c.Int(ir.I32, abi.Done)}
	})
	c.current = outer
	for _, target := range inner.leavesFor {
		c.If(c.Op(ir.Eq, number[0], c.exitNumber(target)), ir.Do(func() {
			if !c.isHere(target) {
				c.leaveFor(target)
				return
			}
			var values []*ir.Value
			for i, slot := range c.exitSlots(target) {
				values = append(values, c.Load(target.Results[i].Type, c.base, c.I64(slot), 0))
			}
			c.Break(c.Rewriter.Target(target), values...)
		}), nil)
	}
	if !c.Dead() {
		c.moved = len(run) - 1
	}
}
