// Package frontend lowers a type-checked kernel to IR. Every refusal lives here.
package frontend

import (
	"errors"

	"github.com/kiln/kiln/internal/abi"
	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/source"
)

// Options choose a variant of a kernel.
type Options struct {
	// Debug ignores the kernel's fastmath and unchecked.
	Debug bool
	// Const holds each const= parameter's memory by name. If nil, they are ordinary parameters.
	Const map[string][]byte
}

// Result is a lowered kernel. Func's text and Signature are all that the compiler consumes.
type Result struct {
	Func      *ir.Func
	Sites     []abi.Site
	Vars      []source.Var // the table of abi.Frame.Vars
	Signature string
	// Parts has a digest of each reached function, constant and type of the user's, to explain a cache miss.
	Parts map[string]string
}

// Lower inlines a kernel into one function. A refusal is a *source.Error.
func Lower(in *source.Instance, opt Options) (*Result, error) {
	return nil, errors.New("frontend: not implemented")
}
