package cpu

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/sys"
)

const (
	// mostArena leaves addresses for a few hundred threads, whatever the setting.
	mostArena = 1 << 38
	// arenaStep is the unit of what is committed.
	arenaStep = 1 << 20
	// An arena goes back to the system when no launch has used half of its pages for arenaKept.
	arenaKept = time.Second
	// commitInterval is the longest that code waits, where the system counts memory.
	commitInterval = time.Millisecond
)

// arena is the addresses behind an abi.Arena. Each stack has a half, so that their pages never meet.
type arena struct {
	*sys.Reservation
	limit, ready int64
	refusal      error

	// touched is the greatest Peak ever, and peak that of this launch.
	touched, peak int64
	needed        time.Time
	state         *abi.Arena // nil unless a launch has it
}

// arenaStore lends arenas. Its timer runs while there are any.
type arenaStore struct {
	sync.Mutex
	all   []*arena
	timer *time.Timer
}

var arenas arenaStore

// lend gives state an empty arena.
func (s *arenaStore) lend(state *abi.Arena, limit int64) (*arena, error) {
	s.Lock()
	defer s.Unlock()
	i := slices.IndexFunc(s.all, func(a *arena) bool { return a.state == nil && a.limit == limit })
	if i < 0 {
		a, err := newArena(limit)
		if err != nil {
			return nil, fmt.Errorf("reserving scratch memory: %w", err)
		}
		i, s.all = len(s.all), append(s.all, a)
		s.schedule()
	}
	a := s.all[i]
	start := uintptr(unsafe.Pointer(unsafe.SliceData(a.Memory)))
	*state = abi.Arena{Start: start, End: start + uintptr(len(a.Memory)), Limit: limit, Ready: a.ready}
	a.state, a.peak = state, 0
	return a, nil
}

func newArena(limit int64) (*arena, error) {
	half := ceilDiv(limit, arenaStep) * arenaStep
	r, err := sys.Reserve(int(2 * half))
	if err != nil {
		return nil, err
	}
	a := &arena{Reservation: r, limit: limit, needed: time.Now()}
	if !r.Rationed {
		a.ready = half
	} else if err := a.commit(arenaStep); err != nil {
		r.Free()
		return nil, err
	}
	return a, nil
}

// commit makes room for so many bytes in either stack.
func (a *arena) commit(bytes int64) error {
	size := len(a.Memory)
	ready := min(int(ceilDiv(bytes, arenaStep)*arenaStep), size/2)
	if err := a.Commit(0, ready); err != nil {
		return err
	}
	if err := a.Commit(size-ready, size-int(a.ready)); err != nil {
		return err
	}
	a.ready = int64(ready)
	return nil
}

// takeBack ends a loan, and tells if the system has refused memory during it.
func (s *arenaStore) takeBack(a *arena) error {
	s.Lock()
	defer s.Unlock()
	a.peak, a.state = max(a.peak, a.state.Peak), nil
	now := time.Now()
	if a.touched = max(a.touched, a.peak); a.touched <= max(2*a.peak, arenaStep) {
		a.needed = now
	}
	if a.refusal != nil || now.Sub(a.needed) > arenaKept {
		s.free(a)
	}
	return a.refusal
}

func (s *arenaStore) free(a *arena) {
	a.Free()
	s.all = slices.DeleteFunc(s.all, func(other *arena) bool { return other == a })
}

func (s *arenaStore) schedule() {
	wait := arenaKept
	if slices.ContainsFunc(s.all, func(a *arena) bool { return a.Rationed }) {
		wait = commitInterval
	}
	if s.timer == nil {
		s.timer = time.AfterFunc(wait, s.tend)
	} else if len(s.all) > 0 {
		s.timer.Reset(wait)
	}
}

// tend frees the arenas that have long been idle, and commits what running code waits for.
func (s *arenaStore) tend() {
	s.Lock()
	defer s.Unlock()
	for _, a := range slices.Backward(s.all) {
		if a.state != nil {
			a.grow()
		} else if time.Since(a.needed) > arenaKept {
			s.free(a)
		}
	}
	s.schedule()
}

func (a *arena) grow() {
	wanted := atomic.LoadInt64(&a.state.Peak)
	if wanted <= a.ready || a.refusal != nil {
		return
	}
	if a.refusal = a.commit(wanted + wanted/2); a.refusal != nil {
		atomic.StoreInt64(&a.state.Ready, -1)
	} else {
		atomic.StoreInt64(&a.state.Ready, a.ready)
	}
}

func (l *launch) hasArenas() bool { return l.kernel.Plan.Arena || l.kernel.Plan.Stack }

// lendArenas gives the first seats theirs, and tells the helpers' what the serial function holds.
func (l *launch) lendArenas(seats int) (err error) {
	limit := min(cmp.Or(l.ScratchBytes, abi.DefaultArenaLimit), mostArena)
	for k, wanted := range [...]bool{l.kernel.Plan.Arena, l.kernel.Plan.Stack} {
		for i := 0; wanted && i < seats; i++ {
			s := l.seats[i]
			if s.arenas[k] == nil {
				s.prepare(l)
				state := unsafe.Add(unsafe.Pointer(s.worker), [...]int{abi.ArenaOffset, abi.StackOffset}[k])
				if s.arenas[k], err = arenas.lend((*abi.Arena)(state), limit+int64(k)*abi.StackMargin); err != nil {
					return err
				}
			}
			if a, serial := s.arenas[k], l.seats[0].arenas[k].state; i > 0 {
				a.state.Held = serial.Used[0] + serial.Used[1]
				a.peak = max(a.peak, atomic.SwapInt64(&a.state.Peak, 0)) // below it, code does not look at the limit
			}
		}
	}
	return nil
}

// driveInArenas is drive for a kernel that has some.
func (l *launch) driveInArenas() error {
	err := l.lendArenas(1)
	if err == nil {
		err = l.drive()
	}
	for _, s := range l.seats {
		for _, a := range s.arenas {
			if a == nil {
				continue
			}
			if refusal := arenas.takeBack(a); refusal != nil && err != nil {
				err = fmt.Errorf("the system refuses more scratch memory: %w", refusal)
			}
		}
		clear(s.arenas[:])
	}
	return err
}
