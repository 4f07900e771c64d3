package tape

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/run/fallback/parallel"
	"github.com/kiln/kiln/internal/run/layout"
	"github.com/kiln/kiln/internal/run/resident"
	"github.com/kiln/kiln/internal/sys"
)

// pageBytes is the grain at which a version shares memory with the one before.
const pageBytes = 4096

// leastGrant is how far a tape grows before it asks the system again whether it can.
const leastGrant = 32 << 20

// store holds a tape's copies of fields, and counts its memory.
type store struct {
	limit, bytes, peak int64
	// granted is the most bytes that the system was last found to have memory for.
	granted int64
	// spare has flat twins for use again, which spares the system the work of new pages. stale has those of the recording before.
	spare, stale map[twinKey][]*layout.Storage
	// trees has the twin of each tree that its windows are opened in.
	trees map[*layout.Storage]*layout.Storage
}

type twinKey struct {
	cell          reflect.Type
	shape, origin fieldspec.Index
	rank          int
	layout        *fieldspec.Description
}

func keyOf(s *layout.Storage) twinKey { return twinKey{s.Cell, s.Shape, s.Origin, s.Rank, s.Layout} }

// overLimit is what a store panics with. The tape recovers it.
type overLimit struct{ wanted, limit int64 }

func (e overLimit) Error() string {
	return fmt.Sprintf("it needs %d bytes, and its limit is %d", e.wanted, e.limit)
}

// charge counts memory that is about to be taken or, if negative, has been given up.
func (s *store) charge(n int) {
	if total := s.bytes + int64(n); s.limit > 0 && n > 0 && total > s.limit {
		panic(overLimit{total, s.limit})
	}
	if total := s.bytes + int64(n); total > s.granted+leastGrant {
		if err := sys.CheckMemory(max(n, leastGrant)); err != nil {
			resident.Fail(fmt.Errorf("kiln: the tape cannot grow past %d bytes: %w", s.bytes, err))
		}
		s.granted = total
	}
	s.bytes += int64(n)
	s.peak = max(s.peak, s.bytes)
}

// sizeOf returns the memory of a copy of a unit.
func sizeOf(unit *layout.Storage) int {
	if t := unit.Tree(); t != nil {
		return t.Held()
	}
	if unit.Layout.Quantised() {
		return len(unit.Data)
	}
	size := int(unit.Cell.Size())
	for _, n := range unit.Shape[:unit.Rank] {
		size *= n
	}
	return size
}

// twin returns a unit like another, with any contents.
func (s *store) twin(like *layout.Storage) *layout.Storage {
	for _, pool := range []map[twinKey][]*layout.Storage{s.spare, s.stale} {
		if list := pool[keyOf(like)]; len(list) > 0 {
			pool[keyOf(like)] = list[:len(list)-1]
			return list[len(list)-1]
		}
	}
	return like.TwinUnit()
}

func (s *store) recycle(twin *layout.Storage) {
	if t := twin.Tree(); t != nil {
		t.Destroy()
		return
	}
	if s.spare == nil {
		s.spare = map[twinKey][]*layout.Storage{}
	}
	twin.Shadows = [2]*layout.Storage{}
	s.spare[keyOf(twin)] = append(s.spare[keyOf(twin)], twin)
}

// reset ends a recording.
func (s *store) reset() {
	for _, twin := range s.trees {
		s.recycle(twin)
	}
	s.bytes, s.spare, s.stale, s.trees = 0, nil, s.spare, nil
}

// version is what a unit held at some time. It never changes.
type version struct {
	users, bytes int
	// A flat field's is whole, or else its parent with some pieces replaced. A tree's is the pieces of an image.
	whole  *layout.Storage
	parent *version
	pieces []layout.Piece
	// A window of either has only the cells that a part reads.
	part   *part
	window []byte
	// promise, if set, may not have filled whole yet.
	promise *promise
}

func (v *version) retain() *version {
	v.users++
	return v
}

func (s *store) release(v *version) {
	for ; v != nil; v = v.parent {
		if v.users--; v.users > 0 {
			return
		}
		if s.charge(-v.bytes); v.whole != nil {
			v.promise.cancel(v.whole)
			s.recycle(v.whole)
		}
	}
}

// history makes the versions of one unit.
type history struct {
	storage *layout.Storage
	latest  *version
	// pages has the contents of latest, cut as Runs cuts a flat unit, once they have been compared.
	pages [][]byte
	// changed tells that the unit may differ from latest.
	changed bool
	// windows is the cost of those that were saved since it last changed.
	windows int
	// promise is nil unless it is kept before each write to the unit.
	promise *promise
}

func (h *history) change() { h.changed, h.windows = true, 0 }

// current returns a version of what the unit holds now. It is the history's, unless it is retained.
func (s *store) current(h *history) *version {
	if h.latest != nil && !h.changed {
		return h.latest
	}
	h.promise.keep()
	var v *version
	if h.storage.Tree() != nil {
		v = s.image(h)
	} else if v = s.patched(h); v == nil {
		// The old one goes first, since its memory may do for the new.
		s.forget(h)
		v = &version{bytes: sizeOf(h.storage)}
		s.charge(v.bytes)
		v.whole = s.twin(h.storage)
		if h.promise == nil || h.storage.Exposed() {
			copyFlat(v.whole, h.storage)
		} else {
			v.promise = h.promise.make(v.whole, h.storage)
		}
	}
	v.retain()
	s.release(h.latest)
	h.latest, h.changed = v, false
	return v
}

