package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
)

// FixChannels gives a For over pixels a copy for each usual number of channels, where that is known only at run time:
//
//	for y, x { loop c < n { store a, (y*w+x)*n+c } }  =>  if n == 3 { for y, x { store a, (y*w+x)*3; ... } } else if n == 4 { ... } else { as before }
//
// Rows of tensors are indexed alike, so it takes only a For with 8- or 16-bit numbers, and with a row and a column around the channel.
func FixChannels(u *pass.Unit) {
	counts := map[*ir.Instr]*ir.Value{}
	for _, loop := range u.Fn.Body.Find(func(in *ir.Instr) bool { return in.Op == ir.For }) {
		if count := channelsOf(loop); count != nil {
			counts[loop] = count
		}
	}
	if len(counts) == 0 {
		return
	}
	r := ir.NewRewriter(u.Fn)
	var given *ir.Instr // that computes the number, in a For that is being copied
	r.Visit = func(loop *ir.Instr) bool {
		if counts[loop] == nil {
			return loop == given
		}
		u.Tell(loop, "For has copies for 3 and 4 channels")
		old := []*ir.Value{counts[loop]}
		count := r.Recompute(loop.Inside(), old)[0]
		given = old[0].Def
		copyFor := func(count *ir.Value) ir.Body {
			return ir.Do(func() {
				r.Bind(old, count)
				r.Copy(loop)
			})
		}
		r.If(r.Op(ir.Eq, count, r.I64(3)), copyFor(r.I64(3)), ir.Do(func() {
			r.If(r.Op(ir.Eq, count, r.I64(4)), copyFor(r.I64(4)), copyFor(count))
		}))
		r.Bind(old, count)
		given = nil
		return true
	}
	u.Rewrite(r)
	opt.SROA(u)
	opt.EliminateLoads(u)
}

// maxPixelBody is the most instructions in a For that is worth its copies.
const maxPixelBody = 300

// channelsOf returns the number of channels that a For stores for each pixel, or nil.
func channelsOf(pixels *ir.Instr) *ir.Value {
	body := pixels.Regions[0]
	if len(pixels.Params) < 3 && !body.Has(ir.Loop) || body.Size() > maxPixelBody || !body.Contains(func(in *ir.Instr) bool {
		return in.Op.Accesses() && in.AccessType().IsInt() && in.AccessType().Size() <= 2
	}) {
		return nil
	}
	inside := pixels.Inside()
	isFixed := analysis.Invariants(inside, analysis.IsPure)
	for _, store := range body.Find(func(in *ir.Instr) bool { return in.Op == ir.Store && !in.Args[0].IsLocal() }) {
		form := analysis.AffineOf(store.Args[1])
		for _, channel := range form.Terms {
			count := countOf(channel.Value, pixels)
			if count == nil || count.IsConst() || !isFixed(count) || channel.Coeff != store.AccessType().Size() {
				continue
			}
			if slices.ContainsFunc(form.Terms, func(t analysis.Term) bool {
				side := -1
				if t.Value.Op() == ir.Mul && t.Coeff == channel.Coeff {
					side = slices.Index(t.Value.Def.Args, count)
				}
				return side >= 0 && slices.ContainsFunc(analysis.AffineOf(t.Value.Arg(1-side)).Terms, func(column analysis.Term) bool {
					return column.Coeff == 1 && column.Value.Param && inside(column.Value) && column.Value != pixels.Params[0]
				})
			}) {
				return count
			}
		}
	}
	return nil
}

// countOf returns the end of an index that counts from zero, if that is the last of a For's three, or that of a loop which could be unrolled.
func countOf(index *ir.Value, pixels *ir.Instr) *ir.Value {
	if len(pixels.Params) == 3 && index == pixels.Params[2] {
		return pixels.Args[2]
	}
	if loop := index.Def; index.Param && loop.Op == ir.Loop {
		i := slices.Index(loop.Params, index)
		if c, ok := analysis.Counter(loop, i); ok && c.Step == 1 && !c.Inclusive && loop.Args[i].IsInt(0) && index.Type == ir.I64 &&
			!loop.Regions[0].Has(ir.Loop) {
			return c.Bound
		}
	}
	return nil
}
