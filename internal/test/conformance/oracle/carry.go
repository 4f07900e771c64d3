package oracle

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/device/cpu/loader"
	"github.com/kiln/kiln/internal/run/device/cuda"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/target"
)

// These variables carry a suite's code to a machine that has no LLVM.
const (
	// codeVariable names a cache folder. Unless forVariable is set too, every target takes its code from there.
	codeVariable = "KILN_TEST_CODE"
	// forVariable lists, with commas, the targets for which that folder is filled as the suite runs,
	// by the standard CPU target or by the one that ArchVariable names.
	forVariable = "KILN_TEST_FOR"
	// ArchVariable names the only Arch to test, which the machine must have.
	ArchVariable = "KILN_TEST_ARCH"
	// emulatorVariable names the program that this binary runs under.
	emulatorVariable = "KILN_TEST_EMULATOR"
)

const forcedSuffix = "-simd"

// compilerTarget returns what a target's name stands for.
func compilerTarget(name string) target.Target {
	level, forced := strings.CutSuffix(name, forcedSuffix)
	chosen, _ := backend.TargetOf(target.Level(level))
	chosen.ForceSIMD, chosen.Verify = forced, true
	return chosen
}

// onlyNamedArch leaves the standard target of the Arch that the environment names, or else all.
func onlyNamedArch(targets []Target) []Target {
	name := os.Getenv(ArchVariable)
	if name == "" {
		return targets
	}
	i := slices.IndexFunc(targets, func(t Target) bool { return t.Standard && t.Arch.String() == name })
	if i < 0 {
		log.Fatalf("%s is %q, and this machine has no such target", ArchVariable, name)
	}
	return targets[i : i+1]
}

// IsCarried reports whether the suite runs on carried code, and so on a machine without the tests' tools.
func IsCarried() bool { return os.Getenv(codeVariable) != "" && os.Getenv(forVariable) == "" }

// Open is kiln.Open for a suite that has a target of its own, and whose code may be carried.
func Open(cfg kiln.Config) (*kiln.Program, error) { return open(cfg, true) }

func open(cfg kiln.Config, fills bool) (*kiln.Program, error) {
	if IsCarried() {
		cfg.Cache = kiln.CacheConfig{Dir: os.Getenv(codeVariable), Mode: kiln.CacheReadOnly}
	}
	p, err := kiln.Open(cfg)
	switch {
	case err != nil:
	case cfg.Arch == kiln.CUDA: // the whole target is in the keys of carried code
		engine.FinderOf(p).Target.Verify = true
	case fills || cfg.Arch != kiln.Go && cfg.Arch.String() == os.Getenv(ArchVariable):
		err = precompile(p)
	}
	return p, err
}

// precompile makes p compile for the targets that the environment lists.
func precompile(p *kiln.Program) error {
	dir := os.Getenv(codeVariable)
	for name := range strings.FieldsFuncSeq(os.Getenv(forVariable), func(r rune) bool { return r == ',' }) {
		if dir == "" {
			return fmt.Errorf("%s needs a folder in %s", forVariable, codeVariable)
		}
		if err := CompileFor(p, name, dir); err != nil {
			return fmt.Errorf("%s: %w", forVariable, err)
		}
	}
	return nil
}

// CompileFor makes p compile for another target too, into a cache folder, and check that the code could be loaded.
func CompileFor(p *kiln.Program, name, dir string) error {
	switch chosen := compilerTarget(name); {
	case slices.Contains(target.CPULevels(), chosen.ISA):
		engine.FinderOf(p).Precompile(chosen, dir, func(code *device.Code) error { return loader.Check(code.Object, code.Symbols...) })
	case chosen.GPU == cuda.Portable:
		engine.FinderOf(p).Precompile(chosen, dir, checkPTX)
	default:
		return fmt.Errorf("%q is no target that needs LLVM", name)
	}
	return nil
}

// Self returns a command that runs this binary again, under the same emulator if it has one.
func Self(ctx context.Context, args ...string) *exec.Cmd {
	line := slices.Concat(strings.Fields(os.Getenv(emulatorVariable)), os.Args[:1], args)
	return exec.CommandContext(ctx, line[0], line[1:]...)
}
