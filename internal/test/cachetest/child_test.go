package cachetest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/target"
)

// jobVariable makes the test binary a kiln program, which does the job in it.
const jobVariable = "CACHETEST_JOB"

// job is what a child process does. It says "ready", waits for a line of input, works, and prints a report.
type job struct {
	Kernels     []string // keys of launches
	Size        int
	ExtraFields int
	Config      kiln.Config
	ISA         target.Level
	CompileOnly bool // for a level that this machine may lack

	// File operation number Step, counted from one, fails with Errno,
	// or the process says "stopped" and waits for the end of its input.
	Step  int
	Errno syscall.Errno
	Stop  bool

	env    []string
	adjust func(*exec.Cmd)
}

type report struct {
	kiln.Stats
	Log        string
	Operations []string
	HasLLVM    bool
}

func TestMain(m *testing.M) {
	text := os.Getenv(jobVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	if err := runChild(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// runChild never closes its Program after a launch, as no program has to.
func runChild(text string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	var r report
	cache.Intercept = func(op, _ string) error {
		if r.Operations = append(r.Operations, op); len(r.Operations) != j.Step {
			return nil
		}
		if j.Stop {
			fmt.Println("stopped")
			_, err := io.Copy(io.Discard, os.Stdin)
			return err
		}
		return j.Errno
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	j.Config.Arch = kiln.CPU
	j.Config.Logger = slog.New(slog.NewTextHandler(writerFunc(func(line []byte) (int, error) {
		r.Log += string(line)
		cancel() // the variant is still made, but a launch under ctx never runs it
		return len(line), nil
	}), &slog.HandlerOptions{Level: slog.LevelDebug}))
	p, err := kiln.Open(j.Config)
	if err != nil {
		return err
	}
	if j.ISA != "" {
		engine.FinderOf(p).Target.ISA = j.ISA
	}
	for range j.ExtraFields {
		defer kiln.NewField2[float32](100, 100).Destroy()
	}

	fmt.Println("ready")
	if _, err := fmt.Scanln(); err != nil {
		return err
	}
	for _, name := range j.Kernels {
		if j.CompileOnly {
			_ = launches[name](kiln.WithContext(ctx, p), 1)
			err = p.Close()
		} else {
			err = launches[name](p, cmp.Or(j.Size, 100))
		}
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", name, err, r.Log)
		}
	}
	r.Stats = p.Stats()
	if r.HasLLVM, err = hasLLVM(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}
