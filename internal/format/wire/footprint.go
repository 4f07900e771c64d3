package wire

import "github.com/kiln/kiln/internal/format/footprint"

// extended stands where the first release has a number that is never negative, and starts members that it lacks.
const extended = -1

// Footprint writes the memory that a kernel reaches.
func (w *Writer) Footprint(m footprint.Map) {
	WriteList(w, m.Places, func(p footprint.Place) {
		if p.Others != nil || p.Type != 0 {
			w.Int(extended)
			WriteList(w, p.Others, func(parent int) { w.Int(int64(parent)) })
			w.Int(int64(p.Type))
			w.Bool(p.Itab)
		}
		w.Int(int64(p.Kind))
		w.Text(p.Name)
		w.Int(int64(p.Parent))
		w.Int(p.Offset)
		WriteList(w, p.Repeats, func(r footprint.Repeat) {
			w.Int(r.Count)
			w.Int(r.Stride)
		})
		w.Int(p.Size)
		w.Bool(p.Reads)
		w.Bool(p.Writes)
		w.Bool(p.Capacity)
		w.Int(int64(p.Class))
	})
	w.Int(int64(m.Classes))
}

// Footprint reads the memory that a kernel reaches.
func (r *Reader) Footprint() footprint.Map {
	place := func() footprint.Place {
		var more footprint.Place
		kind := r.Int()
		if kind == extended {
			more = footprint.Place{Others: ReadList(r, func() int { return int(r.Int()) }), Type: int(r.Int()), Itab: r.Bool()}
			kind = r.Int()
		}
		return footprint.Place{
			Others: more.Others, Type: more.Type, Itab: more.Itab,
			Kind: footprint.Kind(kind), Name: r.Text(), Parent: int(r.Int()), Offset: r.Int(),
			Repeats: ReadList(r, func() footprint.Repeat { return footprint.Repeat{Count: r.Int(), Stride: r.Int()} }),
			Size:    r.Int(), Reads: r.Bool(), Writes: r.Bool(), Capacity: r.Bool(), Class: int(r.Int()),
		}
	}
	return footprint.Map{Places: ReadList(r, place), Classes: int(r.Int())}
}
