package goroottest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

const (
	kernelName = "kilnMain"
	// cleanExit is the panic that stands for os.Exit(0).
	cleanExit = "exit status 0"
)

var (
	standard = importer.Default()
	sizes    = types.SizesFor("gc", "amd64")
)

// adapter makes a kernel of a program, and changes only what a kernel's caller would do for it. The kernel
// runs the initialisers. A package variable becomes a local where that is the same, and else a pointer to zeros.
type adapter struct {
	fset *token.FileSet
	file *ast.File
	pkg  *types.Package
	info *types.Info
	// silent tells that the program prints only to report a failure.
	silent bool
	// pointees has the size of what each package variable that is left points at.
	pointees map[string]int64
}

func adapt(path string, silent bool) (text string, pointees map[string]int64, err error) {
	a := &adapter{fset: token.NewFileSet(), silent: silent, pointees: map[string]int64{}, info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{},
	}}
	if a.file, err = parser.ParseFile(a.fset, path, nil, parser.SkipObjectResolution); err != nil {
		return "", nil, err
	}
	if a.pkg, err = (&types.Config{Importer: standard}).Check("main", a.fset, []*ast.File{a.file}, a.info); err != nil {
		return "", nil, err
	}
	homes := a.placeVariables()
	astutil.Apply(a.file, nil, a.replaceReport)
	return a.write(homes), a.pointees, nil
}

// placeVariables finds the functions, by their declarations, that get a local for each variable. It makes pointers of the others.
func (a *adapter) placeVariables() map[*types.Var][]ast.Decl {
	users, changed := map[*types.Var][]ast.Decl{}, map[types.Object]bool{}
	var main ast.Decl
	for _, decl := range a.file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == "main" {
			main = decl
		}
	}
	for _, decl := range a.file.Decls {
		user := decl
		if general, ok := decl.(*ast.GenDecl); ok && general.Tok == token.VAR {
			user = main
		}
		for n := range ast.Preorder(decl) {
			if v := a.variable(n); v != nil && !slices.Contains(users[v], user) {
				users[v] = append(users[v], user)
			}
			for _, target := range a.targets(n) {
				for inner := range ast.Preorder(target) {
					changed[a.variable(inner)] = true
				}
			}
		}
	}
	homes := map[*types.Var][]ast.Decl{}
	for v, decls := range users {
		inFunctions := !slices.ContainsFunc(decls, func(d ast.Decl) bool { _, ok := d.(*ast.GenDecl); return ok })
		if len(decls) == 1 && decls[0] == main && sizes.Sizeof(v.Type()) < 1<<16 || inFunctions && !changed[v] && a.table(v) != nil {
			homes[v] = decls
		}
	}
	for name, object := range a.info.Uses {
		if v := a.variable(name); v != nil && homes[v] == nil {
			name.Name = "(*" + object.Name() + ")"
		}
	}
	return homes
}

// variable returns the package variable that n names, or nil.
func (a *adapter) variable(n ast.Node) *types.Var {
	name, _ := n.(*ast.Ident)
	if v, ok := a.info.Uses[name].(*types.Var); ok && v.Parent() == a.pkg.Scope() {
		return v
	}
	return nil
}

// targets returns what n may change, or lets others change.
func (a *adapter) targets(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.UnaryExpr:
		return []ast.Expr{n.X}
	case *ast.CallExpr:
		return slices.DeleteFunc(append(slices.Clone(n.Args), n.Fun), func(e ast.Expr) bool {
			_, isBasic := a.info.TypeOf(e).Underlying().(*types.Basic)
			return isBasic || a.info.Types[n].Value != nil || types.ExprString(n.Fun) == "len"
		})
	}
	return nil
}

// table returns a variable's initialiser, if any number of copies are alike: it has no call, variable or address.
func (a *adapter) table(v *types.Var) ast.Expr {
	i := slices.IndexFunc(a.info.InitOrder, func(in *types.Initializer) bool { return slices.Equal(in.Lhs, []*types.Var{v}) })
	if i < 0 {
		return nil
	}
	for n := range ast.Preorder(a.info.InitOrder[i].Rhs) {
		call, _ := n.(*ast.CallExpr)
		unary, _ := n.(*ast.UnaryExpr)
		if a.variable(n) != nil || call != nil && !a.info.Types[call.Fun].IsType() || unary != nil && unary.Op == token.AND {
			return nil
		}
	}
	return a.info.InitOrder[i].Rhs
}

