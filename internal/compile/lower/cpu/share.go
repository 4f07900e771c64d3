package cpu

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// ShareColumns computes once what neighbouring iterations of a span would each compute again, and keeps it in a strip of memory:
//
//	span -> x { g(f(x), f(x+1), f(x+2)) }  =>  for each strip { span -> x { strip[x] = f(x) }; span -> x { g(strip[x], strip[x+1], strip[x+2]) } }
//
// No iteration writes what another reads, so loads can be made early.
func ShareColumns(u *pass.Unit) {
	plans := map[*ir.Instr]*sharing{}
	for _, span := range u.Fn.Body.Find(isStencilMiddle) {
		if s := planSharing(span); s != nil {
			plans[span] = s
		}
	}
	pass.Replace(u, plans, "For computes once what neighbouring iterations share", func(s *sharing, r *ir.Rewriter) { s.emit(r, u.ForceSIMD) })
}

const (
	// stripBytes leaves the first cache room for a last strip that is twice as long, and for the rows.
	stripBytes = 8 << 10
	maxStrips  = 12
)

type sharing struct {
	span    *ir.Instr
	columns map[*ir.Value]analysis.Column
	strips  []*strip
	stripOf map[*ir.Value]*strip // by the values that are read from one
}

// work counts what some values take to compute, down to those that are given. Arithmetic has fewer ports than loads have.
func (s *sharing) work(values []*ir.Value, given map[*ir.Value]*strip) (work int64) {
	seen := map[*ir.Value]bool{}
	for pending := slices.Clone(values); len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		if seen[v] || s.columns[v].Family == nil {
			continue
		}
		if seen[v] = true; given[v] != nil || v.Op() == ir.Load {
			work += 2
		} else {
			work, pending = work+max(3, 3*analysis.ScalarCost(v.Def)/2), append(pending, v.Def.Args...)
		}
	}
	return work
}

func planSharing(span *ir.Instr) *sharing {
	s := &sharing{span: span, columns: analysis.ColumnsOf(span), stripOf: map[*ir.Value]*strip{}}
	var roots []*ir.Value // what the rest of the body uses
	span.Regions[0].Walk(func(in *ir.Instr) {
		if len(in.Results) == 0 || s.columns[in.Result()].Family == nil {
			roots = append(roots, in.Args...)
		}
	})
	byShift := func(x, y *ir.Value) int { return cmp.Compare(s.columns[x].Shift, s.columns[y].Shift) }
	strips, seen := map[*analysis.Family]*strip{}, map[*ir.Value]bool{}
	var firsts []*ir.Value
	for pending := slices.Clone(roots); len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		family := s.columns[v].Family
		if seen[v] || family == nil {
			continue
		}
		seen[v] = true
		if count := int64(len(family.Members)); strips[family] == nil && count > 1 && (v.Type.IsInt() || v.Type.IsFloat()) &&
			(count-1)*s.work(pending[:1], nil) > 3*(count+2) {
			first, last := slices.MinFunc(family.Members, byShift), slices.MaxFunc(family.Members, byShift)
			strips[family] = newStrip(first, s.columns[last].Shift-s.columns[first].Shift)
			s.strips, firsts = append(s.strips, strips[family]), append(firsts, first)
		}
		if strips[family] != nil {
			s.stripOf[v] = strips[family]
		} else {
			pending = append(pending, v.Def.Args...)
		}
	}
	before, after := s.work(roots, nil), s.work(roots, s.stripOf)+s.work(firsts, nil)+3*int64(len(firsts))
	if len(firsts) == 0 || len(firsts) > maxStrips || 6*after > 5*before || before-after < 16 {
		return nil
	}
	return s
}

func (s *sharing) emit(r *ir.Rewriter, tiny bool) {
	span := s.span
	var bytes int64
	byReach := map[int64][]*strip{}
	for _, strip := range s.strips {
		bytes, byReach[strip.reach] = bytes+strip.element.Size(), append(byReach[strip.reach], strip)
	}
	length := max(1, stripBytes/bytes/span.Imm) * span.Imm
	if tiny {
		length = span.Imm // so that small tests cross from one strip to the next
	}
	for _, strip := range s.strips {
		// A last, masked vector may read on.
		strip.memory = r.Root(ir.Local, (2*length+strip.reach+span.Imm)*strip.element.Size())
	}
	defer func(visit func(*ir.Instr) bool) { r.Visit = visit }(r.Visit)
	lo, hi := r.Value(span.Args[0]), r.Value(span.Args[1])
	r.Loop([]*ir.Value{lo}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		start := params[0]
		r.Inherit(start, lo.Range.Union(hi.Range))
		r.BreakUnless(r.Op(ir.SLt, start, hi), self)
		left := r.Op(ir.Sub, hi, start)
		count := r.Op(ir.Select, r.Op(ir.SLt, left, r.I64(2*length)), left, r.I64(length))
		r.Visit = nil
		for _, reach := range slices.Sorted(maps.Keys(byReach)) {
			s.fill(r, byReach[reach], start, r.Op(ir.Add, count, r.I64(reach)))
		}
		r.Visit = func(in *ir.Instr) bool {
			if len(in.Results) == 0 || s.stripOf[in.Result()] == nil {
				return false
			}
			strip := s.stripOf[in.Result()]
			shift := s.columns[in.Result()].Shift - s.columns[strip.first].Shift
			r.Bind(in.Results, strip.get(r.Builder, r.Op(ir.Add, r.Op(ir.Sub, r.Value(span.Params[0]), start), r.I64(shift))))
			return true
		}
		end := r.Op(ir.Add, start, count)
		r.CopySpan(span, start, end, span.Flags|ir.Brief)
		return []*ir.Value{end}
	})
}

// fill computes so many elements of some strips.
func (s *sharing) fill(r *ir.Rewriter, strips []*strip, start, count *ir.Value) {
	span, inside := s.span, s.span.Inside()
	var firsts []*ir.Value
	for _, strip := range strips {
		firsts = append(firsts, strip.first)
	}
	flags := ir.Planned | ir.Brief | ir.Lapped
	if span.Flags&ir.Loose == 0 {
		flags |= ir.Long
	}
	r.Span(r.I64(0), count, span.Imm, flags, func(_ *ir.Instr, place *ir.Value) {
		r.Bind(span.Params, r.Op(ir.Add, start, place))
		for i, v := range r.Recompute(func(v *ir.Value) bool { return inside(v) && !v.Param }, firsts) {
			strips[i].put(r.Builder, place, v)
		}
	})
}
