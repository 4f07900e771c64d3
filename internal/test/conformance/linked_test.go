package conformance

import (
	"testing"

	"github.com/kiln/kiln"
)

type listNode struct {
	next   *listNode
	weight int32
	seen   int32
}

// chain returns nodes of which each points at a later one, or at none.
func chain(d *data, n int) []listNode {
	nodes := make([]listNode, n)
	for i := range nodes {
		if nodes[i].weight = d.random.Int32N(100); i+1 < n && d.random.IntN(8) > 0 {
			nodes[i].next = &nodes[i+1+d.random.IntN(min(3, n-i-1))]
		}
	}
	return nodes
}

//kiln:kernel
func walkLists(nodes []listNode, sums []int32) {
	kiln.For(len(nodes), func(i int) {
		for n := &nodes[i]; n != nil; n = n.next {
			sums[i] += n.weight
			kiln.AtomicAdd(&n.seen, 1)
		}
	})
}

type searchTree struct {
	kids   [2]*searchTree
	parent *searchTree
	key    int32
	extras []int32
}

func (t *searchTree) insert(key int32, parent *searchTree) *searchTree {
	if t == nil {
		return &searchTree{parent: parent, key: key, extras: []int32{key, 2, 3}[:1+key%3]}
	}
	if side := t.side(key); key != t.key {
		t.kids[side] = t.kids[side].insert(key, t)
	}
	return t
}

func (t *searchTree) side(key int32) int {
	if key > t.key {
		return 1
	}
	return 0
}

//kiln:kernel
func searchAndClimb(root *searchTree, keys []int32) {
	kiln.For(len(keys), func(i int) {
		at := root
		for next := at; next != nil && next.key != keys[i]; next = at.kids[at.side(keys[i])] {
			at = next
		}
		keys[i] = at.extras[len(at.extras)-1]
		for ; at != root; at = at.parent {
			keys[i] += 1000
		}
	})
}

type folder struct {
	size    int64
	folders []folder
}

func (f *folder) total() int64 {
	for i := range f.folders {
		f.size += f.folders[i].total()
	}
	return f.size
}

func someFolders(d *data, depth int) []folder {
	folders := make([]folder, d.random.IntN(depth+1))
	for i := range folders {
		folders[i] = folder{d.random.Int64N(100), someFolders(d, depth-1)}
	}
	return folders
}

//kiln:kernel
func addUpFolders(roots []folder) {
	kiln.For(len(roots), func(i int) { roots[i].total() })
}

type ringOfFields struct {
	next  *ringOfFields
	cells *kiln.Field1[int32]
}

//kiln:kernel
func passAround(first *ringOfFields) {
	for at := first; at.next != first; at = at.next {
		at.cells.For(func(i int) { at.next.cells.Set(i, at.cells.At(i)*3+int32(i)) })
	}
}

//kiln:kernel
func walkPastTheEnd(n *listNode) int32 {
	for n.weight >= 0 { // fault: end of a list
		n = n.next
	}
	return n.seen
}

func TestLinkedData(t *testing.T) {
	t.Parallel()
	few := at(0, 1, 17, 130)
	compare(t, "lists", walkLists, walkListsOn, func(d *data) args { return args{chain(d, d.n), zeros[int32](d, d.n)} }, few)
	compare(t, "tree with parents", searchAndClimb, searchAndClimbOn, func(d *data) args {
		var root *searchTree
		for range 1 + d.n {
			root = root.insert(d.random.Int32N(200), nil)
		}
		return args{root, integers[int32](d, d.n, 0, 200)}
	}, few)
	compare(t, "tree of slices", addUpFolders, addUpFoldersOn, func(d *data) args {
		roots := make([]folder, d.n)
		for i := range roots {
			roots[i].folders = someFolders(d, 4)
		}
		return args{roots}
	}, few)
	compare(t, "fields in a ring", passAround, passAroundOn, func(d *data) args {
		ring := make([]ringOfFields, 4)
		for i := range ring {
			ring[i] = ringOfFields{&ring[(i+1)%len(ring)], kiln.NewField1[int32](d.n)}
		}
		return args{&ring[0]}
	}, few)
	compare(t, "past the end", walkPastTheEnd, walkPastTheEndOn, func(d *data) args { return args{&chain(d, 9)[0]} }, at(1), faultsAt("end of a list"))
}
