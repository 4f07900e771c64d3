package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

// solveRows is Thomas's algorithm, on rows that start pitch apart.
//
//kiln:kernel
func solveRows(lower, upper, right, scratch, x []float32, rows, n, pitch int) {
	kiln.For(rows, func(row int) {
		at := row * pitch
		scratch[at], x[at] = upper[at]/4, right[at]/4
		for i := 1; i < n; i++ {
			m := 4 - float32(lower[at+i]*scratch[at+i-1]) // fault: sweep
			scratch[at+i] = upper[at+i] / m
			x[at+i] = (right[at+i] - float32(lower[at+i]*x[at+i-1])) / m
		}
		for i := n - 2; i >= 0; i-- {
			x[at+i] -= float32(scratch[at+i] * x[at+i+1])
		}
	})
}

// echoRows reads what it wrote, if to starts after from. A row's gain may be one of those elements too.
//
//kiln:kernel
func echoRows(to, from, gains []int64, rows, n, pitch int) {
	kiln.For(rows, func(row int) {
		var last int64
		for i := row * pitch; i < row*pitch+n; i++ {
			last = last*gains[row*pitch] + from[i] - from[i+2]
			to[i] = last
		}
	})
}

// raggedRows has rows of their own lengths, some of which it skips, and keeps state in memory and in a variable.
//
//kiln:kernel
func raggedRows(rows [][]uint8, table *[256]int32, state []int32, out []int16, pitch int32) (total int32) {
	kiln.For(len(rows), func(y int) {
		row := rows[y]
		if len(row) == 0 || y%7 == 2 {
			return
		}
		var kept [100]int32
		for i := 1; i < len(row); i++ {
			state[y] = state[y]*3 + table[row[i]]
			kept[i] = kept[i-1]>>1 + state[y]
			if kept[i]&4 != 0 {
				kiln.AtomicAdd(&total, int32(row[i]))
			}
		}
		var carry int32
		for i := int32(len(row)) - 1; i >= 0; i-- {
			carry = carry*5 + kept[i]
			out[int32(y)*pitch+i] = int16(carry)
		}
		state[y] ^= carry
	})
	return total
}

// stagedRows reaches a variable both by its name and through a slice that was chosen outside the For.
//
//kiln:kernel
func stagedRows(x []int32, rows, n int, inPlace bool) {
	var staged [1000]int32
	copy(staged[:], x)
	from := x
	if inPlace {
		from = staged[:]
	}
	kiln.For(rows, func(row int) {
		var last int32
		for i := row*n + 1; i < row*n+n; i++ {
			last = 3*last + from[i-1]
			staged[i] = last
		}
	})
	copy(x, staged[:])
}

// smoothPixels has three elements to a round, and tests for the ends of its rows.
//
//kiln:kernel
func smoothPixels(to, from []int32, rows, n, pitch int) {
	kiln.For(rows, func(row int) {
		in, out := from[row*pitch:], to[row*pitch:]
		for i := range n {
			r, g, b := in[3*i], in[3*i+1], in[3*i+2]
			if i >= 2 {
				r, g, b = r+out[3*i-5], g-out[3*i-1], b^out[3*i-3]
			}
			if i+1 < n {
				out[3*i], out[3*i+1], out[3*i+2] = r, g, b
			}
		}
		var sum int32
		for i := n - 1; i >= 0; i-- {
			if i != n-1 {
				sum = sum*3 + in[3*i] - out[3*i+4]
			}
			if i > 0 {
				out[3*i+2], out[3*i], out[3*i+1] = sum, in[3*i+2], sum>>3
			}
		}
	})
}

func TestRecurrencesAlongRows(t *testing.T) {
	t.Parallel()
	shape := func(d *data) (rows, n int) { return []int{37, 16, 1, 9, 20}[d.n%5], d.n }
	solve := func(missing int) func(*data) args {
		return func(d *data) args {
			rows, n := shape(d)
			pitch := n + d.n%2
			draw := func(short int) []float32 { return reals[float32](d, rows*pitch-short, -1, 1) }
			lower, upper, right, scratch, x := draw(missing), draw(0), draw(0), draw(0), draw(0)
			switch d.n % 7 {
			case 1:
				scratch, x = upper, right
			case 2:
				x = scratch
			}
			return args{lower, upper, right, scratch, x, rows, n, pitch}
		}
	}
	compare(t, "solve", solveRows, solveRowsOn, solve(0), at(1, 2, 5, 16, 17, 20, 30, 33, 35, 36, 37, 40, 48, 49, 50, 65, 71, 130, 1000))
	compare(t, "fault", solveRows, solveRowsOn, solve(9), at(40, 71, 130), faultsAt("sweep"))

	const farthest = 50
	compare(t, "every distance", echoRows, echoRowsOn, func(d *data) args {
		rows, n := 19, 90+d.n%9
		pitch := n + 2*farthest + 2
		x, gains := noise[int64](d, rows*pitch), noise[int64](d, rows*pitch)
		if d.n%10 == 7 {
			gains = x[d.n+40:]
		}
		return args{x[d.n:], x[farthest:], gains, rows, n, pitch}
	}, at(upTo(2*farthest+1)...))

	compare(t, "a variable under two names", stagedRows, stagedRowsOn, func(d *data) args {
		return args{noise[int32](d, 1000), 20, d.n, d.n%2 == 0}
	}, at(49, 50))

	compare(t, "pixels", smoothPixels, smoothPixelsOn, func(d *data) args {
		const rows = 19
		pitch := 3*d.n + 8
		x, from := noise[int32](d, rows*pitch), noise[int32](d, rows*pitch)
		if shift := d.n % 11; shift <= 8 {
			from = x[shift:]
		}
		return args{x[4:], from, rows, d.n, pitch}
	}, at(upTo(70)...))

	compare(t, "ragged", raggedRows, raggedRowsOn, func(d *data) args {
		const count, pitch = 41, 100
		rows := make([][]uint8, count)
		for y := range rows {
			rows[y] = noise[uint8](d, d.n+d.random.IntN(1+d.n%2*9))
		}
		return args{rows, (*[256]int32)(noise[int32](d, 256)), noise[int32](d, count), zeros[int16](d, count*pitch), int32(pitch)}
	}, at(0, 1, 16, 18, 33, 47, 48, 50, 64, 81, 100))
}

