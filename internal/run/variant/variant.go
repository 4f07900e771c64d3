// Package variant finds the code for a variant of a kernel: in a bundle, in the cache, or from the compiler.
//
// A variant is a kernel with its type arguments, mode, const= values and layouts. It is found in two
// steps. Its Metadata tells a launch where the fields are, and their layouts then choose the code.
package variant

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/profile"
	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/target"
)

// Spec names a variant, but for its layouts.
type Spec struct {
	Source *embedded.Kernel
	Bundle *bundle.Embedded // that of its package, or nil
	Args   reflect.Type
	Mode   metadata.Mode
	// Const is the memory of the const= parameters, one after another.
	Const string
	// Guessed tells that nothing has launched the variant, which is therefore not recorded.
	Guessed bool
}

// Options are the settings that change what the front end gives.
type Options struct {
	// AsGo tells that kernels run as Go. They are checked all the same, so that every Arch refuses the same ones.
	AsGo  bool
	Debug bool
	// Unchecked, for benchmarks, is as if every kernel had that option.
	Unchecked bool
}

// Config sets up a Finder.
type Config struct {
	Options
	// Compiler is first called for a kernel that no bundle has. A Program can be opened before the compiler's packages are initialised.
	Compiler func() Compiler
	// Cache is nil for none. Its Backend, Compiler and Logger are set by the Finder.
	Cache  *cache.Config
	Record string // the file that gets each variant for kiln build, if any
	Dump   io.Writer
	Logger *slog.Logger
}

// Stats counts the variants that a Finder has found.
type Stats struct {
	Compiled, Loaded int
	CompileTime      time.Duration
}

// Finder finds variants for one device. It keeps none, and is safe for concurrent use.
type Finder struct {
	// Tests may change these before the first launch.
	Config
	Target target.Target
	Device device.Device
	// Inspect, unless nil, must pass all code that is not from a bundle.
	Inspect func(*device.Code) error

	// connect learns the compiler's digest, and must come before any use of the cache.
	connect func() error
	digest  string

	cache    *cache.Cache      // nil: off
	profiler *profile.Profiler // nil: off
	others   []*Finder         // see Precompile
	warnings sync.Map          // the texts of those about bundles that have been logged

	statsLock sync.Mutex
	stats     Stats
}

// NewFinder touches no file.
func NewFinder(config Config, d device.Device, profiler *profile.Profiler) *Finder {
	f := &Finder{Config: config, Target: d.Target(), Device: d, profiler: profiler}
	if config.Cache != nil && config.Dump == nil && !config.AsGo { // a dump needs a compile
		settings := *config.Cache
		settings.Backend, settings.Logger = f.Target.ISA.Backend(), config.Logger
		f.cache = cache.Open(settings)
	}
	f.connect = sync.OnceValue(func() (err error) {
		f.digest, err = f.Compiler().Digest()
		f.cache.SetCompiler(f.digest)
		return err
	})
	return f
}

// Stats returns the counts so far.
func (f *Finder) Stats() Stats {
	f.statsLock.Lock()
	defer f.statsLock.Unlock()
	return f.stats
}

func (f *Finder) count(s Stats) {
	f.statsLock.Lock()
	defer f.statsLock.Unlock()
	f.stats.Compiled += s.Compiled
	f.stats.Loaded += s.Loaded
	f.stats.CompileTime += s.CompileTime
}

// search is the work on one Spec.
type search struct {
	*Finder
	*Spec
	name string
}

// Metadata looks in the bundles first, and passes over that many variants there.
func (f *Finder) Metadata(spec *Spec, passed int) (*Metadata, error) {
	s := &search{f, spec, spec.Source.FullName()}
	m := s.bundledMetadata(passed)
	if m == nil {
		var err error
		if m, err = s.cachedMetadata(); err != nil {
			return nil, s.explain(s.unrecordable(err))
		}
	}
	if err := m.link(spec.Source.Package); err != nil {
		return nil, s.explain(err)
	}
	return m, nil
}

// Code loads the code for a layout of each class of fields, or for none if all are dense.
func (f *Finder) Code(spec *Spec, m *Metadata, layouts []*fieldspec.Description) (device.Kernel, error) {
	s := &search{f, spec, spec.Source.FullName()}
	if !f.Target.IsGPU() { // a process can lose the right to make code after it has opened a Program
		if err := sys.Prove(); err != nil {
			return nil, &NoCodeError{s.name, err}
		}
	}
	kernel, err := s.code(m, layouts)
	if _, missing := errors.AsType[*NoCodeError](err); err != nil && !missing { // kiln build would fail too
		return nil, s.explain(err)
	}
	if recordErr := s.record(m, layouts); recordErr != nil {
		if err == nil {
			recordErr = errors.Join(recordErr, kernel.Close())
		}
		return nil, s.explain(recordErr)
	}
	return kernel, s.explain(err)
}

// NoCodeError is the outcome where no bundle, cache or compiler can give machine code.
type NoCodeError struct {
	Kernel string
	Cause  error
}

func (e *NoCodeError) Error() string { return fmt.Sprintf("kiln: kernel %s: %v", e.Kernel, e.Cause) }
func (e *NoCodeError) Unwrap() error { return e.Cause }

// explain names the kernel in an error, unless that has a position.
func (s *search) explain(err error) error {
	if missing, ok := errors.AsType[*NoCodeError](err); ok {
		return &NoCodeError{s.name, s.withBundleAdvice(missing.Cause)}
	}
	if _, refused := errors.AsType[*embedded.Error](err); err == nil || refused || err == ErrNotBundled {
		return err
	}
	return fmt.Errorf("kiln: kernel %s: %w", s.name, err)
}
