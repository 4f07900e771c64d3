package autodiff

import (
	"math/big"
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/footprint"
)

// object is a variable of the kernel, or a place in the caller's memory that is no field.
type object struct {
	local         *ir.Value // nil for a place
	place         int
	holdsPointers bool // of a variable
	// shadowed tells that a variable holds derivatives, and inline that they lie
	// in the variable itself, since they are reached through pointers that may lead to others.
	shadowed, inline bool
	// marked tells that a reverse kernel searches the variable for collisions.
	marked bool
}

func (o *object) isStack() bool { return o.local != nil && o.local.Def.Flags&ir.Stack != 0 }

// access is an instruction that reads or changes memory, or which cells of a tree are active.
type access struct {
	*ir.Instr
	number        int
	reads, writes bool
	// field is the result of a field operation, for an access to a cell or a node. Any other has targets.
	field   *ir.Value
	targets []*object
	// active tells that the access moves or overwrites a derivative.
	active bool
	// after has a bit for each access that may come before this one.
	after big.Int
}

func (a *access) isCell() bool { return a.field != nil && a.Op.Accesses() }

func (a *access) isLocal() bool {
	return a.field == nil && !slices.ContainsFunc(a.targets, func(o *object) bool { return o.local == nil })
}

func (a *access) follows(b *access) bool { return a.after.Bit(b.number) == 1 }

func (k *kernel) findAccesses() {
	k.tracePointers()
	k.fn.Body.Walk(func(in *ir.Instr) {
		a := &access{Instr: in, number: len(k.accesses), reads: in.Op.Observes(), writes: in.Op.Changes()}
		switch {
		case in.Op.Accesses() && in.Args[0].Op() == ir.Cell:
			a.field = in.Args[0].Arg(0)
		case in.Op.Accesses():
			a.targets = k.pointers.Of(in.Args[0])
			for _, o := range a.targets {
				o.holdsPointers = o.holdsPointers || in.Op == ir.Store && in.AccessType().IsPtr()
			}
		case in.Op.ReadsActivity():
			a.field = in.Args[0]
		default:
			return
		}
		k.accessOf[in.ID], k.accesses = a, append(k.accesses, a)
	})
	k.order(k.fn.Body, new(big.Int), map[*ir.Instr]*big.Int{})
}

// tracePointers makes an object of each place, and then of each variable.
func (k *kernel) tracePointers() {
	places := k.Footprint.Places
	for i := range places {
		k.objects = append(k.objects, &object{place: i})
	}
	k.pointers = analysis.TracePointers(k.fn, analysis.Heap[*object]{
		Root: func(in *ir.Instr) *object {
			if in.Op == ir.Local || in.Op == ir.Alloc {
				k.objects = append(k.objects, &object{local: in.Result()})
				return k.objects[len(k.objects)-1]
			}
			i := slices.IndexFunc(places, func(p footprint.Place) bool {
				return in.Op == ir.Args && p.Kind == footprint.Args || in.Op == ir.Global && p.Kind == footprint.Var && int64(p.Parent) == in.Args[0].Int()
			})
			if i < 0 {
				return nil // nothing is accessed there
			}
			return k.objects[i]
		},
		Period: func(o *object) int64 {
			if o.local == nil && places[o.place].Kind == footprint.Slice {
				return 1
			}
			return 0
		},
		Follow: func(o *object, at analysis.Offsets, _ *ir.Instr, visit func(*object)) {
			for i, p := range places {
				if (p.Kind == footprint.Pointer || p.Kind == footprint.Slice) && slices.Contains(p.Parents(), o.place) &&
					(places[o.place].Kind == footprint.Slice || len(p.Repeats) > 0 || at.Meets(analysis.Exactly(p.Offset))) {
					visit(k.objects[i])
				}
			}
		},
		Spend: func() {}, // the front end has bounded the work
	})
}

// order notes what may come before each access in a region. before is that of the region's start, and is used up.
// Within a For it looks at one iteration: what another writes, this one cannot read without a race.
func (k *kernel) order(r *ir.Region, before *big.Int, leaving map[*ir.Instr]*big.Int) {
	for _, in := range r.Instrs {
		switch a := k.accessOf[in.ID]; {
		case a != nil && in.Flags&ir.Fixed == 0:
			a.after.Set(before)
			before.SetBit(before, a.number, 1)
		case in.Op == ir.Break:
			leaving[in.Target].Or(leaving[in.Target], before)
		case len(in.Regions) > 0:
			if in.Op == ir.Loop {
				in.Regions[0].Walk(func(in *ir.Instr) {
					if a := k.accessOf[in.ID]; a != nil {
						before.SetBit(before, a.number, 1)
					}
				})
			}
			leaving[in] = new(big.Int)
			for _, inner := range in.Regions {
				k.order(inner, new(big.Int).Set(before), leaving)
			}
			before.Or(before, leaving[in])
		}
	}
}

// overlap reports whether two memory operations may touch one byte.
func (k *kernel) overlap(a, b *access) bool {
	if !a.Op.Accesses() || !b.Op.Accesses() || (a.Flags|b.Flags)&ir.Fixed != 0 || a.isCell() != b.isCell() {
		return false
	}
	if !a.isCell() {
		return k.pointers.MayOverlap(a.Instr, b.Instr, k.isShareable)
	}
	x, y := a.Args[0].Def, b.Args[0].Def
	alike := x.Imm == y.Imm && len(x.Args) == len(y.Args)
	return (classOf(a.field) == classOf(b.field) || k.aliased && alike) && analysis.OffsetsMeet(a.Instr, b.Instr)
}

func (k *kernel) isShareable(o *object) bool {
	return k.aliased && o.local == nil && k.Footprint.Places[o.place].Kind != footprint.Args
}

// affects reports whether a write may change what a read gives. In a tree any write may, by activating cells.
func (k *kernel) affects(write, read *access) bool {
	return write.writes && read.reads && (k.trees && write.field != nil && read.field != nil || k.overlap(write, read))
}

func classOf(field *ir.Value) int { return int(field.Def.Imm) }

// isPrivate reports whether no other iteration can reach the memory of an access.
func (k *kernel) isPrivate(a *access) bool {
	loop := k.parallel[a.ID]
	if loop == nil {
		return true
	}
	// A For inside a For shares the variables of the outer one's iteration.
	for around := k.Parent[a.ID]; around != nil; around = k.Parent[around.ID] {
		if around.Op == ir.For {
			loop = around
			break
		}
	}
	return a.isLocal() && !slices.ContainsFunc(a.targets, func(o *object) bool { return !k.isInside(o.local, loop) })
}

// rivals returns the accesses in a's For, itself included, that overlap it and match.
func (k *kernel) rivals(a *access, match func(*access) bool) []*access {
	var found []*access
	for _, b := range k.accesses {
		if k.parallel[b.ID] == k.parallel[a.ID] && match(b) && k.overlap(a, b) {
			found = append(found, b)
		}
	}
	return found
}

func anyAccess(*access) bool { return true }
func isWrite(a *access) bool { return a.writes }

// run returns the first accesses of a list if they do the same to the members of one
// struct. Their shadows are best accessed together too, so that SIMD makes whole vectors of them.
func (k *kernel) run(instrs []*ir.Instr) []*ir.Instr {
	first, n := instrs[0], 1
	for ; n < len(instrs) && instrs[n].Op == first.Op && instrs[n].Args[0] == first.Args[0]; n++ {
		if previous, next := instrs[n-1].Args[1], instrs[n].Args[1]; !previous.IsConst() || !next.IsConst() || next.Int() <= previous.Int() {
			break
		}
	}
	return instrs[:n]
}
