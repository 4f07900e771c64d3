package frontend

import (
	"go/ast"
	"math"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
)

// maxAlloc is the size of Go's largest object.
const maxAlloc = 1 << 48

var (
	makeLengthFault   = abi.Site{Format: runtimeError + "makeslice: len out of range"}
	makeCapacityFault = abi.Site{Format: runtimeError + "makeslice: cap out of range"}
	growFault         = abi.Site{Format: runtimeError + "growslice: len out of range"}
)

func (l *lowerer) arenaSite() int64 {
	if l.in.Options.Untrusted {
		return int64(l.addSite(abi.Site{Format: "out of scratch memory: a text's limit is %s bytes", Operands: 1}))
	}
	return int64(l.addSite(abi.Site{Format: abi.ArenaMessage, Operands: 1}))
}

// obtain returns new memory with any contents. A modest constant size is a variable, until it is seen to escape.
func (l *lowerer) obtain(bytes *ir.Value) *place {
	const name = "memory from make, new or append"
	room := int64(l.limit(maxLocalBytes, maxTextLocalBytes))
	if l.b.Dead() || bytes.IsConst() && bytes.Int() <= room/16 && l.localBytes <= room/2 {
		return l.allocate(max(bytes.Int(), 0), name)
	}
	root := l.b.Emit(ir.Instr{Op: ir.Alloc, Imm: l.arenaSite(), Args: []*ir.Value{l.b.I64(0), bytes}}, ir.Ptr)
	l.locals[root] = &object{name: name, scope: l.scope}
	return &place{root, l.b.I64(0), ir.Member}
}

// newSlice returns a slice of new memory with any contents. Its capacity is not absurd.
func (l *lowerer) newSlice(t *typ, length, capacity *ir.Value) value {
	at := l.obtain(l.b.Op(ir.Mul, capacity, l.b.I64(t.elem.size)))
	return value{t: t, parts: []*ir.Value{l.b.OpWith(ir.PtrAdd, ir.NonNil, at.root, at.offset), length, capacity}}
}

// clearFrom zeroes a slice from an index up to its capacity.
func (l *lowerer) clearFrom(slice value, first *ir.Value) {
	if elem := slice.t.elem; elem.size > 0 {
		whole := value{t: slice.t, parts: []*ir.Value{slice.parts[0], slice.parts[2], slice.parts[2]}}
		l.b.Count(first, slice.parts[2], func(i *ir.Value) { l.store(l.element(whole, i).at, l.zero(elem)) })
	}
}

// isLength tells whether a slice can have so many elements.
func (l *lowerer) isLength(n *ir.Value, elem *typ) *ir.Value {
	most := int64(math.MaxInt64)
	if elem.size > 0 {
		most = maxAlloc / elem.size
	}
	return l.b.Op(ir.Not, l.b.Op(ir.ULt, l.b.I64(most), n))
}

func (l *lowerer) makeCall(e *ast.CallExpr) value {
	t := l.typeOf(e)
	l.requireUsable(t)
	l.requireStorable(t.elem)
	length := l.indexOf(e.Args[1]).Value
	capacity := length
	if len(e.Args) > 2 {
		capacity = l.indexOf(e.Args[2]).Value
	}
	l.moveTo(e.Lparen)
	l.insist(l.isLength(length, t.elem), makeLengthFault)
	l.insist(l.b.Op(ir.And, l.isLength(capacity, t.elem), l.b.Op(ir.Not, l.b.Op(ir.ULt, capacity, length))), makeCapacityFault)
	slice := l.newSlice(t, length, capacity)
	l.clearFrom(slice, l.b.I64(0))
	return slice
}

func (l *lowerer) newCall(e *ast.CallExpr) value {
	elem := l.typeOf(e).elem
	l.requireStorable(elem)
	first := l.zero(elem)
	if !l.in.Info.Types[e.Args[0]].IsType() {
		first = l.as(l.expr(e.Args[0]), elem)
	}
	l.moveTo(e.Lparen)
	at := l.obtain(l.b.I64(elem.size))
	l.initialise(at, first)
	return l.address(value{t: elem, at: at})
}

func (l *lowerer) appendCall(e *ast.CallExpr, args []value) value {
	b, t := l.b, l.typeOf(e)
	slice, added := l.as(args[0], t), args[1:]
	l.requireStorable(t.elem)
	if e.Ellipsis.IsValid() && added[0].t.kind != nilKind {
		from, count := &place{added[0].parts[0], b.I64(0), 0}, added[0].parts[1]
		return l.extend(slice, count, func(to *place) { l.move(to, from, t.elem, count) })
	}
	if e.Ellipsis.IsValid() || len(added) == 0 {
		return slice
	}
	for i, v := range added {
		if added[i] = l.as(v, t.elem); len(added) > 1 {
			added[i] = l.keep(added[i])
		}
	}
	return l.extend(slice, b.I64(int64(len(added))), func(to *place) {
		for i, v := range added {
			l.store(l.displace(to, b.I64(int64(i)*t.elem.size)), v)
		}
	})
}

// extend returns a slice that is longer by so many elements, which fill writes.
func (l *lowerer) extend(slice value, count *ir.Value, fill func(to *place)) value {
	b, elem := l.b, slice.t.elem
	old, capacity := slice.parts[1], slice.parts[2]
	length := b.Op(ir.Add, old, count)
	if elem.size == 0 {
		l.insist(l.isLength(length, elem), growFault)
	}
	// Where the slice is known to be full, its memory is not written, and so may be any.
	isFull, grows := old == capacity, b.Op(ir.SLt, capacity, length)
	if isFull {
		grows = b.Op(ir.SLt, b.I64(0), count)
	} else {
		l.resliced = append(l.resliced, slice.parts[0])
	}
	fillEnd := func(pointer *ir.Value) { fill(&place{pointer, l.scaled(old, old.Range.Max, elem), 0}) }
	room := b.If(grows, func(*ir.Instr) []*ir.Value {
		if count.IsConst() && !isFull && !l.derive {
			b.Rare(ir.Seldom)
		}
		grown := l.grow(slice, length)
		if isFull {
			fillEnd(grown.parts[0])
		}
		return []*ir.Value{grown.parts[0], grown.parts[2]}
	}, func(*ir.Instr) []*ir.Value { return []*ir.Value{slice.parts[0], capacity} })
	if b.Dead() {
		return l.zero(slice.t)
	}
	if !isFull {
		fillEnd(room[0])
	}
	return value{t: slice.t, parts: []*ir.Value{room[0], length, room[1]}}
}

// grow copies a slice into new memory, and leaves the elements from its length up to the new one unset.
// Go doubles only small capacities, but here the old memory is not collected, and doubling wastes the least.
func (l *lowerer) grow(slice value, length *ir.Value) value {
	b, elem, capacity := l.b, slice.t.elem, length
	if elem.size > 0 {
		capacity = b.Op(ir.SMax, length, b.Op(ir.Mul, slice.parts[2], b.I64(2)))
		capacity = b.Op(ir.SMax, capacity, b.I64(8/elem.size))
	}
	grown := l.newSlice(slice.t, length, capacity)
	if elem.count > 0 {
		b.Count(b.I64(0), slice.parts[1], func(i *ir.Value) { l.copyPieces(l.element(grown, i).at, l.element(slice, i).at, elem) })
	}
	l.clearFrom(grown, length)
	return grown
}
