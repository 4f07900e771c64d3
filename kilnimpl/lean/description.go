package lean

import (
	"io/fs"
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/embedded"
)

// Description is all that the kernels of a package need in order to be compiled.
type Description struct {
	// Files holds the Go files that the kernels reach.
	Files fs.FS
	// Bundle points at the file that kiln build wrote, if there is one.
	Bundle *string
	// Imports lists the packages that they reach and that call Register.
	Imports []string
	// Shadows lists what other files declare and Files could mistake for
	// something else: a predeclared name as "min", a method as "T.m" or "G[_].m".
	Shadows []string
	Vars    []Var
	Foreign []Foreign
	Guards  *Guards
	// Excerpts has what they reach of other packages' functions. With those, File is what Here gives in the generated code.
	Excerpts []Excerpt
	File     Place
	// Parts has more Vars and Foreign names, which only some builds have.
	Parts []Description
}

// Guards goes with generated code that stops compiling when a new declaration hides a builtin or a promoted method.
type Guards struct {
	// Types is a function with a parameter of each predeclared type that kernels
	// can use. With False and True, it shows what those names mean in the package.
	Types       any
	False, True bool
	// Declared lists the predeclared names that the package or its tests declare. They are not guarded.
	Declared []string
	// Promoted lists the guarded methods as "T.m@1" or "path.T.m@1", where the number counts embedded fields.
	Promoted []string
}

// redeclared returns the names that have changed their meaning since go generate.
func (g *Guards) redeclared() (names []string) {
	predeclared := reflect.TypeFor[func(bool, byte, complex64, complex128, float32, float64, int, int8, int16, int32, int64,
		rune, string, uint, uint8, uint16, uint32, uint64, uintptr)]()
	if passed := reflect.TypeOf(g.Types); passed != predeclared {
		for i, name := range embedded.GuardedTypes() {
			if passed.In(i) != predeclared.In(i) {
				names = append(names, name)
			}
		}
	}
	if g.False {
		names = append(names, "false")
	}
	if !g.True {
		names = append(names, "true")
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(g.Declared, name) })
}

// Foreign is what kernels use of a package that has no source in the binary.
type Foreign struct {
	Path, Name string
	// Stub declares what cannot be passed as a value, such as generic types and
	// constraints. It is a Go file without package clause or function bodies.
	Stub   string
	Types  []Type
	Consts []Const
	Vars   []Var
}

// Type is a type or alias, or a sample instance of a generic type, as in "Vec[float32]".
type Type struct {
	Name string
	// Pointer is a nil pointer to the type.
	Pointer any
}

// Const is a constant.
type Const struct {
	Name string
	// Value is nil for an untyped constant that no type can hold.
	Value   any
	Untyped bool
	// Exact is a constant expression, for an untyped constant that Value may round.
	Exact string
}

// Var is a package-level variable.
type Var struct {
	Name    string
	Pointer any
}

// path is the package's path as reflect has it in the names of types.
func (p *Package) path() string { return reflect.TypeOf(p.Describer).PkgPath() }

func (p *Package) load() *embedded.Package {
	p.once.Do(func() {
		p.source = &embedded.Package{Path: p.path()}
		if p.Format > newestFormat {
			p.source.Files = unreadable{p.tooNew()}
			return
		}
		d := p.Describer.Describe()
		d.join()
		p.source.Files, p.source.Imports, p.source.Shadows, p.source.Vars = d.Files, d.Imports, d.Shadows, variables(d.Vars)
		if g := d.Guards; g != nil {
			p.source.Guards = &embedded.Guards{Declared: g.Declared, Promoted: g.Promoted}
			p.source.Shadows = append(p.source.Shadows, g.redeclared()...)
		}
		if d.Excerpts != nil {
			p.source.Excerpts = d.File.excerpts(&d)
		}
		if d.Bundle != nil {
			p.bundle = bundle.Embed(p.source.Path, *d.Bundle)
		}
		for _, foreign := range d.Foreign {
			p.source.Foreign = append(p.source.Foreign, foreign.convert())
		}
	})
	return p.source
}

// unreadable fails the kernels of other packages that depend on a package.
type unreadable struct{ why error }

func (u unreadable) Open(string) (fs.File, error) { return nil, u.why }

func (f Foreign) convert() embedded.Foreign {
	result := embedded.Foreign{Path: f.Path, Name: f.Name, Stub: f.Stub, Vars: variables(f.Vars)}
	for _, t := range f.Types {
		result.Types = append(result.Types, embedded.Type{Name: t.Name, Type: reflect.TypeOf(t.Pointer).Elem()})
	}
	for _, c := range f.Consts {
		result.Consts = append(result.Consts, embedded.Const{Name: c.Name, Value: reflect.ValueOf(c.Value), Untyped: c.Untyped, Exact: c.Exact})
	}
	return result
}

func variables(vars []Var) []embedded.Variable {
	var result []embedded.Variable
	for _, v := range vars {
		result = append(result, embedded.Variable{Name: v.Name, Pointer: reflect.ValueOf(v.Pointer)})
	}
	return result
}
