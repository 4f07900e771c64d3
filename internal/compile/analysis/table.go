package analysis

import (
	"maps"
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Table is local arrays that a recurrence of sums, minima and maxima fills, and the values that it carries.
// No range bounds its integers, since they grow from round to round. But if a few are watched, and stay small, all do.
type Table struct {
	Arrays  map[*ir.Value]ir.Type // the variables, and their elements
	Members map[*ir.Value]bool
	// As long as the Watches hold, all members and their operands fit in Bits.
	// If that is zero the members are extremes of floats, which then meet neither NaN nor -0.
	Bits    int
	Watches []Watch

	instrs  []*ir.Instr
	place   map[*ir.Instr]int // among those, from one
	nesting *Nesting
	chains  Chains
	ranges  map[*ir.Value]ir.Range // of members and arrays
	// small bounds the operands of sums that are not members.
	small ir.Range
}

// Watch is something that a value must never be, which code must test.
type Watch struct {
	Value   *ir.Value
	Against Hazard
	Bound   int64
	// Exit, if there is one, is the only way out of the loop of which Value is a parameter. A test there will do.
	Exit *ir.Instr
}

// Hazard is what a Watch looks out for.
type Hazard int

// The first two are relative to the Bound.
const (
	Above Hazard = iota
	Below
	NaN
	NegativeZero
)

const (
	// maxWatches bounds the work that is added, and that of the search.
	maxWatches = 24
	// A table is tried in bytes if it moves by no more than byteStep, and its arrays have at most byteCells.
	byteStep, byteCells = 3, 600
)

// TablesOf looks for a table in some instructions of a region, which hold all uses of the variables that they declare. It returns
// the forms to try, the narrowest first. There are none unless its values decide only other values: no address, no check, and no way through a loop.
func TablesOf(r *ir.Region, nesting *Nesting, chains Chains) (forms []*Table) {
	t := &Table{nesting: nesting, chains: chains, instrs: r.Find(func(*ir.Instr) bool { return true }), place: map[*ir.Instr]int{}}
	for i, in := range t.instrs {
		t.place[in] = i + 1
	}
	aliasing := AliasingOf(r)
	if t.findArrays(aliasing); len(t.Arrays) == 0 {
		if t.findFloats(aliasing) {
			forms = append(forms, t)
		}
	} else if t.decidesOnlyValues() {
		forms = t.narrowForms()
	}
	for _, form := range forms {
		for i, w := range form.Watches {
			form.Watches[i] = form.postponed(w)
		}
	}
	return forms
}

func (t *Table) narrowForms() (forms []*Table) {
	widest := 0
	for _, element := range t.Arrays {
		widest = max(widest, element.Bits())
	}
	all, stored := t.Members, t.stored()
	for bits := 8; bits < widest; bits *= 2 {
		// A running minimum of the cells is a member too, unless it starts too large.
		for _, members := range []map[*ir.Value]bool{all, stored} {
			form := *t
			if form.Bits, form.Members = bits, members; form.findWatches() && (bits > 8 || form.suitsBytes()) {
				if forms = append(forms, &form); bits > 8 {
					return forms
				}
				break
			}
		}
	}
	return forms
}

// suitsBytes reports whether the steps are known to be small, and the rows may be few and short enough.
func (t *Table) suitsBytes() bool {
	var cells, step int64
	for array, element := range t.Arrays {
		cells = max(cells, array.Def.Imm/element.Size())
	}
	for v := range t.Members {
		if v.Op() == ir.Add || v.Op() == ir.Sub {
			for _, arg := range v.Def.Args {
				if !t.Members[arg] {
					step = max(step, min(arg.Range.Max, byteStep+1), -max(arg.Range.Min, -byteStep-1))
				}
			}
		}
	}
	return step <= byteStep && cells <= byteCells && !slices.ContainsFunc(t.instrs, func(in *ir.Instr) bool {
		if in.Op != ir.Loop || !in.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op.IsPure() && t.Members[in.Result()] }) {
			return false
		}
		trips, _ := MaxTrips(in)
		return trips*step > math.MaxInt8-2*byteStep
	})
}

