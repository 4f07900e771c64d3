package compile_test

import (
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/target"
)

// The tests of tapes show that these gradients are right. These show their shape, in the IR that all targets start from.

func gradient(t *testing.T, body string) *compile.Lowered {
	t.Helper()
	const signature = "a, b, c *kiln.Field2[float32], u, v *kiln.Field3[float32], x, y, z *kiln.Field1[float32], h, w, d int"
	lowered, err := compile.Lower(instance(t, "", signature, body), frontend.Options{}, metadata.Reverse)
	if err != nil {
		t.Fatal(err)
	}
	return lowered
}

func isAtomic(in *ir.Instr) bool { return in.Op == ir.Atomic || in.Op == ir.Reduce || in.Op == ir.CAS }

func TestEdgesNeedNoAtomics(t *testing.T) {
	cross := func(at string) string {
		return `h, w = a.Shape()
			a.For(func(i, j int) {
				flux := func(y, x int) float32 { ` + at + `; return (b.At(i, j) + b.At(y, x)) * (a.At(y, x) - a.At(i, j)) }
				c.Set(i, j, flux(i-1, j)+flux(i+1, j)+flux(i, j-1)+flux(i, j+1))
			})`
	}
	for name, body := range map[string]string{
		"min and max":       cross("y, x = min(max(y, 0), h-1), max(0, min(x, w-1))"),
		"Clamp":             cross("y, x = num.Clamp(y, 0, h-1), num.Clamp(x, 0, w-1)"),
		"branches":          cross("if y < 0 { y = 0 } else if y >= h { y = h-1 }; if x < 0 { x = 0 }; if x > w-1 { x = w-1 }"),
		"remainders":        cross("y, x = (y+h)%h, (x%w+w)%w"),
		"wraps by branches": cross("if y < 0 { y += h }; if y == h { y = 0 }; if x == -1 { x = w-1 }; if x >= w { x -= w }"),
		"mirrors":           cross("y, x = num.Abs(y), max(x, -x); if y >= h { y = 2*h-2-y }; x = min(x, 2*w-1-x)"),
		"shapes inside":     cross("h, w := b.Shape(); y, x = num.Clamp(y, 0, h-1), num.Clamp(x, 0, w-1)"),
		"a mask":            `kiln.For(256, func(i int) { y.Set(i, x.At((i-1)&255)*x.At((i+1)&255)) })`,
		"one tap":           `x.For(func(i int) { y.Set(i, x.At(min(i+1, x.Shape()-1))) })`,
		"in place":          `x.For(func(i int) { if i%2 == d { x.Set(i, x.At(max(i-1, 0))*x.At(min(i+1, w-1))) } })`,
		"strided":           `y.For(func(i int) { y.Set(i, x.At(max(2*i-1, 0))*x.At(2*i)*x.At(min(2*i+1, w-1))) })`,
		"three axes":        `u.For(func(i, j, k int) { v.Set(i, j, k, u.At(max(i-1, 0), j, (k+1)%d)*u.At(i, min(j+1, w-1), k)) })`,
		"loops of taps": `c.For(func(i, j int) {
				var s float32
				for y := -1; y <= 1; y++ { for x := -1; x <= 1; x++ { s += a.At(num.Clamp(i+y, 0, h-1), num.Clamp(j+x, 0, w-1)) } }
				c.Set(i, j, s)
			})`,
	} {
		if f := gradient(t, body).Func; f.Body.Contains(isAtomic) {
			t.Errorf("%s: the gradient has an atomic:\n%s", name, f)
		}
	}
	if !gradient(t, `y.For(func(i int) { y.Set(i, x.At(i%d)) })`).Func.Body.Contains(isAtomic) {
		t.Error("a short period leaves all but one round to the rim")
	}
}

