package samples

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/tool/bundler/bundlertest"
)

// plainKernels counts those with no const= parameter.
const plainKernels = 3

func TestPrecompileFillsTheProgramAndTheCache(t *testing.T) {
	config := kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheReadWrite, Dir: t.TempDir()}}
	for _, want := range []kiln.Stats{{Compiled: plainKernels}, {Loaded: plainKernels}} {
		opened, err := kiln.Open(config)
		must(t, err)
		p := program{opened, new(strings.Builder)}
		must(t, p.Precompile(t.Context()))
		p.want(t, want.Compiled, want.Loaded, 0)
		checkSquares(t, p, dense)
		p.want(t, want.Compiled, want.Loaded, 0)
		must(t, p.Close())
		t.Setenv("KILN_LLVM", "off")
	}
}

func TestPrecompileTakesRecordedVariants(t *testing.T) {
	t.Run("building", offer)
	for _, c := range []struct {
		name     string
		file     []byte
		compiles bool
	}{
		{"from the bundle", built.File, false},
		{"whose code is of no use", bytes.ReplaceAll(built.File, []byte("\x7fELF"), []byte("\x7fELK")), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			bundlertest.Embed(t, bundlertest.Bundle{Path: built.Path, File: c.file})
			p := open(t, onCPU)
			must(t, p.Precompile(t.Context()))
			before := p.Stats()
			if launched := recordedRun(t, p); p.Stats() != before || before.Compiled+before.Loaded < launched || before.Compiled > 0 != c.compiles {
				t.Errorf("%+v before %d variants are launched, and %+v after", before, launched, p.Stats())
			}
		})
	}
}

func TestPrecompileRecordsNoGuesses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "run.txt")
	t.Setenv(bundle.RecordVariable, file)
	p := open(t, onCPU)
	must(t, p.Precompile(t.Context()))
	checkSquares(t, p, dense)
	if records, err := bundle.ReadRecords(file); err != nil || len(records) != 1 || records[0].Kernel != "squares" {
		t.Errorf("recorded %+v (%v), want only the kernel that was launched", records, err)
	}
}

func TestPrecompileTakesLaunches(t *testing.T) {
	p, y, x := open(t, onCPU), sparse(), sparse()
	x.Set(9, 3)
	var kept kiln.Target
	must(t, p.Precompile(t.Context(), func(on kiln.Target) error {
		kept = on
		product, err := timesOn(on, 5, 7)
		if product != 0 {
			t.Errorf("the launch gave %d", product)
		}
		return errors.Join(err, squaresOn(on, y, x, []int32{9}), squaresOn(on, y, x, nil))
	}))
	if p.want(t, 2, 0, 0); y.At(9) != 0 {
		t.Error("a kernel ran")
	}
	if _, err := timesOn(kept, 5, 7); err == nil || !strings.Contains(err.Error(), "launch on the Program") {
		t.Errorf("a launch that came too late: %v", err)
	}
	checkTimes(t, p, 7)
	checkSquares(t, p, sparse)
	p.want(t, 2, 0, 0)

	err := p.Precompile(t.Context(), func(on kiln.Target) error { return squaresOn(kiln.NewTape(on), y, x, nil) })
	if err == nil || !strings.Contains(err.Error(), "the Target of Precompile") {
		t.Errorf("on a tape: %v", err)
	}
}

func TestPrecompileReportsAllErrors(t *testing.T) {
	t.Setenv("KILN_LLVM", "off")
	err := open(t, onCPU).Precompile(t.Context())
	for _, kernel := range []string{"wave", "pick", "squares"} {
		if err == nil || !strings.Contains(err.Error(), "samples."+kernel+": ") {
			t.Errorf("%s is not in %v", kernel, err)
		}
	}
	t.Setenv("KILN_ARCH", "")
	p := open(t, kiln.Config{})
	must(t, p.Precompile(t.Context()))
	p.want(t, 0, 0, 1) // they will run as Go
}

func TestPrecompileStops(t *testing.T) {
	p := open(t, onCPU)
	ctx, cancel := context.WithCancel(t.Context())
	err := p.Precompile(ctx, func(on kiln.Target) error {
		defer cancel()
		return waveOn(on, nil, nil)
	})
	if p.want(t, 0, 0, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	must(t, p.Close())
	if err := p.Precompile(t.Context()); !errors.Is(err, kiln.ErrClosed) {
		t.Errorf("closed: %v", err)
	}
}
