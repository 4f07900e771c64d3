package ir

import "slices"

// Body fills a region of the construct self. Where its end is reached, the
// values that it returns leave the construct, as if by Break.
type Body func(self *Instr) []*Value

// Break leaves a construct that is being built. All breaks to one construct give the same types.
func (b *Builder) Break(target *Instr, values ...*Value) {
	if b.Dead() {
		return
	}
	in := &Instr{Op: Break, Target: target, Args: slices.Clone(values)}
	target.Jumps = append(target.Jumps, in)
	b.append(in)
}

// Return ends the kernel. It cannot stand in a For.
func (b *Builder) Return() { b.Effect(Instr{Op: Return}) }

// Unreachable ends a region at a place that is never reached.
func (b *Builder) Unreachable() { b.Effect(Instr{Op: Unreachable}) }

// Block runs body once, and returns what its breaks give. If there are none, the builder is Dead.
func (b *Builder) Block(body Body) []*Value {
	if b.Dead() {
		return nil
	}
	in, mark := &Instr{Op: Block, firstID: b.Func.values}, b.known.mark()
	b.fill(in, func() { b.Break(in, body(in)...) })
	if straight(in, in.Regions[0]) {
		return b.splice(in, in.Regions[0])
	}
	b.known.forget(mark)
	if b.IfConvert {
		if results, ok := b.convertBlock(in); ok {
			return results
		}
	}
	return b.close(in)
}

// Piece is a Block that stays one, to become a function.
func (b *Builder) Piece(body Body) []*Value {
	if b.Dead() {
		return nil
	}
	in := &Instr{Op: Piece}
	b.fill(in, func() { b.Break(in, body(in)...) })
	return b.close(in)
}

// If runs one of two bodies, either of which may be nil. With a constant condition only one is built.
func (b *Builder) If(cond *Value, then, otherwise Body) []*Value {
	if b.Dead() {
		return nil
	}
	arms := [2]Body{then, otherwise}
	for i := range arms {
		if arms[i] == nil {
			arms[i] = func(*Instr) []*Value { return nil }
		}
	}
	switch cond = b.Decided(cond); {
	case cond.IsTrue():
		return b.Block(arms[0])
	case cond.IsFalse():
		return b.Block(arms[1])
	}
	in := &Instr{Op: If, Args: []*Value{cond}, firstID: b.Func.values}
	var reached [2]bool
	for i, arm := range arms {
		mark, jumps := b.known.mark(), len(in.Jumps)
		b.Assume(cond, i == 0)
		b.fill(in, func() {
			b.lastArm = b.region
			b.Break(in, arm(in)...)
		})
		b.known.forget(mark)
		reached[i] = len(in.Jumps) > jumps
	}
	if b.IfConvert {
		if results, ok := b.convertIf(in); ok {
			return results
		}
	}
	if reached[0] == reached[1] {
		return b.close(in)
	}
	stay := slices.Index(reached[:], true)
	defer b.Assume(cond, stay == 0)
	rest := in.Regions[stay]
	if !straight(in, rest) {
		return b.close(in)
	}
	// One arm leaves for good, so the other can follow the if.
	leave := b.Func.number(&Instr{Op: Break, Target: in})
	in.Regions[stay], in.Jumps = &Region{[]*Instr{leave}}, []*Instr{leave}
	b.append(in)
	return b.splice(in, rest)
}

// Loop repeats body, whose parameters start as first and go on as what it returns.
// It returns what the loop's breaks give.
func (b *Builder) Loop(first []*Value, body func(self *Instr, params []*Value) (next []*Value)) []*Value {
	if b.Dead() {
		return nil
	}
	in, mark := &Instr{Op: Loop, Flags: b.LoopFlags, Args: slices.Clone(first), firstID: b.Func.values}, b.known.mark()
	for _, v := range first {
		b.addParam(in, v.Type)
	}
	b.fill(in, func() { b.Effect(Instr{Op: Continue, Args: slices.Clone(body(in, in.Params))}) })
	b.known.forget(mark)
	return b.close(in)
}

// Count runs body in a serial loop, for each i64 from lo up to hi.
func (b *Builder) Count(lo, hi *Value, body func(i *Value)) {
	b.Loop([]*Value{lo}, func(self *Instr, params []*Value) []*Value {
		i := params[0]
		i.Range = Range{lo.Range.Min, max(lo.Range.Max, hi.Range.Max)}
		b.BreakUnless(b.Op(SLt, i, hi), self)
		if !b.Dead() {
			body(i)
		}
		return []*Value{b.Op(Add, i, b.I64(1))}
	})
}

