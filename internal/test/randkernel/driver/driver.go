// Package driver is the main function of a batch of random kernels. It compares each with its Go function.
package driver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/run/device/vulkan"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

// Case is a kernel and the way to call it.
type Case struct {
	Seed            int
	Plain, Launcher any
	MayFault        bool
	Shape           [3]int // the extents that the kernel has built in; zero for the others
	Nest            *Nest  // nil for the other kernels
	Arguments       func(*Input) []any
}

// Report is the line of JSON that Main prints when it is done with a kernel.
type Report struct {
	Seed        int
	Failure     string
	Faulted     bool     // in Go too
	Operations  []string // of the IR, in any pass
	Remarks     []string // on a nest, less their numbers
	CompileTime time.Duration
}

var cases []Case

// Register adds a case for Main to run.
func Register(c Case) { cases = append(cases, c) }

// Main runs the cases in the order of their seeds.
func Main() {
	from := flag.Int("from", 0, "skip the seeds below this")
	everywhere := flag.Bool("everywhere", false, "run on every target, rather than on those that the seed picks")
	dumps := flag.String("dumps", "", "keep each target's IR in this `folder`")
	flag.Parse()
	slices.SortFunc(cases, func(a, b Case) int { return cmp.Compare(a.Seed, b.Seed) })
	compiled := compiledTargets()
	for _, c := range cases {
		if c.Seed < *from {
			continue
		}
		watchdog := time.AfterFunc(2*time.Minute, func() {
			debug.SetTraceback("all")
			panic("the kernel or its compilation does not end")
		})
		targets := compiled
		if !*everywhere {
			targets = pick(compiled, c.Seed)
		}
		report := Report{Seed: c.Seed}
		for _, target := range compiled {
			// The CPUs come first, and tell whether a GPU would have tiles.
			tiled := target.Arch != kiln.CPU && slices.Contains(report.Remarks, groupRemark)
			if !tiled && !slices.ContainsFunc(targets, func(t oracle.Target) bool { return t.Name == target.Name }) {
				continue
			}
			if err := c.run(target, *dumps, &report); err != nil {
				report.Failure += fmt.Sprintf("on %s: %v\n", target.Name, err)
			}
		}
		watchdog.Stop()
		if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
			log.Fatal(err)
		}
	}
}

func compiledTargets() []oracle.Target {
	return slices.DeleteFunc(oracle.Targets(), func(t oracle.Target) bool { return t.Arch == kiln.Go })
}

// gpuShare is how many seeds there are to each that runs on the GPUs too, whose drivers compile slowly.
const gpuShare = 20

// armShare is how many seeds there are to each nest that is compiled for arm64 too.
const armShare = 4

// groupRemark is that of a nest that a GPU tiles. All such run on the GPUs.
const groupRemark = "For blocked, N by N in a group, N by N in registers"

// pick returns one CPU target, and for some seeds the GPUs. Where there are only GPUs, they get every seed.
func pick(targets []oracle.Target, seed int) (picked []oracle.Target) {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t oracle.Target) bool { return t.Spare })
	cpus := slices.IndexFunc(append(slices.Clip(targets), oracle.Target{}), func(t oracle.Target) bool { return t.Arch != kiln.CPU })
	if cpus > 0 {
		picked = append(picked, targets[seed%cpus])
	}
	if cpus == 0 || seed%gpuShare == 0 {
		picked = append(picked, targets[cpus:]...)
	}
	return picked
}

