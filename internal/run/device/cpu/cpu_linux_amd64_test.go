package cpu

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/sys/clib"
)

// frame is that of the tests' kernels, in which Go callbacks stand in for machine code.
type frame struct {
	abi.Frame
	sum   float32
	least int64
	spans [3]abi.Span
}

// script is the args struct of a kernel with one For.
type script struct {
	extents       [3]int64
	rounds        int64 // of a loop around it
	before, after func(*frame)
	chunk         func(*frame, *abi.Worker) int32
}

func at[T any](address *uintptr) *T { return *(**T)(unsafe.Pointer(address)) }

var (
	serial = clib.NewCallback(func(f *frame, _ *abi.Worker) int32 {
		s := at[script](&f.Args)
		step, status := s.before, int32(abi.FirstTask)
		if f.Resume++; f.Resume > max(s.rounds, 1) {
			step, status = s.after, abi.Done
		}
		if f.Extents = s.extents; step != nil {
			step(f)
		}
		return status
	})
	task = clib.NewCallback(func(f *frame, w *abi.Worker) int32 { return at[script](&f.Args).chunk(f, w) })
)

func kernel(t abi.Task) *Kernel {
	return &Kernel{
		Plan:   abi.Plan{FrameSize: int64(unsafe.Sizeof(frame{})), Tasks: []abi.Task{t}},
		Sites:  []abi.Site{{Format: "bad %s", Operands: 1}},
		Serial: serial,
		Tasks:  []uintptr{task},
	}
}

func (s *script) run(p *Pool, t abi.Task, contexts ...context.Context) error {
	return p.Run(kernel(t), &device.Launch{Args: unsafe.Pointer(s), Contexts: contexts})
}

// heavy has a chunk for every iteration.
var heavy = abi.Task{Rank: 1, Lanes: 1, Cost: 100 * microsecond}

func TestShortChunksAreJoined(t *testing.T) {
	const rows, rounds = 250, 20
	for _, threads := range []int{1, 3} {
		var calls atomic.Int32
		var visits [rows]atomic.Int32
		s := &script{extents: [3]int64{rows}, chunk: func(_ *frame, w *abi.Worker) int32 {
			for i := w.Lo[0]; i < w.Hi[0]; i++ {
				visits[i].Add(1)
			}
			calls.Add(1)
			return abi.Done
		}}
		task, p := abi.Task{Rank: 1, Lanes: 1, Cost: 10 * microsecond, Uneven: true}, NewPool(threads)
		for range rounds {
			if err := s.run(p, task); err != nil {
				t.Fatal(err)
			}
		}
		for i := range visits {
			if got := visits[i].Load(); got != rounds {
				t.Fatalf("%d threads: iteration %d ran %d times", threads, i, got)
			}
		}
		if g := chunks(&task, box{hi: s.extents}); int(calls.Load()) >= rounds*g.count() {
			t.Errorf("%d threads: each of %d chunks had a call", threads, g.count())
		}
	}
}

func TestConcurrentLaunchesVisitEveryIterationOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 7} {
		p := NewPool(threads)
		var wg sync.WaitGroup
		for launch := range int64(2 * maxOffers) {
			wg.Go(func() {
				n := [3]int64{1 + launch%5, 1 + launch%3, 1 + 7*launch}
				visits := make([]atomic.Int32, n[0]*n[1]*n[2])
				s := &script{extents: n, chunk: func(f *frame, w *abi.Worker) int32 {
					if uintptr(unsafe.Pointer(f))%abi.Align != 0 || uintptr(unsafe.Pointer(w))%abi.Align != 0 {
						t.Error("misaligned")
					}
					for i := w.Lo[0]; i < w.Hi[0]; i++ {
						for j := w.Lo[1]; j < w.Hi[1]; j++ {
							for k := w.Lo[2]; k < w.Hi[2]; k++ {
								visits[(i*n[1]+j)*n[2]+k].Add(1)
							}
						}
					}
					return abi.Done
				}}
				const rounds = 10
				for range rounds {
					if err := s.run(p, abi.Task{Rank: 3, Lanes: 4, Cost: microsecond, Uneven: launch%2 == 0}); err != nil {
						t.Error(err)
					}
				}
				for i := range visits {
					if got := visits[i].Load(); got != rounds {
						t.Errorf("%d threads, range %v: iteration %d ran %d times", threads, n, i, got)
						return
					}
				}
			})
		}
		wg.Wait()
		for p.live.Load() != 0 { // a helper that never ends times the test out
			time.Sleep(time.Millisecond)
		}
	}
}

