package passes

import "github.com/kiln/kiln/internal/ir"

// hoist moves loads that are the same in every iteration to before their For:
//
//	for { check p != nil; w = load p, 8 }  =>  w = load p, 8 !guarded; for { check p != nil }
//
// It takes only members at constant offsets, which are safe to load early. A
// load that the iteration's own writes could change stays.
func hoist(u *unit) {
	r := ir.NewRewriter(u.fn)
	hoisted := map[*ir.Instr]bool{}
	r.Visit = func(in *ir.Instr) bool {
		if in.Op == ir.For {
			hoistFrom(r, in, hoisted)
		}
		return hoisted[in]
	}
	u.rewrite(r)
}

func hoistFrom(r *ir.Rewriter, loop *ir.Instr, hoisted map[*ir.Instr]bool) {
	type load struct {
		root, offset *ir.Value
		typ          ir.Type
		flags        ir.Flags
		pointee      int64
	}
	loaded := map[load]*ir.Value{}
	inside := definedIn(loop)
	var written writeSet
	loop.Regions[0].Walk(func(in *ir.Instr) {
		written.add(in)
		if in.Op == ir.Args || in.Op == ir.Global {
			r.Copy(in)
			hoisted[in] = true
		}
		if in.Op != ir.Load || !in.Args[1].IsConst() || inside(in.Args[0]) && !hoisted[in.Args[0].Def] || written.changes(in) {
			return
		}
		at := load{r.Value(in.Args[0]), r.Value(in.Args[1]), in.Result().Type, in.Flags, in.Imm}
		switch op := at.root.Op(); {
		case op == ir.Args || op == ir.Global || op == ir.Local:
			if at.offset.Int() < 0 || at.offset.Int() > at.root.Def.Imm-at.typ.Size() {
				return
			}
		case in.Flags&ir.Member != 0 && op != ir.PtrAdd:
			at.flags |= ir.Guarded
		default:
			return
		}
		if loaded[at] == nil {
			loaded[at] = r.Emit(ir.Instr{Op: ir.Load, Flags: at.flags, Imm: in.Imm, Args: []*ir.Value{at.root, at.offset}}, at.typ)
		}
		r.Bind(in.Results, loaded[at])
		hoisted[in] = true
	})
}
