package tape

import (
	"slices"
	"unsafe"

	"github.com/kiln/kiln/internal/run/extent"
	"github.com/kiln/kiln/internal/run/layout"
)

// A launch that touches little of a large field or slice has only that part saved: a window. It
// later runs on scratch memory of the full size, which is used again and again, and holds nothing else of worth.

// largeBytes is the size above which it is worth asking which part of something a launch touches.
const largeBytes = 4096

// part is what one step may do to a unit.
type part struct {
	touches []*layout.Touch
	// small tells that a window serves. size is that of the window, and effort the cost of all that is touched.
	small        bool
	size, effort int
}

func (p *part) add(t *layout.Touch) {
	if t.Uses() && !slices.Contains(p.touches, t) {
		p.touches = append(p.touches, t)
	}
}

func (p *part) measure(unit *layout.Storage) {
	whole := sizeOf(unit)
	if whole <= largeBytes {
		return
	}
	for _, t := range p.touches {
		// A window has values alone. An activation would change those that are ambient.
		if t.Activity || t.Field.HasAmbient() {
			return
		}
		for _, b := range t.Boxes() {
			_, effort := t.Field.Cost(b)
			if p.effort += effort; p.effort > whole/4 {
				return
			}
		}
		for _, b := range t.Reads {
			size, _ := t.Field.Cost(b)
			p.size += size
		}
	}
	p.small = true
}

// boxes covers the cells of a flat field that the step may touch.
func (p *part) boxes(field *layout.Storage) (boxes []layout.Box) {
	if !p.small {
		return []layout.Box{field.Whole()}
	}
	for _, t := range p.touches {
		boxes = append(boxes, t.Boxes()...)
	}
	return boxes
}

// overwritesAll reports whether the step is sure to replace every byte of a flat field, and to read none of the old.
func (u use) overwritesAll() bool {
	if !u.writes || u.storage.Tree() != nil || len(u.touches) != 1 || len(u.touches[0].Inputs) > 0 {
		return false
	}
	floats := 0
	for _, n := range u.storage.Floats() {
		floats += n.Size
	}
	return floats == int(u.storage.Cell.Size()) && slices.ContainsFunc(u.touches[0].Replaces, func(b layout.Box) bool { return b.Holds(u.storage.Whole()) })
}

// save returns a version that has what a step reads of a unit, for the caller to release.
func (s *store) save(h *history, u use) *version {
	if u.small && !u.writes && h.storage.Tree() == nil && !h.isWhole() && h.windows > sizeOf(h.storage) {
		s.forget(h) // a copy of all, which the steps to come can share, is cheaper by now
		s.current(h)
	}
	if !u.small || !u.writes && h.isWhole() {
		return s.current(h).retain()
	}
	h.windows += u.effort
	return s.window(h.storage, u.part)
}

// isWhole reports whether there is a copy of the unit that can be read as it is.
func (h *history) isWhole() bool { return h.latest != nil && !h.changed && h.latest.whole != nil }

func (s *store) window(unit *layout.Storage, p *part) *version {
	s.charge(p.size)
	v := &version{users: 1, bytes: p.size, part: p, window: make([]byte, 0, p.size)}
	for _, t := range p.touches {
		for _, b := range t.Reads {
			v.window = t.Field.In(unit).CopyOut(v.window, b)
		}
	}
	return v
}

// openWindow returns a twin of a unit that holds a window.
func (s *store) openWindow(unit *layout.Storage, v *version) loan {
	l := loan{own: true}
	switch tree := unit.Tree(); {
	case tree == nil:
		l.bytes = sizeOf(unit)
		s.charge(l.bytes)
		l.Storage = s.twin(unit)
	case tree.HasLimit(): // which the blocks of earlier windows could fill
		l.Storage = s.twin(unit)
	default:
		if s.trees == nil {
			s.trees = map[*layout.Storage]*layout.Storage{}
		}
		if s.trees[unit] == nil {
			s.trees[unit] = s.twin(unit)
		}
		l = loan{Storage: s.trees[unit]}
	}
	rest := v.window
	for _, t := range v.part.touches {
		for _, b := range t.Reads {
			rest = t.Field.In(l.Storage).CopyIn(rest, b)
		}
	}
	return l
}

// saveBlock gives a block that is read its contents. spans is what the launch may read of it, if known is set.
func (t *Tape) saveBlock(b *block, memory []byte, spans []extent.Span, known bool) {
	size, effort, key := 0, 0, memoryKey{b.start, b.size}
	for _, s := range spans {
		size, effort = size+s.Count*s.Size, effort+s.Count*(s.Size+16)
	}
	if !known || effort > b.size/4 || !b.changes && t.windows[key] > b.size {
		b.contents, t.windows[key] = t.copyOf(memory), 0
		return
	}
	old, same := t.copies[key], t.copies[key] != nil && !b.changes
	b.spans, b.windowed = spans, true
	b.eachPiece(func(at, size int) { same = same && string(old[at:at+size]) == string(memory[at:at+size]) })
	if same {
		b.contents, b.spans, b.windowed = old, nil, false
		return
	}
	t.charge(size)
	t.windows[key] += effort
	b.contents = make([]byte, 0, size)
	b.eachPiece(func(at, size int) { b.contents = append(b.contents, memory[at:at+size]...) })
}

func (b *block) eachPiece(visit func(at, size int)) {
	for _, s := range b.spans {
		for i := range s.Count {
			visit(int(s.Start-b.start)+i*s.Step, s.Size)
		}
	}
}

// scratchFor returns memory that holds a block's contents, and is good until the next call with that number.
func (t *Tape) scratchFor(number int, b *block) []byte {
	t.scratch = append(t.scratch, make([][]uint64, max(0, number+1-len(t.scratch)))...)
	if words := b.size/8 + 2; len(t.scratch[number]) < words {
		t.scratch[number] = make([]uint64, max(words, 2*len(t.scratch[number])))
	}
	memory, rest := unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(&t.scratch[number][0]), b.start%8)), b.size), b.contents
	if !b.windowed {
		copy(memory, rest)
	}
	b.eachPiece(func(at, size int) { rest = rest[copy(memory[at:at+size], rest):] })
	return memory
}
