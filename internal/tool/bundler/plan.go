package bundler

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/tool/gen"
)

// plan is what a package's bundle is to hold.
type plan struct {
	pkg      *gen.Package
	variants []*variant
	lines    map[string]bool // of variantsFile
	// keptLines tells whether that file has these lines already.
	keptLines bool
	checked   map[string][]gen.Checked // by kernel and type arguments
}

// variant is a bundle.Variant whose metadata and codes are yet to be made.
type variant struct {
	bundle.Variant
	instance *load.Instance
	mode     metadata.Mode
	consts   map[string][]byte
	// layouts holds the wanted ones by their labels. The label of dense fields is empty.
	layouts     map[string]wantedLayouts
	needsSketch bool
}

type wantedLayouts struct {
	byPlace map[string]*fieldspec.Description
	origin  string // of the record, if one asked for them
}

// label leaves out dense fields, and the gradients and duals of fields, whose layouts follow from theirs.
// A summary does not tell all layouts apart, so each has the start of a digest too.
func (w wantedLayouts) label() string {
	var parts []string
	for _, place := range slices.Sorted(maps.Keys(w.byPlace)) {
		if d := w.byPlace[place]; d != nil && !strings.HasSuffix(place, "()") {
			parts = append(parts, fmt.Sprintf("%s: %s #%.4x", place, d.Summary(), sha256.Sum256([]byte(d.String()))))
		}
	}
	return strings.Join(parts, "; ")
}

func newPlan(pkg *gen.Package, fresh []bundle.Record, note func(string)) (*plan, error) {
	p := &plan{pkg: pkg, lines: map[string]bool{}, checked: map[string][]gen.Checked{}, keptLines: true}
	text, err := read(p.path(variantsFile))
	if err != nil {
		return nil, err
	}
	kept, err := bundle.ParseRecords(pkg.Display(p.path(variantsFile)), text)
	if err != nil {
		return nil, err
	}
	var errs []error
	implied := map[string]bool{}
	for _, k := range pkg.Kernels() {
		if r := (bundle.Record{Package: pkg.Path, Kernel: k.Name}); !k.Open {
			implied[r.Line()] = true
			errs = append(errs, p.add(pkg, r))
		}
	}
	for i, r := range slices.Concat(kept, fresh) {
		r.Program = ""
		if implied[r.Line()] || p.lines[r.Line()] {
			continue
		}
		isKept := i < len(kept)
		owner, err := pkg.Import(r.Package)
		if err == nil && !slices.ContainsFunc(owner.Kernels(), func(k gen.Kernel) bool { return k.Name == r.Kernel }) {
			if isKept { // a fresh one is that of a test's kernel
				errs = append(errs, fmt.Errorf("%s: there is no kernel %s.%s any more; give the line its new name, or delete it", r.Origin, r.Package, r.Kernel))
			}
			continue
		}
		if err == nil {
			err = p.add(owner, r)
		}
		p.lines[r.Line()], p.keptLines = true, p.keptLines && isKept
		errs = append(errs, blame(r.Origin, r.Kernel, err))
	}
	for _, k := range pkg.Kernels() {
		if !slices.ContainsFunc(p.variants, func(v *variant) bool { return v.Kernel == pkg.Path+"."+k.Name }) && k.Open {
			note(fmt.Sprintf("%s.%s is left out: its type arguments or const= values have to be recorded; see kiln build -help", pkg.Path, k.Name))
		}
	}
	slices.SortFunc(p.variants, func(a, b *variant) int {
		return cmp.Or(strings.Compare(a.Label, b.Label), slices.Compare(a.Assumes.Digest[:], b.Assumes.Digest[:]))
	})
	return p, errors.Join(errs...)
}

// blame points at the record that asked for a variant that cannot be made, if one did.
func blame(origin, kernel string, err error) error {
	if err == nil || origin == "" {
		return err
	}
	return fmt.Errorf("%s: cannot build this variant of %s: %w; delete the line, and record again", origin, kernel, err)
}

// add plans the variant of a kernel of owner that a record describes, and those that must come with it.
func (p *plan) add(owner *gen.Package, r bundle.Record) error {
	key := fmt.Sprintf("%q", []any{r.Package, r.Kernel, r.Arguments, r.Declared})
	if p.checked[key] == nil {
		var err error
		if p.checked[key], err = owner.Ahead(r.Kernel, load.TypeArguments{List: r.Arguments, Declared: r.Declared}); err != nil {
			return err
		}
	}
	for _, c := range p.checked[key] {
		if err := p.addBuild(c, r); err != nil {
			return err
		}
	}
	return nil
}

// addBuild is add for one build. Those that assume the same share their variants.
func (p *plan) addBuild(c gen.Checked, r bundle.Record) error {
	constKey, consts, err := c.Instance.ConstKey(r.Const)
	if err != nil {
		return err
	}
	recorded, err := metadata.ParseMode(r.Mode)
	if err != nil {
		return err
	}
	layouts := wantedLayouts{map[string]*fieldspec.Description{}, r.Origin}
	for _, place := range slices.Sorted(maps.Keys(r.Layouts)) {
		if layouts.byPlace[place], err = fieldspec.Parse(r.Layouts[place]); err != nil {
			return err
		}
	}
	strict := !c.Instance.Options.FastMath && !c.Instance.Options.Unchecked
	for _, mode := range recorded.Needs() {
		name := bundle.Name{Kernel: r.Package + "." + r.Kernel, Types: r.Types, Const: string(constKey), Mode: mode.String(), Debug: r.Debug && !strict}
		i := slices.IndexFunc(p.variants, func(v *variant) bool { return v.Name == name && v.Assumes.Digest == c.Assumes.Digest })
		if i < 0 {
			i, p.variants = len(p.variants), append(p.variants, &variant{
				Variant:  bundle.Variant{Name: name, Label: describe(name, c.Instance, r.Const), Strict: strict, Assumes: *c.Assumes},
				instance: c.Instance, mode: mode, consts: consts, layouts: map[string]wantedLayouts{},
			})
		}
		p.variants[i].layouts[layouts.label()] = layouts
	}
	return nil
}

// describe returns a label such as "example.com/img.blur[float32] radius=3 forward".
func describe(name bundle.Name, in *load.Instance, constTexts []string) string {
	words := []string{name.Kernel}
	if name.Types != "" {
		words[0] += "[" + name.Types + "]"
	}
	for i, value := range constTexts {
		if strings.Contains(value, " ") {
			value = "{" + value + "}"
		}
		words = append(words, in.ConstName(i)+"="+value)
	}
	if name.Mode != "" {
		words = append(words, name.Mode)
	}
	if name.Debug {
		words = append(words, "debug")
	}
	return strings.Join(words, " ")
}