func TestOnlyTheEdgesOfFiltersAndFlatStencilsUseAtomics(t *testing.T) {
	for name, body := range map[string]string{
		"flat":   `kiln.For2(h, w, func(i, j int) { y.Set(i*w+j, x.At(max(i-1, 0)*w+j)*x.At(i*w+min(j+1, w-1))) })`,
		"radius": `y.For(func(i int) { var s float32; for k := -d; k <= d; k++ { s += x.At(num.Clamp(i+k, 0, w-1)) }; y.Set(i, s) })`,
		"padded": `y.For(func(i int) { var s float32; for k := range d { if i+k < w { s += x.At(i+k) } }; y.Set(i, s) })`,
		"layer": `v.For(func(o, i, j int) {
				var s float32
				for c := range d { for k := range h { s += u.At(c, i, j+k) * float32(o+k) } }
				v.Set(o, i, j, s)
			})`,
	} {
		lowered := gradient(t, body)
		if analysis.UsuallyContains(lowered.Func.Body, (*ir.Instr).ReducesSum) {
			t.Errorf("%s: the gradient has an atomic:\n%s", name, lowered.Func)
		}
		_, _, err := compile.LowerForCPU(lowered.Func, pass.Options{Target: target.Target{ISA: target.V3, Verify: true}, Remark: func(_ int, text string) {
			if strings.Contains(text, "it has an atomic") {
				t.Errorf("%s: a remark tells of the fallback: %s", name, text)
			}
		}})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheGradientOfAContractionIsBlocked(t *testing.T) {
	const dot = "var s float32; for k := range d { s += a.At(i, k) * b.At(k, j) }; "
	for name, body := range map[string]string{
		"For2":      `c.For(func(i, j int) {` + dot + `c.Set(i, j, s) })`,
		"rows":      `kiln.For(h, func(i int) { for j := range w {` + dot + `c.Set(i, j, 2*s+c.At(i, j)) } })`,
		"flat":      `kiln.For2(h, w, func(i, j int) { var s float32; for k := range d { s += x.At(i*d+k) * y.At(k*w+j) }; z.Set(i*w+j, s) })`,
		"in memory": `kiln.For(h, func(i int) { for k := range d { f := a.At(i, k); for j := range w { c.Set(i, j, c.At(i, j)+f*b.At(k, j)) } } })`,
		"batches":   `v.For(func(n, i, j int) { var s float32; for k := range d { s += u.At(n, i, k) * u.At(n, j, k) }; v.Set(n, i, j, s) })`,
	} {
		lowered, blocked := gradient(t, body), 0
		_, _, err := compile.LowerForCPU(lowered.Func, pass.Options{Target: target.Target{ISA: target.V3, Verify: true}, Remark: func(_ int, text string) {
			blocked += strings.Count(text, "For blocked")
		}})
		// The last construct chooses between the contractions and the gradient for any other case.
		choices := lowered.Func.Body.Instrs
		usual := choices[len(choices)-2].Regions[0]
		if err != nil || blocked != 2 || usual.Contains(isAtomic) || lowered.Metadata().Notes.Logs {
			t.Errorf("%s: error %v, %d Fors blocked, notes %+v:\n%s", name, err, blocked, lowered.Metadata().Notes, lowered.Func)
		}
	}
}

func TestTheGradientOfLocalMatricesIsSmall(t *testing.T) {
	lowered := gradient(t, `kiln.For(d, func(n int) {
		var p, q [16][16]float32
		for i := range 16 { for j := range 16 { p[i][j], q[i][j] = u.At(n, i, j), u.At(n, j, i) } }
		for i := range 16 { for j := range 16 { var s float32; for k := range 16 { s += p[i][k] * q[k][j] }; v.Set(n, i, j, s) } }
	})`)
	if size := opt.Simplify(lowered.Func).Body.Size(); size > 1000 || lowered.Metadata().Notes.Logs {
		t.Errorf("it has %d instructions, and the notes %+v", size, lowered.Metadata().Notes)
	}
}
