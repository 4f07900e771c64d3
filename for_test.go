package kiln_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kiln/kiln"
)

// panicOf returns the value that f panics with, or nil.
func panicOf(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func TestForVisitsEveryIndexOnce(t *testing.T) {
	for _, n := range [][3]int{{1, 1, 1}, {1, 1, 1000}, {1000, 1, 1}, {3, 5, 7}, {2, 131, 3}, {67, 2, 65}} {
		visits := make([]int, n[0]*n[1]*n[2])
		kiln.For(len(visits), func(i int) { visits[i]++ })
		kiln.For2(n[0], n[1]*n[2], func(i, j int) { visits[i*n[1]*n[2]+j]++ })
		kiln.For3(n[0], n[1], n[2], func(i, j, k int) { visits[(i*n[1]+j)*n[2]+k]++ })
		kiln.For(n[0], func(i int) {
			kiln.For(n[1], func(j int) {
				kiln.For(n[2], func(k int) { visits[(i*n[1]+j)*n[2]+k]++ })
			})
		})
		if slices.Min(visits) != 4 || slices.Max(visits) != 4 {
			t.Errorf("range %v: %d to %d visits in 4 loops", n, slices.Min(visits), slices.Max(visits))
		}
	}
}

func TestForSkipsEmptyRanges(t *testing.T) {
	for _, n := range []int{0, -1, math.MinInt} {
		kiln.For(n, func(int) { t.Error("For ran") })
		kiln.For2(n, n, func(_, _ int) { t.Error("For2 ran") })
		kiln.For3(math.MaxInt, math.MaxInt, n, func(_, _, _ int) { t.Error("For3 ran") })
	}
}

func TestForRunsARangeWhoseSizeOverflows(t *testing.T) {
	const n = math.MaxInt/2 + 1 // its square wraps to zero
	if got := panicOf(func() { kiln.For2(n, n, func(_, _ int) { panic("ran") }) }); got != "ran" {
		t.Errorf("got %v", got)
	}
}

func TestForPassesOnAPanic(t *testing.T) {
	want := errors.New("mine")
	for _, at := range []int{0, 1, 99} { // on the caller's goroutine, on a helper's, and on either
		var running atomic.Int32
		got := panicOf(func() {
			kiln.For(at+2, func(i int) {
				running.Add(1)
				defer running.Add(-1)
				kiln.For(2, func(j int) {
					if runtime.Gosched(); i == at && j == 1 {
						panic(want)
					}
				})
			})
		})
		if got != want || running.Load() != 0 {
			t.Errorf("iteration %d: recovered %v with %d iterations running", at, got, running.Load())
		}
	}
}

func TestForPassesOnGoexit(t *testing.T) {
	var wg sync.WaitGroup
	wg.Go(func() {
		kiln.For(2, func(i int) {
			if i == 1 {
				runtime.Goexit()
			}
		})
		t.Error("For returned")
	})
	wg.Wait()
}
