package analysis

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Nest is a For and its loops, however they are ordered, seen as one reduction for each point of a box:
//
//	for each point of the Outputs, where the Predicates hold {
//		carries = First; for each point of the Rounds { carries = Next }; Stores
//	}
//
// A loop whose counter moves a store is an output, and such loops side by side are fused. Memory that
// the rounds update is a carry. Values are the For's own, through Resolve, and can be computed at any time.
//
// The rounds may have guards, be a Triangle, or lie in a Fold.
//
// All that is so only if the Conditions hold, which a client must test at run time.
type Nest struct {
	Ring
	Outputs, Rounds []*Axis // the outermost first
	Predicates      []Polynomial
	Carries         []Carry
	Stores          []*Access // in order
	Loads           []*Access
	// Guards are the conditions of selects among the Next values. All hold where all Margins are natural.
	Guards   []*ir.Value
	Margins  []Polynomial
	Triangle *Triangle // or nil
	Fold     *Fold     // or nil
	Widths   []Width
	Conditions

	inside   func(*ir.Value) bool
	varies   map[*ir.Value]Axes
	accesses []*Access
	members  map[Location]*ir.Value
	serial   []*Axis // the outputs that loops give, by depth
	axes     int
	entered  []*guard
	needs    map[*ir.Value]*ir.Value // the guards of loads
	// Of the place that the walk has reached:
	outputDepth, roundDepth, guards int
	around                          *ir.Instr // the innermost loop of the rounds
	folding                         bool
	open                            []*guard
	passed                          map[*ir.Value]passage
	// guarded counts the predicates that come from branches.
	guarded int
}

// passage tells that a result is a carry, after rounds that started with from, under some guards.
type passage struct {
	carry, from *ir.Value
	open        []*guard
}

// Axis is an index that runs from zero up to the greatest value of End.
type Axis struct {
	Index, End *ir.Value
	Bit        Axes
	Serial     bool

	// Of the loops that it stands for:
	first, limit, counter Polynomial
	step                  int64
}

// Axes is a set of axes, and of other things that a value varies with.
type Axes uint32

// What a value can vary with, beside axes.
const (
	Memory Axes = 1 << (maxAxes + iota)
	Carried
	Folded
	opaque

	maxAxes = 8
)

// Carry is a value that each round changes. Value stands for it during the rounds, and after them.
type Carry struct{ Value, First, Next *ir.Value }

// Access is a load or a store. Value is what it loads or stores.
type Access struct {
	Root, Offset, Value *ir.Value
	Place               Polynomial
	// Reach has the range of the places where it is made.
	Reach Polynomial
	// When is the guard that it needs, or nil. Where that fails a load stands for zero.
	When *ir.Value

	in            *ir.Instr
	depth, guards int
}

// Size returns the bytes accessed.
func (a *Access) Size() int64 { return a.Value.Type.Size() }

// NestOf returns a For's nest, or why it is none.
func NestOf(loop *ir.Instr, aliasing Aliasing) (n *Nest, whyNot string) {
	n = &Nest{
		Ring: newRing(), inside: loop.Inside(), varies: map[*ir.Value]Axes{},
		members: map[Location]*ir.Value{}, passed: map[*ir.Value]passage{}, needs: map[*ir.Value]*ir.Value{},
	}
	for i, param := range loop.Params {
		n.Outputs = append(n.Outputs, n.newAxis(loop.Args[i]))
		n.same[param] = n.Outputs[i].Index
	}
	loop.Regions[0].Walk(n.splitAxis)
	n.forget()
	if whyNot = n.walk(loop.Regions[0].Instrs, loop); whyNot != "" {
		return nil, whyNot
	}
	// Any other could skip most of the work.
	if slices.ContainsFunc(n.entered, func(g *guard) bool { return !g.confines }) {
		return nil, hasBranch
	}
	if !n.forward() {
		return nil, "a store is not made once for each element"
	}
	n.separate(aliasing)
	if !n.canFold() {
		return nil, uneven
	}
	if !n.isLinear() {
		return nil, "an index is not linear in the counters"
	}
	return n, ""
}

// isBox reports whether the For runs every round at every point.
func (n *Nest) isBox() bool { return len(n.Predicates)+len(n.entered) == 0 && n.Triangle == nil }

