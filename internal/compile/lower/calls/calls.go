// Package calls takes calls out of a kernel: it inlines those for which that pays, and makes a loop with a stack of the others.
package calls

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
)

// Remove returns f without functions, for those who transform the front end's IR and may differentiate it. It inlines all
// that it can, so that analyses tell the calls of a function apart. The target only decides how large stacks are. f is not changed.
func Remove(f *ir.Func, options pass.Options, reverse bool) (*ir.Func, error) {
	return remove(f, options, reverse, maxGrowth)
}

// Share is Remove, but leaves one copy of what Inline would not take.
func Share(f *ir.Func, options pass.Options, reverse bool) (*ir.Func, error) {
	return remove(f, options, reverse, freeGrowth(options))
}

func remove(f *ir.Func, options pass.Options, reverse bool, free int) (*ir.Func, error) {
	if len(f.Functions()) == 0 {
		return f, nil
	}
	u := pass.NewUnit(f, options)
	err := pass.Run(u, pass.Pass[*pass.Unit]{Name: "flatten", Leaves: ir.StageFrontEnd, Run: func(u *pass.Unit) {
		inline(u, free)
		flatten(u, purpose{derive: true, reverse: reverse})
	}})
	return u.Fn, err
}

// promote moves variables into values, so that a call need not keep them in memory. It unrolls no loop, which would multiply calls.
func promote(u *pass.Unit) {
	const rounds = 3 // a promoted pointer names another variable
	for range rounds {
		before := u.Fn
		if opt.Mem2Reg(u); u.Fn == before {
			return
		}
	}
}

// bytesPerInstruction weighs variables against code, as a copy of a function has its own.
const bytesPerInstruction = 64

// ownSize is what a copy of a function costs, without those that it calls.
func ownSize(fn *ir.Instr) (size int) {
	fn.Regions[0].Walk(func(in *ir.Instr) {
		if size++; in.Op == ir.Local {
			size += int(in.Imm / bytesPerInstruction)
		}
	})
	return size
}
