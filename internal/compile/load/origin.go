package load

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"sync"

	"github.com/kiln/kiln/internal/embedded"
)

// An Excerpter is an Importer that can give the source of any package.
type Excerpter interface {
	// Origin returns nil for a package that is not to be excerpted.
	Origin(path string) (*Origin, error)
}

// Origin is a package that excerpts are made from.
type Origin struct {
	Name            string
	Files, Assembly []embedded.File // for all builds
	// SharedLoopVariables is set for a module that is written for a Go before 1.22.
	SharedLoopVariables bool
}

// excerpting provides a draft's packages, and the source of some that embed nothing.
type excerpting struct {
	provider
	draft *Draft
	paths map[string]bool
}

func (e *excerpting) source(path string) (*index, error) {
	if !e.paths[path] {
		return e.provider.source(path)
	}
	d := e.draft
	origin, err := d.importer.(Excerpter).Origin(path)
	if err != nil {
		return nil, err
	}
	x, err := d.parsed.once(indexKey{path, byExcerpt}, func() (*index, error) { return d.indexOrigin(path, origin) })
	return d.view(path, x, origin), err
}

// settle repeats a check with the source of more and more packages, until it wants no other.
func (d *Draft) settle(p provider, check func(provider) (*reach, error)) error {
	e := &excerpting{p, d, map[string]bool{}}
	for {
		r, err := check(p)
		excerpter, ok := d.importer.(Excerpter)
		if r == nil || !ok {
			return err
		}
		before := len(e.paths)
		for _, path := range slices.Sorted(maps.Keys(r.wanted)) {
			origin, err := excerpter.Origin(path)
			if err != nil {
				return err
			}
			if origin != nil {
				e.paths[path] = true
			}
		}
		if p = e; len(e.paths) == before {
			return err
		}
	}
}

func (d *Draft) indexOrigin(path string, origin *Origin) (*index, error) {
	x, err := d.parsed.newExcerptIndex(path)
	if err != nil {
		return nil, err
	}
	x.name = origin.Name
	shared := &excerpt{origin: origin}
	var files []*file
	for _, f := range origin.Files {
		constraint := embedded.Constraint(f.Name, f.Text)
		syntax, err := parse(d.parsed.fset, path+"/"+f.Name, f.Text, userMode)
		if err != nil && constraint == nil {
			return nil, err
		} else if err != nil || syntax.Name.Name != origin.Name || constraint != nil && constraint.String() == "ignore" {
			continue
		}
		for _, declared := range syntax.Decls {
			if fn, ok := declared.(*ast.FuncDecl); ok && !isReadable(path, receiverName(fn)) {
				fn.Body = nil
			}
		}
		files = append(files, &file{syntax: syntax, disk: &File{Name: f.Name, Text: f.Text}, constraint: constraint, excerpt: shared})
		x.addFile(files[len(files)-1], func(v *decl, _ *ast.ValueSpec) bool {
			return !token.IsExported(v.name.Name) || !canImport(d.path, path)
		})
	}
	shared.whole = sync.OnceValue(func() *wholePackage { return checkWhole(d.parsed.fset, files, origin.Assembly) })
	return x, nil
}
