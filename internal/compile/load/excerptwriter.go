package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// excerptNeeds collects the text of what kernels reach in one excerpted package.
type excerptNeeds struct {
	files map[string]*excerptFile
	// methods holds those of the reached types, by shadowName, and whether each is reached itself.
	methods map[string]bool
}

type excerptFile struct {
	*file
	imports map[string]bool // as they are written
	decls   map[token.Pos]string
}

func (n *Needs) addExcerpted(r *reach, d *decl) {
	path := r.owner[d].path
	e := n.excerpts[path]
	if e == nil {
		e = &excerptNeeds{map[string]*excerptFile{}, map[string]bool{}}
		n.excerpts[path] = e
	}
	if d.file.disk == nil { // a stand-in
		return
	}
	f := e.files[d.file.disk.Name]
	if f == nil {
		f = &excerptFile{d.file, map[string]bool{}, map[token.Pos]string{}}
		e.files[d.file.disk.Name] = f
	}
	spell := func(from, to token.Pos) string {
		tokens := r.fset.File(from)
		return string(d.file.disk.Text[tokens.Offset(from):tokens.Offset(to)])
	}
	at, text, parts := d.name.Pos(), "", d.parts
	switch d.token() {
	case token.FUNC:
		fn := d.syntax.(*ast.FuncDecl)
		if text = spell(fn.Pos(), fn.End()); !r.bodies[d] {
			text, parts = spell(fn.Pos(), fn.Type.End()), signatureOf(fn)
		}
		if fn.Recv != nil {
			e.methods[shadowName(d)] = true
		}
	case token.CONST:
		at, text = d.syntax.Pos(), spell(d.syntax.Pos(), d.syntax.End())
	case token.TYPE:
		text = "type " + spell(parts[0].Pos(), parts[0].End())
		for _, method := range r.owner[d].source.methods[d.name.Name] {
			name := shadowName(method)
			e.methods[name] = e.methods[name] || r.seen[method]
		}
	case token.VAR:
		v := r.object(d).(*types.Var)
		if text = "var " + d.name.Name; parts != nil {
			text += " " + spell(parts[0].Pos(), parts[0].End())
		}
		if value, constant := r.constants[v]; value != nil {
			text, parts = text+" = "+spell(value.Pos(), value.End()), append(slices.Clip(parts), value)
		} else if constant {
			text += " = " + zeroOf(v.Type(), spell(parts[0].Pos(), parts[0].End()))
		} else if parts == nil {
			text += " " + types.TypeString(v.Type(), func(pkg *types.Package) string {
				if pkg == v.Pkg() {
					return ""
				}
				f.imports[pkg.Name()+"_ "+strconv.Quote(pkg.Path())] = true
				return pkg.Name() + "_"
			})
		}
	}
	if len(text) > len(f.decls[at]) { // another kernel may need the body
		f.decls[at] = text
	}
	for _, part := range parts {
		for node := range ast.Preorder(part) {
			if name, ok := node.(*ast.Ident); ok {
				if imported, ok := r.info.Uses[name].(*types.PkgName); ok {
					f.imports[name.Name+" "+strconv.Quote(imported.Imported().Path())] = true
				}
			}
		}
	}
}

// zeroOf spells the zero of a sealed type. It returns "" for a string, which go:embed may fill.
func zeroOf(t types.Type, spelled string) string {
	switch basic, ok := t.Underlying().(*types.Basic); {
	case !ok:
		return spelled + "{}"
	case basic.Info()&types.IsBoolean != 0:
		return "0 != 0"
	case basic.Info()&types.IsNumeric != 0:
		return "0"
	}
	return ""
}

// Excerpts returns those that kernels need, for all builds, sorted by path.
func (n *Needs) Excerpts() (excerpts []embedded.Excerpt) {
	for _, path := range slices.Sorted(maps.Keys(n.excerpts)) {
		needs, e := n.excerpts[path], embedded.Excerpt{Path: path}
		for _, name := range slices.Sorted(maps.Keys(needs.files)) {
			e.Files = append(e.Files, embedded.File{Name: name, Text: needs.files[name].text()})
		}
		e.Methods = slices.DeleteFunc(slices.Sorted(maps.Keys(needs.methods)), func(name string) bool { return needs.methods[name] })
		excerpts = append(excerpts, e)
	}
	return excerpts
}

// HasExcerpts reports whether Excerpts has any.
func (n *Needs) HasExcerpts() bool { return len(n.excerpts) > 0 }

func (f *excerptFile) text() []byte {
	var lines []string
	for _, group := range f.syntax.Comments {
		text := strings.ToLower(group.Text())
		if group.End() < f.syntax.Package && (strings.Contains(text, "copyright") || strings.Contains(text, "licen")) {
			for line := range strings.Lines(group.Text()) {
				lines = append(lines, strings.TrimSpace("// "+line))
			}
			lines = append(lines, "")
		}
	}
	if f.constraint != nil {
		lines = append(lines, "//go:build "+f.constraint.String(), "")
	}
	lines = append(lines, "package "+f.syntax.Name.Name)
	for _, spec := range f.syntax.Imports {
		if spec.Name != nil && spec.Name.Name == "." {
			lines = append(lines, "import . "+strconv.Quote(importPath(spec)))
		}
	}
	for _, spec := range slices.Sorted(maps.Keys(f.imports)) {
		lines = append(lines, "import "+spec)
	}
	for _, at := range slices.Sorted(maps.Keys(f.decls)) {
		lines = append(lines, "", f.decls[at])
	}
	return []byte("\n" + strings.ReplaceAll(strings.Join(lines, "\n"), "\r\n", "\n") + "\n")
}