func TestEveryThreadTakesPart(t *testing.T) {
	const threads = 5
	p := NewPool(threads)
	for range 50 {
		var arrived sync.WaitGroup
		arrived.Add(threads)
		s := &script{extents: [3]int64{threads}, chunk: func(*frame, *abi.Worker) int32 {
			arrived.Done()
			arrived.Wait()
			return abi.Done
		}}
		if err := s.run(p, heavy); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReductionsDoNotDependOnThreads(t *testing.T) {
	reducing := abi.Task{Rank: 1, Lanes: 8, Cost: 1000, Reductions: []abi.Reduction{
		{Combiner: abi.Combiner{Op: abi.FAdd, Bytes: 4}, Offset: int64(unsafe.Offsetof(frame{}.sum))},
		{Combiner: abi.Combiner{Op: abi.SMin, Bytes: 8}, Offset: int64(unsafe.Offsetof(frame{}.least))},
	}}
	for _, n := range []int64{10, 500_000} {
		var sums []float32
		for _, threads := range []int{1, 2, 3, 16} {
			s := &script{
				extents: [3]int64{n},
				before:  func(f *frame) { f.sum, f.least = 100, 0 },
				chunk: func(_ *frame, w *abi.Worker) int32 {
					var sum float32
					for i := w.Lo[0]; i < w.Hi[0]; i++ {
						sum += 1 / float32(i+1)
					}
					*at[[2]int64](&w.Partials) = [2]int64{int64(math.Float32bits(sum)), -w.Hi[0]}
					return abi.Done
				},
				after: func(f *frame) {
					if sums = append(sums, f.sum); f.least != -n {
						t.Errorf("least is %d, want %d", f.least, -n)
					}
				},
			}
			if err := s.run(NewPool(threads), reducing); err != nil {
				t.Fatal(err)
			}
		}
		want := 100 + math.Log(float64(n)+0.5) + 0.5772 // the harmonic series
		for _, sum := range sums {
			if sum != sums[0] || math.Abs(float64(sum)-want) > 0.01 {
				t.Errorf("n=%d: sums %v, want all equal and near %v", n, sums, want)
				break
			}
		}
	}
}

func TestAFaultOrCancellationStopsAGiganticRange(t *testing.T) {
	p := NewPool(4)
	for _, cancelling := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		var started, running atomic.Int32
		s := &script{
			extents: [3]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64},
			after:   func(*frame) { t.Error("the serial function resumed") },
			chunk: func(_ *frame, w *abi.Worker) int32 {
				running.Add(1)
				defer running.Add(-1)
				runtime.Gosched()
				if started.Add(1) != 3*maxChunks/2 {
					return abi.Done
				}
				if cancelling {
					cancel()
					return abi.Done
				}
				w.Site, w.Operands[0] = 0, 7
				return abi.Faulted
			},
		}
		err := s.run(p, abi.Task{Rank: 3, Lanes: 8, Cost: 1000}, t.Context(), ctx)
		cancel()
		if fault, _ := errors.AsType[*device.Fault](err); cancelling && err != context.Canceled || !cancelling && (fault == nil || err.Error() != "bad 7") {
			t.Errorf("cancelling: %v, error: %v", cancelling, err)
		}
		if running.Load() != 0 {
			t.Error("chunks outlived the launch")
		}
	}
	s := &script{extents: [3]int64{100}, chunk: func(*frame, *abi.Worker) int32 { return abi.Done }}
	if err := s.run(p, heavy); err != nil {
		t.Errorf("the next launch: %v", err)
	}
}

