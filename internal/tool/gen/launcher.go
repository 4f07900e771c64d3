package gen

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

// launcher is a kernel that has passed its checks.
type launcher struct {
	load.DraftKernel
	instance *load.Instance // without type arguments
}

// typeParamNames returns the type parameters of the function, or of the method's receiver.
func (l launcher) typeParamNames() []*ast.Ident {
	var names []*ast.Ident
	if l.Syntax.Recv == nil {
		for _, field := range fields(l.Syntax.Type.TypeParams) {
			names = append(names, field.Names...)
		}
		return names
	}
	ast.Inspect(l.Syntax.Recv.List[0].Type, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok {
			names = append(names, name)
		}
		return true
	})
	return names[1:] // after the type's own
}

func fields(list *ast.FieldList) []*ast.Field {
	if list == nil {
		return nil
	}
	return list.List
}

// checkNames refuses a kernel whose launcher would not compile because of a name.
func (o *output) checkNames(kernel load.DraftKernel) error {
	name := kernel.Name + load.LauncherSuffix
	if pos, ok := o.draft.Declared(name); ok {
		return &embedded.Error{Pos: pos, Problem: name + " has the name of the launcher of kernel " + kernel.Name, Advice: "rename one of them"}
	}
	for _, name := range []string{"error", "int", "int64", "uint64", "float64", "string", "nil", "true"} {
		if pos, ok := o.draft.Declared(name); ok {
			return &embedded.Error{Pos: pos, Problem: "this hides the predeclared " + name + ", which generated code uses", Advice: "rename it"}
		}
	}
	for _, param := range (launcher{DraftKernel: kernel}).typeParamNames() {
		if param.Name == "error" || param.Name == kernel.Name {
			return &embedded.Error{Pos: o.draft.Position(param.Pos()), Problem: "this type parameter hides " + param.Name + " from the launcher", Advice: "rename it"}
		}
	}
	return nil
}

// variable is a receiver, parameter or result, and its field in the args struct.
type variable struct {
	name, field string
	typ         string // of an element, if it is variadic
	variadic    bool
}

// signature spells a launcher. It copies types from the kernel's source, so that
// it stays right when a constant in one is edited.
type signature struct {
	out    *output
	kernel launcher
	// used holds the names that a variable of the launcher must not hide.
	used    map[string]bool
	renamed map[*ast.Ident]string

	typeParamList             string
	typeParams                []string
	receiver, params, results []variable
}

func (s *signature) fresh(name string) string {
	for s.used[name] {
		name += "_"
	}
	s.used[name] = true
	return name
}

// spell returns a type as it is written, but for the names of packages.
func (s *signature) spell(typ ast.Expr) string {
	var text strings.Builder
	offset := s.kernel.instance.Fset.File(typ.Pos()).Offset
	done := typ.Pos()
	replace := func(name *ast.Ident, with string) {
		text.Write(s.kernel.File.Text[offset(done):offset(name.Pos())])
		text.WriteString(with)
		done = name.End()
		first, _, _ := strings.Cut(with, ".")
		s.used[first] = true
	}
	own := s.kernel.instance.Func.Pkg()
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			ast.Inspect(node.X, visit)
			return false
		case *ast.Ident:
			object := s.kernel.instance.Info.Uses[node]
			pkgName, isPackage := object.(*types.PkgName)
			switch {
			case s.renamed[node] != "":
				replace(node, s.renamed[node])
			case object == nil:
			case isPackage:
				replace(node, s.out.use(pkgName.Imported().Path(), pkgName.Imported().Name()))
			case object.Pkg() != nil && object.Pkg() != own && object.Pkg().Scope().Lookup(node.Name) == object:
				replace(node, s.out.use(object.Pkg().Path(), object.Pkg().Name())+"."+node.Name)
			default:
				s.used[node.Name] = true
			}
		}
		return true
	}
	ast.Inspect(typ, visit)
	text.Write(s.kernel.File.Text[offset(done):offset(typ.End())])
	return text.String()
}

func (s *signature) variables(list *ast.FieldList, fieldPrefix string) []variable {
	var vars []variable
	for _, field := range fields(list) {
		typ := field.Type
		dots, variadic := typ.(*ast.Ellipsis)
		if variadic {
			typ = dots.Elt
		}
		for i := range max(1, len(field.Names)) {
			v := variable{field: fieldPrefix + strconv.Itoa(len(vars)), typ: s.spell(typ), variadic: variadic}
			v.name = v.field
			if field.Names != nil && field.Names[i].Name != "_" {
				v.name = field.Names[i].Name
			}
			vars = append(vars, v)
		}
	}
	return vars
}

func (o *output) newSignature(l launcher, reserved ...string) *signature {
	s := &signature{out: o, kernel: l, used: map[string]bool{l.Name: true}, renamed: map[*ast.Ident]string{}}
	for _, name := range reserved {
		s.used[name] = true
	}
	for i, param := range l.typeParamNames() {
		if s.renamed[param] = param.Name; param.Name == "_" {
			s.renamed[param] = o.declare("T" + strconv.Itoa(i))
		}
		s.typeParams = append(s.typeParams, s.renamed[param])
		s.used[s.renamed[param]] = true
	}
	var list []string
	for _, field := range fields(l.Syntax.Type.TypeParams) {
		for _, name := range field.Names {
			list = append(list, s.renamed[name]+" "+s.spell(field.Type))
		}
	}
	s.typeParamList = bracket(list)
	s.receiver, s.params, s.results = s.variables(l.Syntax.Recv, "self"), s.variables(l.Syntax.Type.Params, "in"), s.variables(l.Syntax.Type.Results, embedded.ResultPrefix)
	for _, vars := range [][]variable{s.receiver, s.params} {
		for i := range vars {
			vars[i].name = s.fresh(vars[i].name)
		}
	}
	return s
}

