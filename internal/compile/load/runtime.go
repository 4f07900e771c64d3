package load

import (
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/embedded"
)

// Runtime type-checks all of some packages of kiln's own. The Instance has no Func.
func Runtime(packages ...*embedded.Package) (*Instance, error) {
	l := &linked{packages: packages, parsed: newParsed()}
	s := newSelection(l)
	for _, p := range packages {
		u := s.unit(p.Path)
		if s.err != nil {
			return nil, s.err
		}
		for _, d := range u.source.all {
			s.add(u, d)
		}
	}
	c, err := s.check(l.parsed.fset, l.blame)
	if err != nil {
		return nil, err
	}
	in := &Instance{Fset: c.fset, Info: c.info, Sizes: sizes, Decls: map[*types.Func]*ast.FuncDecl{}}
	for _, d := range s.queue {
		if fn, ok := d.syntax.(*ast.FuncDecl); ok {
			in.Decls[c.object(d).(*types.Func)] = fn
		}
		if err := c.errorIn(d, d.syntax); err != nil {
			return nil, err
		}
	}
	return in, nil
}
