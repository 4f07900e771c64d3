package frontend

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/load"
)

// kernel lowers the entry point, which reads its arguments from the args struct
// and stores its results there. It returns the kernel's signature.
func (l *lowerer) kernel(constants map[string][]byte) string {
	l.at = l.in.Func.Pos()
	var typeArgs []*typ
	for _, t := range l.in.TypeArgs {
		typeArgs = append(typeArgs, l.types.resolve(t, l.types.root))
	}
	fn := &function{declared: l.in.Func.Origin(), env: l.types.functionEnv(l.in.Func.Origin(), typeArgs)}
	l.frame = &frame{env: fn.env}
	sig := fn.declared.Signature()
	params, results := load.Inputs(sig), slices.Collect(sig.Results().Variables())

	block := &shape{kind: structKind}
	if len(typeArgs) > 0 {
		// The markers of type parameters take no space, but are aligned as pointers.
		marker := l.resolve(types.NewArray(types.Typ[types.Uintptr], 0))
		block.members = append(block.members, member{t: marker})
	}
	first := len(block.members)
	for i, v := range slices.Concat(params, results) {
		block.members = append(block.members, member{name: v.Name(), t: l.boundaryType(v, i >= len(params), i == len(params)+len(results)-1)})
	}
	block.layOut()
	l.args = block
	inputs, outputs := block.members[first:first+len(params)], block.members[first+len(params):]

	root := l.b.Root(ir.Args, block.size)
	args := make([]value, len(params))
	for i, m := range inputs {
		args[i] = value{t: m.t, at: &place{root, l.b.I64(m.offset), ir.Member | ir.Fixed}, holding: frozen}
		if name := params[i].Name(); constants != nil && slices.Contains(l.in.Options.Const, name) {
			l.moveTo(params[i].Pos())
			args[i] = l.decode(m.t, constants[name])
		}
	}
	l.at = l.in.Func.Pos()
	for i, v := range l.call(fn, args) {
		if isError(v.t) {
			l.returnError(v)
		} else {
			l.initialise(&place{root, l.b.I64(outputs[i].offset), 0}, v)
		}
	}
	signature := "func"
	if len(typeArgs) > 0 {
		signature += fmt.Sprint(typeArgs)
	}
	signature += "(" + typeList(inputs) + ")"
	if len(outputs) > 0 {
		signature += " (" + typeList(outputs) + ")"
	}
	return signature
}

func typeList(members []member) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.t.String()
	}
	return strings.Join(names, ", ")
}

// boundaryType returns the type of one of the kernel's own parameters or results.
func (l *lowerer) boundaryType(v *types.Var, result, last bool) *typ {
	l.moveTo(v.Pos())
	t := l.resolve(v.Type())
	switch l.requireUsable(t); {
	case !result:
	case isError(t) && l.in.Options.Untrusted:
		l.refuse(`write panic("what went wrong"), which the launcher returns as its own error`, "the kernel of a text cannot return an error")
	case isError(t) && (!last || v.Type() != t.named.Type()):
		l.refuse("make it the last result, and write its type as error", "a kernel can return only one error, which becomes the launcher's own")
	case t.pointers && !isError(t):
		l.refuse("return indices or numbers, or write into a slice that the caller passes",
			"a kernel cannot return %v, which is or holds a reference: it would bypass the garbage collector", t)
	}
	return t
}

// decode makes a constant from its little-endian memory.
func (l *lowerer) decode(t *typ, memory []byte) value {
	if t.large() {
		at := l.allocate(t.size, "")
		l.decodeInto(at, t, memory)
		return value{t: t, at: at, holding: fresh}
	}
	v := value{t: t}
	for _, sc := range t.flat() {
		var bits uint64
		for i, b := range memory[sc.offset : sc.offset+sc.typ.Size()] {
			bits |= uint64(b) << (8 * i)
		}
		v.parts = append(v.parts, l.b.Const(sc.typ, bits))
	}
	return v
}

func (l *lowerer) decodeInto(at *place, t *typ, memory []byte) {
	part := func(t *typ, offset int64) { l.decodeInto(l.displace(at, l.b.I64(offset)), t, memory[offset:]) }
	switch {
	case !t.large():
		l.store(at, l.decode(t, memory))
	case t.kind == arrayKind:
		for i := range t.length {
			part(t.elem, i*t.elem.size)
		}
	default:
		for _, m := range t.members {
			part(m.t, m.offset)
		}
	}
}
