// Package embedded is what generated code holds of its kernels: their source, and the types, constants and
// variables that they use. It tells whether cached or bundled code is still right for them, and parses nothing.
package embedded

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/kiln/kiln/internal/format/metadata"
)

// Import paths that have a meaning to the compiler.
const (
	KilnPath    = "github.com/kiln/kiln"
	NumPath     = KilnPath + "/num"
	VecPath     = KilnPath + "/vec"
	ApproxPath  = KilnPath + "/internal/kernelstd/approx"
	MachinePath = KilnPath + "/internal/kernelstd/machine"
)

// Package is what kiln gen embedded for one Go package. It must not be copied or changed once in use.
type Package struct {
	Path    string   // as reflect spells it: "main" for a command
	Files   fs.FS    // Go files, with no directories
	Imports []string // the packages generated with -all that it depends on
	Shadows []string // see load.Draft.Shadows
	Guards  *Guards  // nil for code that was generated without any
	Vars    []Variable
	Foreign []Foreign
	// Excerpts serve only the package's own kernels.
	Excerpts []Excerpt

	Text *Text // in place of Files
	// Picked tells that all of Files count, whatever their build constraints.
	Picked bool

	once   sync.Once
	survey Survey

	textOnce sync.Once
	text     [32]byte
	textErr  error
}

// Guards is what a package's generated code guards.
type Guards struct {
	// Declared lists the predeclared names that the package or its tests declared at go generate. All others are guarded.
	Declared []string
	// Promoted has the Key of each guarded load.Promotion.
	Promoted []string
}

// GuardedTypes lists the predeclared types that generated code passes, so that a launch sees whether they still are those.
// The order is part of the format.
func GuardedTypes() []string {
	return strings.Fields(`bool byte complex64 complex128 float32 float64 int int8 int16 int32 int64
		rune string uint uint8 uint16 uint32 uint64 uintptr`)
}

// Text is source that came from a stranger at run time. No Go compiler has seen it.
type Text struct {
	Source    string
	Signature reflect.Type // what the kernel must have
}

// Foreign is what a Package uses of a package that has no source in the binary.
type Foreign struct {
	Path, Name string
	Stub       string
	Types      []Type
	Consts     []Const
	Vars       []Variable
}

// Type is a type or alias of a foreign package. A name such as "Vec[float32]"
// is an instance, which shows whether the generic type's stub is still right.
type Type struct {
	Name string
	Type reflect.Type
}

// Const is a constant of a foreign package.
type Const struct {
	Name string
	// Value has the constant's type or, if Untyped, one of the same class. It is invalid where no type can hold it.
	Value   reflect.Value
	Untyped bool
	// Exact is what an untyped constant was at go generate, where Value may be rounded.
	Exact string

	described reflect.Type // in another process, where Value only has its kind
}

// Type returns that of a valid Value.
func (c Const) Type() reflect.Type {
	if c.described != nil {
		return c.described
	}
	return c.Value.Type()
}

// Variable is a package-level variable.
type Variable struct {
	Name    string
	Pointer reflect.Value

	described reflect.Type // in another process, in place of Pointer
}

// PointerType returns that of the variable's address.
func (v Variable) PointerType() reflect.Type {
	if v.described != nil {
		return v.described
	}
	return v.Pointer.Type()
}

// Kernel is a function or method of a Package.
type Kernel struct {
	Package *Package
	Name    string // "f" or "T.m"
	Const   []int  // the fields of the args struct that are const= parameters, in increasing order
}

// FullName returns the kernel's name with its package's path.
func (k *Kernel) FullName() string { return k.Package.Path + "." + k.Name }

// ResultPrefix starts the names of the results in an args struct of generated code.
const ResultPrefix = "out"

// HasResults reports whether an args struct of generated code has any, but for an error.
func HasResults(args reflect.Type) bool {
	n := args.NumField()
	if ReturnsError(args) {
		n--
	}
	return n > 0 && strings.HasPrefix(args.Field(n-1).Name, ResultPrefix)
}

// Untrusted reports whether the kernel comes from a Text.
func (k *Kernel) Untrusted() bool { return k.Package.Text != nil }

var (
	registryLock sync.RWMutex // package initialisers can start goroutines that launch
	registered   = map[string]func() *Package{}
)

// Register offers a package that was generated with -all to the kernels of others. Get is called on demand.
func Register(path string, get func() *Package) {
	registryLock.Lock()
	defer registryLock.Unlock()
	registered[path] = get
}

func lookupRegistered(path string) *Package {
	registryLock.RLock()
	get := registered[path]
	registryLock.RUnlock()
	if get == nil {
		return nil
	}
	return get()
}

// Address returns the address of a package variable that one of p's kernels reaches, or of an aligned copy of constant data.
func (p *Package) Address(v metadata.Var) (unsafe.Pointer, error) {
	if v.IsConstant() {
		start := unsafe.Pointer(unsafe.SliceData(make([]uint64, len(v.Name)/8+1)))
		copy(unsafe.Slice((*byte)(start), len(v.Name)), v.Name)
		return start, nil
	}
	if IsHandle(v.Name) {
		return p.handleAddress(v)
	}
	found, err := p.Lookup(v)
	if err != nil {
		return nil, err
	}
	return found.Pointer.UnsafePointer(), nil
}

// Lookup returns a package variable that one of p's kernels reaches.
func (p *Package) Lookup(v metadata.Var) (Variable, error) {
	if found, ok := p.Variable(v); ok {
		return found, nil
	}
	registryLock.RLock()
	paths := slices.Collect(maps.Keys(registered))
	registryLock.RUnlock()
	for _, path := range paths {
		if found, ok := lookupRegistered(path).Variable(v); ok {
			return found, nil
		}
	}
	return Variable{}, OutOfDate(p.Path, fmt.Sprintf("the variable %s.%s is new to kernels", v.Pkg, v.Name))
}

// Variable returns a variable of p's, or one that p uses of another package.
func (p *Package) Variable(v metadata.Var) (Variable, bool) {
	vars := p.Vars
	if v.Pkg != p.Path {
		vars = p.Uses(v.Pkg).Vars
	}
	for _, candidate := range vars {
		if candidate.Name == v.Name {
			return candidate, true
		}
	}
	return Variable{}, false
}

// Uses returns what p uses of the package at path, or the zero value.
func (p *Package) Uses(path string) Foreign {
	for _, foreign := range p.Foreign {
		if foreign.Path == path {
			return foreign
		}
	}
	return Foreign{}
}

// EachFile visits the files that this binary was built with, sorted by name.
func (p *Package) EachFile(visit func(name string, text []byte) error) error {
	return EachFile(p.Files, func(name string, text []byte) error {
		if c := Constraint(name, text); c != nil && !p.Picked && !Running().Meets(c) {
			return nil
		}
		return visit(name, text)
	})
}

// EachFile visits the files at the top of dir, sorted by name.
func EachFile(dir fs.FS, visit func(name string, text []byte) error) error {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := fs.ReadFile(dir, entry.Name())
		if err != nil {
			return err
		}
		if err := visit(entry.Name(), text); err != nil {
			return err
		}
	}
	return nil
}
