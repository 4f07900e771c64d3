package engine

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/internal/device/cpu"
	"github.com/kiln/kiln/internal/device/cpu/loader"
)

// maxConstVariants is the most variants of one instance that a Program keeps in memory.
const maxConstVariants = 64

// variant is an instance with values for its const= parameters.
type variant struct {
	instance *instance
	constKey string

	// The outcome may be read once ready is set or done is closed. With neither
	// an error nor code, the kernel runs as Go.
	ready  atomic.Bool
	done   chan struct{}
	err    error
	code   *loader.Code
	kernel cpu.Kernel

	// Only a variant with a constKey can be evicted, and so only it counts its
	// users, of which the table is one, and notes the table's clock at its last use.
	users, used atomic.Int64
}

// retain counts one more user, unless the last has gone.
func (v *variant) retain() bool {
	if v.constKey == "" {
		return true
	}
	for {
		n := v.users.Load()
		if n == 0 {
			return false
		}
		if v.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (v *variant) release() {
	if v.constKey != "" && v.users.Add(-1) == 0 {
		_ = v.unmap() // it would only waste memory, which is no reason to fail a launch
	}
}

func (v *variant) unmap() error {
	if v.code == nil {
		return nil
	}
	return v.code.Close()
}

// table holds a Program's variants. Reading takes no lock: writers replace what they change.
type table struct {
	lock  sync.Mutex
	slots atomic.Pointer[[]atomic.Pointer[slot]] // by instance id
	clock atomic.Int64                           // counts the variants added
}

// slot holds the variants of one instance.
type slot struct {
	plain   *variant
	byConst map[string]*variant
}

// acquire returns a variant, which the caller must release. If it is new, the caller must also build it.
func (t *table) acquire(in *instance, constKey []byte) (v *variant, isNew bool) {
	if v := t.find(in, constKey); v != nil {
		return v, false
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	if v := t.find(in, constKey); v != nil {
		return v, false
	}

	v = &variant{instance: in, constKey: string(constKey), done: make(chan struct{})}
	place := t.place(in.id)
	if v.constKey == "" {
		place.Store(&slot{plain: v})
		return v, true
	}
	v.users.Store(2)
	v.used.Store(t.clock.Add(2) - 1) // less than that of any use from now on
	byConst := map[string]*variant{v.constKey: v}
	if old := place.Load(); old != nil {
		maps.Copy(byConst, old.byConst)
		if len(byConst) > maxConstVariants {
			evicted := leastRecent(old.byConst)
			delete(byConst, evicted.constKey)
			defer evicted.release()
		}
	}
	place.Store(&slot{byConst: byConst})
	return v, true
}

func (t *table) find(in *instance, constKey []byte) *variant {
	slots := t.slots.Load()
	if slots == nil || in.id >= len(*slots) {
		return nil
	}
	s := (*slots)[in.id].Load()
	switch {
	case s == nil:
		return nil
	case len(constKey) == 0:
		return s.plain
	}
	v := s.byConst[string(constKey)]
	if v == nil || !v.retain() {
		return nil
	}
	if now := t.clock.Load(); v.used.Load() != now {
		v.used.Store(now)
	}
	return v
}

// place returns where an instance's slot goes. The caller holds the lock.
func (t *table) place(id int) *atomic.Pointer[slot] {
	slots := t.slots.Load()
	if slots == nil || id >= len(*slots) {
		grown := make([]atomic.Pointer[slot], 2*id+8)
		if slots != nil {
			for i := range *slots {
				grown[i].Store((*slots)[i].Load())
			}
		}
		slots = &grown
		t.slots.Store(slots)
	}
	return &(*slots)[id]
}

func leastRecent(variants map[string]*variant) (oldest *variant) {
	for _, v := range variants {
		if oldest == nil || v.used.Load() < oldest.used.Load() ||
			v.used.Load() == oldest.used.Load() && v.constKey < oldest.constKey {
			oldest = v
		}
	}
	return oldest
}

// release unmaps all code. No launch or build may be in progress.
func (t *table) release() error {
	slots := t.slots.Swap(nil)
	if slots == nil {
		return nil
	}
	var errs []error
	for i := range *slots {
		s := (*slots)[i].Load()
		if s == nil {
			continue
		}
		if s.plain != nil {
			errs = append(errs, s.plain.unmap())
		}
		for _, v := range s.byConst {
			errs = append(errs, v.unmap())
		}
	}
	return errors.Join(errs...)
}