// postponed moves a watch to the end of its loop, if a parameter keeps what it looks for until then.
func (t *Table) postponed(w Watch) Watch {
	if t.place[w.Value.Def] == 0 || w.Value.Param {
		return w
	}
	loop := t.nesting.Parent[w.Value.Def.ID]
	if loop == nil || loop.Op != ir.Loop || t.place[loop] == 0 || len(loop.Jumps) != 1 || t.place[loop.Jumps[0]] > t.place[w.Value.Def] ||
		loop.Regions[0].Last().Op != ir.Continue ||
		loop.Regions[0].Contains(func(in *ir.Instr) bool { return in.Op == ir.Break && t.place[in.Target] < t.place[loop] }) {
		return w
	}
	for i, param := range loop.Params {
		next := loop.Regions[0].Last().Args[i]
		keeps := w.Against == NaN && t.keepsNaN(next, param, 6) && t.keepsNaN(next, w.Value, 6)
		if w.Against == Above && next.Op() == ir.SMax || w.Against == Below && next.Op() == ir.SMin {
			keeps = slices.Contains(next.Def.Args, param) && slices.Contains(next.Def.Args, w.Value)
		}
		if keeps {
			return Watch{param, w.Against, w.Bound, loop.Jumps[0]}
		}
	}
	return w
}

// Range bounds a member or one of its operands, as long as the watches hold.
func (t *Table) Range(v *ir.Value) ir.Range {
	if r, ok := t.ranges[v]; ok {
		return t.watched(v, r)
	}
	return t.watched(v, v.Range)
}

// Terms returns the values of which v is the least or greatest, in the best order.
// An operand of a member stays whole unless it is a member too, since only its own value is watched.
func (t *Table) Terms(v *ir.Value) []*ir.Value { return t.chains.terms(v, t.Members) }

// operands visits the integers that a value is a sum of, or a choice among.
func (t *Table) operands(v *ir.Value, visit func(*ir.Value)) {
	switch op := v.Op(); {
	case v.IsConst() || !v.Type.IsInt() || v.Type.Size() < 4:
	case op == ir.Add, op == ir.Sub, op == ir.SMin, op == ir.SMax, op == ir.Select, op == ir.SExt, op == ir.Trunc:
		for _, arg := range v.Def.Args {
			if arg.Type.IsInt() {
				visit(arg)
			}
		}
	default:
		t.nesting.Sources(v, visit)
	}
}

func (t *Table) isCell(in *ir.Instr) bool {
	return in != nil && in.Op.Accesses() && t.Arrays[in.Args[0]].Kind != 0
}

// spread returns the values that are loaded from the arrays, and those for which depends says so.
func (t *Table) spread(depends func(v *ir.Value, found map[*ir.Value]bool) bool) map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	for before := -1; before < len(found); {
		before = len(found)
		for _, in := range t.instrs {
			for _, v := range slices.Concat(in.Params, in.Results) {
				if !found[v] && (t.isCell(in) || depends(v, found)) {
					found[v] = true
				}
			}
		}
	}
	return found
}

// stored returns the values that the stores to the arrays are made of, and that are members if there are any yet.
func (t *Table) stored() map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	var visit func(v *ir.Value)
	visit = func(v *ir.Value) {
		if !found[v] && (t.Members == nil || t.Members[v]) {
			found[v] = true
			t.operands(v, visit)
		}
	}
	for _, in := range t.instrs {
		if t.isCell(in) && in.Op == ir.Store {
			visit(in.Args[2])
		}
	}
	return found
}

// findVariables takes as the arrays those whose elements are all of one type that suits.
func (t *Table) findVariables(aliasing Aliasing, suits func(ir.Type) bool) {
	t.Arrays = map[*ir.Value]ir.Type{}
	for _, in := range t.instrs {
		if in.Op == ir.Local && !aliasing.Escapes(in.Result()) {
			t.Arrays[in.Result()] = ir.Type{}
		} else if in.Op.Accesses() {
			element, ok := t.Arrays[in.Args[0]]
			if own := in.AccessType(); ok && (element == own || element.Kind == 0) && suits(own) && (in.Op == ir.Load || in.Op == ir.Store) {
				t.Arrays[in.Args[0]] = own
			} else {
				delete(t.Arrays, in.Args[0])
			}
		}
	}
}

// keepFilled drops the arrays to which no member is stored.
func (t *Table) keepFilled() {
	maps.DeleteFunc(t.Arrays, func(array *ir.Value, _ ir.Type) bool {
		return !slices.ContainsFunc(t.instrs, func(in *ir.Instr) bool { return in.Op == ir.Store && in.Args[0] == array && t.Members[in.Args[2]] })
	})
}

