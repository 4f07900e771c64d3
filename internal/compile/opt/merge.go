package opt

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// MergeVariables makes one variable of those that a pointer chooses among, as in "prev, cur = cur, prev":
//
//	a = local #80; b = local #80           v = local #160
//	loop a, b -> p, q { load p, x }   =>   loop 0, 80 -> p, q { load v, p+x }
//
// Its address then no longer escapes. It gives up where such a pointer may be anything else, is stored or compared,
// or where the variables are not all declared in one region around its uses.
func MergeVariables(u *pass.Unit) {
	m := merger{nesting: analysis.NestingOf(u.Fn), groupOf: map[*ir.Value]*group{}, ended: map[*ir.Region]bool{}}
	u.Fn.Body.Walk(m.join)
	m.survey(u.Fn.Body)
	found := false
	for v, g := range m.groupOf {
		if g.refused || !g.chooses || g.first == nil {
			delete(m.groupOf, v)
		} else {
			found = true
		}
	}
	if !found {
		return
	}
	r := ir.NewRewriter(u.Fn)
	r.Visit = func(in *ir.Instr) bool {
		switch {
		case in.Op == ir.Local && m.groupOf[in.Result()] != nil:
			g := m.groupOf[in.Result()]
			if in == g.first {
				g.merged, g.end = r.Root(ir.Local, g.size), 0
			}
			r.Bind(in.Results, r.I64(g.end))
			g.end += analysis.LaneStretch(in)
		case in.Op == ir.PtrAdd && m.groupOf[in.Result()] != nil:
			r.Bind(in.Results, r.Op(ir.Add, r.Values(in.Args)...))
		case in.Op == ir.Select && m.groupOf[in.Result()] != nil:
			r.Bind(in.Results, r.Op(ir.Select, r.Values(in.Args)...))
		case in.Op.Accesses() && m.groupOf[in.Args[0]] != nil:
			args, plain := r.Values(in.Args), *in
			args[0], args[1] = m.groupOf[in.Args[0]].merged, r.Op(ir.Add, args[0], args[1])
			plain.Flags &^= ir.Member
			r.CopyWith(&plain, args)
		case isNilTest(in) && m.groupOf[in.Args[0]] != nil:
			r.Bind(in.Results, r.Bool(false))
		default:
			return false
		}
		return true
	}
	u.Rewrite(r)
}

type merger struct {
	nesting *analysis.Nesting
	groupOf map[*ir.Value]*group
	ended   map[*ir.Region]bool
}

// group is pointers that flow into one another.
type group struct {
	members          []*ir.Value
	first            *ir.Instr // of its variables
	region           *ir.Region
	size             int64
	chooses, refused bool

	merged *ir.Value
	end    int64
}

func isNilTest(in *ir.Instr) bool { return in.Op == ir.Eq && in.Args[1].IsConst() }

func (m *merger) group(v *ir.Value) *group {
	if m.groupOf[v] == nil {
		m.groupOf[v] = &group{members: []*ir.Value{v}}
	}
	return m.groupOf[v]
}

func (m *merger) unite(x, y *ir.Value) {
	large, small := m.group(x), m.group(y)
	if len(large.members) < len(small.members) {
		large, small = small, large
	}
	if large != small {
		for _, v := range small.members {
			m.groupOf[v], large.members = large, append(large.members, v)
		}
	}
}

func (m *merger) join(in *ir.Instr) {
	for _, v := range slices.Concat(in.Results, in.Params) {
		switch {
		case !v.Type.IsPtr():
		case in.Op == ir.PtrAdd:
			m.unite(v, in.Args[0])
		case in.Op == ir.Select:
			m.unite(v, in.Args[1])
			m.unite(v, in.Args[2])
		default:
			m.nesting.Sources(v, func(from *ir.Value) { m.unite(v, from) })
		}
	}
}

func (m *merger) survey(r *ir.Region) {
	for _, in := range r.Instrs {
		m.note(in, r)
		for _, inner := range in.Regions {
			m.survey(inner)
		}
	}
	m.ended[r] = true
}

func (m *merger) note(in *ir.Instr, region *ir.Region) {
	chooses := in.Op == ir.Select || len(in.Regions) > 0 && in.Op != ir.Function
	for _, v := range slices.Concat(in.Results, in.Params) {
		switch g := m.groupOf[v]; {
		case g == nil, in.Op == ir.PtrAdd:
		case chooses:
			g.chooses = true
		case in.Op != ir.Local, g.first != nil && g.region != region:
			g.refused = true
		default:
			if g.size += analysis.LaneStretch(in); g.first == nil {
				g.first, g.region = in, region
			}
		}
	}
	flows := chooses || in.Op == ir.PtrAdd || in.Op == ir.Break || in.Op == ir.Continue
	for i, v := range in.Args {
		plain := i == 0 && (in.Op == ir.Load || in.Op == ir.Store) && in.Flags&ir.Header == 0
		if g := m.groupOf[v]; g != nil && !isNilTest(in) && (v.IsConst() || !flows && (!plain || g.first == nil || m.ended[g.region])) {
			g.refused = true
		}
	}
}
