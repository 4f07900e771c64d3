package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
)

const tableWidth = 40

// editDistances has strings of all lengths, and costs that may be too large for narrow lanes.
//
//kiln:kernel
func editDistances(text []uint8, starts []int32, out []int, insert, replace int) {
	kiln.For(len(out), func(p int) {
		s, t := text[starts[p]:starts[p+1]], text[starts[p+1]:starts[p+2]]
		var first, second [tableWidth + 1]int
		previous, current := first[:], second[:]
		for j := range previous {
			previous[j] = j * insert
		}
		for i := range s {
			current[0] = previous[0] + insert
			for j := range t {
				if s[i] == t[j] {
					current[j+1] = previous[j] // fault: too long
				} else {
					current[j+1] = min(previous[j]+replace, previous[j+1]+insert, current[j]+insert)
				}
			}
			previous, current = current, previous
		}
		out[p] = previous[len(t)]
	})
}

// alignments has scores that grow, or shrink, past 16 bits only in some lanes and after many rows.
//
//kiln:kernel
func alignments(query, reads []uint8, scores, out []int32, n int, gap, floor int32) {
	kiln.For(len(out), func(p int) {
		var above, down [tableWidth + 1]int32
		best, worst := int32(0), int32(math.MaxInt32)
		for _, letter := range query {
			var diagonal, across int32
			for j := 1; j <= n; j++ {
				read := reads[p*n+j-1] // fault: short read
				down[j] = max(down[j]-1, above[j]-gap)
				across = max(across-1, above[j-1]-gap)
				cell := max(floor, diagonal+scores[4*letter+read], down[j], across) // fault: no such letter
				diagonal, above[j] = above[j], cell
				best, worst = max(best, cell), min(worst, cell)
			}
		}
		out[p] = best*31 + worst + above[n]
	})
}

// knapsacks counts down, and keeps which items it took.
//
//kiln:kernel
func knapsacks(weights []uint8, values, out []int) {
	kiln.For(len(out), func(p int) {
		var best [tableWidth]int
		taken := 0
		for i, weight := range weights {
			value := values[p*len(weights)+i]
			for room := tableWidth - 1; room >= int(weight); room-- {
				with := best[room-int(weight)] + value
				if with > best[room] {
					taken += i
				}
				best[room] = max(best[room], with)
			}
		}
		out[p] = best[tableWidth-1]<<20 + taken
	})
}

//kiln:kernel
func warps(query, series, out []float32, n int) {
	kiln.For(len(out), func(p int) {
		var cost [5][tableWidth]float32
		for i, q := range query {
			for j := range n {
				cost[i+1][j] = q - series[p*n+j]
				if j > 0 {
					cost[i+1][j] += min(cost[i][j-1], cost[i][j], cost[i+1][j-1])
				}
			}
			for j := n - 2; j >= 0; j-- {
				cost[i+1][j] = min(cost[i+1][j], cost[i+1][j+1]+series[p*n+j])
			}
		}
		out[p] = cost[len(query)][0] + cost[len(query)][max(n-1, 0)]
	})
}

// unitEdits is tried in bytes, which a long text outgrows. An iteration that ran twice would show.
//
//kiln:kernel
func unitEdits(texts, words []uint8, sizes, out []int32, m, n int) (total int32) {
	kiln.For(len(out), func(p int) {
		if p%29 == 28 {
			return
		}
		rows, columns := m-int(sizes[2*p]), n-int(sizes[2*p+1])
		var previous, current [100]int32
		for j := 0; j <= columns; j++ {
			previous[j] = int32(j) // fault: wide
		}
		for i := range rows {
			current[0] = previous[0] + 1
			letter := texts[p*m+i] // fault: short text
			for j := 1; j <= columns; j++ {
				cost := int32(1)
				if letter == words[p*n+j-1] {
					cost = 0
				}
				current[j] = min(current[j-1]+1, previous[j]+1, previous[j-1]+cost)
			}
			previous, current = current, previous
		}
		out[p] += previous[max(columns, 0)] + current[max(columns-1, 0)]<<8 + previous[max(n, 0)]<<16
		kiln.AtomicAdd(&total, 1)
	})
	return total
}

