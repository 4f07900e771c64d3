// Package load turns the Go source of a kernel into type-checked syntax.
//
// Only the declarations that a kernel reaches are checked, so its files may
// hold anything else. Packages whose source is not at hand are declared by
// text as well: by stubs that kiln gen wrote, and by mirrors of the types,
// constants and variables in the running binary.
//
// An embedded.Package is what generated code holds. A Draft is a package on
// disk, as kiln gen sees it. Both give an Instance, by the same path.
package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/kiln/kiln/internal/embedded"
)

// Instance is a type-checked kernel, with type arguments if it is generic.
//
// The packages "math" and "math/bits" are kiln's stand-ins. Package kiln and
// the package at MachinePath are declarations only. Positions in different
// files have no meaningful order.
type Instance struct {
	Fset  *token.FileSet
	Info  *types.Info // over every package with source
	Sizes types.Sizes

	Func     *types.Func
	TypeArgs []types.Type // the receiver's or the function's
	Options  Options

	// Decls holds every reached function that has source, by its origin. One in assembly has no body.
	Decls map[*types.Func]*ast.FuncDecl
	// ComplexDiv is the function that divides complex numbers. It is nil if no reached code can have any.
	ComplexDiv *types.Func
	// Types lists the reached package-level types, sorted by path and name.
	Types []*types.Named
	// Linked lists the types that the host can put in an interface, and a launch can tell apart.
	Linked  []types.Object
	Callees []Callee
	// Hollow lists the interfaces whose stubs have dropped all their methods. They would pass for any, which is stored otherwise.
	Hollow []*types.TypeName
	// Constants has the initialisers of the variables that have no address, and never change.
	// Each is a constant, or a literal of arrays, slices and structs that ends in such, or nil for zero.
	Constants map[*types.Var]ast.Expr

	checked   *checked
	refusals  map[types.Object]*embedded.Error
	excerpted map[*types.Package]bool
}

// IsExcerpted reports whether a package is not the user's, and has its source from an excerpt.
func (in *Instance) IsExcerpted(pkg *types.Package) bool { return in.excerpted[pkg] }

// Refusal tells why a package variable has no address, or why a function is not in Decls, if there is more to say than Uncallable does.
func (in *Instance) Refusal(object types.Object) *embedded.Error { return in.refusals[object] }

// Options are the words that follow the //kiln:kernel directive.
type Options struct {
	FastMath, Unchecked bool
	Const               []string // parameters whose values are compiled in
	Block               int      // the threads in a GPU's group, or zero
	// Untrusted marks the kernel of a text. It has lower limits, cannot print, and polls in its loops.
	Untrusted bool
}

// Inputs returns the receiver, if there is one, and the parameters.
func Inputs(signature *types.Signature) []*types.Var {
	var vars []*types.Var
	if signature.Recv() != nil {
		vars = append(vars, signature.Recv())
	}
	return slices.AppendSeq(vars, signature.Params().Variables())
}

// ReturnsError reports whether a kernel's last result is an error, which its launcher returns as its own.
func ReturnsError(signature *types.Signature) bool {
	n := signature.Results().Len()
	return n > 0 && signature.Results().At(n-1).Type() == types.Universe.Lookup("error").Type()
}

// Arguments returns the Inputs and the results, which follow the type arguments in an args struct.
func Arguments(signature *types.Signature) []*types.Var {
	return slices.AppendSeq(Inputs(signature), signature.Results().Variables())
}
