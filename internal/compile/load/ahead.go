package load

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
)

// Ahead type-checks a kernel of the draft in order to compile it ahead of time, and tells what the code will assume.
// The function sourceOf tells what generated code holds of the package at a path.
func (d *Draft) Ahead(kernel DraftKernel, args TypeArguments, sourceOf func(path string) (embedded.Source, error)) (*Instance, *embedded.Assumptions, error) {
	p, names, err := d.withArguments(args)
	if err != nil {
		return nil, nil, err
	}
	var in *Instance
	var r *reach
	err = d.settle(p, func(p provider) (*reach, error) {
		c, root, options, err := d.check(kernel, p, names)
		if err != nil {
			return nil, err
		}
		typeArgs, err := c.typeArguments(names)
		if err != nil {
			return nil, err
		}
		in, r, err = c.instantiated(root, options, typeArgs)
		return r, err
	})
	if err != nil {
		return nil, nil, err
	}
	u := &usage{reach: r, draft: d, sources: map[string]embedded.Source{}, members: map[string]bool{}, objects: map[types.Object]bool{}}
	for _, reached := range r.decls {
		if err := u.add(reached, sourceOf); err != nil {
			return nil, nil, err
		}
	}
	return in, u.assumptions(d.path, in), nil
}

// usage is what the embedded declarations that a kernel reaches use.
type usage struct {
	*reach
	draft   *Draft
	sources map[string]embedded.Source
	parts   []ast.Node
	members map[string]bool
	objects map[types.Object]bool // foreign constants and types, and variables
	facts   *embedded.Facts[types.Type]
}

func (u *usage) add(d *decl, sourceOf func(path string) (embedded.Source, error)) error {
	if d.file.disk == nil {
		return nil
	}
	path := u.owner[d].path
	if _, known := u.sources[path]; !known {
		source, err := sourceOf(path)
		if err != nil {
			return err
		}
		var origin *Origin
		if d.file.excerpt != nil {
			origin = d.file.excerpt.origin
		}
		build, fixed := u.draft.buildOf(origin)
		source.Files = slices.DeleteFunc(source.Files, func(f embedded.File) bool {
			c := embedded.Constraint(f.Name, f.Text)
			u.draft.meet(c, fixed) // the digest covers files that only other kernels reach
			return !build.Meets(c)
		})
		u.sources[path] = source
	}
	if !slices.ContainsFunc(u.sources[path].Files, func(f embedded.File) bool { return f.Name == d.file.disk.Name }) {
		if d.token() == token.FUNC || d.token() == token.VAR {
			return embedded.OutOfDate(path, d.name.Name+" is in a file that is new to kernels")
		}
		return nil // it makes up a type argument, whose shape is checked
	}
	parts := d.parts
	switch fn, isFunc := d.syntax.(*ast.FuncDecl); {
	case d.file.excerpt == nil && d.token() == token.VAR:
		u.objects[u.object(d)] = true
	case d.file.excerpt != nil && isFunc && !u.bodies[d]:
		parts = signatureOf(fn)
	case d.token() == token.VAR && u.constants[u.object(d).(*types.Var)] != nil:
		parts = append(slices.Clip(parts), initialiser(d))
	}
	u.parts = append(u.parts, parts...)
	for _, part := range parts {
		for node := range ast.Preorder(part) {
			if name, ok := node.(*ast.Ident); ok {
				if member, ok := u.info.Uses[name].(*types.Var); ok && member.IsField() {
					u.members[name.Name] = true
				}
			}
		}
	}
	return nil
}

// findForeign notes the foreign names in some syntax. Where that is the type of
// a member that no kernel selects, only those count that decide its size.
func (u *usage) findForeign(root ast.Node, unselected bool) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.StructType:
			for _, field := range node.Fields.List {
				u.findForeign(field.Type, unselected || !u.selects(field))
			}
			return false
		case *ast.StarExpr, *ast.MapType, *ast.ChanType, *ast.FuncType:
			return !unselected
		case *ast.ArrayType:
			if node.Len != nil {
				u.findForeign(node.Len, false)
			}
			return !unselected || node.Len != nil
		case *ast.Ident:
			if object := u.info.Uses[node]; object != nil && object.Exported() {
				if d := u.byPos[object.Pos()]; d != nil && d.file.kind == stubFile {
					u.objects[object] = true
				}
			}
		}
		return true
	})
}

func (u *usage) selects(field *ast.Field) bool {
	if field.Names != nil {
		return slices.ContainsFunc(field.Names, func(name *ast.Ident) bool { return u.members[name.Name] })
	}
	name, _ := splitTypeName(field.Type)
	return name == "_" || u.members[name] || u.facts.Promotes(u.info.TypeOf(field.Type), nil)
}