// evenEdits has rows of one length, and outgrows bytes and then 16 bits as its texts get longer.
//
//kiln:kernel
func evenEdits(texts, word []uint8, out []int, m int) {
	kiln.For(len(out), func(p int) {
		var row [70]int
		for i := range m {
			diagonal := row[0]
			row[0]++
			for j, letter := range word {
				if texts[p*m+i] != letter { // fault: short even text
					diagonal++
				}
				diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
			}
		}
		out[p] += row[len(word)]
	})
}

// paths has minima and maxima for which NaN and the sign of zero matter, and one choice for which their order does too.
//
//kiln:kernel
func paths(query, series, out []float32, n int) {
	kiln.For(len(out)/2, func(p int) {
		var low, high [70]float32
		for _, q := range query {
			var diagonal float32
			for j := range n {
				d := q - series[p*n+j]
				diagonal, low[j+1] = low[j+1], d*d+min(low[j], diagonal, low[j+1])
				best := high[j]
				if high[j+1] > best {
					best = high[j+1]
				}
				high[j+1] = -max(best, series[p*n+j]*q)
			}
		}
		out[2*p], out[2*p+1] = low[n], high[n]
	})
}

func TestTablesOnTrial(t *testing.T) {
	t.Parallel()
	edits := func(short, wider int) func(*data) args {
		return func(d *data) args {
			shape := [][3]int{{17, 16, 1}, {130, 33, 1}, {70, 99, 1}, {70, 40, 24}, {125, 20, 22}, {0, 3, 1}, {5, 0, 1}}[d.n%7]
			m, n := shape[0], shape[1]+wider
			return args{
				integers[uint8](d, d.n*m-short, 0, 3), integers[uint8](d, d.n*n, 0, 3),
				integers[int32](d, 2*d.n, 0, shape[2]), zeros[int32](d, d.n), m, n,
			}
		}
	}
	compare(t, "edits", unitEdits, unitEditsOn, edits(0, 0), at(0, 1, 2, 3, 70, 71, 72, 73, 74, 75, 76, 137, 200))
	compare(t, "a short text", unitEdits, unitEditsOn, edits(1, 0), at(1, 70), faultsAt("short text"))
	compare(t, "a wide row", unitEdits, unitEditsOn, edits(0, 1), at(2, 72), faultsAt("wide"))
	even := func(short int) func(*data) args {
		return func(d *data) args {
			m := []int{40, 150, 33000}[d.n%3]
			return args{integers[uint8](d, d.n*m-short, 0, 3), integers[uint8](d, 3, 0, 3), zeros[int](d, d.n), m}
		}
	}
	compare(t, "even edits", evenEdits, evenEditsOn, even(0), at(2, 69, 70))
	compare(t, "a short even text", evenEdits, evenEditsOn, even(1), at(69), faultsAt("short even text"))
	compare(t, "paths", paths, pathsOn, func(d *data) args {
		n := []int{69, 3, 17}[d.n%3]
		query, series := reals[float32](d, 5, -1, 1), reals[float32](d, d.n*n, -1, 1)
		if odd := []float64{0.5, math.NaN(), math.Inf(1), 0}[d.n%4]; odd == 0 {
			copy(series[len(series)/2:], integers[float32](d, len(series), 0, 2))
		} else {
			series[len(series)*3/4] = float32(odd)
		}
		return args{query, series, zeros[float32](d, 2*d.n), n}
	}, at(1, 2, 3, 4, 68, 69, 70, 71, 72, 73, 74, 75, 131))
}