func bracket(list []string) string {
	if list == nil {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// join formats each variable, with commas between them.
func join(vars []variable, format func(variable) string) string {
	texts := make([]string, len(vars))
	for i, v := range vars {
		texts[i] = format(v)
	}
	return strings.Join(texts, ", ")
}

// ifVariadic returns text for a variadic parameter, and nothing for any other.
func (v variable) ifVariadic(text string) string {
	if v.variadic {
		return text
	}
	return ""
}

// writeLauncher returns an expression for the launcher as a function, or nothing if it is generic.
func (o *output) writeLauncher(l launcher, packageVar string) (function string) {
	impl, kernelVar := o.kilnimpl(), o.private("Kernel_"+strings.ReplaceAll(l.Name, ".", "_"))
	targetType := o.use(embedded.KilnPath, "kiln") + ".Target"
	s := o.newSignature(l, impl, kernelVar)
	target, argsType, args, result, err := s.fresh("t"), s.fresh("args"), s.fresh("a"), s.fresh("done"), s.fresh("err")
	inputs := slices.Concat(s.receiver, s.params)
	declaration := func(v variable) string { return v.name + " " + v.ifVariadic("...") + v.typ }
	name := l.Syntax.Name.Name

	receiver, callee := "", name+bracket(s.typeParams)
	if s.receiver != nil {
		receiver, callee = "("+declaration(s.receiver[0])+") ", args+"."+s.receiver[0].field+"."+name
	}
	call := callee + "(" + join(s.params, func(v variable) string { return args + "." + v.field + v.ifVariadic("...") }) + ")"
	resultTypes, returned := "error", err
	values := s.results
	if s.results != nil {
		call = join(s.results, func(v variable) string { return args + "." + v.field }) + " = " + call
	}
	if load.ReturnsError(l.instance.Func.Signature()) { // the launch returns it
		values = values[:len(values)-1]
	}
	if len(values) > 0 {
		resultTypes = "(" + join(values, func(v variable) string { return v.typ }) + ", error)"
		returned = join(values, func(v variable) string { return result + "." + v.field }) + ", " + err
	} else {
		result = "_"
	}

	o.line("// ", name, load.LauncherSuffix, " launches the kernel ", reference(l), " on ", target, ".")
	o.line("func ", receiver, name, load.LauncherSuffix, s.typeParamList, "(", target, " ", targetType, ", ", join(s.params, declaration), ") ", resultTypes, " {")
	o.line("type ", argsType, " struct {")
	for _, param := range s.typeParams {
		o.line("_ [0]*", param)
	}
	for _, v := range slices.Concat(inputs, s.results) {
		o.line(v.field, " ", v.ifVariadic("[]"), v.typ)
	}
	o.line("}")
	launch, asGo := "Launch", "func("+args+" *"+argsType+") {\n"+call+"\n}"
	if s.typeParams != nil {
		launch, asGo = "LaunchGeneric", "func() func(*"+argsType+") {\nreturn "+asGo+"\n}"
	}
	o.line(result, ", ", err, " := ", impl, ".", launch, "(", target, ", &", kernelVar, ", ",
		argsType, "{", join(inputs, func(v variable) string { return v.field + ": " + v.name }), "}, ", asGo, ")")
	o.line("return ", returned)
	o.line("}\n")

	constants := ""
	if indices := l.instance.ConstFields(); indices != nil {
		constants = fmt.Sprintf(", Const: %#v", indices)
	}
	o.line("var ", kernelVar, " = ", impl, ".Kernel{Package: &", packageVar, ", Name: ", strconv.Quote(l.Name), constants, "}\n")
	switch {
	case s.typeParams != nil:
		return ""
	case s.receiver != nil:
		return "(" + s.receiver[0].typ + ")." + name + load.LauncherSuffix
	}
	return name + load.LauncherSuffix
}

// writeLaunchers writes them all, and lists them for Precompile.
func (o *output) writeLaunchers(packageVar string) {
	var functions []string
	own := slices.DeleteFunc(slices.Clone(o.launchers), func(l launcher) bool { return l.File.Constraint() != o.constraint })
	for _, l := range own {
		if function := o.writeLauncher(l, packageVar); function != "" {
			functions = append(functions, function+",\n")
		}
	}
	if len(own) > 0 {
		lister := o.private("Lister")
		o.line("type ", lister, " struct{}\n")
		o.line("func init() { ", o.kilnimpl(), ".List(", lister, "{}) }\n")
		// The package may have an "any" of its own.
		o.line("func (", lister, ") KilnLaunchers() []interface{} {\nreturn []interface{}{\n", strings.Join(functions, ""), "}\n}\n")
	}
}

// reference names a kernel in a doc comment, as a link where it can be one.
func reference(l launcher) string {
	if token.IsExported(l.Name) && l.Syntax.Name.IsExported() {
		return "[" + l.Name + "]"
	}
	return l.Name
}
