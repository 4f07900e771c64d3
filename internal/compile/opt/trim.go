package opt

import (
	"cmp"
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
)

// TrimArrays clears, fills and copies only as much of a local array as the other loops can read:
//
//	v = local #4096; loop i < 1024 { store v, 4*i, 0 }; loop j < n { load v, 4*j }  =>  ... loop i < min(1024, n+1) { ... } ...
//
// It also fuses neighbouring loops over whole arrays, so that a swap needs no temporaries. It gives up
// on arrays of structs, and where an index depends on more than counters and what precedes the array.
func TrimArrays(u *pass.Unit) {
	t := trimmer{runs: map[*ir.Instr]*bulkRun{}, bulk: map[*ir.Instr]*bulkRun{}}
	if t.findRuns(u.Fn.Body); len(t.runs) == 0 {
		return
	}
	t.merger = merger{nesting: analysis.NestingOf(u.Fn), groupOf: map[*ir.Value]*group{}, ended: map[*ir.Region]bool{}}
	u.Fn.Body.Walk(func(in *ir.Instr) {
		if t.join(in); in.Op == ir.Local {
			t.group(in.Result())
		}
	})
	t.survey(u.Fn.Body)
	reaches := t.findReaches(u.Fn)
	t.Rewriter = ir.NewRewriter(u.Fn)
	t.Visit = func(in *ir.Instr) bool {
		if in.Op == ir.Local && reaches[t.groupOf[in.Result()]] != nil {
			reaches[t.groupOf[in.Result()]].emit(t.Rewriter, in)
		}
		run := t.runs[in]
		if run != nil && in == run.loops[len(run.loops)-1] {
			t.fuse(run, reaches[t.groupOf[run.accesses[0].Args[0]]])
		}
		return run != nil
	}
	u.Rewrite(t.Rewriter)
}

type trimmer struct {
	*ir.Rewriter
	merger
	runs, bulk map[*ir.Instr]*bulkRun // by their loops, and by their accesses
	uses       map[*ir.Value]int      // counts the accesses to each root
}

// bulkRun is neighbouring loops in whose rounds only the element of that number is touched, in any variables.
type bulkRun struct {
	loops, accesses []*ir.Instr
	trips           int64
}

// bulkAccesses returns those of a loop that can be in a run, and its rounds.
func bulkAccesses(loop *ir.Instr) (accesses []*ir.Instr, trips int64) {
	if loop.Op != ir.Loop || len(loop.Params) != 1 || len(loop.Results) > 0 || !loop.Args[0].IsInt(0) {
		return nil, 0
	}
	c, counts := analysis.Counter(loop, 0)
	trips, known := analysis.MaxTrips(loop)
	effects := slices.DeleteFunc(slices.Clone(loop.Regions[0].Instrs), analysis.IsPure)
	if !counts || !known || c.Step != 1 || loop.Params[0].Type != ir.I64 || effects[0] != c.Guard {
		return nil, 0
	}
	accesses = effects[1 : len(effects)-1]
	if exit, _, _ := c.Guard.Guard(); len(exit.Instrs) > 1 || slices.ContainsFunc(accesses, func(in *ir.Instr) bool {
		if in.Op != ir.Load && in.Op != ir.Store || !in.Args[0].IsLocal() || in.AccessType() != accesses[0].AccessType() {
			return true
		}
		form := analysis.AffineOf(in.Args[1])
		return len(form.Terms) != 1 || form.Const != 0 || form.Coeff(loop.Params[0]) != in.AccessType().Size()
	}) {
		return nil, 0
	}
	return accesses, trips
}

func (t *trimmer) findRuns(r *ir.Region) {
	var run *bulkRun
	for _, in := range r.Instrs {
		accesses, trips := bulkAccesses(in)
		if len(accesses) == 0 {
			if !in.Op.IsPure() && in.Op != ir.Local {
				run = nil
			}
			for _, inner := range in.Regions {
				t.findRuns(inner)
			}
			continue
		}
		if run == nil || run.trips != trips || run.accesses[0].AccessType() != accesses[0].AccessType() {
			run = &bulkRun{trips: trips}
		}
		run.loops, run.accesses, t.runs[in] = append(run.loops, in), append(run.accesses, accesses...), run
		for _, access := range accesses {
			t.bulk[access] = run
		}
	}
}

// reach is how far into some arrays, which runs or pointers connect, any load outside those runs can get.
type reach struct {
	first *ir.Value // of the arrays, whose scope holds the others
	// isEarly tells the values that can be computed before that.
	isEarly func(*ir.Value) bool
	ends    []limit
	bytes   *ir.Value
}

// limit is a constant plus multiples of early values, or of the greatest among other limits.
type limit struct {
	constant int64
	early    []analysis.Term
	greatest [][]limit
}

