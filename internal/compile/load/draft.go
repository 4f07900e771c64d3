package load

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// LauncherSuffix turns a kernel's name into its launcher's.
const LauncherSuffix = "On"

// File is a Go file on disk.
type File struct {
	Name string // within its directory
	Path string // for positions
	Text []byte
	// Obstacle, if set, is why the file cannot be embedded, such as "uses cgo".
	Obstacle string
}

// An Importer finds the packages that a Draft depends on.
type Importer interface {
	// Name returns the name of the package at path.
	Name(path string) string
	// Files returns the source of a package that is generated with -all, and nil for any other.
	Files(path string) ([]File, error)
	// Stub declares everything in a package without source, and has no package clause.
	Stub(path string) (string, error)
}

// A Diagnoser is an Importer that can tell why a package lacks declarations.
type Diagnoser interface {
	// MissingDependency returns why the package at path, or one that it depends on, cannot be loaded, or else nil.
	MissingDependency(path string) error
}

// Draft is a package on disk, without its generated files.
type Draft struct {
	path     string
	importer Importer
	parsed   *parsed
	index    *index
	kernels  []DraftKernel
	mistakes []error
	// build picks among files with constraints. The tags that checks meet go into tags, unless that is nil.
	build embedded.Build
	tags  map[string]bool
}

// DraftKernel is a function with the directive.
type DraftKernel struct {
	Name   string // "f" or "T.m"
	File   *File
	Syntax *ast.FuncDecl
}

