package kiln

import (
	"context"
	"fmt"
	"time"

	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/run/toolchain"
)

// ErrClosed is the error of a launch on a closed [Program].
var ErrClosed = engine.ErrClosed

// Program is a [Target] that compiles, caches and runs kernels. It is safe
// for concurrent launches, and several can be open at once. Its cache is saved
// as it goes, and a Program that is never closed leaks nothing.
type Program struct {
	handle
	engine *engine.Program
	arch   Arch
}

// handle makes a Program a Target, under a name that is not exported.
type handle = engine.Handle

// Open returns a Program. The environment fills in what cfg leaves zero.
// Nothing is read from the cache or compiled before a kernel's first launch, or [Program.Precompile].
func Open(cfg Config) (*Program, error) {
	toolchain.NoteCaller()
	config, err := cfg.resolve()
	if err != nil {
		return nil, fmt.Errorf("kiln: %w", err)
	}
	p := &Program{engine: engine.Open(config), arch: max(cfg.Arch, CPU)}
	p.handle = engine.NewHandle(p.engine)
	if config.AsGo {
		p.arch = Go
	}
	return p, nil
}

// Arch returns where the Program runs kernels. If Config.Arch was zero it is
// [CPU] on platforms that run machine code, even if some kernels then run as Go for want of LLVM.
func (p *Program) Arch() Arch { return p.arch }

// Precompile makes kernels ready for their first launch, on as many threads as GOMAXPROCS allows. It
// loads what a bundle or the cache has, compiles and caches the rest, and runs nothing.
//
// With no launches it takes every kernel in the binary that has no type parameters: the variant for dense fields,
// unless it has const= parameters, and the variants that were recorded for a bundle. Otherwise it calls each function,
// and takes just what those launch on the Target that they are given. Such a launch returns zeros at once, and
// what its arguments refer to must be left alone until Precompile returns.
//
// The error joins those of the functions and of all the kernels. If ctx ends it is ctx.Err(), and the compiles
// that have begun go on in the background.
func (p *Program) Precompile(ctx context.Context, launches ...func(Target) error) error {
	if ctx == nil {
		panic("kiln: Precompile needs a context, not nil")
	}
	var each []func(engine.Target) error
	for _, launch := range launches {
		each = append(each, func(t engine.Target) error { return launch(t) })
	}
	return p.engine.Precompile(ctx, each...)
}

// Stats counts the variants of kernels that a [Program] has made ready.
type Stats struct {
	Compiled    int           // variants compiled
	Loaded      int           // variants read from a bundle or the cache
	CompileTime time.Duration // summed over the compiled variants
}

// Stats returns the counts so far.
func (p *Program) Stats() Stats { return Stats(p.engine.Stats()) }

// Close waits for the launches in progress, brings fields home from a GPU and frees the
// Program's code. Later launches return [ErrClosed]. Closing again does nothing.
func (p *Program) Close() error { return p.engine.Close() }

// KernelError is the error of a launch that stopped where the kernel, as
// ordinary Go, would panic. The launch's outputs are unspecified, and the
// [Program] stays usable.
type KernelError struct {
	Kernel  string // the import path and name, such as "example.com/img.blur"
	File    string // without its directory
	Line    int
	Message string // in Go's words, such as "runtime error: integer divide by zero"
}

// Error returns "file:line: kernel name: message".
func (e *KernelError) Error() string {
	return fmt.Sprintf("%s:%d: kernel %s: %s", e.File, e.Line, e.Kernel, e.Message)
}

func newKernelError(f engine.Fault) error { return (*KernelError)(&f) }
