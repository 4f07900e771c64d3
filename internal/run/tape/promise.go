package tape

import (
	"sync"

	"github.com/kiln/kiln/internal/run/layout"
)

// promise is a copy of a flat field that is put off until something is about to write to the
// field. Inputs and parameters mostly stay as they are until Backward, and are then never copied.
// The memory is set aside at once, so keeping a promise cannot fail. A nil promise owes nothing.
type promise struct {
	lock sync.Mutex
	// twin is nil while nothing is owed.
	twin, field *layout.Storage
}

// make must follow keep.
func (p *promise) make(twin, field *layout.Storage) *promise {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.twin, p.field = twin, field
	return p
}

// keep makes the copy, if one is owed.
func (p *promise) keep() {
	if p == nil {
		return
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.twin != nil && !p.field.Destroyed {
		copyFlat(p.twin, p.field)
	}
	p.twin = nil
}

// trade gives the twin that is owed a copy the field's own memory, for a launch that is about to overwrite all of that. It returns the twin, or nil.
func (p *promise) trade() (twin *layout.Storage) {
	if p == nil {
		return nil
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.twin != nil && p.field.Trade(p.twin) {
		twin, p.twin = p.twin, nil
	}
	return twin
}

// hold reports whether a twin is still owed its contents. If so, it leaves the promise locked.
func (p *promise) hold(twin *layout.Storage) bool {
	if p == nil {
		return false
	}
	if p.lock.Lock(); p.twin != twin {
		p.lock.Unlock()
		return false
	}
	return true
}

func (p *promise) cancel(twin *layout.Storage) {
	if p.hold(twin) {
		p.twin = nil
		p.lock.Unlock()
	}
}
