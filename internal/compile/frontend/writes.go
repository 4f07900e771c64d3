package frontend

import (
	"go/token"

	"github.com/kiln/kiln/internal/compile/ir"
)

// write is a store or an atomic, to be judged once it is known where pointers lead.
type write struct {
	at    token.Pos
	frame *frame
	scope *scope
	root  *ir.Value // the memory that is written
	// traced tells that the type has something for the garbage collector to follow.
	traced bool
}

func pointersAmong(values []*ir.Value) []*ir.Value {
	var pointers []*ir.Value
	for _, v := range values {
		if v.Type.IsPtr() && !v.IsConst() {
			pointers = append(pointers, v)
		}
	}
	return pointers
}

func (l *lowerer) noteWrite(root *ir.Value, t *typ) {
	plainLocal := !t.pointers && root.Op() == ir.Local
	if !l.b.Dead() && !plainLocal {
		l.writes = append(l.writes, write{l.at, l.frame, l.scope, root, t.pointers})
	}
}

// checkWrites makes the refusals that syntax alone cannot.
func (l *lowerer) checkWrites(p *pointsTo) {
	for _, w := range l.writes {
		l.at, l.frame = w.at, w.frame
		l.tolerate(func() {
			for _, o := range p.Of(w.root) {
				l.checkTarget(w, o)
			}
		})
	}
}

func (l *lowerer) checkTarget(w write, o *object) {
	switch {
	case o.global:
		l.refuse("return the value, or write through a slice, pointer or field", "a kernel cannot write to the package variable %s", o.name)
	case !w.traced:
	case o.scope == nil:
		l.refuse("store an index instead, or only the members that are numbers",
			"a slice, pointer or field, or a value that holds any reference, can be stored only in the kernel's own variables: elsewhere it would bypass the garbage collector")
	case w.scope.racesFor(o.scope):
		l.refuse("store an index instead, or declare the variable inside the For",
			"a slice, pointer or field cannot be stored in %s, which is declared outside the For", o.describe())
	}
}

func (o *object) describe() string {
	if o.name == "" {
		return "a literal or temporary value"
	}
	return o.name
}
