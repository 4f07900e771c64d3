package gen

import (
	"cmp"
	"go/constant"
	"go/types"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/source"
	"github.com/kiln/kiln/internal/source/stub"
)

// foreign is what the generated file says of a package without source: its stub, and entries as Go text.
type foreign struct {
	name, stub          string
	types, consts, vars []string
}

func (o *output) writeDescription(packageVar string) error {
	impl, filesVar, describer := o.kilnimpl(), o.private("Files"), o.private("Describer")
	foreigns, err := o.foreigns()
	if err != nil {
		return err
	}
	o.line("var ", packageVar, " = ", impl, ".Package{Format: ", strconv.Itoa(formatVersion), ", Describer: ", describer, "{}}\n")
	if o.variant.all {
		o.line("func init() { ", impl, ".Register(&", packageVar, ") }\n")
	}
	for _, name := range slices.Sorted(maps.Keys(o.needs.Files)) {
		o.line("//go:embed ", embedPattern(name))
	}
	o.line("var ", filesVar, " ", o.use("embed", "embed"), ".FS\n")
	o.line("type ", describer, " struct{}\n")
	o.line("func (", describer, ") Describe() ", impl, ".Description {")
	o.line("return ", impl, ".Description{")
	o.line("Files: ", filesVar, ",")
	o.list("Imports", "string", quoted(slices.Sorted(maps.Keys(o.needs.Imports))))
	o.list("Shadows", "string", quoted(o.draft.Shadows(o.needs)))
	var vars []string
	for _, name := range slices.Sorted(maps.Keys(o.needs.Vars)) {
		vars = append(vars, entry(name, "Pointer: &"+name))
	}
	o.list("Vars", impl+".Var", vars)
	if len(foreigns) > 0 {
		o.line("Foreign: []", impl, ".Foreign{")
		for _, path := range slices.Sorted(maps.Keys(foreigns)) {
			f := foreigns[path]
			o.line("{\nPath: ", strconv.Quote(path), ",\nName: ", strconv.Quote(f.name), ",")
			o.list("Types", impl+".Type", f.types)
			o.list("Consts", impl+".Const", f.consts)
			o.list("Vars", impl+".Var", f.vars)
			if f.stub != "" {
				o.line("Stub: ", multiline(f.stub), ",")
			}
			o.line("},")
		}
		o.line("},")
	}
	o.line("}\n}")
	return nil
}

// list writes a field that is a slice, unless it is empty.
func (o *output) list(field, elementType string, elements []string) {
	if len(elements) > 0 {
		o.line(field, ": []", elementType, "{\n", strings.Join(elements, ",\n"), ",\n},")
	}
}

func entry(name string, fields ...string) string {
	return "{Name: " + strconv.Quote(name) + ", " + strings.Join(fields, ", ") + "}"
}

func quoted(texts []string) []string {
	var result []string
	for _, text := range texts {
		result = append(result, strconv.Quote(text))
	}
	return result
}

func multiline(text string) string {
	if strconv.CanBackquote(strings.ReplaceAll(text, "\n", "")) {
		return "`\n" + text + "`"
	}
	return strconv.Quote(text)
}

// embedPattern matches just the file called name. Other special characters cannot be embedded at all.
func embedPattern(name string) string {
	pattern := strings.ReplaceAll(name, "[", "[[]")
	if strings.Contains(pattern, " ") {
		return strconv.Quote(pattern)
	}
	return pattern
}

func (o *output) foreigns() (map[string]*foreign, error) {
	foreigns := map[string]*foreign{}
	at := func(path, name string) *foreign {
		if foreigns[path] == nil {
			foreigns[path] = &foreign{name: name}
		}
		return foreigns[path]
	}
	thin := stub.Thin{IsForeign: o.draft.IsForeign, Members: o.needs.Members}
	for _, name := range slices.SortedFunc(maps.Keys(o.needs.Foreign), func(a, b source.Var) int {
		return cmp.Or(strings.Compare(a.Pkg, b.Pkg), strings.Compare(a.Name, b.Name))
	}) {
		pkg, err := o.importer.types(name.Pkg)
		if err != nil {
			return nil, err
		}
		object := pkg.Scope().Lookup(name.Name)
		thin.Add(object)
		if o.needs.Foreign[name] && object.Exported() {
			o.pass(at(name.Pkg, pkg.Name()), object)
		}
	}
	for path, text := range thin.Stubs() {
		at(path, text.Name).stub = text.Text
	}
	return foreigns, nil
}