// BreakUnless leaves target with the values, unless stay holds.
func (b *Builder) BreakUnless(stay *Value, target *Instr, values ...*Value) {
	b.If(stay, nil, func(*Instr) []*Value {
		b.Break(target, values...)
		return nil
	})
}

// For runs body in parallel for all indices below the i64 extents. A break to self ends one iteration.
func (b *Builder) For(extents []*Value, body func(self *Instr, indices []*Value)) {
	b.parallel(&Instr{Op: For, Args: slices.Clone(extents)}, func(in *Instr) {
		for _, n := range extents {
			b.addIndex(in, 0, n)
		}
		body(in, in.Params)
	})
}

// Span is a For from lo up to hi on one thread.
func (b *Builder) Span(lo, hi *Value, lanes int64, flags Flags, body func(self *Instr, index *Value)) {
	b.parallel(&Instr{Op: Span, Args: []*Value{lo, hi}, Imm: lanes, Flags: flags}, func(in *Instr) {
		body(in, b.addIndex(in, lo.Range.Min, hi))
	})
}

// Task has the driver run body for each chunk of the extents, which are positive.
func (b *Builder) Task(number int64, extents []*Value, body func(self *Instr)) {
	b.parallel(&Instr{Op: Task, Args: slices.Clone(extents), Imm: number}, body)
}

func (b *Builder) parallel(in *Instr, body func(in *Instr)) {
	if b.Dead() {
		return
	}
	mark := b.known.mark()
	b.fill(in, func() {
		body(in)
		b.Break(in)
	})
	b.known.forget(mark)
	b.append(in)
}

func (b *Builder) addIndex(in *Instr, lowest int64, end *Value) *Value {
	index := b.addParam(in, I64)
	index.Range = Range{lowest, lowest}
	if end.Range.Max > lowest {
		index.Range.Max = end.Range.Max - 1
	}
	b.assumeLess(index, end)
	return index
}

func (b *Builder) addParam(in *Instr, t Type) *Value {
	v := b.Func.newValue(t, in)
	v.Param = true
	in.Params = append(in.Params, v)
	return v
}

// fill gives a construct one more region.
func (b *Builder) fill(in *Instr, build func()) {
	outer := b.region
	if len(in.Regions) == 0 {
		in.Pos = b.Pos
	}
	b.region = &Region{}
	in.Regions = append(in.Regions, b.region)
	build()
	b.region, b.Pos = outer, in.Pos
}

// straight reports whether nothing but the end of r leaves the construct.
func straight(in *Instr, r *Region) bool {
	return len(in.Jumps) == 0 || len(in.Jumps) == 1 && in.Jumps[0] == r.Last()
}

// splice emits a straight region of in without the construct around it.
func (b *Builder) splice(in *Instr, r *Region) []*Value {
	if last := r.Last(); last.Target == in {
		b.region.Instrs = append(b.region.Instrs, r.Instrs[:len(r.Instrs)-1]...)
		return last.Args
	}
	b.region.Instrs = append(b.region.Instrs, r.Instrs...)
	return nil
}

// close emits a construct and gives it results, but for values that are the same on every way out.
func (b *Builder) close(in *Instr) []*Value {
	b.append(in)
	if len(in.Jumps) == 0 {
		b.Unreachable()
		return nil
	}
	values := slices.Clone(in.Jumps[0].Args)
	for i, v := range values {
		// IDs grow, so a value made before the construct's first is visible after it.
		same := v.IsConst() || v.ID < in.firstID
		r := v.Range
		for _, jump := range in.Jumps {
			same = same && jump.Args[i] == v
			r = r.Union(jump.Args[i].Range)
		}
		if same && !b.literal {
			continue
		}
		values[i] = b.Func.newValue(v.Type, in)
		values[i].Range = r
		for _, jump := range in.Jumps {
			jump.Args[len(in.Results)] = jump.Args[i]
		}
		in.Results = append(in.Results, values[i])
	}
	for _, jump := range in.Jumps {
		jump.Args = jump.Args[:len(in.Results)]
	}
	return values
}
