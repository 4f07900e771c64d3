package backend

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"strconv"

	"github.com/kiln/kiln/internal"
	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/libllvm"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/compile/sketcher"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/run/variant"
	"github.com/kiln/kiln/internal/target"
)

// Digest tells this version of the compiler from every other.
func (Compiler) Digest() (string, error) { return internal.CompilerDigest(), nil }

// Preload starts to load LLVM, to hide the tens of milliseconds that this takes behind other work.
func (c Compiler) Preload(t target.Target) {
	if For(t).Machine != nil {
		go func() { _, _ = libllvm.Open(c.LLVM) }() // Build's own call gets the same result
	}
}

// KeepsIR reports whether a compile for t would give an entry its IR.
func (c Compiler) KeepsIR(t target.Target) bool {
	return c.KeepIR && For(t).Machine != nil && c.CanBuild(t)
}

// CanBuild reports whether t needs no LLVM, or there is one.
func (c Compiler) CanBuild(t target.Target) bool {
	if For(t).Machine == nil {
		return true
	}
	_, err := libllvm.Open(c.LLVM)
	return err == nil
}

// TypeArguments spells those of a launch for a record.
func (Compiler) TypeArguments(k *embedded.Kernel, args reflect.Type, program string) ([]string, map[string]string, error) {
	spelled, err := load.TypeArgumentsOf(k, args, program)
	return spelled.List, spelled.Declared, err
}

// Sketch returns nil where the front end refuses the kernel.
func (Compiler) Sketch(source *embedded.Kernel, args reflect.Type, debug bool) []byte {
	checked, err := load.Check(source, args)
	if err != nil {
		return nil
	}
	return sketcher.Encoded(checked, debug)
}

// Lower runs the front end.
func (c Compiler) Lower(spec *variant.Spec, options variant.Options) (*variant.Lowered, error) {
	in, err := load.Check(spec.Source, spec.Args)
	if _, stale := errors.AsType[*embedded.StaleError](err); stale {
		return nil, &variant.NoCodeError{Cause: err}
	} else if err != nil {
		return nil, err
	}
	in.Options.Unchecked = in.Options.Unchecked || options.Unchecked
	parts := map[string]string{
		"option debug":     strconv.FormatBool(options.Debug),
		"option fastmath":  strconv.FormatBool(in.Options.FastMath),
		"option unchecked": strconv.FormatBool(in.Options.Unchecked),
	}
	var consts map[string][]byte
	if !options.AsGo {
		consts = map[string][]byte{}
		for i, value := range spec.Constants() {
			name := in.ConstName(i)
			consts[name], parts["const="+name] = value.Memory, value.String()
		}
	}
	l, err := compile.Lower(in, frontend.Options{Debug: options.Debug, Const: consts}, spec.Mode)
	if err != nil {
		return nil, err
	}
	maps.Copy(parts, l.Parts)
	return &variant.Lowered{
		Kernel: l.Metadata(), Signature: l.Signature, Parts: parts,
		Identity: func() []string { return []string{fmt.Sprintf("%#v", l.Options), l.Func.String()} },
		Build: func(order variant.Order, entry *cache.Entry) error {
			r := l.Request(order.Target)
			r.Layouts, r.Dump = order.Layouts, order.Dump
			err := c.build(r, entry, runtime.GOMAXPROCS(0))
			if errors.Is(err, libllvm.ErrUnavailable) {
				return &variant.NoCodeError{Cause: err}
			} else if errors.Is(err, pass.ErrTooLarge) {
				return &embedded.Error{Problem: pass.ErrTooLarge.Error(), Advice: "turn repeated calls into a loop, or split the kernel"}
			}
			return err
		},
	}, nil
}
