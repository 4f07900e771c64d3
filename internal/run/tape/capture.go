package tape

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"
	"unsafe"

	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/run/extent"
	"github.com/kiln/kiln/internal/run/layout"
)

// capture is a launch that can be run later, in one mode, as if no time had passed. It has copies
// of the slices, variables and other memory that the mode reaches. Versions of fields are kept apart from it.
type capture struct {
	call   *engine.Call
	notes  metadata.Notes
	blocks []block
	links  []link
	vars   []position
	// uses has the units whose contents the mode uses, and whether it writes them.
	uses []use
	// marked has the Grads that need fieldspec.Marks.
	marked []*layout.Storage
}

type use struct {
	*unit
	*part
	writes bool
}

// block is a range of memory. Objects that overlap share one, so that their copies do too.
type block struct {
	start uintptr
	size  int
	// contents is nil if nothing reads it. Other captures may share it.
	contents []byte
	// changes tells that a run writes to it, or that it has links.
	changes, read, links bool
	// windowed tells that contents has only the spans, one after another.
	windowed bool
	spans    []extent.Span
}

// position is an address in a block.
type position struct{ block, offset int }

// The blocks that are not in a capture's list.
const (
	argsBlock = -1 - iota
	noBlock
)

// link is a pointer that must lead to a copy.
type link struct {
	holder, target position
	field          *layout.Storage
}

// captureBytes is about what a capture takes beside its blocks.
const captureBytes = 1024

// extra returns the variables that derived code has besides the kernel's own.
func (t *Tape) extra() []unsafe.Pointer { return []unsafe.Pointer{unsafe.Pointer(&t.log)} }

func (t *Tape) capture(found *survey, mode metadata.Mode) (*capture, error) {
	kept := found.call.Keep()
	kept.Mode, kept.Contexts, kept.Extra = mode, t.contexts, t.extra()
	o, objects, err := walk(kept)
	if err != nil {
		return nil, err
	}
	p := &capture{call: kept, notes: o.Notes, vars: make([]position, len(o.Vars))}
	linked := slices.ContainsFunc(o.Footprint.Places, func(p footprint.Place) bool { return p.Others != nil || p.Type != 0 })
	if len(objects) > manyObjects && !linked {
		objects = t.dropUnused(objects, len(o.Footprint.Places), found.touches)
	}
	p.marked = markedAmong(objects, o.Footprint.Places)
	p.findBlocks(objects, o.Footprint.Places, found.touches, t)
	for i := range p.vars {
		p.vars[i].block = noBlock
	}
	for _, r := range objects {
		switch r.Kind {
		case footprint.Args:
		case footprint.Var:
			p.vars[r.Parent] = p.locate(r.Start, 0)
		default:
			p.addLink(r, o.Footprint.Places[r.Parent].Kind == footprint.Args, t)
		}
	}
	t.charge(captureBytes + len(p.links)*int(unsafe.Sizeof(link{})))
	return p, nil
}

// dropUnused leaves out the objects that a launch does not use. The pointers to them stay as they are.
// The objects must come depth first.
func (t *Tape) dropUnused(objects []reached, places int, touches *extent.Touches) []reached {
	dropped := make([]bool, places) // whether the last object of each place was
	return slices.DeleteFunc(objects, func(r reached) bool {
		drop := !r.IsRoot() && (dropped[r.Parent] || touches.Unused(r.Start))
		if dropped[r.Object.Place] = drop; drop && !t.alive[r.Start] {
			t.alive[r.Start] = true
		}
		return drop
	})
}

func (p *capture) findBlocks(objects []reached, places []footprint.Place, touches *extent.Touches, t *Tape) {
	holdsLinks := make([]bool, len(places))
	for _, place := range places {
		for _, parent := range place.Parents() {
			holdsLinks[parent] = true
		}
	}
	objects = slices.DeleteFunc(slices.Clone(objects), func(r reached) bool {
		return r.field != nil || r.Kind == footprint.Args || len(r.bytes()) == 0 || !r.Reads && !r.Writes && !holdsLinks[r.Object.Place]
	})
	slices.SortFunc(objects, func(a, b reached) int { return cmp.Compare(uintptr(a.Start), uintptr(b.Start)) })
	var firsts []unsafe.Pointer
	for _, r := range objects {
		if n := len(p.blocks); n == 0 || uintptr(r.Start) >= p.blocks[n-1].start+uintptr(p.blocks[n-1].size) {
			p.blocks, firsts = append(p.blocks, block{start: uintptr(r.Start)}), append(firsts, r.Start)
		}
		b := &p.blocks[len(p.blocks)-1]
		b.size = max(b.size, int(uintptr(r.Start)-b.start)+len(r.bytes()))
		b.links = b.links || holdsLinks[r.Object.Place]
		b.changes, b.read = b.changes || r.Writes || b.links, b.read || r.Reads || b.links
	}
	for i := range p.blocks {
		b := &p.blocks[i]
		switch memory := unsafe.Slice((*byte)(firsts[i]), b.size); {
		case !b.read:
		case b.links || b.size <= largeBytes:
			b.contents = t.copyOf(memory)
		default:
			spans, known := touches.Reads(memory)
			t.saveBlock(b, memory, spans, known)
		}
	}
}

