package compile

import (
	"errors"
	"go/token"
	"reflect"
	"slices"

	"github.com/kiln/kiln/internal/compile/autodiff"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/calls"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/target"
)

// derive replaces the kernel by what a mode other than Plain runs. Package autodiff knows no calls, so those
// go first, and the stacks get their sizes then. A GPU's are smaller, so it has the work done again.
func (l *Lowered) derive(fset *token.FileSet, mode metadata.Mode) error {
	original, remove := *l, calls.Share
	derived, err := original.derivedFor(target.Target{}, remove, fset, mode)
	if _, refused := errors.AsType[*embedded.Error](err); refused && len(l.Func.Functions()) > 0 {
		// In a shared helper, what one call passes seems to reach the results of all.
		remove = calls.Remove
		derived, err = original.derivedFor(target.Target{}, remove, fset, mode)
	}
	if errors.Is(err, pass.ErrTooLarge) {
		return &embedded.Error{Problem: "the kernel is too large once each For has the functions that it calls", Advice: "split the kernel"}
	} else if err != nil {
		return err
	}
	if *l = derived; mode != metadata.Replay && len(original.Func.Functions()) > 0 {
		l.forGPU = func(t target.Target) *ir.Func {
			// All targets share the metadata.
			if small, err := original.derivedFor(t, remove, fset, mode); err == nil && reflect.DeepEqual(small.Metadata(), derived.Metadata()) {
				return small.Func
			}
			return derived.Func
		}
	}
	return nil
}

// remover is calls.Share or calls.Remove.
type remover = func(f *ir.Func, options pass.Options, reverse bool) (*ir.Func, error)

// derivedFor leaves l as it is.
func (l Lowered) derivedFor(t target.Target, remove remover, fset *token.FileSet, mode metadata.Mode) (Lowered, error) {
	flat, err := remove(l.Func, pass.Options{Target: t, Untrusted: l.Options.Untrusted}, mode.Base() == metadata.Reverse)
	if err != nil {
		return l, err
	}
	if l.Result = clone(l.Result); mode == metadata.Replay {
		l.notes = autodiff.Silence(l.Result, flat)
		return l, nil
	}
	l.Func = flat
	l.notes, err = autodiff.Derive(l.Result, fset, mode)
	return l, err
}

func clone(r *frontend.Result) *frontend.Result {
	copied := *r
	copied.Sites, copied.Footprint.Places = slices.Clone(r.Sites), slices.Clone(r.Footprint.Places)
	return &copied
}
