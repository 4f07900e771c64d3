// Package tape runs the kernels that package autodiff derives: it is the Targets of reverse and forward mode.
//
// A tape runs each launch as it is, and saves beforehand what the reverse kernel will read. That
// kernel later runs on those copies, so the user's memory is never turned back.
package tape

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/run/layout"
	"github.com/kiln/kiln/internal/run/resident"
)

// Options are those of a Tape.
type Options struct {
	Checkpoints bool
	Limit       int64 // in bytes; zero for none
}

// Tape is an engine.Interceptor that records launches. It is safe for concurrent use, and runs them one at a time.
type Tape struct {
	options  Options
	contexts []context.Context
	// idle tells that it only runs what it is given, as a gradient check needs.
	idle bool

	lock sync.Mutex
	// busy is set while the tape calls the user's code, which must not call it.
	busy  atomic.Bool
	chain layout.Chain
	store
	recording
	// log is kept from one recording to the next, which is likely to need as much.
	log    Log
	wanted int64
}

type recording struct {
	units   map[*layout.Storage]*unit
	ordered []*unit                    // as they were first recorded
	names   map[*layout.Storage]string // of the fields and nodes that were reached
	steps   []*step
	// erasures are those that the next step will take.
	erasures []erasure
	schedule
	exposed exposedUnits
	// copies has the last whole copy of each block, and windows the cost of those that were taken of it since.
	copies  map[memoryKey][]byte
	windows map[memoryKey]int
	scratch [][]uint64
	alive   map[unsafe.Pointer]bool
	// retried tells that Backward has come by a retry.
	retried bool
	failed  error
}

// step is a launch, or what a custom gradient stands for.
type step struct {
	kernel string
	number int
	uses   []use
	// matters tells that what it writes has a gradient. Backward sets it only for steps before a retry.
	matters bool
	// erasures are what was overwritten since the step before.
	erasures []erasure
	back     *capture
	gradient func() error
	// reads has the units that going back reads, and saved their versions from before the step.
	reads []use
	saved []*version

	// With checkpoints, saved is filled by running the steps again from the inputs.
	again  *capture // nil if that cannot be done
	inputs []input
}

// New returns an empty Tape over a Target.
func New(over engine.Target, options Options) *Tape {
	t := &Tape{options: options, contexts: engine.ContextsOf(over), store: store{limit: options.Limit}}
	t.log.Wanted = &t.wanted
	t.empty()
	return t
}

func (t *Tape) empty() {
	t.chain.End()
	for _, u := range t.ordered {
		t.forget(&u.history)
	}
	t.recording = recording{
		units: map[*layout.Storage]*unit{}, names: map[*layout.Storage]string{}, exposed: exposedUnits{},
		copies: map[memoryKey][]byte{}, windows: map[memoryKey]int{}, alive: map[unsafe.Pointer]bool{},
	}
	t.reset()
}

// Reset drops the recording.
func (t *Tape) Reset() error {
	return t.locked(func() error {
		t.empty()
		return nil
	})
}

// Stats returns the number of steps, the memory that the tape holds, and the most that it has held.
func (t *Tape) Stats() (steps int, bytes, peak int64) {
	if !t.busy.Load() {
		t.lock.Lock()
		defer t.lock.Unlock()
	}
	return len(t.steps), t.bytes, t.peak
}

var errBusy = errors.New("kiln: a tape cannot be used while one of its custom steps or gradients runs; launch on the Target that it is given")

// locked runs part of the tape's work, and makes an error of running out of memory or of losing a device.
func (t *Tape) locked(work func() error) (err error) {
	if t.busy.Load() {
		return errBusy
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.withinLimit(work)
}

func (t *Tape) withinLimit(work func() error) (err error) {
	defer resident.Catch(&err)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case overLimit:
			advice := "give it kiln.Checkpointing(), or a higher kiln.TapeLimit"
			if t.options.Checkpoints {
				advice = "it has checkpointing already, so give it a higher kiln.TapeLimit"
			}
			err = fmt.Errorf("kiln: the tape is full: %w; %s", cause, advice)
		default:
			panic(cause)
		}
	}()
	return work()
}

// record is locked for work that adds to the tape. After it has failed, Backward will.
func (t *Tape) record(work func() error) error {
	return t.locked(func() error {
		if t.failed != nil {
			return fmt.Errorf("kiln: the tape records nothing more until Backward or Reset has emptied it, since this failed: %w", t.failed)
		}
		t.failed = errors.New("a step panicked")
		t.failed = t.withinLimit(work)
		return t.failed
	})
}

