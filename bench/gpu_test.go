package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/run/device/cuda"
	"github.com/kiln/kiln/internal/run/device/gpu"
	"github.com/kiln/kiln/internal/run/device/vulkan"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

var (
	cudaPeer = flag.String("peer", "", "the program built from peers/peer.cu, for BenchmarkGPU to compare with")
	small    = flag.Bool("small", false, "run BenchmarkGPU at the protocol's own sizes, as suits a software device")
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func open(tb testing.TB, target oracle.Target) *kiln.Program {
	p, err := target.Open(kiln.Config{Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	must(tb, err)
	tb.Cleanup(func() { must(tb, p.Close()) })
	return p
}

// openCompiling opens the first target that compiles.
func openCompiling(t *testing.T) *kiln.Program {
	targets := oracle.Targets()
	return open(t, targets[slices.IndexFunc(targets, func(t oracle.Target) bool { return t.Standard && t.Arch != kiln.Go })])
}

// The tests with Resident in their names also launch every kernel that BenchmarkGPU needs precompiled.
func TestResidentChecksums(t *testing.T) {
	p := openCompiling(t)
	for _, r := range residentWorkloads {
		t.Run(r.name, func(t *testing.T) {
			w := r.make(t, p, 1)
			must(t, w.iterate())
			expectations(t)[r.name].check(t, w.checksum())
		})
	}
}

// BenchmarkGPU reports each kernel's share of the device's copy bandwidth, its speed over the
// CUDA peer's, the geometric mean of those speeds, what tiles gain in a matrix product, and what a launch in a Stream costs.
func BenchmarkGPU(b *testing.B) {
	drivers := map[kiln.Arch]func() (gpu.Driver, error){kiln.CUDA: cuda.Open, kiln.Vulkan: vulkan.Open}
	for _, target := range oracle.Targets() {
		if openDriver := drivers[target.Arch]; openDriver != nil && target.Standard {
			b.Run(target.Name, func(b *testing.B) { benchmarkGPU(b, open(b, target), openDriver) })
		}
	}
}

func benchmarkGPU(b *testing.B, p *kiln.Program, openDriver func() (gpu.Driver, error)) {
	var bandwidth float64
	b.Run("copy", func(b *testing.B) {
		bandwidth = copyBandwidth(b, openDriver)
		b.ReportMetric(bandwidth/1e9, "GB/s")
	})
	logSpeeds := map[string]float64{}
	for _, r := range residentWorkloads {
		b.Run(r.name, func(b *testing.B) {
			scale := r.filling
			if *small {
				scale = 1
			}
			w := r.make(b, p, scale)
			seconds := measure(b, w.iterate)
			if r.traffic != nil && bandwidth > 0 {
				b.ReportMetric(float64(r.traffic(scale))/seconds/bandwidth, "of-copy")
			}
			if *cudaPeer != "" {
				speed := peerSeconds(b, r.name, scale, w.checksum()) / seconds
				b.ReportMetric(speed, "of-cuda-c")
				logSpeeds[r.name] = math.Log(speed)
			}
		})
	}
	if len(logSpeeds) == len(residentWorkloads) {
		b.Run("geomean", func(b *testing.B) {
			var sum float64
			for _, r := range residentWorkloads {
				sum += logSpeeds[r.name]
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(math.Exp(sum/float64(len(logSpeeds))), "of-cuda-c")
		})
	}
	sides := []int{256, 1024, 4096} // the first has just enough tiles
	if *small {
		sides = sides[:1]
	}
	for _, n := range sides {
		b.Run("product"+strconv.Itoa(n), func(b *testing.B) { benchmarkProduct(b, p, n) })
	}
	b.Run("stream", func(b *testing.B) { benchmarkStream(b, p) })
}

// measure times as the protocol does, and so as the peer does. Run it with -benchtime 1x.
func measure(b *testing.B, iterate func() error) (seconds float64) {
	must(b, iterate())
	elapsed, err := medianTime(iterate)
	must(b, err)
	b.ReportMetric(float64(elapsed), "ns/op")
	return elapsed.Seconds()
}

// copyBandwidth returns the bytes read and written in a second by the driver's own copy.
func copyBandwidth(b *testing.B, openDriver func() (gpu.Driver, error)) float64 {
	driver, err := openDriver()
	must(b, err)
	defer func() { must(b, driver.Close()) }()
	b.Logf("%s, %s", driver.Info().Name, driver.Info().Driver)
	command := gpu.Command{Bytes: 512 << 20}
	if *small {
		command.Bytes /= 8
	}
	for _, buffer := range []*gpu.Buffer{&command.From, &command.To} {
		*buffer, err = driver.Alloc(command.Bytes)
		must(b, err)
		defer (*buffer).Free()
	}
	back := gpu.Command{From: command.To, To: command.From, Bytes: command.Bytes}
	commands := []gpu.Command{command, back, command, back}
	return float64(2*len(commands)) * float64(command.Bytes) / measure(b, func() error {
		event, err := driver.Submit(commands)
		if err == nil {
			_, err = event.Wait()
		}
		return err
	})
}

// peerSeconds runs the peer, which must come to kiln's checksum.
func peerSeconds(b *testing.B, name string, scale int, checksum float64) float64 {
	out, err := exec.CommandContext(b.Context(), *cudaPeer, name, strconv.Itoa(scale)).CombinedOutput()
	var r result
	if err := cmp.Or(err, json.Unmarshal(out, &r)); err != nil {
		b.Fatalf("the peer: %v\n%s", err, out)
	}
	// Rounding errors grow with the size, and the peer's exp and log are the card's rough ones.
	tolerance := expectations(b)[name].tolerance * float64(scale*scale)
	if tolerance > 0 {
		tolerance = max(tolerance, 1e-4*math.Abs(r.Checksum))
	}
	expectation{r.Checksum, tolerance}.check(b, checksum)
	return r.Seconds
}

// benchmarkStream counts the wait for the device too, so the host's own time is at most what it reports.
func benchmarkStream(b *testing.B, p *kiln.Program) {
	stream, x := kiln.NewStream(p), field1(b, make([]float32, 16))
	seconds := measure(b, func() error {
		for range launchCalls {
			if err := saxpyResidentOn(stream, 2.5, x, x, x); err != nil {
				return err
			}
		}
		return stream.Sync()
	})
	b.ReportMetric(1e6*seconds/launchCalls, "µs/launch")
}
