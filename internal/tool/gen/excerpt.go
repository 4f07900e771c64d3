package gen

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kiln/kiln/internal/embedded"
)

// excerptsField writes the field Excerpts of the description.
func (o *output) excerptsField(excerpts []embedded.Excerpt) error {
	if excerpts == nil {
		return nil
	}
	impl := o.kilnimpl()
	o.line("File: ", impl, ".Here(),")
	o.line("Excerpts: []", impl, ".Excerpt{")
	noticed := map[string]bool{}
	for _, e := range excerpts {
		origin, err := o.importer.origin(e.Path)
		if err != nil {
			return err
		}
		if m := origin.module; m != nil && !m.Main && !noticed[m.Path] {
			noticed[m.Path] = true
			o.licence(origin)
		}
		o.line("{\nPath: ", strconv.Quote(e.Path), ",")
		if e.Files != nil {
			fingerprint := embedded.Fingerprint(e.Files, origin.Files)
			o.line("Fingerprint: ", strconv.Quote(fingerprint), ",")
			if versions := o.versions(e.Path, fingerprint, origin); versions != nil {
				o.line("Versions: []string{", strings.Join(quoted(versions), ", "), "},")
			}
			if origin.Assembly != nil {
				o.line("Assembly: true,")
			}
		}
		if len(e.Methods) > 0 {
			o.line("Methods: []string{", strings.Join(quoted(e.Methods), ", "), "},")
		}
		var files []string
		for _, f := range e.Files {
			files = append(files, entry(f.Name, "Text: "+rawString(string(f.Text))))
		}
		o.list("Files", impl+".File", files)
		o.line("},")
	}
	o.line("},")
	return nil
}

// rawString keeps text legible, backquotes and all.
func rawString(text string) string {
	if !strconv.CanBackquote(strings.NewReplacer("\n", "", "`", "").Replace(text)) {
		return strconv.Quote(text)
	}
	return "`" + strings.ReplaceAll(text, "`", "` + \"`\" + `") + "`"
}

// licence writes that of a module as a comment.
func (o *output) licence(of *origin) {
	entries, _ := os.ReadDir(of.root) // a module need not have one
	for _, entry := range entries {
		if !licenceName.MatchString(entry.Name()) {
			continue
		}
		if text, err := os.ReadFile(filepath.Join(of.root, entry.Name())); err == nil {
			o.line("// The ", entry.Name(), " of ", of.module.Path, ":\n//")
			for line := range strings.Lines(strings.ToValidUTF8(strings.ReplaceAll(string(text), "\ufeff", ""), "?")) {
				o.line("// ", strings.TrimSpace(line))
			}
		}
	}
}

var (
	licenceName = regexp.MustCompile(`^(LICEN[CS]E|COPYING|NOTICE)(\.md|\.txt)?$`)
	oldVersions = regexp.MustCompile(`Path: +"(.*)",\s+Fingerprint: +"(.*)",\s+Versions: +\[\]string\{"(.*)"\}`)
)

// versions keeps those that earlier runs have found to have a fingerprint, so
// that people with different releases of Go do not undo each other's output.
func (o *output) versions(path, fingerprint string, origin *origin) (versions []string) {
	for _, text := range o.variant.dir.generated {
		for _, old := range oldVersions.FindAllStringSubmatch(string(text), -1) {
			if old[1] == path && old[2] == fingerprint {
				versions = append(versions, strings.Split(old[3], `", "`)...)
			}
		}
	}
	if origin.version != "" && (versions == nil || origin.module != nil || !o.importer.anyGo) {
		versions = append(versions, origin.version)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}
