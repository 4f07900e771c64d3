package main

import (
	"slices"
	"testing"

	"github.com/kiln/kiln"
)

//kiln:kernel
func productResident(a, b, c *plane, n int) {
	c.For(func(i, j int) {
		var s float32
		for k := range n {
			s += float32(a.At(i, k) * b.At(k, j))
		}
		c.Set(i, j, s)
	})
}

// untiledResident is the same but for a branch on data, which is never taken, and which keeps it from being tiled.
//
//kiln:kernel
func untiledResident(a, b, c *plane, n int) {
	c.For(func(i, j int) {
		if c.At(i, j) < 0 {
			return
		}
		var s float32
		for k := range n {
			s += float32(a.At(i, k) * b.At(k, j))
		}
		c.Set(i, j, s)
	})
}

// products returns both launches on square matrices, and a check that they have given the same bits.
func products(tb testing.TB, p *kiln.Program, n int) (tiled, untiled func() error, check func()) {
	a, b := field2(tb, floats(1, n*n, 0, 1), n), field2(tb, floats(2, n*n, 0, 1), n)
	c, d := field2(tb, make([]float32, n*n), n), field2(tb, make([]float32, n*n), n)
	return func() error { return productResidentOn(p, a, b, c, n) }, func() error { return untiledResidentOn(p, a, b, d, n) }, func() {
		if c.At(n-1, n-1) == 0 || !slices.Equal(c.Slice(), d.Slice()) {
			tb.Error("the products differ")
		}
	}
}

func TestResidentProducts(t *testing.T) {
	tiled, untiled, check := products(t, openCompiling(t), 33)
	must(t, tiled())
	must(t, untiled())
	check()
}

func benchmarkProduct(b *testing.B, p *kiln.Program, n int) {
	tiled, untiled, check := products(b, p, n)
	before, seconds := measure(b, untiled), measure(b, tiled)
	check()
	b.ReportMetric(2e-9*float64(n*n*n)/seconds, "GFLOP/s")
	b.ReportMetric(before/seconds, "of-untiled")
}
