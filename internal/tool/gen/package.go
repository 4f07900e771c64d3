package gen

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/load/stub"
	"github.com/kiln/kiln/internal/embedded"
)

// Package is a package on disk, without its tests, as kiln build sees it. It is not safe for concurrent use.
type Package struct {
	Directory

	set   *packageSet
	dir   *directory
	draft *load.Draft
	out   *output // nil where there is nothing to generate
}

// packageSet holds the packages that have been checked, by import path.
type packageSet struct {
	*workspace
	checked map[string]*Package
	// rootStubs gives the stub of each package that was named, made from its source.
	rootStubs map[string]func() (string, error)
}

// aheadImporter also knows the types that the named packages do not export, which can be type arguments.
type aheadImporter struct {
	*importer
	rootStubs map[string]func() (string, error)
}

func (imp aheadImporter) Stub(path string) (string, error) {
	if get := imp.rootStubs[path]; get != nil {
		return get()
	}
	return imp.importer.Stub(path)
}

func (w *workspace) stubFromSource(path string) (string, error) {
	const mode = packages.NeedName | packages.NeedImports | packages.NeedTypes | packages.NeedSyntax
	loaded, err := packages.Load(&packages.Config{Dir: w.options.Dir, Mode: mode}, path)
	if err != nil {
		return "", err
	}
	return stub.Full(loaded[0].Types), nil
}

// Load checks the kernels of the packages that the patterns match. Each stays generated with -all or without, as it is.
func Load(patterns []string, options Options) ([]*Package, error) {
	w, err := openWorkspace(patterns, options)
	if err != nil {
		return nil, err
	}
	set, roots := &packageSet{w, map[string]*Package{}, map[string]func() (string, error){}}, w.roots
	w.roots = nil
	var all []*Package
	var errs []error
	for _, dir := range roots {
		set.rootStubs[dir.path] = sync.OnceValues(func() (string, error) { return w.stubFromSource(dir.path) })
		p, err := set.check(dir)
		all, errs = append(all, p), append(errs, err)
	}
	return all, errors.Join(errs...)
}

func (s *packageSet) check(dir *directory) (*Package, error) {
	p := &Package{Directory: Directory{dir.path, dir.dir}, set: s, dir: dir}
	v := dir.ownVariant(s.embedsAll(dir))
	if v.all || mentionsKiln(v.files) {
		var errs []error
		if p.out, errs = s.checkVariant(v); errs != nil {
			return nil, joinDistinct(errs)
		}
		// A command goes by its import path here, as it does in its tests and in bundles.
		var err error
		if p.draft, err = load.NewDraft(dir.path, v.files, aheadImporter{p.out.importer, s.rootStubs}); err != nil {
			return nil, err
		}
	}
	s.checked[dir.path] = p
	return p, nil
}

// Import returns another package that p's module can import.
func (p *Package) Import(path string) (*Package, error) {
	if known := p.set.checked[path]; known != nil {
		return known, nil
	}
	pkg, err := (&importer{workspace: p.set.workspace}).find(p.set.listed, listMode, path)
	if err != nil {
		return nil, err
	}
	dir, err := p.set.readDirectory(path, pkg.Dir)
	if err != nil {
		return nil, err
	}
	return p.set.check(dir)
}

// OnlyTests reports whether the package has no other files, so that no program can link a bundle of its own.
func (p *Package) OnlyTests() bool { return p.dir.files == nil }

// IsCopy reports whether a package from Load lies in the module cache or in a vendor folder.
func (p *Package) IsCopy() bool { return p.dir.isCopy }

// Display returns the path of a file for messages.
func (p *Package) Display(path string) string { return p.set.display(path) }

// Kernel describes a kernel of a Package.
type Kernel struct {
	Name string // "f" or "T.m"
	// Open is set where a launch decides type arguments or const= values.
	Open bool
}

// Kernels returns the package's kernels, in the order of the source.
func (p *Package) Kernels() (kernels []Kernel) {
	if p.out != nil {
		for _, l := range p.out.launchers {
			if k := (Kernel{l.Name, len(l.typeParamNames()) > 0 || l.instance.ConstFields() != nil}); !slices.Contains(kernels, k) {
				kernels = append(kernels, k)
			}
		}
	}
	return kernels
}

// Checked is a kernel as one build has it.
type Checked struct {
	Build    embedded.Build
	Instance *load.Instance
	Assumes  *embedded.Assumptions
}

// Ahead is load.Draft.Ahead for one of Kernels, in each build that can differ and in which kiln gen accepts it.
func (p *Package) Ahead(kernel string, args load.TypeArguments) (all []Checked, err error) {
	for build := range p.draft.Builds {
		for _, k := range build.Kernels() {
			if k.Name != kernel || !build.Includes(k) {
				continue
			}
			in, assumes, buildErr := build.Ahead(k, args, p.embedded)
			if buildErr == nil && build.Build().Tags != nil {
				_, buildErr = lowerAny([]*load.Instance{in})
			}
			if err = cmp.Or(err, buildErr); buildErr == nil {
				all = append(all, Checked{build.Build(), in, assumes})
			}
		}
	}
	if all == nil {
		return nil, cmp.Or(err, fmt.Errorf("package %s has no kernel %s", p.Path, kernel))
	}
	return all, nil
}

// embedded tells what go generate makes the package at path embed.
func (p *Package) embedded(path string) (embedded.Source, error) {
	for _, e := range p.out.needs.Excerpts() {
		if e.Path == path {
			return embedded.Source{Files: e.Files, Shadows: e.Methods}, nil
		}
	}
	other, err := p.Import(path)
	if err != nil {
		return embedded.Source{}, err
	}
	if other.out == nil {
		return embedded.Source{}, fmt.Errorf("a type argument has methods that package %s has no copy of; generate %s with kiln gen -all", p.Path, path)
	}
	needs := other.out.needs
	source := embedded.Source{Shadows: other.out.draft.Shadows(needs)}
	for _, name := range slices.Sorted(maps.Keys(needs.Files)) {
		i := slices.IndexFunc(other.dir.files, func(file load.File) bool { return file.Name == name })
		source.Files = append(source.Files, embedded.File{Name: name, Text: other.dir.files[i].Text})
	}
	return source, nil
}

// Generate does for kiln_gen.go what Run would, once the package has a bundle with these contents, or none.
func (p *Package) Generate(bundle []byte) error {
	p.dir.noteBundle(bundle)
	out := p.out
	if out == nil && bundle != nil {
		var errs []error
		if out, errs = p.set.checkVariant(p.dir.ownVariant(false)); errs != nil {
			return joinDistinct(errs)
		}
	}
	outputs := map[string][]byte{}
	if out != nil {
		if err := out.render(mainOutput, outputs); err != nil {
			return err
		}
	}
	return p.set.apply(p.dir, outputs, false)
}

// Directory is where a package lies.
type Directory struct{ Path, Dir string }

// Directories finds the packages that the patterns match, and checks nothing.
func Directories(patterns []string, options Options) ([]Directory, error) {
	w, err := openWorkspace(patterns, options)
	if err != nil {
		return nil, err
	}
	var dirs []Directory
	for _, root := range w.roots {
		dirs = append(dirs, Directory{root.path, root.dir})
	}
	return dirs, nil
}
