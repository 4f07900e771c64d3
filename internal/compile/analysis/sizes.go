package analysis

import "github.com/kiln/kiln/internal/compile/ir"

// HasSize reports whether SpanSizes knows a root.
func HasSize(root *ir.Value) bool {
	op := root.Op()
	return op == ir.Local || op == ir.Alloc || op == ir.Global || op == ir.Load && root.Def.Imm > 0
}

// SpanSizes finds how many bytes can be reached from a root.
type SpanSizes struct {
	// headers holds the places of the slice lengths and capacities that the kernel loads.
	headers map[Location]bool
	bytes   map[*ir.Value]*ir.Value
}

// NewSpanSizes prepares for a rewriting of f, which must Note each load.
func NewSpanSizes(f *ir.Func) *SpanSizes {
	s := &SpanSizes{headers: map[Location]bool{}, bytes: map[*ir.Value]*ir.Value{}}
	f.Body.Walk(func(in *ir.Instr) {
		if in.Op == ir.Load && in.Flags&ir.Header != 0 {
			s.headers[LocationOf(in)] = true
		}
	})
	return s
}

// Note loads a slice's size beside its pointer, where both are sure to belong together.
func (s *SpanSizes) Note(r *ir.Rewriter, load *ir.Instr) {
	if load.Flags&ir.Elements == 0 {
		return
	}
	const length, capacity = 8, 16
	member := int64(length)
	beyond := LocationOf(load)
	if beyond.Constant += capacity; load.Flags&ir.Text == 0 && (load.Flags&ir.Checked == 0 || s.headers[beyond]) {
		member = capacity
	}
	offset := r.Op(ir.Add, r.Value(load.Args[1]), r.I64(member))
	count := r.Load(ir.I64, r.Value(load.Args[0]), offset, load.Flags&(ir.Header|ir.Fixed|ir.Guarded))
	s.bytes[load.Result()] = r.Op(ir.Mul, count, r.I64(load.Imm))
}

// Of returns the bytes behind an old root that HasSize.
func (s *SpanSizes) Of(r *ir.Rewriter, root *ir.Value) *ir.Value {
	if bytes := s.bytes[root]; bytes != nil {
		return bytes
	}
	if root.Op() == ir.Alloc {
		return r.Value(root.Arg(1))
	}
	return r.Op(ir.Select, r.IsZero(r.Value(root)), r.I64(0), r.I64(root.Def.Imm))
}
