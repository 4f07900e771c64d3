package cpu

import (
	"cmp"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// vectorFunctions is what all the spans of a kernel share of its functions.
type vectorFunctions struct {
	source *ir.Func
	graph  *analysis.CallGraph
	plans  map[int64]*versionPlan // by lanes
	last   int                    // the highest number of a function
}

// planFor returns the versions for so many lanes.
func (v *vectoriser) planFor(lanes int64) *versionPlan {
	if v.functions == nil {
		source := cmp.Or(v.Functions, v.Fn)
		v.functions = &vectorFunctions{source: source, graph: analysis.CallGraphOf(source), plans: map[int64]*versionPlan{}}
		present, r := v.Fn.FunctionsByNumber(), v.rewriterOf(source)
		for _, fn := range slices.Concat(source.Functions(), v.Fn.Functions()) {
			v.functions.last = max(v.functions.last, int(fn.Imm))
			if present[int(fn.Imm)] == nil {
				r.Copy(fn) // a pass has folded its calls away, but not those in the source
			}
		}
	}
	f := v.functions
	if f.plans[lanes] == nil {
		f.plans[lanes] = planVersions(v.Unit, f.graph, lanes, v.Fn.Body.Find(func(in *ir.Instr) bool {
			return isSpan(in) && in.Imm == lanes && in.Regions[0].Has(ir.Call)
		})...)
	}
	return f.plans[lanes]
}

// rewriterOf returns one that copies from another function, to the current place.
func (v *vectoriser) rewriterOf(f *ir.Func) *ir.Rewriter {
	r := ir.NewRewriter(f)
	r.Builder = v.Builder
	return r
}

// call makes one call for all lanes if it can, and otherwise one for each.
func (s *spmd) call(in *ir.Instr) {
	if s.readable = false; s.CallsOnce(in) {
		s.Copy(in)
		return
	}
	p := s.planFor(s.Lanes)
	v := p.versions[p.Callee(in)]
	var chosen []*ir.Value // vary, where the version takes them as uniform
	fits := v != nil && v.pays
	for i, arg := range in.CallArgs() {
		switch {
		case !fits, v.params[i].Varying, v.params[i] == s.Of(arg):
		case v.params[i] == analysis.Uniform && isChoice(arg, s.Divergence, maxChoices):
			chosen = append(chosen, arg)
		default:
			fits = false
		}
	}
	switch {
	case !fits:
		s.remark(in, "a call for each lane")
		s.Bind(in.Results, s.callEach(in)...)
	case len(chosen) > 0:
		s.remark(in, "a call for the lanes that agree on a choice")
		s.Bind(in.Results, s.callByChoice(p, v, in, chosen)...)
	default:
		s.remark(in, "call vectorised")
		s.Bind(in.Results, s.callVersion(p, v, in, s.mask, nil)...)
	}
}

func (s *spmd) callEach(in *ir.Instr) []*ir.Value {
	return s.takeTurns([]*ir.Instr{in}).collect(in.Results, func(*ir.Value) []*ir.Value {
		return s.Call(in.Callee(), int(in.Imm), s.Values(in.CallArgs()), ir.Types(in.Results))
	})
}

// callByChoice calls for the first lane and all that agree with it, until none is left.
func (s *spmd) callByChoice(p *versionPlan, v *version, in *ir.Instr, chosen []*ir.Value) []*ir.Value {
	first := []*ir.Value{s.mask}
	for _, result := range in.Results {
		first = append(first, s.Zero(result.Type.Vector(s.width())))
	}
	return s.Loop(first, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		self.Flags = ir.Brief
		mask, lane, agreed := params[0], firstLane(s.Builder, params[0]), map[*ir.Value]*ir.Value{}
		for _, arg := range chosen {
			agreed[arg] = s.lane(arg, lane)
			mask = s.Op(ir.And, mask, s.Op(ir.Eq, s.vector(arg), s.Splat(agreed[arg], s.width())))
		}
		results, left := s.callVersion(p, v, in, mask, agreed), s.Op(ir.Xor, params[0], mask)
		for i, result := range results {
			results[i] = s.Op(ir.Select, mask, result, params[1+i])
		}
		s.BreakUnless(s.Op(ir.Any, left), self, results...)
		return append([]*ir.Value{left}, results...)
	})
}

