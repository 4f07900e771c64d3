package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

var someLengths = at(0, 1, 17, 65, 1003)

// madeRows has sizes that are constant and uniform, and rows that swap.
//
//kiln:kernel
func madeRows(out, x []int32, width int) {
	kiln.For(len(x), func(i int) {
		last, next, counts := make([]int32, width+1), make([]int32, width+1), make([]uint8, 4)
		for round := range int32(3) {
			for j := 1; j <= width; j++ {
				next[j] = max(last[j], next[j-1]) + x[i]>>round
			}
			last, next = next, last
			counts[last[width]&3]++
		}
		out[i] = last[width] + int32(counts[1])
	})
}

type waypoint struct {
	at   [3]float32
	tags []uint16
}

//kiln:kernel
func appended(out []int, x []uint16, spare []uint16) (length, capacity int) {
	kiln.For(len(x), func(i int) {
		var path []waypoint
		tags := make([]uint16, x[i]%3, x[i]%3+1)
		for k := range x[i] % 7 {
			tags = append(tags, k, x[i])
			path = append(path, waypoint{[3]float32{1: float32(k)}, append(tags[:0:0], tags[len(tags)/2:]...)})
		}
		path = append(path, path...)
		for _, w := range path {
			for _, tag := range append(w.tags, 7)[1:] {
				out[i] = out[i]*3 + int(tag) + int(w.at[1])
			}
		}
		for _, tag := range tags[len(tags):cap(tags)] {
			out[i] += int(tag) // zeros
		}
	})
	// Within its capacity, a slice of the caller's is written in place.
	spare = append(spare, 5, 6)
	spare = append(spare[:1], spare[2:]...)
	capacity = cap(spare)
	spare = append(spare, x...)
	spare[0]++
	return len(append(make([]struct{}, len(spare)), struct{}{})), capacity
}

type searchNode struct {
	key      int32
	children [2]*searchNode
}

// linkedNodes builds a tree in serial code, and each iteration a list of the keys on its way down.
//
//kiln:kernel
func linkedNodes(out, keys []int32) int32 {
	var root *searchNode
	side := func(n *searchNode, key int32) int {
		if key < n.key {
			return 0
		}
		return 1
	}
	for _, key := range keys {
		link := &root
		for *link != nil {
			link = &(*link).children[side(*link, key)]
		}
		*link = new(searchNode)
		(*link).key = key
	}
	kiln.For(len(keys), func(i int) {
		var list *searchNode
		for n := root; n != nil; n = n.children[side(n, keys[i])] {
			list = &searchNode{n.key, [2]*searchNode{list}}
		}
		for ; list != nil; list = list.children[0] {
			out[i] = out[i]*5 + list.key
		}
	})
	var counters []*int
	for i := 0; i < 5; i++ {
		counters = append(counters, &i, new(i*len(keys)))
		*counters[len(counters)/2] += 1
	}
	return int32(*counters[0] + 10**counters[4] + 100**counters[len(counters)-1])
}

func TestScratchMemory(t *testing.T) {
	t.Parallel()
	compare(t, "uniform sizes", madeRows, madeRowsOn, func(d *data) args {
		return args{zeros[int32](d, d.n), noise[int32](d, d.n), []int{0, 9, 5000}[d.n%3]}
	}, at(0, 1, 2, 3, 17, 67, 1003))
	compare(t, "append", appended, appendedOn, func(d *data) args {
		return args{zeros[int](d, d.n), noise[uint16](d, d.n), noise[uint16](d, 24)[:2]}
	}, someLengths)
	compare(t, "nodes", linkedNodes, linkedNodesOn, func(d *data) args {
		return args{zeros[int32](d, d.n), noise[int32](d, d.n)}
	}, someLengths)
}

//kiln:kernel
func badSizes(length, capacity int, huge uint64) int {
	a := make([]float64, length)           // fault: make's length
	b := make([]float64, len(a), capacity) // fault: make's capacity
	c := make([]struct{}, huge)            // fault: unsigned length
	return len(b) + len(append(c, c...))   // fault: append's length
}

func TestAbsurdSizesPanicAsInGo(t *testing.T) {
	t.Parallel()
	for fault, cases := range map[string][]args{
		"make's length":   {{-1, 0, uint64(0)}, {1<<45 + 1, 0, uint64(0)}, {1 << 61, 0, uint64(0)}},
		"make's capacity": {{2, 1, uint64(0)}, {0, -1, uint64(0)}, {0, 1 << 50, uint64(0)}},
		"unsigned length": {{0, 0, uint64(1 << 63)}},
		"append's length": {{0, 0, uint64(1 << 62)}},
	} {
		compare(t, fault, badSizes, badSizesOn, func(d *data) args { return cases[d.n%len(cases)] }, at(0, 1, 2), faultsAt(fault))
	}
}

