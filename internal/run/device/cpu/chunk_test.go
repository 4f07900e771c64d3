package cpu

import (
	"iter"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln/internal/format/abi"
)

// slabs yields the chunks of each slab that the driver makes of a range.
func slabs(task *abi.Task, whole box) iter.Seq[grid] {
	return func(yield func(grid) bool) {
		d := driver{frame: &abi.Frame{Extents: whole.hi}, tasks: []abi.Task{*task}}
		for step := d.next(abi.FirstTask, nil); step > 0 && yield(d.grid); {
			step = d.next(abi.Done, nil)
		}
	}
}

func TestTheDriversSteps(t *testing.T) {
	sum := abi.Reduction{Combiner: abi.Combiner{Op: abi.Add, Bytes: 4}, Offset: 8}
	d := driver{
		frame: &abi.Frame{Extents: [3]int64{3}}, words: []uint64{7, 100},
		tasks: []abi.Task{{Rank: 1}, {Rank: 1, Uneven: true, Reductions: []abi.Reduction{sum}}},
	}
	const stale = 0xbad << 32
	for i, test := range []struct{ status, want int }{
		{abi.Done, finish}, {abi.Faulted, finish}, {abi.FirstTask + 2, finish},
		{abi.FirstTask, 1}, {abi.Done, callSerial},
		{abi.FirstTask + 1, 3}, {abi.Done, callSerial},
		{abi.FirstTask + 1, 3}, {abi.Faulted, finish},
	} {
		if got := d.next(test.status, []uint64{stale | 1, 2, 3}); got != test.want {
			t.Errorf("step %d is %d, want %d", i, got, test.want)
		}
	}
	if d.words[0] != 7 || d.words[1] != 106 || d.frame.Budget != longestChunk {
		t.Errorf("words %v, budget %d", d.words, d.frame.Budget)
	}
}

func TestChunksTileTheRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	logUniform := func(bits int) int64 { return 1 + random.Int64N(1<<random.IntN(bits+1)) }
	for range 3000 {
		task := &abi.Task{Rank: 1 + random.IntN(3), Lanes: 1 << random.IntN(8), Cost: logUniform(24) - 1, Uneven: random.IntN(4) == 0}
		var whole box
		for axis := range task.Rank {
			whole.hi[axis] = logUniform(24 / task.Rank)
		}
		last, covered := task.Rank-1, 0.0
		for g := range slabs(task, whole) {
			slab := g.whole
			if g.count() > maxChunks {
				t.Fatalf("%+v over %v: %d chunks", task, whole.hi, g.count())
			}
			for piece := range g.count() {
				b := g.box(piece)
				for axis := range task.Rank {
					// Each starts on the grid and ends at the next line, so equal volumes mean a tiling.
					if b.lo[axis] < slab.lo[axis] || b.lo[axis] >= b.hi[axis] || b.hi[axis] != min(b.lo[axis]+g.step[axis], slab.hi[axis]) {
						t.Fatalf("%+v over %v: chunk %v of slab %v", task, whole.hi, b, slab)
					}
				}
				if b.lo[last]%int64(task.Lanes) != 0 {
					t.Fatalf("%+v over %v: chunk %v starts inside a vector", task, whole.hi, b)
				}
				covered += b.iterations(task.Rank)
			}
		}
		if want := whole.iterations(task.Rank); covered != want {
			t.Fatalf("%+v over %v: covered %v of %v", task, whole.hi, covered, want)
		}
	}
}

func TestChunkShapes(t *testing.T) {
	for _, test := range []struct {
		name    string
		task    abi.Task
		extents [3]int64
		step    [3]int64 // zero: inline
	}{
		{"small", abi.Task{Rank: 1, Lanes: 16, Cost: 100}, [3]int64{100_000}, [3]int64{}},
		{"one uneven vector", abi.Task{Rank: 1, Lanes: 16, Cost: 100, Uneven: true}, [3]int64{16}, [3]int64{}},
		{"two uneven vectors", abi.Task{Rank: 1, Lanes: 16, Cost: 100, Uneven: true}, [3]int64{17}, [3]int64{16}},
		{"cache lines", abi.Task{Rank: 1, Lanes: 8, Cost: 1000}, [3]int64{100_000}, [3]int64{10_048}},
		{"bounded count", abi.Task{Rank: 1, Lanes: 16, Cost: 1000}, [3]int64{1 << 28}, [3]int64{1 << 18}},
		{"longer for an even task", abi.Task{Rank: 1, Lanes: 16, Cost: 1000}, [3]int64{1 << 22}, [3]int64{1 << 15}},
		{"tiles", abi.Task{Rank: 2, Lanes: 16, Rows: 32, Cost: 1000}, [3]int64{1024, 1024}, [3]int64{32, 1024}},
		{"whole rows", abi.Task{Rank: 2, Lanes: 16, Cost: 100_000}, [3]int64{480, 6400}, [3]int64{1, 6400}},
		{"few rows", abi.Task{Rank: 2, Lanes: 16, Cost: 1000}, [3]int64{2, 1 << 21}, [3]int64{1, 1 << 15}},
		{"outer axes first", abi.Task{Rank: 3, Lanes: 16, Cost: 1000}, [3]int64{32, 16, 4096}, [3]int64{1, 4, 4096}},
		{"strips through the planes", abi.Task{Rank: 3, Lanes: 16, Cost: 1000}, [3]int64{32, 256, 256}, [3]int64{2, 32, 256}},
	} {
		var step [3]int64
		if !isSmall(&test.task, &test.extents) {
			step = chunks(&test.task, box{hi: test.extents}).step
		}
		if step != test.step {
			t.Errorf("%s: step %v, want %v", test.name, step, test.step)
		}
	}
}

func TestGiganticRangesHaveShortChunks(t *testing.T) {
	for rank := 1; rank <= 3; rank++ {
		for _, cost := range []int64{0, 1000, math.MaxInt64} {
			task := &abi.Task{Rank: rank, Lanes: 16, Cost: cost}
			whole := box{hi: [3]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64}}
			if isSmall(task, &whole.hi) {
				t.Fatalf("%+v runs inline", task)
			}
			for g := range slabs(task, whole) {
				b := g.box(0)
				if n := b.iterations(rank); n < 1 || n > 16 && n*float64(max(1, cost)) > 4*longestChunk {
					t.Errorf("%+v: chunk %v", task, b)
				}
				break
			}
		}
	}
}

func TestMirroringReversesEachShare(t *testing.T) {
	for pieces := 1; pieces <= 40; pieces++ {
		for seats := 1; seats <= pieces; seats++ {
			var j job
			j.deal(pieces, seats)
			for seat := range j.shares {
				lo, hi := unpack(j.shares[seat].bounds.Load())
				for k := range hi - lo {
					if got := j.mirror(lo + k); got != hi-1-k {
						t.Fatalf("%d pieces, %d seats: %d mirrors to %d, want %d", pieces, seats, lo+k, got, hi-1-k)
					}
				}
			}
		}
	}
}
