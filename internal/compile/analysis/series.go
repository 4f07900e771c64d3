package analysis

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Series is a serial loop around Fors, whose rounds can be rehearsed: data decides none of its checks, nor when it ends.
// Each round is some Stages, and the instructions between them, which can be repeated at any time.
//
// Of its Nest it has the values alone. Those are a round's, and vary only inside a stage.
type Series struct {
	*Nest
	Loop, Guard *ir.Instr
	Stages      []*Stage
	// No check of a round's Fors fails if Tests are true and the Limits hold.
	Limits []Limit
	// Steady lists the loads that count as the round's values, which no stage may change. Members are those inside Fors.
	Steady  []*Touch
	Members []*ir.Value

	stageOf   map[*ir.Instr]*Stage
	followers map[[2]*ir.Value]bool
	// unbounded tells that bounds has met a value that it knows nothing of.
	unbounded bool
}

// Stage is a For, or serial instructions that store or depend on data.
type Stage struct {
	For     *ir.Instr // or nil
	Instrs  []*ir.Instr
	Touches []*Touch
	Loops   []*ir.Instr // inside the For

	// full has the intervals of its indices and counters before any branch narrows them.
	full     box
	branches bool // so far
}

// Touch is a load or a store.
type Touch struct {
	*ir.Instr
	Root  *ir.Value
	Place Polynomial
	box   box
	// isLate tells that it lies in or after a branch.
	isLate bool
}

// Limit says that a number is natural, and fits so many bits.
type Limit struct {
	Value *ir.Value
	Bits  int
}

// maxSeries is the most instructions in a series. A longer one waits for arithmetic, and not for memory.
const maxSeries = 600

// SeriesOf returns nil for any other instruction.
func SeriesOf(loop *ir.Instr) *Series {
	isFor := func(in *ir.Instr) bool { return in.Op == ir.For }
	if loop.Op != ir.Loop || len(loop.Jumps) != 1 || !slices.ContainsFunc(loop.Regions[0].Instrs, isFor) ||
		loop.Regions[0].Last().Op != ir.Continue || loop.Regions[0].Size() > maxSeries {
		return nil
	}
	inFors := map[*ir.Instr]bool{}
	s := &Series{Loop: loop, stageOf: map[*ir.Instr]*Stage{}, followers: map[[2]*ir.Value]bool{}, Nest: &Nest{
		Ring: newRing(), inside: func(v *ir.Value) bool { return inFors[v.Def] }, varies: map[*ir.Value]Axes{}, members: map[Location]*ir.Value{},
	}}
	mutable := map[*ir.Value]bool{}
	for _, in := range loop.Regions[0].Instrs {
		if isFor(in) {
			(&ir.Region{Instrs: []*ir.Instr{in}}).Walk(func(inner *ir.Instr) { inFors[inner] = true })
			if !s.addFor(in) {
				return nil
			}
		} else if !s.addSerial(in, mutable) {
			return nil
		}
	}
	if s.Guard == nil {
		return nil
	}
	return s
}

// IsStaged reports whether an instruction of the loop's body belongs to a stage.
func (s *Series) IsStaged(in *ir.Instr) bool { return s.stageOf[in] != nil }

// IsData reports whether a value depends on memory that stages may change.
func (s *Series) IsData(v *ir.Value) bool { return s.Varies(v)&Memory != 0 }