func firstLonger(size, tries int) []byte {
	for ; ; tries-- {
		if tried := make([]byte, size-tries); len(tried) >= size {
			return tried
		}
	}
}

// churn allocates far more than it ever holds: serial code has held bytes, and each iteration a few times size.
//
//kiln:kernel
func churn(out []int, held, size, rounds int) {
	table := make([]byte, held)
	kiln.For(len(out), func(i int) {
		var sums []uint8
		for round := range rounds {
			var list []byte
			for k := range rounds / 10 {
				temporary := make([]byte, size+i%2) // fault: the limit
				temporary[k] = byte(round)
				list = append(list, temporary[round%4]+table[0])
			}
			sums = append(sums, list[round%4])
		}
		out[i] = int(sums[rounds-1]) + len(firstLonger(size, rounds)) - size
	})
}

func TestTheLimitCountsWhatIsHeld(t *testing.T) {
	t.Parallel()
	onEachTarget(t, func(t *testing.T, tg *target) {
		if tg.Arch == kiln.Go {
			return
		}
		p := tg.openFor(t, kiln.Config{Threads: 3, ScratchBytes: 4096, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
		out := make([]int, 300)
		if err := churnOn(p, out, 2000, 500, 100); err != nil || out[299] != 99 {
			t.Fatalf("got %d and %v", out[299], err)
		}
		sizes := []int{4097, 1 << 40}
		if tg.Arch == kiln.CPU {
			sizes = append(sizes, 2100) // whichever thread runs an iteration, the table counts
		}
		for _, size := range sizes {
			err := churnOn(p, out, 2000, size, 100)
			if _, ok := errors.AsType[*kiln.KernelError](err); !ok || !strings.Contains(fmt.Sprint(err), "4096 bytes; raise Config.ScratchBytes") {
				t.Fatalf("size %d: %v", size, err)
			}
			if err := checkFault(err, "churn", "the limit"); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestALimitBeyondTheDevice(t *testing.T) {
	t.Parallel()
	onEachTarget(t, func(t *testing.T, tg *target) {
		p, out := tg.openFor(t, kiln.Config{Threads: 2, ScratchBytes: 4 << 30}), make([]int, 300)
		if err := churnOn(p, out, 2000, 500, 100); err != nil || out[299] != 99 {
			t.Fatalf("got %d and %v", out[299], err)
		}
	})
}

func grownTree(depth int, key int32) *searchNode {
	if depth == 0 {
		return nil
	}
	return &searchNode{key, [2]*searchNode{grownTree(depth-1, key*3), grownTree(depth/2, key+1)}}
}

func keysOf(n *searchNode, keys []int32) []int32 {
	if n == nil {
		return keys
	}
	return keysOf(n.children[1], append(keysOf(n.children[0], keys), n.key))
}

func mergeSort(keys []int32) {
	if len(keys) < 2 {
		return
	}
	left, right := append([]int32(nil), keys[:len(keys)/2]...), keys[len(keys)/2:]
	mergeSort(left)
	mergeSort(right)
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && right[0] < left[0] {
			keys[i], right = right[0], right[1:]
		} else {
			keys[i], left = left[0], left[1:]
		}
	}
}

// deepest leaves a pointer to a variable of its last call with its first.
func deepest(found **int32, depth int, key int32) {
	var inner *int32
	if *found = &key; depth > 0 {
		deepest(&inner, depth-1, key*5)
		deepest(found, depth-1, *inner+1)
		**found += *inner
	}
}

//kiln:kernel
func recursiveScratch(out, x []int32) {
	kiln.For(len(x), func(i int) {
		var found *int32
		deepest(&found, i%3, x[i])
		for round := range 2 {
			keys := keysOf(grownTree(i%5+round, x[i]), nil)
			mergeSort(keys)
			for _, key := range keys {
				out[i] = out[i]*7 + key + *found
			}
		}
	})
}

func TestScratchMemoryInRecursion(t *testing.T) {
	t.Parallel()
	compare(t, "trees", recursiveScratch, recursiveScratchOn, func(d *data) args {
		return args{zeros[int32](d, d.n), noise[int32](d, d.n)}
	}, at(1, 65))
}
