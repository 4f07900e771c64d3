// Package sketcher makes a kernel's sketch from its IR.
package sketcher

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/autodiff"
	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/compile/lower/calls"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/sketch"
)

// Encoded returns a kernel's sketch, or nil where the front end refuses the kernel.
func Encoded(in *load.Instance, debug bool) []byte {
	lowered, err := frontend.Lower(in, frontend.Options{Debug: debug, Derive: true})
	if err != nil {
		return nil
	}
	if lowered.Func, err = calls.Remove(lowered.Func, pass.Options{Untrusted: in.Options.Untrusted}, false); err != nil {
		return nil
	}
	feeds := autodiff.Feeds(lowered, in.Fset)
	k := Of(opt.Simplify(lowered.Func))
	if k == nil {
		return nil
	}
	k.Vars, k.Footprint, k.Feeds = lowered.Vars, lowered.Footprint, feeds
	for i := range k.Footprint.Places {
		k.Footprint.Places[i].Name = "" // messages take it from the metadata
	}
	return k.Encode()
}

// Of returns the code of a sketch, or nil if the function has control that a sketch lacks.
func Of(f *ir.Func) *sketch.Kernel {
	if f.Body.Contains(func(in *ir.Instr) bool {
		return (len(in.Regions) > 0 || in.Op.Terminates()) && twins[in.Op] == sketch.Any
	}) {
		return nil
	}
	c := &copier{needs: needsOf(f), values: map[*ir.Value]*sketch.Value{}, constructs: map[*ir.Instr]*sketch.Instr{}}
	c.kernel.Body = c.region(f.Body)
	return &c.kernel
}

// twins has the operations that a sketch knows. Any other gets the nearest that has its effects, or else gives anything.
var twins = map[ir.Op]sketch.Op{
	ir.Add: sketch.Add, ir.Sub: sketch.Sub, ir.Mul: sketch.Mul, ir.PtrAdd: sketch.PtrAdd,
	ir.SDiv: sketch.SDiv, ir.UDiv: sketch.UDiv, ir.SRem: sketch.SRem, ir.URem: sketch.URem,
	ir.And: sketch.And, ir.Or: sketch.Or, ir.Xor: sketch.Xor, ir.Shl: sketch.Shl, ir.LShr: sketch.LShr, ir.AShr: sketch.AShr,
	ir.SMin: sketch.SMin, ir.SMax: sketch.SMax, ir.UMin: sketch.UMin, ir.UMax: sketch.UMax,
	ir.Eq: sketch.Eq, ir.SLt: sketch.SLt, ir.ULt: sketch.ULt, ir.Not: sketch.Not, ir.Select: sketch.Select,
	ir.Trunc: sketch.Resize, ir.SExt: sketch.Resize, ir.ZExt: sketch.ZExt,
	ir.Args: sketch.Args, ir.Global: sketch.Global, ir.Local: sketch.Local, ir.Alloc: sketch.Local,
	ir.Load: sketch.Load, ir.Store: sketch.Store, ir.Reduce: sketch.Reduce, ir.Atomic: sketch.Update, ir.CAS: sketch.Update,
	ir.Field: sketch.Field, ir.Cell: sketch.Cell, ir.Extent: sketch.Extent, ir.Origin: sketch.Origin, ir.Over: sketch.Over,
	ir.Live: sketch.Any, ir.Blame: sketch.Any, ir.Activate: sketch.Activate, ir.DeactivateAll: sketch.DeactivateAll,
	ir.Check: sketch.Check, ir.Block: sketch.Block, ir.If: sketch.If, ir.Loop: sketch.Loop, ir.For: sketch.For,
	ir.Break: sketch.Break, ir.Continue: sketch.Continue, ir.Return: sketch.Return, ir.Unreachable: sketch.Unreachable,
}

// translate returns the operation that stands for an instruction, and the operands that it takes.
func translate(in *ir.Instr) (sketch.Op, []*ir.Value) {
	op, known := twins[in.Op]
	switch {
	case in.Op.Accesses() && twins[in.Args[0].Root().Op()] == sketch.Local, op == sketch.Eq && in.Args[0].Type.IsPtr():
		return sketch.Any, nil
	case !known && in.Op.Writes():
		return sketch.Update, in.Args[:1]
	case !known && in.Op.Reads():
		return sketch.Load, in.Args[:1]
	case !known && in.Op.OnField():
		return onField(in.Op), in.Args[:1]
	case op == sketch.Load && in.Flags&ir.Header != 0:
		return sketch.LoadHeader, in.Args
	case op == sketch.Load && in.Flags&ir.Fixed != 0:
		return sketch.LoadFixed, in.Args
	case op.Accesses():
		return op, in.Args[:2]
	case op == sketch.Check, op.OnField() && op != sketch.Cell:
		return op, in.Args[:1]
	case op == sketch.Any, op == sketch.Global, op == sketch.Local:
		return op, nil
	}
	return op, in.Args
}

