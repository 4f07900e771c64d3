package footprint

import "unsafe"

// Walker visits the objects of some of a Map's places.
type Walker struct {
	places   []Place
	roots    []int
	children [][]int
}

// Walker returns a Walker of the places that are wanted, and of those that lead to them.
func (m *Map) Walker(wanted func(*Place) bool) *Walker {
	w := &Walker{places: m.Places, children: make([][]int, len(m.Places))}
	kept := make([]bool, len(m.Places))
	var keep func(place int)
	keep = func(place int) {
		if !kept[place] {
			kept[place] = true
			for _, parent := range m.Places[place].Parents() {
				keep(parent)
			}
		}
	}
	for i := range m.Places {
		if wanted(&m.Places[i]) {
			keep(i)
		}
	}
	for i, p := range m.Places {
		if !kept[i] {
			continue
		}
		if p.IsRoot() {
			w.roots = append(w.roots, i)
		}
		for _, parent := range p.Parents() {
			w.children[parent] = append(w.children[parent], i)
		}
	}
	return w
}

// walk is the state of one Walk.
type walk struct {
	*Walker
	vars []unsafe.Pointer
	// The objects of places with several parents wait their turn, once each, so that neither a cycle nor a long list does harm.
	waiting []Object
	seen    map[Object]struct{}
}

// Walk visits each object before those that it leads to, and once for each pointer to it. It passes over nil pointers.
// Outside linked data it goes depth first.
func (w *Walker) Walk(args unsafe.Pointer, vars []unsafe.Pointer, visit func(Object)) {
	s := walk{Walker: w, vars: vars}
	for _, i := range w.roots {
		start := args
		if p := &w.places[i]; p.Kind == Var {
			start = vars[p.Parent]
		}
		s.enter(Object{Place: i, Start: start, Count: 1}, visit)
	}
	for len(s.waiting) > 0 {
		o := s.waiting[len(s.waiting)-1]
		s.waiting = s.waiting[:len(s.waiting)-1]
		s.descend(o, visit)
	}
}

func (w *walk) enter(o Object, visit func(Object)) {
	if o.Start == nil {
		return
	}
	if visit(o); w.places[o.Place].Others == nil || w.children[o.Place] == nil {
		w.descend(o, visit)
		return
	}
	if w.seen == nil {
		w.seen = map[Object]struct{}{}
	}
	o.Holder = nil
	if _, seen := w.seen[o]; !seen {
		w.seen[o], w.waiting = struct{}{}, append(w.waiting, o)
	}
}

func (w *walk) descend(o Object, visit func(Object)) {
	for _, child := range w.children[o.Place] {
		p := &w.places[child]
		for element := range o.Count {
			w.follow(child, unsafe.Add(o.Start, element*w.places[o.Place].Size+p.Offset), p.Repeats, visit)
		}
	}
}

func (w *walk) follow(place int, holder unsafe.Pointer, repeats []Repeat, visit func(Object)) {
	if len(repeats) > 0 {
		for i := range repeats[0].Count {
			w.follow(place, unsafe.Add(holder, i*repeats[0].Stride), repeats[1:], visit)
		}
		return
	}
	p := &w.places[place]
	if p.Type != 0 && !w.hasType(p, unsafe.Add(holder, -8)) {
		return
	}
	o := Object{Place: place, Holder: holder, Start: *(*unsafe.Pointer)(holder), Count: 1}
	if p.Kind == Slice {
		word := 8 // a string has no capacity to read
		if p.Capacity {
			word = 16
		}
		o.Count = *(*int64)(unsafe.Add(holder, word))
	}
	w.enter(o, visit)
}

// hasType reports whether an interface has the dynamic type of a place.
func (w *walk) hasType(p *Place, iface unsafe.Pointer) bool {
	word := *(*unsafe.Pointer)(iface)
	if word != nil && p.Itab {
		word = *(*unsafe.Pointer)(unsafe.Add(word, ItabType))
	}
	return word != nil && uintptr(word) == *(*uintptr)(w.vars[p.Type-1])
}
