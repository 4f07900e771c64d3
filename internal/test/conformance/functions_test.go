package conformance

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

// Calls that are still calls in a CPU's machine code.

// interval is a node of a tree in a slice. A leaf has no children.
type interval struct {
	lo, hi, weight float32
	left, right    int32
}

type stabbing struct {
	visits int32
	last   float32
	found  bool
}

// stab keeps its node uniform, and writes a variable of its caller's.
func stab(tree []interval, at int32, x float32, seen *stabbing) (sum float32, leaves int) {
	n := &tree[at]
	if seen.visits++; x < n.lo || x > n.hi {
		return 0, 0
	}
	if n.left == 0 {
		seen.last, seen.found = n.weight, true
		return n.weight * x, 1
	}
	near, far := n.left, n.right
	if x > (n.lo+n.hi)/2 {
		near, far = far, near
	}
	a, m := stab(tree, near, x, seen)
	b, k := stab(tree, far, x, seen)
	return a - 2*b, m + k
}

//kiln:kernel
func stabAll(tree []interval, xs []float32, out []stabbing) (total int) {
	kiln.For(len(xs), func(i int) {
		var seen stabbing
		sum, leaves := stab(tree, 0, xs[i], &seen)
		xs[i], out[i] = sum, seen
		kiln.AtomicAdd(&total, leaves)
	})
	return total
}

// bump gets one variable twice, and one that all iterations share.
func bump(a, b *int32, n int32) {
	if n > 0 {
		if n == 3 {
			*a += *b
		}
		bump(b, a, n-1)
	}
}

func nudge(a, b *int32, n int32) {
	if *a++; n > 0 {
		*b *= 3
		nudge(b, a, n-1)
	}
}

func markAt(shared *[2]int32, n int32, last bool) {
	if n > 0 {
		markAt(shared, n-1, last)
	} else if last {
		shared[1] = 7
	}
}

//kiln:kernel
func lentTwice(x []int32) int32 {
	var shared [2]int32
	kiln.For(len(x), func(i int) {
		same, first, second := x[i], x[i], int32(i)
		nudge(&same, &same, x[i]&3)
		bump(&first, &second, x[i]&7)
		markAt(&shared, x[i]&3, i == 0)
		x[i] = same + 5*first - second
	})
	return shared[1]
}

// climb and descend go on for another depth in each lane, with arrays that outlive the calls which they make.
func climb(n int32, trail []int32) int32 {
	if n <= 0 {
		return trail[0]
	}
	own := [3]int32{n, trail[n%3], -n}
	inner := descend(n-1, own[:], n&2 == 0)
	return inner + own[uint32(inner)%3]
}

func descend(n int32, trail []int32, twice bool) int32 {
	trail[1] += n
	if twice && n < 6 {
		trail[2] ^= climb(n-1, trail)
	}
	return 3 * climb(n-1, trail)
}

//kiln:kernel
func mutualDepths(depths []int32) int32 {
	kiln.For(len(depths), func(i int) {
		trail := [3]int32{1, int32(i), 2}
		depths[i] = climb(depths[i], trail[:]) + trail[1]
	})
	return climb(9, []int32{1, 2, 3})
}

// halves has loops that get the lanes, and a For's stores lie between its calls.
func halves(row []int32) (sum int32) {
	if len(row) <= 40 {
		for k, v := range row {
			row[k] = v*3 + 1
			sum += v
		}
		return sum
	}
	return halves(row[:len(row)/2]) - halves(row[len(row)/2:])
}

func commonDivisor(a, b uint32) uint32 {
	if b == 0 {
		return a
	}
	return commonDivisor(b, a%b)
}

func fillDown(x []int32, i, step int, n int32) {
	if n > 0 {
		x[i] += n
		fillDown(x, i, step, n-int32(step))
	}
}

//kiln:kernel
func aroundCalls(table, x []int32, bins []int32, k uint32) {
	kiln.For(len(x), func(i int) {
		x[i] += halves(table[100*i : 100*i+100])
		table[100*i] += x[i]
	})
	kiln.For(len(x), func(i int) {
		before := x[i]
		fillDown(x, i, 2, before&7)
		x[i] += x[i]*before + int32(commonDivisor(k, 84))
		kiln.AtomicAdd(&bins[commonDivisor(uint32(i), k)%8], 1)
	})
}

func spin(lock *int32, tries int) {
	for !kiln.AtomicCAS(lock, 0, 1) {
		if tries > 0 {
			spin(lock, tries-1)
			return
		}
	}
}

//kiln:kernel
func locksInCalls(state []int32, n int) {
	kiln.For(n, func(i int) {
		spin(&state[0], 2)
		state[1] += int32(i)
		kiln.AtomicAnd(&state[0], 0)
	})
}

func hopAlong(next []int32, at int32, steps int32) int32 {
	if steps == 0 {
		return at
	}
	return 1 + hopAlong(next, next[at], steps-1) // fault: chase
}

//kiln:kernel
func chaseAll(next, steps []int32) {
	kiln.For(len(steps), func(i int) { steps[i] = hopAlong(next, int32(i), steps[i]) })
}