func (t *trimmer) findReaches(f *ir.Func) map[*group]*reach {
	refused := map[*ir.Value]bool{}
	t.uses = map[*ir.Value]int{}
	for v, g := range t.groupOf {
		if refused[v] = g.refused || v.Op() == ir.PtrAdd; g.refused || g.chooses {
			t.uses[v]++ // through other pointers
		}
	}
	f.Body.Walk(func(in *ir.Instr) {
		if run := t.bulk[in]; run != nil {
			t.unite(in.Args[0], run.accesses[0].Args[0])
		}
	})
	reaches := map[*group]*reach{}
	f.Body.Walk(func(in *ir.Instr) {
		if in.Op == ir.Local {
			g := t.groupOf[in.Result()]
			if _, seen := reaches[g]; !seen && !slices.ContainsFunc(g.members, func(v *ir.Value) bool { return refused[v] }) {
				reaches[g] = &reach{first: in.Result()}
				reaches[g].isEarly = analysis.Invariants(reaches[g].isLate, analysis.IsPure)
			}
		} else if in.Op.Accesses() {
			t.uses[in.Args[0]]++
			if g := t.groupOf[in.Args[0]]; reaches[g] != nil && in.Op == ir.Load && t.bulk[in] == nil {
				end, ok := reaches[g].limitOf(in.Args[1], 1, 0)
				end.constant += in.AccessType().Size()
				if reaches[g].ends = append(reaches[g].ends, end); !ok || len(reaches[g].ends) > maxRemembered {
					reaches[g] = nil
				}
			}
		}
	})
	return reaches
}

func (r *reach) isLate(v *ir.Value) bool { return !v.IsConst() && v.ID >= r.first.ID }

// modest bounds the factors and the values in a limit, so that no sum wraps.
const modest = 1 << 24

// limitOf bounds a multiple of an int from above.
func (r *reach) limitOf(v *ir.Value, times int64, depth int) (l limit, ok bool) {
	form := analysis.AffineOf(v)
	if l.constant = times * form.Const; depth > 3 || form.Const > modest || form.Const < -modest || v.Type != ir.I64 {
		return l, false
	}
	for _, term := range form.Terms {
		x, factor := term.Value, times*term.Coeff
		if factor > modest || factor < -modest {
			return l, false
		}
		if r.isEarly(x) {
			l.early = append(l.early, analysis.Term{Value: x, Coeff: factor})
		} else if ends, counts := r.counterLimits(x, factor, depth); counts {
			l.greatest = append(l.greatest, ends)
		} else if x.Range.Within(ir.Range{Min: -modest, Max: modest}) {
			l.constant += max(factor*x.Range.Min, factor*x.Range.Max)
		} else {
			return l, false
		}
	}
	return l, true
}

// counterLimits bounds a multiple of a loop's counter by its first value, and by the one that fails the guard.
func (r *reach) counterLimits(x *ir.Value, times int64, depth int) (ends []limit, ok bool) {
	if !x.Param || x.Def.Op != ir.Loop {
		return nil, false
	}
	i := slices.Index(x.Def.Params, x)
	c, ok := x.Def.Induction(i)
	if !ok || c.Step > modest || c.Step < -modest {
		return nil, false
	}
	first, ok := r.limitOf(x.Def.Args[i], times, depth+1)
	last, bounded := r.limitOf(c.Bound, times, depth+1)
	last.constant += times * c.Step
	return []limit{first, last}, ok && bounded
}

// emit computes the bytes, if a declaration is the first.
func (r *reach) emit(b *ir.Rewriter, local *ir.Instr) {
	if local.Result() != r.first {
		return
	}
	small := b.Bool(true)
	var greatest func(limits []limit) *ir.Value
	greatest = func(limits []limit) (most *ir.Value) {
		for _, l := range limits {
			sum := b.I64(l.constant)
			for _, term := range l.early {
				x := b.Recompute(r.isLate, []*ir.Value{term.Value})[0]
				small = b.Op(ir.And, small, b.Op(ir.ULt, b.Op(ir.Add, x, b.I64(modest)), b.I64(2*modest)))
				sum = b.Op(ir.Add, sum, b.Op(ir.Mul, x, b.I64(term.Coeff)))
			}
			for _, ends := range l.greatest {
				sum = b.Op(ir.Add, sum, greatest(ends))
			}
			most = b.Op(ir.SMax, cmp.Or(most, sum), sum)
		}
		return most
	}
	bytes := greatest(append(r.ends, limit{}))
	r.bytes = b.Op(ir.Select, small, bytes, b.I64(math.MaxInt32))
}

func (t *trimmer) fuse(run *bulkRun, r *reach) {
	element, trips := run.accesses[0].AccessType(), t.I64(run.trips)
	if r != nil {
		bytes := t.Op(ir.SMax, t.Op(ir.SMin, r.bytes, t.I64(run.trips*element.Size())), t.I64(0))
		trips = t.Op(ir.UDiv, t.Op(ir.Add, bytes, t.I64(element.Size()-1)), t.I64(element.Size()))
	}
	// A variable that only this run uses, and that it writes first, need not be in memory.
	temporary := func(root *ir.Value) bool {
		own := slices.DeleteFunc(slices.Clone(run.accesses), func(in *ir.Instr) bool { return in.Args[0] != root })
		return len(own) == t.uses[root] && own[0].Op == ir.Store
	}
	t.Count(t.I64(0), trips, func(i *ir.Value) {
		held := map[*ir.Value]*ir.Value{}
		for _, loop := range run.loops {
			t.Bind(loop.Params, i)
			for _, in := range loop.Regions[0].Instrs {
				switch {
				case in.Op == ir.Load && held[in.Args[0]] != nil:
					t.Bind(in.Results, held[in.Args[0]])
				case in.Op == ir.Store:
					if held[in.Args[0]] = t.Value(in.Args[2]); !temporary(in.Args[0]) {
						t.Copy(in)
					}
				case in.Op == ir.Load, in.Op.IsPure():
					t.Copy(in)
				}
			}
		}
	})
}