// IsPlain reports whether a nest has nothing but outputs, predicates and rounds, over fixed roots.
func (n *Nest) IsPlain() bool {
	return len(n.entered)+len(n.Widths) == 0 && n.Triangle == nil && n.Fold == nil && !n.IsJagged()
}

func constant(t ir.Type, n int64) *ir.Value { return ir.NewLiteralBuilder().Int(t, n) }

func number(n int64) *ir.Value { return constant(ir.I64, n) }

// made returns a value that is in no function. Without an operation it stands for itself.
func made(op ir.Op, t ir.Type, args ...*ir.Value) *ir.Value {
	v := &ir.Value{Type: t, ID: -1, Range: ir.FullRange(t), Def: &ir.Instr{Op: op, Args: args}}
	v.Def.Results = []*ir.Value{v}
	return v
}

func (n *Nest) symbol(t ir.Type, with Axes) *ir.Value {
	v := made(ir.Invalid, t)
	n.varies[v] = with
	return v
}

func (n *Nest) newAxis(end *ir.Value) *Axis {
	bit := opaque
	if n.axes++; n.axes <= maxAxes {
		bit = 1 << (n.axes - 1)
	}
	return &Axis{Index: n.symbol(ir.I64, bit), End: end, Bit: bit}
}

// forget drops what was derived from values that others have since come to stand for.
func (n *Nest) forget() {
	maps.DeleteFunc(n.varies, func(v *ir.Value, _ Axes) bool { return v.ID >= 0 || v.Op() != ir.Invalid })
	clear(n.known)
}

// IsOutside reports whether a resolved value is there before the For.
func (n *Nest) IsOutside(v *ir.Value) bool { return v.IsConst() || v.ID >= 0 && !n.inside(v) }

// Operands returns what a resolved value is computed from.
func Operands(v *ir.Value) []*ir.Value {
	if len(v.Def.Regions) > 0 {
		return LiveIn([]*ir.Instr{v.Def})
	}
	return v.Def.Args
}

// Varies returns what a value depends on. If that is nothing, it can be computed before the For: a load, with ir.Guarded.
func (n *Nest) Varies(v *ir.Value) Axes {
	v = n.Resolve(v)
	with, known := n.varies[v]
	switch {
	case known, n.IsOutside(v):
		return with
	case v.Param || v.Op() == ir.Loop:
		return opaque
	}
	for _, arg := range Operands(v) {
		with |= n.Varies(arg)
	}
	if v.Op() == ir.Load && (with != 0 || !isMember(v.Def)) {
		with |= Memory
	}
	if when := n.needs[v]; when != nil {
		with |= n.Varies(when)
	}
	n.varies[v] = with
	return with
}

func isMember(load *ir.Instr) bool {
	return load.Flags&ir.Member != 0 && load.Args[1].IsConst() && load.Args[0].Op() != ir.PtrAdd
}

// splitAxis makes two axes of one whose index is divided into a row and a column.
func (n *Nest) splitAxis(in *ir.Instr) {
	var divisor *ir.Value
	switch {
	case in.Op.IsDivision():
		divisor = in.Args[1]
	case in.Op == ir.LShr && in.Args[1].IsConst() && in.Args[1].Bits < 32:
		divisor = number(1 << in.Args[1].Bits)
	case in.Op == ir.And && Period(in.Result()) > 0:
		divisor = number(Period(in.Result()))
	default:
		return
	}
	index := n.Resolve(in.Args[0])
	if index.Type != ir.I64 || n.Varies(divisor) != 0 {
		return
	}
	if i := slices.IndexFunc(n.Outputs, func(a *Axis) bool { return a.Index == index }); i >= 0 {
		whole := n.Outputs[i]
		row, column := n.newAxis(made(ir.SDiv, ir.I64, whole.End, divisor)), n.newAxis(divisor)
		n.Tests = append(n.Tests, made(ir.Eq, ir.Bool, made(ir.Mul, ir.I64, row.End, divisor), whole.End))
		n.same[index] = made(ir.Add, ir.I64, made(ir.Mul, ir.I64, row.Index, divisor), column.Index)
		n.Outputs = slices.Replace(n.Outputs, i, i+1, row, column)
		index = n.same[index]
	}
	if index.ID < 0 && index.Op() == ir.Add && maps.Equal(n.Of(index.Arg(0).Arg(1)), n.Of(divisor)) {
		if n.same[in.Result()] = index.Arg(1); in.Op == ir.SDiv || in.Op == ir.UDiv || in.Op == ir.LShr {
			n.same[in.Result()] = index.Arg(0).Arg(0)
		}
	}
}

