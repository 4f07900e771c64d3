package main

import (
	"math"
	"os"
	"regexp"
	"strconv"
	"testing"
)

func TestChecksumsMatchTheProtocol(t *testing.T) {
	protocol, err := os.ReadFile("peers/README.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(?m)^\| (\w+) +\| +(-?[\d.]+) \| +([\d.]+) \|$`).FindAllStringSubmatch(string(protocol), -1)
	if len(rows) != len(workloads) {
		t.Fatalf("the table has %d workloads, and this program %d", len(rows), len(workloads))
	}
	number := func(text string) float64 {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	cacheDir := t.TempDir()
	for _, row := range rows {
		name, want, tolerance := row[1], number(row[2]), number(row[3])
		t.Run(name, func(t *testing.T) {
			r, err := run(name, cacheDir)
			if err != nil {
				t.Fatal(err)
			}
			if !(math.Abs(r.Checksum-want) <= tolerance) {
				t.Errorf("the checksum is %f, want %v within %v", r.Checksum, want, tolerance)
			}
		})
	}
}
