// Package engine launches kernels. It keeps the variants that package
// variant finds, and runs their code on a device, or else runs the kernel as Go.
package engine

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/profile"
	"github.com/kiln/kiln/internal/run/variant"
)

// ErrClosed is the error of a launch on a closed Program.
var ErrClosed = errors.New("kiln: the Program is closed")

// Config sets up a Program. The defaults and the environment are already applied.
type Config struct {
	variant.Config
	// Device runs the kernels, unless AsGo is set. The Program closes it.
	Device device.Device
	// Fallback runs as Go the kernels for which there is no machine code to be had.
	Fallback bool
	// Unusable is why AsGo is set, unless the user asked for it.
	Unusable error
	Profile  bool
	// ScratchBytes is as in device.Launch.
	ScratchBytes int64
	// FaultError turns a fault into the error that a launch returns.
	FaultError func(Fault) error
}

// Program runs launches, and keeps the variants that they need.
type Program struct {
	config Config
	finder *variant.Finder
	*resources
	profiler *profile.Profiler // nil: off

	notice sync.Once

	// busy counts the launches and builds in progress, and holds closedBit.
	busy    atomic.Int64
	drained chan struct{}
	close   func() error
}

// resources is what a Program must give back, whether it is closed or dropped.
type resources struct {
	device   device.Device
	metadata table[*variant.Metadata]
	codes    table[device.Kernel]
	release  func() error
}

const closedBit = 1 << 62

// Open returns a Program. It touches no file and starts no goroutine.
func Open(config Config) *Program {
	r := &resources{device: config.Device}
	r.release = sync.OnceValue(func() error { return errors.Join(r.metadata.release(), r.codes.release(), r.device.Close()) })
	p := &Program{config: config, resources: r, drained: make(chan struct{}, 1)}
	if config.Profile {
		p.profiler = new(profile.Profiler)
	}
	p.finder = variant.NewFinder(config.Config, config.Device, p.profiler)
	p.close = sync.OnceValue(func() error {
		if p.busy.Add(closedBit) != closedBit {
			<-p.drained
		}
		return r.release()
	})
	// Nobody is left to hear of a failure to unmap a dropped Program's code.
	runtime.AddCleanup(p, func(r *resources) { _ = r.release() }, r)
	return p
}

// Close refuses further launches, waits for those in progress, and unmaps all code.
func (p *Program) Close() error { return p.close() }

// Profiler returns nil unless Config.Profile is set.
func (p *Program) Profiler() *profile.Profiler { return p.profiler }

// Stats returns the counts so far.
func (p *Program) Stats() variant.Stats { return p.finder.Stats() }

// FinderOf is for tests and benchmarks, which may change the result before the first launch on t's Program.
func FinderOf(t Target) *variant.Finder { return t.handle().program.finder }

// enter keeps the Program from closing until leave, unless it has begun to already.
func (p *Program) enter() bool {
	if p.busy.Add(1)&closedBit != 0 {
		p.leave()
		return false
	}
	return true
}

func (p *Program) leave() {
	if p.busy.Add(-1) == closedBit {
		select {
		case p.drained <- struct{}{}:
		default:
		}
	}
}

// noteFallback tells the user, once, why kernels are slow.
func (p *Program) noteFallback(reason error) {
	p.notice.Do(func() {
		p.config.Logger.Warn("kiln: running kernels as plain Go, which is much slower: " + reason.Error())
	})
}