func (t *Table) findArrays(aliasing Aliasing) {
	t.findVariables(aliasing, func(element ir.Type) bool { return element.IsInt() && element.Size() >= 4 })
	for before := -1; before != len(t.Arrays); {
		before, t.Members = len(t.Arrays), nil
		stored := t.stored()
		t.Members = t.spread(func(v *ir.Value, found map[*ir.Value]bool) (depends bool) {
			t.operands(v, func(from *ir.Value) { depends = depends || found[from] })
			return depends && (stored[v] || v.Op() != ir.Add && v.Op() != ir.Sub)
		})
		// Sums alone count things, and soon grow large.
		chooses := slices.ContainsFunc(t.instrs, func(in *ir.Instr) bool {
			return (in.Op == ir.SMin || in.Op == ir.SMax) && t.Members[in.Result()] && stored[in.Result()]
		})
		if t.keepFilled(); !chooses {
			clear(t.Arrays)
		}
	}
}

func (t *Table) decidesOnlyValues() bool {
	tainted := t.spread(func(v *ir.Value, found map[*ir.Value]bool) (depends bool) {
		has := func(v *ir.Value) bool { return found[v] }
		switch in := v.Def; {
		case in.Op == ir.Load:
			// A variable may hold anything that was stored there.
			return !in.Args[0].IsExternal() && slices.ContainsFunc(t.instrs, func(store *ir.Instr) bool {
				return store.Op == ir.Store && store.Args[0] == in.Args[0] && (found[store.Args[2]] || t.underTaint(store, found))
			})
		case in.Op != ir.Loop && slices.ContainsFunc(in.Args, has):
			return true
		}
		t.nesting.Sources(v, func(from *ir.Value) { depends = depends || found[from] })
		return depends
	})
	return !slices.ContainsFunc(t.instrs, func(in *ir.Instr) bool {
		switch {
		case in.Op == ir.Check:
			return t.underTaint(in, tainted) || slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return tainted[v] })
		case in.Op.Accesses():
			return tainted[in.Args[0]] || tainted[in.Args[1]] || t.underTaint(in, tainted) && !in.Args[0].IsLocal()
		case in.Op == ir.Break:
			for from := in; t.nesting.Parent[from.ID] != in.Target; from = t.nesting.Parent[from.ID] {
				if around := t.nesting.Parent[from.ID]; around.Op == ir.If && tainted[around.Args[0]] {
					return true
				}
			}
		}
		return (in.Op == ir.Loop || in.Op == ir.Unreachable) && t.underTaint(in, tainted)
	})
}

func (t *Table) underTaint(in *ir.Instr, tainted map[*ir.Value]bool) bool {
	for ; in != nil; in = t.nesting.Parent[in.ID] {
		if in.Op == ir.If && tainted[in.Args[0]] {
			return true
		}
	}
	return false
}

// findWatches adds a watch for the first value that could leave a cell or a parameter too large, until none can.
// A cell plus two small operands must still fit, so those get a quarter of the room, or less of a byte's.
func (t *Table) findWatches() bool {
	room := ir.FullRange(ir.IntType(t.Bits))
	limit := ir.Range{Min: -room.Max / 2, Max: room.Max / 2}
	if t.small = (ir.Range{Min: limit.Min / 2, Max: limit.Max / 2}); t.Bits == 8 {
		t.small, limit = ir.Range{Min: -byteStep, Max: byteStep}, ir.Range{Min: 2*byteStep - room.Max, Max: room.Max - 2*byteStep}
	}
	for t.Watches = nil; len(t.Watches) <= maxWatches; {
		t.ranges = map[*ir.Value]ir.Range{}
		var worst *ir.Value
		fits := true
		for changed := true; changed; {
			changed, worst = false, nil
			// A side that moves at all goes to its limit, so each range changes three times at most.
			hold := func(holder, v *ir.Value) {
				r, known := t.rangeOf(v, limit, 0)
				if !known {
					return
				}
				if !r.Within(limit) && (worst == nil || v.ID < worst.ID) {
					worst = v
				}
				old, seen := t.ranges[holder]
				wide := ir.Range{Min: min(max(r.Min, limit.Min), limit.Max), Max: max(min(r.Max, limit.Max), limit.Min)}
				if seen {
					if wide = old.Union(wide); wide.Min < old.Min {
						wide.Min = widened(wide.Min, limit.Min)
					}
					if wide.Max > old.Max {
						wide.Max = limit.Max
					}
				}
				t.ranges[holder], changed = wide, changed || !seen || wide != old
			}
			for _, in := range t.instrs {
				if t.isCell(in) && in.Op == ir.Store {
					hold(in.Args[0], in.Args[2])
				}
				for _, v := range slices.Concat(in.Params, in.Results) {
					switch {
					case !t.Members[v]:
					case len(in.Regions) > 0:
						t.operands(v, func(from *ir.Value) { hold(v, from) })
					default:
						if r, known := t.compute(v, limit, 0); known {
							old, seen := t.ranges[v]
							t.ranges[v], fits, changed = r, fits && r.Within(room), changed || !seen || r != old
						}
					}
				}
			}
		}
		if !fits || worst == nil || worst.IsConst() {
			return fits && worst == nil && len(t.Watches) <= maxWatches
		}
		r, _ := t.rangeOf(worst, limit, 0)
		t.watch(worst, r, limit)
	}
	return false
}

