package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

var sparingLevels = sparing("x86-64", "x86-64-v2", "x86-64-v2-simd", "x86-64-v3", "x86-64-v4-simd")

type bead struct {
	x, weight float32
	cell      int32
}

//kiln:kernel
func nearBeads(beads []bead, starts []int32, out []float32) {
	kiln.For(len(beads), func(i int) {
		b, sum := beads[i], float32(0)
		for d := -1; d <= 1; d++ {
			cell := int(b.cell) + d
			if cell < 0 {
				continue
			}
			end := starts[cell+1] // fault: no such cell
			for j := starts[cell]; j < end; j++ {
				if gap := beads[j].x - b.x; gap < 0.5 { // fault: no such bead
					sum = sum*0.75 + beads[j].weight/gap
				}
			}
		}
		out[i] = sum
	})
}

func TestCellLists(t *testing.T) {
	t.Parallel()
	// Cells have up to six beads, and some have none.
	cells := func(spoil func(beads []bead, starts []int32)) func(*data) args {
		return func(d *data) args {
			starts := indexed(d, d.n/3+4, func(c int) int32 { return int32(min(3*c+c*c%4*min(c, 1), d.n)) })
			x, cell := reals[float32](d, d.n, 0, 1), 0
			beads := indexed(d, d.n, func(i int) bead {
				for starts[cell+1] <= int32(i) {
					cell++
				}
				return bead{x[i], float32(i), int32(cell)}
			})
			spoil(beads, starts)
			return args{beads, starts, zeros[float32](d, d.n)}
		}
	}
	compare(t, "sorted", nearBeads, nearBeadsOn, cells(func([]bead, []int32) {}), short, sparingLevels)
	compare(t, "shuffled", nearBeads, nearBeadsOn, cells(func(beads []bead, _ []int32) {
		for i := range beads {
			beads[i].cell = int32(i*i%19) - 2
		}
	}), at(70), sparingLevels)
	compare(t, "a stray", nearBeads, nearBeadsOn, cells(func(beads []bead, _ []int32) { beads[37].cell = 99 }), at(70), sparingLevels, faultsAt("no such cell"))
	compare(t, "a long cell", nearBeads, nearBeadsOn, cells(func(_ []bead, starts []int32) { starts[24] = 71 }), at(70), sparingLevels, faultsAt("no such bead"))
}

//kiln:kernel fastmath
func sumListed(starts, list []int32, values, x, y []float64, points [][4]float32, z []float32) {
	kiln.For(len(y), func(i int) {
		var sum float64
		for k := starts[i]; k < starts[i+1]; k++ {
			sum += values[k] * x[list[k]] // fault: no such column
		}
		y[i] = sum
	})
	kiln.For(len(z), func(i int) {
		near, far := float32(0), z[i]
		for _, j := range list[starts[i]:starts[i+1]] {
			if p := &points[j]; p[0] > 0 {
				near += p[1] * p[2] / 4 * num.Sqrt(p[0]*p[0])
				far -= p[3] / p[0] * p[0]
			}
		}
		z[i] = near + 1/far
	})
}

func TestListsOfNeighbours(t *testing.T) {
	t.Parallel()
	// Rows have every length below d.n. Lanes that are off read element 0, which no row names.
	lists := func(stray int32) func(*data) args {
		return func(d *data) args {
			starts := indexed(d, d.n+1, func(i int) int32 { return int32(i * (i - 1) / 2) })
			total := int(starts[d.n])
			list, x := integers[int32](d, total, 1, 9), integers[float64](d, 9, -9, 9)
			points := indexed(d, 9, func(i int) [4]float32 { return [4]float32{float32(int(1)<<i) * float32(i%3-1), 4, float32(i), 1} })
			x[0], points[0] = math.NaN(), [4]float32{1, float32(math.Inf(1)), float32(math.NaN()), 1}
			if stray != 0 {
				list[total-2] = stray
			}
			z := indexed(d, d.n, func(int) float32 { return float32(math.Copysign(0, -1)) })
			return args{starts, list, integers[float64](d, total, -9, 9), x, zeros[float64](d, d.n), points, z}
		}
	}
	compare(t, "every length", sumListed, sumListedOn, lists(0), at(0, 1, 40), within(1e-5), sparingLevels)
	for _, stray := range []int32{9, -1, math.MinInt32} {
		compare(t, "a stray", sumListed, sumListedOn, lists(stray), at(20), sparingLevels, faultsAt("no such column"))
	}
}

//kiln:kernel
func depositOnNodes(at []int32, weights []float32, grid [][3]float32, peaks [][2]int64) {
	kiln.For(len(at), func(i int) {
		k, w := int(at[i]), weights[i]
		if w == 0 {
			return
		}
		for node := range 3 {
			for c := range 3 {
				kiln.AtomicAdd(&grid[k+node][c], w*float32(3*node+c+1)) // fault: off the grid
			}
		}
		kiln.AtomicMax(&peaks[k][1], int64(i))
		kiln.AtomicMax(&peaks[k][0], int64(-i))
	})
}

