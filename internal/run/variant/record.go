package variant

import (
	"errors"
	"fmt"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
)

// record notes the variant for kiln build, if the Finder is to.
func (s *search) record(m *Metadata, layouts []*fieldspec.Description) error {
	if s.Record == "" || s.Guessed || s.Source.Untrusted() { // no package could bundle a text
		return nil
	}
	program := bundle.Program()
	var arguments []string
	var declared map[string]string
	if embedded.TypeKey(s.Args, "main", program) != "" {
		var err error
		if arguments, declared, err = s.Compiler().TypeArguments(s.Source, s.Args, program); err != nil {
			return s.unrecordable(err)
		}
	}
	r := bundle.Record{
		Package: embedded.ImportPath(s.Source.Package.Path, program), Kernel: s.Source.Name, Program: program,
		Types: embedded.TypeKey(s.Args, "main", program), Arguments: arguments, Declared: declared,
		Const: s.Source.ConstTexts(s.Args, []byte(s.Const)), Mode: s.Mode.String(), Debug: s.Debug,
		Layouts: map[string]string{},
	}
	for _, place := range m.Footprint.Places {
		if place.Kind == footprint.Field && len(layouts) > 0 {
			r.Layouts[place.Name] = layouts[place.Class].String()
		}
	}
	if err := r.AppendTo(s.Record); err != nil {
		return fmt.Errorf("%s: %w", bundle.RecordVariable, err)
	}
	return nil
}

// unrecordable keeps a launch from going on as Go, for want of a compiler, where the recording would then lack it.
func (s *search) unrecordable(err error) error {
	if missing, ok := errors.AsType[*NoCodeError](err); ok && s.Record != "" && !s.AsGo {
		return fmt.Errorf("%s needs the compiler, and %w", bundle.RecordVariable, missing.Cause)
	}
	return err
}
