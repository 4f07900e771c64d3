package load

import (
	"cmp"
	"go/ast"
	"go/token"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
)

// linked provides the packages of the running binary, for one type check.
type linked struct {
	packages []*embedded.Package // the kernel's comes first
	parsed   *parsed
	mirrors  map[string]*index
	excerpts []embedded.Excerpt // the first package's, or none
}

func (l *linked) find(path string) *embedded.Package {
	for _, p := range l.packages {
		if p.Path == path {
			return p
		}
	}
	return nil
}

func (l *linked) name(path string) (string, error) {
	if IsLibrary(path) {
		return lastElement(path), nil
	}
	source, err := l.source(path)
	if source != nil && source.name != "" {
		return source.name, nil
	}
	name := l.foreignName(path)
	if mirror := l.mirrors[path]; mirror != nil {
		name = cmp.Or(name, mirror.name)
	}
	return name, err
}

func (l *linked) foreignName(path string) (name string) {
	for _, p := range l.packages {
		name = cmp.Or(name, p.Uses(path).Name)
	}
	return name
}

func (l *linked) source(path string) (*index, error) {
	if p := l.find(path); p != nil {
		return l.parsed.once(indexKey{path: path}, func() (*index, error) { return l.indexEmbedded(p) })
	}
	if e := l.excerptOf(path); e != nil {
		return l.parsed.once(indexKey{path, byExcerpt}, func() (*index, error) { return l.indexExcerpt(e) })
	}
	if IsLibrary(path) {
		return l.parsed.library(path)
	}
	return nil, nil
}

func (l *linked) indexEmbedded(p *embedded.Package) (*index, error) {
	dir := ""
	if p != l.packages[0] {
		dir = p.Path + "/"
	}
	x := newIndex()
	err := p.EachFile(func(name string, text []byte) error {
		syntax, err := parse(l.parsed.fset, dir+name, text, userMode)
		if err == nil {
			x.addFile(&file{syntax: syntax}, func(d *decl, spec *ast.ValueSpec) bool { return embeddedVar(p, d, spec) })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return x, l.trapShadows(x, p, dir+"(other files)")
}

// embeddedVar drops a variable's initialiser. A mirror declares one that has no written type.
func embeddedVar(p *embedded.Package, d *decl, spec *ast.ValueSpec) bool {
	if _, ok := p.Variable(metadata.Var{Pkg: p.Path, Name: d.name.Name}); !ok {
		declareVar(d, &ast.BadExpr{From: d.name.Pos(), To: d.name.End()})
		d.trap = embedded.OutOfDate(p.Path, "the variable "+d.name.Name+" is new to kernels")
		return true
	}
	if spec.Type != nil {
		declareVar(d, spec.Type)
	}
	return spec.Type != nil
}

func (l *linked) mirror(path string) *index { return l.mirrors[path] }

func (l *linked) stubs(path string) ([]*index, error) {
	var stubs []*index
	for _, p := range l.packages {
		foreign := p.Uses(path)
		if foreign.Stub == "" {
			continue
		}
		x, err := l.parsed.once(indexKey{path: path, owner: p.Path}, func() (*index, error) {
			return l.parsed.stub(path, foreign.Name, foreign.Stub)
		})
		if err != nil {
			return nil, err
		}
		stubs = append(stubs, x)
	}
	if e := l.excerptOf(path); e != nil {
		x, err := l.parsed.once(indexKey{path, "(methods)"}, func() (*index, error) { return l.otherMethods(e) })
		return append(stubs, x), err
	}
	return stubs, nil
}

// blame takes any error as a sign of old generated code: the Go compiler has accepted this source, unless it is a text.
func (l *linked) blame(path string, pos token.Position, problem string) *embedded.Error {
	if l.find(path) == nil {
		path = l.packages[0].Path
	}
	if path == TextPath {
		return &embedded.Error{Pos: pos, Problem: problem}
	}
	err := embedded.OutOfDate(path, problem)
	err.Pos = pos
	return err
}
