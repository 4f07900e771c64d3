package gen

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/compile/load"
)

// A part is a generated file with a build constraint. It has what would not compile in every build: the
// launchers of the kernels under that constraint, and the names that only files under it declare or spell.
// It has the excerpts too, if only its kernels need any.

// partPrefix ends in a dot, as the go command takes nothing after one for a platform.
const partPrefix = "kiln_gen."

func isOutputName(name string) bool {
	return slices.Contains(outputNames, name) || strings.HasPrefix(name, partPrefix)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// splitOff returns the parts, each with what belongs to it.
func (o *output) splitOff() (parts []*output) {
	under := map[string]*output{}
	part := func(constraint string) *output {
		if under[constraint] == nil {
			under[constraint] = newOutput(o.variant, o.draft, o.importer)
		}
		return under[constraint]
	}
	for constraint, passes := range o.needs.Conditional {
		part(constraint).needs.Passes = passes
	}
	for _, l := range o.launchers {
		if constraint := l.File.Constraint(); constraint != "" {
			part(constraint).launchers = append(part(constraint).launchers, l)
		}
	}
	for _, p := range o.promotions {
		if p.Constraint != "" {
			part(p.Constraint).promotions = append(part(p.Constraint).promotions, p)
		}
	}
	for _, constraint := range slices.Sorted(maps.Keys(under)) {
		p := under[constraint]
		words := strings.NewReplacer("!", "not ", "||", "or").Replace(strings.ToLower(constraint))
		words = strings.Trim(notInNames.ReplaceAllString(words, "_"), "_")
		p.constraint, p.suffix = constraint, words[:min(len(words), 40)]
		// A name that ends in _test would make it a test's.
		for n := 2; strings.HasSuffix("_"+p.suffix, "_test") || slices.ContainsFunc(parts, func(q *output) bool { return q.suffix == p.suffix }); n++ {
			p.suffix += strconv.Itoa(n)
		}
		parts = append(parts, p)
	}
	return parts
}

// partName returns the name of a part's file, given that of the file that it belongs to.
func (o *output) partName(whole string) string {
	return partPrefix + o.suffix + strings.TrimPrefix(whole, "kiln_gen")
}

// writePart declares a method of the describer, by which the main file finds out whether the part is in the build.
func (o *output) writePart(packageVar, describer string, whole *output) error {
	o.writeLaunchers(packageVar)
	impl := o.kilnimpl()
	o.line("func (", describer, ") with_", o.suffix, "() ", impl, ".Description {\nreturn ", impl, ".Description{")
	if err := o.passes(); err != nil {
		return err
	}
	if whole.excerptsUnder == o.constraint {
		if err := o.excerptsField(whole.needs.Excerpts()); err != nil {
			return err
		}
	}
	o.line("}\n}")
	o.writeOwnGuards()
	return nil
}

// writePartTypes returns the elements of the field Parts. The interfaces have names, as go vet panics at a method of a literal one.
func (o *output) writePartTypes(describer string) (parts []string) {
	impl := o.kilnimpl()
	for _, p := range o.parts {
		method, name := "with_"+p.suffix, o.private("With_"+p.suffix)
		o.line("type ", name, " interface{ ", method, "() ", impl, ".Description }\n")
		parts = append(parts, impl+".Part("+describer+"{}, "+name+"."+method+")")
	}
	return parts
}

// shared returns the package's files as kernels of other packages see them. What generated code says of
// a file must not depend on the machine, so one for a platform can import only what all have alike.
func (d *directory) shared() []load.File {
	files := slices.Clone(d.files)
	for i, file := range files {
		for _, path := range importsOf(file) {
			root, _, _ := strings.Cut(path, "/")
			portable := !strings.Contains(root, ".") && root != "syscall" && !strings.HasPrefix(d.path+"/", root+"/") || load.IsLibrary(path)
			if !portable && files[i].Obstacle == "" && file.Constraint() != "" {
				files[i].Obstacle = "has a build constraint, and imports " + path
			}
		}
	}
	return files
}
