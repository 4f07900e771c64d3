package autodiff

import (
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
)

// shadows emits the accesses to the memory that holds derivatives.
type shadows struct {
	*kernel
	*ir.Rewriter
	kind fieldspec.Shadow

	locals map[*ir.Value]*ir.Value // the shadow of each variable that is not inline
	// distance is how far an inline shadow lies from its variable.
	distance *ir.Value
	sizes    []*ir.Value // of derivation.sized
	classes  map[int]int // the class of each class's shadows

	// These are as locals and classes, for the marks of a search for collisions.
	localMarks  map[*ir.Value]*ir.Value
	markClasses map[int]int
}

func newShadows(k *kernel, kind fieldspec.Shadow) *shadows {
	s := &shadows{
		kernel: k, Rewriter: ir.NewRewriter(k.fn), kind: kind,
		locals: map[*ir.Value]*ir.Value{}, classes: map[int]int{},
		localMarks: map[*ir.Value]*ir.Value{}, markClasses: map[int]int{},
	}
	s.findSizes()
	s.distance = s.I64(0)
	for _, o := range k.objects {
		if o.inline {
			s.distance = s.Op(ir.SMax, s.distance, s.Op(ir.And, s.Op(ir.Add, s.bytesOf(o.local.Def), s.I64(7)), s.I64(-8)))
		}
	}
	return s
}

// declare emits a variable, and returns where its shadow is if it has one.
func (s *shadows) declare(in *ir.Instr) (root, offset *ir.Value) {
	o := s.objects[slices.IndexFunc(s.objects, func(o *object) bool { return o.local == in.Result() })]
	bytes := s.bytesOf(in)
	if o.inline {
		size := s.Op(ir.Add, s.distance, bytes)
		if o.marked {
			size = s.Op(ir.Add, size, s.distance)
		}
		s.Bind(in.Results, s.reserve(in, size))
		return s.Value(o.local), s.distance
	}
	if o.marked {
		s.localMarks[o.local] = s.reserve(in, bytes)
	}
	if s.Bind(in.Results, s.reserve(in, bytes)); o.shadowed {
		s.locals[o.local] = s.reserve(in, bytes)
	}
	return s.locals[o.local], s.I64(0)
}

var shadowNames = [...]string{fieldspec.Grad: ".Grad()", fieldspec.Dual: ".Dual()"}

// member returns where a layout.Storage points at the shadow.
func member(kind fieldspec.Shadow) int64 {
	return fieldspec.StorageShadows + 8*int64(kind)
}

// field returns the shadow of a field or node.
func (s *shadows) field(original *ir.Value) *ir.Value {
	return loadField(s.Builder, s.Value(original.Arg(0)), member(s.kind), s.classIn(s.classes, original))
}

// classIn returns the class that a table has for a field's, and adds one if need be.
func (s *shadows) classIn(table map[int]int, field *ir.Value) int {
	if _, known := table[classOf(field)]; !known {
		table[classOf(field)] = s.newClass()
	}
	return table[classOf(field)]
}

func (d *derivation) newClass() int {
	d.Footprint.Classes++
	return d.Footprint.Classes - 1
}

const fixedMember = ir.Header | ir.Fixed | ir.Member

func loadField(b *ir.Builder, holder *ir.Value, offset int64, class int) *ir.Value {
	storage := b.Load(ir.Ptr, holder, b.I64(offset), fixedMember)
	return b.Emit(ir.Instr{Op: ir.Field, Imm: int64(class), Args: []*ir.Value{storage}}, ir.Ptr)
}

// onShadow returns an operation on a field or node, as one on its shadow.
func (s *shadows) onShadow(in *ir.Instr) ir.Instr {
	return ir.Instr{Op: in.Op, Imm: in.Imm, Args: append([]*ir.Value{s.field(in.Args[0])}, s.Values(in.Args[1:])...)}
}

// address returns the root and offset of an access's shadow.
func (s *shadows) address(in *ir.Instr) (root, offset *ir.Value) {
	root, offset = in.Args[0], s.Value(in.Args[1])
	switch {
	case root.Op() == ir.Cell:
		return s.Emit(s.onShadow(root.Def), ir.Ptr), offset
	case s.locals[root] != nil:
		return s.locals[root], offset
	}
	return s.Value(root), s.Op(ir.Add, offset, s.distance)
}