const (
	hasBranch        = "it has a branch that loads, stores or leaves"
	hasLoop          = "a loop does not count by one to a fixed bound"
	uneven           = "a value is carried through only some of its loops"
	storesAndCarries = "a loop that stores also carries a value"
)

// walk follows instructions that end by leaving owner, or by repeating it.
func (n *Nest) walk(instrs []*ir.Instr, owner *ir.Instr, skips ...skip) (whyNot string) {
	defer func(guards, open int) { n.guards, n.open = guards, n.open[:open] }(n.guards, len(n.open))
	inSums := n.roundDepth > 0 || n.folding
	for _, in := range instrs {
		switch {
		case in.Op.IsPure(), in.Op == ir.Continue, isExpression(in):
		case in.Op == ir.Break && in.Target == owner && owner.Op != ir.Loop:
			if !n.join(owner, in.Args, skips) {
				return uneven
			}
		case in.Op == ir.Check:
			if !n.require(in.Args[0], true) {
				return "a check depends on data"
			}
		case in.Op == ir.Load && in.Flags&ir.Volatile == 0, in.Op == ir.Store:
			n.note(in)
		case in.Op == ir.Loop:
			whyNot = n.walkLoop(in)
		case in.Op == ir.Block && (inSums || len(in.Results) == 0):
			whyNot = n.walk(in.Regions[0].Instrs, in)
		case in.Op == ir.If && inSums:
			var leaves *skip
			if leaves, whyNot = n.walkGuard(in, owner); leaves != nil {
				skips = append(skips, *leaves)
			}
		case in.Op == ir.If && len(in.Results) == 0:
			whyNot = n.walkBranch(in, owner)
		case in.Op == ir.If, in.Op == ir.Block, in.Op.Terminates():
			return hasBranch
		default:
			return "it has an atomic, a local array or a tree"
		}
		if whyNot != "" {
			return whyNot
		}
	}
	return ""
}

// isExpression reports whether a branch or a block only computes its results.
func isExpression(construct *ir.Instr) bool {
	if construct.Op != ir.If && construct.Op != ir.Block {
		return false
	}
	own := map[*ir.Instr]bool{}
	return !(&ir.Region{Instrs: []*ir.Instr{construct}}).Contains(func(in *ir.Instr) bool {
		own[in] = true
		return !in.Op.IsPure() && in.Op != ir.If && in.Op != ir.Block && in.Op != ir.Rare && (in.Op != ir.Break || !own[in.Target])
	})
}

func (n *Nest) note(in *ir.Instr) {
	a := &Access{Root: n.Resolve(in.Args[0]), Offset: in.Args[1], Place: n.Of(in.Args[1]), in: in}
	a.Reach, a.depth, a.guards = a.Place, n.roundDepth, n.guards
	if in.Op == ir.Store {
		a.Value = in.Args[2]
	} else {
		a.Value = in.Result()
		n.noteWidth(a)
	}
	if n.guardAccess(a); in.Op == ir.Load && n.same[a.Value] == nil && n.Varies(a.Value) == 0 {
		at := LocationOf(in)
		if at.Root = a.Root; n.members[at] == nil {
			n.members[at] = a.Value
		} else if n.members[at].Type == a.Value.Type {
			n.same[a.Value] = n.members[at]
		}
	}
	n.accesses = append(n.accesses, a)
}

// walkBranch takes a branch that skips all the rest, or all that it holds, for a predicate.
func (n *Nest) walkBranch(in, owner *ir.Instr) (whyNot string) {
	for i, arm := range in.Regions {
		jump, other := arm.Instrs[0], in.Regions[1-i].Instrs
		switch {
		case jump.Op != ir.Break:
		case jump.Target == owner && owner.Op != ir.Loop && len(other) == 1 && other[0].Target == in:
			if n.predicate(in.Args[0], i == 1) {
				return ""
			}
		case jump.Target == in && len(other) > 1:
			defer func(guards int) { n.guards = guards }(n.guards)
			if n.predicate(in.Args[0], i == 1) {
				return n.walk(other, in)
			}
		}
	}
	return hasBranch
}

