// Package bundlertest lets a test build the bundle of its own package, and use it without a new binary.
package bundlertest

import (
	"os"
	"sync/atomic"
	"testing"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/sys"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/tool/bundler"
)

// Bundle is a package's file.
type Bundle struct {
	Path string
	File []byte
}

// Build compiles the package in the current directory, with the variants in a recorded run unless that is "".
func Build(t testing.TB, record string, targets ...target.Level) (b Bundle) {
	t.Helper()
	options := bundler.Options{Targets: targets, LLVM: os.Getenv(sys.LLVMVariable), Output: func(path string, file []byte) { b = Bundle{path, file} }}
	if record != "" {
		options.Records = []string{record}
	}
	if err := bundler.Run([]string{"."}, options); err != nil {
		t.Fatal(err)
	}
	return b
}

// Embed offers a bundle to the first launches of all Programs, until the test ends.
func Embed(t testing.TB, b Bundle) {
	var current atomic.Pointer[bundle.Embedded]
	current.Store(bundle.Embed(b.Path, string(b.File)))
	bundle.Register(current.Load)
	t.Cleanup(func() { current.Store(nil) })
}