func TestAnUnknownSiteIsAnError(t *testing.T) {
	s := &script{extents: [3]int64{1}, chunk: func(_ *frame, w *abi.Worker) int32 {
		w.Site = 99
		return abi.Faulted
	}}
	if err := s.run(NewPool(1), heavy); err == nil || errors.As(err, new(*device.Fault)) {
		t.Errorf("got %v", err)
	}
}

func TestShortTasksOfASweepAreShared(t *testing.T) {
	light := abi.Task{Rank: 2, Lanes: 4, Cost: 1000}
	summing := light
	summing.Reductions = []abi.Reduction{{Combiner: abi.Combiner{Op: abi.FAdd, Bytes: 4}, Offset: int64(unsafe.Offsetof(frame{}.sum))}}
	for _, c := range []struct {
		task    abi.Task
		extents [3]int64
		want    int64
	}{{light, [3]int64{101, 100}, 3}, {light, [3]int64{3, 3001}, 3}, {light, [3]int64{10, 100}, 1}, {summing, [3]int64{101, 100}, 1}} {
		const rounds = 40
		var chunks, iterations atomic.Int64
		var counts []int64
		s := &script{extents: c.extents, rounds: rounds, chunk: func(_ *frame, w *abi.Worker) int32 {
			chunks.Add(1)
			iterations.Add((w.Hi[0] - w.Lo[0]) * (w.Hi[1] - w.Lo[1]))
			return abi.Done
		}}
		s.before = func(*frame) { counts = append(counts, chunks.Swap(0)) }
		p := NewPool(3)
		p.spin = 50 * time.Millisecond // so that a busy machine does not end the sweep
		if err := s.run(p, c.task); err != nil {
			t.Fatal(err)
		}
		if counts[1] != 1 || slices.Max(counts) != c.want || iterations.Load() != rounds*c.extents[0]*c.extents[1] {
			t.Errorf("range %v: %d iterations in chunks of %v, want one chunk at first and then %d", c.extents, iterations.Load(), counts[1:], c.want)
		}
	}
}

func TestUnevenTasksOfASweepAreCutByTheirLastTime(t *testing.T) {
	for _, c := range []struct {
		cost        float64
		lanes, want int
	}{{0, 1, 64}, {microsecond / 100, 1, 4}, {microsecond / 4, 1, 24}, {microsecond, 1, 64}, {microsecond / 100, 8, 64}} {
		l := newLaunch()
		l.pool, l.kernel, l.frame = &Pool{threads: 2, spin: time.Hour}, &Kernel{}, &abi.Frame{Extents: [3]int64{1024}}
		l.tasks, l.sweep.costs = []abi.Task{{Rank: 1, Lanes: c.lanes, Cost: 1000, Uneven: true}}, []float64{c.cost}
		if got, _ := l.recut(l.next(abi.FirstTask, nil)); got != c.want {
			t.Errorf("after iterations of %v ps: %d chunks, want %d", c.cost, got, c.want)
		}
	}
}

func TestASweepRestsWhileSharingIsSlower(t *testing.T) {
	const rounds = 1000
	for alone, want := range map[float64]int{math.MaxFloat64: rounds - 3, 1: rounds - 3 - rest/(10*microsecond)} {
		l, shared := newLaunch(), 0
		l.pool, l.kernel, l.frame = &Pool{threads: 2, spin: time.Hour}, &Kernel{}, &abi.Frame{Extents: [3]int64{1000}}
		l.tasks = []abi.Task{{Rank: 1, Lanes: 1, Cost: 10_000}}
		for round := range rounds {
			l.resume()
			l.sweep.costs = []float64{alone}
			chunks, threads := l.recut(l.next(abi.FirstTask, nil))
			if shared += threads - 1; chunks != min(1+round/3, 2) {
				t.Fatalf("at %v ps alone, round %d has %d chunks: timing must not change them", alone, round, chunks)
			}
			l.sweep.began -= time.Millisecond
			l.noteEnd(2)
		}
		if shared != want {
			t.Errorf("at %v ps alone, %d rounds were shared, want %d", alone, shared, want)
		}
	}
}
