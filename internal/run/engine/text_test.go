package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/device/cpu"
	"github.com/kiln/kiln/internal/run/device/cuda"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/sys"
)

// countingDevice counts the kernels that are loaded and not closed.
type countingDevice struct {
	device.Device
	open atomic.Int64
}

type countedKernel struct {
	device.Kernel
	open *atomic.Int64
}

func (d *countingDevice) Load(code *device.Code) (device.Kernel, error) {
	k, err := d.Device.Load(code)
	d.open.Add(1)
	return countedKernel{k, &d.open}, err
}

func (k countedKernel) Close() error {
	k.open.Add(-1)
	return k.Kernel.Close()
}

func openForTexts(t *testing.T, config Config) *Handle {
	if !sys.Native {
		t.Skip(sys.ErrUnsupported)
	}
	config.Device, config.Logger = cpu.Open(1, false, nil), slog.Default()
	config.Compiler = func() variant.Compiler { return backend.Compiler{LLVM: os.Getenv(sys.LLVMVariable)} }
	h := NewHandle(Open(config))
	t.Cleanup(func() {
		if err := h.program.Close(); err != nil {
			t.Error(err)
		}
	})
	return &h
}

func prepareText(h *Handle, text string) (*Kernel, error) {
	parsed, args, err := load.NewText(text, reflect.TypeFor[func(int) int]())
	if err != nil {
		return nil, err
	}
	k := &Kernel{Source: *parsed}
	return k, Prepare(h, k, args)
}

func TestTextsLeaveNothingBehind(t *testing.T) {
	h := openForTexts(t, Config{})
	counter := &countingDevice{Device: h.program.device}
	h.program.finder.Device = counter
	ids := map[int]bool{}
	for i := range 12 {
		k, err := prepareText(h, fmt.Sprintf("func f(n int) int { return n + %d }", i))
		if err != nil || counter.open.Load() != 1 {
			t.Fatalf("got %v, with %d kernels loaded", err, counter.open.Load())
		}
		id := k.instances.Load().id
		ids[id] = true
		for free := false; !free; { // a leak makes the test time out
			runtime.GC()
			instancesLock.Lock()
			free = slices.Contains(freeIDs, id)
			instancesLock.Unlock()
		}
		if counter.open.Load() != 0 || h.program.metadata.find(slotOf(id, metadata.Plain), nil) != nil {
			t.Fatal("the code or the metadata is still there")
		}
	}
	if len(ids) > 3 { // other tests may give some back meanwhile
		t.Errorf("the texts took %d ids", len(ids))
	}
}

func TestTextsAreRefusedOnGPUs(t *testing.T) {
	h := openForTexts(t, Config{})
	h.program.finder.Target = cuda.Portable.Target()
	_, err := prepareText(h, "func f(n int) int { return n }")
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "only on the CPU") {
		t.Errorf("got %v", err)
	}
}