// assumptions goes through the same steps as Kernel.Meets.
func (u *usage) assumptions(own string, in *Instance) *embedded.Assumptions {
	a := &embedded.Assumptions{Members: slices.Sorted(maps.Keys(u.members))}
	a.Packages = slices.DeleteFunc(slices.Sorted(maps.Keys(u.sources)), func(path string) bool { return path == own })
	paths := append([]string{own}, a.Packages...)
	f := embedded.NewFacts(checkedView, a.Members, paths)
	u.facts = f
	for _, part := range u.parts {
		u.findForeign(part, false)
	}
	for _, path := range paths {
		f.Source(u.sources[path].Digest())
	}
	f.Arguments(in.ConstFields(), in.argsFields())

	objects := slices.SortedFunc(maps.Keys(u.objects), func(a, b types.Object) int {
		return cmp.Or(strings.Compare(a.Pkg().Path(), b.Pkg().Path()), strings.Compare(a.Name(), b.Name()))
	})
	for _, object := range objects {
		if c, ok := object.(*types.Const); ok {
			a.Consts = append(a.Consts, metadata.Var{Pkg: c.Pkg().Path(), Name: c.Name()})
			kind, passed := passedConstant(c)
			f.Constant(kind, passed, c.Type)
		}
	}
	for _, object := range objects {
		if t, name := passedType(object); t != nil {
			a.Types = append(a.Types, metadata.Var{Pkg: object.Pkg().Path(), Name: name})
			f.Whole(t)
		}
	}
	for _, object := range objects {
		if v, ok := object.(*types.Var); ok {
			a.Vars = append(a.Vars, metadata.Var{Pkg: v.Pkg().Path(), Name: v.Name()})
			f.Whole(v.Type())
		}
	}
	for _, object := range in.Linked {
		if _, isType := object.(*types.TypeName); isType && !embedded.IsColorModel(object.Pkg().Path(), object.Name()) {
			a.Vars = append(a.Vars, Handle(object))
			f.Whole(object.Type())
		}
	}
	a.Digest = f.Digest()
	return a
}

// argsFields returns the types of the members of the kernel's args struct.
func (in *Instance) argsFields() (fields []types.Type) {
	for _, arg := range in.TypeArgs {
		fields = append(fields, types.NewArray(types.NewPointer(arg), 0))
	}
	signature, _ := instantiate(in.Func, in.TypeArgs) // it has been checked
	for _, v := range Arguments(signature) {
		fields = append(fields, v.Type())
	}
	return fields
}

// ConstName returns the name of the i-th const= parameter, in the order of ConstFields.
func (in *Instance) ConstName(i int) string {
	return Inputs(in.Func.Signature())[in.ConstFields()[i]-len(in.TypeArgs)].Name()
}

// ConstKey is the inverse of embedded.Kernel.ConstTexts. It also returns each parameter's part of the key, by name.
func (in *Instance) ConstKey(texts []string) (key []byte, byName map[string][]byte, err error) {
	indices, fields := in.ConstFields(), in.argsFields()
	if len(texts) != len(indices) {
		return nil, nil, fmt.Errorf("it has %d const= parameters, not %d", len(indices), len(texts))
	}
	byName = map[string][]byte{}
	for i, index := range indices {
		name := in.ConstName(i)
		memory, err := checkedView.ParseConst(fields[index], texts[i])
		if err != nil {
			return nil, nil, fmt.Errorf("%s cannot be %q: %w", name, texts[i], err)
		}
		key, byName[name] = append(key, memory...), memory
	}
	return key, byName, nil
}

// passedType returns the type that generated code passes for an object, if any, and under what name.
func passedType(object types.Object) (types.Type, string) {
	if _, isType := object.(*types.TypeName); isType && stub.CanMirror(object) {
		return object.Type(), object.Name()
	}
	args, sample := stub.SampleArguments(object)
	if sample == "" {
		return nil, ""
	}
	instance, _ := types.Instantiate(nil, object.Type(), args, false) // cannot fail without validation
	return instance, object.Name() + sample
}

// passedConstant returns what generated code passes for c. The value has the widest type of its kind's class.
func passedConstant(c *types.Const) (reflect.Kind, embedded.Const) {
	passing := stub.Pass(c)
	passed := embedded.Const{Untyped: passing.Untyped, Exact: passing.Exact}
	if passing.Type == nil {
		return reflect.Invalid, passed
	}
	switch info := passing.Type.Info(); {
	case info&types.IsUnsigned != 0:
		n, _ := constant.Uint64Val(constant.ToInt(c.Val()))
		passed.Value = reflect.ValueOf(n)
	case info&types.IsInteger != 0:
		n, _ := constant.Int64Val(constant.ToInt(c.Val()))
		passed.Value = reflect.ValueOf(n)
	case info&types.IsNumeric != 0:
		re, _ := constant.Float64Val(constant.Real(c.Val()))
		im, _ := constant.Float64Val(constant.Imag(c.Val()))
		if passed.Value = reflect.ValueOf(re); info&types.IsComplex != 0 {
			passed.Value = reflect.ValueOf(complex(re, im))
		}
	default:
		passed.Value = reflect.ValueOf(constant.Val(c.Val()))
	}
	return kindOf(passing.Type), passed
}
