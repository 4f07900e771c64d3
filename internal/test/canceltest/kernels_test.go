package canceltest

import (
	"math"

	"github.com/kiln/kiln"
)

// longKernels end at once if n is zero, and never if n is ages.
var longKernels = []struct {
	name   string
	launch func(on kiln.Target, x []float32, n int) error
	asGo   bool // it keeps calling a For or an atomic, which is where Go can stop
}{
	{"serial", serialOn, false},
	{"uncounted", uncountedOn, false},
	{"wrapping", wrappingOn, false},
	{"inclusive", inclusiveOn, false},
	{"short loops", shortLoopsOn, false},
	{"short loops of unknown length", unknownLoopsOn, false},
	{"slow iterations", slowIterationsOn, false},
	{"one lane", oneLaneOn, false},
	{"small For", smallForOn, false},
	{"after a For", afterAForOn, false},
	{"huge For", hugeForOn, true},
	{"nested Fors", nestedForsOn, true},
	{"around a For", aroundAForOn, true},
	{"around an empty For", aroundNothingOn, true},
	{"lock", lockOn, true},
	{"recursion", branchingOn, false},
	{"recursion in lanes", branchingLanesOn, false},
}

// fork has no loop, and is never more than 63 calls deep.
func fork(v float32, n int) float32 {
	if n == 0 {
		return v
	}
	return fork(v+1, n/2) - fork(v/2, n/2)
}

//kiln:kernel
func branching(x []float32, n int) { x[0] = fork(x[0], n) }

//kiln:kernel
func branchingLanes(x []float32, n int) {
	kiln.For(len(x), func(i int) { x[i] = fork(x[i], n) })
}

//kiln:kernel
func serial(x []float32, n int) {
	for i := range n {
		x[i&1]++
	}
}

//kiln:kernel
func uncounted(x []float32, n int) {
	for n != 0 && x[0] >= 0 {
		x[0]++
	}
}

// wrapping steps over its bound.
//
//kiln:kernel
func wrapping(x []float32, n int) {
	for i, end := int32(0), int32(min(n, math.MaxInt32)); i < end; i += 2 {
		x[0]++
	}
}

//kiln:kernel
func inclusive(x []float32, n int) {
	for i, last := uint32(0), uint32(min(n, math.MaxUint32)); i <= last; i++ {
		x[0]++
	}
}

//kiln:kernel
func shortLoops(x []float32, n int) {
	if n == 0 {
		return
	}
	for range 1000 {
		for range 1000 {
			for range 1000 {
				for range 1000 {
					for range 1000 {
						x[0] = x[0]*x[1] + 1
					}
				}
			}
		}
	}
}

//kiln:kernel
func unknownLoops(x []float32, n int) {
	n = min(n, 300)
	kiln.For(len(x), func(i int) {
		for range n {
			for range n {
				for range n {
					for range n {
						for range n {
							x[i] = x[i]*0.5 + 1
						}
					}
				}
			}
		}
	})
}

//kiln:kernel
func slowIterations(x []float32, n int) {
	kiln.For(len(x), func(i int) {
		v := x[i]
		for range n {
			v = v*0.5 + 1
		}
		x[i] = v
	})
}

//kiln:kernel
func oneLane(x []float32, n int) {
	kiln.For(len(x), func(i int) {
		for v := float32(0); i == 777 && n != 0 && v >= 0; v++ {
			x[i] = v
		}
	})
}

//kiln:kernel
func smallFor(x []float32, n int) {
	kiln.For(2, func(i int) {
		for j := n; j > 0; j-- {
			x[i]++
		}
	})
}

//kiln:kernel
func afterAFor(x []float32, n int) {
	kiln.For(len(x), func(i int) { x[i]++ })
	for range n {
		x[0]++
	}
}

//kiln:kernel
func hugeFor(x []float32, n int) {
	kiln.For2(n, n, func(i, j int) {
		if i+j == len(x) && i == 0 {
			x[0]++
		}
	})
}

//kiln:kernel
func nestedFors(x []float32, n int) {
	kiln.For(2, func(i int) {
		kiln.For2(n, n, func(j, k int) {
			if j == k && j == 5 {
				x[i]++
			}
		})
	})
}

//kiln:kernel
func aroundAFor(x []float32, n int) {
	for range n {
		kiln.For(4, func(i int) { x[i]++ })
	}
}

//kiln:kernel
func aroundNothing(x []float32, n int) {
	for range n {
		kiln.For(int(x[0]), func(i int) { x[i+1]++ })
	}
}

//kiln:kernel
func lock(x []float32, n int) {
	held := int32(min(n, 1))
	kiln.For(64, func(int) {
		for !kiln.AtomicCAS(&held, 0, 1) {
			continue
		}
		x[0]++
		kiln.AtomicCAS(&held, 1, 0)
	})
}
