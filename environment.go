package kiln

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/format/symbol"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/device/cpu"
	"github.com/kiln/kiln/internal/run/device/gpu"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/run/toolchain"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/sys"
)

// How the environment spells each enumeration, in the order of its values.
var (
	archNames   = []string{"go", "cpu", "cuda", "vulkan"}
	modeNames   = []string{"on", "readonly", "off"}
	policyNames = []string{"lru", "fifo", "version", "never"}
)

// resolve fills in cfg from the environment and the defaults, checks it, and opens its device.
func (cfg *Config) resolve() (engine.Config, error) {
	perfMap, perfMapErr := symbol.PerfMapWanted()
	if err := errors.Join(
		resolveChoice(&cfg.Arch, "Config.Arch", "KILN_ARCH", archNames),
		resolveCount(&cfg.Threads, "Config.Threads", "KILN_THREADS"),
		resolveCount(&cfg.ScratchBytes, "Config.ScratchBytes", "KILN_SCRATCH_BYTES"),
		resolveChoice(&cfg.Cache.Mode, "CacheConfig.Mode", "KILN_CACHE", modeNames),
		resolveChoice(&cfg.Cache.Policy, "CacheConfig.Policy", "KILN_CACHE_POLICY", policyNames),
		resolveCount(&cfg.Cache.MaxBytes, "CacheConfig.MaxBytes", "KILN_CACHE_MAX_BYTES"),
		resolveDump(&cfg.Dump),
		perfMapErr,
	); err != nil {
		return engine.Config{}, err
	}
	if f := cfg.Cache.CleanFactor; !(f >= 0 && f <= 1) {
		return engine.Config{}, fmt.Errorf("CacheConfig.CleanFactor is %v; it must be from 0 to 1", f)
	}
	var unusable error
	if cfg.Arch == 0 || cfg.Arch == CPU {
		unusable = sys.Prove()
	}
	if cfg.Arch == CPU && unusable != nil {
		return engine.Config{}, fmt.Errorf("opening Arch %v: %w", cfg.Arch, unusable)
	}
	cfg.Logger, cfg.Threads = cmp.Or(cfg.Logger, slog.Default()), cmp.Or(cfg.Threads, runtime.GOMAXPROCS(0))
	device, err := cfg.openDevice(perfMap)
	if err != nil {
		return engine.Config{}, fmt.Errorf("opening Arch %v: %w", cfg.Arch, err)
	}
	settings := toolchain.Settings{LLVM: os.Getenv(sys.LLVMVariable), KeepIR: cfg.Cache.KeepIR}
	return engine.Config{
		Config: variant.Config{
			Options:  variant.Options{AsGo: cfg.Arch == Go || unusable != nil, Debug: cfg.Debug},
			Compiler: sync.OnceValue(func() variant.Compiler { return toolchain.Compiler(settings) }),
			Cache:    cfg.Cache.resolve(),
			Record:   os.Getenv(bundle.RecordVariable),
			Dump:     cfg.Dump,
			Logger:   cfg.Logger,
		},
		Device:       device,
		Fallback:     cfg.Arch == 0,
		Unusable:     unusable,
		Profile:      cfg.Profile,
		FaultError:   newKernelError,
		ScratchBytes: cfg.ScratchBytes,
	}, nil
}

func (cfg *Config) openDevice(perfMap bool) (device.Device, error) {
	if cfg.Arch <= CPU {
		return cpu.Open(cfg.Threads, perfMap, cfg.Logger), nil
	}
	driver, err := toolchain.OpenGPU(cfg.Arch.String())
	if err != nil {
		return nil, err
	}
	return gpu.New(driver), nil
}

func (c CacheConfig) resolve() *cache.Config {
	if c.Mode == CacheOff {
		return nil
	}
	policies := [...]cache.Policy{CleanLRU: cache.LRU, CleanFIFO: cache.FIFO, CleanVersion: cache.Version, CleanNever: cache.Never}
	return &cache.Config{
		Backends: archNames[1:], Dir: cmp.Or(c.Dir, os.Getenv("KILN_CACHE_DIR")),
		ReadOnly:    c.Mode == CacheReadOnly,
		Policy:      policies[cmp.Or(c.Policy, CleanLRU)],
		MaxBytes:    c.MaxBytes,
		CleanFactor: c.CleanFactor,
	}
}

// resolveChoice is for an enumeration whose values count from 1.
func resolveChoice[T ~int](value *T, field, variable string, names []string) error {
	if *value < 0 || int(*value) > len(names) {
		return fmt.Errorf("%s is %d; it must be zero or one of its type's constants", field, int(*value))
	}
	if text := os.Getenv(variable); *value == 0 && text != "" {
		if *value = T(slices.Index(names, text) + 1); *value == 0 {
			return fmt.Errorf("%s is %q; it must be one of %s", variable, text, strings.Join(names, ", "))
		}
	}
	return nil
}

func resolveCount[T int | int64](value *T, field, variable string) error {
	if *value < 0 {
		return fmt.Errorf("%s is %d; it must not be negative", field, *value)
	}
	if text := os.Getenv(variable); *value == 0 && text != "" {
		n, err := strconv.ParseInt(text, 10, 64)
		if *value = T(n); err != nil || n < 0 || int64(*value) != n {
			return fmt.Errorf("%s is %q; it must be a positive whole number, or 0 for the default", variable, text)
		}
	}
	return nil
}

func resolveDump(dump *io.Writer) error {
	if *dump != nil {
		return nil
	}
	switch text := os.Getenv("KILN_DUMP"); text {
	case "", "off", "0":
	case "stderr", "on", "1":
		*dump = os.Stderr
	case "stdout":
		*dump = os.Stdout
	default:
		return fmt.Errorf("KILN_DUMP is %q; it must be one of stderr (or on, 1), stdout, off (or 0)", text)
	}
	return nil
}
