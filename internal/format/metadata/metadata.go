// Package metadata is what a launch needs to know of a kernel apart from its code, and how that is stored.
package metadata

import (
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/wire"
)

// Kernel is the front end's results, less the IR. It holds for all layouts.
type Kernel struct {
	Sites      []abi.Site
	Vars       []Var
	Footprint  footprint.Map
	HasResults bool
	Notes      Notes
}

// Var names a package-level variable. Or it is constant data, and Name is its bytes.
type Var struct {
	Pkg, Name string
}

// constantPkg is no import path.
const constantPkg = "-"

// Constant returns the entry for bytes that a kernel only reads.
func Constant(bytes string) Var { return Var{Pkg: constantPkg, Name: bytes} }

// IsConstant reports whether Constant made v.
func (v Var) IsConstant() bool { return v.Pkg == constantPkg }

// These start the Name of an entry that is one word, which only a launch can know.
const (
	// TypePrefix is for the address of a type: "T", "*T", "[]*T" and so on, where Pkg declares T or is Predeclared.
	TypePrefix = "type "
	// FuncPrefix is for the value of a function that Pkg declares: "f", "f[float32]", or "v.func1" for a literal in a variable.
	FuncPrefix = "func "
)

// LinesMark follows a literal's name, and comes before its first line, its last line and its file, which have spaces between them.
const LinesMark = "@"

// Predeclared is the Pkg of int and its like.
const Predeclared = "builtin"

// String is the variable's name, for messages.
func (v Var) String() string {
	if v.IsConstant() {
		return "a constant"
	}
	return v.Name
}

// Encode returns the bytes that bundles and the cache store.
func (k *Kernel) Encode() []byte {
	var w wire.Writer
	w.Sites(k.Sites)
	wire.WriteList(&w, k.Vars, func(v Var) {
		w.Text(v.Pkg)
		w.Text(v.Name)
	})
	w.Footprint(k.Footprint)
	w.Bool(k.HasResults)
	if k.Notes != (Notes{}) { // TapeFormat covers them
		w.Bool(k.Notes.Logs)
		w.Bool(k.Notes.Unrepeatable)
		w.Bool(k.Notes.Segments)
	}
	return w.Data
}

// Decode is the inverse of Encode.
func (k *Kernel) Decode(payload []byte) error {
	r := wire.NewReader(payload)
	k.Sites = r.Sites()
	k.Vars = wire.ReadList(r, func() Var { return Var{Pkg: r.Text(), Name: r.Text()} })
	k.Footprint = r.Footprint()
	if k.HasResults = r.Bool(); r.More() {
		k.Notes = Notes{Logs: r.Bool(), Unrepeatable: r.Bool(), Segments: r.More() && r.Bool()}
	}
	return r.Finish()
}
