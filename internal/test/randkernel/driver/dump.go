package driver

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/run/device/vulkan"
	"github.com/kiln/kiln/internal/run/engine"
	"github.com/kiln/kiln/internal/target"
)

// operations returns the first word of every instruction in a dump's IR.
// The LLVM text at its end is left out, since it has many of the same words.
func operations(dump string) []string {
	text, _, _ := strings.Cut(dump, "; after llvm\n")
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		if _, instruction, ok := strings.Cut(line, " = "); ok {
			line = instruction
		}
		word, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		seen[word] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

var number = regexp.MustCompile(`\d+`)

// Remarks returns what the passes say of a nest, on the processor that its seed picks or on a GPU.
func Remarks(f *ir.Func, seed int) ([]string, error) {
	p, err := pick(compiledTargets(), seed)[0].Open(kiln.Config{Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		return nil, err
	}
	found, err := remarks(f, engine.FinderOf(p).Target, vulkan.Portable.Target())
	return found, errors.Join(err, p.Close())
}

// dumpedRemarks is for the function that a dump starts with.
func dumpedRemarks(dump string, targets ...target.Target) ([]string, error) {
	_, text, _ := strings.Cut(dump, "; after frontend\n")
	text, _, _ = strings.Cut(text, "; after ")
	f, err := ir.Parse(text)
	if err != nil {
		return nil, err
	}
	return remarks(f, targets...)
}

// remarks returns what the passes say of a function, for any of the targets.
func remarks(f *ir.Func, targets ...target.Target) ([]string, error) {
	seen := map[string]bool{}
	for _, t := range targets {
		t.Verify = false // a launch does that
		request := compile.Request{Func: f, Options: pass.Options{Target: t}}
		if err := request.Remarks(func(_ int, remark string) { seen[number.ReplaceAllString(remark, "N")] = true }); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(seen)), nil
}
