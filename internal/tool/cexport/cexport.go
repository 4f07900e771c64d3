// Package cexport is kiln build -c: it makes an object file and a C header of a package's kernels.
//
// The object holds each kernel's usual code for each level, an entry point that packs C
// arguments into its args struct, and a driver. It needs only the C library.
package cexport

import (
	"errors"
	"fmt"
	"go/types"

	"github.com/kiln/kiln/internal/backend"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/target"
)

// function is a kernel as C sees it.
type function struct {
	*load.Instance
	name            string // "f" or "T.m"
	symbol          string
	lowered         *frontend.Result
	params, results []*parameter
	argsSize        int64
}

// export reports every kernel that cannot be exported. The prefix starts every name in C.
func export(prefix string, functions []*function, options Options) (header, object []byte, err error) {
	h := newHeader(prefix)
	for _, f := range functions {
		f.symbol = h.global(f.name)
	}
	var errs []error
	for _, f := range functions {
		errs = append(errs, f.lower(h))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, nil, fmt.Errorf("%w\nto export only the others, name them with -kernels", err)
	}
	m := newModule(options.Levels)
	if err := m.addDriver(); err != nil {
		return nil, nil, fmt.Errorf("compiler bug in the driver for C: %w", err)
	}
	for _, f := range functions {
		if err := m.addFunction(f); err != nil {
			return nil, nil, fmt.Errorf("kernel %s: %w", f.name, err)
		}
	}
	var entry cache.Entry
	err = backend.Compiler{LLVM: options.LLVM}.Assemble(m.text.String(), m.base.On(target.Linux), &entry)
	return h.render(functions, m.levels), entry.Object, err
}

func (f *function) refuse(at types.Object, advice, reason string, args ...any) error {
	return &embedded.Error{
		Pos:     f.Fset.Position(at.Pos()),
		Problem: "kernel " + f.name + " cannot be exported to C: " + fmt.Sprintf(reason, args...),
		Advice:  advice,
	}
}

func (f *function) lower(h *header) (err error) {
	if load.TypeParams(f.Func).Len() > 0 {
		return f.refuse(f.Func, "call it from a kernel that is not", "it is generic")
	}
	if f.lowered, err = frontend.Lower(f.Instance, frontend.Options{}); err != nil {
		return err
	}
	for _, v := range f.lowered.Vars {
		if !v.IsConstant() {
			return f.refuse(f.Func, "pass it as a parameter", "it uses the package variable %s, which only a Go program has", v.Name)
		}
	}
	for _, site := range f.lowered.Sites {
		if site.Print != nil {
			return f.refuse(f.Func, "return the values instead", "it prints on line %d, which takes Go's runtime", site.Line)
		}
	}
	return f.describeParameters(h)
}

// goName is the kernel's name in a fault, as Go has it.
func (f *function) goName() string {
	if pkg := f.Func.Pkg(); pkg.Name() != "main" {
		return pkg.Path() + "." + f.name
	}
	return "main." + f.name
}
