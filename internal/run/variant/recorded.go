package variant

import (
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
)

// Recorded is what sets a variant apart from the others of its kernel and type arguments.
type Recorded struct {
	Mode  metadata.Mode
	Const string // as in Spec
	// layouts goes by the names of places, since each compiler numbers classes in its own way.
	layouts map[string]*fieldspec.Description
}

// Recorded lists a kernel's variants in the bundles that are up to date, for whatever targets. own is as Spec.Bundle.
func (f *Finder) Recorded(source *embedded.Kernel, own *bundle.Embedded, args reflect.Type) (all []Recorded) {
	s := &search{f, &Spec{Source: source, Bundle: own, Args: args}, source.FullName()}
	if !s.usesBundles() {
		return nil
	}
	for v := range s.instances(func(*bundle.Name) bool { return true }) {
		if s.fits(v) {
			recorded, err := v.recorded()
			s.warnOfBundle(v.path, err)
			all = append(all, recorded...)
		}
	}
	return all
}

// recorded returns one for each set of layouts.
func (v bundled) recorded() (all []Recorded, err error) {
	mode, err := metadata.ParseMode(v.Mode)
	if err != nil {
		return nil, err
	}
	var k metadata.Kernel
	if err := k.Decode(v.Metadata); err != nil {
		return nil, err
	}
	for i, code := range v.Codes {
		if slices.ContainsFunc(v.Codes[:i], func(c bundle.Code) bool { return slices.Equal(c.Layouts, code.Layouts) }) {
			continue
		}
		r := Recorded{mode, v.Const, map[string]*fieldspec.Description{}}
		for _, place := range k.Footprint.Places {
			if place.Kind == footprint.Field && int(place.Class) < len(code.Layouts) {
				if r.layouts[place.Name], err = fieldspec.Parse(code.Layouts[place.Class]); err != nil {
					return nil, err
				}
			}
		}
		all = append(all, r)
	}
	return all, nil
}

// Layouts returns one for each class of m's fields, or none if all are dense.
func (r *Recorded) Layouts(m *Metadata) (layouts []*fieldspec.Description) {
	for _, place := range m.Footprint.Places {
		if d := r.layouts[place.Name]; d != nil && place.Kind == footprint.Field {
			if layouts == nil {
				layouts = make([]*fieldspec.Description, m.Footprint.Classes)
			}
			layouts[place.Class] = d
		}
	}
	return layouts
}
