package ir

import (
	"math"
	"math/bits"
	"slices"
)

// slot says which types an operand or a result may have: a set of kinds, and conditions.
// Conditions refer to the instruction's own type, which is that of its first slot with own.
type slot uint32

const (
	_ slot = 1 << iota // a bit for each Kind
	kindBool
	kindI8
	kindI16
	kindI32
	kindI64
	kindF32
	kindF64
	kindPtr

	scalar
	vector
	ownKind
	ownLanes
	orScalar // excuses a scalar from ownLanes
	narrower
	wider
	resized  // narrower or wider
	recast   // has the own type's size, and just one of the two is an integer
	constant // of the value, as is variable
	variable // a Local
	carried  // the construct has a parameter of this type
	optional
	repeated // any number of times

	own       = ownKind | ownLanes
	kindInt   = kindI8 | kindI16 | kindI32 | kindI64
	kindFloat = kindF32 | kindF64
	kindAny   = kindBool | kindInt | kindFloat | kindPtr
)

// The slots that the table uses most. The plurals are a scalar or a vector of the own type.
const (
	none    slot = 0
	boolean      = kindBool | scalar
	i32          = kindI32 | scalar
	i64          = kindI64 | scalar
	ptr          = kindPtr | scalar

	bools    = kindBool | own
	ints     = kindInt | own
	floats   = kindFloat | own
	bitwise  = kindBool | ints
	anything = kindAny | own
	lanes    = anything | vector
	intWord  = kindI32 | kindI64 | own | scalar
	word     = kindFloat | intWord

	lane     = kindAny | ownKind | scalar
	mask     = kindBool | ownLanes
	toInt    = kindInt | ownLanes
	toFloat  = kindFloat | ownLanes
	bases    = kindPtr | ownLanes | orScalar
	indices  = kindI32 | kindI64 | ownLanes
	axes     = i64 | repeated
	nextAxis = i64 | carried | optional
	several  = kindAny | repeated
)

type slots []slot

func (s slot) has(bits slot) bool { return s&bits == bits }

func (s slot) accepts(v *Value, own Type) bool {
	t := v.Type
	refused := s&kindAny&(1<<t.Kind) == 0 ||
		s.has(scalar) && t.IsVector() || s.has(vector) && !t.IsVector() ||
		s.has(ownKind) && t.Kind != own.Kind ||
		s.has(ownLanes) && t.Lanes != own.Lanes && (t.IsVector() || !s.has(orScalar)) ||
		s.has(narrower) && t.Kind >= own.Kind || s.has(wider) && t.Kind <= own.Kind ||
		s.has(resized) && t.Kind == own.Kind ||
		s.has(recast) && (t.Size() != own.Size() || t.IsInt() == own.IsInt()) ||
		s.has(constant) && !v.IsConst() || s.has(variable) && v.Op() != Local
	return !refused
}

// match reports whether the values fill the slots. It also returns those that have parameters.
func (list slots) match(values []*Value, own Type) (withParams []*Value, ok bool) {
	for _, s := range list {
		taken := 0
		for ; len(values) > 0 && s != none && (taken == 0 || s.has(repeated)); taken++ {
			if !s.accepts(values[0], own) {
				return nil, false
			}
			if s.has(carried) {
				withParams = append(withParams, values[0])
			}
			values = values[1:]
		}
		if taken == 0 && s != none && s&(optional|repeated) == 0 {
			return nil, false
		}
	}
	return withParams, len(values) == 0
}

// ownType returns the zero Type, which fills no slot, if the value that would tell is missing.
func (d *definition) ownType(args, results []*Value) Type {
	i := slices.IndexFunc(d.operands, func(s slot) bool { return s.has(own) })
	switch {
	case 0 <= i && i < len(args):
		return args[i].Type
	case len(results) > 0:
		return results[0].Type
	}
	return Type{}
}

func (d *definition) accepts(in *Instr) bool {
	own := d.ownType(in.Args, in.Results)
	withParams, takes := d.operands.match(in.Args, own)
	_, gives := slots{d.result}.match(in.Results, own)
	return takes && gives && (in.Op == Function || sameTypes(withParams, in.Params))
}

// resultType is for an operation whose operands decide it.
func (d *definition) resultType(args []*Value) Type {
	t := d.ownType(args, nil)
	if !d.result.has(ownKind) {
		t.Kind = Kind(bits.TrailingZeros32(uint32(d.result)))
	}
	if !d.result.has(ownLanes) {
		t.Lanes = 0
	}
	return t
}

// immediate is the meaning of an instruction's Imm, and the values that it may have.
type immediate struct {
	meaning string
	Range
}

var (
	noImm      = immediate{}
	immBytes   = immediate{"size", Range{0, math.MaxInt64}}
	immScale   = immediate{"scale", FullRange(I64)}
	immSite    = immediate{"site", Range{-1, math.MaxInt32}}    // -1 is abi.Stopped
	immAxis    = immediate{"axis", Range{0, math.MaxInt32}}     // past the last, after a check of the rank that fails
	immCombine = immediate{"combiner", Range{0, math.MaxUint8}} // an abi.Combine
	immNumber  = immediate{"number", Range{0, math.MaxInt32}}
	immRarity  = immediate{"rarity", Range{0, InLanes}}
	immLanes   = immediate{"lanes", Range{0, math.MaxUint8}}
)
