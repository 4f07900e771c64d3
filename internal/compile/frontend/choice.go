package frontend

import (
	"fmt"
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/abi"
)

// A call of an interface's method, or of a function that is chosen at run time, becomes a test for each callee
// that it can have, and an ordinary call. Which those are is found by type, as in rapid type analysis:
// the kernel is lowered again whenever a set has grown after some call had looked at it.

// How often that may happen, and in an untrusted kernel.
const (
	maxRevisions     = 500
	maxTextRevisions = 16
)

// choices is the part of a plan that tells what interfaces and function values can hold.
type choices struct {
	possible map[*shape]*possible
	// tagged has the dynamic types that the kernel has a number for, which is one more than the index.
	tagged []*typ
	// boxed has those that the kernel itself puts in an interface.
	boxed map[*typ]bool
	// kept has the variables that must be as if their address were taken.
	kept map[*types.Var]bool
	// wrapping has the bodies that are given ever new functions, and so take them as words.
	wrapping map[*ast.BlockStmt]bool
	// yields has those that closures can name, in every attempt.
	yields map[*ast.RangeStmt]*yield
	// refused has the guesses that cannot be compiled.
	refused   map[guess]*embedded.Error
	revisions int
}

func newChoices() choices {
	return choices{
		possible: map[*shape]*possible{}, boxed: map[*typ]bool{}, kept: map[*types.Var]bool{}, refused: map[guess]*embedded.Error{},
		wrapping: map[*ast.BlockStmt]bool{}, yields: map[*ast.RangeStmt]*yield{},
	}
}

// possible is what the values of one interface or function type can be.
type possible struct {
	types    []*typ
	closures []*closure
	// hosted tells that some come from the caller's memory.
	hosted bool
	reader *lowerer // the last attempt that relied on it
}

func (l *lowerer) possibleFor(s *shape) *possible {
	if l.plan.possible[s] == nil {
		l.plan.possible[s] = &possible{}
	}
	return l.plan.possible[s]
}

// relyOn returns what a type's values can be, as far as is known.
func (l *lowerer) relyOn(s *shape) possible {
	p := l.possibleFor(s)
	p.reader = l
	return *p
}

// widen returns a set that is about to grow.
func (l *lowerer) widen(s *shape) *possible {
	p := l.possibleFor(s)
	if p.reader == l {
		l.revise()
	}
	return p
}

// revise asks for another attempt.
func (l *lowerer) revise() {
	if l.plan.changed {
		return
	}
	if l.plan.revisions++; l.plan.revisions > l.limit(maxRevisions, maxTextRevisions) {
		l.at, l.tooLarge = l.in.Func.Pos(), true
		l.abandon("choose among fewer types and functions, or split the kernel", "the kernel is too large: its callees cannot be traced")
	}
	l.plan.changed = true
}

func (l *lowerer) noteHosted(s *shape) {
	if !l.possibleFor(s).hosted {
		l.widen(s).hosted = true
	}
}

// noteLoaded spares an attempt where a word plainly comes from the caller.
func (l *lowerer) noteLoaded(s *shape, word *ir.Value) {
	if word.Op() == ir.Load && word.Def.Flags&ir.Fixed != 0 {
		l.noteHosted(s)
	}
}

// capture gives a variable memory of its own, from the next attempt on.
func (l *lowerer) capture(v *types.Var) {
	if !l.plan.kept[v] {
		l.revise()
		l.plan.kept[v] = true
	}
}

// guess is a callee that only the host can have chosen: a method of a dynamic type, or a function.
// Nothing says that it ever does, so if the callee is refused, the kernel is not.
type guess struct {
	receiver *typ
	callee   *types.Func
}

func (g guess) String() string {
	if g.receiver == nil {
		return qualifiedName(g.callee)
	}
	return fmt.Sprintf("the method %s of %v", g.callee.Name(), g.receiver)
}

// callGuess calls what bind returns, or faults if an earlier attempt found that it cannot be compiled.
func (l *lowerer) callGuess(g guess, bind func() *function, args []value) []value {
	if l.tolerant { // its mistakes would be none of the kernel's
		l.b.Unreachable()
		return nil
	}
	if why := l.plan.refused[g]; why != nil {
		l.fail(abi.Site{Format: fmt.Sprintf("%v cannot run in a kernel: %s:%d: %s", g, filepath.Base(why.Pos.Filename), why.Pos.Line, why.Problem)})
		return nil
	}
	l.binding = g
	fn := bind()
	fn.guess, l.binding = g, guess{}
	return l.call(fn, args)
}

// excuse sets aside the innermost guess that a refusal lies in, if there is one, and asks for another attempt.
func (l *lowerer) excuse(refusal *embedded.Error) {
	g := l.binding
	for f := l.frame; g.callee == nil && f != nil && f.callee != nil; f = f.caller {
		g = f.callee.guess
	}
	if g.callee != nil && !l.plan.changed && !l.tooLarge && l.plan.refused[g] == nil {
		l.plan.refused[g], l.plan.changed = refusal, true
	}
}

func (l *lowerer) fail(site abi.Site, operands ...*ir.Value) {
	l.insist(l.b.Bool(false), site, operands...)
}

// merge lowers code that ends by giving values of some types, in any number of places. It returns nothing if it never does.
func (l *lowerer) merge(of []*typ, lower func(give func([]value))) []value {
	merged := make([]value, len(of))
	for i, t := range of {
		l.requireUsable(t)
		if merged[i].t = t; t.large() {
			merged[i].at, merged[i].holding = l.allocate(t.size, ""), fresh
		}
	}
	parts := l.b.Block(l.arm(func(end *ir.Instr) {
		give := func(values []value) {
			if l.b.Dead() {
				return
			}
			var parts []*ir.Value
			for i, v := range values {
				if v = l.as(v, of[i]); v.t.large() {
					l.initialise(merged[i].at, v)
				} else {
					parts = append(parts, l.partsOf(v)...)
				}
			}
			l.b.Break(end, parts...)
		}
		if l.tolerant { // what follows has mistakes too, even if no callee is known yet
			l.when(l.read(l.unknown(l.types.basic(types.Bool))).parts[0], func() {
				values := make([]value, len(of))
				for i, t := range of {
					values[i] = l.unknown(t)
				}
				give(values)
			})
		}
		lower(give)
		l.b.Unreachable()
	}))
	if l.b.Dead() {
		return nil
	}
	for i, t := range of {
		if !t.large() {
			merged[i].parts, parts = parts[:t.count], parts[t.count:]
		}
	}
	return merged
}

// callOneOf calls one of n callees, or fails. If there is no unknown, the only other value is nil.
func (l *lowerer) callOneOf(signature *shape, args []value, n int, is func(i int) *ir.Value, call func(i int, args []value) []value, unknown func()) []value {
	for i, t := range signature.params {
		args[i] = l.as(args[i], t)
	}
	if n == 1 && unknown == nil {
		l.insist(is(0), nilFault)
		return call(0, args)
	}
	return l.merge(signature.results, func(give func([]value)) {
		for i := range n {
			take := func() { give(call(i, slices.Clone(args))) }
			if i < n-1 || unknown != nil {
				l.when(is(i), take)
			} else if l.insist(is(i), nilFault); !l.b.Dead() {
				take()
			}
		}
		if unknown != nil {
			unknown()
		}
		l.fail(nilFault)
	})
}
