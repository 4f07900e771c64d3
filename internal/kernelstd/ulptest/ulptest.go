// Package ulptest measures the error of maths functions against higher precision, and holds them to the
// bounds in docs/maths.md, so that the manual cannot drift from the code. It serves tests only.
package ulptest

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var effort = flag.Int("effort", 1, "multiplies the number of arguments at which errors are measured")

// Bounds holds the documented bounds of a function in ULP; zero where there is none.
type Bounds struct{ Float32, Float64 float64 }

// Documented reads the table of bounds, given the path of the repository's root.
func Documented(t *testing.T, root string) map[string]Bounds {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, "docs", "maths.md"))
	if err != nil {
		t.Fatal(err)
	}
	table := map[string]Bounds{}
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(line, "|")
		if len(cells) < 7 {
			continue
		}
		// Headings and dashes are not numbers, and count as no bound.
		single, _ := strconv.ParseFloat(strings.TrimSpace(cells[2]), 64)
		double, _ := strconv.ParseFloat(strings.TrimSpace(cells[4]), 64)
		if double > 0 {
			table[strings.Trim(cells[1], " `")] = Bounds{single, double}
		}
	}
	return table
}

// Edges returns the arguments at which floating-point code tends to break, with both signs.
func Edges() []float64 {
	edges := []float64{math.NaN(), math.Inf(1), 0, 2.5, 3.5, 5, 7, 1e10, 1e22, 1e300, 1<<52 + 1, 1<<52 - 0.5, 1<<23 + 1,
		0x1.6ac5b262ca1ffp+849, // the float64 nearest to a multiple of π/2
		0x1.f37c8ap+95,         // and the float32
	}
	for _, x := range []float64{
		0x1p-1074, 0x1p-1022, 0x1p-537, 0x1p-149, 0x1p-126, 0x1p-60, 0x1p-30, 0.125, 0.5, 1, 1.5, 2, 3, 4, 12, 28,
		math.Sqrt2, math.Sqrt2 / 2, math.Pi / 4, math.Pi / 2, math.Pi, 88.72283905206835, 89.41598629223294, 103.97208,
		128, 150, 171.6243769563027, 709.782712893384, 710.4758600739439, 745.1332191019411, 1024, 1075, 6400,
		0x1p23, 0x1p30, 0x1p53, 0x1p60, 0x1p63, 0x1p512, math.MaxFloat32, math.MaxFloat64,
	} {
		edges = append(edges, x, math.Nextafter(x, 0), math.Nextafter(x, math.MaxFloat64))
	}
	for _, x := range edges {
		edges = append(edges, -x)
	}
	return edges
}

