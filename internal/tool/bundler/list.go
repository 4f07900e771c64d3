package bundler

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/tool/gen"
)

// List writes what the bundles of some packages hold, whether or not their source still compiles.
// It fails, after listing the rest, where this kiln would refuse any of it.
func List(out io.Writer, patterns []string, dir string) error {
	dirs, err := gen.Directories(patterns, gen.Options{Dir: dir})
	if err != nil {
		return err
	}
	var errs []error
	for _, d := range dirs {
		data, err := read(filepath.Join(d.Dir, bundle.FileName))
		if data != nil && err == nil {
			err = list(out, data)
		} else if err == nil {
			continue
		}
		if err != nil {
			err = fmt.Errorf("the bundle of %s: %w", d.Path, err)
		}
		errs = append(errs, err)
	}
	if errs == nil {
		return errors.New("none of these packages has a bundle; run kiln build")
	}
	return errors.Join(errs...)
}

func list(out io.Writer, data []byte) error {
	b, err := bundle.Open(data)
	if err != nil {
		return err
	}
	variants, refusal := b.Variants(func(*bundle.Name) bool { return true })
	var text strings.Builder
	var makers []string
	for _, v := range variants {
		if _, err := b.Sketch(v); err != nil {
			refusal = err
		}
		for i := range v.Codes {
			code := &v.Codes[i]
			if i == 0 || code.Label != v.Codes[i-1].Label {
				fmt.Fprintf(&text, "  %s\n", withLayouts(v.Label, code.Label))
			}
			entry, err := b.Entry(v, code)
			if err != nil {
				fmt.Fprintf(&text, "    %-13s %v\n", code.Target, err)
				refusal = err
				continue
			}
			fmt.Fprintf(&text, "    %-13s %7d bytes\n", code.Target, len(entry.Object))
			if maker := "LLVM " + entry.LLVM; entry.LLVM != "" && !slices.Contains(makers, maker) {
				makers = append(makers, maker)
			}
		}
	}
	facts := append([]string{fmt.Sprint(len(data), " bytes"), fmt.Sprint("launch ABI ", b.ABI)}, makers...)
	if b.OS != target.AnyOS {
		facts = append(facts, "for "+string(b.OS)+" only")
	}
	_, err = fmt.Fprintf(out, "%s: %s\n%s", b.Package, strings.Join(facts, ", "), text.String())
	return errors.Join(refusal, err)
}
