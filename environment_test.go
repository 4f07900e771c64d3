package kiln

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/sys"
)

// setEnvironment empties all of kiln's variables, and then sets some.
func setEnvironment(t *testing.T, settings string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "KILN_") {
			t.Setenv(name, "")
		}
	}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestEnvironmentFillsWhatIsZero(t *testing.T) {
	const everything = `KILN_ARCH=go KILN_THREADS=3 KILN_CACHE_DIR=/env KILN_CACHE=readonly KILN_CACHE_POLICY=fifo
		KILN_CACHE_MAX_BYTES=5000 KILN_DUMP=stderr KILN_LLVM=off`
	compiler := func(llvm string, keepIR bool) func() variant.Compiler {
		return func() variant.Compiler { return backend.Compiler{LLVM: llvm, KeepIR: keepIR} }
	}
	const nonsense = "KILN_ARCH=x KILN_THREADS=x KILN_SCRATCH_BYTES=x KILN_CACHE_DIR=x KILN_CACHE=x KILN_CACHE_POLICY=x KILN_CACHE_MAX_BYTES=x KILN_DUMP=x"
	for _, test := range []struct {
		settings string
		cfg      Config
		threads  int
		want     variant.Config
	}{
		{"", Config{}, runtime.GOMAXPROCS(0), variant.Config{Options: variant.Options{AsGo: !sys.Native}, Compiler: compiler("", false), Cache: &cache.Config{Backends: backend.Names()}}},
		{"KILN_CACHE=off KILN_DUMP=off", Config{Arch: Go, Threads: 1}, 1, variant.Config{Options: variant.Options{AsGo: true}, Compiler: compiler("", false)}},
		{everything, Config{}, 3, variant.Config{
			Options: variant.Options{AsGo: true}, Dump: os.Stderr, Compiler: compiler("off", false),
			Cache: &cache.Config{Backends: backend.Names(), Dir: "/env", ReadOnly: true, Policy: cache.FIFO, MaxBytes: 5000},
		}},
		{nonsense, Config{Go, 9, true, false, CacheConfig{"/mine", CacheReadWrite, CleanNever, 7, 0.5, true}, io.Discard, nil, 1}, 9, variant.Config{
			Options: variant.Options{AsGo: true, Debug: true}, Compiler: compiler("", true), Dump: io.Discard,
			Cache: &cache.Config{Backends: backend.Names(), Dir: "/mine", Policy: cache.Never, MaxBytes: 7, CleanFactor: 0.5},
		}},
	} {
		setEnvironment(t, test.settings)
		got, err := test.cfg.resolve()
		if err != nil || got.Compiler() != test.want.Compiler() {
			t.Fatalf("%s: %v, or another compiler than %+v", test.settings, err, test.want.Compiler())
		}
		test.want.Logger, test.want.Compiler, got.Compiler = slog.Default(), nil, nil
		if !reflect.DeepEqual(got.Config, test.want) || test.cfg.Threads != test.threads || got.Fallback != (test.settings == "") {
			t.Errorf("%s: got %+v with %+v, %v; want %+v with %+v", test.settings, got, got.Cache, err, test.want, test.want.Cache)
		}
	}
}

func TestEachArchHasItsBackEnd(t *testing.T) {
	if got := fmt.Sprint(Go, CPU, CUDA, Vulkan, Vulkan+1); got != "go cpu cuda vulkan Arch(5)" {
		t.Errorf("the Archs are %s", got)
	}
}

func TestOpenNamesAWrongSetting(t *testing.T) {
	for _, test := range []struct {
		settings string
		cfg      Config
		want     string
	}{
		{"KILN_ARCH=gpu", Config{}, `KILN_ARCH is "gpu"; it must be one of go, cpu, cuda, vulkan`},
		{"KILN_THREADS=many", Config{}, `KILN_THREADS is "many"; it must be a positive whole number`},
		{"KILN_THREADS=-1", Config{}, "KILN_THREADS"},
		{"KILN_SCRATCH_BYTES=1GB", Config{}, "KILN_SCRATCH_BYTES"},
		{"KILN_CACHE=1", Config{}, "one of on, readonly, off"},
		{"KILN_CACHE_POLICY=mru", Config{}, "one of lru, fifo, version, never"},
		{"KILN_CACHE_MAX_BYTES=1GB", Config{}, "KILN_CACHE_MAX_BYTES"},
		{"KILN_DUMP=out.txt", Config{}, "stdout"},
		{"KILN_PERF_MAP=maybe", Config{}, "KILN_PERF_MAP"},
		{"", Config{Arch: Vulkan + 1}, "Config.Arch is 5"},
		{"", Config{Threads: -1}, "Config.Threads is -1"},
		{"", Config{Cache: CacheConfig{Mode: -1}}, "CacheConfig.Mode"},
		{"", Config{Cache: CacheConfig{Policy: 9}}, "CacheConfig.Policy"},
		{"", Config{Cache: CacheConfig{MaxBytes: -1}}, "CacheConfig.MaxBytes"},
		{"", Config{Cache: CacheConfig{CleanFactor: 1.5}}, "CacheConfig.CleanFactor"},
		{"", Config{Cache: CacheConfig{CleanFactor: math.NaN()}}, "CacheConfig.CleanFactor"},
	} {
		setEnvironment(t, test.settings)
		if _, err := Open(test.cfg); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestOpenEachArch(t *testing.T) {
	for arch, supported := range map[Arch]bool{Go: true, CPU: sys.Native} {
		setEnvironment(t, "KILN_ARCH="+arch.String())
		p, err := Open(Config{})
		if supported && (err != nil || p.Arch() != arch) || !supported && !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v: %v", arch, err)
		}
	}
}
