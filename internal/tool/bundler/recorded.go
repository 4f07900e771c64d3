package bundler

import (
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/tool/gen"
)

// Variant is a kernel after the front end, with the layouts of a launch.
type Variant struct {
	Label    string
	Instance *load.Instance
	*compile.Lowered
	Layouts []*fieldspec.Description // as in pass.Options
}

// Recorded returns the variants of one kernel that a recording or a variantsFile has.
func Recorded(pattern, kernel, path string) (variants []Variant, err error) {
	records, err := bundle.ReadRecords(path)
	if err != nil {
		return nil, err
	}
	packages, err := gen.Load([]string{pattern}, gen.Options{})
	if err != nil {
		return nil, err
	} else if len(packages) != 1 {
		return nil, fmt.Errorf("%s matches %d packages; name one", pattern, len(packages))
	}
	pkg, seen := packages[0], map[string]bool{}
	for _, r := range records {
		if r.Program = ""; r.Package != pkg.Path || r.Kernel != kernel || seen[r.Line()] {
			continue
		}
		v, err := lowerRecord(pkg, r)
		if err != nil {
			return nil, blame(r.Origin, kernel, err)
		}
		variants, seen[r.Line()] = append(variants, v), true
	}
	if variants == nil {
		return nil, fmt.Errorf("%s has no variant of %s.%s; record a run that launches it, with %s", path, pkg.Path, kernel, bundle.RecordVariable)
	}
	return variants, nil
}

func lowerRecord(pkg *gen.Package, r bundle.Record) (_ Variant, err error) {
	p := &plan{pkg: pkg, checked: map[string][]gen.Checked{}}
	if err := p.add(pkg, r); err != nil {
		return Variant{}, err
	}
	v := p.variants[slices.IndexFunc(p.variants, func(v *variant) bool { return v.Mode == r.Mode })]
	lowered := Variant{Label: v.Label, Instance: v.instance}
	if lowered.Lowered, err = compile.Lower(v.instance, frontend.Options{Debug: v.Debug, Const: v.consts}, v.mode); err != nil {
		return Variant{}, err
	}
	for _, only := range v.layouts {
		lowered.Layouts, err = byClass(&lowered.Footprint, only.byPlace)
	}
	return lowered, err
}