// NewDraft parses the files of the package at path, whose path is "main" if it is a command.
func NewDraft(path string, files []File, importer Importer) (*Draft, error) {
	d := &Draft{path: path, importer: importer, parsed: newParsed(), build: usualBuild}
	var err error
	d.index, err = d.indexFiles(files, func(f *file) {
		d.mistakes = append(d.mistakes, strayDirectives(d.parsed.fset, f.syntax)...)
		for _, fn := range kernelsOf(f.syntax) {
			d.kernels = append(d.kernels, DraftKernel{Name: qualify(receiverName(fn), fn.Name.Name), File: f.disk, Syntax: fn})
		}
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Kernels returns the package's kernels, in the order of the source.
func (d *Draft) Kernels() []DraftKernel { return d.kernels }

// StrayDirectives returns an error for each directive that marks no kernel.
func (d *Draft) StrayDirectives() []error { return d.mistakes }

// Position locates a piece of the draft's syntax.
func (d *Draft) Position(pos token.Pos) token.Position { return d.parsed.fset.Position(pos) }

// Declared finds a package-level name "x", or a method or field "T.m".
func (d *Draft) Declared(name string) (token.Position, bool) {
	if found := d.index.lookup(name); found != nil && found.trap == nil {
		return d.Position(found.name.Pos()), true
	}
	typeName, member, _ := strings.Cut(name, ".")
	for _, field := range structFields(d.index.lookup(typeName)) {
		embedded, _ := splitTypeName(field.Type)
		if field.Names == nil && embedded == member || slices.ContainsFunc(field.Names, func(n *ast.Ident) bool { return n.Name == member }) {
			return d.Position(field.Pos()), true
		}
	}
	return token.Position{}, false
}

// structFields returns nil unless d declares a struct type.
func structFields(d *decl) []*ast.Field {
	if d == nil || d.token() != token.TYPE {
		return nil
	}
	if structure, ok := d.parts[0].(*ast.TypeSpec).Type.(*ast.StructType); ok {
		return structure.Fields.List
	}
	return nil
}

func kernelsOf(syntax *ast.File) []*ast.FuncDecl {
	var kernels []*ast.FuncDecl
	for _, d := range syntax.Decls {
		if fn, ok := d.(*ast.FuncDecl); ok && directive(fn) != nil {
			kernels = append(kernels, fn)
		}
	}
	return kernels
}

// indexFiles also declares the launchers, as the type of a package variable can depend on one.
func (d *Draft) indexFiles(files []File, visit func(*file)) (*index, error) {
	x := newIndex()
	var launchers []*decl
	var errs []error
	for i := range files {
		disk := &files[i]
		f, declared, err := d.parseWithLaunchers(disk)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		visit(f)
		x.addFile(f, typeOrInitialiser)
		for _, syntax := range declared {
			fn := syntax.(*ast.FuncDecl)
			launchers = append(launchers, &decl{file: f, name: fn.Name, syntax: fn, parts: []ast.Node{fn}, trap: &embedded.Error{
				Problem: "a kernel cannot call the launcher " + fn.Name.Name,
				Advice:  "call " + strings.TrimSuffix(fn.Name.Name, LauncherSuffix) + " itself",
			}})
		}
	}
	for _, launcher := range launchers {
		x.add(receiverName(launcher.syntax.(*ast.FuncDecl)), launcher)
	}
	return x, errors.Join(errs...)
}

func typeOrInitialiser(d *decl, spec *ast.ValueSpec) bool {
	if spec.Type != nil {
		declareVar(d, spec.Type)
	}
	return true
}

// parseWithLaunchers parses the launchers' signatures as part of the file, where they see its imports.
func (d *Draft) parseWithLaunchers(disk *File) (f *file, launchers []ast.Decl, err error) {
	fset := d.parsed.fset
	syntax, err := parse(fset, disk.Path, disk.Text, userMode)
	if err != nil {
		return nil, nil, err
	}
	if kernels := kernelsOf(syntax); kernels != nil {
		text := bytes.Clone(disk.Text)
		for _, fn := range kernels {
			text = append(text, launcherSignature(fset.File(fn.Pos()), disk.Text, fn)...)
		}
		own := len(syntax.Decls)
		if syntax, err = parse(fset, disk.Path, text, userMode); err != nil {
			return nil, nil, err
		}
		syntax.Decls, launchers = syntax.Decls[:own], syntax.Decls[own:]
	}
	return &file{syntax: syntax, disk: disk, constraint: embedded.Constraint(disk.Name, disk.Text)}, launchers, nil
}

func launcherSignature(tokens *token.File, text []byte, fn *ast.FuncDecl) string {
	between := func(from, to token.Pos) []byte { return text[tokens.Offset(from):tokens.Offset(to)] }
	typesOf := func(list *ast.FieldList) (result string) {
		if list == nil {
			return ""
		}
		for _, field := range list.List {
			result += strings.Repeat(string(between(field.Type.Pos(), field.Type.End()))+",", max(1, len(field.Names)))
		}
		return result
	}
	results := typesOf(fn.Type.Results)
	if strings.HasSuffix(","+results, ",error,") {
		results = strings.TrimSuffix(results, "error,")
	}
	return fmt.Sprintf("\n%s%s%s(interface{}, %s) (%s error) { panic(0) }\n",
		between(fn.Pos(), fn.Name.End()), LauncherSuffix, between(fn.Name.End(), fn.Type.Params.Opening),
		typesOf(fn.Type.Params), results)
}

func (d *Draft) name(path string) (string, error) {
	switch {
	case path == d.path:
		return d.index.name, nil
	case IsLibrary(path):
		return lastElement(path), nil
	}
	return d.importer.Name(path), nil
}

func (d *Draft) source(path string) (*index, error) {
	switch {
	case path == d.path:
		return d.own(), nil
	case IsLibrary(path):
		return d.parsed.library(path)
	}
	x, err := d.parsed.once(indexKey{path: path}, func() (*index, error) {
		files, err := d.importer.Files(path)
		if files == nil {
			return nil, err
		}
		return d.indexFiles(files, func(*file) {})
	})
	return d.view(path, x, nil), err
}

func (d *Draft) mirror(string) *index { return nil }

func (d *Draft) stubs(path string) ([]*index, error) {
	if source, err := d.source(path); err != nil || source != nil && !IsLibrary(path) {
		return nil, err
	}
	x, err := d.parsed.once(indexKey{path: path, owner: d.path}, func() (*index, error) {
		text, err := d.importer.Stub(path)
		if err != nil {
			return nil, err
		}
		return d.parsed.stub(path, d.importer.Name(path), text)
	})
	if err != nil {
		return nil, err
	}
	return []*index{x}, nil
}

// stubName ends the file name of a stub or a mirror.
const stubName = "/(declarations)"

func (p *parsed) stub(path, name, text string) (*index, error) {
	return p.declarations(path+stubName, "package "+name+"\n"+text, stubFile)
}

// IsForeign reports whether kernels know a package-level name by a stub alone.
func (d *Draft) IsForeign(path, name string) bool {
	source, err := d.source(path)
	return err == nil && (source == nil || IsLibrary(path) && source.lookup(name) == nil)
}
