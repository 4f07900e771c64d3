package gen

import (
	"cmp"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/packages"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/run/audit"
)

// origin is a package that excerpts are made from.
type origin struct {
	load.Origin
	module *packages.Module // nil in the standard library
	// version is as an audit.Claim has it, and empty for a package in a folder that can be edited.
	version string
	// root is the folder of its module.
	root string
}

// Origin adopts a package that can be edited, if its module uses kiln. An excerpt of that could be shown to be right
// only where its source is at hand, as it is for tests, whereas the files that it embeds itself always are.
func (imp *importer) Origin(path string) (*load.Origin, error) {
	o, err := imp.origin(path)
	if err != nil {
		return nil, err
	}
	if o.version == "" && imp.variant.output == mainOutput && imp.usesKiln(o.module) {
		if !slices.Contains(imp.adopted, path) {
			imp.adopted = append(imp.adopted, path)
		}
		return nil, nil
	}
	return &o.Origin, nil
}

func (imp *importer) origin(path string) (*origin, error) {
	if o := imp.origins[path]; o != nil {
		return o, nil
	}
	pkg, err := imp.find(imp.listed, listMode, path)
	if err != nil {
		return nil, err
	}
	o := &origin{Origin: load.Origin{Name: pkg.Name}, module: pkg.Module}
	if o.Files, o.Assembly, err = embedded.ReadPackage(pkg.Dir); err != nil {
		return nil, err
	}
	if m := pkg.Module; m == nil {
		o.version = cmp.Or(audit.GoVersion(filepath.Dir(strings.TrimSuffix(pkg.Dir, filepath.FromSlash("/"+path)))), "unknown")
	} else {
		o.root = strings.TrimSuffix(pkg.Dir, filepath.FromSlash(strings.TrimPrefix(path, m.Path)))
		o.SharedLoopVariables = version.Compare("go"+cmp.Or(m.GoVersion, "1.16"), "go1.22") < 0
		if m = cmp.Or(m.Replace, m); m.Version != "" {
			o.version = m.Path + "@" + m.Version
		}
	}
	imp.origins[path] = o
	return o, nil
}

// usesKiln reports whether generated code can be put into a module. One that is vendored has no folder.
func (imp *importer) usesKiln(m *packages.Module) bool {
	if m.Dir == "" {
		return false
	}
	text, _ := os.ReadFile(m.GoMod) // the go command has read it
	file, err := modfile.ParseLax(m.GoMod, text, nil)
	inside, _ := filepath.Rel(m.Dir, imp.variant.dir.dir)
	return m.Main && filepath.IsLocal(inside) ||
		err == nil && slices.ContainsFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == embedded.KilnPath })
}

// adopting repeats a check for as long as it adopts packages. One that fails in the end adopts none.
func (w *workspace) adopting(check func() (ok bool)) {
	for start := len(w.adopted); ; {
		before := len(w.adopted)
		if ok := check(); len(w.adopted) == before {
			if !ok {
				w.adopted = w.adopted[:start]
			}
			return
		}
	}
}
