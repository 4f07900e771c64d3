package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/target"
)

// Sift starts each round of a search through bytes by skipping, a vector at a time, the rounds that do nothing:
//
//	loop i+n <= m { if s[i] == p[0] && s[i+n-1] == p[n-1] { ... } }
//	=>  loop { i += ctz(maskbits(s[i:] == p[0] & s[i+n-1:] == p[n-1])); as before }
//
// Unlike Seek it goes on after a round that did something, and that may be anything. It reads ahead
// only what is Sought, in rounds whose guards and checks pass.
func Sift(u *pass.Unit) {
	if !u.Fn.Body.Contains(isSought) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(loop *ir.Instr) bool {
		path := idlePathOf(loop)
		if path == nil {
			return false
		}
		u.Tell(loop, "search skips whole vectors")
		first := r.Value(loop.Args[path.counter])
		safe := path.safeRounds(r, first)
		r.Bind(loop.Results, r.Loop(r.Values(loop.Args), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			r.BindParams(loop, params)
			idle := path.skip(r, first, r.Op(ir.Sub, params[path.counter], first), safe, u.ISA)
			r.Bind(loop.Params[path.counter:], r.Op(ir.Add, first, idle))
			return r.Arm(loop, 0)(self)
		})...)
		return true
	}
	u.Rewrite(r)
}

// SearchAlone gives one lane to a span whose iterations each search their own bytes, which Sift does faster than gathers can.
func SearchAlone(u *pass.Unit) {
	if !u.Fn.Body.Contains(isSought) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(span *ir.Instr) bool {
		alone := isUsualSpan(span) && span.Imm > 1 && searchesApart(span.Regions[0], analysis.DivergenceOf(span))
		if alone {
			copyWithLanes(r, span, 1)
		}
		return alone
	}
	u.Rewrite(r)
}

func searchesApart(r *ir.Region, d *analysis.Divergence) bool {
	return !r.IsRare() && slices.ContainsFunc(r.Instrs, func(in *ir.Instr) bool {
		return idlePathOf(in) != nil && irregular(in, d) > 0 ||
			slices.ContainsFunc(in.Regions, func(inner *ir.Region) bool { return searchesApart(inner, d) })
	})
}

func isSought(in *ir.Instr) bool { return in.Op == ir.Load && in.Flags&ir.Sought != 0 }

// narrowLanes is the vector that takes the rounds which are too few for a wide one, where loads have no masks.
const narrowLanes = 16

// safeRounds emits the number of rounds, from the first on, that meet all the path's bounds.
func (p *idlePath) safeRounds(r *ir.Rewriter, first *ir.Value) *ir.Value {
	const far = 1 << 60 // nothing wraps below it
	at := p.inRound(r, first)
	holds, rounds := r.Bool(true), r.I64(far)
	for _, c := range p.bounds {
		holds = r.Op(ir.And, holds, r.Op(ir.Xor, at(c.cond), r.Bool(!c.holds)))
		if p.facts[c.cond].pace == steady {
			continue
		}
		low, high := c.cond.Arg(0), c.cond.Arg(1)
		if !c.holds {
			low, high = high, low
		}
		for _, v := range []*ir.Value{low, high} {
			holds = r.Op(ir.And, holds, r.Op(ir.ULt, at(v), r.I64(far)))
		}
		if p.paceOf(low) > p.paceOf(high) {
			gap := r.Op(ir.Sub, at(high), at(low))
			rounds = r.Op(ir.SMin, rounds, r.Op(ir.Add, gap, r.Resize(r.Bool(!c.holds), ir.I64, false)))
		}
	}
	return r.Op(ir.Select, holds, rounds, r.I64(0))
}