//kiln:kernel
func runningTotals(x, sums, before []int32, y, highs []float32) (sum, twice int32, low uint8) {
	low = 255
	for i, v := range x {
		before[i] = sum
		if v&3 != 0 {
			sum -= v
		}
		twice += sum
		low = min(low, uint8(v>>8)|3)
		sums[i] = twice + int32(low) // fault: total
	}
	high := float32(-1)
	for i := len(y) - 1; i >= 0; i-- {
		high = max(high, y[i])
		highs[i] = high
	}
	return
}

//kiln:kernel fastmath
func runningShares(x, out []float32, whole float32) (least float32) {
	var sum float32
	for i, v := range x {
		sum += v
		out[i] = sum / whole
		if -v < least {
			least = -v
		}
	}
	return least
}

func TestRunningTotals(t *testing.T) {
	t.Parallel()
	compare(t, "exact", runningTotals, runningTotalsOn, func(d *data) args {
		x, y, sums := noise[int32](d, d.n), reals[float32](d, d.n, -2, 1), zeros[int32](d, d.n)
		if d.n%2 == 1 {
			y[d.n/3], sums = float32(math.NaN()), x
		}
		return args{x, sums, zeros[int32](d, d.n), y, zeros[float32](d, d.n)}
	}, short)
	compare(t, "fault", runningTotals, runningTotalsOn, func(d *data) args {
		return args{noise[int32](d, d.n), zeros[int32](d, d.n/2), zeros[int32](d, d.n), zeros[float32](d, 0), zeros[float32](d, 0)}
	}, at(70), faultsAt("total"))
	compare(t, "fastmath", runningShares, runningSharesOn, func(d *data) args {
		whole := []float32{8, 0x1p-110, 0x1p120}[d.n%3]
		return args{drawn(d, d.n, func() float32 { return float32(d.random.IntN(9)) * whole / 64 }), zeros[float32](d, d.n), whole}
	}, short)
}

//kiln:kernel
func searches[T kiln.Number](x, labels []T, most, least T) (top, bottom, label T, first, last, pivot, match int) {
	first, last, match = -1, -1, -1
	for i, v := range x {
		if v > most {
			most, first = v, 2*i
		}
	}
	for i := len(x) - 1; i >= 0; i-- {
		if v, l := x[i], labels[i]; i%5 != 0 && v <= least {
			least, label, last = v, l, i
		}
	}
	for i := range x {
		if x[i]*x[i] > x[pivot]*x[pivot] {
			pivot = i
		}
	}
	for i, v := range x {
		if v == 1 {
			match = i
		}
	}
	return most, least, label, first, last, pivot, match
}

func testSearches[T kiln.Number](t *testing.T, values ...T) {
	t.Parallel()
	compare(t, "ties", searches[T], searchesOn[T], func(d *data) args {
		// Few values make ties, and the fewer, the likelier that one of the first is the best.
		some := values[:1+d.n%len(values)]
		draw := func() T { return some[d.random.IntN(len(some))] }
		return args{drawn(d, d.n, draw), integers[T](d, d.n, 0, 100), draw(), draw()}
	}, at(append(upTo(100), 1003)...))
}

func TestSearches(t *testing.T) {
	t.Parallel()
	inf := math.Inf(1)
	t.Run("float32", func(t *testing.T) {
		testSearches(t, float32(-inf), 0, float32(math.Copysign(0, -1)), float32(math.NaN()), 1, -3, float32(inf))
	})
	t.Run("uint16", func(t *testing.T) { testSearches[uint16](t, 0, 1, 40000, 9, math.MaxUint16) })
}

//kiln:kernel
func rowLimits(x, low, high []float32, n int) {
	kiln.For(len(low), func(row int) {
		least, most := x[row*n], x[row*n]
		for _, v := range x[row*n:][:n] {
			least = min(least, v)
		}
		for _, v := range x[row*n:][:n] {
			most = max(most, v)
		}
		low[row], high[row] = least, most
	})
}

// One element of each row decides its results, and is in another place in each.
func TestExtremesOfRowsKeepNaNAndSigns(t *testing.T) {
	t.Parallel()
	negativeZero := math.Copysign(0, -1)
	kinds := [][2]float64{{0, negativeZero}, {negativeZero, 0}, {-1, negativeZero}, {1, math.NaN()}, {-1, -math.NaN()}, {math.Inf(-1), 2}, {3, -2}}
	compare(t, "extremes", rowLimits, rowLimitsOn, func(d *data) args {
		rows := len(kinds) * d.n
		x := indexed(d, rows*d.n, func(i int) float32 {
			row := i / d.n
			return float32(kinds[row/d.n][bit[int](i%d.n == row%d.n)])
		})
		return args{x, zeros[float32](d, rows), zeros[float32](d, rows), d.n}
	}, at(1, 5, 32, 101))
}
