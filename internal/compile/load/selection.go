package load

import (
	"cmp"
	"go/ast"
	"go/token"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// A provider finds the declarations of packages.
type provider interface {
	// name returns the name that importing path declares, or "" if the package is unknown.
	name(path string) (string, error)
	// source returns nil for a foreign package.
	source(path string) (*index, error)
	// mirror returns what the running binary tells of the package, or nil.
	mirror(path string) *index
	// stubs can be slow, and is asked last.
	stubs(path string) ([]*index, error)
}

// selection picks the declarations to type-check by names alone, so it picks
// too many: a local variable selects the function that it shadows. A reach
// tells afterwards which of them count.
type selection struct {
	provider provider
	units    map[string]*unit
	owner    map[*decl]*unit
	queue    []*decl

	members map[string]bool         // names that follow a dot, or are an interface's methods
	waiting map[string][]unitMethod // methods of selected types, by a name that is not yet in members

	callees []unitMethod // see possibleCallees

	// tags, unless nil, gets those that the selected names depend on.
	tags map[string]bool

	hasComplex, hasDivision bool
	// methodSets selects every method that has source, and nothing that a body names.
	methodSets bool

	err          error           // the first
	failedImport *ast.ImportSpec // what led to err, if anything did
}

type unitMethod struct {
	unit   *unit
	method *decl
}

// unit is the selected part of a package.
type unit struct {
	path, name     string
	source, mirror *index
	files          []*selectedFile
	byFile         map[*file]*selectedFile
}

type selectedFile struct {
	*file
	imports map[string]*ast.ImportSpec // by the name that they declare
	dots    []*ast.ImportSpec
	used    map[*ast.ImportSpec]bool
	decls   map[ast.Decl]bool
}

func newSelection(p provider) *selection {
	return &selection{
		provider: p,
		units:    map[string]*unit{},
		owner:    map[*decl]*unit{},
		members:  map[string]bool{},
		waiting:  map[string][]unitMethod{},
	}
}

func (s *selection) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *selection) unit(path string) *unit {
	u := s.units[path]
	if u == nil {
		source, err := s.provider.source(path)
		s.fail(err)
		name, err := s.provider.name(path)
		s.fail(err)
		u = &unit{path: path, name: cmp.Or(name, "unknown"), source: source, mirror: s.provider.mirror(path), byFile: map[*file]*selectedFile{}}
		s.units[path] = u
	}
	return u
}

func (s *selection) stubs(u *unit) []*index {
	stubs, err := s.provider.stubs(u.path)
	s.fail(err)
	return stubs
}

// want selects a package-level name, and reports whether there is one.
func (s *selection) want(u *unit, name string, tryStubs bool) bool {
	if s.tags != nil && u.source != nil {
		for _, tag := range u.source.tags[name] {
			s.tags[tag] = true
		}
	}
	d := cmp.Or(u.source.lookup(name), u.mirror.lookup(name))
	if d == nil && tryStubs {
		for _, stub := range s.stubs(u) {
			d = cmp.Or(d, stub.lookup(name))
		}
	}
	if d != nil {
		s.add(u, d)
	}
	return d != nil
}

func (s *selection) add(u *unit, d *decl) {
	if s.owner[d] == nil {
		s.owner[d] = u
		s.queue = append(s.queue, d)
	}
}

func (s *selection) wantMember(name string) {
	s.members[name] = true
	for _, w := range s.waiting[name] {
		s.add(w.unit, w.method)
	}
	delete(s.waiting, name)
}

// complete selects everything that the selected declarations name.
func (s *selection) complete() {
	for i := 0; i < len(s.queue) && s.err == nil; i++ {
		d := s.queue[i]
		u := s.owner[d]
		if f := s.file(u, d.file); !f.decls[d.syntax] {
			f.decls[d.syntax] = true
			s.scan(u, f, d.syntax)
		}
		if d.token() == token.TYPE {
			s.offerMethods(u, d.name.Name)
		}
		if s.hasComplex && s.hasDivision {
			s.want(s.unit(embedded.ApproxPath), complexDivName, false)
		}
	}
}

const complexDivName = "ComplexDiv"