// pass adds the entry by which the running binary describes an object, if there can be one.
func (o *output) pass(f *foreign, object types.Object) {
	name := object.Name()
	if !stub.CanMirror(object) {
		sample := sampleArguments(object)
		if sample == "" {
			return
		}
		name += sample
	}
	expr := o.use(object.Pkg().Path(), object.Pkg().Name()) + "." + name
	switch object := object.(type) {
	case *types.TypeName:
		f.types = append(f.types, entry(name, "Pointer: (*"+expr+")(nil)"))
	case *types.Var:
		f.vars = append(f.vars, entry(name, "Pointer: &"+expr))
	case *types.Const:
		f.consts = append(f.consts, entry(name, constantFields(expr, object)...))
	}
}

// sampleArguments returns predeclared type arguments for a generic type, such as "[float32]", or "" if there are none.
func sampleArguments(object types.Object) string {
	generic, ok := object.Type().(interface{ TypeParams() *types.TypeParamList })
	if _, isType := object.(*types.TypeName); !ok || !isType || generic.TypeParams().Len() == 0 || types.IsInterface(object.Type()) {
		return ""
	}
	var args []types.Type
	var names []string
	for param := range generic.TypeParams().TypeParams() {
		i := slices.IndexFunc(sampleKinds, func(kind types.BasicKind) bool {
			return types.Satisfies(types.Typ[kind], param.Underlying().(*types.Interface))
		})
		if i < 0 {
			return ""
		}
		args, names = append(args, types.Typ[sampleKinds[i]]), append(names, types.Typ[sampleKinds[i]].Name())
	}
	if _, err := types.Instantiate(nil, object.Type(), args, true); err != nil {
		return ""
	}
	return bracket(names)
}

// sampleKinds starts with types that are unlikely to be written out in a generic type, so that a change shows.
var sampleKinds = []types.BasicKind{
	types.Int16, types.Uint16, types.Float32, types.Float64, types.Complex64, types.Complex128, types.Int, types.Int8,
	types.Int32, types.Int64, types.Uint, types.Uint8, types.Uint32, types.Uint64, types.Bool, types.String,
}

// constantFields passes a constant in a type that holds it on every platform.
func constantFields(expr string, c *types.Const) []string {
	basic := c.Type().Underlying().(*types.Basic)
	if basic.Info()&types.IsUntyped == 0 {
		return []string{"Value: " + expr}
	}
	const untyped = "Untyped: true"
	if basic.Info()&types.IsNumeric == 0 {
		return []string{"Value: " + expr, untyped}
	}
	if basic.Info()&types.IsInteger != 0 {
		signed, isSigned := constant.Int64Val(c.Val())
		_, isUnsigned := constant.Uint64Val(c.Val())
		switch {
		case isSigned && signed == int64(int32(signed)):
			return []string{"Value: " + expr, untyped}
		case isSigned:
			return []string{"Value: int64(" + expr + ")", untyped}
		case isUnsigned:
			return []string{"Value: uint64(" + expr + ")", untyped}
		}
		expr = "float64(" + expr + ")"
	}
	exact := "Exact: " + strconv.Quote(stub.Constant(c.Val(), basic.Kind()))
	re, _ := constant.Float64Val(constant.Real(c.Val()))
	im, _ := constant.Float64Val(constant.Imag(c.Val()))
	if math.IsInf(re, 0) || math.IsInf(im, 0) {
		return []string{untyped, exact}
	}
	return []string{"Value: " + expr, untyped, exact}
}
