package engine

import (
	"fmt"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/layout"
	"github.com/kiln/kiln/internal/reach"
	"github.com/kiln/kiln/internal/source"
)

// record notes a variant for kiln build, if the Program is to.
func (b *builder) record(o *Outline, layouts []*layout.Description) error {
	if b.config.Record == "" || b.instance.source.Untrusted() { // no package could bundle a text
		return nil
	}
	in, program := b.instance, bundle.Program()
	importPath := func(path string) string {
		if path == "main" {
			return program
		}
		return path
	}
	args, err := in.source.TypeArguments(in.args, importPath)
	if err != nil {
		return err
	}
	r := bundle.Record{
		Package: importPath(in.source.Package.Path), Kernel: in.source.Name, Program: program,
		Types: source.TypeKey(in.args, "main", program), Arguments: args.List, Declared: args.Declared,
		Const: in.source.ConstTexts(in.args, []byte(b.constKey)), Mode: b.mode.recorded(), Debug: b.config.Debug,
		Layouts: map[string]string{},
	}
	for _, place := range o.Reach.Places {
		if place.Kind == reach.Field && len(layouts) > 0 && layouts[place.Class] != nil {
			r.Layouts[place.Name] = layouts[place.Class].String()
		}
	}
	if err := r.AppendTo(b.config.Record); err != nil {
		return fmt.Errorf("%s: %w", bundle.RecordVariable, err)
	}
	return nil
}