func onField(op ir.Op) sketch.Op {
	switch {
	case op.Deactivates():
		return sketch.Deactivate
	case op.ChangesActivity():
		return sketch.Grow
	case op.ReadsActivity():
		return sketch.ReadActivity
	}
	return sketch.Ask
}

// copier writes what is needed of a function.
type copier struct {
	*needs
	kernel     sketch.Kernel
	values     map[*ir.Value]*sketch.Value
	constructs map[*ir.Instr]*sketch.Instr
}

func (c *copier) region(r *ir.Region) (out sketch.Region) {
	for _, in := range r.Instrs {
		if c.kept[in] {
			c.instr(in, &out)
		}
	}
	return out
}

func (c *copier) instr(in *ir.Instr, region *sketch.Region) {
	op, args := translate(in)
	out := &sketch.Instr{Op: op}
	for i, arg := range args {
		if to := c.receivers(in); to == nil || c.wanted[to[i]] {
			out.Args = append(out.Args, c.value(arg))
		}
	}
	out.Results, out.Params = c.defined(in.Results), c.defined(in.Params)
	switch {
	case op.Accesses() && len(args) == 1: // it may touch any byte
		offset := &sketch.Value{Type: 64}
		offset.Min, offset.Max = offset.Type.Range()
		*region = append(*region, &sketch.Instr{Op: sketch.Any, Results: []*sketch.Value{offset}})
		out.Args, out.Imm = append(out.Args, offset), 1
	case op.Accesses():
		out.Imm = in.AccessType().VectorSize()
	case op == sketch.Global:
		out.Imm = in.Args[0].Int()
	case op == sketch.Field, op == sketch.Extent, op == sketch.Origin:
		out.Imm = in.Imm
	case op == sketch.Break:
		out.Target = c.constructs[in.Target]
	case op == sketch.Loop:
		c.describeLoop(in, out)
	}
	c.constructs[in] = out
	for _, inner := range in.Regions {
		out.Regions = append(out.Regions, c.region(inner))
	}
	*region = append(*region, out)
	if out.Results != nil && !computes(in) {
		*region, out.Results = append(*region, &sketch.Instr{Op: sketch.Any, Results: out.Results}), nil
	}
}

// computes reports whether an instruction's results come from the operation that stands for it.
func computes(in *ir.Instr) bool {
	op, _ := translate(in)
	if op.Accesses() {
		return in.Op == ir.Load
	}
	return !op.OnField() || twins[in.Op] == op
}

func (c *copier) defined(values []*ir.Value) (out []*sketch.Value) {
	for _, v := range values {
		if c.wanted[v] {
			out = append(out, c.value(v))
		}
	}
	return out
}

func (c *copier) value(v *ir.Value) *sketch.Value {
	if out := c.values[v]; out != nil {
		return out
	}
	out := &sketch.Value{Type: sketch.Type(v.Type.Bits())}
	if v.Type.IsBool() {
		out.Type = sketch.Bool
	} else if v.Type.IsPtr() {
		out.Type = sketch.Ptr
	}
	out.Min, out.Max = out.Type.Range()
	if least, most := max(out.Min, v.Range.Min), min(out.Max, v.Range.Max); v.IsConst() {
		out.Min, out.Max, c.kernel.Consts = v.Int(), v.Int(), append(c.kernel.Consts, out)
	} else if v.Type.IsInt() && least <= most {
		out.Min, out.Max = least, most
	}
	c.values[v] = out
	return out
}

// describeLoop gives a loop what the analyses know of its parameters.
func (c *copier) describeLoop(in *ir.Instr, out *sketch.Instr) {
	body := in.Regions[0].Instrs
	top := slices.IndexFunc(body, func(in *ir.Instr) bool { return len(in.Regions) > 0 || in.Op.Writes() })
	for i, param := range in.Params {
		if !c.wanted[param] {
			continue
		}
		out.Trends = append(out.Trends, trend(in, i))
		if counter, ok := analysis.Counter(in, i); ok && out.Imm == 0 && counter.Step == 1 && !counter.Inclusive && counter.Guard == body[top] {
			out.Imm = int64(len(out.Trends))
		}
	}
}

func trend(loop *ir.Instr, i int) sketch.Trend {
	back := loop.Regions[0].Last()
	if !loop.Params[i].Type.IsInt() || back.Op != ir.Continue {
		return sketch.Wanders
	}
	if _, step := back.Args[i].SplitConst(); step < 0 || back.Args[i].Op() == ir.Sub {
		return sketch.Falls
	}
	return sketch.Rises
}
