package randkernel_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/test/randkernel"
	"github.com/kiln/kiln/internal/test/randkernel/driver"
)

// usualCount kernels are enough to reach every operation.
const usualCount = 300

var (
	count     = flag.Int("kernels", usualCount, "how many random kernels to run")
	nestCount = flag.Int("nests", 10, "how many random loop nests to run, whatever becomes of them")
	eachCount = flag.Int("each", 1, "how many to run for each transformation of nests")
	firstSeed = flag.Int("first", 1, "the seed of the first kernel")
	onlySeed  = flag.Int("seed", 0, "run this seed alone, on every target, and keep its files")
)

const (
	batchSize = 150
	// shownSources keeps a fault that many kernels meet from burying the output.
	shownSources = 3
)

func firstSeeds(count int) (seeds []int) {
	for i := range count {
		seeds = append(seeds, *firstSeed+i)
	}
	return seeds
}

// run compares some kernels with Go, or else that of -seed.
func (f family) run(t *testing.T, seeds []int) *tally {
	all := &tally{source: f, operations: map[string]bool{}, remarks: map[string]int{}}
	if *onlySeed != 0 {
		dir, err := os.MkdirTemp("", fmt.Sprintf("kiln-seed-%d-", *onlySeed))
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("the files and the IR are in %s; after an edit, use: go run . -everywhere -dumps .", dir)
		all.add(t, batch{f, dir, []int{*onlySeed}}.run(t, "-everywhere", "-dumps=."))
		return all
	}

	t.Run("seeds", func(t *testing.T) {
		for part := range slices.Chunk(seeds, batchSize) {
			t.Run(fmt.Sprintf("%d-%d", part[0], part[len(part)-1]), func(t *testing.T) {
				t.Parallel()
				all.add(t, batch{f, t.TempDir(), part}.run(t))
			})
		}
	})
	if len(all.compileTimes) == 0 {
		t.Fatal("no kernel ran")
	}
	slices.Sort(all.compileTimes)
	ran := len(all.compileTimes)
	t.Logf("%d kernels, %d failed, %d faulted as Go does; compiling took %v at the median and %v at most",
		ran, all.failed, all.faulted, all.compileTimes[ran/2], all.compileTimes[ran-1])
	return all
}

func TestRandomKernelsMatchGo(t *testing.T) {
	t.Parallel()
	all := family(randkernel.Generate).run(t, firstSeeds(*count))
	if len(all.compileTimes) < usualCount {
		return
	}
	if all.faulted == 0 {
		t.Error("no kernel faulted")
	}
	for _, op := range ir.Ops() {
		// The nests, and the tests of layouts, of derivatives and of GPUs draw the others.
		elsewhere := slices.Contains(ofNests, op) || op.OnNode() || op == ir.Rare || op.IsMark() || op.OnGroup() || op == ir.CmpXchg
		// Only some processors have dot products of four bytes.
		if !elsewhere && op != ir.DotQuads && !all.operations[op.String()] {
			t.Errorf("no kernel reached the operation %s", op)
		}
	}
}

// ofNests are the operations that only a nest reaches.
var ofNests = []ir.Op{ir.Scan, ir.Contest, ir.Dot, ir.SAD, ir.DotPairs, ir.Permute, ir.Recast, ir.Elect}

func TestRandomNestsMatchGo(t *testing.T) {
	t.Parallel()
	seeds := firstSeeds(*nestCount)
	if *onlySeed == 0 {
		seeds = append(seeds, coveringSeeds(t, *eachCount)...)
	}
	slices.Sort(seeds)
	all := family(randkernel.GenerateNest).run(t, slices.Compact(seeds))
	if *onlySeed != 0 || *eachCount == 0 || len(all.remarks) == 0 { // as where only a GPU is tested
		return
	}
	if all.faulted == 0 {
		t.Error("no nest faulted")
	}
	for _, op := range ofNests {
		if !all.operations[op.String()] && (op != ir.DotPairs || target.Best().HasDotPairs()) {
			t.Errorf("no nest reached the operation %s", op)
		}
	}
	for _, remark := range slices.Sorted(maps.Keys(all.remarks)) {
		t.Logf("%4d nests: %s", all.remarks[remark], remark)
	}
}

// tally sums up reports.
type tally struct {
	source          family
	mutex           sync.Mutex
	failed, faulted int
	operations      map[string]bool
	remarks         map[string]int // how many kernels have each
	compileTimes    []time.Duration
}

func (a *tally) add(t *testing.T, reports []driver.Report) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, r := range reports {
		a.compileTimes = append(a.compileTimes, r.CompileTime)
		for _, name := range r.Operations {
			a.operations[name] = true
		}
		for _, remark := range r.Remarks {
			a.remarks[remark]++
		}
		if r.Faulted {
			a.faulted++
		}
		if r.Failure != "" {
			t.Errorf("seed %d (rerun it with -seed %[1]d) %s", r.Seed, r.Failure)
			if a.failed++; a.failed <= shownSources {
				t.Logf("%s:\n%s", driver.FileName(r.Seed), a.source.generate(t, r.Seed))
			}
		}
	}
}

func TestSourceDependsOnTheSeedAlone(t *testing.T) {
	for seed := range 50 {
		for _, f := range []family{randkernel.Generate, randkernel.GenerateNest} {
			if source := f.generate(t, seed); !bytes.Equal(source, f.generate(t, seed)) {
				t.Errorf("seed %d gives two different kernels", seed)
			}
		}
	}
}
