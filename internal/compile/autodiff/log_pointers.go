package autodiff

import "github.com/kiln/kiln/internal/compile/ir"

// The sweep back has the variables of a For's iteration at other addresses. So a pointer
// into one is logged as an offset from a stand-in, which is an address that no memory has.

func standIn(variable int) int64 { return 1<<62 + int64(variable)<<40 }

// variablesBehind returns the variables of an iteration that a slot may point into.
func (l *logger) variablesBehind(s slot) (locals []*ir.Value) {
	if s.value == nil {
		return nil
	}
	for _, o := range l.pointers.Of(s.value) {
		if l.plan.leadsInto([]*object{o}, l.parallel[s.value.Def.ID]) {
			locals = append(locals, o.local)
		}
	}
	return locals
}

// relative returns what the log holds for a slot's value.
func (l *logger) relative(s slot, v *ir.Value) *ir.Value {
	logged := v
	for i, local := range l.variablesBehind(s) {
		offset := l.Op(ir.Sub, l.BitsOf(v), l.BitsOf(l.Value(local)))
		moved := l.FromBits(l.Op(ir.Add, offset, l.I64(standIn(i))), ir.Ptr)
		logged = l.Op(ir.Select, l.Op(ir.ULt, offset, l.bytesOf(local.Def)), moved, logged)
	}
	return logged
}

// absolute is the inverse of relative.
func (l *logger) absolute(s slot, logged *ir.Value) *ir.Value {
	v := logged
	for i, local := range l.variablesBehind(s) {
		offset := l.Op(ir.Sub, l.BitsOf(logged), l.I64(standIn(i)))
		v = l.Op(ir.Select, l.Op(ir.ULt, offset, l.bytesOf(local.Def)), l.Op(ir.PtrAdd, l.Value(local), offset), v)
	}
	return v
}
