// Package kilnimpl is package lean with the compiler, for generated code that has no bundle to rely on. Do not use it yourself.
package kilnimpl

import (
	"github.com/kiln/kiln"
	_ "github.com/kiln/kiln/jit" // all that sets this package apart
	"github.com/kiln/kiln/kilnimpl/lean"
)

// These are as package lean has them.
type (
	Package     = lean.Package
	Describer   = lean.Describer
	Kernel      = lean.Kernel
	Description = lean.Description
	Guards      = lean.Guards
	Foreign     = lean.Foreign
	Type        = lean.Type
	Const       = lean.Const
	Var         = lean.Var
	Excerpt     = lean.Excerpt
	File        = lean.File
)

// Here is [lean.Here].
func Here() lean.Place { return lean.Here() }

// LiteralsIn is [lean.LiteralsIn].
func LiteralsIn(pointer any, sample func()) any { return lean.LiteralsIn(pointer, sample) }

// Part is [lean.Part].
func Part[I any](describer any, method func(I) Description) Description {
	return lean.Part(describer, method)
}

// Register is [lean.Register].
func Register(p *Package) { lean.Register(p) }

// RegisterBundle is [lean.RegisterBundle].
func RegisterBundle(p *Package) struct{} { return lean.RegisterBundle(p) }

// List is [lean.List].
func List(l interface{ KilnLaunchers() []any }) { lean.List(l) }

// Launch is [lean.Launch].
func Launch[A any](t kiln.Target, k *Kernel, args A, asGo func(*A)) (A, error) {
	return lean.Launch(t, k, args, asGo)
}

// LaunchGeneric is [lean.LaunchGeneric].
func LaunchGeneric[A any](t kiln.Target, k *Kernel, args A, asGo func() func(*A)) (A, error) {
	return lean.LaunchGeneric(t, k, args, asGo)
}
