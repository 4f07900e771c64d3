package toolchain

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"slices"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/wire"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/target"
)

// Subcommand is the kiln command's that answers one question, which is its argument. A process for each
// question costs a few milliseconds, and needs nobody to end it, restart it or share it.
//
// Its input starts with the Terms, and its output with the error, or with none. Those two never change their encoding.
const Subcommand = "child-process"

// The questions.
const (
	hello         = "hello"
	lower         = "lower"
	build         = "build"
	sketch        = "sketch"
	canBuild      = "can-build"
	typeArguments = "type-arguments"
	serveGPU      = "gpu"
)

// protocol is the version of the questions and answers, and of package remote's.
const protocol = 1

// terms is what a binary and a kiln command must agree on.
type terms struct {
	versions  string
	libraries map[string]string // the digests of those whose Go is the oracle for the command's copy
	digest    string            // the compiler's, once it is known
}

func ownTerms(digest string) terms {
	return terms{fmt.Sprint("protocol ", protocol, ", ", bundle.Versions()), maps.Collect(embedded.Libraries), digest}
}

func (t terms) write(w *wire.Writer) {
	w.Text(t.versions)
	w.Texts(t.libraries)
	w.Text(t.digest)
}

// check compares the command's terms with those that a binary has written.
func (t terms) check(r *wire.Reader) error {
	if versions := r.Text(); versions != t.versions {
		return fmt.Errorf("it is from another release of kiln, with %s, and the program has %s", t.versions, versions)
	}
	libraries := r.Texts()
	for _, path := range slices.Sorted(maps.Keys(libraries)) {
		if libraries[path] != t.libraries[path] {
			return fmt.Errorf("it is from another release of kiln, with another package %s", path)
		}
	}
	if digest := r.Text(); digest != "" && digest != t.digest {
		return errors.New("it has been replaced since the program started")
	}
	return nil
}

// The kinds of errors.
const (
	noError = iota
	commandError
	compilerError
	refusal
	noCode
)

// sentinels are what a compiler's error may match.
var sentinels = []error{errors.ErrUnsupported, target.ErrMissingCapability}

func writeError(w *wire.Writer, err error) {
	if err == nil {
		w.Int(noError)
		return
	}
	if e, ok := errors.AsType[*embedded.Error](err); ok {
		w.Int(refusal)
		w.Text(e.Pos.Filename)
		w.Len(e.Pos.Line)
		w.Len(e.Pos.Column)
		w.Text(e.Problem)
		w.Text(e.Advice)
		wire.WriteList(w, e.Calls, w.Text)
		return
	}
	if e, ok := errors.AsType[*variant.NoCodeError](err); ok {
		w.Int(noCode)
		err = e.Cause
	} else {
		w.Int(compilerError)
	}
	w.Relay(err, sentinels)
}

func (c *command) readError(r *wire.Reader) error {
	switch r.Int() {
	case noError:
		return nil
	case commandError:
		return c.failed(errors.New(r.Text()))
	case refusal:
		at := token.Position{Filename: r.Text(), Line: int(r.Int()), Column: int(r.Int())}
		return &embedded.Error{Pos: at, Problem: r.Text(), Advice: r.Text(), Calls: wire.ReadList(r, r.Text)}
	case compilerError:
		return r.Relayed(sentinels)
	case noCode:
		return &variant.NoCodeError{Cause: r.Relayed(sentinels)}
	}
	return c.failed(errors.New("it does not answer as kiln does"))
}

// commandFailure is trouble with the command, as opposed to with the kernel.
type commandFailure struct{ error }

func (e commandFailure) Unwrap() error { return e.error }

func (c *command) failed(cause error) error {
	return commandFailure{fmt.Errorf("the command %s: %w", c.path, cause)}
}
