package load

import (
	"fmt"
	"go/build/constraint"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// What kiln gen writes must serve every build, and be the same on every machine. So it checks
// a kernel once for each way of setting the build tags that the kernel's names depend on.

// usualBuild is the one that a Draft stands for, until Builds gives others.
var usualBuild = embedded.Build{OS: "linux", Arch: "amd64", Minor: 26}

// maxTags is how many tags are tried in all combinations. Further ones are tried one at a time.
const maxTags = 4

// gccgoTags never hold, as only another compiler knows them.
var gccgoTags = strings.Fields("gccgo alpha m68k nios2 sh shbe")

// Builds yields the draft as one build after another sees it.
// It goes on while the checks made with them meet tags that call for more.
func (d *Draft) Builds(yield func(*Draft) bool) {
	met, done := map[string]bool{}, map[string]bool{}
	for more := true; more; {
		more = false
		for _, b := range buildsOver(slices.Sorted(maps.Keys(met))) {
			if key := fmt.Sprint(b); !done[key] {
				done[key], more = true, true
				view := *d
				if view.build, view.tags = b, met; !yield(&view) {
					return
				}
			}
		}
	}
}

// The last of each stands for the platforms where kernels only run as Go.
func usualSystems() []string       { return []string{"linux", "darwin", "windows", "freebsd"} }
func usualArchitectures() []string { return []string{"amd64", "arm64", "riscv64"} }

// buildsOver returns those that differ in some tags.
func buildsOver(tags []string) (builds []embedded.Build) {
	systems, architectures, sets := []string{usualBuild.OS}, []string{usualBuild.Arch}, [][]string{nil}
	with := func(list []string, more ...string) []string {
		return append(list, slices.DeleteFunc(more, func(name string) bool { return name == "unix" || slices.Contains(list, name) })...)
	}
	free := 0
	for _, tag := range tags {
		switch {
		case embedded.IsOS(tag):
			systems = with(with(systems, usualSystems()...), tag)
		case embedded.IsArch(tag):
			architectures = with(with(architectures, usualArchitectures()...), tag)
		case usualBuild.Has(tag) || slices.Contains(gccgoTags, tag):
		case free < maxTags:
			free++
			for _, set := range sets {
				sets = append(sets, append(slices.Clip(set), tag))
			}
		default:
			sets = append(sets, []string{tag})
		}
	}
	for _, set := range sets {
		for _, system := range systems {
			for _, arch := range architectures {
				builds = append(builds, embedded.Build{OS: system, Arch: arch, Minor: usualBuild.Minor, Tags: set})
			}
		}
	}
	return builds
}

// CanHold reports whether any build that kiln runs in meets a constraint.
func CanHold(c constraint.Expr) bool {
	return c == nil || slices.ContainsFunc(buildsOver(tagsOf(c)), func(b embedded.Build) bool { return b.Meets(c) })
}

func tagsOf(c constraint.Expr) (tags []string) {
	c.Eval(func(tag string) bool { // which visits them all
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
		return false
	})
	return tags
}

// under returns the index of those of x's files that a build includes. It leaves the fixed tags out of the result's.
func (x *index) under(b embedded.Build, fixed func(tag string) bool) *index {
	view := newIndex()
	view.name, view.tags = x.name, map[string][]string{}
	for _, o := range x.offered {
		if b.Meets(o.file.constraint) {
			view.add(o.receiver, o.decl)
		}
		if o.file.constraint != nil {
			// A type depends on the tags of its methods.
			name, _, _ := strings.Cut(qualify(o.receiver, o.name.Name), ".")
			view.tags[name] = append(view.tags[name], slices.DeleteFunc(tagsOf(o.file.constraint), fixed)...)
		}
	}
	// Generated code guards a predeclared name in all builds or in none.
	for _, o := range x.offered {
		if name := o.name.Name; o.receiver == "" && o.file.excerpt == nil && types.Universe.Lookup(name) != nil && view.lookup(name) == nil {
			trap := *o.decl
			trap.trap = &embedded.Error{Problem: name + " is declared in " + o.file.disk.Name + ", so only some builds see that one", Advice: "rename it there"}
			view.add("", &trap)
		}
	}
	return view
}

// meet notes the tags of a constraint, for Builds.
func (d *Draft) meet(c constraint.Expr, fixed func(tag string) bool) {
	if c != nil && d.tags != nil {
		for _, tag := range slices.DeleteFunc(tagsOf(c), fixed) {
			d.tags[tag] = true
		}
	}
}

// Constraint returns that of the file's name and its build lines, or "".
func (f *File) Constraint() string { return spell(embedded.Constraint(f.Name, f.Text)) }

func spell(c constraint.Expr) string {
	if c == nil {
		return ""
	}
	return c.String()
}

// condition returns what all the reached files that are embedded ask of a build, with one more constraint.
func (r *reach) condition(more string) string {
	all, _ := constraint.Parse("//go:build " + more) // nil for none
	seen := map[string]bool{"": true, more: true}
	for _, d := range r.decls {
		if c := d.file.constraint; d.file.excerpt == nil && !seen[spell(c)] {
			if seen[spell(c)] = true; all != nil {
				c = &constraint.AndExpr{X: all, Y: c}
			}
			all = c
		}
	}
	return spell(all)
}

// forSystems returns nil unless c names an operating system. Other tags may differ between an excerpt and the binary.
func forSystems(c constraint.Expr) constraint.Expr {
	if c != nil && slices.ContainsFunc(tagsOf(c), embedded.IsOS) {
		return c
	}
	return nil
}

// own returns the draft's declarations in its build.
func (d *Draft) own() *index { return d.view(d.path, d.index, nil) }

// Build returns the one that the draft stands for.
func (d *Draft) Build() embedded.Build { return d.build }

// Includes reports whether a kernel is in the draft's build.
func (d *Draft) Includes(kernel DraftKernel) bool {
	c := embedded.Constraint(kernel.File.Name, kernel.File.Text)
	d.meet(c, never)
	return d.build.Meets(c)
}

// view returns x, which is of the package at path, as d's build has it. An excerpt has an origin.
func (d *Draft) view(path string, x *index, origin *Origin) *index {
	if x == nil || !x.constrained {
		return x
	}
	b, fixed := d.buildOf(origin)
	view, _ := d.parsed.once(indexKey{path, fmt.Sprint(b)}, func() (*index, error) { return x.under(b, fixed), nil })
	return view
}

// buildOf returns the build for a package, and tells which tags are not worth varying there.
func (d *Draft) buildOf(origin *Origin) (embedded.Build, func(tag string) bool) {
	b, fixed := d.build, never
	if origin != nil {
		b = b.Portable(origin.Assembly != nil)
		fixed = func(tag string) bool {
			return slices.Contains(b.Tags[len(d.build.Tags):], tag) ||
				embedded.IsArch(tag) && (origin.Assembly != nil || !slices.Contains(usualArchitectures(), tag)) ||
				embedded.IsOS(tag) && tag != "unix" && !slices.Contains(usualSystems(), tag)
		}
	}
	return b, fixed
}

func never(string) bool { return false }
