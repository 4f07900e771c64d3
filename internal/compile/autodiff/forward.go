package autodiff

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/fieldspec"
)

// forward gives each active value a tangent, which follows it through branches, loops and memory:
//
//	z = fmul x, y  =>  z = fmul x, y; dz = dx*y + dy*x
func (k *kernel) forward() *ir.Func {
	f := &forwarder{
		shadows:  newShadows(k, fieldspec.Dual),
		tangents: make([]scaled, k.fn.NumValues()),
		uses:     usesIn(k.fn.Body),
	}
	f.region(k.fn.Body)
	f.addPlaces(isWrite)
	return f.Finish()
}

type forwarder struct {
	*shadows
	tangents []scaled
	uses     map[*ir.Value]int
}

func (f *forwarder) tangent(v *ir.Value) *ir.Value {
	if !f.isActive(v) || f.Dead() {
		return f.Zero(v.Type)
	}
	return f.unscaled(f.tangents[v.ID]).value
}

// paired returns values that are passed to receivers, and then the tangents that the active receivers take.
func (f *forwarder) paired(values, receivers []*ir.Value) []*ir.Value {
	all := f.Values(values)
	for i, v := range receivers {
		if f.isActive(v) {
			all = append(all, f.tangent(values[i]))
		}
	}
	return all
}

// receive is the other end of paired.
func (f *forwarder) receive(receivers, all []*ir.Value) {
	if f.Dead() {
		return
	}
	f.Bind(receivers, all[:len(receivers)]...)
	all = all[len(receivers):]
	for _, v := range receivers {
		if f.isActive(v) {
			f.tangents[v.ID], all = scaled{value: all[0]}, all[1:]
		}
	}
}

func (f *forwarder) arm(in *ir.Instr, region int) ir.Body {
	return func(self *ir.Instr) []*ir.Value {
		f.Retarget(in, self)
		return f.region(in.Regions[region])
	}
}

func (f *forwarder) region(r *ir.Region) (next []*ir.Value) {
	for rest := r.Instrs; len(rest) > 0 && !f.Dead(); {
		in, done := rest[0], 1
		switch f.Pos = in.Pos; {
		case in.Op == ir.Continue:
			return f.paired(in.Args, f.Parent[in.ID].Params)
		case in.Op.Accesses():
			run := f.run(rest)
			f.access(run)
			done = len(run)
		default:
			f.instr(in)
		}
		rest = rest[done:]
	}
	return nil
}

func (f *forwarder) instr(in *ir.Instr) {
	switch in.Op {
	case ir.Break:
		f.Break(f.Target(in.Target), f.paired(in.Args, in.Target.Results)...)
	case ir.Block:
		f.receive(in.Results, f.Block(f.arm(in, 0)))
	case ir.If:
		f.receive(in.Results, f.If(f.Value(in.Args[0]), f.arm(in, 0), f.arm(in, 1)))
	case ir.Loop:
		f.receive(in.Results, f.Loop(f.paired(in.Args, in.Params), func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			f.BindParams(in, params)
			f.receive(in.Params, params)
			return f.arm(in, 0)(self)
		}))
	case ir.For:
		f.For(f.Values(in.Args), func(self *ir.Instr, indices []*ir.Value) {
			f.Bind(in.Params, indices...)
			f.arm(in, 0)(self)
		})
	case ir.Local:
		f.declare(in)
	case ir.Deactivate, ir.DeactivateAll:
		f.Copy(in)
		f.Effect(f.onShadow(in))
	default:
		if f.emitPrimal(in); len(in.Results) > 0 && f.isActive(in.Result()) && !f.Dead() {
			f.tangents[in.Result().ID] = f.differentiate(in)
		}
	}
}

func (f *forwarder) access(run []*ir.Instr) {
	if slices.ContainsFunc(run, func(in *ir.Instr) bool { return f.derivativesMayCollide(f.accessOf[in.ID]) }) {
		f.storeAsOne(run)
		return
	}
	for _, in := range run {
		f.Copy(in)
	}
	blamed := false
	for _, in := range run {
		switch {
		case !f.accessOf[in.ID].active:
		case in.Op == ir.Load:
			f.tangents[in.Result().ID] = scaled{value: f.load(in)}
		default:
			if !blamed {
				f.blameShadow(in)
			}
			op := ir.Reduce
			if blamed = true; in.Op == ir.Store {
				op = ir.Store
			}
			f.write(op, in.Imm, in, f.tangent(in.Args[2]))
		}
	}
}

func (f *forwarder) differentiate(in *ir.Instr) scaled {
	if in.Op == ir.Select {
		return scaled{value: f.Op(ir.Select, f.Value(in.Args[0]), f.tangent(in.Args[1]), f.tangent(in.Args[2]))}
	}
	t := in.Result().Type
	var total scaled
	for _, term := range f.terms(f.Builder, in, f.Value) {
		x, when := f.tangents[term.operand.ID], term.when
		if term.slope != nil && term.scale == 0 {
			x = f.unscaled(x) // once for all the products that share it
		}
		x.value = f.Convert(ir.FConv, x.value, t)
		if term.steep && !isFinite(term.slope) {
			// What does not move stays still, however steep the slope, and nothing moves what is flat.
			when = f.Op(ir.And, isNonZero(f.Builder, x.value), isNonZero(f.Builder, term.slope))
		}
		if term.slope != nil {
			x.value = f.product(x.value, term.slope)
		}
		if when != nil {
			x.value = f.Op(ir.Select, when, x.value, f.Zero(t))
		}
		if term.negated {
			x.value = f.Op(ir.FNeg, x.value)
		}
		if x = f.times(x, term.scale); total.value != nil {
			x = f.sumOfTerms(in, total, x)
		}
		total = x
	}
	if in.Op == ir.Require {
		require(f.Rewriter, in, total.value)
	}
	return total
}

// sumOfTerms adds two products that have no other use one by one under fastmath, so that each is fused.
func (f *forwarder) sumOfTerms(in *ir.Instr, x, y scaled) scaled {
	isTwoProducts := func(x scaled) bool {
		return x.scale == 0 && x.value.Op() == ir.FAdd && x.value.Arg(0).Op() == ir.FMul && x.value.Arg(1).Op() == ir.FMul
	}
	if isTwoProducts(x) {
		x, y = y, x
	}
	isShared := func(v *ir.Value) bool { return v.Op() == ir.FMul && f.uses[v] > 1 }
	if !isTwoProducts(y) || f.liberties != ir.Fuse|ir.Approx || slices.ContainsFunc(in.Args, isShared) {
		return f.sumOf(x, y)
	}
	return scaled{value: f.sum(f.sum(f.unscaled(x).value, y.value.Arg(0)), y.value.Arg(1))}
}
