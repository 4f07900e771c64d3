package frontend

import (
	"go/types"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
	"github.com/kiln/kiln/internal/format/abi"
)

// machineOps has the functions of package machine, without the widths that end some names.
var machineOps = map[string]ir.Op{
	"Sqrt": ir.Sqrt, "Abs": ir.FAbs, "Floor": ir.Floor, "Ceil": ir.Ceil, "Trunc": ir.FTrunc, "RoundToEven": ir.RoundEven, "FMA": ir.FMA,
	"Float32bits": ir.Bitcast, "Float32frombits": ir.Bitcast, "Float64bits": ir.Bitcast, "Float64frombits": ir.Bitcast,
	"OnesCount": ir.PopCount, "LeadingZeros": ir.LeadingZeros, "TrailingZeros": ir.TrailingZeros,
}

// derivativeOps has those that give their first argument, whatever its type.
var derivativeOps = map[string]ir.Op{"Detach": ir.Detach, "Chain": ir.Chain, "RequireApart": ir.Require}

var notApartFault = abi.Site{
	Format: "the vectors of this decomposition have no derivative, as two of its values are equal or opposite; for the rotation of an SVD, use Polar",
}

func (l *lowerer) markDerivative(op ir.Op, args []value) value {
	for i, arg := range args {
		args[i] = l.read(arg)
	}
	if !l.derive || args[0].t.kind != floatKind {
		return args[0]
	}
	in := ir.Instr{Op: op, Args: scalarsOf(args)}
	if op == ir.Require {
		in.Imm = int64(l.addSite(notApartFault))
	}
	return single(args[0].t, l.b.Emit(in, args[0].t.scalar))
}

func (l *lowerer) markRare() {
	if !l.derive { // to package autodiff it would be an effect
		l.b.Rare(ir.InLanes)
	}
}

func (l *lowerer) machine(fn *types.Func, args []value) value {
	if op, marks := derivativeOps[fn.Name()]; marks {
		return l.markDerivative(op, args)
	} else if fn.Name() == "Deriving" {
		return l.boolean(l.b.Bool(l.derive))
	} else if fn.Name() == "Sought" {
		return single(l.types.basic(types.Uint8), l.byteAt(args[0].parts[0], args[1].parts[0], ir.Sought))
	}
	t := l.resolve(fn.Signature().Results().At(0).Type())
	operands := scalarsOf(args)
	switch op := machineOps[strings.TrimRight(fn.Name(), "0123456789")]; {
	case op == ir.Invalid:
		panic("no lowering for machine." + fn.Name())
	case op == ir.Bitcast:
		return single(t, l.b.Convert(op, operands[0], t.scalar))
	case op == ir.Sqrt:
		return single(t, l.b.OpWith(op, l.liberties(op), operands...))
	case t.kind == intKind:
		return single(t, l.b.Resize(l.b.Op(op, operands...), t.scalar, false))
	default:
		return single(t, l.b.Op(op, operands...))
	}
}

func scalarsOf(args []value) []*ir.Value {
	scalars := make([]*ir.Value, len(args))
	for i, arg := range args {
		scalars[i] = arg.parts[0]
	}
	return scalars
}

// combines has each atomic's operation for signed, unsigned and floating-point numbers.
var combines = map[string][3]abi.Combine{
	"AtomicAdd": {abi.Add, abi.Add, abi.FAdd},
	"AtomicMin": {abi.SMin, abi.UMin, abi.FMin},
	"AtomicMax": {abi.SMax, abi.UMax, abi.FMax},
	"AtomicAnd": {abi.And, abi.And},
	"AtomicOr":  {abi.Or, abi.Or},
	"AtomicXor": {abi.Xor, abi.Xor},
}

// requireKernelAPI refuses the parts of package kiln that are for the host.
func (l *lowerer) requireKernelAPI(fn *types.Func) {
	switch fn.Name() {
	case "For", "For2", "For3", "AtomicCAS", "Shape", "Origin", "At", "Set", "Fill",
		"IsActive", "Activate", "Deactivate", "DeactivateAll", "Append", "Len", "Clear":
	case "Slice":
		l.refuse("use At and Set, or pass the slice to the kernel", "a field's Slice cannot be called in a kernel, which does not know its layout")
	default:
		if _, atomic := combines[fn.Name()]; !atomic {
			advice := "call it before or after the launch"
			if fn.Signature().Results().Len() > 0 {
				advice = "call it outside the kernel, and pass what it gives"
			}
			l.refuse(advice, "%s cannot be called in a kernel", qualifiedName(fn))
		}
	}
}

// kernelAPI lowers a call of a function or method of package kiln.
func (l *lowerer) kernelAPI(fn *function, args []value) []value {
	name, last := fn.declared.Name(), len(args)-1
	for i, param := range load.Inputs(fn.declared.Signature()) {
		args[i] = l.as(args[i], l.types.resolve(param.Type(), fn.env))
	}
	switch {
	case fn.declared.Signature().Recv() != nil && args[0].t.elem.elem == nil:
		return l.nodeMethod(name, args[0], args[1:])
	case fn.declared.Signature().Recv() != nil:
		return l.fieldMethod(name, args[0], args[1:])
	case strings.HasPrefix(name, "For"):
		l.parallelFor(scalarsOf(args[:last]), l.callee(args[last]))
		return nil
	}
	at := l.dereference(args[0]).at
	if name != "AtomicCAS" {
		return []value{l.atomic(name, at, args[1])}
	}
	l.noteWrite(at.root, args[1].t)
	operands := []*ir.Value{at.root, at.offset, args[1].parts[0], args[2].parts[0]}
	return []value{l.boolean(l.b.Op(ir.CAS, operands...))}
}

func (l *lowerer) parallelFor(extents []*ir.Value, body *function) {
	l.b.For(extents, func(_ *ir.Instr, indices []*ir.Value) { l.iterate(body, indices) })
}

// iterate lowers one iteration of a For.
func (l *lowerer) iterate(body *function, indices []*ir.Value) {
	args := make([]value, len(indices))
	for i, v := range indices {
		args[i] = l.integer(v)
	}
	l.anchors++
	l.iteration(true, func() { l.call(body, args) })
}

// atomic combines each number in v with its counterpart at a place, and returns the old ones.
func (l *lowerer) atomic(name string, at *place, v value) value {
	l.anchors++
	l.noteWrite(at.root, v.t)
	if v.t.large() {
		v = l.inMemory(v)
		old := l.inMemory(l.zero(v.t))
		l.eachPiece(v.t, l.b.I64(0), false, func(piece *typ, offset *ir.Value, blank bool) {
			if !blank {
				operand := l.read(value{t: piece, at: l.displace(v.at, offset)})
				l.store(l.displace(old.at, offset), l.atomic(name, l.displace(at, offset), operand))
			}
		})
		return old
	}
	old, forms := l.zero(v.t), combines[name]
	for i, sc := range v.t.flat() {
		if sc.blank {
			continue
		}
		if sc.typ.Size() < 4 {
			l.refuse("use cells with wider numbers", "an atomic on a field needs numbers of 32 or 64 bits, not %s", sc.owner.text)
		}
		combine := pick(sc.owner, forms[0], forms[1], forms[2])
		old.parts[i] = l.b.Atomic(combine, 0, at.root, l.offsetOf(at, sc), v.parts[i])
	}
	return old
}
