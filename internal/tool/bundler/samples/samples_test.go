package samples

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/test/testtools"
	"github.com/kiln/kiln/internal/tool/bundler/bundlertest"
)

// program is a Program with its log.
type program struct {
	*kiln.Program
	log *strings.Builder
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, config kiln.Config) program {
	t.Helper()
	log := new(strings.Builder)
	config.Cache.Mode, config.Logger = kiln.CacheOff, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	p, err := kiln.Open(config)
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return program{p, log}
}

func (p program) want(t *testing.T, compiled, loaded, warnings int) {
	t.Helper()
	if s, n := p.Stats(), strings.Count(p.log.String(), "level=WARN"); s.Compiled != compiled || s.Loaded != loaded || n != warnings {
		t.Errorf("compiled %d, loaded %d, warned %d; want %d, %d, %d\n%s", s.Compiled, s.Loaded, n, compiled, loaded, warnings, p.log)
	}
}

var onCPU = kiln.Config{Arch: kiln.CPU}

// built is for the lowest and the highest level of this machine, and for the GPUs.
var built bundlertest.Bundle

// offer makes available a bundle of the variants that recordedRun launches.
func offer(t *testing.T) {
	t.Helper()
	if built.File == nil {
		record := filepath.Join(t.TempDir(), "run.txt")
		t.Run("recording", func(t *testing.T) {
			t.Setenv("KILN_RECORD", record)
			recordedRun(t, open(t, onCPU))
		})
		built = bundlertest.Build(t, record, target.Supported()[0], target.Best(), "vulkan", "cuda")
	}
	bundlertest.Embed(t, built)
}

// recordedRun returns how many variants it launches.
func recordedRun(t *testing.T, p program) int {
	t.Helper()
	checkTimes(t, p, 3)
	checkSquares(t, p, dense)
	checkSquares(t, p, sparse)
	checkDerivatives(t, p, dense)
	checkDerivatives(t, p, sparse)
	return 7
}

func checkTimes(t *testing.T, p program, n int32) {
	t.Helper()
	if got, err := timesOn(p, 5, n); got != 5*n || err != nil {
		t.Errorf("5 times %d: got %d, %v", n, got, err)
	}
}

func dense() *kiln.Field1[float32] { return kiln.NewField1[float32](16) }

func sparse() *kiln.Field1[float32] {
	return kiln.Place1[float32](kiln.NewTree().Root().Pointer(4).Dense(4))
}

func bitmasked() *kiln.Field1[float32] {
	return kiln.Place1[float32](kiln.NewTree().Root().Bitmasked(16))
}

func checkSquares(t *testing.T, p program, field func() *kiln.Field1[float32]) {
	t.Helper()
	y, x := field(), field()
	x.Set(9, 3)
	if err := squaresOn(p, y, x, []int32{9}); y.At(9) != 9 || err != nil {
		t.Errorf("3 squared: got %v, %v", y.At(9), err)
	}
	err := squaresOn(p, y, x, []int32{16})
	if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || fault.File != "samples.go" || fault.Line != 26 {
		t.Errorf("past the end: got %v", err)
	}
}

func checkDerivatives(t *testing.T, p program, field func() *kiln.Field1[float32]) {
	t.Helper()
	y, x, tape := field(), field(), kiln.NewTape(p)
	x.Set(9, 3)
	x.Dual().Set(9, 1)
	must(t, squaresOn(kiln.ForwardMode(p), y, x, []int32{9}))
	dual := y.Dual().At(9)
	must(t, squaresOn(tape, y, x, []int32{9}))
	y.Grad().Set(9, 1)
	if must(t, tape.Backward()); dual != 6 || x.Grad().At(9) != 6 {
		t.Errorf("the slope of 3 squared: got %v forwards and %v backwards", dual, x.Grad().At(9))
	}
}

func TestRecordedVariantsNeedNoLLVM(t *testing.T) {
	offer(t)
	t.Setenv("KILN_LLVM", "off")
	p := open(t, onCPU)
	p.want(t, 0, recordedRun(t, p), 0)
	if n := strings.Count(p.log.String(), "target="+string(target.Best())+"\n"); n != p.Stats().Loaded {
		t.Errorf("%d variants are for the best level:\n%s", n, p.log)
	}
	if _, err := timesOn(p, 5, 4); err == nil {
		t.Error("a value that was not recorded ran")
	}
}

func TestVulkan(t *testing.T) {
	if !testtools.HasVulkan() {
		t.Skip("this platform has no software device")
	}
	must(t, testtools.UseLavapipe())
	offer(t)
	p := open(t, kiln.Config{Arch: kiln.Vulkan})
	p.want(t, 0, recordedRun(t, p), 0)
	must(t, p.Precompile(t.Context()))
	before := p.Stats()
	must(t, waveOn(p, nil, nil))
	p.want(t, 0, before.Loaded, 0)
}

