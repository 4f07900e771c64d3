package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/kiln/kiln/internal/format/metadata"
)

// Generated code lists, among its variables, the types and functions that the host may hand to a kernel in an interface or a
// function value. One called "type T" has a nil *T, and one called "func f" points at an interface that holds f.
// For a literal it holds the Literals of its variable.

// eface is how Go stores an any.
type eface struct{ typ, data unsafe.Pointer }

// IsHandle reports whether a variable's name is that of a type or function.
func IsHandle(name string) bool {
	return strings.HasPrefix(name, metadata.TypePrefix) || strings.HasPrefix(name, metadata.FuncPrefix)
}

// handleAddress returns that of the word which compiled code compares the host's values with.
func (p *Package) handleAddress(v metadata.Var) (unsafe.Pointer, error) {
	spelling, isType := strings.CutPrefix(v.Name, metadata.TypePrefix)
	if name := strings.TrimPrefix(v.Name, metadata.FuncPrefix); !isType && IsColorModel(v.Pkg, name) {
		return colorModelAddress(name), nil
	}
	if !isType {
		name, lines, isLiteral := strings.Cut(v.Name, metadata.LinesMark)
		found, err := p.Lookup(metadata.Var{Pkg: v.Pkg, Name: name})
		if err != nil {
			return nil, err
		}
		if isLiteral {
			literals, _ := (*(*any)(found.Pointer.UnsafePointer())).(Literals) // there are none until it is initialised
			return literals.address(lines), nil
		}
		return unsafe.Pointer(&(*eface)(found.Pointer.UnsafePointer()).data), nil
	}
	t, err := p.typeSpelled(v.Pkg, spelling)
	// A reflect.Type holds the address of the type itself.
	return unsafe.Pointer(&(*eface)(unsafe.Pointer(&t)).data), err
}

func (p *Package) typeSpelled(path, spelling string) (reflect.Type, error) {
	for prefix, of := range map[string]func(reflect.Type) reflect.Type{"*": reflect.PointerTo, "[]": reflect.SliceOf} {
		if rest, ok := strings.CutPrefix(spelling, prefix); ok {
			elem, err := p.typeSpelled(path, rest)
			if err != nil {
				return nil, err
			}
			return of(elem), nil
		}
	}
	if t := builtinType(path, spelling); t != nil {
		return t, nil
	}
	found, err := p.Lookup(metadata.Var{Pkg: path, Name: metadata.TypePrefix + spelling})
	if err != nil {
		return nil, err
	}
	return found.PointerType().Elem(), nil
}

// builtinType returns a type that generated code need not list, or nil.
func builtinType(path, name string) reflect.Type {
	switch path + "." + name {
	case "errors.errorString":
		return ifLaidOutAs[struct{ s string }](errors.New(""))
	case colorPath + "." + modelType:
		return colorModelType()
	case "fmt.wrapError":
		return ifLaidOutAs[struct {
			msg string
			err error
		}](fmt.Errorf("%w", errors.ErrUnsupported))
	}
	if path != metadata.Predeclared {
		return nil
	}
	if name == "any" {
		return reflect.TypeFor[any]()
	}
	name = cmp.Or(map[string]string{"byte": "uint8", "rune": "int32"}[name], name)
	for t := range reflect.TypeFor[func(bool, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, uintptr,
		float32, float64, complex64, complex128, string, error)]().Ins() {
		if t.Name() == name {
			return t
		}
	}
	return nil
}

// ifLaidOutAs returns the struct that an interface points at. Should a release of Go change that from what
// kernels take it for, it returns a type that no value has.
func ifLaidOutAs[T any](held any) reflect.Type {
	got, want := reflect.TypeOf(held).Elem(), reflect.TypeFor[T]()
	for i := range want.NumField() {
		if got.NumField() != want.NumField() || got.Field(i).Type != want.Field(i).Type {
			return want
		}
	}
	return got
}

// TypeAt returns the name of the type at an address that was read from an interface.
func TypeAt(address uintptr) string {
	var held any
	*(*uintptr)(unsafe.Pointer(&held)) = address // types are never collected
	return reflect.TypeOf(held).String()
}

// ReturnsError reports whether the last result in an args struct of generated code is an error.
func ReturnsError(args reflect.Type) bool {
	if args.NumField() == 0 {
		return false
	}
	last := args.Field(args.NumField() - 1)
	return strings.HasPrefix(last.Name, ResultPrefix) && last.Type == reflect.TypeFor[error]()
}