func (c *Case) run(target oracle.Target, dumps string, report *Report) error {
	var dump bytes.Buffer
	p, err := target.Open(kiln.Config{Threads: 1 + c.Seed%3, Dump: &dump, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		return err
	}
	if c.Nest != nil && target.Arch != kiln.CPU {
		engine.FinderOf(p).Target.ForceSIMD = true // these shapes are too small for tiles
	} else if c.Nest != nil && (c.Seed%armShare == 0 || dumps != "") {
		// The cache is in the batch's folder.
		dir, err := filepath.Abs("arm64")
		if err = cmp.Or(err, oracle.CompileFor(p, []string{"arm64", "arm64-simd"}[c.Seed/armShare%2], dir)); err != nil {
			return errors.Join(err, p.Close())
		}
	}
	for round, shape := range c.shapes() {
		if err = c.compare(target, p, round, shape, report); err != nil {
			err = fmt.Errorf("round %d, shape %v: %w", round, shape, err)
			break
		}
	}
	report.Operations = append(report.Operations, operations(dump.String())...)
	if c.Nest != nil && err == nil && target.Arch == kiln.CPU {
		report.Remarks, err = dumpedRemarks(dump.String(), engine.FinderOf(p).Target, vulkan.Portable.Target())
	}
	report.CompileTime = max(report.CompileTime, p.Stats().CompileTime)
	if dumps != "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(dumps, target.Name+".txt"), dump.Bytes(), 0o666))
	}
	return errors.Join(err, p.Close())
}

// shapes starts with small ones, so that the first failure is an easy one to read.
func (c *Case) shapes() [][3]int {
	r := rand.New(rand.NewPCG(uint64(c.Seed), 1))
	if c.Nest != nil {
		return c.Nest.shapes(r, c.Shape)
	}
	shapes := [][3]int{
		{1, 1, 1}, {1, 1, 2 + r.IntN(14)}, {1, 2, 16 << r.IntN(3)}, {2, 3, 17 + r.IntN(60)}, {5, 7, 1 + r.IntN(4)},
		{1, 3, 257 + r.IntN(100)}, {3, 5 + r.IntN(9), 130 + r.IntN(200)},
		{1, 2, 1 + r.IntN(80)}, {1, 2, 60 + r.IntN(80)}, {1, 1, 100 + r.IntN(80)},
	}
	for k, shape := range shapes {
		if c.Shape[2] != 0 { // Let the rows have the lengths that the last axis cannot.
			shape[1] *= shape[2]
		}
		for axis := range shape {
			shapes[k][axis] = cmp.Or(c.Shape[axis], shape[axis])
		}
	}
	return shapes
}

func (c *Case) compare(target oracle.Target, p *kiln.Program, round int, shape [3]int, report *Report) error {
	var in *Input
	prepare := func() *oracle.Call {
		in = &Input{
			N0: shape[0], N1: shape[1], N2: shape[2], N: shape[0] * shape[1] * shape[2],
			random: rand.New(rand.NewPCG(uint64(c.Seed), uint64(round))),
			memory: &oracle.Memory{GuardFirst: (c.Seed/8+round)%3 == 0},
		}
		if c.Nest != nil {
			in.arrange(c.Nest)
		}
		return &oracle.Call{Memory: in.memory, Arguments: c.Arguments(in)}
	}
	want, got := prepare(), prepare()
	defer want.Memory.Free()
	defer got.Memory.Free()
	// A subnormal in the middle of a calculation could still show there, so suspect one first if a float differs.
	flush := func() {
		if target.FlushesSubnormals {
			want.FlushSubnormals()
			got.FlushSubnormals()
		}
	}
	flush()
	want.RunAsGo(c.Plain)
	if want.Panic != nil && !c.MayFault && !in.short {
		return fmt.Errorf("the generator is wrong: Go panics at line %d: %v", c.panicLine(want), want.Panic.Value)
	}
	launched := got.Launch(c.Launcher, p)
	flush()
	if c.Nest != nil {
		want.Arguments = nil // Their memory is compared anyway, and far faster than a field's cells.
	}
	if err := got.Mismatch(launched, want, 0); err != nil {
		return fmt.Errorf("%w%s", err, in.arrangement)
	}
	if fault, ok := errors.AsType[*kiln.KernelError](launched); ok {
		report.Faulted = true
		if line := c.panicLine(want); fault.Line != line && !in.anyLine {
			return fmt.Errorf("the error is %v, but Go panics at line %d", fault, line)
		}
	}
	return nil
}

// FileName returns the name that the source of a seed's kernel must have.
func FileName(seed int) string { return fmt.Sprintf("kernel%d.go", seed) }

func (c *Case) panicLine(call *oracle.Call) int {
	for frames, more := runtime.CallersFrames(call.Panic.Stack), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); filepath.Base(frame.File) == FileName(c.Seed) {
			return frame.Line
		}
	}
	return 0
}
