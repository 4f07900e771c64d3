package oracle

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compiler"
	"github.com/kiln/kiln/internal/device"
	"github.com/kiln/kiln/internal/device/cpu/loader"
	"github.com/kiln/kiln/internal/engine"
	"github.com/kiln/kiln/internal/isa"
)

// These variables carry a suite's code to a machine that has no LLVM.
const (
	// CodeVariable names a cache folder. Unless ForVariable is set too, every target takes its code from there.
	CodeVariable = "KILN_TEST_CODE"
	// ForVariable lists, with commas, the targets for which the standard CPU target fills that folder as it runs.
	ForVariable = "KILN_TEST_FOR"
	// emulatorVariable names the program that this binary runs under.
	emulatorVariable = "KILN_TEST_EMULATOR"
)

const forcedSuffix = "-simd"

// compilerTarget returns what a target's name stands for.
func compilerTarget(name string) compiler.Target {
	level, forced := strings.CutSuffix(name, forcedSuffix)
	return compiler.Target{ISA: isa.Level(level), ForceSIMD: forced, Verify: true}
}

// useCarriedCode points a Program's cache at the carried code, if there is any.
func useCarriedCode(cfg *kiln.Config) {
	if dir := os.Getenv(CodeVariable); dir != "" && os.Getenv(ForVariable) == "" {
		cfg.Cache = kiln.CacheConfig{Dir: dir, Mode: kiln.CacheReadOnly}
	}
}

// precompile makes p compile for the targets that the environment lists.
func precompile(p *kiln.Program) error {
	dir := os.Getenv(CodeVariable)
	for name := range strings.FieldsFuncSeq(os.Getenv(ForVariable), func(r rune) bool { return r == ',' }) {
		switch target := compilerTarget(name); {
		case dir == "":
			return fmt.Errorf("%s needs a folder in %s", ForVariable, CodeVariable)
		case slices.Contains(isa.CPULevels(), target.ISA):
			engine.Precompile(p, target, dir, func(code *device.Code) error { return loader.Check(code.Object, code.Symbols...) })
		case target.ISA == isa.PTX.Level():
			engine.Precompile(p, target, dir, checkPTX)
		default:
			return fmt.Errorf("%s names %q, which is no target that needs LLVM", ForVariable, name)
		}
	}
	return nil
}

// Self returns a command that runs this binary again, under the same emulator if it has one.
func Self(ctx context.Context, args ...string) *exec.Cmd {
	line := slices.Concat(strings.Fields(os.Getenv(emulatorVariable)), os.Args[:1], args)
	return exec.CommandContext(ctx, line[0], line[1:]...)
}
