// The race detector takes addresses of its own for each allocation, and ends the process without them.

//go:build !race

package layouttest

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

// The limit on data charges writable mappings whole, as strict overcommit does. A child runs with each.
func TestTreesUnderTheSystemsLimits(t *testing.T) {
	const child, more = "KILN_TEST_RLIMIT", 1500 << 20
	for name, limit := range map[string]struct{ resource, column int }{"addresses": {syscall.RLIMIT_AS, 0}, "data": {syscall.RLIMIT_DATA, 5}} {
		switch os.Getenv(child) {
		case "":
			cmd := oracle.Self(t.Context(), "-test.run=^"+t.Name()+"$", "-test.timeout=2m", "-targets=go,cpu")
			// Each thread takes addresses. With one processor, the goroutine that serves a launch has to get it.
			cmd.Env = append(os.Environ(), child+"="+name, "GOMAXPROCS=1", "GOGC=100", "MALLOC_ARENA_MAX=2")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("with a limit on %s: %v\n%.3000s", name, err, out)
			}
		case name:
			sizes, err := os.ReadFile("/proc/self/statm")
			must(t, err)
			var pages uint64
			_, err = fmt.Sscan(strings.Fields(string(sizes))[limit.column], &pages)
			must(t, err)
			most := pages*uint64(os.Getpagesize()) + more
			must(t, syscall.Setrlimit(limit.resource, &syscall.Rlimit{Cur: most, Max: most}))
			t.Run("fills", TestTreesGrowWithinAFor)
			t.Run("derives", TestShadowsAndSnapshotsGrow)
			onEachTarget(t, runOutOfMemory)
		}
	}
}

// The tree is left to the garbage collector, and the next one needs its memory.
func runOutOfMemory(t *testing.T, tg target) {
	_, blocks, f := boundless()
	err := markBlocksOn(tg.program, f, 0, 1<<20)
	if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || !strings.Contains(fault.Message, "the system can spare") {
		t.Fatalf("the error is %v", err)
	}
	if bytes := blocks.Allocated() * 4 * wide; bytes < 300<<20 {
		t.Errorf("the tree got only %d bytes", bytes)
	}
	runtime.KeepAlive(make([]byte, 200<<20)) // without room this would end the process

	const again = 50
	marked, unwritten := 0, 0
	for i := range 1 << 20 {
		if !blocks.IsActive(i * wide) {
			continue
		}
		// The lanes beside the one that faults have activated their cells, and write nothing.
		if got := f.At(i * wide); got == 0 && unwritten < 64 {
			unwritten++
		} else if got != float32(i+1) {
			t.Fatalf("block %d holds %v", i, got)
		}
		if marked++; marked <= again {
			blocks.Deactivate(i * wide)
		}
	}
	// Those were too few to be swept, but for the want of memory.
	must(t, markBlocksOn(tg.program, f, 0, again))
}