// widened lets a lower bound rest near zero, where a maximum with zero would hold it.
func widened(low, limit int64) int64 {
	if near := limit / 64; low >= near && low < 0 {
		return near
	}
	return limit
}

// watch keeps a value with range r to a limit.
func (t *Table) watch(v *ir.Value, r, limit ir.Range) {
	if r.Max > limit.Max {
		t.Watches = append(t.Watches, Watch{Value: v, Against: Above, Bound: limit.Max})
	}
	if r.Min < limit.Min {
		t.Watches = append(t.Watches, Watch{Value: v, Against: Below, Bound: limit.Min})
	}
}

// rangeOf returns the range that is known so far of a member or an operand. It watches an operand that may pass the limit.
func (t *Table) rangeOf(v *ir.Value, limit ir.Range, depth int) (r ir.Range, known bool) {
	switch op := v.Op(); {
	case t.Members[v]:
		r, known = t.ranges[v]
		return t.watched(v, r), known
	case v.IsConst() || v.Range.Within(limit):
		return v.Range, true
	case depth < 2 && (op == ir.Select || op == ir.Sub && v.Arg(0).IsInt(0)) && v.Type.Size() >= 4:
		// What it is made of may be the same in all rounds, and so cheaper to watch.
		r, _ = t.compute(v, limit, depth+1)
		return t.watched(v, r), true
	}
	t.watch(v, t.watched(v, v.Range), limit)
	return t.watched(v, v.Range), true
}

func (t *Table) watched(v *ir.Value, r ir.Range) ir.Range {
	for _, w := range t.Watches {
		if w.Value == v && w.Against == Above {
			r = ir.Range{Min: min(r.Min, w.Bound), Max: min(r.Max, w.Bound)}
		} else if w.Value == v {
			r = ir.Range{Min: max(r.Min, w.Bound), Max: max(r.Max, w.Bound)}
		}
	}
	return r
}

// compute bounds what an operation gives, as if it could not wrap. It is all of an i64 if an operand does not fit.
func (t *Table) compute(v *ir.Value, limit ir.Range, depth int) (r ir.Range, known bool) {
	if v.Op() == ir.Load {
		r, known = t.ranges[v.Arg(0)]
		return r, known
	}
	if v.Op() == ir.Add || v.Op() == ir.Sub {
		limit = t.small
	}
	var args []ir.Range
	known, fits := true, true
	t.operands(v, func(arg *ir.Value) {
		r, ok := t.rangeOf(arg, limit, depth)
		args, known, fits = append(args, r), known && ok, fits && r.FitsSigned(t.Bits)
	})
	switch x, y := args[0], args[len(args)-1]; {
	case !fits:
		return ir.FullRange(ir.I64), known
	case v.Op() == ir.Add:
		return x.Plus(y, 1), known
	case v.Op() == ir.Sub:
		return x.Plus(y, -1), known
	case v.Op() == ir.SMin:
		return ir.Range{Min: min(x.Min, y.Min), Max: min(x.Max, y.Max)}, known
	case v.Op() == ir.SMax:
		return ir.Range{Min: max(x.Min, y.Min), Max: max(x.Max, y.Max)}, known
	default:
		return x.Union(y), known
	}
}
