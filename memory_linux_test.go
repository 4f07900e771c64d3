// The race detector takes addresses of its own for each allocation, and ends the process without them.

//go:build !race

package kiln_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/kiln/kiln"
)

// withLimitedAddresses runs the test again in a process of its own. There it reports true, and
// limits the addresses to so many more bytes than the process has.
func withLimitedAddresses(t *testing.T, more uint64) bool {
	const limited = "TEST_LIMITED_ADDRESSES"
	if os.Getenv(limited) == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), limited+"=1", "GOGC=100")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%.2000s", err, out)
		}
		return false
	}
	var pages uint64
	status, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(status), &pages); err != nil {
		t.Fatal(err)
	}
	most := pages*uint64(os.Getpagesize()) + more
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: most, Max: most}); err != nil {
		t.Fatal(err)
	}
	return true
}

func TestImpossibleFieldsPanic(t *testing.T) {
	if !withLimitedAddresses(t, 3<<30) {
		return
	}
	for name, build := range map[string]func(){
		"past the machine": func() { kiln.NewField2[float32](1<<20, 1<<20) },
		"past the limit":   func() { kiln.NewField1[float32](1<<30, kiln.Offset(1)) },
		"the largest":      func() { kiln.NewField1[byte](math.MaxInt) },
		"bits":             func() { kiln.NewField1[bool](1<<50, kiln.Bits(1)) },
		"a gradient":       func() { kiln.NewField1[float32](400 << 20).Grad() },
		"a tree":           func() { kiln.Place1[float32](kiln.NewTree().Root().Dense(1<<30)).Set(0, 1) },
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.Contains(message, "too large") {
					t.Errorf("%s: the panic is %s", name, message)
				}
			}()
			build()
		}()
	}
}

func TestImpossibleLaunchesFail(t *testing.T) {
	weights := make([]float32, 1<<30)
	if !withLimitedAddresses(t, 3<<30) {
		return
	}
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Skip(err)
	}
	vast := kiln.Place1[float32](kiln.NewTree().Root().Dense(1 << 30))
	for name, err := range map[string]error{
		"a tree":              weighOn(p, vast, weights),
		"the copy of a slice": weighOn(kiln.NewTape(p), kiln.NewField1[float32](1), weights),
		"a gradient":          weighOn(kiln.NewTape(p), kiln.Wrap1(weights, len(weights)), []float32{0}),
		"a dual":              weighOn(kiln.ForwardMode(p), kiln.Wrap1(weights, len(weights)), []float32{0}),
	} {
		if !strings.Contains(fmt.Sprint(err), "the system refuses") && !strings.Contains(fmt.Sprint(err), "this machine can hold") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
