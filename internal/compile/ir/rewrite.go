package ir

// Rewriter copies a function through a Builder, which simplifies it on the
// way. A pass is a Visit that emits something else for some instructions.
// Any part can be copied more than once.
type Rewriter struct {
	*Builder
	// Visit, if set, sees each instruction first, and reports whether it has dealt with it.
	Visit func(in *Instr) bool

	values  []*Value
	targets map[*Instr]*Instr
}

// NewRewriter prepares to copy f.
func NewRewriter(f *Func) *Rewriter {
	r := &Rewriter{Builder: NewBuilder(), values: make([]*Value, f.values), targets: map[*Instr]*Instr{}}
	r.IfConvert = true
	return r
}

// Run copies f and returns the new function.
func (r *Rewriter) Run(f *Func) *Func {
	r.Region(f.Body)
	return r.Finish()
}

// Value returns what stands for an old value.
func (r *Rewriter) Value(old *Value) *Value {
	if old.IsConst() {
		return r.Const(old.Type, old.Bits)
	}
	if r.values[old.ID] == nil && r.Dead() {
		return r.Zero(old.Type) // a construct gives no results here
	}
	return r.values[old.ID]
}

// Values returns what stands for each old value.
func (r *Rewriter) Values(old []*Value) []*Value {
	values := make([]*Value, len(old))
	for i, v := range old {
		values[i] = r.Value(v)
	}
	return values
}

// Bind makes new values stand for old ones. There may be none, where the builder is Dead.
func (r *Rewriter) Bind(old []*Value, values ...*Value) {
	for i, v := range values {
		r.values[old[i].ID] = v
	}
}

// BindParams makes the first parameters of a new loop stand for those of an old one.
func (r *Rewriter) BindParams(old *Instr, params []*Value) {
	for i := range old.Params {
		r.Inherit(params[i], old.ParamRange(i))
	}
	r.Bind(old.Params, params[:len(old.Params)]...)
}

// Retarget makes breaks that left the old construct leave the new one. A loop inherits a loop's flags.
func (r *Rewriter) Retarget(old, target *Instr) {
	if r.targets[old] = target; old.Op == Loop && target != nil && target.Op == Loop {
		target.Flags = old.Flags
	}
}

// Target returns the construct that stands for an old one.
func (r *Rewriter) Target(old *Instr) *Instr { return r.targets[old] }

// Region copies the instructions of a region to the current place. Those of
// a loop end in a continue, whose values it returns.
func (r *Rewriter) Region(old *Region) (next []*Value) {
	for _, in := range old.Instrs {
		switch r.Pos = in.Pos; {
		case r.Dead():
			return nil
		case r.Visit != nil && r.Visit(in):
		case in.Op == Continue:
			next = r.Values(in.Args)
			for i, v := range next {
				next[i] = r.Decided(v)
			}
			return next
		default:
			r.Copy(in)
		}
	}
	return nil
}

// Arm returns a Body that copies one region of a construct.
func (r *Rewriter) Arm(old *Instr, region int) Body {
	return func(self *Instr) []*Value {
		r.Retarget(old, self)
		return r.Region(old.Regions[region])
	}
}

// Copy emits an instruction as it was, and visits what is inside it.
func (r *Rewriter) Copy(in *Instr) {
	args := r.Values(in.Args)
	switch in.Op {
	case Break:
		r.Break(r.Target(in.Target), args...)
	case Block:
		r.Bind(in.Results, r.Block(r.Arm(in, 0))...)
	case If:
		r.Bind(in.Results, r.If(args[0], r.Arm(in, 0), r.Arm(in, 1))...)
	case Loop:
		r.Bind(in.Results, r.copyLoop(in, args)...)
	case For:
		r.For(args, func(self *Instr, indices []*Value) {
			r.Bind(in.Params, indices...)
			r.Arm(in, 0)(self)
		})
	case Span:
		r.CopySpan(in, args[0], args[1], in.Flags)
	case Task:
		r.Task(in.Imm, args, func(self *Instr) { r.Arm(in, 0)(self) })
	case Function:
		r.copyFunction(in)
	default:
		r.CopyWith(in, args)
	}
}

// CopyWith emits an instruction that has no regions, with other arguments.
func (r *Rewriter) CopyWith(in *Instr, args []*Value) {
	if in.Op == Call {
		r.copyCall(in, args)
		return
	}
	like := Instr{Op: in.Op, Flags: in.Flags, Imm: in.Imm, Picks: in.Picks, Args: args}
	if len(in.Results) == 0 {
		r.Effect(like)
		return
	}
	r.values[in.Result().ID] = r.Emit(like, in.Result().Type)
}

// CopySpan emits a span's body over a part of its range.
func (r *Rewriter) CopySpan(in *Instr, lo, hi *Value, flags Flags) {
	r.Span(lo, hi, in.Imm, flags, func(self *Instr, index *Value) {
		r.Inherit(index, in.Params[0].Range)
		r.Bind(in.Params, index)
		r.Arm(in, 0)(self)
	})
}

// Inherit tightens the range of a parameter that is not yet used.
func (b *Builder) Inherit(param *Value, known Range) {
	if both := (Range{max(param.Range.Min, known.Min), min(param.Range.Max, known.Max)}); both.Min <= both.Max {
		param.Range = both
	}
}

// copyLoop keeps only the parameters that change.
func (r *Rewriter) copyLoop(in *Instr, first []*Value) []*Value {
	r.Bind(in.Params, first...)
	back := in.Regions[0].Last()
	if back.Op != Continue && !r.literal {
		return r.Block(r.Arm(in, 0))
	}
	var changing []int
	for i, param := range in.Params {
		if r.literal || back.Args[i] != param && back.Args[i] != in.Args[i] {
			changing = append(changing, i)
		}
	}
	return r.Loop(pick(first, changing), func(self *Instr, params []*Value) []*Value {
		for j, i := range changing {
			r.Inherit(params[j], in.ParamRange(i))
		}
		r.Bind(pick(in.Params, changing), params...)
		if next := r.Arm(in, 0)(self); !r.Dead() {
			return pick(next, changing)
		}
		return nil
	})
}

func pick(values []*Value, indices []int) []*Value {
	picked := make([]*Value, 0, len(indices))
	for _, i := range indices {
		picked = append(picked, values[i])
	}
	return picked
}