// replaceReport replaces a statement that prints or exits. The old one stays, switched off, to use its names.
func (a *adapter) replaceReport(c *astutil.Cursor) bool {
	s, _ := c.Node().(*ast.ExprStmt)
	if s == nil || c.Index() < 0 {
		return true
	}
	call, _ := s.X.(*ast.CallExpr)
	if call == nil || a.pkg.Scope().Lookup("println") != nil {
		return true
	}
	var instead string
	switch name := types.ExprString(call.Fun); {
	case name == "os.Exit":
		instead = fmt.Sprintf(`panic("exit status " + string(rune('0' + %s)))`, a.text(call.Args[0]))
	case a.silent && (strings.HasPrefix(name, "fmt.Print") || strings.HasPrefix(name, "log.Fatal") || name == "print" || name == "println"):
		if len(call.Args) > 0 && a.info.Types[call.Args[0]].Value != nil && a.info.Types[call.Args[0]].Value.String() != `""` || strings.HasSuffix(name, "ln") {
			instead = fmt.Sprintf(`println("line %d")`, a.fset.Position(s.Pos()).Line)
		}
	case name == "fmt.Println" && !slices.ContainsFunc(call.Args, a.printsOtherwise):
		call.Fun = ast.NewIdent("if 1 < 0 { fmt.Println() }; println")
	case name == "fmt.Printf":
		instead = a.withoutFormat(call)
	}
	if instead != "" {
		c.Replace(&ast.ExprStmt{X: ast.NewIdent(fmt.Sprintf("if 1 < 0 { %s }; %s", a.text(s), instead))})
	}
	return true
}

var plainVerb = regexp.MustCompile(`%[dstv]`)

// withoutFormat returns a print that does what a Printf does, or "".
func (a *adapter) withoutFormat(call *ast.CallExpr) string {
	format := a.info.Types[call.Args[0]].Value
	if format == nil || slices.ContainsFunc(call.Args, a.printsOtherwise) {
		return ""
	}
	texts := plainVerb.Split(constant.StringVal(format), -1)
	if len(texts) != len(call.Args) || strings.Contains(strings.Join(texts, ""), "%") {
		return ""
	}
	operands := strconv.Quote(texts[0])
	for i, arg := range call.Args[1:] {
		operands += ", " + a.text(arg) + ", " + strconv.Quote(texts[i+1])
	}
	return "print(" + operands + ")"
}

// printsOtherwise reports whether println may word a value otherwise than package fmt.
func (a *adapter) printsOtherwise(e ast.Expr) bool {
	basic, ok := a.info.TypeOf(e).(*types.Basic)
	return !ok || basic.Info()&(types.IsInteger|types.IsBoolean|types.IsString) == 0
}

func (a *adapter) text(n ast.Node) string {
	var text strings.Builder
	if err := printer.Fprint(&text, a.fset, n); err != nil {
		panic(err)
	}
	return text.String()
}

func (a *adapter) spell(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == a.pkg {
			return ""
		}
		return p.Name()
	})
}

func (a *adapter) write(homes map[*types.Var][]ast.Decl) string {
	var rest, start strings.Builder
	locals := map[ast.Decl]string{}
	for _, name := range a.pkg.Scope().Names() {
		v, ok := a.pkg.Scope().Lookup(name).(*types.Var)
		if !ok {
			continue
		}
		if homes[v] == nil {
			fmt.Fprintf(&rest, "var %s *%s\n", name, a.spell(v.Type()))
			a.pointees[name] = sizes.Sizeof(v.Type())
		}
		for _, home := range homes[v] {
			locals[home] += fmt.Sprintf("var %s %s; _ = %[1]s\n", name, a.spell(v.Type()))
			if table := a.table(v); table != nil {
				locals[home] += fmt.Sprintf("%s = %s\n", name, a.text(table))
			}
		}
	}
	for _, in := range a.info.InitOrder {
		var targets []string
		for _, v := range in.Lhs {
			targets = append(targets, cmp.Or(map[bool]string{true: v.Name()}[v.Name() == "_" || homes[v] != nil], "*"+v.Name()))
		}
		if homes[in.Lhs[0]] == nil || a.table(in.Lhs[0]) == nil {
			fmt.Fprintf(&start, "%s = %s\n", strings.Join(targets, ", "), a.text(in.Rhs))
		}
	}
	var text strings.Builder
	var main *ast.FuncDecl
	for i, decl := range a.file.Decls {
		switch decl := decl.(type) {
		case *ast.GenDecl:
			if decl.Tok != token.VAR {
				text.WriteString(a.text(decl) + "\n")
			}
		case *ast.FuncDecl:
			if decl.Recv == nil && decl.Name.Name == "main" {
				main = decl
				continue
			}
			if decl.Recv == nil && decl.Name.Name == "init" {
				decl.Name.Name = fmt.Sprint("kilnInit", i)
				start.WriteString(decl.Name.Name + "()\n")
			}
			if locals[decl] != "" {
				decl.Body.List = []ast.Stmt{&ast.ExprStmt{X: ast.NewIdent(locals[decl])}, &ast.BlockStmt{List: decl.Body.List}}
			}
			text.WriteString(a.text(decl) + "\n")
		}
	}
	return fmt.Sprintf("package main\n%s%s\n//kiln:kernel\nfunc %s() {\n%s%s%s}\n", &text, &rest, kernelName, locals[main], &start, a.text(main.Body))
}
