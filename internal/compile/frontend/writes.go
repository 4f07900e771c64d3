package frontend

import (
	"go/token"

	"github.com/kiln/kiln/internal/compile/ir"
)

// write is a store, an atomic or a return, to be judged once it is known where pointers lead.
type write struct {
	at    token.Pos
	frame *frame
	scope *scope
	// root is the memory that is written. A return has none, and its scope is the caller's.
	root *ir.Value
	// traced tells that the type has something for the garbage collector to follow.
	traced   bool
	pointers []*ir.Value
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

func (l *lowerer) noteWrite(root *ir.Value, t *typ, parts []*ir.Value) {
	plainLocal := !t.pointers && root.Op() == ir.Local
	if !l.b.Dead() && !plainLocal {
		l.writes = append(l.writes, write{l.at, l.frame, l.scope, root, t.pointers, pointersAmong(parts)})
	}
}

func (l *lowerer) noteReturn(parts []*ir.Value, to *scope) {
	if pointers := pointersAmong(parts); !l.b.Dead() && len(pointers) > 0 {
		l.writes = append(l.writes, write{at: l.at, frame: l.frame, scope: to, pointers: pointers})
	}
}

// checkWrites makes the refusals that syntax alone cannot.
func (l *lowerer) checkWrites(p *pointsTo) {
	for _, w := range l.writes {
		l.at, l.frame = w.at, w.frame
		l.tolerate(func() { l.checkWrite(p, w) })
	}
}

func (l *lowerer) checkWrite(p *pointsTo, w write) {
	keptIn := func(keeper *scope, named bool) {
		for _, pointer := range w.pointers {
			for _, o := range p.Of(pointer) {
				l.checkLifetime(o, keeper, named)
			}
		}
	}
	if w.root == nil {
		keptIn(w.scope, true)
		return
	}
	for _, o := range p.Of(w.root) {
		l.checkTarget(w, o)
		keptIn(o.scope, w.root.Root().IsLocal())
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

// checkLifetime refuses to keep a pointer to o in a scope that outlasts o's. Every
// iteration has the same memory for o, where Go would allocate anew.
func (l *lowerer) checkLifetime(o *object, keeper *scope, named bool) {
	if o.scope != nil && !o.scope.outlasts(keeper, named) {
		l.refuse("declare it before the loop, or copy the value",
			"a pointer to %s, or a slice of it, outlives the iteration that declares it, which would need allocation", o.describe())
	}
}

func (o *object) describe() string {
	if o.name == "" {
		return "a literal or temporary value"
	}
	return o.name
}