// callVersion passes the mask, the depth of a recursion, and then the arguments.
func (s *spmd) callVersion(p *versionPlan, v *version, in *ir.Instr, mask *ir.Value, agreed map[*ir.Value]*ir.Value) []*ir.Value {
	args := []*ir.Value{mask}
	if p.Together(s.open[0].old, v.fn) {
		args = append(args, s.Op(ir.Add, s.depth, s.I32(1)))
	} else if p.Recurses(v.fn) {
		args = append(args, s.I32(0))
	}
	for i, arg := range in.CallArgs() {
		switch {
		case v.params[i].Varying:
			args = append(args, s.Convert(ir.Trunc, s.vector(arg), blendType(v.fn.Params[i])))
		case agreed[arg] != nil:
			args = append(args, agreed[arg])
		default:
			args = append(args, s.Value(arg))
		}
	}
	if v.number == 0 && !s.Dead() {
		s.emitVersion(p, v, ir.Types(args))
	}
	results := s.Call(v.number, int(in.Imm), args, s.vectorTypes(in.Results))
	for i, result := range in.Results {
		if t := blendType(result); t != result.Type {
			results[i] = s.Convert(ir.SExt, s.Convert(ir.Trunc, results[i], t), result.Type)
		}
	}
	return results
}

func (s *spmd) emitVersion(p *versionPlan, v *version, types []ir.Type) {
	s.functions.last++
	v.number = s.functions.last
	s.emitFunction(v.number, v, types, func(w *spmd, self *ir.Instr) []*ir.Value {
		if p.Recurses(v.fn) {
			w.depth = self.Params[1]
			w.partWays(v, self)
		}
		w.walks = findWalks(v.fn.Regions[0], v.Divergence, s.ISA)
		w.enter(v.fn, w.mask, false)
		return w.Values(v.fn.Results)
	})
}

// emitFunction emits one with a version's parameters, which stand for the old ones in body.
func (s *spmd) emitFunction(number int, v *version, types []ir.Type, body func(w *spmd, self *ir.Instr) []*ir.Value) {
	defer func(flags ir.Flags, pos int) { s.LoopFlags, s.Pos = flags, pos }(s.LoopFlags, s.Pos)
	f := s.functions
	inner := &vectoriser{Unit: s.Unit, Rewriter: s.rewriterOf(f.source), sizes: analysis.NewSpanSizes(f.source), functions: f, quiet: s.quiet}
	inner.Visit, s.LoopFlags = inner.visit, 0
	w := &spmd{vectoriser: inner, Divergence: v.Divergence, resumed: map[*ir.Instr][]*ir.Value{}, prefetched: map[*ir.Value]bool{}, nextRows: s.I64(s.Lanes)}
	s.Function(number, types, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		w.mask = params[0]
		for i, param := range params[len(params)-len(v.params):] {
			if old := v.fn.Params[i]; v.params[i] == analysis.Uniform {
				w.Inherit(param, old.Range)
			} else {
				param = w.Convert(ir.SExt, param, old.Type)
			}
			w.Bind(v.fn.Params[i:], param)
		}
		return body(w, self)
	})
}

const (
	// A recursion stays in lanes for so many calls, or so many bytes of variables. Beyond that it takes no more stack than a scalar one.
	deepestInLanes = 256
	mostInLanes    = 4 << 20
)

// partWays leaves the rest of a recursion to the scalar function, where it is deep.
func (s *spmd) partWays(v *version, self *ir.Instr) {
	memory := int64(1)
	for _, local := range v.fn.Regions[0].Find(func(in *ir.Instr) bool { return in.Op == ir.Local }) {
		memory += analysis.LaneStretch(local) * s.Lanes
	}
	deep := s.Op(ir.SLt, s.Int(ir.I32, min(deepestInLanes, mostInLanes/memory)), s.depth)
	s.If(deep, ir.Do(func() {
		s.Rare(ir.HardlyEver)
		// A function of its own keeps the lanes' variables off the stack.
		s.functions.last++
		number := s.functions.last
		s.emitFunction(number, v, ir.Types(self.Params), func(w *spmd, _ *ir.Instr) []*ir.Value {
			return w.callEach(&ir.Instr{Op: ir.Call, Imm: int64(v.site), Args: append([]*ir.Value{s.I64(v.fn.Imm)}, v.fn.Params...), Results: v.fn.Results})
		})
		if results := s.Call(number, v.site, self.Params, s.vectorTypes(v.fn.Results)); len(v.fn.Jumps) > 0 {
			s.Break(self, results...)
		}
		s.Unreachable()
	}), nil)
}

func (s *spmd) vectorTypes(old []*ir.Value) []ir.Type {
	types := ir.Types(old)
	for i, t := range types {
		types[i] = t.Vector(s.width())
	}
	return types
}