// markOf returns the root and offset of the mark of a store, which may follow at once.
func (s *shadows) markOf(in *ir.Instr) (root, offset *ir.Value) {
	root, offset = in.Args[0], s.Value(in.Args[1])
	switch {
	case s.Dead():
		return s.Zero(ir.Ptr), offset
	case root.Op() == ir.Cell:
		cell := s.onShadow(root.Def)
		cell.Args[0] = loadField(s.Builder, cell.Args[0].Arg(0), member(fieldspec.Marks), s.classIn(s.markClasses, root.Arg(0)))
		if s.trees {
			s.blame(cell.Args[0], in)
		}
		return s.Emit(cell, ir.Ptr), offset
	case s.localMarks[root] != nil:
		return s.localMarks[root], offset
	}
	return s.Value(root), s.Op(ir.Add, offset, s.Op(ir.Mul, s.distance, s.I64(2)))
}

func (s *shadows) load(in *ir.Instr) *ir.Value {
	root, offset := s.address(in)
	return s.Load(s.accessOf[in.ID].AccessType(), root, offset, 0)
}

// write emits a store or a reduction.
func (s *shadows) write(op ir.Op, imm int64, in *ir.Instr, v *ir.Value) {
	root, offset := s.address(in)
	s.Effect(ir.Instr{Op: op, Imm: imm, Args: []*ir.Value{root, offset, v}})
}

// blameShadow comes before the writes to the shadow of an access.
func (s *shadows) blameShadow(in *ir.Instr) {
	if field := s.accessOf[in.ID].field; field != nil && s.trees {
		s.blame(s.field(field), in)
	}
}

func (s *shadows) blame(field *ir.Value, in *ir.Instr) {
	s.Effect(ir.Instr{Op: ir.Blame, Imm: s.limitSite(in.Pos), Args: []*ir.Value{field}})
}

// emitPrimal copies an instruction that has no regions.
func (s *shadows) emitPrimal(in *ir.Instr) {
	if in.Op.IsMark() {
		s.Bind(in.Results, s.Value(in.Args[0]))
	} else {
		s.Copy(in)
	}
}

// outside emits a value that is the same throughout a loop, at a place that is not in it.
func (s *shadows) outside(loop *ir.Instr, v *ir.Value, emitted map[*ir.Value]bool) *ir.Value {
	if s.isInside(v, loop) && !emitted[v] {
		emitted[v] = true
		for _, arg := range primalArgs(v.Def) {
			s.outside(loop, arg, emitted)
		}
		s.emitPrimal(v.Def)
	}
	return s.Value(v)
}

func (s *shadows) sum(x, y *ir.Value) *ir.Value { return s.OpWith(ir.FAdd, s.liberties, x, y) }

func (s *shadows) product(x, y *ir.Value) *ir.Value {
	return s.OpWith(ir.FMul, s.liberties&ir.Fuse, x, y)
}

// addPlaces gives each field whose shadow is used a place for it. written tells which of the fields' classes have theirs changed.
func (s *shadows) addPlaces(written func(*access) bool) {
	writes := map[int]bool{}
	for _, a := range s.accesses {
		if a.active && a.field != nil && written(a) {
			writes[classOf(a.field)] = true
		}
	}
	originals := s.Footprint.Places
	for _, class := range slices.Sorted(maps.Keys(s.classes)) {
		for i, p := range originals {
			if p.Kind != footprint.Field || p.Class != class {
				continue
			}
			name := p.Name + shadowNames[s.kind]
			s.Footprint.Places = append(s.Footprint.Places, footprint.Place{
				Kind: footprint.Field, Name: name, Parent: i, Offset: member(s.kind),
				Reads: true, Writes: writes[class], Class: s.classes[class],
			})
			if marks, marked := s.markClasses[class]; marked {
				s.Footprint.Places = append(s.Footprint.Places, footprint.Place{
					Kind: footprint.Field, Name: name + shadowNames[fieldspec.Marks], Parent: len(s.Footprint.Places) - 1, Offset: member(fieldspec.Marks),
					Reads: true, Writes: true, Class: marks,
				})
			}
		}
	}
}
