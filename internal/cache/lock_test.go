package cache

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestLockExcludes(t *testing.T) {
	first := open(t, Config{LockWait: time.Hour})
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		c := first.again(t)
		group.Go(func() {
			for range 50 {
				unlock := c.Lock(t.Context(), Key{})
				if holders.Add(1) != 1 {
					t.Error("two hold one lock")
				}
				time.Sleep(50 * time.Microsecond)
				holders.Add(-1)
				unlock()
			}
			c.wantWarning(t, "")
		})
	}
	group.Wait()
	if left, err := os.ReadDir(first.workFolder()); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestLockStopsWaiting(t *testing.T) {
	holder := open(t, Config{LockWait: time.Hour})
	key := numberedKey(0)
	defer holder.Lock(t.Context(), key)()

	impatient := open(t, Config{Dir: holder.Dir(), LockWait: time.Millisecond})
	impatient.Lock(t.Context(), key)()
	impatient.wantWarning(t, "another process has been compiling")

	c := holder.again(t)
	c.Lock(t.Context(), numberedKey(1))()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c.Lock(ctx, key)()

	// The holder never lets go, but the entry turns up.
	done := make(chan struct{})
	go func() {
		c.Lock(t.Context(), key)()
		close(done)
	}()
	for waiting := true; waiting; {
		holder.Put(numbered(0, 1))
		select {
		case <-done:
			waiting = false
		case <-time.After(20 * time.Millisecond):
		}
	}
	c.wantWarning(t, "")
}
