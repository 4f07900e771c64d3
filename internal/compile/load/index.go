package load

import (
	"errors"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/scanner"
	"go/token"

	"github.com/kiln/kiln/internal/embedded"
)

// file is a parsed file. Its syntax is shared between type checks, and never changed.
type file struct {
	syntax *ast.File
	kind   fileKind
	// disk is set for the files of a Draft and of its dependencies.
	disk *File
	// constraint is that of a file on disk, if it has one.
	constraint constraint.Expr
	// excerpt is set in a package that has one.
	excerpt *excerpt
}

type fileKind uint8

const (
	sourceFile    fileKind = iota
	intrinsicFile          // declares functions that the compiler knows
	stubFile               // a stub or a mirror
)

// decl is one package-level name or method.
type decl struct {
	file *file
	name *ast.Ident
	// syntax is what the type checker gets. The constants of a group share it.
	syntax ast.Decl
	// parts is the syntax that this name depends on. A variable without a written type has none.
	parts []ast.Node
	// trap, if set, is the error for reaching this declaration. It has no position.
	trap *embedded.Error
	// inTest marks a trap that stands for a declaration in a test file.
	inTest bool
	// literal is where a function literal lies, if this stands for one. See metadata.LinesMark.
	literal string
}

func (d *decl) token() token.Token {
	if general, ok := d.syntax.(*ast.GenDecl); ok {
		return general.Tok
	}
	return token.FUNC
}

func (d *decl) isAlias() bool {
	return d.token() == token.TYPE && d.parts[0].(*ast.TypeSpec).Assign.IsValid()
}

// index finds the declarations of some files of one package. The first of each name counts.
type index struct {
	name    string
	decls   map[string]*decl   // by "x" or "T.m"
	methods map[string][]*decl // by the receiver's type name
	aliases []*decl
	all     []*decl
	files   []*file
	// offered also has the later declarations of each name, which may be for other builds.
	offered     []offer
	constrained bool
	// tags has those that decide what a name means. Only an index for one build has any.
	tags map[string][]string
}

type offer struct {
	receiver string
	*decl
}

func newIndex() *index {
	return &index{decls: map[string]*decl{}, methods: map[string][]*decl{}}
}

// lookup returns nil if x is nil or does not declare name.
func (x *index) lookup(name string) *decl {
	if x == nil {
		return nil
	}
	return x.decls[name]
}

// A varRule adjusts the declaration of a package variable, and reports whether to keep it.
type varRule func(d *decl, spec *ast.ValueSpec) bool

// withInitialiser keeps a variable's declaration as it is.
func withInitialiser(*decl, *ast.ValueSpec) bool { return true }

// declareVar declares d alone, with a type and no initialiser.
func declareVar(d *decl, typ ast.Expr) {
	d.syntax = single(token.VAR, &ast.ValueSpec{Names: []*ast.Ident{d.name}, Type: typ})
	d.parts = []ast.Node{typ}
}

func single(tok token.Token, spec ast.Spec) *ast.GenDecl {
	return &ast.GenDecl{TokPos: spec.Pos(), Tok: tok, Specs: []ast.Spec{spec}}
}

func (x *index) addFile(f *file, rule varRule) {
	if x.constrained = x.constrained || f.constraint != nil; x.name == "" {
		x.name = f.syntax.Name.Name
	}
	x.files = append(x.files, f)
	for _, syntax := range f.syntax.Decls {
		switch syntax := syntax.(type) {
		case *ast.FuncDecl:
			x.add(receiverName(syntax), &decl{file: f, name: syntax.Name, syntax: syntax, parts: []ast.Node{syntax}})
		case *ast.GenDecl:
			x.addGroup(f, syntax, rule)
		}
	}
}

func (x *index) addGroup(f *file, group *ast.GenDecl, rule varRule) {
	var repeated *ast.ValueSpec // the last constant with a value, which those without one repeat
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			x.add("", &decl{file: f, name: spec.Name, syntax: single(token.TYPE, spec), parts: []ast.Node{spec}})
		case *ast.ValueSpec:
			if group.Tok == token.VAR {
				x.addVars(f, spec, rule)
				continue
			}
			if repeated == nil || spec.Values != nil {
				repeated = spec
			}
			for _, name := range spec.Names {
				x.add("", &decl{file: f, name: name, syntax: group, parts: []ast.Node{spec, repeated}})
			}
		}
	}
}

func (x *index) addVars(f *file, spec *ast.ValueSpec, rule varRule) {
	syntax := single(token.VAR, spec)
	for _, name := range spec.Names {
		d := &decl{file: f, name: name, syntax: syntax}
		if spec.Type != nil {
			d.parts = []ast.Node{spec.Type}
		}
		if rule(d, spec) {
			x.add("", d)
		}
	}
}

func (x *index) add(receiver string, d *decl) {
	key := qualify(receiver, d.name.Name)
	if d.name.Name == "_" || key == "init" {
		return
	}
	if x.offered = append(x.offered, offer{receiver, d}); x.decls[key] != nil {
		return
	}
	x.decls[key] = d
	x.all = append(x.all, d)
	if d.isAlias() {
		x.aliases = append(x.aliases, d)
	}
	if receiver != "" {
		x.methods[receiver] = append(x.methods[receiver], d)
	}
}

func qualify(receiver, name string) string {
	if receiver == "" {
		return name
	}
	return receiver + "." + name
}

// receiverName returns the name of a method's base type, or "" for a function.
func receiverName(fn *ast.FuncDecl) string {
	if fn.Recv.NumFields() == 0 {
		return ""
	}
	name, _ := splitTypeName(fn.Recv.List[0].Type)
	return name
}

// splitTypeName takes apart the type of a receiver or an embedded field, such as *T[A, B].
func splitTypeName(typ ast.Expr) (name string, args []ast.Expr) {
	for {
		switch t := typ.(type) {
		case *ast.ParenExpr:
			typ = t.X
		case *ast.StarExpr:
			typ = t.X
		case *ast.IndexExpr:
			typ, args = t.X, []ast.Expr{t.Index}
		case *ast.IndexListExpr:
			typ, args = t.X, t.Indices
		case *ast.SelectorExpr:
			return t.Sel.Name, args
		case *ast.Ident:
			return t.Name, args
		default:
			return "_", nil
		}
	}
}

// looseIndex indexes as much of a file as parses.
func looseIndex(f *File) *index {
	syntax, _ := parser.ParseFile(token.NewFileSet(), f.Path, f.Text, parser.SkipObjectResolution)
	x := newIndex()
	x.addFile(&file{syntax: syntax}, withInitialiser)
	return x
}

// parse returns the file's first syntax error as an *Error.
func parse(fset *token.FileSet, name string, text []byte, mode parser.Mode) (*ast.File, error) {
	syntax, err := parser.ParseFile(fset, name, text, mode|parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		return nil, &embedded.Error{Pos: list[0].Pos, Problem: "syntax error: " + list[0].Msg}
	}
	return syntax, err
}
