package conformance

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

var long = strings.Repeat("é\x00abcdefghijklmnopqrstuvwxyz", 11)

//kiln:kernel
func printValues(x []float64, n int) {
	println()
	println("100% \"text\" \\ é", true, int8(-3), uint64(1<<64-1), 'x', 2.5, weekday(3))
	for i, v := range x {
		println(i, v, float32(v), v > 0, complex(v, -v), complex(float32(v), 1), uint8(200+i), -i<<40)
	}
	for i := range 3 {
		text := long[i*i*9 : 36+i*128]
		println(text[:i], i, text)
	}
	println("unordered")
	kiln.For(n, func(i int) {
		if i%3 != 1 {
			println("iteration", i, float32(i)/8)
		}
	})
	println("done")
}

// printChild names the variable that makes the test binary run printValues on one target, or as plain Go.
const printChild = "KILN_CONFORMANCE_PRINT"

func runPrintChild(name string) error {
	x := []float64{0, math.Copysign(0, -1), 0.1, -1e21, 1e-7, 123456789, math.MaxFloat64, math.Inf(-1), math.NaN()}
	const n = abi.RingWords // times three words a line
	for _, tg := range oracle.Targets() {
		if tg.Name == name {
			p, err := tg.Open(kiln.Config{Threads: 3, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
			if err != nil {
				return err
			}
			return printValuesOn(p, x, n) // The process ends at once, so the lines must be out by now.
		}
	}
	printValues(x, n)
	return nil
}

func printedLines(t *testing.T, name string) []string {
	var stderr bytes.Buffer
	child := oracle.Self(t.Context())
	child.Env, child.Stderr = append(os.Environ(), printChild+"="+name), &stderr
	err := child.Run()
	lines := strings.Split(stderr.String(), "\n")
	first, last := slices.Index(lines, "unordered"), slices.Index(lines, "done")
	if err != nil || first < 0 || last < first {
		t.Fatalf("the child ended with %v, and printed:\n%.2000s", err, stderr.String())
	}
	slices.Sort(lines[first+1 : last])
	return lines
}

func TestPrintln(t *testing.T) {
	t.Parallel()
	want := printedLines(t, "plain")
	onEachTarget(t, func(t *testing.T, tg *target) {
		got := printedLines(t, tg.Name)
		for k := range min(len(got), len(want)) {
			if got[k] != want[k] {
				t.Fatalf("line %d is %q, but %q in Go", k+1, got[k], want[k])
			}
		}
		if len(got) != len(want) {
			t.Errorf("%d lines, but %d in Go", len(got), len(want))
		}
	})
}
