package variant

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/sys"
)

// bundled is a variant in one of the binary's bundles.
type bundled struct {
	*bundle.Variant
	file *bundle.Bundle
	// path is that of the bundle's package in this binary.
	path string
}

// ErrNotBundled is the outcome of bundled metadata for layouts that it has no code for. Metadata
// numbers sites, variables and classes as its own compiler did, so the launch must start over with the next.
var ErrNotBundled = errors.New("kiln: its bundle lacks this variant")

// actual turns the path of a package from what it was at kiln build to what it is in this binary.
// A command is "main" except in its tests, and a module may have been renamed.
func (v bundled) actual(path string) string {
	if path == v.file.Package {
		return v.path
	}
	return path
}

// usesBundles is false where the Finder is to compile in a way of its own.
func (s *search) usesBundles() bool {
	return !s.AsGo && s.Dump == nil && !s.Source.Untrusted() && !s.Unchecked && s.others == nil && !s.Target.ForTests()
}

// named yields the variants that have the search's name, whatever source they are from.
func (s *search) named(yield func(bundled) bool) {
	s.instances(func(name *bundle.Name) bool { return name.Const == s.Const && name.Mode == s.Mode.String() })(yield)
}

// instances yields the wanted variants that have the search's kernel, type arguments and Debug.
func (s *search) instances(wanted func(*bundle.Name) bool) iter.Seq[bundled] {
	return func(yield func(bundled) bool) {
		for e := range bundle.All(s.Bundle) {
			file, err := e.Open()
			if err != nil {
				s.warnOfBundle(e.Path, err)
				continue
			}
			kernel, types := s.name, embedded.TypeKey(s.Args, e.Path, file.Package)
			if s.Source.Package.Path == e.Path {
				kernel = file.Package + "." + s.Source.Name
			}
			variants, err := file.Variants(func(name *bundle.Name) bool {
				return name.Kernel == kernel && name.Types == types && (s.Debug || !name.Debug) && wanted(name)
			})
			s.warnOfBundle(e.Path, err)
			for _, v := range variants {
				if (v.Debug == s.Debug || v.Strict) && !yield(bundled{v, file, e.Path}) {
					return
				}
			}
		}
	}
}

func (s *search) fits(v bundled) bool {
	return s.Source.Meets(&v.Assumes, s.Args, v.actual)
}

// bundledMetadata returns that of a variant which fits this binary and device, after passing over some. Otherwise it returns nil.
func (s *search) bundledMetadata(passed int) *Metadata {
	if !s.usesBundles() {
		return nil
	}
	for v := range s.named {
		if !s.fits(v) {
			s.Logger.Debug("kiln: bundle out of date", "kernel", s.name, "package", v.path)
			continue
		}
		if len(v.CodesFor(s.Target)) == 0 {
			continue
		}
		m := &Metadata{bundled: &v}
		if err := m.Decode(v.Metadata); err != nil {
			s.warnOfBundle(v.path, err)
			continue
		}
		if passed--; passed < 0 {
			for i := range m.Vars {
				m.Vars[i].Pkg = v.actual(m.Vars[i].Pkg)
			}
			return m
		}
	}
	return nil
}

// loadBundled loads the best code that bundled metadata has for the layouts.
func (s *search) loadBundled(m *Metadata, layouts []*fieldspec.Description) (device.Kernel, error) {
	start, v, texts := sys.Now(), m.bundled, bundle.LayoutTexts(layouts)
	for _, code := range v.CodesFor(s.Target) {
		if !slices.Equal(code.Layouts, texts) {
			continue
		}
		entry, err := v.file.Entry(v.Variant, code)
		if err == nil {
			if doubt := v.file.Doubt(v.Variant, entry, s.Source.Package); doubt != nil && s.Compiler().CanBuild(s.Target) {
				err = doubt
			}
		}
		var kernel device.Kernel
		if err == nil {
			// A GPU refuses sound code for reasons of its own, which the launch must report.
			if kernel, err = s.Device.Load(m.code(entry)); err != nil && s.Target.IsGPU() {
				return nil, err
			}
		}
		if err != nil {
			s.warnOfBundle(v.path, err)
			continue
		}
		s.countLoad(start)
		s.Logger.Debug("kiln: bundle hit", "kernel", s.name, "package", v.path, "target", string(code.Target))
		return kernel, nil
	}
	return nil, ErrNotBundled
}

// warnOfBundle tells a Program's user once of each fault.
func (f *Finder) warnOfBundle(path string, fault error) {
	if fault == nil {
		return
	}
	text := fmt.Sprintf("kiln: passing over code in the bundle of package %s: %v; run kiln build there", path, fault)
	if _, told := f.warnings.LoadOrStore(text, true); !told {
		f.Logger.Warn(text)
	}
}

// withBundleAdvice adds to the reason that a kernel cannot be compiled why its bundle did not serve.
func (s *search) withBundleAdvice(cause error) error {
	if !s.usesBundles() {
		return cause
	}
	stale := ""
	for v := range s.named {
		if stale = v.path; s.fits(v) {
			if v.IsForAnotherOS(s.Target) {
				return fmt.Errorf("the bundle of package %s is for %s only (run kiln build, whose code now serves every system), and %w", v.path, v.OS, cause)
			}
			stale = ""
			break
		}
	}
	switch {
	case stale != "":
		return fmt.Errorf("the bundle of package %s is out of date (run kiln build), and %w", stale, cause)
	case s.Bundle != nil:
		variant := strings.TrimSpace(s.Mode.String() + " variant")
		return fmt.Errorf("no bundle has this %s of %s for %s (see kiln build -help), and %w", variant, s.Source.Name, s.Target.ISA, cause)
	}
	return cause
}
