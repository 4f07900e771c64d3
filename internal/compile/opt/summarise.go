package opt

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Summarise tells each function what its calls pass, and each call what its function does:
//
//	func -> a, b, c { break a + b }; call x, 1, y; call z, 1, y  =>  func -> a { break a + 1 }; call x !fixed !relaxed; call z !fixed !relaxed
//
// Parameters and results get ranges. A parameter goes if it is always one constant, or is only handed on. A tiny recursion is unrolled first.
func Summarise(u *pass.Unit) {
	if len(u.Fn.Functions()) > 0 {
		unrollRecursion(u)
		summarise(u)
	}
}

func summarise(u *pass.Unit) {
	s := summariser{Rewriter: ir.NewRewriter(u.Fn), CallGraph: analysis.CallGraphOf(u.Fn), flags: map[*ir.Instr]ir.Flags{}}
	for _, group := range s.Groups {
		s.findEffects(group.Functions)
	}
	s.findSources(u.Fn)
	// A kernel checks all its indices or none.
	if pointers := u.Fn.Body.Find(func(in *ir.Instr) bool { return in.Flags&ir.Elements != 0 }); len(pointers) > 0 {
		s.checked = ir.Checked
		for _, load := range pointers {
			s.checked &= load.Flags
		}
	}
	s.Visit = s.visit
	u.Rewrite(s.Rewriter)
}

type summariser struct {
	*ir.Rewriter
	*analysis.CallGraph
	flags map[*ir.Instr]ir.Flags // for the calls of each function
	// sources has what is passed for each parameter, but for the parameter itself.
	sources map[*ir.Value][]*ir.Value
	used    map[*ir.Value]bool
	checked ir.Flags // for all functions
}

func (s *summariser) findEffects(group []*ir.Instr) {
	flags := ir.Fixed | ir.Relaxed
	for _, fn := range group {
		fn.Regions[0].Walk(func(in *ir.Instr) {
			switch op := in.Op; {
			case op == ir.Call:
				if !s.Together(fn, s.Callee(in)) {
					flags &= s.flags[s.Callee(in)]
				}
			case op.Synchronises(), op == ir.Print:
				flags = 0
			case op == ir.Check, op == ir.Rare, op.Terminates(), op.Writes() && in.Args[0].IsLocal():
			case op.HasEffect():
				flags &^= ir.Fixed
			}
		})
	}
	for _, fn := range group {
		s.flags[fn] = flags
	}
}

func (s *summariser) findSources(f *ir.Func) {
	s.sources, s.used = map[*ir.Value][]*ir.Value{}, map[*ir.Value]bool{}
	var pending []*ir.Value
	use := func(values []*ir.Value) {
		for _, v := range values {
			if isParameter(v) && !s.used[v] {
				s.used[v], pending = true, append(pending, v)
			}
		}
	}
	f.Body.Walk(func(in *ir.Instr) {
		if in.Op != ir.Call {
			use(in.Args)
			return
		}
		for i, param := range s.Callee(in).Params {
			if arg := in.CallArgs()[i]; arg != param {
				s.sources[param] = append(s.sources[param], arg)
			}
		}
	})
	for ; len(pending) > 0; pending = pending[1:] {
		use(s.sources[pending[0]])
	}
}

// constant returns what stands for a parameter that goes, and otherwise nil.
func (s *summariser) constant(param *ir.Value) *ir.Value {
	switch from := s.sources[param]; {
	case !s.used[param] || len(from) == 0:
		return s.Zero(param.Type)
	case from[0].IsConst() && !slices.ContainsFunc(from, func(v *ir.Value) bool { return v != from[0] }):
		return s.Value(from[0])
	}
	return nil
}

// kept returns those of the values, one for each of a function's parameters, whose parameters stay.
func (s *summariser) kept(fn *ir.Instr, values []*ir.Value) (kept []*ir.Value) {
	for i, param := range fn.Params {
		if s.constant(param) == nil {
			kept = append(kept, values[i])
		}
	}
	return kept
}

// inherit gives a new value the range of some old ones, of which there may be none.
func (s *summariser) inherit(v *ir.Value, sources []*ir.Value) {
	if len(sources) > 0 && v.Type.IsInt() && !v.IsConst() {
		all := sources[0].Range
		for _, from := range sources {
			all = all.Union(from.Range)
		}
		s.Inherit(v, all)
	}
}

func (s *summariser) visit(in *ir.Instr) bool {
	switch in.Op {
	case ir.Function:
		kept := s.kept(in, in.Params)
		s.Function(int(in.Imm), ir.Types(kept), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			self.Flags = in.Flags | s.checked
			for i, param := range in.Params {
				s.Bind(in.Params[i:], s.constant(param))
			}
			for i, param := range kept {
				s.Inherit(params[i], param.Range)
				s.inherit(params[i], s.sources[param])
			}
			s.Bind(kept, params...)
			return s.Arm(in, 0)(self)
		})
	case ir.Call:
		fn, call := s.Callee(in), *in
		call.Flags = s.flags[fn]
		s.CopyWith(&call, s.Values(slices.Concat(in.Args[:1], s.kept(fn, in.CallArgs()))))
		for i, result := range s.Values(in.Results) {
			var returned []*ir.Value
			for _, jump := range fn.Jumps {
				returned = append(returned, jump.Args[i])
			}
			s.inherit(result, returned)
		}
	default:
		return false
	}
	return true
}
