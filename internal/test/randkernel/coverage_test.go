package randkernel_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/test/randkernel"
	"github.com/kiln/kiln/internal/test/randkernel/driver"
	_ "github.com/kiln/kiln/num" // registers its source
)

// transformations are what the remarks must say of some nest.
var transformations = []string{
	"For blocked", "in a group", "a triangle", "rows folded", "with guards", "equally long", "dot products", "in pairs", "between taps", "rows in one loop",
	"rows are transposed", "peeled", "running total", "contest", "skips whole vectors", "with dot instructions", "with sad instructions",
	"recurrence over a local array", "bits first", "without NaN", "into a variable",
	"side by side", "divides its index", "tabulates", "separated into columns", "iterations share", "fixed loads", "over a window",
	"stores miss what it loads", "a load for each lane", "stores wait", "lanes wait",
	"early exits wait", "some elements", "has copies for",
	"are skewed", "taken in bands", "with its neighbour",
}

// maxScanned is far more seeds than the rarest transformation needs.
const maxScanned = 1000

// header replaces those of the prelude and of a nest's file, since the driver's source cannot be checked alone.
const header = `package main
import ("math"; "math/bits"; "` + module + `"; "` + module + `/num")
var _, _, _, _ = math.Abs, bits.Len, kiln.For, num.Abs[int]
`

// coveringSeeds returns the first seeds that, together, reach every transformation so many times. No change to the generator can lose one unseen.
func coveringSeeds(t *testing.T, times int) (seeds []int) {
	wanted := map[string]int{}
	for _, name := range transformations {
		wanted[name] = times
	}
	for seed := *firstSeed; len(wanted) > 0 && seed < *firstSeed+times*maxScanned; seed++ {
		remarks, reaches := remarksOf(t, seed), false
		for name := range wanted {
			if strings.Contains(remarks, name) {
				if wanted[name], reaches = wanted[name]-1, true; wanted[name] == 0 {
					delete(wanted, name)
				}
			}
		}
		if reaches {
			seeds = append(seeds, seed)
		}
	}
	// Narrower processors have no use for some.
	if len(wanted) > 0 && target.Best().VectorBytes() >= 32 {
		t.Errorf("no nest has the remarks %q", slices.Sorted(maps.Keys(wanted)))
	}
	t.Logf("seeds %v", seeds)
	return seeds
}

func remarksOf(t *testing.T, seed int) string {
	_, helpers, _ := strings.Cut(randkernel.Prelude, "driver.Main() }")
	_, kernel, _ := strings.Cut(string(family(randkernel.GenerateNest).generate(t, seed)), "\n)\n")
	kernel, _, _ = strings.Cut(kernel, "func init()")
	in, err := sourcetest.Check(header+helpers+kernel, fmt.Sprint("kernel", seed))
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	lowered, err := frontend.Lower(in, frontend.Options{})
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	remarks, err := driver.Remarks(lowered.Func, seed)
	if err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
	return strings.Join(remarks, "\n")
}
