package load

import (
	_ "embed"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"sync"

	// Kernels may start to use math without a new go generate, so the stand-ins are always linked.
	"github.com/kiln/kiln/internal/embedded"
	_ "github.com/kiln/kiln/internal/kernelstd/bits"
	_ "github.com/kiln/kiln/internal/kernelstd/math"
	"github.com/kiln/kiln/internal/kernelstd/registry"
)

// kilnDeclarations is the part of package kiln that kernels can use. The rest is a foreign package like any other.
//
//go:embed kiln.go.txt
var kilnDeclarations string

// parsed holds the syntax that the kernels of one package share. It is safe for concurrent use.
type parsed struct {
	mu      sync.Mutex
	fset    *token.FileSet
	indexes map[indexKey]*index
}

// indexKey names the source of the package at path, or the stub that owner has for it.
type indexKey struct{ path, owner string }

// parsedPackages holds a *parsed for each *embedded.Package, of which a program has a fixed number.
var parsedPackages sync.Map

func newParsed() *parsed {
	return &parsed{fset: token.NewFileSet(), indexes: map[indexKey]*index{}}
}

func (p *parsed) once(key indexKey, build func() (*index, error)) (*index, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if x, ok := p.indexes[key]; ok {
		return x, nil
	}
	x, err := build()
	if err == nil {
		p.indexes[key] = x
	}
	return x, err
}

// IsLibrary reports whether kiln itself supplies the package's source.
func IsLibrary(path string) bool {
	_, ok := registry.Lookup(path)
	return ok || path == embedded.KilnPath
}

func (p *parsed) library(path string) (*index, error) {
	return p.once(indexKey{path: path}, func() (*index, error) {
		if path == embedded.KilnPath {
			return p.declarations(path+"/kiln.go", kilnDeclarations, intrinsicFile)
		}
		dir, _ := registry.Lookup(path)
		x := newIndex()
		err := embedded.EachFile(dir, func(name string, text []byte) error {
			syntax, err := parse(p.fset, path+"/"+name, text, 0)
			if err != nil {
				return err
			}
			f := &file{syntax: syntax}
			if path == embedded.MachinePath {
				dropBodies(f)
			}
			x.addFile(f, withInitialiser)
			return nil
		})
		return x, err
	})
}

// dropBodies leaves the intrinsics' signatures. Their bodies call the real math, which the stand-in replaces.
func dropBodies(f *file) {
	f.kind = intrinsicFile
	for _, syntax := range f.syntax.Decls {
		if fn, ok := syntax.(*ast.FuncDecl); ok {
			fn.Body = nil
		}
	}
}

// declarations indexes a file whose functions have no bodies.
func (p *parsed) declarations(name, text string, kind fileKind) (*index, error) {
	syntax, err := parse(p.fset, name, []byte(text), 0)
	if err != nil {
		return nil, err
	}
	x := newIndex()
	x.addFile(&file{syntax: syntax, kind: kind}, withInitialiser)
	return x, nil
}

// userMode keeps comments, as users' files hold directives.
const userMode = parser.ParseComments

func lastElement(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
