package cexport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/target"
	"github.com/kiln/kiln/internal/tool/gen"
)

// Options adjust a run.
type Options struct {
	// Levels are those of one architecture. A call runs the code of the highest that its processor has.
	Levels []target.Level
	// Kernels names those to export. If it is empty, all are.
	Kernels []string
	// Output is the path of both files, less .h and .o. Its last element starts
	// every name in C. Zero means the package's name, or a command's folder's.
	Output string
	LLVM   string // the setting for libllvm.Open
}

// Run exports the package that pattern matches, and returns the paths that it wrote.
func Run(pattern string, options Options) (header, object string, err error) {
	packages, err := gen.Load([]string{pattern}, gen.Options{})
	if err != nil {
		return "", "", err
	}
	if len(packages) != 1 {
		return "", "", fmt.Errorf("%s matches %d packages; name one", pattern, len(packages))
	}
	functions, err := choose(packages[0], pattern, options)
	if err != nil {
		return "", "", err
	}
	name := functions[0].Func.Pkg().Name()
	if name == "main" {
		name = filepath.Base(packages[0].Dir)
	}
	output := cmp.Or(options.Output, name)
	if os.IsPathSeparator(output[len(output)-1]) {
		output += name
	}
	output = strings.TrimSuffix(strings.TrimSuffix(output, ".o"), ".h")
	header, object = output+".h", output+".o"
	if old, err := os.ReadFile(header); err == nil && !strings.HasPrefix(string(old), generatedMark) {
		return "", "", fmt.Errorf("%s: kiln did not write this file, and needs its name; choose another with -o", header)
	}
	text, code, err := export(filepath.Base(output), functions, options)
	if err != nil {
		return "", "", err
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o777); err != nil {
		return "", "", err
	}
	return header, object, errors.Join(os.WriteFile(header, text, 0o666), os.WriteFile(object, code, 0o666))
}

// forLinux returns a kernel as its build constraints have it there, on the levels' architecture. Failing that, it is as the first build has it.
func forLinux(p *gen.Package, kernel string, levels []target.Level) (*load.Instance, error) {
	builds, err := p.Ahead(kernel, load.TypeArguments{})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(builds, func(c gen.Checked) bool {
		return c.Build.OS == "linux" && len(levels) > 0 && c.Build.Arch == levels[0].GOARCH()
	})
	return builds[max(i, 0)].Instance, nil
}

// choose type-checks the wanted kernels, in the order of the source.
func choose(p *gen.Package, pattern string, options Options) ([]*function, error) {
	wanted := options.Kernels
	var functions []*function
	var names []string
	for _, k := range p.Kernels() {
		if names = append(names, k.Name); len(wanted) > 0 && !slices.Contains(wanted, k.Name) {
			continue
		}
		f := &function{name: k.Name}
		var err error
		if k.Open { // it may be generic, and then needs some type arguments to be looked at
			f.Instance, err = gen.Find(pattern, k.Name, gen.Options{})
		} else {
			f.Instance, err = forLinux(p, k.Name, options.Levels)
		}
		if err != nil {
			return nil, err
		}
		functions = append(functions, f)
	}
	if names == nil {
		return nil, fmt.Errorf("package %s has no kernels; mark a function with //kiln:kernel", p.Path)
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("package %s has no kernel %s; it has %s", p.Path, name, strings.Join(names, ", "))
		}
	}
	return functions, nil
}
