package derivatives

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

// workload has the sizes of its namesake in package bench, if there is one.
type workload struct {
	name string
	run  func(kiln.Target) error
	// seed fills the Grad of the output, and direct the Dual of the inputs.
	seed, direct func()
}

var random = rand.New(rand.NewPCG(1, 2))

func between(lo, hi float32) float32 { return lo + (hi-lo)*random.Float32() }

func drawn[T any](n int, draw func() T) *kiln.Field1[T] {
	f := kiln.NewField1[T](n)
	for i := range n {
		f.Set(i, draw())
	}
	return f
}

func grid(height, width int, lo, hi float32) *kiln.Field2[float32] {
	f := kiln.NewField2[float32](height, width)
	for i := range height * width {
		f.Set(i/width, i%width, between(lo, hi))
	}
	return f
}

const height, width = 900, 1200

// newSweeps takes a grid through 32 steps, between two others.
func newSweeps(name string, step func(t kiln.Target, src, dst *kiln.Field2[float32]) error) workload {
	first, fields := grid(height, width, -1, 1), [2]*kiln.Field2[float32]{grid(height, width, 0, 0), grid(height, width, 0, 0)}
	return workload{name, func(t kiln.Target) error {
		src := first
		for sweep := range 32 {
			if err := step(t, src, fields[sweep%2]); err != nil {
				return err
			}
			src = fields[sweep%2]
		}
		return nil
	}, func() { fields[1].Grad().Fill(1) }, func() { first.Dual().Fill(1) }}
}

func newHeat() workload {
	conductivity := grid(height, width, 0.5, 1)
	return newSweeps("heat", func(t kiln.Target, src, dst *kiln.Field2[float32]) error { return heatOn(t, src, conductivity, dst) })
}

func newProduct() workload {
	const n = 768
	a, b, c := grid(n, n, -1, 1), grid(n, n, -1, 1), grid(n, n, 0, 0)
	return workload{"product", func(t kiln.Target) error { return productOn(t, a, b, c) },
		func() { c.Grad().Fill(1) }, func() { a.Dual().Fill(1); b.Dual().Fill(1) }}
}

func newNbody() workload {
	positions := drawn(4096, func() vec3 { return vec.V3(between(-1, 1), between(-1, 1), between(-1, 1)) })
	out, direction := kiln.NewField1[vec3](4096), vec.V3[float32](1, 2, 3)
	return workload{"nbody", func(t kiln.Target) error { return nbodyOn(t, positions, out) },
		func() { out.Grad().Fill(direction) }, func() { positions.Dual().Set(0, direction) }}
}

func newBlackScholes() workload {
	const n = 1 << 22
	price := func() float32 { return between(64, 128) }
	spot, strike, years, out := drawn(n, price), drawn(n, price), drawn(n, func() float32 { return between(0.25, 2.25) }), kiln.NewField1[float32](n)
	return workload{"blackscholes", func(t kiln.Target) error { return blackScholesOn(t, spot, strike, years, out) },
		func() { out.Grad().Fill(1) }, func() { spot.Dual().Fill(1); strike.Dual().Fill(1); years.Dual().Fill(1) }}
}

func newMPM() workload {
	pair := func(lo, hi float32) vec2 { return vec.V2(between(lo, hi), between(lo, hi)) }
	draw := func() particle {
		return particle{pair(0.01, 0.99), pair(-1, 2), vec.Cols2(pair(-8, 16), pair(-8, 16)), between(0.99, 1.01)}
	}
	in, grid, out := drawn(1<<18, draw), kiln.NewField2[node](gridSize, gridSize), kiln.NewField1[particle](1<<18)
	return workload{"mpm", func(t kiln.Target) error { return mpmOn(t, in, grid, out) },
		func() { out.Grad().Fill(draw()) }, func() { in.Dual().Fill(draw()) }}
}

func open(b *testing.B) *kiln.Program {
	p, err := kiln.Open(kiln.Config{Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = p.Close() }) // the figures are in
	return p
}

// timed returns the seconds that work takes.
func timed(b *testing.B, work func() error) float64 {
	start := time.Now()
	if err := work(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start).Seconds()
}

// BenchmarkRatios reports, against the plain launch, the time of recording plus Backward and that of
// forward mode: for each workload, and their geometric mean. Each time is the least of several.
func BenchmarkRatios(b *testing.B) {
	const passes, rounds = 4, 5 // so that a busy moment does not fall on one mode alone
	p := open(b)
	workloads := []workload{newSweeps("jacobi", jacobiOn), newHeat(), newProduct(), newNbody(), newBlackScholes(), newMPM()}
	times := make([]struct{ plain, record, backward, forward []float64 }, len(workloads))
	for b.Loop() {
		for pass := range passes * len(workloads) {
			w, tape, t := workloads[pass%len(workloads)], kiln.NewTape(p), &times[pass%len(workloads)]
			for range rounds {
				t.plain = append(t.plain, timed(b, func() error { return w.run(p) }))
			}
			for range rounds {
				t.record = append(t.record, timed(b, func() error { return w.run(tape) }))
				w.seed()
				t.backward = append(t.backward, timed(b, tape.Backward))
			}
			w.direct()
			for range rounds {
				t.forward = append(t.forward, timed(b, func() error { return w.run(kiln.ForwardMode(p)) }))
			}
		}
	}
	reverse, forward := 1.0, 1.0
	for i, t := range times {
		plain, record, backward, dual := slices.Min(t.plain), slices.Min(t.record), slices.Min(t.backward), slices.Min(t.forward)
		b.Logf("%s: plain %.2f ms, recording %.2f, Backward %.2f, forward mode %.2f", workloads[i].name, 1e3*plain, 1e3*record, 1e3*backward, 1e3*dual)
		b.ReportMetric((record+backward)/plain, workloads[i].name+"-reverse/plain")
		b.ReportMetric(dual/plain, workloads[i].name+"-forward/plain")
		reverse, forward = reverse*(record+backward)/plain, forward*dual/plain
	}
	b.ReportMetric(math.Pow(reverse, 1/float64(len(times))), "reverse/plain")
	b.ReportMetric(math.Pow(forward, 1/float64(len(times))), "forward/plain")
}

// BenchmarkCheckpointing reports the peak memory and the time of 1,000 steps, against those of a tape without checkpoints.
func BenchmarkCheckpointing(b *testing.B) {
	const cells, steps = 1 << 16, 1000
	p := open(b)
	tapes := [2]*kiln.Tape{kiln.NewTape(p), kiln.NewTape(p, kiln.Checkpointing())}
	var times [2][]float64
	for b.Loop() {
		for i, tape := range slices.Concat(tapes[:], tapes[:]) {
			now, next := drawn(cells, random.Float32), kiln.NewField1[float32](cells)
			times[i%2] = append(times[i%2], timed(b, func() error {
				for range steps {
					_ = logisticOn(tape, now, next) // Backward reports it
					now, next = next, now
				}
				now.Grad().Fill(1)
				return tape.Backward()
			}))
		}
	}
	b.ReportMetric(float64(tapes[1].Stats().PeakBytes)/float64(tapes[0].Stats().PeakBytes), "memory/plain-tape")
	b.ReportMetric(slices.Min(times[1])/slices.Min(times[0]), "time/plain-tape")
}
