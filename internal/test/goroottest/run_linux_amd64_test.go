package goroottest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load/sourcetest"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/format/symbol"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/device/cpu"
)

// The verdicts on a program.
const (
	agrees    = "agrees"
	refused   = "is refused"
	unadapted = "cannot be adapted"
	differs   = "DIFFERS"
	crashes   = "CRASHES"
)

type outcome struct{ Verdict, Why string }

// unspecified has the programs that test what gc does where the language allows otherwise.
var unspecified = map[string]string{
	"zerosize.go": "it wants all variables without a size to have one address",
}

// mostRunTime is far more than any of the programs needs.
const mostRunTime = 20 * time.Second

// run tries one program. printed follows this process's standard error.
func run(path string, printed io.Reader) outcome {
	if why := unspecified[filepath.Base(path)]; why != "" {
		return outcome{unadapted, why}
	}
	want, err := os.ReadFile(strings.TrimSuffix(path, ".go") + ".out")
	text, pointees, err := adapt(path, err != nil)
	if err != nil {
		return outcome{unadapted, err.Error()}
	}
	if *showText {
		fmt.Fprintln(os.Stderr, text)
	}
	var lowered *compile.Lowered
	in, err := sourcetest.Check(text, kernelName)
	if err == nil {
		lowered, err = compile.Lower(in, frontend.Options{}, metadata.Plain)
	}
	if refusal, ok := errors.AsType[*embedded.Error](err); ok {
		return outcome{refused, refusal.Problem}
	} else if err != nil {
		return outcome{crashes, err.Error()}
	}
	launch := &device.Launch{Args: unsafe.Pointer(new(int64))}
	for _, v := range lowered.Vars {
		address, err := new(embedded.Package).Address(v)
		if size, ok := pointees[v.Name]; ok && v.Pkg == "main" {
			address = unsafe.Pointer(new(unsafe.SliceData(make([]int64, size/8+1))))
		} else if err != nil {
			return outcome{unadapted, "it uses a variable of another package"}
		}
		launch.Vars = append(launch.Vars, address)
	}
	if _, err := io.Copy(io.Discard, printed); err != nil {
		return outcome{crashes, err.Error()}
	}
	err = launchOnCPU(lowered, launch)
	got, readErr := io.ReadAll(printed)
	switch fault, _ := errors.AsType[*device.Fault](err); {
	case fault == nil && err != nil, readErr != nil:
		return outcome{crashes, errors.Join(err, readErr).Error()}
	case fault != nil && fault.Error() != cleanExit:
		return outcome{differs, fmt.Sprintf("%v, on line %d, after %.200q", fault, fault.Site.Line, got)}
	case string(got) != string(want):
		return outcome{differs, fmt.Sprintf("it prints %.200q, and not %.200q", got, want)}
	}
	return outcome{Verdict: agrees}
}

var processor = cpu.Open(1, false, slog.New(slog.DiscardHandler))

func launchOnCPU(lowered *compile.Lowered, launch *device.Launch) error {
	target, entry := processor.Target(), new(cache.Entry)
	target.Verify, entry.Kernel = true, kernelName
	if err := (backend.Compiler{LLVM: os.Getenv("KILN_LLVM")}).Build(lowered.Request(target), entry); err != nil {
		return err
	}
	kernel, err := processor.Load(&device.Code{
		Object: entry.Object, Plan: entry.Plan, Symbols: symbol.Names(entry.Kernel, len(entry.Plan.Tasks), entry.Key),
		Sites: lowered.Sites, Footprint: &lowered.Footprint,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), mostRunTime)
	defer cancel()
	launch.Contexts = []context.Context{ctx}
	return cmp.Or(kernel.Run(launch), kernel.Close())
}
