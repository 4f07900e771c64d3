package source

import (
	"errors"
	"reflect"
	"unsafe"
)

// Package is what kiln gen embedded for one Go package.
type Package struct {
	Path string
}

// Kernel is a function or method of a Package.
type Kernel struct {
	Package *Package
	Name    string // "f" or "T.m"
	Const   []int  // the fields of the args struct that are const= parameters
}

var errNotYet = errors.New("source: not implemented")

// FullName returns the kernel's name with its package's path.
func (k *Kernel) FullName() string { return k.Package.Path + "." + k.Name }

// Digest hashes all that the result of Check depends on.
func (k *Kernel) Digest(args reflect.Type) ([32]byte, error) { return [32]byte{}, errNotYet }

// Check type-checks the kernel for an args struct.
func (k *Kernel) Check(args reflect.Type) (*Instance, error) { return nil, errNotYet }

// Address returns the address of a package variable.
func (p *Package) Address(v Var) (unsafe.Pointer, error) { return nil, errNotYet }