func (n *Nest) predicate(cond *ir.Value, holds bool) bool {
	switch op := cond.Op(); {
	case op == ir.Not:
		return n.predicate(cond.Arg(0), !holds)
	case op == ir.And && holds, op == ir.Or && !holds:
		return n.guarded < maxAxes && n.predicate(cond.Arg(0), holds) && n.predicate(cond.Arg(1), holds)
	case op != ir.SLt || cond.Arg(0).Type != ir.I64:
		return false
	}
	n.modest(cond.Arg(0))
	n.modest(cond.Arg(1))
	n.Predicates = append(n.Predicates, n.margin(cond, holds))
	n.guards, n.guarded = n.guards+1, n.guarded+1
	return true
}

func (n *Nest) walkLoop(in *ir.Instr) (whyNot string) {
	loop := countedLoopOf(in)
	if loop == nil {
		return hasLoop
	}
	n.modest(loop.first)
	switch {
	case movesStore(in, loop.param):
		return n.walkOutputs(loop)
	case n.roundDepth < len(n.Rounds):
		return "it has several sums, one after another"
	case !n.isFixed(n.Of(loop.length())):
		return n.walkTriangle(loop)
	case len(n.Rounds) == 0 && n.Fold == nil && startsSums(loop):
		return n.walkFold(loop)
	}
	n.Rounds = append(n.Rounds, n.axisOf(loop))
	return n.walkRounds(loop)
}

// axisOf makes an axis that counts a loop's rounds.
func (n *Nest) axisOf(loop *countedLoop) *Axis {
	a := n.newAxis(loop.length())
	a.first, a.limit, a.step = n.Of(loop.first), n.Of(loop.end), loop.step
	a.counter = a.first.Plus(n.Of(a.Index), a.step)
	n.count(a, loop)
	return a
}

// count makes a loop's counter follow an axis.
func (n *Nest) count(a *Axis, loop *countedLoop) {
	if n.same[loop.param] = made(ir.Add, ir.I64, a.Index, loop.first); loop.step < 0 {
		n.same[loop.param] = made(ir.Sub, ir.I64, loop.first, a.Index)
	}
}

// fromZero makes an axis the counter itself, of a loop whose start varies. It reports whether that counts up.
func (n *Nest) fromZero(a *Axis, loop *countedLoop) bool {
	a.End, a.counter, n.Natural = loop.end, n.Of(a.Index), append(n.Natural, a.first)
	n.same[loop.param] = a.Index
	return loop.step > 0
}

func (n *Nest) walkOutputs(loop *countedLoop) (whyNot string) {
	if len(loop.Params) > 1 || len(loop.Results) > 0 {
		return storesAndCarries
	}
	first := n.Of(loop.first)
	if n.outputDepth == len(n.serial) {
		a := n.axisOf(loop)
		if a.Serial = true; !n.isFixed(first) {
			if !n.fromZero(a, loop) {
				return hasLoop
			}
			n.Predicates = append(n.Predicates, n.Of(a.Index).Plus(first, -1))
		}
		if !n.isFixed(n.Of(a.End)) {
			n.Predicates = append(n.Predicates, n.Of(a.End).Plus(n.Of(a.Index), -1).Plus(Constant(1), -1))
		}
		n.serial, n.Outputs = append(n.serial, a), append(n.Outputs, a)
	}
	a := n.serial[n.outputDepth]
	if !maps.Equal(a.first, first) || !maps.Equal(a.limit, n.Of(loop.end)) || a.step != loop.step {
		return "its loops over the elements have different bounds"
	}
	if n.same[loop.param] = a.Index; n.isFixed(first) {
		n.count(a, loop)
	}
	n.outputDepth++
	defer func() { n.outputDepth-- }()
	return n.walk(loop.body, loop.Instr)
}

