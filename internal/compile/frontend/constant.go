package frontend

import (
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/metadata"
)

// The most constant data that a kernel has, and an untrusted one.
const (
	maxConstantBytes     = 64 << 20
	maxTextConstantBytes = 1 << 20
)

// constantData returns the place of some bytes, which is aligned for any type. They hold no pointer but nil, and nothing may store there.
// They are an entry in the table of variables, so that devices and tapes treat them as any other.
func (l *lowerer) constantData(bytes string) *place {
	if bytes == "" {
		bytes = "\x00" // a device has no address for nothing
	}
	name := metadata.Constant(bytes)
	number, known := l.varIndex[name]
	if !known {
		number = len(l.vars)
		l.varIndex[name] = number
		l.vars, l.varTypes = append(l.vars, name), append(l.varTypes, l.types.arrayOf(l.types.basic(types.Uint8), int64(len(bytes))))
		l.limitConstants()
	}
	root := l.b.Emit(ir.Instr{Op: ir.Global, Args: []*ir.Value{l.b.I64(int64(number))}, Imm: int64(len(bytes))}, ir.Ptr)
	return &place{root, l.b.I64(0), ir.Member | ir.Fixed}
}

func (l *lowerer) limitConstants() {
	total, most := 0, l.limit(maxConstantBytes, maxTextConstantBytes)
	for _, v := range l.vars {
		if v.IsConstant() {
			total += len(v.Name)
		}
	}
	if l.steps += len(l.vars) / 64; total > most {
		l.refuse("pass the data to the kernel", "the kernel has more than %d MiB of constant data", most>>20)
	}
}

// constantAt returns the bytes from a pointer to the end of the constant data that it is known to point at.
func (l *lowerer) constantAt(pointer *ir.Value, offset int64) (string, bool) {
	if pointer.Op() == ir.PtrAdd && pointer.Arg(1).IsConst() {
		pointer, offset = pointer.Arg(0), offset+pointer.Arg(1).Int()
	}
	if pointer.Op() != ir.Global || pointer.Arg(0).Uint() >= uint64(len(l.vars)) {
		return "", false
	}
	v := l.vars[pointer.Arg(0).Int()]
	if !v.IsConstant() || uint64(offset) > uint64(len(v.Name)) {
		return "", false
	}
	return v.Name[offset:], true
}

// foldLoad returns what a load of constant data gives, or nil.
func (l *lowerer) foldLoad(root, offset *ir.Value, t ir.Type) *ir.Value {
	if !offset.IsConst() {
		return nil
	}
	bytes, ok := l.constantAt(root, offset.Int())
	if !ok || int64(len(bytes)) < t.Size() {
		return nil
	}
	var bits uint64
	for i := range t.Size() {
		bits |= uint64(bytes[i]) << (8 * i)
	}
	return l.b.Const(t, bits)
}
