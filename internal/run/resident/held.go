package resident

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"weak"
)

// A slice of a field's cells must show what a device writes, and its own writes must reach the device. So while the host
// holds one, the cells stay at home, and each launch copies them. Only the garbage collector knows when the last such
// slice is gone, and it can tell only if kiln's own pointer is out of its sight meanwhile.

// holding is the part of a Memory that knows of those slices.
type holding struct {
	hold atomic.Uint32
	// cells is the only pointer of kiln's to them that the collector sees. While it is nil, a finalizer keeps them.
	cells atomic.Pointer[byte]
	// copied counts the bytes that launches have copied while held, and asked is that count when a collection last found a slice.
	copied, asked atomic.Int64
}

// The values of hold.
const (
	free = iota
	held
	inDoubt // during Reclaim, which has the Memory locked
)

// Owning returns the Memory of cells that are an allocation of their own, and keeps them alive.
func Owning(cells []byte) *Memory {
	m := new(Memory)
	if len(cells) > 0 {
		m.cells.Store(&cells[0])
	}
	return m
}

// Trade exchanges the cells that two Memories keep alive, and reports whether it could: no slice or device may have either's.
func (m *Memory) Trade(other *Memory) bool {
	for _, each := range []*Memory{m, other} {
		if !each.lock.TryLock() {
			return false
		}
		defer each.lock.Unlock()
		if len(each.copies) > 0 || !each.Writable() || each.Held() || each.cells.Load() == nil {
			return false
		}
	}
	m.cells.Store(other.cells.Swap(m.cells.Load()))
	return true
}

// Hold tells that the host has a slice of the cells. The caller must have it already, and call Write afterwards.
func (m *Memory) Hold() {
	if m != nil && m.hold.Load() != held {
		m.lock.Lock()
		defer m.lock.Unlock()
		m.hold.Store(held)
	}
}

// Held reports whether the host may still have a slice of the cells.
func (m *Memory) Held() bool { return m.hold.Load() != free }

const (
	// A collection takes about as long as copying collectionBytes, and scanFactor bytes for each that it scans.
	collectionBytes = 4 << 20
	scanFactor      = 16
)

// WillCopy counts bytes that a launch is about to copy since m is Held. It reports whether to call
// Reclaim first: the copies have cost as much as a collection, and as much again as before the last one.
func (m *Memory) WillCopy(bytes int) bool {
	asked := m.asked.Load()
	since := m.copied.Add(int64(bytes)) - asked
	if since < max(asked, collectionBytes) {
		return false
	}
	scanned := []metrics.Sample{{Name: "/gc/scan/total:bytes"}}
	metrics.Read(scanned)
	return since >= collectionBytes+scanFactor*int64(scanned[0].Value.Uint64())
}

// Reclaim runs a collection to learn which of some memories are no longer Held. They are in order of address, as their locks need.
func Reclaim(memories []*Memory) {
	witnesses := map[*Memory]weak.Pointer[byte]{}
	for _, m := range memories {
		m.lock.Lock()
		defer m.lock.Unlock()
		if witness, ok := m.hideCells(); ok {
			witnesses[m] = witness
		}
	}
	runtime.GC()
	for m, witness := range witnesses {
		if cells := witness.Value(); cells != nil {
			runtime.SetFinalizer(cells, nil)
			m.cells.Store(cells)
			m.hold.Store(held)
			m.asked.Store(m.copied.Load())
		} else {
			m.hold.Store(free)
			m.copied.Store(0)
			m.asked.Store(0)
		}
	}
}

// hideCells fails while the finalizer of an earlier Reclaim has yet to run. It is not inlined, so that no stack keeps the pointer.
//
//go:noinline
func (m *Memory) hideCells() (witness weak.Pointer[byte], ok bool) {
	cells := m.cells.Swap(nil)
	if cells == nil {
		return witness, false
	}
	m.hold.Store(inDoubt)
	runtime.SetFinalizer(cells, m.cells.Store)
	return weak.Make(cells), true
}
