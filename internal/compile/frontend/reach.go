package frontend

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/footprint"
)

// object is memory that pointers can lead to: one variable of the kernel, one
// place in the caller's memory, or all of that.
type object struct {
	name   string
	scope  *scope // of a variable of the kernel
	whole  *typ   // the type of a declared one
	global bool
	pinned bool // see pin
	*outside
}

// period is as in analysis.Heap. Only the offsets of pointers matter.
func (o *object) period() int64 {
	switch {
	case o.scope == nil && (o.outside == nil || o.holds == nil || !o.holds.pointers):
		return 1
	case o.scope == nil && o.Kind == footprint.Slice:
		return o.Size
	}
	return 0
}

// pointsTo finds the places in the caller's memory as the analysis comes to them.
type pointsTo struct {
	*analysis.PointsTo[*object]
	l        *lowerer
	external *object // stands for all places at once
	places   []*object
	args     *object
	globals  map[int64]*object
	work     int
}

func (l *lowerer) analysePointers(f *ir.Func) *pointsTo {
	p := &pointsTo{l: l, external: &object{}, globals: map[int64]*object{}}
	p.args = p.newOutside(footprint.Place{Kind: footprint.Args}, nil, l.args)
	p.PointsTo = analysis.TracePointers(f, analysis.Heap[*object]{
		Root: p.root, Period: (*object).period, Follow: p.follow, Spend: p.spend, Clamped: true, Filters: l.filters(),
	})
	return p
}

func (p *pointsTo) root(in *ir.Instr) *object {
	switch in.Op {
	case ir.Local, ir.Alloc:
		return p.l.locals[in.Result()]
	case ir.Args:
		return p.args
	}
	number := in.Args[0].Int()
	if p.globals[number] == nil {
		name := p.l.vars[number].String()
		o := p.newOutside(footprint.Place{Kind: footprint.Var, Name: name, Parent: int(number)}, nil, p.l.varTypes[number].shape)
		o.immutable = p.l.vars[number].IsConstant()
		o.name, o.global, p.globals[number] = name, !o.immutable, o
	}
	return p.globals[number]
}

func (p *pointsTo) spend() {
	if p.work++; p.work > maxSteps {
		p.l.at = p.l.in.Func.Pos()
		p.l.refuse("use fewer pointers to local variables, or split the kernel", "the kernel is too large: its pointers cannot be traced")
	}
}

// outside is a place in the caller's memory.
type outside struct {
	footprint.Place
	parent   *object
	holds    *shape // nil for a field's storage
	children map[link]*object
	// graph has the places of the linked data that this one is part of, and starts those of the data that begins here.
	graph, starts map[link]*object
	others        []*object // further parents, in linked data
	used          bool
	// immutable is set for a string's bytes and for constants, which a store only seems to reach. They may be in read-only pages.
	immutable bool
	isItab    bool
	// class leads to another field that this one can meet, or is nil.
	class *object
}

func (p *pointsTo) newOutside(place footprint.Place, parent *object, holds *shape) *object {
	if holds != nil {
		place.Size = holds.size
	}
	o := &object{outside: &outside{Place: place, parent: parent, holds: holds, children: map[link]*object{}}}
	p.places = append(p.places, o)
	return o
}

// follow visits the places that a load from o may give a pointer to.
func (p *pointsTo) follow(o *object, at analysis.Offsets, load *ir.Instr, visit func(*object)) {
	if visit(p.external); o.period() == 1 {
		return
	}
	var search func(s *shape, at analysis.Offsets, path footprint.Place)
	search = func(s *shape, at analysis.Offsets, path footprint.Place) {
		p.spend()
		at, inside := at.Within(0, s.size-1)
		if !inside || !s.pointers || !s.usable() {
			return
		}
		switch s.kind {
		case structKind:
			for _, m := range s.members {
				if inner := path; m.usable() && m.t.pointers {
					inner.Offset, inner.Name = path.Offset+m.offset, memberPath(path.Name, m.name)
					search(m.t.shape, at.Plus(analysis.Exactly(-m.offset)), inner)
				}
			}
		case arrayKind:
			path.Name += "[]"
			path.Repeats = append(slices.Clip(path.Repeats), footprint.Repeat{Count: s.length, Stride: s.elem.size})
			search(s.elem.shape, at.Wrapped(s.elem.size), path)
		case interfaceKind:
			if at.Meets(analysis.Exactly(8)) && load.Imm == 0 {
				p.followInterface(o, s, path, visit)
			}
		case funcKind:
			if at.Meets(analysis.Exactly(0)) && load.Imm == 0 {
				p.l.noteHosted(s)
			}
		default:
			if sc := s.flat()[0]; at.Meets(analysis.Exactly(0)) && sc.pointee == load.Imm && sc.flags&ir.Elements == load.Flags&ir.Elements {
				visit(p.child(o, s, nil, path))
			}
		}
	}
	path := footprint.Place{Name: o.Name}
	if o.Kind == footprint.Slice {
		path.Name += "[]"
	}
	search(o.holds, at, path)
}

func memberPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// link is a pointer's offset in what holds it and, for an interface's, the dynamic type.
type link struct {
	holder  *shape
	offset  int64
	dynamic *typ
}

// child returns what the pointer, slice or field at a path in parent leads to.
//
// Once a path comes back to a type, it could go on for ever. From there on a member of a type has one place, however
// it is reached. That is not one place for each type, so that a link which is never followed is never walked.
func (p *pointsTo) child(parent *object, s *shape, dynamic *typ, path footprint.Place) *object {
	key := link{parent.holds, path.Offset, dynamic}
	if known := parent.children[key]; known != nil {
		return known
	}
	var holds *shape
	switch s.kind {
	case pointerKind:
		path.Kind, holds = footprint.Pointer, s.elem.shape
	case sliceKind, stringKind:
		path.Kind, holds = footprint.Slice, s.elem.shape
	default:
		path.Kind = footprint.Field
	}
	graph := parent.graph
	if graph == nil && holds != nil && (dynamic != nil || parent.isWithin(holds)) {
		if parent.starts == nil {
			parent.starts = map[link]*object{}
		}
		graph = parent.starts
	}
	o := graph[key]
	if o == nil {
		o = p.newOutside(path, parent, holds)
		if o.immutable, o.graph = s.kind == stringKind, graph; graph != nil {
			graph[key] = o
		}
	} else {
		o.others = append(o.others, parent)
	}
	parent.children[key] = o
	return o
}

// isWithin reports whether o, or a place on the way to it, holds a type.
func (o *object) isWithin(s *shape) bool {
	return o != nil && (o.holds == s || o.parent.isWithin(s))
}

// outsides returns the places in the caller's memory that a pointer may point at.
func (p *pointsTo) outsides(pointer *ir.Value) []*object {
	var found []*object
	for _, o := range p.Of(pointer) {
		if o.outside != nil {
			found = append(found, o)
		}
	}
	return found
}

func (o *object) use() {
	for ; o != nil && !o.used; o = o.parent {
		o.used = true
		for _, other := range o.others {
			other.use()
		}
	}
}

func (o *object) classLeader() *object {
	for o.class != nil {
		o = o.class
	}
	return o
}

// noteUse marks the places that an instruction touches, and joins the fields that meet in it.
func (p *pointsTo) noteUse(in *ir.Instr) {
	switch {
	case in.Op.Accesses():
		for _, o := range p.outsides(in.Args[0]) {
			o.use()
			o.Reads, o.Writes = o.Reads || in.Op.Reads(), o.Writes || in.Op.Writes() && !o.immutable
		}
	case in.Op.ReadsActivity() && in.Op != ir.Over: // which reads nothing of a flat field
		for _, o := range p.fieldsOf(in) {
			o.Reads, o.Writes = true, o.Writes || in.Op.ChangesActivity()
		}
	case in.Op == ir.Field:
		fields := p.fieldsOf(in)
		for _, o := range fields {
			o.use()
			if mine, first := o.classLeader(), fields[0].classLeader(); mine != first {
				mine.class = first
			}
		}
	case in.Op == ir.Bitcast, in.Op == ir.Eq && !in.Args[0].IsConst() && !in.Args[1].IsConst():
		// A device has to translate both of the addresses that it compares.
		for _, pointer := range pointersAmong(in.Args) {
			for _, o := range p.outsides(pointer) {
				if o.Kind != footprint.Field {
					o.use()
				}
			}
		}
	}
}

func (p *pointsTo) fieldsOf(tag *ir.Instr) []*object {
	return slices.DeleteFunc(p.outsides(tag.Args[0]), func(o *object) bool { return o.Kind != footprint.Field })
}

// reach returns the places that f uses, and gives each of its field operations a class.
func (p *pointsTo) reach(f *ir.Func) footprint.Map {
	f.Body.Walk(p.noteUse)
	p.noteItabs()
	for _, elements := range p.l.resliced {
		for _, o := range p.outsides(elements) {
			o.Capacity = o.Kind == footprint.Slice && !o.immutable
		}
	}

	// Classes are numbered in the order of the code, so that the IR alone decides them.
	// Fields that can only be nil have the class of nil.
	classes := map[*object]int{}
	f.Body.Walk(func(in *ir.Instr) {
		if in.Op != ir.Field {
			return
		}
		var leader *object
		if fields := p.fieldsOf(in); len(fields) > 0 {
			leader = fields[0].classLeader()
		}
		if _, known := classes[leader]; !known {
			classes[leader] = len(classes)
		}
		in.Imm = int64(classes[leader])
	})

	m, indices := footprint.Map{Classes: len(classes)}, map[*object]int{}
	for _, o := range p.places {
		class, tagged := classes[o.classLeader()]
		if !o.used || o.Kind == footprint.Field && !tagged {
			continue
		}
		if o.Class = class; o.parent != nil {
			o.Parent = indices[o.parent]
		}
		indices[o] = len(m.Places)
		m.Places = append(m.Places, o.Place)
	}
	for o, i := range indices {
		for _, other := range o.others {
			m.Places[i].Others = append(m.Places[i].Others, indices[other])
		}
	}
	return m
}
