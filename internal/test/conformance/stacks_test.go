package conformance

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

// These reach what becomes a loop with a stack on every target, or at least on GPUs.

func fibonacci(n int32) int32 {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func euclid(a, b uint32) uint32 {
	if b == 0 {
		return a
	}
	return euclid(b, a%b)
}

// hofstadterF and hofstadterM pass each other's results to one another.
func hofstadterF(n int) int {
	if n == 0 {
		return 1
	}
	return n - hofstadterM(hofstadterF(n-1))
}

func hofstadterM(n int) int {
	if n == 0 {
		return 0
	}
	return n - hofstadterF(hofstadterM(n-1))
}

//kiln:kernel
func recursiveNumbers(x []int32) int32 {
	kiln.For(len(x), func(i int) {
		x[i] = fibonacci(x[i]) + int32(euclid(uint32(i), 840)) + int32(hofstadterF(i%7))<<16
	})
	return fibonacci(int32(len(x) % 16))
}

// sortByPivots has a call in a loop, on parts of one slice.
func sortByPivots(s []int32) {
	for len(s) > 1 {
		last, below := len(s)-1, 0
		for k := range last {
			if s[k] < s[last] {
				s[k], s[below] = s[below], s[k]
				below++
			}
		}
		s[last], s[below] = s[below], s[last]
		sortByPivots(s[:below])
		s = s[below+1:]
	}
}

//kiln:kernel
func sortedRuns(x []int32) {
	kiln.For(len(x)/20, func(i int) { sortByPivots(x[20*i:][:20]) })
}

type crumb struct {
	steps  [3]float32
	parent *crumb
}

// wander lends its variables to the levels below, which reach up through all of them.
func wander(up *crumb, n int, odd bool) (sum float32) {
	if n == 0 {
		for t := up; t != nil; t = t.parent {
			sum = sum*2 + t.steps[0] - t.steps[2]
			t.steps[1]++
		}
		return sum
	}
	own := crumb{parent: up}
	own.steps[n%3] = float32(n)
	for k := range 1 + n%2 {
		if sum += wander(&own, n-1, k == 0); sum > 90 && odd {
			break
		}
	}
	return sum + own.steps[1]
}

//kiln:kernel
func lentVariables(out []float32) {
	kiln.For(len(out), func(i int) {
		top := crumb{steps: [3]float32{out[i]}}
		out[i] = wander(&top, i%6, i&8 == 0) + top.steps[1]
	})
}

// A heap's nodes are visited by a closure, which adds to variables inside the For and outside it.
//
//kiln:kernel
func heapSums(heap, out []float32) (total float32, visits int32) {
	kiln.For(len(out), func(i int) {
		var own float32
		var visit func(node, levels int)
		visit = func(node, levels int) {
			if node >= len(heap) || levels == 0 {
				return
			}
			visit(2*node+1, levels-1)
			own = own*2 + heap[node]
			kiln.AtomicAdd(&total, heap[node])
			kiln.AtomicAdd(&visits, 1)
			visit(2*node+2, levels-1)
		}
		visit(i, 4)
		out[i] = own
	})
	return total, visits
}

// vCycle has Fors before and after its call, one of which sums into a variable of its level.
func vCycle(u *kiln.Field1[float32], start, n int) float32 {
	if n < 2 {
		return 0
	}
	var sum float32
	kiln.For(n/2, func(i int) {
		u.Set(start+n+i, u.At(start+2*i)-u.At(start+2*i+1))
		kiln.AtomicAdd(&sum, u.At(start+2*i))
	})
	coarse := vCycle(u, start+n, n/2)
	kiln.For(n/2, func(i int) { u.Set(start+2*i, u.At(start+n+i)+sum) })
	return coarse + sum
}

//kiln:kernel
func multigrid(u *kiln.Field1[float32]) float32 { return vCycle(u, 0, u.Shape()/2) }

//kiln:kernel
func halvesInParallel(x []int32, level int32) {
	if len(x) < 4 {
		for k := range x {
			x[k] += level
		}
		return
	}
	kiln.For(2, func(half int) { halvesInParallel(x[half*(len(x)/2):][:len(x)/2], level*2+int32(half)) })
	x[0] -= x[len(x)-1]
}

// refine writes a sparse field at each level of a quadtree, and then visits it.
func refine(f *kiln.Field2[int32], x, y, side int) (cells int32) {
	if f.AtomicAdd(x, y, int32(side)); side%2 == 1 || (x+2*y)%18 == 6 {
		return 1
	}
	for k := range 4 {
		cells += refine(f, x+k%2*side/2, y+k/2*side/2, side/2)
	}
	return cells
}

func spread(f *kiln.Field2[int32], rounds int32) {
	if rounds > 0 {
		spread(f, rounds-1)
		f.For(func(i, j int) { f.Set(i, j, f.At(i, j)*rounds+1) })
	}
}

//kiln:kernel
func quadtrees(f *kiln.Field2[int32], cells []int32) {
	kiln.For(len(cells), func(i int) { cells[i] = refine(f, 12*i, 0, 12) })
	spread(f, 3)
}

func chase(next []int32, at int32, steps int) int32 {
	if steps == 0 {
		return next[at] // fault: deep down
	}
	return chase(next, at+1, steps-1) ^ at
}

//kiln:kernel
func deepFault(next []int32) {
	kiln.For(len(next), func(i int) {
		if i == len(next)/2 {
			next[i] = chase(next, int32(i), 100)
		}
	})
}

func stirOnce(x uint32, table []uint32) uint32 {
	x = (x ^ x>>15) * 0x2c1b3c6d
	if x&1 == 0 {
		x += table[x>>8&7]
	}
	return x ^ x>>12
}

func stirSixTimes(x uint32, t []uint32) uint32 {
	return stirOnce(stirOnce(stirOnce(stirOnce(stirOnce(stirOnce(x, t), t), t), t), t), t)
}

// stir is large, and stirred calls it so often that it is compiled once.
func stir(x uint32, t []uint32) uint32 {
	return stirSixTimes(stirSixTimes(stirSixTimes(stirSixTimes(x, t), t)+1, t), t)
}

//kiln:kernel
func stirred(x, t []uint32) {
	kiln.For(len(x), func(i int) {
		a := stir(stir(stir(stir(stir(stir(stir(stir(x[i], t), t), t), t), t), t), t), t)
		b := stir(a, t) + stir(a+1, t) + stir(a+2, t) + stir(a+3, t) + stir(a+4, t) + stir(a+5, t) + stir(a+6, t[1:])
		for range a & 3 {
			if b = stir(stir(stir(stir(b, t), t), t), t) + a; b&7 == 0 {
				return
			}
			b ^= stir(stir(stir(stir(stir(stir(stir(stir(a, t), t), t), t), t), t), t), t)
		}
		if b&16 == 0 {
			a = stir(stir(stir(stir(stir(stir(stir(stir(a^b, t), t), t), t), t), t), t), t)
		}
		x[i] = a - stir(stir(stir(stir(stir(stir(stir(stir(b, t), t), t), t), t), t), t), t)
	})
}

func TestRecursionWithAStack(t *testing.T) {
	few := at(0, 1, 17, 131)
	compare(t, "numbers", recursiveNumbers, recursiveNumbersOn, func(d *data) args { return args{integers[int32](d, d.n, 0, 11)} }, few)
	compare(t, "sort", sortedRuns, sortedRunsOn, func(d *data) args { return args{noise[int32](d, d.n)} }, at(20, 1003))
	compare(t, "lent", lentVariables, lentVariablesOn, func(d *data) args { return args{integers[float32](d, d.n, -3, 4)} }, few)
	compare(t, "closure", heapSums, heapSumsOn, func(d *data) args { return args{integers[float32](d, d.n, -9, 9), zeros[float32](d, d.n)} }, few)
	compare(t, "multigrid", multigrid, multigridOn, func(d *data) args {
		u := kiln.NewField1[float32](d.n)
		for i, v := range integers[float32](d, d.n, -3, 4) {
			u.Set(i, v)
		}
		return args{u}
	}, few)
	compare(t, "sparse", quadtrees, quadtreesOn, func(d *data) args {
		return args{kiln.Place2[int32](arrangements[0].node(12*d.n, 12)), zeros[int32](d, d.n)}
	}, at(5))
	compare(t, "through a For", halvesInParallel, halvesInParallelOn, func(d *data) args { return args{noise[int32](d, d.n), int32(1)} }, few)
	compare(t, "fault", deepFault, deepFaultOn, func(d *data) args { return args{zeros[int32](d, d.n)} }, at(1, 131), faultsAt("deep down"))
	compare(t, "shared helper", stirred, stirredOn, func(d *data) args { return args{noise[uint32](d, d.n), noise[uint32](d, 9)} }, few)
}

// burrow has a reduction, so that no target calls it natively.
func burrow(n int, visits *int32) int {
	if kiln.AtomicAdd(visits, 1); n == 0 {
		return 0
	}
	return burrow(n-1, visits)*3 + n // fault: stack
}

//kiln:kernel
func burrows(out []int, serial, parallel int) (visits int32) {
	out[0] = burrow(serial, &visits)
	kiln.For(len(out)-1, func(i int) { out[i+1] = burrow(parallel-i, &visits) })
	return visits
}

// The depths are those of docs/language.md.
func TestStacksEndWhereTheDocsSay(t *testing.T) {
	onEachTarget(t, func(t *testing.T, tg *target) {
		serial, parallel := 10_000, 10_000
		if tg.Arch == kiln.Go {
			return
		} else if tg.Arch != kiln.CPU {
			parallel = 256
		}
		out := make([]int, 4)
		visits, err := burrowsOn(tg.program, out, serial-1, parallel-1)
		if want := int32(serial + 3*parallel - 3); err != nil || visits != want || out[1] != burrow(parallel-1, new(int32)) {
			t.Errorf("%d visits, want %d; %v, %v", visits, want, out, err)
		}
		for _, depths := range [][2]int{{serial, 2}, {2, parallel}, {2, math.MaxInt}} {
			_, err := burrowsOn(tg.program, out, depths[0], depths[1])
			if e, ok := errors.AsType[*kiln.KernelError](err); !ok || !strings.Contains(e.Error(), "stack overflow") {
				t.Errorf("at the depths %v got %v", depths, err)
			} else if err := checkFault(err, "burrows", "stack"); err != nil {
				t.Error(err)
			}
		}
	})
}