// walkRounds follows the carries of a loop. One that is not the innermost may only hand them on.
func (n *Nest) walkRounds(loop *countedLoop) (whyNot string) {
	outer, next, counter := n.around, loop.Regions[0].Last().Args, slices.Index(loop.Params, loop.param)
	var places []int // of the carries among the parameters
	if outer == nil {
		for i, param := range loop.Params {
			if i != counter {
				places = append(places, i)
				n.Carries = append(n.Carries, Carry{Value: n.symbol(param.Type, Carried), First: loop.Args[i]})
			}
		}
	} else {
		for _, c := range n.Carries {
			places = append(places, slices.Index(loop.Args, c.Next))
		}
	}
	if len(places) != len(loop.Params)-1 || slices.Contains(places, -1) || slices.Contains(places, counter) {
		return uneven
	}
	// Until the innermost loop is found, Next is the parameter of the latest.
	for c, i := range places {
		n.Carries[c].Next = loop.Params[i]
	}
	n.around, n.roundDepth = loop.Instr, n.roundDepth+1
	if whyNot = n.walk(loop.body, loop.Instr); whyNot != "" {
		return whyNot
	}
	for c, i := range places {
		carry := &n.Carries[c]
		if n.roundDepth == len(n.Rounds) {
			n.same[loop.Params[i]], carry.Next = carry.Value, next[i]
			if g := n.innermost(); g != nil {
				carry.Next = made(ir.Select, carry.Value.Type, g.when, carry.Next, carry.Value)
			}
		} else if n.passed[next[i]].carry != carry.Value {
			return uneven
		}
		for r, result := range loop.Results {
			if loop.Jumps[0].Args[r] == loop.Params[i] {
				if n.passed[result] = (passage{carry.Value, loop.Args[i], slices.Clone(n.open)}); outer == nil {
					n.same[result] = carry.Value
				}
			}
		}
	}
	n.around, n.roundDepth = outer, n.roundDepth-1
	return ""
}

// countedLoop is one whose counter steps by one, up or down, from first to just before end. Its body is without the test of that.
type countedLoop struct {
	*ir.Instr
	param, first, end *ir.Value
	step              int64
	body              []*ir.Instr
}

func (l *countedLoop) length() *ir.Value {
	if l.step < 0 {
		return made(ir.Sub, ir.I64, l.first, l.end)
	}
	return made(ir.Sub, ir.I64, l.end, l.first)
}

// countedLoopOf returns nil for any other loop.
func countedLoopOf(loop *ir.Instr) *countedLoop {
	body := loop.Regions[0].Instrs
	for i, param := range loop.Params {
		c, ok := Counter(loop, i)
		if !ok || c.Step != 1 && c.Step != -1 || param.Type != ir.I64 || loop.Regions[0].Last().Op != ir.Continue {
			continue
		}
		guard := slices.Index(body, c.Guard)
		exit, _, _ := c.Guard.Guard()
		// What precedes the guard runs once more than the rest.
		counts := func(in *ir.Instr) bool {
			return !in.Op.IsPure() && (in.Op != ir.Load || !isMember(in)) && (in.Op != ir.Check || in.Args[0].Op() != ir.Not || !isNilTest(in.Args[0].Arg(0)))
		}
		if len(exit.Instrs) > 1 || slices.ContainsFunc(body[:guard], counts) {
			break
		}
		end := c.Bound
		if c.Inclusive {
			end = made(ir.Add, ir.I64, end, number(c.Step))
		}
		return &countedLoop{loop, param, loop.Args[i], end, c.Step, slices.Concat(body[:guard], body[guard+1:])}
	}
	return nil
}

func isNilTest(v *ir.Value) bool { return v.Op() == ir.Eq && v.Arg(0).Type == ir.Ptr }

func movesStore(loop *ir.Instr, counter *ir.Value) bool {
	moves := map[*ir.Value]bool{counter: true}
	return loop.Regions[0].Contains(func(in *ir.Instr) bool {
		if in.Op.IsPure() || in.Op == ir.Load && in.Flags&ir.Header != 0 {
			moves[in.Result()] = slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return moves[v] })
		}
		return in.Op == ir.Store && (moves[in.Args[0]] || moves[in.Args[1]])
	})
}

// Addition takes apart a step of a carry that adds or subtracts a term, which is nil for any other value.
func (n *Nest) Addition(v *ir.Value) (before, term *ir.Value) {
	if op := v.Op(); op != ir.Add && op != ir.FAdd && op != ir.Sub && op != ir.FSub {
		return nil, nil
	}
	before, term = n.Resolve(v.Arg(0)), n.Resolve(v.Arg(1))
	if n.Varies(before)&Carried == 0 && (v.Op() == ir.Add || v.Op() == ir.FAdd) {
		before, term = term, before
	}
	if n.Varies(before)&Carried == 0 || n.Varies(term)&Carried != 0 {
		return nil, nil
	}
	return before, term
}