func TestOtherVariantsAreCompiled(t *testing.T) {
	offer(t)
	p := open(t, onCPU)
	var launches sync.WaitGroup
	for range 3 {
		launches.Go(func() {
			checkTimes(t, p, 3)
			checkTimes(t, p, 4)
		})
	}
	launches.Wait()
	p.want(t, 1, 1, 0)
}

func TestDebugKeepsItsChecks(t *testing.T) {
	offer(t)
	p := open(t, kiln.Config{Arch: kiln.CPU, Debug: true})
	checkTimes(t, p, 3)
	_, err := pickOn(p, make([]int32, 2)[:1], 1)
	if _, ok := errors.AsType[*kiln.KernelError](err); !ok {
		t.Errorf("got %v", err)
	}
	p.want(t, 1, 1, 0)
}

func TestDumpCompiles(t *testing.T) {
	offer(t)
	p := open(t, kiln.Config{Arch: kiln.CPU, Dump: io.Discard})
	checkTimes(t, p, 3)
	p.want(t, 1, 0, 0)
}

func TestDamagedCodeIsOneWarningAndAMiss(t *testing.T) {
	t.Run("building", offer)
	damaged := bytes.ReplaceAll(built.File, []byte("\x7fELF"), []byte("\x7fELK"))
	bundlertest.Embed(t, bundlertest.Bundle{Path: built.Path, File: damaged})
	p := open(t, onCPU)
	checkTimes(t, p, 3)
	checkSquares(t, p, dense)
	p.want(t, 2, 0, 1)
}

func TestLaunchesDoNotAllocate(t *testing.T) {
	offer(t)
	p, y, x, at := open(t, onCPU), dense(), dense(), []int32{1}
	if n := testing.AllocsPerRun(20, func() { must(t, squaresOn(p.Program, y, x, at)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestRecordingFailsAloud(t *testing.T) {
	t.Setenv("KILN_RECORD", filepath.Join(t.TempDir(), "missing", "run.txt"))
	if _, err := timesOn(open(t, onCPU), 1, 2); err == nil || !strings.Contains(err.Error(), "KILN_RECORD: open ") {
		t.Errorf("got %v", err)
	}
}

func TestATapeThatNeverGoesBackIsRecorded(t *testing.T) {
	record := filepath.Join(t.TempDir(), "run.txt")
	t.Setenv("KILN_RECORD", record)
	must(t, squaresOn(kiln.NewTape(open(t, onCPU)), dense(), dense(), []int32{9}))
	if text, err := os.ReadFile(record); !bytes.Contains(text, []byte(`"mode":"reverse"`)) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestBundledAndCompiledCodeAgree(t *testing.T) {
	x, got, want := []float32{0.5, 1, 2, 40}, make([]float32, 4), make([]float32, 4)
	must(t, waveOn(open(t, onCPU), want, x))
	offer(t)
	p := open(t, onCPU)
	must(t, waveOn(p, got, x))
	if p.want(t, 0, 1, 0); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A bundle's metadata must not serve the code that is compiled for a layout which the bundle lacks.
func TestOtherLayoutsAreCompiledWithTheirOwnOutline(t *testing.T) {
	t.Run("building", offer)
	file := rebuilt(t, func(v *bundle.Variant) {
		v.Metadata = bytes.ReplaceAll(v.Metadata, []byte("samples.go"), []byte("bundled.go"))
	})
	bundlertest.Embed(t, bundlertest.Bundle{Path: built.Path, File: file})

	p := open(t, onCPU)
	for range 2 {
		checkSquares(t, p, bitmasked)
		err := squaresOn(p, sparse(), sparse(), []int32{16})
		if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || fault.File != "bundled.go" {
			t.Errorf("the recorded layout: got %v", err)
		}
	}
	p.want(t, 1, 1, 0)
}

func TestALaterBundleCanHaveTheLayout(t *testing.T) {
	bundlertest.Embed(t, bundlertest.Build(t, "", target.Best()))
	offer(t)
	p := open(t, onCPU)
	checkSquares(t, p, sparse)
	checkSquares(t, p, dense)
	p.want(t, 0, 2, 0)
}

func TestAnExtensionThatChangesNothingTakesNoRoom(t *testing.T) {
	base, both := bundlertest.Build(t, "", target.V4), bundlertest.Build(t, "", target.V4, target.V4ICL)
	if !slices.Contains(bundle.Targets(both.File), target.V4ICL) || len(both.File) > len(base.File)*5/4 {
		t.Errorf("%d bytes for %v, after %d", len(both.File), bundle.Targets(both.File), len(base.File))
	}
}