func TestTablesInLocalArrays(t *testing.T) {
	t.Parallel()
	lengths := at(0, 1, 2, 3, 4, 5, 31, 32, 33, 34, 70, 71, 72, 73, 74, 75, 200)
	edits := func(shortest int, tooLong bool) func(*data) args {
		return func(d *data) args {
			sizes, end := integers[int32](d, d.n+2, shortest, tableWidth+1), int32(0)
			starts := indexed(d, d.n+2, func(i int) int32 {
				if end += sizes[i]; tooLong && i == d.n+1 {
					end += tableWidth
				}
				return end
			})
			letters := 3 - 2*bit[int](tooLong)
			costs := [][2]int{{1, 1}, {2, 3}, {200, 8191}, {1, 1 << 40}, {-500, -900}, {900, 900}}[d.n%6]
			return args{integers[uint8](d, int(end), 0, letters), starts, zeros[int](d, d.n), costs[0], costs[1]}
		}
	}
	compare(t, "edits", editDistances, editDistancesOn, edits(1, false), lengths)
	compare(t, "edits of empty strings", editDistances, editDistancesOn, edits(0, false), lengths)
	compare(t, "edits of a long string", editDistances, editDistancesOn, edits(1, true), at(1, 33, 72), faultsAt("too long"))

	aligned := func(spoil func(reads []uint8) []uint8) func(*data) args {
		return func(d *data) args {
			n, most := []int{tableWidth, 7, 1, 0, 33}[d.n%5], []int{5, 700, 2000, 8000, 1 << 30, -3000}[d.n%6]
			gap, floor := int32(3), int32(0)
			if most < 0 {
				gap, floor = 8000, -8000
			}
			scores := integers[int32](d, 16, min(most, -4), max(most, 0))
			return args{integers[uint8](d, 30, 0, 4), spoil(integers[uint8](d, d.n*n, 0, 4)), scores, zeros[int32](d, d.n), n, gap, floor}
		}
	}
	compare(t, "alignments", alignments, alignmentsOn, aligned(func(reads []uint8) []uint8 { return reads }), lengths)
	compare(t, "a short read", alignments, alignmentsOn, aligned(func(reads []uint8) []uint8 { return reads[1:] }), at(1, 70), faultsAt("short read"))
	compare(t, "a wrong letter", alignments, alignmentsOn, aligned(func(reads []uint8) []uint8 {
		reads[len(reads)/2] = 16
		return reads
	}), at(1, 70), faultsAt("no such letter"))

	compare(t, "knapsacks", knapsacks, knapsacksOn, func(d *data) args {
		return args{integers[uint8](d, 12, 0, 2+d.n%50), integers[int](d, 12*d.n, -9, []int{50, 3000, 8192, 1 << 33}[d.n%4]), zeros[int](d, d.n)}
	}, lengths)
	compare(t, "warps", warps, warpsOn, func(d *data) args {
		n := []int{tableWidth, 2, 1, 0, 17}[d.n%5]
		series := reals[float32](d, d.n*n, -1, 1)
		if len(series) > 0 {
			series[len(series)/2] = float32(math.NaN())
		}
		return args{reals[float32](d, 4-d.n%3, -1, 1), series, zeros[float32](d, d.n), n}
	}, lengths)
}

// cappedRows takes extremes of inputs first, and only those are small, or ordinary.
//
//kiln:kernel
func cappedRows(caps, limits []int, first, second []float32, m, n int) {
	kiln.For(len(limits), func(p int) {
		var row [tableWidth]int
		for i := range m {
			for j := 1; j <= n; j++ {
				row[j] = min(caps[i+j], limits[p], row[j-1]+2, row[j]+1)
			}
		}
		limits[p] = row[n]
	})
	kiln.For(len(second), func(p int) {
		var row [tableWidth]float32
		for i := range m {
			for j := 1; j <= n; j++ {
				row[j] = max(first[i+j], second[p], row[j-1]-1, row[j]-1)
			}
		}
		second[p] = row[n]
	})
}

func TestExtremesOfInputsOnTrial(t *testing.T) {
	t.Parallel()
	compare(t, "huge and -0", cappedRows, cappedRowsOn, func(d *data) args {
		minus := drawn(d, d.n, func() float32 { return float32(math.Copysign(0, -1)) })
		return args{integers[int](d, 40, 1<<32, 1<<32+3), integers[int](d, d.n, 5, 90), zeros[float32](d, 40), minus, 9, 30}
	}, at(70), sparingLevels)
}
