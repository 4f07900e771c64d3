package frontend

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/fieldspec"
)

// storage is a field or a node that is known to be live.
type storage struct {
	l     *lowerer
	field *ir.Value
}

func (l *lowerer) storageOf(receiver value, destroyed string) storage {
	s := storage{l, l.read(l.dereference(receiver)).parts[0]}
	l.checkNotNil(s.field)
	s.field = s.query(ir.Field, 0, ir.Ptr) // it gets its class once it is known where pointers lead
	l.insist(s.query(ir.Live, 0, ir.Bool), abi.Site{Format: destroyed})
	return s
}

func (s storage) query(op ir.Op, imm int64, t ir.Type, indices ...*ir.Value) *ir.Value {
	return s.l.b.Emit(ir.Instr{Op: op, Imm: imm, Args: append([]*ir.Value{s.field}, indices...)}, t)
}

func (s storage) act(op ir.Op, imm int64, indices ...*ir.Value) {
	s.l.b.Effect(ir.Instr{Op: op, Imm: imm, Args: append([]*ir.Value{s.field}, indices...)})
}

// blame makes the current line the one that faults if a tree's memory runs out.
func (s storage) blame() {
	if !s.l.b.Dead() {
		s.act(ir.Blame, int64(s.l.addSite(abi.Site{Format: fieldspec.LimitMessage, Operands: 1})))
	}
}

func (s storage) origin(axis int) *ir.Value { return s.query(ir.Origin, int64(axis), ir.I64) }
func (s storage) extent(axis int) *ir.Value { return s.query(ir.Extent, int64(axis), ir.I64) }

// inRange checks the user's indices, and returns them counted from the origin.
func (s storage) inRange(indices []*ir.Value) []*ir.Value {
	for axis, i := range indices {
		indices[axis] = s.l.b.Op(ir.Sub, i, s.origin(axis))
		s.l.checkIndex(index{Value: indices[axis]}, s.extent(axis))
	}
	return indices
}

// eachActive emits a For over the active cells.
func (s storage) eachActive(extents []*ir.Value, body func(indices []*ir.Value)) {
	l, site := s.l, 0
	if l.fieldFors > 0 {
		site = l.addSite(abi.Site{Format: fieldspec.NestingMessage})
	}
	l.fieldFors++
	l.b.For(extents, func(_ *ir.Instr, indices []*ir.Value) {
		s.act(ir.Over, int64(site))
		body(indices)
	})
	l.fieldFors--
}

func (l *lowerer) fieldMethod(name string, receiver value, args []value) []value {
	b, rank, cell := l.b, int(receiver.t.elem.length), receiver.t.elem.elem
	if cell.pointers {
		l.refuse("keep indices into a slice there instead", "a field's cells cannot hold pointers, as %v does", cell)
	}
	s := l.storageOf(receiver, fieldspec.DestroyedMessage)
	cellAt := func(indices []*ir.Value) *place {
		return &place{s.query(ir.Cell, cell.size, ir.Ptr, indices...), b.I64(0), 0}
	}
	extents, origins, shape := make([]*ir.Value, rank), make([]*ir.Value, rank), make([]value, rank)
	for axis := range rank {
		extents[axis], origins[axis] = s.extent(axis), s.origin(axis)
		shape[axis] = l.integer(extents[axis])
	}
	switch name {
	case "Shape":
		return shape
	case "Origin":
		lowest := make([]value, rank)
		for axis, i := range origins {
			lowest[axis] = l.integer(i)
		}
		return lowest
	case "For":
		s.eachActive(extents, func(indices []*ir.Value) {
			shifted := make([]*ir.Value, rank)
			for axis, i := range indices {
				shifted[axis] = b.Op(ir.Add, i, origins[axis])
			}
			l.iterate(l.callee(args[0]), shifted)
		})
		return nil
	case "Fill":
		v := l.keep(args[0])
		s.blame()
		s.eachActive(extents, func(indices []*ir.Value) { l.store(cellAt(indices), v) })
		return nil
	}
	indices := s.inRange(scalarsOf(args[:rank]))
	at := cellAt(indices)
	if name == "At" {
		return []value{l.keep(value{t: cell, at: at})}
	}
	if s.blame(); cell.count == 0 {
		s.act(ir.Activate, 0, indices...) // there is no store to do it
	}
	if name == "Set" {
		l.store(at, args[rank])
		return nil
	}
	return []value{l.atomic(name, at, l.keep(args[rank]))}
}

func (l *lowerer) nodeMethod(name string, receiver value, args []value) []value {
	b, s := l.b, l.storageOf(receiver, fieldspec.DestroyedNodeMessage)
	if name == "DeactivateAll" {
		s.act(ir.DeactivateAll, 0)
		return nil
	}
	list := l.read(args[0]).parts
	if !list[1].IsConst() {
		l.refuse("write the indices out, as in node.IsActive(i, j)", "the number of a node's indices must be known at compile time")
	}
	given := int(list[1].Int())
	trait := func(t fieldspec.Trait) *ir.Value { return s.query(ir.Trait, int64(t), ir.I64) }
	tag, wanted := trait(fieldspec.TraitTag), trait(fieldspec.TraitRank)
	require := func(t fieldspec.Trait, message string) {
		l.insist(l.b.NonZero(trait(t)), abi.Site{Format: message, Operands: 1}, tag)
	}
	switch name {
	case "Append", "Len", "Clear":
		require(fieldspec.TraitList, fieldspec.NoListMessage)
		wanted = b.Op(ir.Sub, wanted, b.I64(1))
	case "Deactivate":
		require(fieldspec.TraitSparse, fieldspec.NotSparseMessage)
	}
	l.insist(b.Op(ir.Eq, wanted, b.I64(int64(given))), abi.Site{Format: fieldspec.RankMessage(given), Operands: 2}, tag, wanted)
	if given > fieldspec.MaxRank {
		b.Unreachable()
		return nil
	}
	indices := make([]*ir.Value, given)
	for axis := range indices {
		indices[axis] = b.Load(ir.I64, list[0], b.I64(8*int64(axis)), 0)
	}
	indices = s.inRange(indices)
	switch name {
	case "IsActive":
		return []value{l.boolean(s.query(ir.IsActive, 0, ir.Bool, indices...))}
	case "Activate":
		s.blame()
		s.act(ir.Activate, 0, indices...)
	case "Deactivate":
		s.act(ir.Deactivate, 0, indices...)
	case "Clear":
		s.act(ir.Deactivate, 0, append(indices, b.I64(0))...)
	case "Len":
		return []value{l.integer(s.query(ir.ListLen, 0, ir.I64, indices...))}
	case "Append":
		s.blame()
		full := l.addSite(abi.Site{Format: fieldspec.FullMessage, Operands: 2})
		return []value{l.integer(b.Op(ir.Add, s.query(ir.Append, int64(full), ir.I64, indices...), s.origin(given)))}
	}
	return nil
}
