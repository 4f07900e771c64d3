package cpu

import (
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kiln/kiln/internal/format/abi"
)

func TestARationedArenaIsCommittedAsCodeAsks(t *testing.T) {
	var old unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &old); err != nil {
		t.Fatal(err)
	}
	var store arenaStore
	var state abi.Arena
	// Any limit makes Linux count memory, as Windows always does.
	if err := unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: min(old.Cur, 16<<30), Max: old.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_DATA, &old) }()
	a, err := store.lend(&state, 64<<30)
	if err != nil || atomic.LoadInt64(&state.Ready) != arenaStep {
		t.Fatalf("%d bytes are ready, %v", state.Ready, err)
	}
	ask := func(bytes int64) (ready int64) {
		for atomic.StoreInt64(&state.Peak, bytes); 0 <= ready && ready < bytes; time.Sleep(time.Millisecond) {
			ready = atomic.LoadInt64(&state.Ready)
		}
		return ready
	}
	for _, bytes := range []int64{3 << 20, 50 << 20} {
		if ready := ask(bytes); ready < bytes || ready > 2*bytes {
			t.Fatalf("%d bytes are ready, for %d", ready, bytes)
		}
		a.Memory[bytes-1]++
		a.Memory[int64(len(a.Memory))-bytes]++
	}
	if ready := ask(32 << 30); ready >= 0 || store.takeBack(a) == nil || store.count() != 0 {
		t.Errorf("past the system's limit, %d bytes are ready, and %d arenas are kept", ready, store.count())
	}
}

func (s *arenaStore) count() int {
	s.Lock()
	defer s.Unlock()
	return len(s.all)
}

func TestAnArenaIsKeptOnlyWhileLaunchesNeedIt(t *testing.T) {
	var store arenaStore
	var state abi.Arena
	launch := func(peak int64, sinceNeeded time.Duration) (fresh bool) {
		a, err := store.lend(&state, abi.DefaultArenaLimit)
		if err != nil {
			t.Fatal(err)
		}
		first := (*byte)(unsafe.Pointer(&a.Memory[0]))
		fresh, *first = *first == 0, 1
		atomic.StoreInt64(&state.Peak, peak)
		a.needed = time.Now().Add(-sinceNeeded)
		if err := store.takeBack(a); err != nil {
			t.Fatal(err)
		}
		return fresh
	}
	if !launch(100<<20, 0) || launch(60<<20, time.Hour) || launch(8, time.Hour) || !launch(8, 0) {
		t.Error("an arena must outlast the launches that use half of it, and no others")
	}
	store.Lock()
	store.all[0].needed = time.Time{}
	store.Unlock()
	if store.tend(); store.count() != 0 {
		t.Error("an idle arena is kept")
	}
}