func (s *store) forget(h *history) {
	s.release(h.latest)
	h.latest, h.pages = nil, nil
}

// copyFlat fills the twin of a flat field.
func copyFlat(twin, field *layout.Storage) {
	twin.Writable()
	inParallel(field.Live(), func(at int, run []byte) { copy(twin.Data[at:], run) })
}

// inParallel visits the memory of a flat field.
func inParallel(s *layout.Storage, visit func(at int, run []byte)) {
	const share = 256 << 10
	var pieces []layout.Piece
	for at, run := range s.Runs(share) {
		pieces = append(pieces, layout.Piece{At: at, Bytes: run})
	}
	each := func(_ parallel.Row, lo, hi int) {
		for _, p := range pieces[lo:hi] {
			visit(p.At, p.Bytes)
		}
	}
	if len(s.Data) < 4*share {
		each(parallel.Row{}, 0, len(pieces))
	} else {
		parallel.Run([]int{len(pieces)}, each)
	}
}

// patched returns the latest version with the pages that have changed, or nil if those are many.
func (s *store) patched(h *history) *version {
	if h.latest == nil || h.latest.whole != nil && mostlyDiffer(h.latest.whole.Live().Data, h.storage.Live().Data) {
		return nil
	}
	var numbers []int
	v, number, size := &version{parent: h.latest}, 0, sizeOf(h.storage)
	for at, page := range h.storage.Live().Runs(pageBytes) {
		if number == len(h.pages) {
			// Only a whole version has pages that were never compared.
			h.pages = append(h.pages, h.latest.whole.Live().Data[at:at+len(page)])
		}
		if !bytes.Equal(page, h.pages[number]) {
			if v.bytes += len(page); 4*v.bytes > size {
				return nil
			}
			numbers, v.pieces = append(numbers, number), append(v.pieces, layout.Piece{At: at, Bytes: page})
		}
		number++
	}
	if len(numbers) == 0 {
		return h.latest
	}
	s.charge(v.bytes)
	for i, number := range numbers {
		v.pieces[i].Bytes = bytes.Clone(v.pieces[i].Bytes)
		h.pages[number] = v.pieces[i].Bytes
	}
	h.latest.retain()
	return v
}

// mostlyDiffer samples two large fields without gaps, which spares comparing a quarter of them.
func mostlyDiffer(old, now []byte) bool {
	const samples, sampleBytes = 31, 64
	if len(old) != len(now) || len(old) < 2*samples*pageBytes {
		return false
	}
	differing := 0
	for i := range samples {
		if at := len(old) / samples * i; !bytes.Equal(old[at:at+sampleBytes], now[at:at+sampleBytes]) {
			differing++
		}
	}
	return 4*differing > 3*samples
}

func (s *store) image(h *history) *version {
	_, pieces := h.storage.Live().Tree().Image(0)
	same := func(a, b layout.Piece) bool { return a.At == b.At && bytes.Equal(a.Bytes, b.Bytes) }
	if h.latest != nil && slices.EqualFunc(pieces, h.latest.pieces, same) {
		return h.latest
	}
	v := &version{pieces: pieces}
	for _, p := range pieces {
		v.bytes += len(p.Bytes)
	}
	s.charge(v.bytes)
	for i, p := range pieces {
		pieces[i].Bytes = bytes.Clone(p.Bytes)
	}
	return v
}

// loan is a unit that holds a version.
type loan struct {
	*layout.Storage
	// bytes is what it counts for, unless it is the version's own memory.
	bytes int
	own   bool
	// held, if set, keeps writers waiting, since the loan is the user's own field.
	held *promise
}

// open returns a twin of a unit that holds a version of it. Only if it is to be written is it sure to be a copy.
func (s *store) open(unit *layout.Storage, v *version, write bool) loan {
	if v.part != nil {
		return s.openWindow(unit, v)
	}
	if v.whole != nil && !write {
		if v.promise.hold(v.whole) {
			return loan{Storage: unit, held: v.promise}
		}
		return loan{Storage: v.whole}
	}
	l := loan{bytes: v.bytes, own: true}
	if unit.Tree() == nil {
		l.bytes = sizeOf(unit)
	}
	s.charge(l.bytes)
	l.Storage = s.twin(unit)
	v.copyTo(l.Storage)
	return l
}

func (s *store) close(l loan) {
	if l.held != nil {
		l.held.lock.Unlock()
	}
	if l.own {
		s.charge(-l.bytes)
		s.recycle(l.Storage)
	}
}

// copyTo fills a tree, or a flat field without gaps.
func (v *version) copyTo(unit *layout.Storage) {
	if t := unit.Writable().Tree(); t != nil {
		t.Load(v.pieces)
		return
	}
	var patches []*version
	for ; v.whole == nil; v = v.parent {
		patches = append(patches, v)
	}
	v.promise.keep()
	copyFlat(unit, v.whole)
	for _, patch := range slices.Backward(patches) {
		for _, p := range patch.pieces {
			copy(unit.Data[p.At:], p.Bytes)
		}
	}
}

// restore gives a unit the contents of one of its versions.
func (s *store) restore(unit *layout.Storage, v *version) {
	if unit.WillWrite(); unit.Tree() != nil {
		v.copyTo(unit)
		return
	}
	from := s.open(unit, v, false)
	defer s.close(from)
	from.Live()
	inParallel(unit.Writable(), func(at int, run []byte) { copy(run, from.Data[at:]) })
}
