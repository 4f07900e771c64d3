package gen

import (
	"bytes"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
)

// formatVersion is the version of the generated code. See package kilnimpl.
const formatVersion = 1

// output is one generated file.
type output struct {
	variant    variant
	draft      *load.Draft
	importer   *importer
	needs      *load.Needs
	launchers  []launcher
	promotions []load.Promotion
	lean       bool
	parts      []*output
	// A part has a constraint, and a suffix for its names.
	constraint, suffix string
	// excerptsUnder is the constraint of all the kernels that need excerpts, if they have one.
	excerptsUnder string

	body    bytes.Buffer
	imports map[string]imported // by path
	taken   map[string]bool     // names that the file declares, and type parameters, which would hide them
	// literals has, for each variable with function literals that kernels can call, the one that lists them.
	literals map[string]string
	// guardImports lists the builtins under whose names the file imports a package.
	guardImports []string
	// wideConstants compares each foreign integer of over 64 bits, which no value can pass, with what it is now.
	wideConstants []string
}

// imported is a package's own name, and the one that it has in the generated file.
type imported struct{ name, as string }

func newOutput(v variant, draft *load.Draft, imp *importer) *output {
	return &output{variant: v, draft: draft, importer: imp, needs: load.NewNeeds(), imports: map[string]imported{}, taken: map[string]bool{}}
}

// declare returns a package-level name that is free.
func (o *output) declare(name string) string {
	for {
		if _, declared := o.draft.Declared(name); !declared && !o.taken[name] && types.Universe.Lookup(name) == nil {
			o.taken[name] = true
			return name
		}
		name += "_"
	}
}

// private declares a name that does not clash with the package's other generated file.
func (o *output) private(name string) string {
	if o.suffix != "" {
		name += "_with_" + o.suffix
	}
	if isTest(o.variant.output) {
		return o.declare("kilnTest" + name)
	}
	return o.declare("kiln" + name)
}

// use imports a package, and returns its name in this file.
func (o *output) use(importPath, name string) string {
	if _, ok := o.imports[importPath]; !ok {
		o.imports[importPath] = imported{name, o.declare(name)}
	}
	return o.imports[importPath].as
}

func (o *output) kilnimpl() string {
	if o.lean {
		return o.use(embedded.KilnPath+"/kilnimpl/lean", "lean")
	}
	return o.use(embedded.KilnPath+"/kilnimpl", "kilnimpl")
}

// isLean reports whether the file does without the compiler and the GPUs' drivers.
func (o *output) isLean() bool {
	dir := o.variant.dir
	return o.variant.output == mainOutput && (o.launchers == nil || o.hasBundle()) && !dir.lacksSketches && !dir.wantsGPU()
}

func (o *output) line(parts ...string) {
	for _, part := range parts {
		o.body.WriteString(part)
	}
	o.body.WriteByte('\n')
}

// hasBundle reports whether the file embeds its package's bundle.
func (o *output) hasBundle() bool { return o.variant.dir.hasBundle && o.variant.output == mainOutput }

// render adds the file of that name and its parts to files, unless there is nothing to generate.
func (o *output) render(name string, files map[string][]byte) (err error) {
	if o.launchers == nil && !o.variant.all && !o.hasBundle() {
		return nil
	}
	if o.variant.all && len(o.needs.Files) == 0 {
		return fmt.Errorf("package %s has no file that can be embedded; put its code in files without cgo", o.variant.path)
	}
	o.launchers = slices.SortedStableFunc(slices.Values(o.launchers), func(a, b launcher) int { return strings.Compare(a.Name, b.Name) })
	for _, l := range o.launchers {
		o.taken[l.Name+load.LauncherSuffix] = true
		for _, name := range l.typeParamNames() {
			o.taken[name.Name] = true
		}
	}
	o.lean = o.isLean()
	o.parts = o.splitOff()
	packageVar, describer := o.private("Package"), o.private("Describer")
	for _, part := range o.parts {
		part.lean, part.taken = o.lean, maps.Clone(o.taken)
		if err := part.writePart(packageVar, describer, o); err != nil {
			return err
		}
		if files[part.partName(name)], err = part.text(); err != nil {
			return err
		}
	}
	o.writeLaunchers(packageVar)
	if err := o.writeDescription(packageVar, describer); err != nil {
		return err
	}
	files[name], err = o.text()
	return err
}

// text puts the header and the imports before the body.
func (o *output) text() ([]byte, error) {
	var text bytes.Buffer
	first := header
	if o.variant.all {
		if first = headerAdopted; o.importer.asksForAll(o.variant.dir) {
			first = headerAll
		}
	}
	fmt.Fprintf(&text, "%s\n// If this file does not compile, it is out of date: run go generate.\n\n", first)
	if o.constraint != "" {
		fmt.Fprintf(&text, "//go:build %s\n\n", o.constraint)
	}
	fmt.Fprintf(&text, "package %s\n\nimport (\n", o.variant.name)
	for _, standard := range []bool{true, false} {
		for _, importPath := range slices.Sorted(maps.Keys(o.imports)) {
			if root, _, _ := strings.Cut(importPath, "/"); strings.Contains(root, ".") == standard {
				continue
			}
			if pkg := o.imports[importPath]; pkg.as != pkg.name || pkg.as != path.Base(importPath) {
				text.WriteString(pkg.as + " ")
			}
			text.WriteString(strconv.Quote(importPath) + "\n")
		}
		text.WriteString("\n")
	}
	if o.guardImports != nil {
		text.WriteString("// A new declaration of one of these builtins needs go generate.\n")
	}
	for _, name := range o.guardImports {
		text.WriteString(name + ` "embed"` + "\n")
	}
	text.WriteString(")\n\n")
	text.Write(o.body.Bytes())
	formatted, err := format.Source(text.Bytes())
	if err != nil {
		return nil, fmt.Errorf("internal error in kiln gen: its output for %s is not Go: %w", o.variant.path, err)
	}
	return formatted, nil
}
