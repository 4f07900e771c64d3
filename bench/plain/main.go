//go:build excerpts

// Plain times kiln against the same Go on all cores, on code that was not written for it:
// recursion over pointers and interfaces, the standard library, and strings.
//
//	make bench-plain
//	make bench-plain BENCH="-only raytrace -cputime"  # on a busy machine
//
// A time is the least, over the rounds, of the median iteration. Above 1 in "vs Go", kiln is faster.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/internal/race"
)

// job is a workload with its input.
type job struct {
	asGo func()
	on   func(kiln.Target) error
	// checksum is exact, and depends on the order of the output.
	checksum func() float64
}

type workload struct {
	name string
	// prepare divides the full size by shrink.
	prepare func(shrink int) job
}

var workloads = []workload{{"raytrace", prepareRays}, {"sort", prepareSort}, {"search", prepareSearch}, {"count", prepareCount}}

func checksum[T uint8 | int32](output []T) float64 {
	var sum uint32
	for _, v := range output {
		sum = sum*16777619 + uint32(v)
	}
	return float64(sum)
}

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "the workloads to run, with commas (default all)")
	rounds := flag.Int("rounds", 3, "the turns that each contestant gets")
	cpuTime := flag.Bool("cputime", false, "measure the processor's time on one thread, which other programs disturb less")
	as := flag.String("as", "", "for the runner: time one workload in this process, as go or kiln, and print JSON")
	flag.Parse()

	chosen, err := race.Choose(*only, workloads, func(w workload) string { return w.name })
	switch {
	case err != nil:
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; name workloads with -only", flag.Arg(0))
	case *rounds < 1:
		err = errors.New("-rounds must be at least 1")
	case *as != "":
		err = printSample(*as, chosen[0], *cpuTime)
	default:
		err = compare(os.Stdout, chosen, *rounds, *cpuTime)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// open names the Arch so that a missing LLVM is an error, and not a slow run as Go.
func open() (*kiln.Program, error) {
	return kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
}

func printSample(contestant string, w workload, cpuTime bool) error {
	clock := race.Clock(race.Wall)
	if cpuTime {
		runtime.GOMAXPROCS(1)
		clock = race.CPU
	}
	p, err := open()
	if err != nil {
		return err
	}
	j := w.prepare(1)
	iterate := func() error { return j.on(p) }
	if contestant == "go" {
		iterate = func() error { j.asGo(); return nil }
	}
	if err := iterate(); err != nil {
		return err
	}
	s := race.Sample{Checksum: j.checksum()}
	runtime.GC() // now, and not during the timing
	if s.Seconds, err = race.MedianSeconds(clock, 200*time.Millisecond, iterate); err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(os.Stdout).Encode(s), p.Close())
}

func compare(out io.Writer, chosen []workload, rounds int, cpuTime bool) error {
	var contestants []race.Contestant
	for _, name := range []string{"go", "kiln"} {
		contestants = append(contestants, race.Contestant{Name: name, Command: []string{os.Args[0], fmt.Sprint("-cputime=", cpuTime), "-as", name, "-only"}})
	}
	if err := race.WriteRow(out, []string{"workload", "Go ms", "kiln ms", "vs Go"}); err != nil {
		return err
	}
	var speeds []float64
	for _, w := range chosen {
		samples, err := race.Turns(contestants, w.name, rounds)
		if err != nil {
			return err
		}
		// On arm64 Go fuses products and sums where it likes, which can change a pixel.
		if samples[0][0].Checksum != samples[1][0].Checksum && runtime.GOARCH == "amd64" {
			return fmt.Errorf("%s: kiln's output is not Go's", w.name)
		}
		plain, compiled := race.Least(samples[0]), race.Least(samples[1])
		speeds = append(speeds, plain/compiled)
		if err := race.WriteRow(out, []string{w.name, fmt.Sprintf("%.2f", 1000*plain), fmt.Sprintf("%.2f", 1000*compiled), fmt.Sprintf("%.2f", plain/compiled)}); err != nil {
			return err
		}
	}
	return race.WriteRow(out, []string{"geometric mean", "", "", fmt.Sprintf("%.2f", race.GeometricMean(speeds))})
}
