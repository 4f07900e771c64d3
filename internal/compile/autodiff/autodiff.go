// Package autodiff differentiates the front end's IR. What it gives is such IR again, with its
// sites and its footprint.Map, so layouts, SIMD, the cache and every back end treat it as any kernel.
//
// Derivatives lie in shadows: a field's Grad or Dual, and a second copy of a variable. A forward
// kernel does the original's work and carries derivatives along. A reverse kernel runs on copies
// of what the original saw. It first repeats as much of the original as it needs, and logs the
// values that loops and stores would lose. Then it goes backwards, and recomputes all the others.
package autodiff

import (
	"fmt"
	"go/token"
	"runtime/debug"
	"slices"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/metadata"
)

// Derive replaces a kernel, lowered with Options.Derive, by its forward or reverse derivative. A refusal is an *embedded.Error.
func Derive(lowered *frontend.Result, fset *token.FileSet, mode metadata.Mode) (metadata.Notes, error) {
	d := &derivation{
		Result: lowered, fset: fset, trees: mode.Whole() != mode.Base(), aliased: mode.Whole() == mode.Base().For(true, true),
		inSegments: mode != mode.Whole(),
		ownSites:   len(lowered.Sites), limitSites: map[int]int64{}, additions: map[int]bool{},
	}
	err := d.try(func() { d.run(mode) })
	return d.notes, err
}

// derivation is the state of one call of Derive. It changes its Result in place.
type derivation struct {
	*frontend.Result
	fset           *token.FileSet
	trees, aliased bool // what the mode allows for
	inSegments     bool
	notes          metadata.Notes
	// settled tells that stores see to the derivatives of the atomic minima and maxima that are left.
	settled bool
	// additions has the positions of the reductions that the kernel wrote as a load and a store.
	additions map[int]bool
	// winnerSites has the sites of the checks that a store has stayed.
	winnerSites []int64
	// sized has the allocs that have become locals.
	sized []*ir.Instr
	// ownSites counts those of the kernel itself.
	ownSites int
	// limitSites has the site at which a write at each position finds no memory.
	limitSites map[int]int64
}

// try makes an error of a refusal or a crash.
func (d *derivation) try(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *embedded.Error:
			err = cause
		default:
			err = fmt.Errorf("compiler bug in a derivative: %v\n%s", cause, debug.Stack())
		}
	}()
	work()
	return nil
}

func (d *derivation) run(mode metadata.Mode) {
	f := d.Func
	if !d.trees {
		f = without(f, ir.Over, ir.Blame)
	}
	k := d.analyse(canonical(d.withVariables(opt.Simplify(f))))
	if f, changed := k.rewriteAtomics(); changed {
		k = d.analyse(f)
	}
	if mode.Base() == metadata.Forward {
		d.Func = k.forward()
	} else {
		d.Func = k.reverse()
	}
	if err := ir.Verify(d.Func, ir.StageFields); err != nil {
		panic(err)
	}
}

// refuse abandons the derivative. try recovers the error.
func (d *derivation) refuse(at *ir.Instr, problem, advice string) {
	panic(&embedded.Error{Pos: d.fset.Position(token.Pos(at.Pos)), Problem: problem, Advice: advice})
}

func (d *derivation) limitSite(pos int) int64 {
	site, known := d.limitSites[pos]
	if !known {
		site = int64(d.addSite(pos, abi.Site{Format: fieldspec.LimitMessage, Operands: 1}))
		d.limitSites[pos] = site
	}
	return site
}

func (d *derivation) addSite(pos int, site abi.Site) int {
	position := d.fset.Position(token.Pos(pos))
	site.File, site.Line = position.Filename, position.Line
	d.Sites = append(d.Sites, site)
	return len(d.Sites) - 1
}

// Silence makes a kernel's Replay, by removing its prints. One that has none stays as it is, and so shares its code with Plain.
// flat is the kernel without calls.
func Silence(lowered *frontend.Result, flat *ir.Func) (notes metadata.Notes) {
	if lowered.Func.Body.Has(ir.Print) {
		lowered.Func = without(lowered.Func, ir.Print)
	}
	notes.Unrepeatable = opt.Simplify(without(flat, ir.Print)).Body.Contains(func(in *ir.Instr) bool {
		return in.Op == ir.For && in.Regions[0].Contains(takesTurns)
	})
	return notes
}

// takesTurns reports whether an instruction's outcome depends on which iteration comes first.
func takesTurns(in *ir.Instr) bool { return in.Op.Changes() && len(in.Results) > 0 }

func without(f *ir.Func, ops ...ir.Op) *ir.Func {
	r := ir.NewRewriter(f)
	r.Visit = func(in *ir.Instr) bool { return slices.Contains(ops, in.Op) }
	return r.Run(f)
}
