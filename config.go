package kiln

import (
	"io"
	"log/slog"
	"strconv"
)

// Config sets up a [Program]. Zero means unset in every field, and the
// environment variable named beside a field then fills it in.
type Config struct {
	// Arch is where kernels run (KILN_ARCH: go, cpu, cuda, vulkan). If it is
	// unset they run on the CPU, or as Go, with one logged notice, where
	// no bundle, cache or LLVM can give machine code. A named Arch never falls back.
	Arch Arch
	// Threads is the most threads that one launch uses (KILN_THREADS). The
	// default is GOMAXPROCS. Kernels that run as Go ignore it.
	Threads int
	// Debug ignores every kernel's fastmath and unchecked options.
	Debug bool
	// Profile times every launch, for [Program.Profile].
	Profile bool
	Cache   CacheConfig
	// Dump gets the IR after each pass, and the LLVM IR, of every variant
	// (KILN_DUMP: stderr, stdout, off). It bypasses bundles and the cache.
	Dump io.Writer
	// Logger gets warnings, and at debug level each cache hit and miss. The default is slog.Default().
	Logger *slog.Logger
	// ScratchBytes is the most memory that a kernel holds on one thread, for make, new, append and
	// recursion (KILN_SCRATCH_BYTES). The default is 1 GiB on the CPU, where only what is used takes
	// memory, and 64 KiB on a GPU. Kernels that run as Go ignore it.
	ScratchBytes int64
}

// CacheConfig sets up the cache of machine code on disk.
type CacheConfig struct {
	// Dir is its folder (KILN_CACHE_DIR). The default is kiln under os.UserCacheDir().
	Dir string
	// Mode defaults to CacheReadWrite (KILN_CACHE: on, readonly, off).
	Mode CacheMode
	// Policy defaults to CleanLRU (KILN_CACHE_POLICY: lru, fifo, version, never).
	Policy CleanPolicy
	// MaxBytes is the size past which it is cleaned (KILN_CACHE_MAX_BYTES). The default is 1 GiB.
	MaxBytes int64
	// CleanFactor is the share of MaxBytes that a cleaning frees, at most 1. The default is 0.25.
	CleanFactor float64
	// KeepIR stores LLVM IR, as text and as bitcode, with the machine code.
	KeepIR bool
}

// Arch is a kind of place where kernels run.
type Arch int

// The values of Arch.
const (
	Go     Arch = iota + 1 // as ordinary Go
	CPU                    // as machine code, on Linux, Windows and macOS
	CUDA                   // on an NVIDIA GPU
	Vulkan                 // on a GPU of any maker
)

// String returns the Arch as KILN_ARCH spells it.
func (a Arch) String() string {
	if a < Go || int(a) > len(archNames) {
		return "Arch(" + strconv.Itoa(int(a)) + ")"
	}
	return archNames[a-Go]
}

// CacheMode is what a Program may do with the cache.
type CacheMode int

// The values of CacheMode.
const (
	CacheReadWrite CacheMode = iota + 1
	CacheReadOnly
	CacheOff
)

// CleanPolicy chooses what to remove from a cache that is over its limit.
type CleanPolicy int

// The values of CleanPolicy.
const (
	CleanLRU     CleanPolicy = iota + 1 // the least recently used entries
	CleanFIFO                           // the oldest entries
	CleanVersion                        // only the entries of other versions of kiln
	CleanNever                          // nothing
)
