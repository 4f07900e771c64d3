package layout

import (
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/kiln/kiln/internal/format/fieldspec"
)

// Watch learns what is written to a unit, for a tape or for forward mode. What the host writes is a constant, so its
// derivative must be erased. What a kernel that takes no derivatives writes may be a constant, or else is a Gap.
type Watch struct {
	// Running is set while the tape itself uses the unit.
	Running atomic.Bool
	// beforeWrite, if set, is called before anything may change a flat field, from any goroutine.
	beforeWrite atomic.Pointer[func()]
	// chain is nil in an OwnWatch.
	chain *Chain
	// judged tells that hadGrad is set, and that the Grad of a unit which is not recorded is no seed.
	judged, hadGrad atomic.Bool

	lock    sync.Mutex
	changes Changes
	ledgers []*ledger
	// recorded tells that the tape has used the unit, and computes that it or forward mode has written it.
	recorded, computes bool
	// mirror is what an exposed field held, as far as w has seen. It is wanted if mirrors is set.
	mirror  *Storage
	mirrors bool
	// opened tells that the host has had the memory in hand since the last comparison.
	opened bool
	// behind tells that the mirror may lack writes that are among the changes.
	behind bool
}

// watches is replaced to change its list. It holds the Watches weakly, so that a tape that is dropped goes away.
type watches struct {
	list []weak.Pointer[Watch]
	own  *Watch
	host streaks
}

func (ws *watches) addOwn() {
	if ws.own == nil {
		ws.own = newWatch(nil)
		ws.list = append(ws.list, weak.Make(ws.own))
	}
}

// editWatches replaces the watches of each of a unit's members.
func (s *Storage) editWatches(change func(*watches)) {
	shadowing.Lock()
	defer shadowing.Unlock()
	next := new(watches)
	if old := s.watches.Load(); old != nil {
		next.own = old.own
		next.list = slices.DeleteFunc(slices.Clone(old.list), func(w weak.Pointer[Watch]) bool { return w.Value() == nil })
	}
	if change(next); len(next.list) == 0 {
		next = nil
	}
	for _, member := range s.Members() {
		member.setWatches(next)
	}
}

// watch makes w see the writes to s's unit.
func (s *Storage) watch(w *Watch) {
	s.editWatches(func(ws *watches) { ws.list = append(ws.list, weak.Make(w)) })
}

func (s *Storage) unwatch(w *Watch) {
	s.editWatches(func(ws *watches) {
		ws.list = slices.DeleteFunc(ws.list, func(other weak.Pointer[Watch]) bool { return other.Value() == w })
	})
}

func (s *Storage) setWatches(ws *watches) {
	s.watches.Store(ws)
	s.reroute()
}

func (s *Storage) eachWatch(visit func(*Watch)) {
	if ws := s.watches.Load(); ws != nil {
		for _, pointer := range ws.list {
			if w := pointer.Value(); w != nil {
				visit(w)
			} else {
				s.editWatches(func(*watches) {}) // a tape that was dropped would keep the Shortcut shut
			}
		}
	}
}

// WillWrite must come before a write to a flat field that is not noted otherwise.
func (s *Storage) WillWrite() { s.WillWriteFor(nil) }

// WillWriteFor is WillWrite for the owner of a Watch, who need not be told.
func (s *Storage) WillWriteFor(own *Watch) {
	s.eachWatch(func(w *Watch) {
		if f := w.beforeWrite.Load(); f != nil && w != own {
			(*f)()
		}
	})
}

// note tells the Watches that the host is about to change something, and replaces the given cells if any.
func (s *Storage) note(replaced *Box, change func(*Changes)) {
	s.WillWrite()
	s.eachWatch(func(w *Watch) {
		w.lock.Lock()
		defer w.lock.Unlock()
		for _, l := range w.ledgers {
			if replaced != nil && l.gaps[0].Field == s {
				l.mend(*replaced)
			}
		}
		if w.keepsChanges(s) {
			change(&w.changes)
			w.behind = true
		}
	})
}

// keepsChanges reports whether a write to s may leave a derivative to erase, or is a seed. It needs the lock.
func (w *Watch) keepsChanges(s *Storage) bool { return w.recorded || w.computes || s.shadow }

func (s *Storage) noteTouch() { s.note(nil, func(c *Changes) { c.Touched = true }) }

func (s *Storage) noteFill() {
	whole := s.Whole()
	s.note(&whole, func(c *Changes) { c.fill(s, whole) })
}

// noteWrite takes indices from zero.
func (s *Storage) noteWrite(index fieldspec.Index) {
	cell := CellBox(index)
	s.note(&cell, func(c *Changes) { c.write(s, index) })
}

func (s *Storage) noteDeactivation(index fieldspec.Index, all bool) {
	s.note(nil, func(c *Changes) { c.edits = append(c.edits, edit{s, index, all}) })
}

// Take returns what w has seen since the last call.
func (w *Watch) Take() Changes {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.changes.settle()
	taken := w.changes
	w.changes = Changes{}
	return taken
}
