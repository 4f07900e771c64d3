package frontend

import (
	"go/token"
	"go/types"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
)

// pin marks the copies of a loop's variables that its post statement works on.
// In Go they would be those of the next iteration too, so no pointer to them may last.
func (l *lowerer) pin(vars []*types.Var) {
	for _, v := range vars {
		if o := l.locals[l.frame.vars[v].at.root]; o != nil {
			o.pinned = true
		}
	}
}

// moveEscapes makes an alloc of each local that outlives its round of a loop, or its call. All those have the same memory.
func (l *lowerer) moveEscapes(f *ir.Func, p *pointsTo) {
	kept := keptObjects(f, p)
	if len(kept) == 0 && len(f.Functions()) == 0 {
		return
	}
	made := map[*object]*ir.Instr{}
	for root, o := range l.locals {
		made[o] = root.Def
	}
	lifetimes := analysis.NewLifetimes(f, func(v *ir.Value) (objects []*ir.Instr) {
		for _, o := range p.Of(v) {
			if made[o] != nil {
				objects = append(objects, made[o])
			}
		}
		return objects
	}, p.spend)
	f.Body.Walk(func(in *ir.Instr) {
		switch {
		case in.Op == ir.For && len(f.Functions()) > 0:
			// Scopes cannot tell which call of a function has made an object.
			for _, store := range lifetimes.Publishing(in) {
				l.at = token.Pos(store.Pos)
				l.refuse("store an index instead", "a slice, pointer or field cannot be stored in memory that may have been made outside the For")
			}
		case in.Op == ir.Local && kept[l.locals[in.Result()]] && lifetimes.Escapes(in):
			l.at = token.Pos(in.Pos)
			if o := l.locals[in.Result()]; o.pinned {
				l.refuse("take its address in the loop's body", "a pointer to %s that the loop's post statement takes cannot outlast that statement", o.name)
			}
			in.Op, in.Args, in.Imm = ir.Alloc, []*ir.Value{l.b.I64(0), l.b.I64(in.Imm)}, l.arenaSite()
		}
	})
}

// keptObjects returns the kernel's own objects whose addresses are stored or passed out of a construct.
func keptObjects(f *ir.Func, p *pointsTo) map[*object]bool {
	kept := map[*object]bool{}
	f.Body.Walk(func(in *ir.Instr) {
		values := in.Args
		if in.Op == ir.Store {
			values = values[2:]
		} else if !in.Op.Terminates() {
			return
		}
		for _, v := range values {
			for _, o := range p.Of(v) {
				if o.scope != nil {
					kept[o] = true
				}
			}
		}
	})
	return kept
}