type memoryKey struct {
	start uintptr
	size  int
}

// copyOf returns a copy of memory, which is the last one made of it if that is still equal.
func (t *Tape) copyOf(memory []byte) []byte {
	key := memoryKey{addressOf(memory), len(memory)}
	if !bytes.Equal(t.copies[key], memory) {
		t.charge(len(memory))
		t.copies[key] = alignedLike(key.start, len(memory))
		copy(t.copies[key], memory)
	}
	return t.copies[key]
}

// alignedLike returns memory in which numbers are aligned if they are at the given address.
func alignedLike(address uintptr, size int) []byte {
	words := make([]uint64, size/8+2)
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(&words[0]), address%8)), size)
}

// locate finds the block that holds an address and, if it can, so many bytes after it.
func (p *capture) locate(pointer unsafe.Pointer, size int) position {
	i, _ := slices.BinarySearchFunc(p.blocks, uintptr(pointer)+1, func(b block, address uintptr) int { return cmp.Compare(b.start, address) })
	if i--; i < 0 || uintptr(pointer)-p.blocks[i].start+uintptr(max(size, 1)) > uintptr(p.blocks[i].size) {
		return position{block: noBlock}
	}
	return position{i, int(uintptr(pointer) - p.blocks[i].start)}
}

func (p *capture) addLink(r reached, inArgs bool, t *Tape) {
	l := link{holder: position{argsBlock, int(uintptr(r.Holder) - uintptr(p.call.Args()))}, field: r.field}
	if !inArgs {
		l.holder = p.locate(r.Holder, 8)
	}
	if r.field == nil {
		// A pointer to memory that is not used stays as it is, and that memory must outlast it.
		if l.target = p.locate(r.Start, len(r.bytes())); l.target.block == noBlock {
			t.alive[r.Start] = true
			return
		}
	} else if !r.field.Destroyed && (r.Reads || r.Writes || p.call.Mode == metadata.Replay && r.isUsed()) && t.units[r.field.Unit()].now != nil {
		p.uses = addUse(p.uses, t.units[r.field.Unit()], r.Writes)
	}
	p.links = append(p.links, l)
}

func addUse(uses []use, u *unit, writes bool) []use {
	if u.place < len(uses) && uses[u.place].unit == u {
		uses[u.place].writes = uses[u.place].writes || writes
		return uses
	}
	u.place = len(uses)
	return append(uses, use{u, u.now, writes})
}

// run launches the capture on the given twins of the units that it uses.
func (t *Tape) run(p *capture, twins map[*layout.Storage]*layout.Storage) error {
	memory, scratch := make([][]byte, len(p.blocks)), 0
	for _, b := range p.blocks {
		if b.changes || b.windowed {
			scratch += b.size
		}
	}
	t.charge(scratch)
	defer t.charge(-scratch)
	for i, b := range p.blocks {
		if memory[i] = b.contents; b.changes || b.windowed {
			memory[i] = t.scratchFor(i, &b)
		}
	}
	call := p.call.Keep()
	address := func(at position) unsafe.Pointer {
		if at.block == argsBlock {
			return unsafe.Add(call.Args(), at.offset)
		}
		return unsafe.Pointer(&memory[at.block][at.offset])
	}
	for _, l := range p.links {
		target := unsafe.Pointer(l.field)
		if l.field == nil {
			target = address(l.target)
		} else if twin := twins[l.field.Unit()]; twin != nil {
			l.field.In(twin).Shadows[fieldspec.Grad] = l.field.Shadows[fieldspec.Grad]
			target = unsafe.Pointer(l.field.In(twin))
		}
		if l.holder.block == argsBlock {
			*(*unsafe.Pointer)(address(l.holder)) = target
		} else {
			*(*uintptr)(address(l.holder)) = uintptr(target) // the collector does not look here, so memory is kept below
		}
	}
	call.Variables = make([]unsafe.Pointer, len(p.vars))
	for i, at := range p.vars {
		if call.Variables[i] = unsafe.Pointer(&t.log); at.block != noBlock { // any address will do for one that is not read
			call.Variables[i] = address(at)
		}
	}
	defer runtime.KeepAlive(memory)
	return call.Next()
}
