// Package libllvm turns LLVM IR text into an ELF object or PTX, with a libLLVM that
// it finds and loads at run time. It needs no C toolchain.
package libllvm

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/kiln/kiln/internal/sys"
)

// The conformance suite has passed on each major version from oldest, the first that reads the IR which kiln writes, to newest.
const (
	oldest = 15
	newest = 23
)

// ErrUnavailable matches the error of Open where there is no LLVM to use,
// as opposed to a setting that names a wrong file.
var ErrUnavailable = errors.New("LLVM is unavailable")

// Library is a loaded libLLVM. It is safe for concurrent use, and is never unloaded.
type Library struct {
	// Path is the name that it was loaded by.
	Path string
	// Version is like "19.1.7", or just "15", which cannot tell more.
	Version string

	major    int
	backEnds []string
	api      api
}

// Object is a compiled module.
type Object struct {
	// Code is a position-independent ELF object for the small code model, or PTX.
	Code []byte
	// Text and Bitcode are the optimised module, if it was asked for.
	Text    string
	Bitcode []byte
}

// Load is Open with the setting in the environment.
func Load() (*Library, error) { return Open(os.Getenv(sys.LLVMVariable)) }

var libraries sync.Map // setting -> func() (*Library, error)

// Open loads the libLLVM at the path in setting, or the newest installed if
// setting is empty. Only the first call with a setting does any work.
func Open(setting string) (*Library, error) {
	once, _ := libraries.LoadOrStore(setting, sync.OnceValues(func() (*Library, error) {
		switch setting {
		case "":
			return search()
		case "off":
			return nil, fmt.Errorf("%w: %s is off; unset it and, if there is none, %s", ErrUnavailable, sys.LLVMVariable, advice())
		}
		l, err := open(setting)
		if err != nil {
			return nil, fmt.Errorf("%s must be off or the path of libLLVM %d or later: %w", sys.LLVMVariable, oldest, err)
		}
		return l, nil
	}))
	return once.(func() (*Library, error))()
}

// Compile verifies the module in text, runs the passes of pipeline, which is
// in LLVM 15's spelling, and generates code for the machine.
func (l *Library) Compile(text string, t Machine, pipeline string, keepIR bool) (*Object, error) {
	if !slices.Contains(l.backEnds, t.BackEnd) {
		return nil, fmt.Errorf("%w for %s: %s was built without %s; %s", ErrUnavailable, t.CPU, l.Path, t.BackEnd, advice())
	}
	if l.major == 17 {
		text = fenceComparisons(text)
	}
	if l.major >= 18 {
		// These abort where one round of instcombine leaves anything to do. Earlier ones lack the option.
		pipeline = strings.NewReplacer(
			"instcombine<", "instcombine<no-verify-fixpoint;",
			"aggressive-instcombine", "aggressive-instcombine",
			"instcombine", "instcombine<no-verify-fixpoint>",
		).Replace(pipeline)
	}
	object, err := l.api.compile(text, t, pipeline, keepIR)
	if err != nil {
		return nil, fmt.Errorf("LLVM %s: %w", l.Version, err)
	}
	return object, nil
}
