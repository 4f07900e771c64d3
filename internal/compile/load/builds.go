package load

import (
	"fmt"
	"go/build/constraint"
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

// Builds yields the draft as one build after another sees it, and whether that one sets no tag of its own.
// It goes on while the checks made with them meet tags that call for more.
func (d *Draft) Builds(yield func(*Draft, bool) bool) {
	met, done := map[string]bool{}, map[string]bool{}
	for more := true; more; {
		more = false
		for _, b := range buildsOver(slices.Sorted(maps.Keys(met))) {
			if key := fmt.Sprint(b); !done[key] {
				done[key], more = true, true
				view := *d
				if view.build, view.tags = b, met; !yield(&view, b.Tags == nil) {
					return
				}
			}
		}
	}
}

// buildsOver returns those for the platforms of kiln that differ in some tags.
func buildsOver(tags []string) (builds []embedded.Build) {
	systems, architectures, sets := []string{usualBuild.OS}, []string{usualBuild.Arch}, [][]string{nil}
	free := 0
	for _, tag := range tags {
		switch {
		case embedded.IsOS(tag):
			systems = []string{"linux", "darwin", "windows"}
		case embedded.IsArch(tag):
			architectures = []string{"amd64", "arm64"}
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
	if !slices.ContainsFunc(x.offered, func(o offer) bool { return o.file.constraint != nil }) {
		return x
	}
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
	return view
}

// view returns x, which is of the package at path, as d's build has it. An excerpt has an origin.
func (d *Draft) view(path string, x *index, origin *Origin) *index {
	if x == nil {
		return nil
	}
	b, fixed := d.build, func(string) bool { return false }
	if origin != nil {
		b = b.Portable(origin.Assembly != nil)
		fixed = func(tag string) bool {
			return slices.Contains(b.Tags[len(d.build.Tags):], tag) || origin.Assembly != nil && embedded.IsArch(tag)
		}
	}
	view, _ := d.parsed.once(indexKey{path, fmt.Sprint(b)}, func() (*index, error) { return x.under(b, fixed), nil })
	return view
}
