package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

// gatedRows stores some elements of one row and all of another, and reads a third only now and then.
//
//kiln:kernel
func gatedRows(some, all, from, extra []int32, rows, n int) {
	kiln.For(rows, func(row int) {
		var level int32
		for i := row * n; i < (row+1)*n; i++ {
			level = level*3 + from[i]
			if level&16 != 0 {
				level ^= extra[i] // fault: extra
				some[i], all[i] = level, 1
			} else {
				all[i] += level
			}
		}
	})
}

// firstCrossings leaves its rows in three ways, each after a store.
//
//kiln:kernel
func firstCrossings(x, sums []float32, at []int, limits []float32, n int) {
	kiln.For(len(at), func(row int) {
		sum, limit := float32(0), limits[row]
		for i := 0; i < n && sum > -limit; i++ {
			sum += x[row*n+i] // fault: crossing
			sums[row*n+i] = sum
			if sum > limit {
				at[row] = i
				return
			}
			if sum != sum {
				break
			}
		}
		at[row] = -1
	})
}

// slidingSums has clamps and a test that are a run-time radius from the ends, and a loop in a round.
//
//kiln:kernel
func slidingSums(x, box, stages []float32, rows, n, radius int) {
	kiln.For(rows, func(row int) {
		var sum float32
		for i := range n {
			box[row*n+i] = sum
			sum += x[row*n+max(min(i+radius, n-1), 0)]
			if i >= radius {
				sum -= x[row*n+i-radius] // fault: behind
			}
		}
	})
	kiln.For(rows, func(row int) {
		var state [4]float32
		for i := range n {
			v := box[row*n+i]
			for k := range radius & 3 {
				v += state[k] / 2
				state[k] = v
			}
			stages[row*n+i] = v
		}
	})
}

func TestWalksWithBranches(t *testing.T) {
	t.Parallel()
	const rows = 21
	gated := func(lacks int) func(*data) args {
		return func(d *data) args {
			draw := func(short int) []int32 { return noise[int32](d, rows*d.n-short) }
			some, all, from, extra := draw(0), draw(0), draw(0), draw(lacks)
			switch d.n % 5 {
			case 1:
				some = from
			case 2:
				some = all
			case 3:
				all = extra[:rows*d.n-lacks]
			}
			return args{some, all, from, extra, rows, d.n}
		}
	}
	compare(t, "gated", gatedRows, gatedRowsOn, gated(0), at(0, 1, 19, 35, 36, 37, 38, 64, 131))
	compare(t, "a load that may be made", gatedRows, gatedRowsOn, gated(40), at(70), faultsAt("extra"))

	crossings := func(lacks int, highest float64) func(*data) args {
		return func(d *data) args {
			x := reals[float32](d, rows*d.n-lacks, -1, 1)
			if len(x) > 0 && lacks == 0 {
				x[len(x)/2] = float32(math.NaN())
			}
			sums := zeros[float32](d, rows*d.n)
			if d.n%3 == 0 && lacks == 0 {
				sums = x
			}
			return args{x, sums, zeros[int](d, rows), reals[float32](d, rows, highest/30, highest), d.n}
		}
	}
	compare(t, "crossings", firstCrossings, firstCrossingsOn, crossings(0, 15), at(0, 1, 4, 5, 20, 21, 83, 84, 85, 340, 700))
	compare(t, "no crossing", firstCrossings, firstCrossingsOn, crossings(9, 1e4), at(200), faultsAt("crossing"))

	sliding := func(radius func(n int) int) func(*data) args {
		return func(d *data) args {
			x, box := reals[float32](d, rows*d.n, -1, 1), zeros[float32](d, rows*d.n)
			if d.n%4 == 3 {
				box = x
			}
			return args{x, box, zeros[float32](d, rows*d.n), rows, d.n, radius(d.n)}
		}
	}
	radii := []int{0, 3, 41, math.MaxInt, 2}
	compare(t, "sliding", slidingSums, slidingSumsOn, sliding(func(n int) int { return radii[n%5] }), at(0, 1, 6, 42, 70, 71, 79, 82, 83, 131, 132))
	compare(t, "ahead for behind", slidingSums, slidingSumsOn, sliding(func(int) int { return -2 }), at(90), faultsAt("behind"))
}

//kiln:kernel
func sharedDivisors(x []int32, small []int16, quotients []int32, unsigned []uint32, by int32) {
	kiln.For(len(x), func(i int) {
		quotients[i] = x[i]/by ^ (x[i]>>12)%by ^ int32(small[i]/(int16(by)|1))
		unsigned[i] = uint32(x[i])/uint32(by) ^ uint32(x[i])>>12/uint32(by)
	})
}

// A reciprocal is likeliest to be wrong at the multiples of its divisor, and beside them.
func TestDivisionByOneNumber(t *testing.T) {
	t.Parallel()
	divisors := []int32{1, -1, 3, 7, -49, 41, 255, 4097, 1<<20 - 1, 1<<24 + 1, math.MaxInt32, math.MinInt32}
	compare(t, "multiples", sharedDivisors, sharedDivisorsOn, func(d *data) args {
		const n = 600
		by, draws := divisors[d.n], noise[int32](d, n)
		x := indexed(d, n, func(i int) int32 {
			if i%2 == 0 {
				return (draws[i]>>12/by*by + int32(i%3-1)) << 12
			}
			return draws[i]/by*by + int32(i%3-1)
		})
		x[0], x[1], x[2] = math.MinInt32, math.MaxInt32, -1
		return args{x, noise[int16](d, n), zeros[int32](d, n), zeros[uint32](d, n), by}
	}, at(upTo(len(divisors)-1)...))
}
