// Package sourcetest makes kernel instances from source text, without generated code.
package sourcetest

import (
	"errors"

	"github.com/kiln/kiln/internal/source"
)

// Check type-checks the kernel called name ("f" or "T.m") in text, which is a whole file called kernel.go.
// A generic kernel takes type arguments, which are basic types or types that text declares.
func Check(text, name string, typeArgs ...string) (*source.Instance, error) {
	return nil, errors.New("sourcetest: not implemented")
}
