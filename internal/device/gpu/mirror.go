package gpu

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"weak"

	"github.com/kiln/kiln/internal/layout"
	"github.com/kiln/kiln/internal/resident"
)

// mirror is the resident.Copy of a field's cells on a device. It does not keep the field alive.
type mirror struct {
	device  *Device
	memory  weak.Pointer[resident.Memory]
	cleanup runtime.Cleanup

	buffer  Buffer
	cells   []byte // on the host
	current bool
}

// loan is a mirror that some launches use.
type loan struct {
	memory  *resident.Memory
	mirror  *mirror
	storage *layout.Storage
	writes  bool
}

func (l loan) lend() error {
	return l.memory.Lend(l.mirror, l.writes, func() error { return l.mirror.update(l.storage) })
}

// mirrorOf returns the device's mirror of some memory, which may hold nothing yet.
func (d *Device) mirrorOf(memory *resident.Memory) *mirror {
	isOwn := func(c resident.Copy) bool {
		m, ok := c.(*mirror)
		return ok && m.device == d
	}
	return memory.Copy(isOwn, func() resident.Copy {
		m := &mirror{device: d, memory: weak.Make(memory)}
		d.mirrorLock.Lock()
		defer d.mirrorLock.Unlock()
		m.cleanup, d.mirrors[m] = runtime.AddCleanup(memory, (*mirror).Free, m), struct{}{}
		return m
	}).(*mirror)
}

func (m *mirror) address() uint64 {
	if m.buffer == nil {
		return 0
	}
	return m.buffer.Address()
}

func (m *mirror) update(s *layout.Storage) (err error) {
	if m.current || len(s.Data) == 0 {
		return nil
	}
	d, size := m.device, int64(len(s.Data))
	if m.cells = s.Data; m.buffer == nil {
		if m.buffer, err = d.allocate(d.driver.Alloc, size); err != nil {
			return err
		}
	}
	err = d.transfer.upload(m.buffer, 0, size, func(chunk []byte, at int64) { copy(chunk, m.cells[at:]) })
	m.current = err == nil
	return err
}

func (m *mirror) Download() error {
	err := m.device.transfer.download(m.buffer, 0, int64(len(m.cells)), func(chunk []byte, at int64) { copy(m.cells[at:], chunk) })
	if err != nil {
		return fmt.Errorf("kiln: bringing a field home: %w", err)
	}
	return nil
}

func (m *mirror) Invalidate() { m.current = false }

// Free may be called again, and by the garbage collector.
func (m *mirror) Free() {
	d := m.device
	d.mirrorLock.Lock()
	defer d.mirrorLock.Unlock()
	m.cleanup.Stop()
	delete(d.mirrors, m)
	if m.buffer != nil {
		m.buffer.Free()
	}
	m.buffer, m.cells, m.current = nil, nil, false
}

func (d *Device) allMirrors() []*mirror {
	d.mirrorLock.Lock()
	defer d.mirrorLock.Unlock()
	return slices.Collect(maps.Keys(d.mirrors))
}

// freeDeadMirrors does at once what the cleanups of collected fields would do soon.
func (d *Device) freeDeadMirrors() {
	for _, m := range d.allMirrors() {
		if m.memory.Value() == nil {
			m.Free()
		}
	}
}

func (d *Device) recallMirrors() error {
	var first error
	for _, m := range d.allMirrors() {
		if memory := m.memory.Value(); memory == nil {
			m.Free()
		} else if err := memory.Recall(m); first == nil {
			first = err
		}
	}
	return first
}
