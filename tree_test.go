package kiln_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

func ExampleTree() {
	tree := kiln.NewTree()
	blocks := tree.Root().Pointer(64, 64)
	mass := kiln.Place2[float32](blocks.Dense(8, 8))

	mass.Set(100, 200, 2.5)
	fmt.Println(mass.At(100, 200), mass.At(0, 0), blocks.IsActive(103, 207))
	fmt.Println(tree.Memory()[2])
	blocks.Deactivate(100, 200)
	fmt.Println(mass.At(100, 200), blocks.Allocated())
	// Output:
	// 2.5 0 true
	// node 2, Root.Pointer(64, 64).Dense(8, 8): 64 active, 256 bytes used, 256 held
	// 0 0
}

func ExampleNode_Dynamic() {
	lists := kiln.NewTree().Root().Dense(16).Dynamic(1000)
	members := kiln.Place2[int32](lists)
	members.Set(3, lists.Append(3), 42)
	fmt.Println(lists.Len(3), lists.Len(4), members.At(3, 0))
	// Output: 1 0 42
}

func ExampleNode_Packed() {
	word := kiln.NewTree().Root().Dense(100).Packed(16)
	kind := kiln.Place1[uint8](word, kiln.Bits(4))
	level := kiln.Place1[float32](word, kiln.FixedPoint(12, 0.25))
	kind.Set(7, 17)
	level.Set(7, 3.3)
	fmt.Println(kind.At(7), level.At(7))
	// Output: 1 3.25
}

func TestOneBitCellsTakeAnEighth(t *testing.T) {
	held := func(opts ...kiln.FieldOption) int {
		tree := kiln.NewTree()
		kiln.Place2[uint8](tree.Root().Dense(1000, 1000), opts...)
		return tree.Memory()[1].Held
	}
	if bits, bytes := held(kiln.Bits(1)), held(); 8*bits != bytes {
		t.Errorf("bits take %d bytes, and bytes %d", bits, bytes)
	}
}

func TestBadTreesAreNamed(t *testing.T) {
	used := func(root *kiln.Node) *kiln.Node {
		n := root.Pointer(4)
		kiln.Place1[int](n).Set(1, 1)
		return n
	}
	for want, build := range map[string]func(root *kiln.Node){
		"node 2, Root.Pointer(4, 4).Dense(8): wrong rank: it takes an extent for each of its parent's 2 axes, not 1": func(n *kiln.Node) { n.Pointer(4, 4).Dense(8) },

		"node 1, Root.Hash(): wrong rank: a node takes 1 to 4 extents, not 0":    func(n *kiln.Node) { n.Hash() },
		"Root.Dense(3): wrong rank: it has 1 axes, so it cannot hold a Field2":   func(n *kiln.Node) { kiln.Place2[int](n.Dense(3)) },
		".Dynamic(9): wrong rank: a list adds an axis":                           func(n *kiln.Node) { n.Dense(1, 1, 1, 1).Dynamic(9) },
		"Root.Bitmasked(4, 0): an extent must be at least 1":                     func(n *kiln.Node) { n.Bitmasked(4, 0) },
		"Root.Dynamic(-1): an extent must be at least 1":                         func(n *kiln.Node) { n.Dynamic(-1) },
		".Hash(4294967296): its size overflows":                                  func(n *kiln.Node) { n.Hash(1 << 32).Hash(1 << 32) },
		"Root.Dense(1125899906842624): its size in bytes overflows":              func(n *kiln.Node) { kiln.Place1[[1 << 13]int](n.Dense(1 << 50)).At(0) },
		"node 1, Root.Pointer(1099511627776): with it the tree takes":            func(n *kiln.Node) { n.Pointer(1 << 40).Allocated() },
		"node 1, Root.Pointer(2): one of its blocks takes":                       func(n *kiln.Node) { kiln.Place1[int](n.Pointer(2).Dense(1 << 50)).At(0) },
		"Root.Pointer(4): cannot add Dense(2): the tree is in use":               func(n *kiln.Node) { used(n).Dense(2) },
		"Root.Pointer(4): cannot place a field of bool: the tree is in use":      func(n *kiln.Node) { kiln.Place1[bool](used(n)) },
		"Root.Hash(4): Morton order is for":                                      func(n *kiln.Node) { n.Hash(4).Morton() },
		"Root.Dense(4): too many or too few bits for a word":                     func(n *kiln.Node) { n.Dense(4).Packed(65) },
		"Root.Dense(4): a field of [3]int: too many bits for a word: it needs 9": func(n *kiln.Node) { kiln.Place1[[3]int](n.Dense(4).Packed(8), kiln.Bits(3)) },
		"Root.Dense(4): a field in a Packed word must be quantised":              func(n *kiln.Node) { kiln.Place1[int](n.Dense(4).Packed(8)) },
		"Root.Dense(4): a field of int8: a number of its type has 1 to 8 bits":   func(n *kiln.Node) { kiln.Place1[int8](n.Dense(4), kiln.Bits(9)) },
		"Root.Dense(4): a field of int: Offset needs an index for each of its 1": func(n *kiln.Node) { kiln.Place1[int](n.Dense(4), kiln.Offset(1, 2)) },
		"Slice needs whole cells in row-major order":                             func(n *kiln.Node) { kiln.Place1[int](n.Dense(4)).Slice() },

		"too many bits for a word: numbers that share": func(*kiln.Node) { kiln.NewField1[[4]float32](1, kiln.SharedExponent(8, 15)) },
		"Bits is for integers and booleans":            func(*kiln.Node) { kiln.NewField1[float32](1, kiln.Bits(8)) },
		"only floats can be stored as":                 func(*kiln.Node) { kiln.NewField1[int](1, kiln.SmallFloat(5, 10)) },
		"must be positive and finite, not NaN":         func(*kiln.Node) { kiln.NewField1[float32](1, kiln.FixedPoint(8, math.NaN())) },
		"2 to 10 bits of exponent":                     func(*kiln.Node) { kiln.NewField1[float32](1, kiln.SmallFloat(1, 10)) },
		"must hold numbers of one type":                func(*kiln.Node) { kiln.NewField1[struct{ A, _ int }](1, kiln.Bits(2)) },
		"quantised in one way only":                    func(*kiln.Node) { kiln.NewField1[int](1, kiln.Bits(2), kiln.Bits(3)) },
		"its highest index overflows":                  func(*kiln.Node) { kiln.NewField1[int](2, kiln.Offset(math.MaxInt)) },
		"neither SoA nor quantised":                    func(*kiln.Node) { kiln.Wrap1(make([]int, 1), 1, kiln.SoA()) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q, and should have %q", got, want)
				}
			}()
			build(kiln.NewTree().Root())
		}()
	}
}
