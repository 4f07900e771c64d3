package passes

import (
	"unsafe"

	"github.com/kiln/kiln/internal/ir"
	"github.com/kiln/kiln/internal/layout"
)

// lowerFields replaces the operations on fields by loads from their
// layout.Storage and arithmetic. No other pass knows how a field is stored.
func lowerFields(u *unit) {
	isField := func(in *ir.Instr) bool { return ir.Field <= in.Op && in.Op <= ir.Cell }
	if !contains(u.fn.Body, isField) {
		return
	}
	const member = ir.Fixed | ir.Member
	var storage layout.Storage
	r := ir.NewRewriter(u.fn)
	r.Visit = func(in *ir.Instr) bool {
		if !isField(in) {
			return false
		}
		args := r.Values(in.Args)
		count := func(array uintptr, axis int) *ir.Value {
			return loadWord(r.Builder, ir.I64, args[0], array+8*uintptr(axis), member|ir.Length)
		}
		switch in.Op {
		case ir.Field:
			r.Bind(in.Results, args[0])
		case ir.Live:
			r.Bind(in.Results, r.Op(ir.Not, loadWord(r.Builder, ir.Bool, args[0], unsafe.Offsetof(storage.Destroyed), member)))
		case ir.Extent:
			r.Bind(in.Results, count(unsafe.Offsetof(storage.Shape), int(in.Imm)))
		default:
			indices := args[1:]
			cell := r.I64(0)
			for axis, index := range indices {
				if axis < len(indices)-1 {
					index = r.Op(ir.Mul, index, count(unsafe.Offsetof(storage.Stride), axis))
				}
				cell = r.Op(ir.Add, cell, index)
			}
			data := r.Emit(ir.Instr{
				Op: ir.Load, Flags: member | ir.Header | ir.Elements | ir.Checked, Imm: 1,
				Args: []*ir.Value{args[0], r.I64(int64(unsafe.Offsetof(storage.Data)))},
			}, ir.Ptr)
			r.Bind(in.Results, r.OpWith(ir.PtrAdd, ir.NonNil, data, r.Op(ir.Mul, cell, r.I64(in.Imm))))
		}
		return true
	}
	u.rewrite(r)
}