func floodFrom(image *kiln.Field2[int32], y, x int, colour int32) (filled int) {
	if rows, columns := image.Shape(); y < 0 || x < 0 || y >= rows || x >= columns || image.At(y, x) != 0 {
		return 0
	}
	image.Set(y, x, colour)
	return 1 + floodFrom(image, y, x+1, colour) + floodFrom(image, y, x-1, colour) + floodFrom(image, y+1, x, colour) + floodFrom(image, y-1, x, colour)
}

//kiln:kernel
func floodFill(image *kiln.Field2[int32], colour int32) int { return floodFrom(image, 0, 0, colour) }

// hoare has scans that go either way, and that read ahead to the ends of their row.
func hoare[T int16 | float32](row []T) {
	if len(row) < 2 {
		return
	}
	i, j := 1, len(row)-1
	for {
		for i <= j && row[i] < row[0] {
			i++
		}
		for i <= j && !(row[j] < row[0]) { //nolint:staticcheck // as partitions are written
			j--
		}
		if i > j {
			break
		}
		row[i], row[j] = row[j], row[i]
		i, j = i+1, j-1
	}
	row[0], row[j] = row[j], row[0]
	hoare(row[:j])
	hoare(row[j+1:])
}

//kiln:kernel
func partitions(a []int16, b []float32) {
	hoare(a)
	kiln.For((len(b)+29)/30, func(i int) { hoare(b[30*i : min(30*i+30, len(b))]) })
}

func TestFunctions(t *testing.T) {
	compare(t, "a tree", stabAll, stabAllOn, func(d *data) args {
		tree := indexed(d, 31, func(i int) interval {
			n := interval{lo: float32(i%5) - 6, hi: float32(i%7) + 2, weight: float32(i)}
			if i < 15 {
				n.left, n.right = int32(2*i+1), int32(2*i+2)
			}
			return n
		})
		return args{tree, integers[float32](d, d.n, -7, 9), zeros[stabbing](d, d.n)}
	}, at(0, 1, 17, 129))
	compare(t, "lent twice", lentTwice, lentTwiceOn, func(d *data) args { return args{noise[int32](d, d.n)} }, at(1, 17, 129))
	compare(t, "mutual", mutualDepths, mutualDepthsOn, func(d *data) args { return args{integers[int32](d, d.n, 0, 14)} }, at(0, 1, 17, 129))
	compare(t, "around calls", aroundCalls, aroundCallsOn, func(d *data) args {
		return args{noise[int32](d, 100*d.n), noise[int32](d, d.n), zeros[int32](d, 8), uint32(360)}
	}, at(0, 1, 17, 1003))
	compare(t, "partitions", partitions, partitionsOn, func(d *data) args {
		return args{noise[int16](d, d.n), integers[float32](d, d.n, -9, 9)}
	}, at(0, 3, 5, 6, 129))
	compare(t, "a fault", chaseAll, chaseAllOn, func(d *data) args {
		return args{indexed(d, d.n, func(i int) int32 { return int32(i + 1) }), indexed(d, d.n, func(i int) int32 { return int32(2 * (i / (d.n - 1))) })}
	}, at(2, 40), faultsAt("chase"))
}

// onEachCPU is for what a GPU's small stacks and lock step rule out.
func onEachCPU(t *testing.T, test func(*testing.T, *target)) {
	onEachTarget(t, func(t *testing.T, tg *target) {
		if tg.Arch == kiln.CPU {
			test(t, tg)
		}
	})
}

func TestLocksInCalls(t *testing.T) {
	onEachCPU(t, func(t *testing.T, tg *target) {
		state := make([]int32, 2)
		if err := locksInCallsOn(tg.program, state, 100); err != nil || state[1] != 4950 {
			t.Errorf("got %d and %v", state[1], err)
		}
	})
}

func TestRecursionAMillionDeep(t *testing.T) {
	onEachCPU(t, func(t *testing.T, tg *target) {
		next, steps := make([]int32, 40), make([]int32, 40)
		for i := range steps {
			steps[i] = int32(20 * i) // some pass the depth at which lanes part
		}
		steps[7] = 1e6
		err := chaseAllOn(tg.program, next, steps)
		if runtime.GC(); err != nil || steps[7] != 1e6 || steps[39] != 780 {
			t.Errorf("got %v and %v", steps, err)
		}
		if filled, err := floodFillOn(tg.program, kiln.NewField2[int32](300, 400), 7); filled != 300*400 || err != nil {
			t.Errorf("%d cells are filled, and %v", filled, err)
		}
	})
}

func TestRunningOutOfStack(t *testing.T) {
	onEachCPU(t, func(t *testing.T, tg *target) {
		p := tg.openFor(t, kiln.Config{ScratchBytes: 1 << 20})
		for _, depth := range []int32{1e6, 100, 1e6} {
			var fault *kiln.KernelError
			if err := chaseAllOn(p, []int32{0}, []int32{depth}); depth == 100 {
				if err != nil {
					t.Error(err)
				}
			} else if !errors.As(err, &fault) || !strings.Contains(err.Error(), "stack") {
				t.Errorf("got %v", err)
			} else if mismatch := checkFault(err, "chaseAll", "chase"); mismatch != nil {
				t.Error(mismatch)
			}
		}
	})
}
