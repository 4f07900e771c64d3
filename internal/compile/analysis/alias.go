package analysis

import "github.com/kiln/kiln/internal/compile/ir"

// Aliasing tells which accesses of a function, or of a region, may touch the same memory.
// It judges a pointer by the instruction that gives it, and so holds at any stage. PointsTo follows pointers further.
type Aliasing struct{ escapes map[*ir.Value]bool }

// AliasingOf finds which variables in r escape. Those from outside it may have done so there.
func AliasingOf(r *ir.Region) Aliasing {
	a, declared := Aliasing{map[*ir.Value]bool{}}, map[*ir.Instr]bool{}
	r.Walk(func(in *ir.Instr) {
		if in.Op == ir.Local {
			declared[in] = true
		}
		for i, v := range in.Args {
			if v.IsLocal() && (i > 0 || !in.Op.Accesses() || !declared[v.Def]) {
				a.escapes[v] = true
			}
		}
	})
	return a
}

// Escapes reports whether a variable's address is used for more than to access it.
func (a Aliasing) Escapes(local *ir.Value) bool { return a.escapes[local] }

// rootKinds is a set of the kinds of root that can share memory with another.
type rootKinds uint8

const (
	escaped  rootKinds = 1 << iota // a variable
	external                       // the caller's memory
	unknown                        // either
)

// classify returns a root's kind, and the kinds of the other roots that may lead to its memory.
func (a Aliasing) classify(root *ir.Value) (kind, rivals rootKinds) {
	switch {
	case root.Op() == ir.Args, root.IsLocal() && !a.escapes[root]:
		return 0, 0
	case root.IsLocal(), root.Op() == ir.Alloc:
		return escaped, unknown
	case root.IsExternal(), root.Op().OnField():
		return external, external | unknown
	}
	return unknown, escaped | external | unknown
}

// MayShare reports whether memory that is reached from one root may be reached from another, at any offset and in any iteration.
func (a Aliasing) MayShare(x, y *ir.Value) bool {
	kind, _ := a.classify(x)
	_, rivals := a.classify(y)
	return x == y || kind&rivals != 0
}

// MayAlias reports whether two locations may share a byte, while the values that they are made of stay as they are.
// So it holds across iterations only if one of them is invariant.
func (a Aliasing) MayAlias(x, y Location) bool {
	switch {
	case x.IsBeside(y):
		return x.meets(y)
	case x.Root.Op() != ir.Cell || y.Root.Op() != ir.Cell || Owner(x.Root) != Owner(y.Root):
		return a.MayShare(x.Root, y.Root)
	case x.Offset == nil && y.Offset == nil && !x.meets(y):
		return false
	}
	for axis, i := range x.Root.Def.Args[1:] {
		if Differ(i, y.Root.Arg(1+axis)) {
			return false
		}
	}
	return true
}

// Owner returns the layout.Storage of a cell, and any other root as it is.
func Owner(root *ir.Value) *ir.Value {
	if root.Op() == ir.Cell {
		return root.Arg(0).Arg(0)
	}
	return root
}

// Location is Size bytes at Root + Offset + Constant. The offset may be nil.
type Location struct {
	Root, Offset   *ir.Value
	Constant, Size int64
}

// LocationOf returns what an instruction accesses, in one lane.
func LocationOf(in *ir.Instr) Location {
	offset, constant := in.Args[1].SplitConst()
	if constant > ir.MaxLength || constant < -ir.MaxLength {
		offset, constant = in.Args[1], 0 // so that no arithmetic on it overflows
	}
	return Location{in.Args[0], offset, constant, in.AccessType().Size()}
}

// IsBeside reports whether two locations are a constant distance apart.
func (l Location) IsBeside(other Location) bool {
	return l.Root == other.Root && l.Offset == other.Offset
}

func (l Location) meets(other Location) bool {
	return other.Constant-l.Constant < l.Size && l.Constant-other.Constant < other.Size
}

// Union returns the least location that holds l and another beside it.
func (l Location) Union(other Location) Location {
	end := max(l.Constant+l.Size, other.Constant+other.Size)
	l.Constant = min(l.Constant, other.Constant)
	l.Size = end - l.Constant
	return l
}

// RootSet answers MayShare for many roots at once, in constant time.
type RootSet struct {
	aliasing Aliasing
	roots    map[*ir.Value]bool
	kinds    rootKinds
}

// NewRootSet returns an empty set.
func (a Aliasing) NewRootSet() RootSet { return RootSet{aliasing: a, roots: map[*ir.Value]bool{}} }

// Add adds a root.
func (s *RootSet) Add(root *ir.Value) {
	kind, _ := s.aliasing.classify(root)
	s.roots[root], s.kinds = true, s.kinds|kind
}

// MayShare reports whether a root may share memory with any in the set.
func (s *RootSet) MayShare(root *ir.Value) bool {
	_, rivals := s.aliasing.classify(root)
	return s.roots[root] || s.kinds&rivals != 0
}

// WriteSet is what an iteration may have written so far. What other
// iterations write it need not see, unless it synchronises with them.
type WriteSet struct {
	written      RootSet
	synchronised bool
}

// NewWriteSet returns an empty set.
func (a Aliasing) NewWriteSet() *WriteSet { return &WriteSet{written: a.NewRootSet()} }

// Add notes an instruction's write. For a loop it notes all inside, since they precede its later rounds.
func (w *WriteSet) Add(in *ir.Instr) {
	if in.Op == ir.Loop {
		in.Regions[0].Walk(w.addOne)
	}
	w.addOne(in)
}

func (w *WriteSet) addOne(in *ir.Instr) {
	// No load reaches the worker's copy of a scatter's target.
	toCopy := in.Op == ir.Update && !in.Args[0].IsLocal() && !in.Args[0].IsExternal()
	if in.Op.Changes() && !toCopy {
		w.written.Add(in.Args[0])
		w.synchronised = w.synchronised || Synchronises(in)
	}
}

// Changes reports whether a load may see one of the writes.
func (w *WriteSet) Changes(load *ir.Instr) bool {
	root := load.Args[0]
	return load.Flags&ir.Fixed == 0 && (w.synchronised && root.Op() != ir.Args || w.written.MayShare(root))
}

// Synchronises reports whether an instruction can make other iterations' writes visible.
func Synchronises(in *ir.Instr) bool {
	return in.Op.Synchronises() && (in.Op != ir.Call || in.Flags&ir.Relaxed == 0)
}

// IsShared reports whether an instruction in a For accesses memory that another iteration may write.
func IsShared(in *ir.Instr, inside func(*ir.Value) bool) bool {
	return in.Op.Accesses() && in.Flags&(ir.Header|ir.Fixed) == 0 && (!in.Args[0].IsLocal() || !inside(in.Args[0]))
}

// Commute reports whether another access is a reduction of the same kind, so that their order does not matter.
func Commute(reduction, other *ir.Instr) bool {
	return other.Op == ir.Reduce && other.Combiner() == reduction.Combiner()
}
