package gen

import (
	"bytes"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/packages"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/load/stub"
)

// workspace asks the go command about packages, and remembers the answers.
// It never needs a package with kernels to compile: that one may lack its launchers.
type workspace struct {
	options Options
	roots   []*directory
	listed  map[string]*packages.Package
	typed   map[string]*packages.Package
	origins map[string]*origin
	// adopted has the paths of the packages that must embed all of their source, because kernels of others call into them.
	adopted []string
	// anyGo keeps a release of Go that changes no excerpt from changing the output.
	anyGo bool
}

const (
	listMode = packages.NeedName | packages.NeedFiles | packages.NeedModule | packages.NeedImports | packages.NeedDeps
	// Types come from export data, or from source for a package that does not compile.
	typesMode = listMode | packages.NeedTypes | packages.NeedExportFile
)

func openWorkspace(patterns []string, options Options) (*workspace, error) {
	var err error
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, err
	}
	w := &workspace{options: options, listed: map[string]*packages.Package{}, typed: map[string]*packages.Package{}, origins: map[string]*origin{}}
	roots, err := packages.Load(&packages.Config{Dir: options.Dir, Mode: packages.NeedName | packages.NeedFiles | packages.NeedModule}, patterns...)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	for _, root := range roots {
		if root.PkgPath == "command-line-arguments" {
			return nil, errors.New("kiln works on whole packages; name a directory, not files")
		}
		if root.Dir == "" {
			return nil, loadError(root)
		}
		dir, err := w.readDirectory(root.PkgPath, root.Dir)
		if err != nil {
			return nil, err
		}
		if dir.name == "" && len(dir.generated) == 0 {
			return nil, loadError(root)
		}
		dir.isCopy = isCopy(root.Module)
		w.roots = append(w.roots, dir)
	}
	return w, nil
}

// isCopy reports whether a module lies in the module cache or in a vendor folder, where it has no Dir.
func isCopy(m *packages.Module) bool {
	return m != nil && !m.Main && (m.Dir == "" || m.Replace == nil || m.Replace.Version != "")
}

func loadError(pkg *packages.Package) error {
	if len(pkg.Errors) == 0 {
		return fmt.Errorf("cannot load package %s", pkg.ID)
	}
	if first := pkg.Errors[0]; first.Pos != "" {
		return first
	}
	return errors.New(pkg.Errors[0].Msg)
}

// display returns a path for messages. A relative one is the same on every system.
func (w *workspace) display(path string) string {
	relative, err := filepath.Rel(w.options.Dir, path)
	if err != nil || w.options.AbsolutePaths || !filepath.IsLocal(relative) {
		return path
	}
	return filepath.ToSlash(relative)
}

// embedsAll reports whether a package is generated with -all, or will be once go generate gets to it.
func (w *workspace) embedsAll(d *directory) bool {
	return w.asksForAll(d) || slices.Contains(w.adopted, d.path) || bytes.Contains(d.generated[mainOutput], []byte(headerAdopted))
}

func (w *workspace) asksForAll(d *directory) bool {
	switch {
	case slices.ContainsFunc(w.roots, func(root *directory) bool { return root.dir == d.dir }):
		return w.options.All || d.directiveAll
	case d.hasDirective:
		return d.directiveAll
	}
	return bytes.Contains(d.generated[mainOutput], []byte(headerAll))
}

// load adds to known the packages at those paths that it lacks, and their dependencies.
func (w *workspace) load(known map[string]*packages.Package, mode packages.LoadMode, paths []string) error {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return known[path] != nil })
	if len(paths) == 0 {
		return nil
	}
	roots, err := packages.Load(&packages.Config{Dir: w.options.Dir, Mode: mode}, paths...)
	for pkg := range packages.Postorder(roots) {
		if known[pkg.ID] == nil {
			known[pkg.ID] = pkg
		}
	}
	return err
}

