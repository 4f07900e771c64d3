package main

import (
	_ "embed"
	"math"
	"regexp"
	"strconv"
	"testing"
)

//go:embed peers/README.md
var protocol string

// expectation is a row of the protocol's table.
type expectation struct{ checksum, tolerance float64 }

func expectations(tb testing.TB) map[string]expectation {
	number := func(text string) float64 {
		v, err := strconv.ParseFloat(text, 64)
		must(tb, err)
		return v
	}
	table := map[string]expectation{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\w+) +\| +(-?[\d.]+) \| +([\d.]+) \|$`).FindAllStringSubmatch(protocol, -1) {
		table[row[1]] = expectation{number(row[2]), number(row[3])}
	}
	if len(table) != len(workloads) {
		tb.Fatalf("the table has %d workloads, and this program %d", len(table), len(workloads))
	}
	return table
}

func (e expectation) check(tb testing.TB, checksum float64) {
	tb.Helper()
	if !(math.Abs(checksum-e.checksum) <= e.tolerance) {
		tb.Errorf("the checksum is %f, want %v within %v", checksum, e.checksum, e.tolerance)
	}
}

func TestChecksumsMatchTheProtocol(t *testing.T) {
	cacheDir := t.TempDir()
	for name, want := range expectations(t) {
		t.Run(name, func(t *testing.T) {
			r, err := run(name, cacheDir)
			must(t, err)
			want.check(t, r.Checksum)
		})
	}
}
