// Package ir is kiln's intermediate representation: SSA with structured control flow.
//
// A function is a region: a list of instructions that ends in one terminator.
// A block, if, loop or for owns regions. A break leaves any construct around
// it and gives that construct its results; values made inside a region are not
// visible after it. A loop has one way back, a continue at the end of its body.
//
// Arithmetic never traps, so it can run for lanes and paths that do not need it.
// Only check faults. Memory is addressed as a root pointer plus a byte offset.
package ir

import "math"

// Func is a kernel.
type Func struct {
	Body *Region

	values    int
	instrs    int
	constants map[constantKey]*Value
}

// constantKey has no padding, which would make it slow to hash.
type constantKey struct{ typ, bits uint64 }

// Region is a list of instructions. The last is a terminator, and no other is.
type Region struct{ Instrs []*Instr }

// Instr is one operation.
type Instr struct {
	Op      Op
	ID      int // dense within the function
	Flags   Flags
	Pos     int // where in the source it comes from, for remarks alone; it is not printed
	Args    []*Value
	Results []*Value
	Imm     int64 // its meaning depends on Op
	Picks   []int // of a shuffle

	Regions []*Region
	Params  []*Value // of a loop, for, span or function
	Jumps   []*Instr // the breaks that leave this construct
	Target  *Instr   // of a break

	firstID int // no value made inside this construct has a lower ID
}

// Value is a constant, or a result or parameter of an instruction.
type Value struct {
	Type Type
	ID   int    // dense within the function
	Def  *Instr // nil for a constant
	// Param tells that the value is one of Def.Params.
	Param bool
	// Bits is a constant's value in every lane: a float's bits, or an integer, sign-extended.
	Bits uint64
	// Range holds every value that an integer can take, wherever it is used.
	Range Range
}

// NumValues returns one more than the highest ID.
func (f *Func) NumValues() int { return f.values }

// NumInstrs returns one more than the highest ID of an instruction.
func (f *Func) NumInstrs() int { return f.instrs }

func (f *Func) number(in *Instr) *Instr {
	in.ID = f.instrs
	f.instrs++
	return in
}

func (f *Func) newValue(t Type, def *Instr) *Value {
	f.values++
	return &Value{Type: t, ID: f.values - 1, Def: def, Range: FullRange(t)}
}

// Const returns the constant with the given low bits.
func (f *Func) Const(t Type, bits uint64) *Value {
	switch {
	case t.IsInt():
		bits = uint64(signExtend(bits, t.Bits()))
	case t.Kind == Bool.Kind:
		bits &= 1
	case t.Kind == F32.Kind:
		bits = uint64(uint32(bits))
	}
	key := constantKey{uint64(t.Kind)<<8 | uint64(t.Lanes), bits}
	v := f.constants[key]
	if v == nil {
		v = f.newValue(t, nil)
		v.Bits = bits
		if t.IsInt() {
			v.Range = Range{int64(bits), int64(bits)}
		}
		if f.constants == nil {
			f.constants = map[constantKey]*Value{}
		}
		f.constants[key] = v
	}
	return v
}

// IsConst reports whether v is a constant.
func (v *Value) IsConst() bool { return v.Def == nil }

// IsInt reports whether v is the integer constant n.
func (v *Value) IsInt(n int64) bool { return v.IsConst() && v.Type.IsInt() && v.Int() == n }

// IsTrue reports whether v is the constant true.
func (v *Value) IsTrue() bool { return v.IsConst() && v.Type.IsBool() && v.Bits == 1 }

// IsFalse reports whether v is the constant false.
func (v *Value) IsFalse() bool { return v.IsConst() && v.Type.IsBool() && v.Bits == 0 }

// Int returns an integer constant as a signed number.
func (v *Value) Int() int64 { return int64(v.Bits) }

// Uint returns an integer constant as an unsigned number.
func (v *Value) Uint() uint64 { return v.Bits & (math.MaxUint64 >> (64 - v.Type.Bits())) }

// Float returns a floating-point constant.
func (v *Value) Float() float64 {
	if v.Type.Kind == F32.Kind {
		return float64(math.Float32frombits(uint32(v.Bits)))
	}
	return math.Float64frombits(v.Bits)
}

// Op returns the operation that v is a result of, or Invalid.
func (v *Value) Op() Op {
	if v.Def == nil || v.Param {
		return Invalid
	}
	return v.Def.Op
}

// Arg returns an operand of the instruction that made v.
func (v *Value) Arg(i int) *Value { return v.Def.Args[i] }

// SplitConst returns x and c such that the integer v is x + c. x is nil if v is a constant.
func (v *Value) SplitConst() (x *Value, c int64) {
	switch {
	case v.IsConst():
		return nil, v.Int()
	case v.Op() == Add && v.Arg(1).IsConst():
		return v.Arg(0), v.Arg(1).Int()
	}
	return v, 0
}

// Root returns the pointer that v is an offset from.
func (v *Value) Root() *Value {
	for v.Op() == PtrAdd {
		v = v.Arg(0)
	}
	return v
}

// Result returns the only result.
func (in *Instr) Result() *Value { return in.Results[0] }

// Last returns the terminator.
func (r *Region) Last() *Instr { return r.Instrs[len(r.Instrs)-1] }

// Walk visits every instruction in order, a construct before its contents.
func (r *Region) Walk(visit func(*Instr)) {
	for _, in := range r.Instrs {
		visit(in)
		for _, inner := range in.Regions {
			inner.Walk(visit)
		}
	}
}

// Size counts the instructions in r, at any depth.
func (r *Region) Size() int {
	n := 0
	r.Walk(func(*Instr) { n++ })
	return n
}

// Guard recognises an if that either leaves for good or does nothing. It
// returns the arm that leaves, and the value of the condition that stays.
func (in *Instr) Guard() (exit *Region, stay, ok bool) {
	if in.Op != If || len(in.Jumps) != 1 || len(in.Results) != 0 {
		return nil, false, false
	}
	for i, arm := range in.Regions {
		if arm.Instrs[0] == in.Jumps[0] {
			return in.Regions[1-i], i == 0, true
		}
	}
	return nil, false, false
}

func signExtend(bits uint64, width int) int64 { return int64(bits<<(64-width)) >> (64 - width) }
