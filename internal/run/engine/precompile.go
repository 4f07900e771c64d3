package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kiln/kiln/internal/run/variant"
)

// Lister lists the launchers of a generated file's kernels that have no type parameters. Being
// an interface, it lets the linker drop those that are unused from a program that never precompiles.
type Lister interface {
	KilnLaunchers() []any
}

var (
	listersLock sync.Mutex // package initialisers can start goroutines
	listers     []Lister
)

// List offers kernels to Precompile.
func List(l Lister) {
	listersLock.Lock()
	defer listersLock.Unlock()
	listers = append(listers, l)
}

// collector is an Interceptor that keeps calls, and runs none.
type collector struct {
	lock  sync.Mutex
	calls []*Call
	ended bool
}

func (*collector) defers() {}

func (l *collector) Launch(c *Call) error {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.ended {
		return fmt.Errorf("kiln: kernel %s: the Target of Precompile runs nothing, and ends when its functions return; launch on the Program", c.Name())
	}
	l.calls = append(l.calls, c.Keep())
	return nil
}

// end returns the calls, and refuses any more.
func (l *collector) end() (calls []*Call) {
	l.lock.Lock()
	defer l.lock.Unlock()
	calls, l.calls, l.ended = l.calls, nil, true
	return calls
}

// Precompile makes ready the variants that the functions launch or, if there are none, all that are known of the listed kernels.
func (p *Program) Precompile(ctx context.Context, launches ...func(Target) error) error {
	if !p.enter() {
		return ErrClosed
	}
	defer p.leave()
	collected := new(collector)
	t := &Handle{program: p, interceptors: []Interceptor{collected}, contexts: []context.Context{ctx}}
	var errs []error
	for _, launch := range launches {
		errs = append(errs, launch(t))
	}
	if len(launches) == 0 {
		errs = append(errs, launchListed(t))
	}
	calls := collected.end()
	if len(launches) == 0 {
		calls = p.knownVariants(calls)
	}

	outcomes := make([]error, len(calls))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(calls)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(calls)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				outcomes[i] = p.precompile(calls[i])
			}
		})
	}
	if workers.Wait(); ctx.Err() != nil {
		return ctx.Err()
	}
	seen := map[string]bool{} // a refusal is that of all a kernel's variants
	for _, err := range outcomes {
		if err != nil && !seen[err.Error()] {
			errs, seen[err.Error()] = append(errs, err), true
		}
	}
	return errors.Join(errs...)
}

// launchListed calls each listed launcher with zeros.
func launchListed(t Target) error {
	listersLock.Lock()
	all := slices.Clone(listers)
	listersLock.Unlock()
	if len(all) == 0 {
		return errors.New("kiln: no generated file of this program lists its kernels; run go generate")
	}
	var errs []error
	for _, l := range all {
		for _, launcher := range l.KilnLaunchers() {
			f := reflect.ValueOf(launcher)
			var args []reflect.Value
			for param := range f.Type().Ins() {
				args = append(args, reflect.Zero(param))
			}
			// Only a receiver can come before the Target.
			args[slices.IndexFunc(args, func(v reflect.Value) bool { return v.Kind() == reflect.Interface })] = reflect.ValueOf(t)
			if f.Type().IsVariadic() {
				args = args[:len(args)-1]
			}
			results := f.Call(args)
			err, _ := reflect.TypeAssert[error](results[len(results)-1])
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// knownVariants turns calls with zeros into one for each variant that needs no arguments, or that a bundle has.
func (p *Program) knownVariants(zeros []*Call) (calls []*Call) {
	for _, zero := range zeros {
		in := zero.instance
		known := p.finder.Recorded(in.source, in.bundle, in.args)
		if len(in.source.Const) == 0 {
			known = append(known, variant.Recorded{})
		}
		for i, r := range known {
			if len(r.Const) == in.constBytes {
				c := zero.Keep()
				c.Mode, c.recorded = r.Mode, &known[i]
				in.readConstKey(r.Const, c.Args())
				calls = append(calls, c)
			}
		}
	}
	return calls
}

// precompile does all that a launch would, short of running.
func (p *Program) precompile(c *Call) error {
	defer c.finish()
	m, err := p.findMetadata(c)
	if err == nil && !m.Bundled() {
		err = p.findCode(c, m)
	}
	missing := c.fallsBack(err)
	if missing == nil {
		return err
	}
	if !p.config.AsGo {
		p.noteFallback(missing.Cause)
	}
	return nil
}
