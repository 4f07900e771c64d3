package load

import (
	"go/types"
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/embedded"
)

// verifier compares the memory layout of checked types with that of the running binary's.
// Compiled code works on the binary's memory in place, so a difference would corrupt it.
type verifier struct {
	*checked
	seen   map[typePair]bool
	hollow []*types.TypeName // see Instance.Hollow
}

type typePair struct {
	checked types.Type
	real    reflect.Type
}

var reflectKinds = map[types.BasicKind]reflect.Kind{
	types.Bool: reflect.Bool, types.String: reflect.String, types.UnsafePointer: reflect.UnsafePointer,
	types.Int: reflect.Int, types.Int8: reflect.Int8, types.Int16: reflect.Int16, types.Int32: reflect.Int32, types.Int64: reflect.Int64,
	types.Uint: reflect.Uint, types.Uint8: reflect.Uint8, types.Uint16: reflect.Uint16, types.Uint32: reflect.Uint32, types.Uint64: reflect.Uint64,
	types.Uintptr: reflect.Uintptr, types.Float32: reflect.Float32, types.Float64: reflect.Float64,
	types.Complex64: reflect.Complex64, types.Complex128: reflect.Complex128,
}

func (v *verifier) matchesArgs(signature *types.Signature, args reflect.Type, markers int) bool {
	vars := Arguments(signature)
	if args.NumField() != markers+len(vars) {
		return false
	}
	offsets := sizes.Offsetsof(vars) // markers take no room
	for i, variable := range vars {
		field := args.Field(markers + i)
		if offsets[i] != int64(field.Offset) || !v.matches(variable.Type(), field.Type) {
			return false
		}
	}
	return true
}

func (v *verifier) matches(t types.Type, real reflect.Type) bool {
	if v.seen[typePair{t, real}] {
		return true
	}
	v.seen[typePair{t, real}] = true
	if kindOf(t) != real.Kind() {
		return false
	}
	switch u := t.Underlying().(type) {
	case *types.Pointer:
		return v.matches(u.Elem(), real.Elem())
	case *types.Slice:
		return v.matches(u.Elem(), real.Elem())
	case *types.Array:
		return u.Len() == int64(real.Len()) && v.matches(u.Elem(), real.Elem())
	case *types.Interface:
		if named, ok := types.Unalias(t).(*types.Named); ok && u.NumMethods() == 0 && real.NumMethod() > 0 {
			v.hollow = append(v.hollow, named.Obj())
		}
	case *types.Struct:
		return sizes.Sizeof(t) == int64(real.Size()) && v.matchesFields(t, u, real)
	}
	return true
}

func (v *verifier) matchesFields(t types.Type, structure *types.Struct, real reflect.Type) bool {
	fields := slices.Collect(structure.Fields())
	if len(fields) > 0 && fields[0].Pkg().Path() == embedded.KilnPath && fields[0].Name() == "storage" {
		isNode := real.NumField() == 1 && real.Field(0).PkgPath == embedded.KilnPath && real.Field(0).Name == "storage"
		return isNode || v.matchesCells(t, real)
	}
	realFields := map[string]reflect.StructField{}
	for field := range real.Fields() {
		realFields[field.Name] = field
	}
	for i, offset := range sizes.Offsetsof(fields) {
		field := fields[i]
		// No kernel can touch another package's private members, so its next release may rearrange them.
		private := !field.Exported() && !field.Embedded() && v.units[field.Pkg().Path()].source == nil
		if private || field.Name() == "_" {
			continue
		}
		realField, ok := realFields[field.Name()]
		if !ok || offset != int64(realField.Offset) || !v.matches(field.Type(), realField.Type) {
			return false
		}
	}
	return true
}

// matchesCells compares the cells of a kiln field, whose first member marks their type.
func (v *verifier) matchesCells(t types.Type, real reflect.Type) bool {
	if real.NumField() == 0 {
		return false
	}
	cell, ok := embedded.MarkedType(real.Field(0).Type)
	// A type that is defined as a field has neither its methods nor, here, its type argument.
	if named, isNamed := types.Unalias(t).(*types.Named); ok && isNamed && named.Obj().Pkg().Path() == embedded.KilnPath {
		return v.matches(named.TypeArgs().At(0), cell)
	}
	return ok
}