// Same reports whether a and b have the same bits or are both NaN.
func Same[T float32 | float64](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// worst tracks the greatest error seen.
type worst struct{ ulp, x, y, got float64 }

func (w *worst) note(ulp, x, y, got float64) {
	if math.IsNaN(ulp) {
		ulp = math.Inf(1)
	}
	if ulp > w.ulp {
		*w = worst{ulp, x, y, got}
	}
}

func (w *worst) report(t *testing.T, name string, bound float64) {
	t.Helper()
	t.Logf("%s: %.2f ULP at (%v, %v)", name, w.ulp, w.x, w.y)
	if w.ulp > bound {
		t.Errorf("%s(%v, %v) = %v is off by %.2f ULP; the bound is %v", name, w.x, w.y, w.got, w.ulp, bound)
	}
}

// mismatch is the error of a result that has to be want exactly.
func mismatch(got, want float64) float64 {
	if Same(got, want) {
		return 0
	}
	return math.Inf(1)
}

// arguments calls visit with the edges, then n random arguments: from r's ranges, of moderate
// magnitudes, and from anyBits.
func (r Reference) arguments(n int, edgeStride int, anyBits func(*rand.Rand) float64, visit func(x, y float64)) {
	edges := Edges()
	for i, x := range edges {
		if r.Y == nil {
			visit(x, 0)
			continue
		}
		for j, y := range edges {
			if (i+j)%edgeStride == 0 || special(x) || special(y) {
				visit(x, y)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(ranges []Range) float64 {
		switch random.IntN(8) {
		case 0:
			return anyBits(random)
		case 1:
			return math.Ldexp(random.NormFloat64(), random.IntN(80)-40)
		}
		if ranges == nil {
			return 0
		}
		in := ranges[random.IntN(len(ranges))]
		// The second draw fills the low bits of results near zero.
		return in.Lo + (in.Hi-in.Lo)*random.Float64() + (in.Hi-in.Lo)*0x1p-53*random.Float64()
	}
	for range n {
		x, y := draw(r.X), 0.0
		if r.Y != nil {
			y = draw(r.Y)
		}
		visit(x, y)
	}
}

func special(x float64) bool { return x == 0 || math.IsNaN(x) || math.IsInf(x, 0) }

// Check64 holds f, the named function, to bound against 256-bit references and Go's special cases.
func Check64(t *testing.T, name string, bound float64, f func(x, y float64) float64) {
	t.Helper()
	r := references()[name]
	var w worst
	anyBits := func(random *rand.Rand) float64 { return math.Float64frombits(random.Uint64()) }
	r.arguments(600**effort, 41, anyBits, func(x, y float64) {
		got := f(x, y)
		w.note(r.error64(name, x, y, got), x, y, got)
	})
	w.report(t, name, bound)
}

// error64 returns the error of got in ULP.
func (r Reference) error64(name string, x, y, got float64) float64 {
	if name == "Jn" || name == "Yn" {
		y = float64(Order(y)) + math.Copysign(0.5, float64(Order(y))) // no order is a special case
	}
	want := r.Go(x, y)
	if special(x) || r.Y != nil && special(y) || isPole(name, x) || math.IsNaN(want) {
		if special(want) || want == math.Trunc(want) {
			return mismatch(got, want)
		}
		return math.Abs(got-want) / math.Abs(want-math.Nextafter(want, 0)) // multiples of π
	}
	if math.IsNaN(got) {
		return got
	}
	exact := r.Exact(Exact(x), Exact(y), got)
	rounded := nearest(exact)
	if math.IsInf(rounded, 0) && got == rounded {
		return 0
	}
	size := abs(exact)
	if r.Floor != nil && r.Floor(x, y) > math.Abs(rounded) {
		size = Exact(r.Floor(x, y))
	} else if math.Signbit(got) != math.Signbit(rounded) && exact.Sign() != 0 {
		return math.Inf(1)
	}
	unit := -1074
	if size.Sign() != 0 {
		unit = max(size.MantExp(nil)-53, unit)
	}
	value := Exact(got)
	if math.IsInf(got, 0) {
		value = shift(Exact(math.Copysign(1, got)), 1024)
	}
	return nearest(shift(abs(sub(value, exact)), -unit))
}

// isPole reports whether the named function is infinite, or a zero that the references miss, at x ≠ 0.
func isPole(name string, x float64) bool {
	switch name {
	case "Log1p":
		return x == -1
	case "Atanh", "Erfinv":
		return math.Abs(x) == 1
	case "Erfcinv":
		return x == 2
	case "Lgamma":
		return x <= 2 && x == math.Trunc(x)
	}
	return false
}

// Check32 holds f, the named function, to bound against Go's float64 version.
func Check32(t *testing.T, name string, bound float64, f func(x, y float32) float32) {
	t.Helper()
	r := references()[name]
	var w worst
	visit := func(x, y float64) {
		x, y = float64(float32(x)), float64(float32(y))
		got := float64(f(float32(x), float32(y)))
		w.note(error32(got, r.Go(x, y)), x, y, got)
	}
	anyBits := func(random *rand.Rand) float64 { return float64(math.Float32frombits(random.Uint32())) }
	r.arguments(200_000**effort, 1, anyBits, visit)
	if slices.Contains([]string{"Sin", "Cos", "Tan"}, name) {
		for k := range 10_000 {
			visit(float64(k)*math.Pi/2, 0)
		}
	}
	w.report(t, name, bound)
}

func error32(got, want float64) float64 {
	rounded := float64(float32(want))
	if special(want) || math.IsInf(rounded, 0) && got == rounded || math.Signbit(got) != math.Signbit(want) {
		return mismatch(got, rounded)
	}
	_, exponent := math.Frexp(want)
	got = max(min(got, 0x1p128), -0x1p128)
	return math.Ldexp(math.Abs(got-want), -max(exponent-24, -149))
}
