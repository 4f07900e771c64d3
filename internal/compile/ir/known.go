package ir

import "slices"

// expression identifies a computation or, with no op, a condition.
type expression struct {
	op    Op
	typ   Type
	flags Flags
	imm   int64
	args  []*Value
}

// known gives the values of expressions. It is a hash table whose entries form a stack, so that a region's can be
// dropped at its end, and which borrows the operands. With a map and an undo log, passes take a quarter longer.
type known struct {
	entries []binding
	buckets []int32 // one more than the index of the newest entry in each
}

type binding struct {
	expression
	value *Value
	hash  uint32
	older int32 // as a bucket
}

func (e *expression) sum() uint32 {
	const golden = 0x9E3779B97F4A7C15
	h := (uint64(e.imm)<<16 + uint64(e.op)<<8 + uint64(e.typ.Kind)) * golden
	for _, v := range e.args {
		h = (h ^ h>>32 + uint64(v.ID)) * golden
	}
	return uint32(h >> 32)
}

func (k *known) bucket(hash uint32) *int32 { return &k.buckets[hash&uint32(len(k.buckets)-1)] }

// find returns what was last remembered for e, or nil.
func (k *known) find(e expression) *Value {
	if len(k.entries) == 0 {
		return nil
	}
	hash := e.sum()
	for i := *k.bucket(hash); i > 0; i = k.entries[i-1].older {
		if b := &k.entries[i-1]; b.hash == hash && b.op == e.op && b.typ == e.typ && b.flags == e.flags && b.imm == e.imm && slices.Equal(b.args, e.args) {
			return b.value
		}
	}
	return nil
}

func (k *known) remember(e expression, v *Value) {
	if len(k.entries) == len(k.buckets) {
		k.buckets = make([]int32, max(64, 4*len(k.buckets)))
		k.entries = slices.Grow(k.entries, len(k.buckets)-len(k.entries))
		for i := range k.entries {
			k.link(i)
		}
	}
	k.entries = append(k.entries, binding{expression: e, value: v, hash: e.sum()})
	k.link(len(k.entries) - 1)
}

func (k *known) link(i int) {
	newest := k.bucket(k.entries[i].hash)
	k.entries[i].older, *newest = *newest, int32(i+1)
}

// mark names the present, for forget.
func (k *known) mark() int { return len(k.entries) }

// forget drops what was learnt after a mark.
func (k *known) forget(mark int) {
	for i := len(k.entries) - 1; i >= mark; i-- {
		*k.bucket(k.entries[i].hash) = k.entries[i].older
	}
	k.entries = k.entries[:mark]
}
