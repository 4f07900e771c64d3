package kernelstd_test

import (
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/kiln/kiln/internal/kernelstd/bits"
	_ "github.com/kiln/kiln/internal/kernelstd/math"
	"github.com/kiln/kiln/internal/kernelstd/registry"
	_ "github.com/kiln/kiln/vec"
)

const module = "github.com/kiln/kiln/"

// directories maps each registered import path to its directory.
var directories = map[string]string{
	"math":                                "math",
	"math/bits":                           "bits",
	module + "internal/kernelstd/approx":  "approx",
	module + "internal/kernelstd/machine": "machine",
	module + "internal/kernelstd/slope":   "slope",
	module + "num":                        "../../num",
	module + "vec":                        "../../vec",
}

// parse returns the registered files of a package, sorted by name.
func parse(t *testing.T, fset *token.FileSet, path string) (files []*ast.File) {
	t.Helper()
	source, ok := registry.Lookup(path)
	if !ok {
		t.Fatalf("%s is not registered", path)
	}
	entries, err := fs.ReadDir(source, ".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		text, err := fs.ReadFile(source, entry.Name())
		if err != nil {
			t.Fatal(err)
		}
		file, err := parser.ParseFile(fset, entry.Name(), text, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

func TestEveryFileIsRegistered(t *testing.T) {
	for path, dir := range directories {
		names, err := filepath.Glob(filepath.Join(dir, "*.go"))
		if err != nil {
			t.Fatal(err)
		}
		var got, want []string
		for _, name := range names {
			if name = filepath.Base(name); name != "source.go" && !strings.HasSuffix(name, "_test.go") {
				want = append(want, name)
			}
		}
		fset := token.NewFileSet()
		for _, file := range parse(t, fset, path) {
			got = append(got, fset.File(file.Pos()).Name())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s/source.go embeds %v, want %v", dir, got, want)
		}
	}
	if _, ok := registry.Lookup("fmt"); ok {
		t.Error("fmt is registered")
	}
}

// Kernels read package variables through generated code, which these packages do not have.
func TestNoPackageVariables(t *testing.T) {
	for path := range directories {
		fset := token.NewFileSet()
		for _, file := range parse(t, fset, path) {
			for _, decl := range file.Decls {
				if d, ok := decl.(*ast.GenDecl); ok && d.Tok == token.VAR {
					t.Errorf("%s: %v declares a variable", path, fset.Position(d.Pos()))
				}
			}
		}
	}
}

// checker type-checks this module's packages from the registry, and the standard library from GOROOT.
type checker struct {
	t        *testing.T
	fset     *token.FileSet
	standard types.Importer
}

func (c checker) Import(path string) (*types.Package, error) {
	if strings.HasPrefix(path, module) {
		return c.registered(path)
	}
	return c.standard.Import(path)
}

func (c checker) registered(path string) (*types.Package, error) {
	config := types.Config{Importer: c}
	return config.Check(path, c.fset, parse(c.t, c.fset, path), nil)
}

func TestStandInsHaveGosAPI(t *testing.T) {
	fset := token.NewFileSet()
	c := checker{t, fset, importer.ForCompiler(fset, "source", nil)}
	for _, path := range []string{"math", "math/bits"} {
		ours, err := c.registered(path)
		if err != nil {
			t.Fatal(err)
		}
		gos, err := c.standard.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range append(gos.Scope().Names(), ours.Scope().Names()...) {
			if !token.IsExported(name) {
				continue
			}
			got, want := ours.Scope().Lookup(name), gos.Scope().Lookup(name)
			if got == nil || want == nil || !types.Identical(got.Type(), want.Type()) {
				t.Errorf("%s.%s is %v, want %v", path, name, got, want)
				continue
			}
			if k, ok := want.(*types.Const); ok && !constant.Compare(got.(*types.Const).Val(), token.EQL, k.Val()) {
				t.Errorf("%s.%s is %s, want %s", path, name, got.(*types.Const).Val().ExactString(), k.Val().ExactString())
			}
		}
	}
}