// importer finds the dependencies of a variant. Each question to the go command is slow, so the first covers all its imports.
type importer struct {
	*workspace
	variant variant
	imports []string
	// underTest is the package with its in-package tests, as external tests see it.
	underTest *types.Package
}

func (w *workspace) importer(v variant) *importer {
	imp := &importer{workspace: w, variant: v}
	for _, file := range v.files {
		for _, path := range importsOf(file) {
			if isImportPath(path) && !slices.Contains(imp.imports, path) {
				imp.imports = append(imp.imports, path)
			}
		}
	}
	return imp
}

func importsOf(file load.File) (paths []string) {
	syntax, _ := parser.ParseFile(token.NewFileSet(), file.Path, file.Text, parser.ImportsOnly) // the draft reports errors
	for _, spec := range syntax.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, path)
	}
	return paths
}

// isImportPath reports whether the go command takes path for one package, and not for a flag or a pattern.
func isImportPath(path string) bool {
	return module.CheckImportPath(path) == nil && !strings.Contains(path, "...") &&
		!slices.Contains([]string{"C", "all", "cmd", "std", "tool", "work"}, path)
}

func (imp *importer) find(known map[string]*packages.Package, mode packages.LoadMode, path string) (*packages.Package, error) {
	if known[path] == nil && isImportPath(path) {
		if err := imp.load(known, mode, append(slices.Clip(imp.imports), path)); err != nil {
			return nil, err
		}
	}
	switch pkg := known[path]; {
	case pkg == nil:
		return nil, fmt.Errorf("cannot load package %s", path)
	case pkg.Name == "":
		return nil, loadError(pkg)
	default:
		return pkg, nil
	}
}

// Name guesses for a package that is missing, so that a kernel that uses it gets to hear why.
func (imp *importer) Name(importPath string) string {
	if pkg, err := imp.find(imp.listed, listMode, importPath); err == nil {
		return pkg.Name
	}
	return load.AssumedName(importPath)
}

func (imp *importer) MissingDependency(path string) error {
	pkg, err := imp.find(imp.listed, listMode, path)
	if err != nil {
		return err
	}
	for dependency := range packages.Postorder([]*packages.Package{pkg}) {
		if dependency.Name == "" {
			return loadError(dependency)
		}
	}
	return nil
}

func (imp *importer) Files(path string) ([]load.File, error) {
	pkg, err := imp.find(imp.listed, listMode, path)
	if err != nil || pkg.Module == nil {
		return nil, err
	}
	dir, err := imp.readDirectory(path, pkg.Dir)
	if err != nil || !imp.embedsAll(dir) {
		return nil, err
	}
	return dir.shared(), nil
}

func (imp *importer) Stub(path string) (string, error) {
	pkg, err := imp.types(path)
	if err != nil {
		return "", err
	}
	return stub.Full(pkg), nil
}

func (imp *importer) types(path string) (*types.Package, error) {
	if path == imp.variant.dir.path && imp.variant.dir.tests != nil {
		return imp.typesUnderTest(path)
	}
	pkg, err := imp.find(imp.typed, typesMode, path)
	if err != nil {
		return nil, err
	}
	return pkg.Types, nil
}

func (imp *importer) typesUnderTest(path string) (*types.Package, error) {
	if imp.underTest != nil {
		return imp.underTest, nil
	}
	variants, err := packages.Load(&packages.Config{Dir: imp.options.Dir, Mode: typesMode | packages.NeedForTest, Tests: true}, path)
	for _, pkg := range variants {
		if pkg.PkgPath == path && pkg.ForTest == path {
			imp.underTest = pkg.Types
			return pkg.Types, nil
		}
	}
	if err != nil {
		return nil, err
	}
	pkg, err := imp.find(imp.typed, typesMode, path) // its tests are all for other platforms
	if err != nil {
		return nil, err
	}
	imp.underTest = pkg.Types
	return pkg.Types, nil
}
