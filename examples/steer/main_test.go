package main

import (
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/vec"
)

func TestHitsTheTargetWithRightGradients(t *testing.T) {
	cfg := kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Dir: t.TempDir(), Mode: kiln.CacheReadWrite}}
	path, target := filepath.Join(t.TempDir(), "steer.png"), vec.V2(0.5, -0.2)
	var out strings.Builder
	if err := run(&out, cfg, target, 50, path); err != nil {
		t.Fatal(err)
	}
	var miss float64
	_, last, _ := strings.Cut(out.String(), "the tip misses")
	if _, err := fmt.Sscanf(last, " the target by %f mm", &miss); err != nil || miss > 10 {
		t.Errorf("want a miss of under 10 mm in:\n%s", &out)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if size, err := png.DecodeConfig(strings.NewReader(string(file))); err != nil || size.Width != swingWidth+curveWidth {
		t.Errorf("the picture is %+v: %v", size, err)
	}

	p, err := kiln.Open(cfg)
	if err != nil {
		t.Fatal(err)
	}
	speeds, loss := kiln.NewField1[float64](moves), kiln.NewField1[float64](1)
	speeds.Fill(0.1)
	worst, err := kiln.CheckGradient(p, func(tape *kiln.Tape) error { return simulate(tape, loss, speeds, target, nil) }, loss, speeds)
	if err != nil || worst.Error > 1e-6 {
		t.Errorf("%v: %v", worst, err)
	}
	if stats := p.Stats(); stats.Compiled != 0 {
		t.Errorf("the cache had all the derivatives, yet: %+v", stats)
	}
}
