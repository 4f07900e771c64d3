package lean

import (
	"runtime"
	"slices"

	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/run/audit"
)

// Excerpt is a copy of the declarations that kernels reach in a package which embeds nothing.
type Excerpt struct {
	Path string
	// Fingerprint covers the source that it was made from, and Versions lists those of the package that are known to have the same.
	Fingerprint string
	Versions    []string
	// Assembly is set if the package has any, and so Files are those for another architecture.
	Assembly bool
	// Methods lists those of its types that it leaves out, as "T.m" or "G[_].m".
	Methods []string
	Files   []File
}

// File is what an Excerpt has of one, with its build constraint.
type File struct{ Name, Text string }

// Place is a generated file, as the binary names it. It also brings the code for excerpts, which is then linked only with one.
type Place struct {
	name     string
	excerpts func(*Description) []embedded.Excerpt
}

// Here returns the Place of its caller.
func Here() Place {
	var callers [2]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, _ := frames.Next()
	if frame.Function == embedded.KilnPath+"/kilnimpl.Here" {
		frame, _ = frames.Next()
	}
	return Place{frame.File, (*Description).excerpts}
}

// excerpts picks the files for this binary's build, and tells which excerpts are stale.
func (d *Description) excerpts() (result []embedded.Excerpt) {
	claims := make([]audit.Claim, len(d.Excerpts))
	for i, e := range d.Excerpts {
		claims[i] = audit.Claim{Path: e.Path, Fingerprint: e.Fingerprint, Versions: e.Versions}
		for _, f := range e.Files {
			claims[i].Files = append(claims[i].Files, embedded.File{Name: f.Name, Text: []byte(f.Text)})
		}
	}
	for i, stale := range audit.Stale(claims, d.File.name) {
		e := d.Excerpts[i]
		files := slices.DeleteFunc(claims[i].Files, func(f embedded.File) bool {
			c := embedded.Constraint(f.Name, f.Text)
			return c != nil && !embedded.Running().Portable(e.Assembly).Meets(c)
		})
		result = append(result, embedded.Excerpt{Path: e.Path, Files: files, Methods: e.Methods, Stale: stale})
	}
	return result
}
