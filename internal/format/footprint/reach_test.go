package footprint

import (
	"slices"
	"testing"
	"unsafe"
)

func TestWalkFindsEveryObjectAndNoOther(t *testing.T) {
	type element struct {
		_    int64
		pair [2]*int32
	}
	numbers := make([]int32, 4)
	all := []element{{pair: [2]*int32{&numbers[0], nil}}, {pair: [2]*int32{&numbers[1], &numbers[2]}}}
	args := &struct {
		unwanted *int32
		elements []element
	}{&numbers[3], all[:1]}
	m := Map{Places: []Place{
		{Kind: Args, Size: int64(unsafe.Sizeof(*args))},
		{Kind: Pointer, Size: 4},
		{Kind: Slice, Offset: int64(unsafe.Offsetof(args.elements)), Size: int64(unsafe.Sizeof(all[0]))},
		{Kind: Pointer, Parent: 2, Offset: 8, Repeats: []Repeat{{2, int64(unsafe.Sizeof(args))}}, Size: 4, Writes: true},
	}}
	for capacity, want := range map[bool][]*int32{false: {&numbers[0]}, true: {&numbers[0], &numbers[1], &numbers[2]}} {
		m.Places[2].Capacity = capacity
		var got []*int32
		m.Walker(func(p *Place) bool { return p.Writes }).Walk(unsafe.Pointer(args), nil, func(o Object) {
			if m.Places[o.Place].Kind == Pointer {
				got = append(got, (*int32)(o.Start))
			}
		})
		if !slices.Equal(got, want) {
			t.Errorf("capacity %v: got %v, want %v", capacity, got, want)
		}
	}
}

func TestWalkEndsOnLongCycles(t *testing.T) {
	type node struct{ next, other *node }
	ring := make([]node, 200_000)
	for i := range ring {
		ring[i] = node{&ring[(i+1)%len(ring)], &ring[i/2]}
	}
	m := Map{Places: []Place{
		{Kind: Args, Size: 16},
		{Kind: Pointer, Size: 16, Others: []int{1, 2}},
		{Kind: Pointer, Offset: 8, Size: 16, Others: []int{1, 2}, Writes: true},
	}}
	holders := map[unsafe.Pointer]bool{}
	m.Walker(func(p *Place) bool { return p.Writes }).Walk(unsafe.Pointer(&ring[0]), nil, func(o Object) { holders[o.Holder] = true })
	if len(holders) != 1+2*len(ring) {
		t.Errorf("the walk passed %d of %d pointers", len(holders)-1, 2*len(ring))
	}
}
