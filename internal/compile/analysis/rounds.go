package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Rounds tells how values change from one round of a loop to the next.
type Rounds struct {
	inside func(*ir.Value) bool
	// known has the values that pure operations make of counters and of values from outside.
	known map[*ir.Value]Uniformity
}

// RoundsOf surveys a loop.
func RoundsOf(loop *ir.Instr) Rounds {
	return RoundsAssuming(loop, func(*ir.Instr, Rounds) bool { return false })
}

// RoundsAssuming is RoundsOf for a client that tests some things itself: that a load from one
// place gives the same in all rounds, or that the operand of an extension does not wrap.
func RoundsAssuming(loop *ir.Instr, tests func(in *ir.Instr, sofar Rounds) bool) Rounds {
	r := Rounds{loop.Inside(), map[*ir.Value]Uniformity{}}
	for i, param := range loop.Params {
		if step, ok := loop.Step(i); ok {
			r.known[param] = Strided(step)
		}
	}
	loop.Regions[0].Walk(func(in *ir.Instr) {
		switch {
		case slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return !r.Foresees(v) }):
		case tests(in, r):
			r.known[in.Result()] = r.Of(in.Args[0])
		case in.Op.IsPure() && in.Op != ir.Any && in.Op != ir.Elect:
			r.known[in.Result()] = LinearUniformity(in, r.Of)
		}
	})
	return r
}

// Foresees reports whether a value can be computed for any round, before the loop.
func (r Rounds) Foresees(v *ir.Value) bool {
	_, ok := r.known[v]
	return ok || !r.inside(v)
}

// Of returns what each round adds to a value.
func (r Rounds) Of(v *ir.Value) Uniformity {
	if !r.Foresees(v) {
		return Varying
	}
	return r.known[v]
}

// At returns a function that emits the values that r Foresees, given all of the loop's parameters.
func (r Rounds) At(b *ir.Rewriter, loop *ir.Instr, params []*ir.Value) func(old *ir.Value) *ir.Value {
	made := map[*ir.Value]*ir.Value{}
	for i, param := range loop.Params {
		made[param] = params[i]
	}
	var at func(old *ir.Value) *ir.Value
	at = func(old *ir.Value) *ir.Value {
		if !r.inside(old) {
			return b.Value(old)
		}
		if made[old] == nil {
			args := make([]*ir.Value, len(old.Def.Args))
			for i, arg := range old.Def.Args {
				args[i] = at(arg)
			}
			made[old] = b.Emit(ir.Instr{Op: old.Op(), Flags: old.Def.Flags, Imm: old.Def.Imm, Args: args}, old.Type)
		}
		return made[old]
	}
	return at
}
