package opt

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// PromoteArguments passes the members of a small variable in place of its address, and returns those that are written:
//
//	func -> p { store p, 0, load p, 8 }; v = local; call v  =>  func -> a, b { break b }; a = call a, b
//
// In lanes the members are then whole vectors. It takes variables whose address goes nowhere but down the calls
// of one iteration, which access it at constant offsets. It reports whether it has found any.
func PromoteArguments(u *pass.Unit) bool {
	p := lender{functions: u.Fn.FunctionsByNumber(), loans: map[*ir.Value]*loan{}, homes: map[*ir.Value]*ir.Instr{}, held: map[*ir.Value]bool{}}
	p.survey(u.Fn.Body, nil)
	for _, in := range p.accesses {
		if l := p.loans[in.Args[0]]; l != nil {
			l.note(in)
		}
	}
	refused := map[*loan]bool{}
	for v, l := range p.loans {
		refused[l] = refused[l] || p.held[v] || !l.fits(v)
	}
	if maps.DeleteFunc(p.loans, func(_ *ir.Value, l *loan) bool { return refused[l] }); len(p.loans) == 0 {
		return false
	}
	p.Rewriter = ir.NewRewriter(u.Fn)
	p.Visit = p.visit
	u.Rewrite(p.Rewriter)
	Mem2Reg(u)
	summarise(u)
	return true
}

// maxLent is the most members that are worth passing.
const maxLent = 16

type lender struct {
	*ir.Rewriter
	functions map[int]*ir.Instr
	loans     map[*ir.Value]*loan
	homes     map[*ir.Value]*ir.Instr // the function, task or span of each variable
	held      map[*ir.Value]bool      // pointers that must stay pointers
	accesses  []*ir.Instr             // through parameters
}

// loan is variables and the parameters that they are passed for.
type loan struct {
	pointers []*ir.Value
	members  []member // by offset
}

type member struct {
	offset  int64
	typ     ir.Type
	written bool
}

func isParameter(v *ir.Value) bool { return v.Param && v.Def.Op == ir.Function }

func (p *lender) survey(r *ir.Region, home *ir.Instr) {
	for _, in := range r.Instrs {
		if in.Op == ir.Local {
			p.homes[in.Result()] = home
		}
		for i, v := range in.Args {
			switch {
			case !v.Type.IsPtr():
			case in.Op == ir.Call:
				// Another iteration, or another parameter, would not see what is written to a copy.
				p.held[v] = p.held[v] || !isParameter(v) && (!v.IsLocal() || p.homes[v] != home) || slices.Index(in.Args, v) < i
				p.unite(v, p.functions[in.Callee()].Params[i-1])
			case i == 0 && isParameter(v) && (in.Op == ir.Load || in.Op == ir.Store) && in.Args[1].IsConst():
				p.accesses = append(p.accesses, in)
			case i == 0 && v.IsLocal() && in.Op.Accesses(), isNilTest(in):
			default:
				p.held[v] = true
			}
		}
		for _, inner := range in.Regions {
			if in.Op == ir.Block || in.Op == ir.If || in.Op == ir.Loop {
				p.survey(inner, home)
			} else {
				p.survey(inner, in)
			}
		}
	}
}

func (p *lender) unite(x, y *ir.Value) {
	for _, v := range []*ir.Value{x, y} {
		if p.loans[v] == nil {
			p.loans[v] = &loan{pointers: []*ir.Value{v}}
		}
	}
	large, small := p.loans[x], p.loans[y]
	if len(large.pointers) < len(small.pointers) {
		large, small = small, large
	}
	if large != small {
		for _, v := range small.pointers {
			p.loans[v], large.pointers = large, append(large.pointers, v)
		}
	}
}

func (l *loan) note(in *ir.Instr) {
	m := member{in.Args[1].Int(), in.AccessType(), in.Op == ir.Store}
	at := slices.IndexFunc(l.members, func(other member) bool { return other.offset >= m.offset })
	switch {
	case len(l.members) > maxLent:
	case at < 0:
		l.members = append(l.members, m)
	case l.members[at].offset == m.offset && l.members[at].typ == m.typ:
		l.members[at].written = l.members[at].written || m.written
	default:
		l.members = slices.Insert(l.members, at, m)
	}
}

// end returns where the last member ends, or -1 if there are too many, or they overlap.
func (l *loan) end() (end int64) {
	for i, m := range l.members {
		if i == maxLent || m.offset < end || m.offset > ir.MaxLength {
			return -1
		}
		end = m.offset + m.typ.Size()
	}
	return end
}

func (l *loan) fits(v *ir.Value) bool { return l.end() >= 0 && (!v.IsLocal() || l.end() <= v.Def.Imm) }

// each visits the members that travel for some parameters or arguments: all on the way in, and those written on the way out.
func (p *lender) each(pointers []*ir.Value, out bool, visit func(pointer, offset *ir.Value, t ir.Type)) {
	for _, v := range pointers {
		if l := p.loans[v]; l != nil {
			for _, m := range l.members {
				if m.written || !out {
					visit(p.Value(v), p.I64(m.offset), m.typ)
				}
			}
		}
	}
}

func (p *lender) load(values, pointers []*ir.Value, out bool) []*ir.Value {
	p.each(pointers, out, func(pointer, offset *ir.Value, t ir.Type) { values = append(values, p.Load(t, pointer, offset, 0)) })
	return values
}

func (p *lender) store(values, pointers []*ir.Value, out bool) {
	p.each(pointers, out, func(pointer, offset *ir.Value, _ ir.Type) {
		p.Store(pointer, offset, values[0])
		values = values[1:]
	})
}

// types returns those of some values and then those of the members.
func (p *lender) types(values, pointers []*ir.Value, out bool) []ir.Type {
	types := ir.Types(values)
	p.each(pointers, out, func(_, _ *ir.Value, t ir.Type) { types = append(types, t) })
	return types
}

func (p *lender) unlent(values []*ir.Value) []*ir.Value {
	return slices.DeleteFunc(slices.Clone(values), func(v *ir.Value) bool { return p.loans[v] != nil })
}

func (p *lender) visit(in *ir.Instr) bool {
	switch {
	case in.Op == ir.Function:
		kept := p.unlent(in.Params)
		p.Function(int(in.Imm), p.types(kept, in.Params, false), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			self.Flags = in.Flags
			p.inherit(kept, params)
			for i, param := range in.Params {
				if l := p.loans[param]; l != nil {
					p.Bind(in.Params[i:], p.Root(ir.Local, l.end()))
				}
			}
			p.store(params[len(kept):], in.Params, false)
			return p.Arm(in, 0)(self)
		})
	case in.Op == ir.Break && in.Target.Op == ir.Function:
		p.Break(p.Target(in.Target), p.load(p.Values(in.Args), in.Target.Params, true)...)
	case in.Op == ir.Call:
		args := in.CallArgs()
		results := p.Call(in.Callee(), int(in.Imm), p.load(p.Values(p.unlent(args)), args, false), p.types(in.Results, args, true))
		p.inherit(in.Results, results)
		p.store(results[len(in.Results):], args, true)
	default:
		return false
	}
	return true
}

func (p *lender) inherit(old, values []*ir.Value) {
	for i, v := range old {
		p.Inherit(values[i], v.Range)
	}
	p.Bind(old, values[:len(old)]...)
}
