// Package device is what a launch needs of the place where code runs.
package device

import (
	"cmp"
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/run/profile/label"
	"github.com/kiln/kiln/internal/target"
)

// Device loads code. It and its kernels are safe for concurrent use.
type Device interface {
	// Target is what code must be compiled for.
	Target() target.Target
	Load(code *Code) (Kernel, error)
	// Close is called once all kernels are closed.
	Close() error
}

// Code is a compiled kernel.
type Code struct {
	Object []byte
	Plan   abi.Plan
	// Symbols names the serial function, and then each task.
	Symbols   []string
	Sites     []abi.Site
	Footprint *footprint.Map
}

// Kernel is code that is ready to run.
type Kernel interface {
	// Run runs the kernel to its end, after which nothing touches the
	// arguments any more. Where Go would panic, the error is a *Fault.
	Run(l *Launch) error
	Close() error
}

// Batcher is a Device on which many launches at once cost much less than one after another.
type Batcher interface {
	// RunAll runs steps in order, up to the first that fails, and returns how many succeeded.
	// The host's memory is read before the first and written after the last.
	RunAll(steps []Step) (done int, err error)
}

// Step is a launch for a Batcher, of a kernel that it has loaded.
type Step struct {
	Kernel Kernel
	Launch *Launch
	// Trace, unless nil, belongs to this one launch, which is run again and again.
	Trace *Trace
}

// Trace is the tasks that a launch ran last time. A device can submit them all at once, on the guess that it will again.
type Trace struct{ Tasks []int32 }

// Launch is one run of a kernel.
type Launch struct {
	// Args is the struct of arguments and results, on the heap.
	Args unsafe.Pointer
	// Vars has the address of each package variable.
	Vars     []unsafe.Pointer
	Contexts []context.Context
	// Timer is nil unless the launch is profiled.
	Timer Timer
	// Labels is for the goroutines that help, so that CPU profiles name the kernel.
	Labels label.Set
	// ScratchBytes is the limit of each thread's arena, or zero for the device's default.
	ScratchBytes int64
}

// Timer is told how long each run of a task took, and then the whole launch, by the device's own clock.
type Timer interface {
	Task(task int, start time.Time, length time.Duration)
	Done(start time.Time, length time.Duration)
}

// Fault is the error of a kernel that stopped where Go would panic.
type Fault struct {
	Site     *abi.Site
	Operands [2]int64
}

func (f *Fault) Error() string { return f.Site.Message(f.Operands) }

// FaultAt returns the error of code that has stopped at a site.
func (l *Launch) FaultAt(sites []abi.Site, site int64, operands [2]int64) error {
	switch {
	case site == abi.Stopped:
		return cmp.Or(Cancelled(l.Contexts), context.Canceled) // or else another chunk has failed, whose error counts
	case site < 0 || site >= int64(len(sites)):
		return fmt.Errorf("compiler bug: code stopped at site %d of %d", site, len(sites))
	}
	return &Fault{Site: &sites[site], Operands: operands}
}

// Cancelled returns the error of the first context that is done, or nil.
func Cancelled(contexts []context.Context) error {
	for _, ctx := range contexts {
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Await receives from ready, or returns the error of a context that ends first.
func Await(ready <-chan struct{}, contexts []context.Context) error {
	select {
	case <-ready:
		return nil
	default:
	}
	cancelled := make(chan error, len(contexts))
	for _, ctx := range contexts {
		defer context.AfterFunc(ctx, func() { cancelled <- ctx.Err() })()
	}
	select {
	case <-ready:
		return nil
	case err := <-cancelled:
		return err
	}
}
