package gen

import (
	"cmp"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/format/metadata"
)

// foreign is what the generated file says of a package without source: its stub, and entries as Go text.
type foreign struct {
	name, stub          string
	types, consts, vars []string
}

func (o *output) writeDescription(packageVar, describer string) error {
	impl, filesVar := o.kilnimpl(), o.private("Files")
	o.line("var ", packageVar, " = ", impl, ".Package{Format: ", strconv.Itoa(formatVersion), ", Describer: ", describer, "{}}\n")
	if o.variant.all {
		o.line("func init() { ", impl, ".Register(&", packageVar, ") }\n")
	}
	for _, name := range slices.Sorted(maps.Keys(o.needs.Files)) {
		o.line("//go:embed ", embedPattern(name))
	}
	o.line("var ", filesVar, " ", o.use("embed", "embed"), ".FS\n")
	bundleVar := ""
	if o.hasBundle() {
		bundleVar = o.private("Bundle")
		o.line("//go:embed ", bundle.FileName)
		o.line("var ", bundleVar, " string\n")
		o.line("var _ = ", impl, ".RegisterBundle(&", packageVar, ")\n")
	}
	o.writeLiterals()
	o.line("type ", describer, " struct{}\n")
	parts := o.writePartTypes(describer)
	o.line("func (", describer, ") Describe() ", impl, ".Description {")
	o.line("return ", impl, ".Description{")
	o.line("Files: ", filesVar, ",")
	if bundleVar != "" {
		o.line("Bundle: &", bundleVar, ",")
	}
	o.list("Imports", "string", quoted(slices.Sorted(maps.Keys(o.needs.Imports))))
	o.list("Shadows", "string", quoted(o.draft.Shadows(o.needs)))
	if err := o.passes(); err != nil {
		return err
	}
	o.list("Parts", impl+".Description", parts)
	if o.excerptsUnder == "" {
		if err := o.excerptsField(o.needs.Excerpts()); err != nil {
			return err
		}
	}
	if len(o.needs.Files) == 0 { // only a bundle
		o.line("}\n}")
		return nil
	}
	o.guardsField()
	o.line("}\n}")
	o.writeGuards()
	return nil
}

// passes writes the fields Vars and Foreign.
func (o *output) passes() error {
	impl := o.kilnimpl()
	foreigns, err := o.foreigns()
	if err != nil {
		return err
	}
	var vars []string
	for _, name := range slices.Sorted(maps.Keys(o.needs.Vars)) {
		vars = append(vars, entry(name, "Pointer: &"+name))
	}
	o.list("Vars", impl+".Var", append(vars, o.handles(foreigns)...))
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
	thin := stub.Thin{IsForeign: o.draft.IsForeign, Members: o.needs.Members, Whole: o.needs.Whole}
	names := maps.Clone(o.needs.Foreign) // a part has none, and so no stubs
	maps.Copy(names, o.needs.Others)
	for _, name := range slices.SortedFunc(maps.Keys(names), func(a, b metadata.Var) int {
		return cmp.Or(strings.Compare(a.Pkg, b.Pkg), strings.Compare(a.Name, b.Name))
	}) {
		pkg, err := o.importer.types(name.Pkg)
		if err != nil {
			return nil, err
		}
		object := pkg.Scope().Lookup(name.Name)
		if o.needs.Foreign[name] {
			thin.Add(object)
		}
		if o.needs.Others[name] && object.Exported() {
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
		_, sample := stub.SampleArguments(object)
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
		if exact := stub.Pass(object).Exact; exact != "" && object.Type().Underlying().(*types.Basic).Info()&types.IsInteger != 0 {
			o.wideConstants = append(o.wideConstants, expr+" == "+exact)
		}
	}
}

// constantFields returns the fields of a constant's entry.
func constantFields(expr string, c *types.Const) (fields []string) {
	passing := stub.Pass(c)
	if passing.Type != nil {
		if passing.Converted {
			expr = passing.Type.Name() + "(" + expr + ")"
		}
		fields = append(fields, "Value: "+expr)
	}
	if passing.Untyped {
		fields = append(fields, "Untyped: true")
	}
	if passing.Exact != "" {
		fields = append(fields, "Exact: "+strconv.Quote(passing.Exact))
	}
	return fields
}
