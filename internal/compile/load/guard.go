package load

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// A file that is not embedded can change what a name means in one that is, by declaring a predeclared name or
// a method that hides a promoted one. Generated code stops compiling when such a file appears. A launch refuses
// what generated code does not guard in that way.

// DeclaredNames returns Guards.Declared.
func (d *Draft) DeclaredNames() []string {
	return slices.DeleteFunc(types.Universe.Names(), func(name string) bool { return d.index.lookup(name) == nil })
}

// NoteTests refuses kernels that would mean something else in the package's tests.
// A file that does not parse counts as far as it does.
func (d *Draft) NoteTests(tests []File) error {
	for i := range tests {
		test := &tests[i]
		var names []string
		for key, declared := range looseIndex(test).decls {
			receiver, _, isMethod := strings.Cut(key, ".")
			if isMethod && d.index.lookup(receiver) != nil || !isMethod && types.Universe.Lookup(key) != nil {
				names = append(names, shadowName(declared))
			}
		}
		slices.Sort(names)
		traps, err := d.parsed.shadows(test.Path, names)
		if err != nil {
			return err
		}
		for _, trap := range traps {
			trap.file.disk, trap.inTest = test, true
			trap.trap = &embedded.Error{
				Problem: trap.name.Name + " is declared in " + test.Name + ", so only tests see that one",
				Advice:  "rename it there, or move it out of the tests",
			}
			d.index.add(receiverName(trap.syntax.(*ast.FuncDecl)), trap)
		}
	}
	return nil
}

// Shadows lists what the files outside needs.Files declare, and whose absence could make a name
// mean something else: predeclared names as "min", and methods next to promoted ones as "T[_].m".
func (d *Draft) Shadows(needs *Needs) []string {
	isEmbedded := func(other *decl) bool { return other != nil && needs.Files[other.file.disk.Name] }
	promoting := map[string]bool{}
	for _, other := range d.index.all {
		if !isEmbedded(other) || other.token() != token.TYPE {
			continue
		}
		spec := other.parts[0].(*ast.TypeSpec)
		// A type that is defined as another has its embedded fields.
		name, _ := splitTypeName(spec.Type)
		if name != "_" && types.Universe.Lookup(name) == nil {
			promoting[other.name.Name] = true
		}
		for _, field := range structFields(other) {
			if field.Names == nil {
				name, _ := splitTypeName(field.Type)
				promoting[other.name.Name], promoting[name] = true, true
			}
		}
	}
	shadows := map[string]bool{}
	for key, other := range d.index.decls {
		receiver, _, isMethod := strings.Cut(key, ".")
		switch {
		case isEmbedded(other) || other.trap != nil:
		case !isMethod && types.Universe.Lookup(key) != nil, isMethod && promoting[receiver] && isEmbedded(d.index.lookup(receiver)):
			shadows[shadowName(other)] = true
		}
	}
	return slices.Sorted(maps.Keys(shadows))
}

// shadowName spells a declaration as "min", "T.m" or "G[_].m".
func shadowName(d *decl) string {
	fn, ok := d.syntax.(*ast.FuncDecl)
	if !ok || fn.Recv.NumFields() == 0 {
		return d.name.Name
	}
	receiver := receiverName(fn)
	if n := countTypeParams(fn); n > 0 {
		receiver += "[" + strings.Repeat("_,", n-1) + "_]"
	}
	return qualify(receiver, d.name.Name)
}

// shadows declares a function or method for each shadowName.
func (p *parsed) shadows(fileName string, names []string) ([]*decl, error) {
	text := "package shadows\n"
	for _, name := range names {
		if receiver, method, ok := strings.Cut(name, "."); ok {
			name = "(" + receiver + ") " + method
		}
		text += "func " + name + "()\n"
	}
	x, err := p.declarations(fileName, text, sourceFile)
	if err != nil {
		return nil, err
	}
	return x.all, nil
}

// trapShadows adds to x, the index of p's embedded files, a trap for each name that another file may declare.
func (l *linked) trapShadows(x *index, p *embedded.Package, fileName string) error {
	names := p.Shadows
	if p.Guards != nil {
		names = slices.Concat(names, p.Guards.Declared)
	}
	if len(names) == 0 {
		return nil
	}
	traps, err := l.parsed.shadows(fileName, names)
	for _, d := range traps {
		problem := " has moved, or is gone"
		if slices.Contains(p.Shadows, shadowName(d)) {
			problem = " is in a file that is new to kernels"
		}
		d.trap = embedded.OutOfDate(p.Path, d.name.Name+problem)
		x.add(receiverName(d.syntax.(*ast.FuncDecl)), d)
	}
	return err
}
