package frontend

import (
	"math/bits"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// allocate makes a variable of the kernel. A temporary has no name.
func (l *lowerer) allocate(size int64, name string) *place {
	if l.b.Dead() {
		return &place{l.b.Zero(ir.Ptr), l.b.I64(0), 0}
	}
	l.reserve(size)
	root := l.b.Root(ir.Local, size)
	l.locals[root] = &object{name: name, scope: l.scope}
	return &place{root, l.b.I64(0), ir.Member}
}

func (l *lowerer) displace(at *place, bytes *ir.Value) *place {
	flags := at.flags
	if !bytes.IsConst() {
		flags &^= ir.Member
	}
	return &place{at.root, l.b.Op(ir.Add, at.offset, bytes), flags}
}

// scaled returns the offset of an element, whose index is known to lie from 0 to last.
func (l *lowerer) scaled(index *ir.Value, last int64, elem *typ) *ir.Value {
	// The clamp changes no index. It shows the analysis of pointers that the element is no
	// neighbour of its array, and keeps the builder from folding the size into arithmetic that wraps.
	const longestArray = 1 << 30 // other slices are spared a clamp, which hides a stride
	if elem.pointers && last >= 0 && (last < longestArray || foldsInexactly(index)) {
		index = l.b.Op(ir.UMin, index, l.b.I64(min(last, ir.MaxLength)))
	}
	return l.b.Op(ir.Mul, index, l.b.I64(elem.size))
}

// foldsInexactly reports whether an index may come into range by wrapping around, as 3*i can be 1.
// Times a size it is then not the multiple of 3*size that it looks like.
func foldsInexactly(index *ir.Value) bool {
	const near = 1 << 20
	rest, c := index.SplitConst()
	switch {
	case rest == nil:
		return false
	case c < -near || near < c:
		return true
	}
	return rest.Op() == ir.Mul && rest.Arg(1).IsConst() && bits.OnesCount64(rest.Arg(1).Uint()) != 1 && rest.Range == ir.FullRange(ir.I64)
}

func (l *lowerer) offsetOf(at *place, sc scalar) *ir.Value {
	l.step()
	return l.b.Op(ir.Add, at.offset, l.b.I64(sc.offset))
}

func (l *lowerer) loadScalar(at *place, sc scalar) *ir.Value {
	args, flags := []*ir.Value{at.root, l.offsetOf(at, sc)}, sc.flags|at.flags
	if known := l.foldLoad(args[0], args[1], sc.typ); known != nil {
		return known
	}
	if flags&ir.Elements != 0 && !l.unchecked {
		flags |= ir.Checked
	}
	return l.b.Emit(ir.Instr{Op: ir.Load, Flags: flags, Imm: sc.pointee, Args: args}, sc.typ)
}

// store writes v. Large values may overlap.
func (l *lowerer) store(to *place, v value) {
	switch {
	case !v.t.large():
		parts := l.partsOf(v)
		for i, sc := range v.t.flat() {
			l.b.Store(to.root, l.offsetOf(to, sc), parts[i])
		}
		l.noteWrite(to.root, v.t)
	case v.isZeroFill():
		l.noteWrite(to.root, v.t)
		l.eachPiece(v.t, l.b.I64(0), false, func(piece *typ, offset *ir.Value, _ bool) {
			l.store(l.displace(to, offset), l.zero(piece))
		})
	case v.t.kind == arrayKind && v.holding == borrowed:
		l.move(to, v.at, v.t.elem, l.b.I64(v.t.length))
	default:
		l.copyPieces(to, v.at, v.t)
	}
}

// initialise is store for a place that v cannot overlap.
func (l *lowerer) initialise(to *place, v value) {
	v.holding = frozen
	l.store(to, v)
}

// copyPieces copies between places that are the same, or do not overlap.
func (l *lowerer) copyPieces(to, from *place, t *typ) {
	l.noteWrite(to.root, t)
	l.eachPiece(t, l.b.I64(0), false, func(piece *typ, offset *ir.Value, _ bool) {
		l.store(l.displace(to, offset), value{t: piece, at: l.displace(from, offset)})
	})
}

// eachPiece visits the usable parts of a type that are not large, with loops over
// large arrays. It tells of each whether it lies in a blank member.
func (l *lowerer) eachPiece(t *typ, offset *ir.Value, blank bool, visit func(piece *typ, offset *ir.Value, blank bool)) {
	l.step()
	switch {
	case t.count == 0:
	case !t.large():
		visit(t, offset, blank)
	case t.kind == arrayKind:
		l.b.Count(l.b.I64(0), l.b.I64(t.length), func(i *ir.Value) {
			l.eachPiece(t.elem, l.b.Op(ir.Add, offset, l.scaled(i, t.length-1, t.elem)), blank, visit)
		})
	default:
		for _, m := range t.members {
			if m.usable() {
				l.eachPiece(m.t, l.b.Op(ir.Add, offset, l.b.I64(m.offset)), blank || m.name == "_", visit)
			}
		}
	}
}

// move copies n elements, which may overlap.
func (l *lowerer) move(to, from *place, elem *typ, n *ir.Value) {
	b := l.b
	if elem.count == 0 {
		l.noteWrite(to.root, elem)
		return
	}
	loop := func(backwards bool) ir.Body {
		return func(*ir.Instr) []*ir.Value {
			b.Count(b.I64(0), n, func(i *ir.Value) {
				if backwards {
					i = b.Op(ir.Sub, b.Op(ir.Sub, n, b.I64(1)), i)
				}
				offset := l.scaled(i, n.Range.Max-1, elem)
				l.copyPieces(l.displace(to, offset), l.displace(from, offset), elem)
			})
			return nil
		}
	}
	b.If(l.startsInside(to, from, b.Op(ir.Mul, n, b.I64(elem.size))), loop(true), loop(false))
}

// startsInside tells whether inner lies after the start of outer, and within its bytes.
func (l *lowerer) startsInside(inner, outer *place, bytes *ir.Value) *ir.Value {
	b := l.b
	x, start := b.Op(ir.PtrAdd, inner.root, inner.offset), b.Op(ir.PtrAdd, outer.root, outer.offset)
	if x.Root() != start.Root() && (isApart(x, start) || isApart(start, x)) {
		return b.Bool(false)
	}
	number := func(p *ir.Value) *ir.Value {
		switch {
		case x.Root() != start.Root():
			return b.Convert(ir.Bitcast, p, ir.I64)
		case p.Op() == ir.PtrAdd:
			return p.Arg(1)
		}
		return b.I64(0)
	}
	end := b.Op(ir.PtrAdd, start, bytes)
	return b.Op(ir.And, b.Op(ir.SLt, number(start), number(x)), b.Op(ir.SLt, number(x), number(end)))
}

// isApart reports whether p is in a local variable that q, which has another root, cannot be in.
func isApart(p, q *ir.Value) bool {
	return (p.Root().IsLocal() || p.Root().Op() == ir.Alloc) && (q.IsExternal() || slices.Contains([]ir.Op{ir.Local, ir.Alloc, ir.Cell}, q.Root().Op()))
}

// equal compares two values of one type.
func (l *lowerer) equal(x, y value) *ir.Value {
	b, t := l.b, x.t
	if t.gaps {
		l.refuse("compare its numbers one by one", "%v has members that kernels cannot compare", t)
	}
	if !t.large() {
		left, right, all := l.read(x).parts, l.read(y).parts, b.Bool(true)
		for i, sc := range t.flat() {
			switch {
			case sc.blank:
			case sc.owner.kind == stringKind:
				if sc.typ == ir.Ptr {
					all = l.andSameText(all, left[i:], right[i:])
				}
			case sc.owner.kind == interfaceKind:
				if sc.typ == ir.I64 {
					all = l.and(all, func() *ir.Value {
						return l.equalDynamic(l.inspect(sc.owner, left[i:]), l.inspect(sc.owner, right[i:]), false)
					})
				}
			case sc.typ.IsFloat():
				all = b.Op(ir.And, all, b.Op(ir.FEq, left[i], right[i]))
			default:
				all = b.Op(ir.And, all, b.Op(ir.Eq, left[i], right[i]))
			}
		}
		return all
	}
	pieceOf := func(v value, piece *typ, offset *ir.Value) value {
		if v.isZeroFill() {
			return l.zero(piece)
		}
		return value{t: piece, at: l.displace(v.at, offset)}
	}
	return l.condition(b.Block(func(self *ir.Instr) []*ir.Value {
		l.eachPiece(t, b.I64(0), false, func(piece *typ, offset *ir.Value, blank bool) {
			if !blank {
				b.BreakUnless(l.equal(pieceOf(x, piece, offset), pieceOf(y, piece, offset)), self, b.Bool(false))
			}
		})
		return []*ir.Value{b.Bool(true)}
	}))
}

// condition returns the boolean result of a construct, which has none if its end is not reached.
func (l *lowerer) condition(results []*ir.Value) *ir.Value {
	if len(results) == 0 {
		return l.b.Bool(false)
	}
	return results[0]
}
