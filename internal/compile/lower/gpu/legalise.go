package gpu

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/target"
)

// Legalise replaces all that ir.Entry does not allow, and the atomics that the device lacks.
func Legalise(e Entry) {
	e.entry.Synchronises = e.Fn.Body.Contains(ordersMemory)
	l := entryLegaliser{e.target, e.entry.Synchronises, ir.NewRewriter(e.Fn)}
	l.Visit = l.visit
	e.Rewrite(l.Rewriter)
	for _, store := range e.Fn.Body.Find(func(in *ir.Instr) bool { return in.Op == ir.GroupStore }) {
		e.entry.GroupWords = max(e.entry.GroupWords, int(store.Imm))
	}
}

type entryLegaliser struct {
	target       target.GPU
	synchronises bool
	*ir.Rewriter
}

func (l entryLegaliser) visit(in *ir.Instr) bool {
	switch in.Op {
	case ir.Rare:
	case ir.Args:
		l.Bind(in.Results, launchArgs.get(l.Builder))
	case ir.Global:
		l.Bind(in.Results, l.Load(ir.Ptr, launchVars.get(l.Builder), l.I64(8*in.Args[0].Int()), ir.Fixed))
	case ir.FMin, ir.FMax:
		if l.target.HasExtremes {
			return false
		}
		l.Bind(in.Results, l.combine(in.Op, l.Value(in.Args[0]), l.Value(in.Args[1])))
	case ir.Load:
		l.load(in, l.Values(in.Args))
	case ir.Store:
		if in.Args[2].Type != ir.Bool {
			return false
		}
		l.Store(l.Value(in.Args[0]), l.Value(in.Args[1]), l.BitsOf(l.Value(in.Args[2])))
	case ir.CAS:
		l.Bind(in.Results, l.compareAndSwap(in.Flags, l.Values(in.Args)))
	case ir.Atomic, ir.Reduce:
		if l.hasAtomic(abi.Combine(in.Imm), in.AccessType()) {
			return false
		}
		l.exchangeLoop(in, l.Values(in.Args))
	default:
		return false
	}
	return true
}

func (l entryLegaliser) load(in *ir.Instr, args []*ir.Value) {
	t := in.Result().Type
	load := ir.Give(func() *ir.Value {
		if t == ir.Bool {
			return l.FromBits(l.Load(ir.I8, args[0], args[1], in.Flags&^ir.Guarded), t)
		}
		return l.Load(t, args[0], args[1], in.Flags&^ir.Guarded)
	})
	if in.Flags&ir.Guarded == 0 {
		l.Bind(in.Results, load(nil)...)
		return
	}
	l.Bind(in.Results, l.If(l.IsZero(args[0]), ir.Give(func() *ir.Value { return l.Zero(t) }), load)...)
}

// compareAndSwap is sequentially consistent, unless Relaxed. A target may only acquire and release, which
// is as strong while every atomic writes. An exchange that fails does not, so a write has to confirm it.
func (l entryLegaliser) compareAndSwap(flags ir.Flags, args []*ir.Value) *ir.Value {
	expected := args[2]
	swapped := func() *ir.Value {
		return l.Op(ir.Eq, l.OpWith(ir.CmpXchg, flags, args...), expected)
	}
	if !l.target.OnlyAcquireRelease || flags&ir.Relaxed != 0 {
		return swapped()
	}
	return l.Loop(nil, func(self *ir.Instr, _ []*ir.Value) []*ir.Value {
		l.BreakUnless(l.Op(ir.Not, swapped()), self, l.Bool(true))
		found := l.Atomic(abi.Or, 0, args[0], args[1], l.Zero(expected.Type))
		l.BreakUnless(l.Op(ir.Eq, found, expected), self, l.Bool(false))
		return nil
	})[0]
}

// combine is Op, with Go's rules for the least and greatest of floats spelled out.
func (l entryLegaliser) combine(op ir.Op, x, y *ir.Value) *ir.Value {
	if op != ir.FMin && op != ir.FMax {
		return l.Op(op, x, y)
	}
	// Where neither is less, the bits of both together keep a NaN, and the sign of a -0.
	xBits, yBits := l.BitsOf(x), l.BitsOf(y)
	tie, lesser, greater := l.Op(ir.Or, xBits, yBits), x, y
	if op == ir.FMax {
		tie, lesser, greater = l.Op(ir.Select, l.Op(ir.FEq, x, y), l.Op(ir.And, xBits, yBits), tie), y, x
	}
	return l.Op(ir.Select, l.Op(ir.FLt, x, y), lesser, l.Op(ir.Select, l.Op(ir.FLt, y, x), greater, l.FromBits(tie, x.Type)))
}

func (l entryLegaliser) hasAtomic(op abi.Combine, t ir.Type) bool {
	switch {
	case op == abi.FAdd && t == ir.F32:
		return l.target.Has(target.Float32AtomicAdd)
	case op == abi.FAdd:
		return l.target.Has(target.Float64AtomicAdd)
	}
	return t.IsInt()
}

// exchangeLoop tries an atomic until no other thread came between. Some thread wins each round, so lock step does no harm.
func (l entryLegaliser) exchangeLoop(in *ir.Instr, args []*ir.Value) {
	t, flags := in.AccessType(), in.Flags
	if in.Op == ir.Reduce && !l.synchronises {
		flags = ir.Relaxed
	}
	bits := ir.IntType(t.Bits())
	old := l.Loop([]*ir.Value{l.Load(bits, args[0], args[1], 0)}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
		old := l.FromBits(params[0], t)
		next := l.BitsOf(l.combine(ir.CombineOps[in.Imm], old, args[2]))
		found := l.OpWith(ir.CmpXchg, flags, args[0], args[1], params[0], next)
		l.BreakUnless(l.Op(ir.Not, l.Op(ir.Eq, found, params[0])), self, old)
		return []*ir.Value{found}
	})
	if in.Op == ir.Atomic {
		l.Bind(in.Results, old...)
	}
}
