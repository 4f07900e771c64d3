// Package gen is kiln gen: it checks a package's kernels, and writes their launchers.
package gen

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load"

	// Kernels may import these, whose source registers itself.
	_ "github.com/kiln/kiln/num"
	_ "github.com/kiln/kiln/vec"
)

// Options adjust a run.
type Options struct {
	// Dir is where patterns are resolved. Zero means the current directory.
	Dir string
	// All embeds whole packages. A package's own go:generate line can ask for it too.
	All bool
	// Check writes nothing, and fails where the output would change.
	Check bool
	// AbsolutePaths keeps the paths in messages from being relative to Dir.
	AbsolutePaths bool
}

// Run generates the code of the packages that the patterns match. It reports
// every mistake, one to a line, and leaves a package with any as it was.
func Run(patterns []string, options Options) error {
	w, err := openWorkspace(patterns, options)
	if err != nil {
		return err
	}
	w.anyGo = options.Check
	var errs []error
	whole := map[string]bool{}
	run := func(dir *directory, tests bool) {
		whole[dir.path] = w.embedsAll(dir)
		outputs, err := w.generate(dir, tests)
		if err == nil {
			err = w.apply(dir, outputs, tests)
		}
		errs = append(errs, err)
	}
	for _, dir := range w.roots {
		run(dir, true)
	}
	for i := 0; i < len(w.adopted); i++ {
		if path := w.adopted[i]; !whole[path] {
			dir, err := w.readDirectory(path, w.listed[path].Dir)
			if errs = append(errs, err); err == nil {
				run(dir, false)
			}
		}
	}
	return joinDistinct(errs)
}

// generate returns the text of each file that a directory should have, by name.
func (w *workspace) generate(dir *directory, tests bool) (map[string][]byte, error) {
	outputs := map[string][]byte{}
	var errs []error
	for _, v := range dir.variants(w.embedsAll(dir)) {
		if !tests && v.output != mainOutput {
			continue
		}
		out, variantErrs := w.checkVariant(v)
		if errs = append(errs, variantErrs...); variantErrs != nil {
			continue
		}
		name := v.output
		if outputs[name] != nil {
			name = externalTestOutput
		}
		errs = append(errs, out.render(name, outputs))
	}
	return outputs, joinDistinct(errs)
}

// joinDistinct reports a mistake once, however many kernels reach it.
func joinDistinct(errs []error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(leaves(errs), func(err error) bool {
		mistake, _, _ := strings.Cut(err.Error(), "\n") // the chain of calls follows
		repeated := seen[mistake]
		seen[mistake] = true
		return repeated
	})...)
}

// leaves takes joined errors apart.
func leaves(errs []error) (all []error) {
	for _, err := range errs {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			all = append(all, leaves(joined.Unwrap())...)
		} else if err != nil {
			all = append(all, err)
		}
	}
	return all
}

// checkVariant checks a variant's kernels, and finds what they need.
func (w *workspace) checkVariant(v variant) (out *output, errs []error) {
	w.adopting(func() bool {
		out, errs = w.checkKernels(v)
		return errs == nil
	})
	return out, errs
}

func (w *workspace) checkKernels(v variant) (*output, []error) {
	imp := w.importer(v)
	draft, err := load.NewDraft(v.path, v.files, imp)
	if err != nil {
		return nil, []error{err}
	}
	if v.output == mainOutput {
		if err := draft.NoteTests(v.dir.tests); err != nil {
			return nil, []error{err}
		}
	}
	errs := slices.Clone(draft.StrayDirectives())
	out := newOutput(v, draft, imp)
	kernels := v.kernels(draft)
	slices.SortStableFunc(kernels, func(a, b load.DraftKernel) int { return cmp.Compare(a.File.Constraint(), b.File.Constraint()) })
	for _, kernel := range kernels {
		// Excerpts that are first needed under the last constraint are needed only there.
		if constraint := kernel.File.Constraint(); !v.all && !out.needs.HasExcerpts() {
			out.excerptsUnder = constraint
		} else if constraint != out.excerptsUnder {
			out.excerptsUnder = ""
		}
		generic, _, err := checkKernel(draft, kernel, out.needs)
		if err = cmp.Or(err, out.checkNames(kernel)); err != nil {
			errs = append(errs, err)
			continue
		}
		out.launchers = append(out.launchers, launcher{kernel, generic})
	}
	if errs != nil {
		return nil, errs
	}
	if v.all {
		if err := draft.NeedAll(out.needs); err != nil {
			return nil, []error{err}
		}
		for _, file := range v.files {
			if file.Obstacle == "" {
				out.needs.Files[file.Name] = true
			}
		}
	}
	if out.promotions, err = draft.Promotions(out.needs); err != nil {
		return nil, []error{err}
	}
	return out, nil
}

// checkKernel lowers a kernel for each build that can differ, and returns the first without type arguments and as it was lowered.
// It need not be valid Go in all of them, as the package may not be. A build with tags of its own may be refused, too.
func checkKernel(draft *load.Draft, kernel load.DraftKernel, needs *load.Needs) (generic, lowered *load.Instance, err error) {
	for build := range draft.Builds {
		if !build.Includes(kernel) {
			continue
		}
		checked, instances, buildErr := build.Check(kernel, needs)
		var in *load.Instance
		if buildErr == nil {
			if in, buildErr = lowerAny(instances); buildErr != nil && build.Build().Tags == nil {
				return nil, nil, buildErr
			}
		}
		if err = cmp.Or(err, buildErr); buildErr == nil && generic == nil {
			generic, lowered = checked, in
		}
	}
	if generic != nil {
		return generic, lowered, nil
	}
	return nil, nil, err
}

// lowerAny is content with one list of type arguments: a constraint may admit types that no launch will use.
func lowerAny(instances []*load.Instance) (_ *load.Instance, err error) {
	for _, in := range instances {
		_, refusal := frontend.Lower(in, frontend.Options{AllMistakes: true})
		if refusal == nil {
			return in, nil
		}
		err = cmp.Or(err, refusal)
	}
	return nil, err
}

// apply makes the generated files equal to outputs, or with Check reports where they are not. It may leave those of tests alone.
func (w *workspace) apply(dir *directory, outputs map[string][]byte, tests bool) error {
	names := slices.AppendSeq(slices.Collect(maps.Keys(outputs)), maps.Keys(dir.generated))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !tests && isTest(name) })
	for _, name := range names {
		path := filepath.Join(dir.dir, name)
		if _, err := os.Lstat(path); err == nil && outputs[name] != nil && dir.generated[name] == nil {
			return fmt.Errorf("%s: kiln gen did not write this file, and needs its name; rename it", w.display(path))
		}
	}
	var errs []error
	for _, name := range names {
		path, old, text := filepath.Join(dir.dir, name), dir.generated[name], outputs[name]
		switch {
		// Git may have checked the file out with CRLF.
		case (old == nil) == (text == nil) && bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), text):
		case w.options.Check && old == nil:
			errs = append(errs, fmt.Errorf("%s is missing; run go generate", w.display(path)))
		case w.options.Check:
			errs = append(errs, fmt.Errorf("%s is out of date; run go generate", w.display(path)))
		case text == nil:
			errs = append(errs, os.Remove(path))
		default:
			errs = append(errs, os.WriteFile(path, text, 0o666))
		}
	}
	return errors.Join(errs...)
}