// Launch runs and records a call.
func (t *Tape) Launch(c *engine.Call) error {
	if t.idle {
		return c.Next()
	}
	return t.record(func() error {
		found, err := surveyLaunch(c)
		if err != nil {
			return err
		}
		if found.large {
			found.refine()
		}
		s := &step{kernel: c.Name()}
		if err := t.meet(s, &found); err != nil {
			return err
		}
		form, err := t.reverseForm(&found)
		if err != nil {
			return err
		}
		if s.back, err = t.capture(&found, form); err != nil {
			return err
		}
		if s.reads = s.back.uses; t.options.Checkpoints {
			if s.again, err = t.capture(&found, metadata.Replay); err != nil {
				return err
			}
			if s.again.notes.Unrepeatable || s.back.notes.Unrepeatable {
				s.again = nil
			}
		}
		return t.add(s, c.Next)
	})
}

// admit refuses a call that no derivative can be taken of.
func admit(c *engine.Call) error {
	derives := func(i engine.Interceptor) bool {
		switch i.(type) {
		case *Tape, Forward:
			return true
		}
		return false
	}
	switch {
	case c.RunsAsGo():
		return fmt.Errorf("kiln: kernel %s: derivatives need machine code, and the Program runs kernels as Go: %w", c.Name(), errors.ErrUnsupported)
	case c.Deferred():
		return fmt.Errorf("kiln: kernel %s: a Tape or ForwardMode must see what each launch leaves, so it cannot wrap a Stream, a Graph or the Target of Precompile; let a Stream or a Graph wrap it instead", c.Name())
	case slices.ContainsFunc(c.Interceptors(), derives):
		return fmt.Errorf("kiln: kernel %s: there are no derivatives of derivatives, so a Tape or ForwardMode cannot wrap another: %w", c.Name(), errors.ErrUnsupported)
	}
	return nil
}

// add saves what a step needs, and runs it.
func (t *Tape) add(s *step, run func() error) error {
	s.number, s.erasures, t.erasures = len(t.steps), t.erasures, nil
	if t.options.Checkpoints {
		t.plan(s)
	} else {
		for _, u := range s.reads {
			s.saved = append(s.saved, t.save(&u.history, u))
		}
	}
	t.steps = append(t.steps, s)
	for _, u := range s.uses {
		u.watch.Running.Store(true)
	}
	err := runTrading(s.uses, run)
	for _, u := range s.uses {
		t.ran(u, s.again != nil)
	}
	return err
}

// runTrading spares the copies of the fields that a step overwrites. If it fails, they get their old contents back.
func runTrading(uses []use, run func() error) error {
	succeeded := false
	for _, u := range uses {
		if !u.overwritesAll() {
			continue
		}
		u.storage.WillWriteFor(u.watch) // other tapes may be owed the same bytes
		if old := u.promise.trade(); old != nil {
			defer func() {
				if !succeeded && !u.storage.Destroyed {
					copyFlat(u.storage, old)
				}
			}()
		}
	}
	err := run()
	succeeded = err == nil
	return err
}

// Custom runs a step that is not differentiated, and records the function that stands for its derivative.
func (t *Tape) Custom(fields []*layout.Storage, run, gradient func() error) error {
	if t.idle {
		return run()
	}
	return t.record(func() error {
		var found survey
		for i, f := range fields {
			if err := f.Differentiable(); err != nil {
				return fmt.Errorf("kiln: field %d of a custom step cannot be differentiated: %w", i, err)
			}
			found.fields = append(found.fields, reached{Place: &footprint.Place{Name: fmt.Sprint("field ", i), Reads: true, Writes: true}, field: f.Live()})
		}
		s := &step{kernel: "custom step", gradient: gradient}
		if err := t.meet(s, &found); err != nil {
			return err
		}
		s.reads = s.uses
		return t.add(s, func() error { return t.callUser(run) })
	})
}

func (t *Tape) callUser(f func() error) error {
	t.busy.Store(true)
	defer t.busy.Store(false)
	return f()
}

// Stop makes what fields hold now a constant.
func (t *Tape) Stop(fields []*layout.Storage) error {
	return t.record(func() error {
		for _, f := range fields {
			if t.chain.Stop(f); t.units[f.Unit()] != nil {
				t.erasures = append(t.erasures, erasure{field: f, changes: layout.Everything()})
			}
		}
		return nil
	})
}