// offerMethods arranges for a type's methods to be selected once their names are used.
func (s *selection) offerMethods(u *unit, typeName string) {
	var layers []*index
	if u.source != nil {
		layers = append(layers, u.source)
		// A method can be declared on an alias of the type.
		for _, alias := range u.source.aliases {
			if u.source.methods[alias.name.Name] != nil {
				s.add(u, alias)
			}
		}
	}
	if d := u.source.lookup(typeName); d == nil || d.file.excerpt != nil && d.file.disk == nil {
		layers = append(layers, s.stubs(u)...)
	}
	offered := map[string]bool{}
	for _, layer := range layers {
		for _, method := range layer.methods[typeName] {
			name := method.name.Name
			if s.methodSets && layer == u.source {
				s.wantMember(name)
			}
			switch {
			case offered[name]:
			case s.members[name]:
				s.add(u, method)
			default:
				s.waiting[name] = append(s.waiting[name], unitMethod{u, method})
			}
			offered[name] = true
		}
	}
}

func (s *selection) file(u *unit, f *file) *selectedFile {
	if u.byFile[f] == nil {
		u.byFile[f] = s.withImports(f)
		u.files = append(u.files, u.byFile[f])
	}
	return u.byFile[f]
}

// withImports returns a file of which nothing is selected.
func (s *selection) withImports(f *file) *selectedFile {
	selected := &selectedFile{file: f, imports: map[string]*ast.ImportSpec{}, used: map[*ast.ImportSpec]bool{}, decls: map[ast.Decl]bool{}}
	for _, spec := range f.syntax.Imports {
		switch {
		case spec.Name != nil && spec.Name.Name == ".":
			selected.dots = append(selected.dots, spec)
		case spec.Name != nil:
			selected.imports[spec.Name.Name] = spec
		case importPath(spec) == "unsafe":
			selected.imports["unsafe"] = spec
		default:
			name, err := s.provider.name(importPath(spec))
			s.fail(err)
			selected.imports[name] = spec
		}
	}
	return selected
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	return path
}

func (s *selection) wantImported(f *selectedFile, spec *ast.ImportSpec, name string) bool {
	path := importPath(spec)
	failed := s.err != nil
	found := path == "unsafe" || path != "C" && s.want(s.unit(path), name, true)
	if !failed && s.err != nil {
		s.failedImport = spec
	}
	if found {
		f.used[spec] = true
	}
	return found
}

func (s *selection) scan(u *unit, f *selectedFile, root ast.Node) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			s.scan(u, f, node.Type)
			return false
		case *ast.FuncDecl:
			if node.Recv != nil {
				s.scan(u, f, node.Recv)
			}
			s.scan(u, f, node.Type)
			if node.Body != nil && !s.methodSets {
				s.scan(u, f, node.Body)
			}
			return false
		case *ast.SelectorExpr:
			if x, ok := node.X.(*ast.Ident); ok && f.imports[x.Name] != nil {
				s.wantImported(f, f.imports[x.Name], node.Sel.Name)
			}
			if s.wantMember(node.Sel.Name); node.Sel.Name == "Is" {
				s.wantMember("Unwrap") // for errors.Is
			}
			s.scan(u, f, node.X)
			return false
		case *ast.InterfaceType:
			for _, method := range node.Methods.List {
				for _, name := range method.Names {
					s.wantMember(name.Name)
				}
			}
		case *ast.Ident:
			s.scanName(u, f, node.Name)
		case *ast.BasicLit:
			s.hasComplex = s.hasComplex || node.Kind == token.IMAG
		case *ast.BinaryExpr:
			s.hasDivision = s.hasDivision || node.Op == token.QUO
		case *ast.AssignStmt:
			s.hasDivision = s.hasDivision || node.Tok == token.QUO_ASSIGN
		}
		return true
	})
}

func (s *selection) scanName(u *unit, f *selectedFile, name string) {
	s.hasComplex = s.hasComplex || strings.HasPrefix(name, "complex")
	if name == "error" {
		s.wantMember("Error")
	}
	// An excerpt leaves out the variables that generated code passes.
	if s.want(u, name, f.kind == stubFile || f.excerpt != nil && token.IsExported(name)) || !token.IsExported(name) {
		return
	}
	for _, spec := range f.dots {
		s.wantImported(f, spec, name)
	}
}