func TestUpdatesOfNeighbours(t *testing.T) {
	t.Parallel()
	deposit := func(last int32) func(*data) args {
		return func(d *data) args {
			at := integers[int32](d, d.n, 0, 6)
			weights := integers[float32](d, d.n, -2, 3)
			at[d.n/2], weights[d.n/2] = last, 1
			return args{at, weights, zeros[[3]float32](d, 8), indexed(d, 7, func(int) [2]int64 { return [2]int64{-1e6, 0} })}
		}
	}
	compare(t, "all over", depositOnNodes, depositOnNodesOn, deposit(5), at(1, 70, 20000), sparingLevels)
	compare(t, "too far", depositOnNodes, depositOnNodesOn, deposit(6), at(1, 20000), sparingLevels, faultsAt("off the grid"))
}

//kiln:kernel
func escapeTimes(x []float32, out []int32, limit int32) {
	kiln.For(len(x), func(i int) {
		z, up, down := x[i], 0, limit+int32(i)
		for ; up < 40 && z < 100; up++ {
			z = z*z + x[i]
		}
		for z = x[i]; ; z *= 1.5 {
			if down < int32(i) || z > 9 {
				break
			}
			if down -= 3; z < -5 {
				break
			}
		}
		out[i] = int32(up) + 100*down
	})
}

//kiln:kernel fastmath
func bothRoots(x, roots, inverses []float32) {
	kiln.For(len(x), func(i int) {
		r := num.Sqrt(x[i])
		roots[i], inverses[i] = r, 3/r
	})
}

func TestDivergentLoops(t *testing.T) {
	t.Parallel()
	compare(t, "counts", escapeTimes, escapeTimesOn, func(d *data) args {
		x := reals[float32](d, d.n, -1, 1)
		if d.n > 3 {
			x[3] = float32(math.NaN())
		}
		return args{x, zeros[int32](d, d.n), int32(d.n)}
	}, short, sparingLevels)
}

func TestRootsFromEstimates(t *testing.T) {
	t.Parallel()
	values := []float32{0, float32(math.Copysign(0, -1)), float32(math.Inf(1)), float32(math.NaN()), -1, 2, 1e-30, math.MaxFloat32, 0.3}
	compare(t, "corners", bothRoots, bothRootsOn, func(d *data) args {
		return args{indexed(d, d.n, func(i int) float32 { return values[i%len(values)] }), zeros[float32](d, d.n), zeros[float32](d, d.n)}
	}, at(70), within(1e-6), sparing("vulkan", "cuda"))
}

//kiln:kernel
func sumTwoLists(left, right, x, y []int32) (sum int32) {
	for k, j := range left {
		if sum += x[j]; j&1 == 0 { // fault: left list
			sum += y[right[k]] // fault: right list
		}
	}
	return sum
}

func TestFirstOfTwoGathersFaults(t *testing.T) {
	t.Parallel()
	lists := func(badLeft, badRight int) func(*data) args {
		return func(d *data) args {
			left, right := integers[int32](d, d.n, 0, 9), integers[int32](d, d.n, 0, 5)
			if badLeft > 0 {
				left[badLeft], left[badRight], right[badRight] = 9, 2, 5
			}
			return args{left, right, noise[int32](d, 9), noise[int32](d, 5)}
		}
	}
	compare(t, "in range", sumTwoLists, sumTwoListsOn, lists(0, 0), short, sparingLevels)
	for _, k := range []int{1, 33, 66} {
		compare(t, "left first", sumTwoLists, sumTwoListsOn, lists(k, k+1), at(70), sparingLevels, faultsAt("left list"))
		compare(t, "right first", sumTwoLists, sumTwoListsOn, lists(k+1, k), at(70), sparingLevels, faultsAt("right list"))
	}
}

//kiln:kernel
func weighNines(nines [][9]float32, out []float32) {
	kiln.For(len(out), func(i int) {
		p := &nines[i]
		if out[i] = p[8] - p[0]*p[1] + p[2]/p[3] - p[4]*p[5] + p[6]/p[7]; i%3 == 0 {
			out[i] = p[8]/p[7] - p[6]*p[5] + p[3]
		}
	})
}

func TestStructsOfNine(t *testing.T) {
	t.Parallel()
	compare(t, "all members", weighNines, weighNinesOn, func(d *data) args {
		nines := indexed(d, d.n, func(i int) [9]float32 { return [9]float32{1, float32(i), 3, 4, 5, float32(-i), 7, 8, float32(i * i)} })
		return args{nines, zeros[float32](d, d.n)}
	}, short, sparingLevels)
}
