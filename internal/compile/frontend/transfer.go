package frontend

import (
	"fmt"
	"go/ast"
	"go/types"

	"github.com/kiln/kiln/internal/compile/ir"
)

// transfer is closure conversion. It copies values, with the variables that their
// functions capture, for use where the IR values in them cannot be seen.
type transfer struct {
	l *lowerer
	// key is all that is known of the copies at compile time.
	key []byte
	// slots are the scalars in the copies, and roots the pointers that any place can emit for itself.
	slots, roots []**ir.Value
	// lengths has the numbers of the slots that are lengths or capacities.
	lengths []int
	// originals and copies are the captured variables.
	originals, copies []*variable
	numbers           map[*variable]int
}

func (l *lowerer) newTransfer() *transfer { return &transfer{l: l, numbers: map[*variable]int{}} }

func (t *transfer) note(format string, args ...any) { t.key = fmt.Appendf(t.key, format, args...) }

// scalars returns what has to travel.
func (t *transfer) scalars() []*ir.Value {
	scalars := make([]*ir.Value, len(t.slots))
	for i, slot := range t.slots {
		scalars[i] = *slot
	}
	return scalars
}

// arrive makes the copies valid at the current place, given the scalars there.
func (t *transfer) arrive(scalars []*ir.Value) {
	for i, slot := range t.slots {
		*slot = scalars[i]
	}
	for _, i := range t.lengths {
		t.l.b.Inherit(scalars[i], ir.Range{Max: ir.MaxLength})
	}
	for _, root := range t.roots {
		old := (*root).Def
		*root = t.l.b.Emit(ir.Instr{Op: old.Op, Imm: old.Imm, Args: append([]*ir.Value(nil), old.Args...)}, ir.Ptr)
	}
}

func (t *transfer) value(v value) value {
	t.l.step()
	t.note("(%d ", v.t.id)
	moved := value{t: v.t}
	switch {
	case v.fn != nil:
		moved.fn = t.function(v.fn)
	case v.at != nil:
		moved.at, moved.holding = t.place(v.at), min(v.holding, frozen)
		t.note("%d", moved.holding)
	default:
		t.note("%d", len(v.parts))
		moved.parts = append(moved.parts, v.parts...)
		for i := range moved.parts {
			if flat := v.t.flat(); i < len(flat) && flat[i].flags&ir.Length != 0 {
				t.lengths = append(t.lengths, len(t.slots))
			}
			t.slots = append(t.slots, &moved.parts[i])
		}
	}
	t.note(")")
	return moved
}

func (t *transfer) place(at *place) *place {
	moved := *at
	// Passes count on it that no pointer leads to the arguments.
	if root := at.root.Root(); root.Op() == ir.Args || root.Op() == ir.Global {
		if at.root != root {
			moved.root, moved.offset = root, t.l.b.Op(ir.Add, at.root.Arg(1), at.offset)
		}
		t.note("root %v %d ", root.Op(), moved.flags)
		for _, number := range root.Def.Args {
			t.note("%d ", number.Int())
		}
		if t.roots = append(t.roots, &moved.root); moved.offset.IsConst() {
			t.note("at %d ", moved.offset.Int())
		} else {
			t.slots = append(t.slots, &moved.offset)
		}
		return &moved
	}
	t.note("place ")
	moved = place{t.l.b.OpWith(ir.PtrAdd, ir.NonNil, at.root, at.offset), t.l.b.I64(0), 0}
	t.slots = append(t.slots, &moved.root)
	return &moved
}

func (t *transfer) function(fn *function) *function {
	moved := *fn
	t.note("func %p %p %p %p %p ", fn.declared, fn.env, fn.literal, fn.selector, fn.owner)
	if fn.receiver != nil {
		receiver := t.value(*fn.receiver)
		moved.receiver = &receiver
	}
	switch {
	case fn.literal != nil:
		moved.captured = t.frame(fn.captured, t.l.namesIn(fn.literal.Body))
	case fn.yield != nil:
		t.note("%p %p ", fn.yield.loop, fn.yield.deferred)
		moved.captured = t.frame(fn.captured, fn.yield.names(t.l))
	}
	return &moved
}

// frame copies those of the variables that a frame has, or has captured.
func (t *transfer) frame(from *frame, names []*types.Var) *frame {
	t.note("%p %t %t ", from.env, from.library, from.precise)
	moved := &frame{survey: from.survey, env: from.env, library: from.library, precise: from.precise, vars: map[*types.Var]*variable{}}
	for _, name := range names {
		if v := from.lookup(name); v != nil {
			moved.vars[name] = t.variable(v)
		}
		t.note(",")
	}
	return moved
}

func (t *transfer) variable(v *variable) *variable {
	if n, known := t.numbers[v]; known {
		t.note("#%d", n)
		return t.copies[n]
	}
	moved := &variable{region: nowhere, parallel: v.parallel}
	t.numbers[v], t.originals, t.copies = len(t.copies), append(t.originals, v), append(t.copies, moved)
	moved.value = t.value(v.value)
	return moved
}

// namesIn lists, once each, the variables that code uses and does not declare.
func (l *lowerer) namesIn(code ast.Node) []*types.Var {
	names, known := l.captures[code]
	if known {
		return names
	}
	seen := map[*types.Var]bool{}
	for n := range ast.Preorder(code) {
		name, ok := n.(*ast.Ident)
		if !ok {
			continue
		}
		if v, ok := l.in.Info.Uses[name].(*types.Var); ok && !v.IsField() && !seen[v] && (v.Pos() < code.Pos() || v.Pos() >= code.End()) {
			names, seen[v] = append(names, v), true
		}
	}
	l.captures[code] = names
	return names
}
