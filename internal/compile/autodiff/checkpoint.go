package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// checkpoint is what a loop needs in order to go on from the start of a round: its parameters, and the memory that
// it reads and that is overwritten. Putting that memory back harms no other load, as any that could see it is logged.
type checkpoint struct {
	loop   *ir.Instr
	header frame
	// The memory follows the header, in this order.
	cells   []*access // in a For, the loads from one cell in every round
	locals  []contents
	places  []contents
	classes []classContents
}

// scalar is a number in a variable or a cell.
type scalar struct {
	offset int64
	typ    ir.Type
}

// contents says how to copy an object: by its scalars if it has those, or else as an array of unit.
type contents struct {
	*object
	scalars []scalar
	unit    ir.Type
}

// classContents has the scalars that are written, of the fields of a class.
type classContents struct {
	cell    *ir.Instr // any of its cells
	scalars []scalar
}

// mostScalars bounds the code that copies one cell.
const mostScalars = 256

// checkpointOf returns nil for a loop that logs nothing, or that cannot run again.
func (p *plan) checkpointOf(loop *ir.Instr) *checkpoint {
	parallel := p.parallel[loop.ID]
	if p.frames[loop] == nil || p.watched[loop] { // a search for collisions goes back through it more than once
		return nil
	}
	c := &checkpoint{loop: loop, header: frame{rows: map[slot]int64{}}}
	if c.header.add(slot{role: trips}); p.frames[loop].linked {
		c.header.add(slot{role: previous})
	}
	kept := slices.DeleteFunc(p.inputsOf(loop), func(v *ir.Value) bool { return v.Op() == ir.Local })
	for _, v := range loop.Params {
		if _, steps := p.stepOf(v); p.ahead.Uses(v) && !steps {
			c.header.add(slot{value: v})
			kept = append(kept, v)
		}
	}
	if slices.ContainsFunc(kept, func(v *ir.Value) bool { return p.leadsInto(p.pointers.Of(v), parallel) }) {
		return nil
	}
	ok := true
	loop.Regions[0].Walk(func(in *ir.Instr) {
		if a := p.accessOf[in.ID]; a != nil && p.ahead.Has(in) && in.Op.Reads() && len(in.Results) > 0 {
			ok = ok && p.addRead(c, a)
		}
	})
	if !ok || slices.ContainsFunc(c.locals, contents.isSized) {
		return nil
	}
	return c
}

// leadsInto reports whether any object is a variable of a For's iteration. The sweep back has those at other addresses.
func (p *plan) leadsInto(objects []*object, parallel *ir.Instr) bool {
	return parallel != nil && slices.ContainsFunc(objects, func(o *object) bool { return o.local != nil && p.isInside(o.local, parallel) })
}

// addRead makes a checkpoint hold what a read in its loop would not find again, or reports that it cannot.
func (p *plan) addRead(c *checkpoint, read *access) bool {
	parallel := p.parallel[c.loop.ID]
	if parallel != nil && p.isPrivate(read) {
		for _, o := range read.targets {
			p.addObject(c, o)
		}
		return !slices.ContainsFunc(read.targets, func(o *object) bool { return o.holdsPointers || o.isStack() })
	}
	if p.leadsInto(read.targets, parallel) {
		return false
	}
	for _, w := range p.accesses {
		switch {
		case !p.written[w] || !p.mayComeAfter(w, read) || !p.overlap(w, read):
		case parallel != nil:
			return p.addCell(c, read)
		case w.isCell():
			if !p.addClass(c, w) {
				return false
			}
		default:
			for _, o := range w.targets {
				if o.local == nil && p.Footprint.IsDynamic(o.place) {
					return false // code cannot list the objects of such a place
				}
				if o.isStack() {
					return false // each checkpoint would hold all of it
				}
				if !p.isIterations(o) {
					p.addObject(c, o)
				}
			}
		}
	}
	return true
}

func (p *plan) isIterations(o *object) bool {
	return o.local != nil && p.parallel[o.local.Def.ID] != nil
}

// addCell takes a load of shared memory in a For. Only if that is always from one cell is it known what to save.
func (p *plan) addCell(c *checkpoint, read *access) bool {
	if read.Op != ir.Load || !read.isCell() || !read.Args[1].IsConst() || p.isInside(read.field.Arg(0), c.loop) {
		return false
	}
	// The cell is found before the loop's checks, so that must need none but its own.
	isSafe := analysis.Invariants(func(v *ir.Value) bool { return p.isInside(v, c.loop) }, func(in *ir.Instr) bool {
		ownField := in.Op.OnField() && in.Op != ir.Field && p.numbers.Of(in.Args[0]) == p.numbers.Of(read.field)
		return in.Op.IsPure() || ownField && in.IsRepeatable()
	})
	if !slices.ContainsFunc(c.cells, func(a *access) bool {
		return p.numbers.Of(a.Args[0]) == p.numbers.Of(read.Args[0]) && a.Args[1] == read.Args[1]
	}) {
		c.cells = append(c.cells, read)
	}
	return isSafe(read.Args[0])
}

func (p *plan) addObject(c *checkpoint, o *object) {
	list := &c.locals
	if o.local == nil {
		list = &c.places
	}
	if slices.ContainsFunc(*list, func(known contents) bool { return known.object == o }) {
		return
	}
	copied, direct := contents{object: o}, o.local != nil
	for _, a := range p.accesses {
		if !slices.Contains(a.targets, o) || a.Flags&ir.Fixed != 0 {
			continue
		}
		if s := (scalar{a.Args[1].Int(), a.AccessType()}); !slices.Contains(copied.scalars, s) {
			copied.scalars = append(copied.scalars, s)
		}
		direct = direct && a.Args[0] == o.local && a.Args[1].IsConst()
		if copied.unit == (ir.Type{}) || a.AccessType().Size() < copied.unit.Size() {
			copied.unit = a.AccessType()
		}
	}
	if !direct {
		copied.scalars = nil
	}
	if copied.unit == ir.Bool {
		copied.unit = ir.I8 // other bytes may be no booleans
	}
	*list = append(*list, copied)
}

func (p *plan) addClass(c *checkpoint, w *access) bool {
	i := slices.IndexFunc(c.classes, func(known classContents) bool { return classOf(known.cell.Args[0]) == classOf(w.field) })
	if i < 0 {
		i, c.classes = len(c.classes), append(c.classes, classContents{cell: w.Args[0].Def})
	}
	class, t, offsets := &c.classes[i], w.AccessType(), w.Args[1].Range
	for at := max(offsets.Min, 0); at <= min(offsets.Max, class.cell.Imm-t.Size()); at += t.Size() {
		if s := (scalar{at, t}); !slices.Contains(class.scalars, s) {
			class.scalars = append(class.scalars, s)
		}
		if len(class.scalars) > mostScalars {
			return false
		}
	}
	return true
}

// fixedSize returns the rows of all but the places and classes, which a loop in a For does not have.
func (c *checkpoint) fixedSize() int64 {
	size := c.header.size
	for _, read := range c.cells {
		size += wordsOf(read.AccessType())
	}
	for _, local := range c.locals {
		size += local.words()
	}
	return size
}

// words returns the size of a variable in the log.
func (c contents) words() int64 {
	if c.scalars == nil {
		return c.local.Def.Imm / c.unit.Size() * wordsOf(c.unit)
	}
	return wordsOfAll(c.scalars)
}

func wordsOfAll(scalars []scalar) (words int64) {
	for _, s := range scalars {
		words += wordsOf(s.typ)
	}
	return words
}