// addSerial takes an instruction outside the Fors. mutable has what depends on the Steady loads, which a rehearsal may find stale.
func (s *Series) addSerial(in *ir.Instr, mutable map[*ir.Value]bool) bool {
	operands := LiveIn([]*ir.Instr{in})
	isData, isMutable := slices.ContainsFunc(operands, s.IsData), slices.ContainsFunc(operands, func(v *ir.Value) bool { return mutable[v] })
	switch exit, _, isGuard := in.Guard(); {
	case isGuard && exit.Instrs[0] == s.Loop.Jumps[0]:
		s.Guard = in
		return len(s.Stages) == 0
	case in.Op == ir.Check, in.Op == ir.Continue:
		return !isData
	case in.Op == ir.Load && in.Flags&ir.Volatile == 0:
		if isData = isData || !isMember(in) && (in.Flags&(ir.Header|ir.Fixed) == 0 || mutable[in.Args[1]]); !isData {
			s.addSteady(in)
			isMutable = isMutable || in.Flags&ir.Fixed == 0
		}
	case in.Op == ir.Store:
		isData = true
	case !in.Op.IsPure() && !isExpression(in):
		return false
	}
	for _, v := range in.Results {
		if mutable[v] = isMutable; isData {
			s.varies[v] = Memory
		}
	}
	if !isData {
		return true
	}
	if len(s.Stages) == 0 || s.Stages[len(s.Stages)-1].For != nil {
		s.Stages = append(s.Stages, &Stage{})
	}
	stage := s.Stages[len(s.Stages)-1]
	stage.Instrs, s.stageOf[in] = append(stage.Instrs, in), stage
	return !in.Op.Accesses() || s.addTouch(stage, in, nil)
}

func (s *Series) addSteady(load *ir.Instr) {
	at := LocationOf(load)
	at.Root = s.Resolve(at.Root)
	if first := s.members[at]; first != nil && first.Type == load.Result().Type && !s.IsOutside(load.Result()) {
		s.same[load.Result()] = first
		return
	}
	if s.members[at] = load.Result(); load.Flags&ir.Fixed == 0 {
		s.Steady = append(s.Steady, &Touch{Instr: load, Root: at.Root, Place: s.Of(load.Args[1])})
	}
}

func (s *Series) addTouch(stage *Stage, in *ir.Instr, b box) bool {
	root := s.Resolve(in.Args[0])
	if in.Flags&ir.Fixed == 0 && (!root.IsLocal() || s.IsOutside(root)) {
		stage.Touches = append(stage.Touches, &Touch{in, root, s.Of(in.Args[1]), b, stage.branches})
		return s.Varies(root) == 0 && !in.AccessType().IsPtr()
	}
	return true
}

func (s *Series) addFor(loop *ir.Instr) bool {
	stage, b := &Stage{For: loop, Instrs: []*ir.Instr{loop}}, box{}
	s.Stages, s.stageOf[loop] = append(s.Stages, stage), stage
	for i, index := range loop.Params {
		b[index] = s.index(interval{number(0), plus(loop.Args[i], -1)})
	}
	stage.full = maps.Clone(b)
	return !slices.ContainsFunc(loop.Args, s.IsData) && s.walkStage(stage, loop.Regions[0], b)
}

func (s *Series) walkStage(stage *Stage, r *ir.Region, b box) bool {
	for _, in := range r.Instrs {
		if len(in.Regions) > 0 && !isExpression(in) || in.Op == ir.Local {
			for _, v := range in.Results {
				s.varies[v] = Memory | opaque
			}
		}
		ok := true
		switch in.Op {
		case ir.Check:
			ok = s.prove(in.Args[0], true, b)
		case ir.Load, ir.Store:
			if in.Op == ir.Load && s.Varies(in.Result()) == 0 {
				s.addSteady(in)
				s.Members = append(s.Members, in.Result())
			} else {
				ok = in.Flags&ir.Volatile == 0 && s.addTouch(stage, in, b)
			}
		case ir.If:
			exit, stay, isGuard := in.Guard()
			stage.branches = stage.branches || !isGuard || exit.Last().Target == nil || exit.Last().Target.Op != ir.Loop
			ok = s.walkStage(stage, in.Regions[0], s.refine(b, in.Args[0], true)) && s.walkStage(stage, in.Regions[1], s.refine(b, in.Args[0], false))
			if isGuard {
				b = s.refine(b, in.Args[0], stay)
			}
		case ir.Block:
			ok = s.walkStage(stage, in.Regions[0], b)
		case ir.Loop:
			stage.Loops = append(stage.Loops, in)
			inner := s.withCounters(b, in)
			for _, counter := range in.Params {
				stage.full[counter] = inner[counter]
			}
			ok = s.walkStage(stage, in.Regions[0], inner)
		case ir.Break, ir.Continue, ir.Local, ir.Rare:
		default:
			ok = in.Op.IsPure()
		}
		if !ok {
			return false
		}
	}
	return true
}
