package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Lifetimes is the escape analysis. A scope is a loop, For, span or function, and a run of it is one
// round, iteration or call. An object is a local or an alloc, and stands for all the memory that it ever gives.
type Lifetimes struct {
	*Nesting
	pointees  func(*ir.Value) []*ir.Instr
	spend     func()
	functions map[int]*ir.Instr
	// holds has the objects that the pointers in each object lead to.
	holds map[*ir.Instr][]*ir.Instr
	fates map[*ir.Instr]*fates // by scope
}

// fates has the objects that a run of a scope may keep, in older ones or for the next round, and those that its breaks may give.
type fates struct{ kept, given map[*ir.Instr]bool }

// LifetimesOf traces a function's pointers for NewLifetimes.
func LifetimesOf(f *ir.Func) *Lifetimes {
	spend := func() {} // the front end has bounded the work
	return NewLifetimes(f, TracePointers(f, Heap[*ir.Instr]{
		Root: func(in *ir.Instr) *ir.Instr {
			if isObject(in.Result()) {
				return in
			}
			return nil
		},
		Period: func(*ir.Instr) int64 { return 0 },
		Spend:  spend,
	}).Of, spend)
}

// NewLifetimes takes the objects that each value may point into. spend is as in Heap.
func NewLifetimes(f *ir.Func, pointees func(*ir.Value) []*ir.Instr, spend func()) *Lifetimes {
	l := &Lifetimes{
		Nesting: NestingOf(f), pointees: pointees, spend: spend, functions: f.FunctionsByNumber(),
		holds: map[*ir.Instr][]*ir.Instr{}, fates: map[*ir.Instr]*fates{},
	}
	known := map[[2]*ir.Instr]bool{}
	for _, store := range f.Body.Find(storesPointer) {
		for _, held := range pointees(store.Args[2]) {
			for _, holder := range pointees(store.Args[0]) {
				if spend(); !known[[2]*ir.Instr{holder, held}] {
					known[[2]*ir.Instr{holder, held}], l.holds[holder] = true, append(l.holds[holder], held)
				}
			}
		}
	}
	return l
}

func isObject(v *ir.Value) bool { return v.IsLocal() || v.Op() == ir.Alloc }

func storesPointer(in *ir.Instr) bool { return in.Op == ir.Store && in.Args[2].Type.IsPtr() }

// IsScope reports whether an instruction is one.
func IsScope(in *ir.Instr) bool {
	return in.Op == ir.Loop || in.Op == ir.For || in.Op == ir.Span || in.Op == ir.Function
}

// ScopeOf returns the innermost scope around an instruction, or nil.
func (l *Lifetimes) ScopeOf(in *ir.Instr) *ir.Instr {
	around := l.Parent[in.ID]
	for around != nil && !IsScope(around) {
		around = l.Parent[around.ID]
	}
	return around
}

// Escapes reports whether an object may be used after the run of the innermost scope that makes it.
// Nothing leaves a For's iteration: the front end sees to that.
func (l *Lifetimes) Escapes(object *ir.Instr) bool {
	scope := l.ScopeOf(object)
	return scope != nil && scope.Op != ir.For && l.Outlives(object, scope)
}

// Outlives reports whether what an object gives during a run of a scope may be used after that.
func (l *Lifetimes) Outlives(object, scope *ir.Instr) bool {
	return l.IsKept(object, scope) || l.fatesIn(scope).given[object]
}

// IsKept is Outlives for a round of a loop that goes on.
func (l *Lifetimes) IsKept(object, scope *ir.Instr) bool { return l.fatesIn(scope).kept[object] }

func (l *Lifetimes) fatesIn(scope *ir.Instr) *fates {
	if l.fates[scope] == nil {
		var kept, given []*ir.Value
		for _, store := range l.Publishing(scope) {
			kept = append(kept, store.Args[2])
		}
		if last := scope.Regions[0].Last(); last.Op == ir.Continue {
			kept = append(kept, last.Args...)
		}
		inner := map[*ir.Instr]bool{}
		scope.Regions[0].Walk(func(in *ir.Instr) {
			if inner[in] = true; in.Op == ir.Break && !inner[in.Target] {
				given = append(given, in.Args...)
			}
		})
		l.fates[scope] = &fates{l.reached(kept), l.reached(given)}
	}
	return l.fates[scope]
}

// Publishing returns the stores by which a run of a scope may put a pointer into an object that is older than the run.
func (l *Lifetimes) Publishing(scope *ir.Instr) (stores []*ir.Instr) {
	older, inside := l.reached(slices.Concat(scope.Params, LiveIn(scope.Regions[0].Instrs))), scope.Inside()
	own := map[*ir.Instr]bool{}
	scope.Regions[0].Walk(func(in *ir.Instr) { own[in] = true })
	l.WalkRun(scope, func(in *ir.Instr) bool {
		if !storesPointer(in) {
			return true
		}
		// A root that is an object itself was made by the call that stores to it.
		root := in.Args[0]
		isNew := isObject(root) && (!own[in] || inside(root))
		if !isNew && slices.ContainsFunc(l.pointees(root), func(o *ir.Instr) bool { return older[o] }) {
			stores = append(stores, in)
		}
		return true
	})
	return stores
}

// WalkRun visits, once each, the instructions in a scope and in the functions that it calls. It enters those that visit approves of.
func (l *Lifetimes) WalkRun(scope *ir.Instr, visit func(*ir.Instr) (enter bool)) {
	entered := map[*ir.Instr]bool{}
	var enter func(construct *ir.Instr)
	enter = func(construct *ir.Instr) {
		if entered[construct] {
			return
		}
		entered[construct] = true
		for _, r := range construct.Regions {
			for _, in := range r.Instrs {
				switch {
				case !visit(in):
				case in.Op == ir.Call:
					l.spend()
					enter(l.functions[in.Callee()])
				case len(in.Regions) > 0:
					l.spend()
					enter(in)
				}
			}
		}
	}
	enter(scope)
}

// reached returns the objects that some values lead to, by any number of pointers.
func (l *Lifetimes) reached(values []*ir.Value) map[*ir.Instr]bool {
	reached := map[*ir.Instr]bool{}
	var work []*ir.Instr
	for _, v := range values {
		work = append(work, l.pointees(v)...)
	}
	for len(work) > 0 {
		o := work[len(work)-1]
		if work = work[:len(work)-1]; !reached[o] {
			l.spend()
			reached[o], work = true, append(work, l.holds[o]...)
		}
	}
	return reached
}