// skip returns the number of the first round, from one on, that is not sure to be idle.
func (p *idlePath) skip(r *ir.Rewriter, first, round, safe *ir.Value, isa target.Level) *ir.Value {
	lanes := min(2*isa.VectorBytes(), maxLanes)
	busy := func(from *ir.Value, lanes int, on *ir.Value) *ir.Value {
		return p.busyLanes(r, r.Op(ir.Add, first, from), lanes, on)
	}
	if !isa.HasMasks() {
		safe = r.Op(ir.Select, r.Op(ir.SLt, safe, r.I64(narrowLanes)), r.I64(0), safe)
	}
	return r.Block(func(end *ir.Instr) []*ir.Value {
		r.BreakUnless(r.Op(ir.ULt, round, safe), end, round)
		rest := r.Loop([]*ir.Value{round}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			next := r.Op(ir.Add, params[0], r.I64(int64(lanes)))
			r.BreakUnless(r.Op(ir.SLt, next, safe), self, params[0])
			mask := busy(params[0], lanes, nil)
			r.If(r.Op(ir.Any, mask), ir.Do(func() { r.Break(end, r.Op(ir.Add, params[0], firstLane(r.Builder, mask))) }), nil)
			return []*ir.Value{next}
		})
		if isa.HasMasks() {
			left := r.Op(ir.Sub, safe, rest[0])
			on := r.Op(ir.ULt, r.Emit(ir.Instr{Op: ir.Iota}, ir.I8.Vector(lanes)), r.Splat(r.Convert(ir.Trunc, left, ir.I8), lanes))
			idle := firstLane(r.Builder, busy(rest[0], lanes, on))
			return []*ir.Value{r.Op(ir.Add, rest[0], r.Op(ir.UMin, idle, left))}
		}
		return r.Loop(rest, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			self.Flags = ir.Brief
			r.BreakUnless(r.Op(ir.SLt, params[0], safe), self, params[0])
			// The last vector overlaps the one before it.
			from := r.Op(ir.SMin, params[0], r.Op(ir.Add, safe, r.I64(-narrowLanes)))
			bits := r.Op(ir.LShr, r.Op(ir.MaskBits, busy(from, narrowLanes, nil)), r.Op(ir.Sub, params[0], from))
			r.BreakUnless(r.IsZero(bits), self, r.Op(ir.Add, params[0], r.Op(ir.TrailingZeros, bits)))
			return []*ir.Value{r.Op(ir.Add, from, r.I64(narrowLanes))}
		})
	})[0]
}

// inRound returns what emits the values that depend on no byte, for one value of the counter.
func (p *idlePath) inRound(r *ir.Rewriter, counter *ir.Value) func(*ir.Value) *ir.Value {
	made := map[*ir.Value]*ir.Value{p.loop.Params[p.counter]: counter}
	var at func(*ir.Value) *ir.Value
	at = func(v *ir.Value) *ir.Value {
		if v = p.resolve(v); !p.inside(v) {
			return r.Value(v)
		}
		if made[v] == nil {
			made[v] = emitLike(r, v, at, v.Type)
		}
		return made[v]
	}
	return at
}

func emitLike(r *ir.Rewriter, v *ir.Value, operand func(*ir.Value) *ir.Value, t ir.Type) *ir.Value {
	args := make([]*ir.Value, len(v.Def.Args))
	for i, arg := range v.Def.Args {
		args[i] = operand(arg)
	}
	return r.Emit(ir.Instr{Op: v.Op(), Flags: v.Def.Flags &^ ir.Sought, Imm: v.Def.Imm, Args: args}, t)
}

// busyLanes emits the mask of the rounds, from a value of the counter on, whose bytes lead off the path.
// If on is not nil, the other lanes read nothing, and give anything.
func (p *idlePath) busyLanes(r *ir.Rewriter, counter *ir.Value, lanes int, on *ir.Value) *ir.Value {
	at, made := p.inRound(r, counter), map[*ir.Value]*ir.Value{}
	var vector func(*ir.Value) *ir.Value
	vector = func(v *ir.Value) *ir.Value {
		switch v = p.resolve(v); {
		case made[v] != nil:
		case p.paceOf(v) == steady:
			made[v] = r.Splat(at(v), lanes)
		case v.Op() != ir.Load:
			made[v] = emitLike(r, v, vector, v.Type.Vector(lanes))
		case p.paceOf(v.Arg(1)) == steady:
			made[v] = r.Splat(emitLike(r, v, at, v.Type), lanes)
		case on != nil:
			made[v] = r.Emit(ir.Instr{Op: ir.MaskedLoad, Args: []*ir.Value{at(v.Arg(0)), at(v.Arg(1)), on}}, v.Type.Vector(lanes))
		default:
			made[v] = emitLike(r, v, at, v.Type.Vector(lanes))
		}
		return made[v]
	}
	busy := r.Zero(ir.Bool.Vector(lanes))
	for _, c := range p.tests {
		leaves := vector(c.cond)
		if c.holds {
			leaves = r.Op(ir.Not, leaves)
		}
		busy = r.Op(ir.Or, busy, leaves)
	}
	return busy
}
