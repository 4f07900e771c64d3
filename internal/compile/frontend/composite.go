package frontend

import (
	"go/ast"
	"go/constant"
	"slices"
)

// entry is one member or element that a composite literal gives.
type entry struct {
	expr   ast.Expr
	t      *typ
	first  int
	offset int64
	blank  bool
}

func (l *lowerer) composite(e *ast.CompositeLit) value {
	t := l.typeOf(e)
	if t.kind != pointerKind {
		return l.literal(e, t)
	}
	// In []*T{{...}} the & is implied.
	return l.addressOfCopy(l.literal(e, t.elem))
}

func (l *lowerer) addressOfCopy(v value) value {
	return l.address(value{t: v.t, at: l.ownPlace(v, "")})
}

func (l *lowerer) literal(e *ast.CompositeLit, t *typ) value {
	l.moveTo(e.Pos())
	l.requireUsable(t)
	switch t.kind {
	case structKind:
		entries := l.memberEntries(e, t)
		blank := slices.ContainsFunc(entries, func(e entry) bool { return e.blank })
		return l.assemble(t, entries, len(entries) == len(t.members) && !blank)
	case arrayKind:
		entries, _ := l.elementEntries(e, t.elem)
		return l.assemble(t, entries, int64(len(entries)) == t.length)
	case sliceKind:
		entries, n := l.elementEntries(e, t.elem)
		backing := l.assemble(l.types.arrayOf(t.elem, n), entries, int64(len(entries)) == n)
		return l.wholeSlice(t, l.ownPlace(backing, ""), n)
	}
	return l.zero(t)
}

func (l *lowerer) memberEntries(e *ast.CompositeLit, t *typ) []entry {
	entries := make([]entry, len(e.Elts))
	for i, elt := range e.Elts {
		l.moveTo(elt.Pos())
		m := &t.members[i]
		if pair, ok := elt.(*ast.KeyValueExpr); ok {
			name := pair.Key.(*ast.Ident).Name
			m, elt = &t.members[slices.IndexFunc(t.members, func(m member) bool { return m.name == name })], pair.Value
		}
		l.requireMember(m)
		entries[i] = entry{elt, m.t, m.first, m.offset, m.name == "_"}
	}
	return entries
}

// elementEntries also returns the length that holds the elements.
func (l *lowerer) elementEntries(e *ast.CompositeLit, elem *typ) (entries []entry, length int64) {
	var next int64
	for _, elt := range e.Elts {
		l.moveTo(elt.Pos())
		l.requireStorable(elem)
		if pair, ok := elt.(*ast.KeyValueExpr); ok {
			next, _ = constant.Int64Val(constant.ToInt(l.in.Info.Types[pair.Key].Value))
			elt = pair.Value
		}
		entries = append(entries, entry{elt, elem, int(next * elem.count), next * elem.size, false})
		next++
		length = max(length, next)
	}
	return entries, length
}

// assemble makes a struct or an array, with zeros where the entries are not complete.
func (l *lowerer) assemble(t *typ, entries []entry, complete bool) value {
	v := l.zero(t)
	if t.large() && len(entries) > 0 {
		at := l.allocate(t.size, "")
		if !complete {
			l.store(at, v)
		}
		v.at, v.holding = at, fresh
	}
	for _, e := range entries {
		switch part := l.as(l.expr(e.expr), e.t); {
		case e.blank:
		case t.large():
			l.initialise(l.displace(v.at, l.b.I64(e.offset)), part)
		case e.t.count > 0:
			copy(v.parts[e.first:], l.partsOf(part))
		}
	}
	return v
}
