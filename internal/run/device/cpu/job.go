package cpu

import (
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/sys"
)

// job deals numbered pieces of work to the threads that take part.
//
// Jobs are reused, so a helper may hold a pointer to one that has moved on. It
// reads nothing but state until it has joined, and then serves whatever the job is now.
type job struct {
	launch *launch
	pieces int
	shares []share
	// state counts the helpers at work, and above them holds callerAsleep and the number of open seats.
	state atomic.Uint64
	wake  chan struct{}
}

const (
	callerAsleep = 1 << 31
	oneSeat      = 1 << 32
)

// share is the run of pieces that a seat has yet to do. Starting each seat on
// the same run every time keeps its data in that core's cache from launch to launch.
type share struct {
	bounds atomic.Uint64 // see pack
	_      [2*abi.Align - 8]byte
}

func pack(lo, hi int) uint64            { return uint64(lo) | uint64(hi)<<32 }
func unpack(bounds uint64) (lo, hi int) { return int(uint32(bounds)), int(bounds >> 32) }

func (j *job) init(l *launch) { j.launch, j.wake = l, make(chan struct{}, 1) }

func (j *job) deal(pieces, seats int) {
	if seats > cap(j.shares) {
		j.shares = make([]share, seats)
	}
	j.pieces, j.shares = pieces, j.shares[:seats]
	for seat := range j.shares {
		j.shares[seat].bounds.Store(pack(pieces*seat/seats, pieces*(seat+1)/seats))
	}
}

// mirror returns the piece that is as far from the end of the share that it was dealt to as this one is from the start.
func (j *job) mirror(piece int) int {
	seats := len(j.shares)
	seat := ((piece+1)*seats - 1) / j.pieces
	return j.pieces*seat/seats + j.pieces*(seat+1)/seats - 1 - piece
}

// next returns up to most pieces in a row, and half of what is left of the seat's own share at most. If nothing is,
// it steals the back half of another's.
func (j *job) next(seat, most int) (first, count int) {
	own := &j.shares[seat].bounds
	for {
		bounds := own.Load()
		lo, hi := unpack(bounds)
		if lo == hi {
			break
		}
		if count = max(1, min(most, (hi-lo)/2)); own.CompareAndSwap(bounds, pack(lo+count, hi)) {
			return lo, count
		}
	}
	for i := 1; i < len(j.shares); {
		victim := &j.shares[(seat+i)%len(j.shares)].bounds
		bounds := victim.Load()
		lo, hi := unpack(bounds)
		if lo == hi {
			i++
		} else if middle := (lo + hi) / 2; victim.CompareAndSwap(bounds, pack(lo, middle)) {
			own.Store(pack(middle+1, hi))
			return middle, 1
		}
	}
	return 0, 0
}

// open lets helpers take the seats from 1 to seats.
func (j *job) open(seats int) { j.state.Store(uint64(seats) * oneSeat) }

func (j *job) openSeats() int { return int(j.state.Load() / oneSeat) }

func (j *job) join() (seat int, ok bool) {
	for {
		state := j.state.Load()
		if state < oneSeat {
			return 0, false
		}
		if j.state.CompareAndSwap(state, state-oneSeat+1) {
			return int(state / oneSeat), true
		}
	}
}

func (j *job) leave() {
	if j.state.Add(^uint64(0)) == callerAsleep {
		j.wake <- struct{}{}
	}
}

// close withdraws the seats that nobody took, and waits for the helpers to leave.
func (j *job) close(spin time.Duration) {
	if j.state.And(oneSeat-1)%oneSeat == 0 {
		return
	}
	for start := sys.Now(); sys.Since(start) < spin; {
		if j.state.Load() == 0 {
			return
		}
	}
	if j.state.Add(callerAsleep) != callerAsleep {
		<-j.wake
	}
}
