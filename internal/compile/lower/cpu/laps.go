package cpu

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/analysis"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/target"
)

// runLaps makes loops of the lapped spans, whose bodies Vectorise has made vectors with no mask.
// The second vector starts a cache line and the last ends with the span, so each may overlap the one
// before it. The stores of each therefore wait until the next has loaded:
//
//	span lo, hi !lapped -> i { v = f(load a, i); store a, i, v }
//	=>  loop i = lo, aligned ..., hi-16 { v = f(load a, i); store a, i', v'; i', v' = i, v }; store a, i', v'
//
// An iteration that runs twice then stores the same both times, even in place. And no load waits for a store that it partly overlaps.
func runLaps(u *pass.Unit) {
	if !u.Fn.Body.Has(ir.Span) {
		return
	}
	r := ir.NewRewriter(u.Fn)
	var l *lapper
	r.Visit = func(in *ir.Instr) bool {
		if l != nil {
			return l.visit(in)
		}
		if isSpan(in) {
			l = newLapper(r, in, u.ISA)
			l.run()
			l = nil
		}
		return isSpan(in)
	}
	u.Rewrite(r)
}

const (
	// alignedVectors is the least length of a span for which alignment is worth one more vector.
	alignedVectors = 8
	// A body of up to peeledLap instructions gets copies for the first and last vectors, so that the loop only counts.
	peeledLap = 80
)

type lapper struct {
	*ir.Rewriter
	span   *ir.Instr
	inside func(*ir.Value) bool // but for the index
	// These tell the values that are the same for all vectors, the scalars that the index alone
	// decides, and the integers whose low bits the low bits of the index alone decide.
	isInvariant, isCheap, isModular func(*ir.Value) bool

	batches  []*batch
	batchOf  map[*ir.Instr]*batch
	index    held
	flushing bool
	// phase is a whole number of vectors from the index, if it is set.
	phase *ir.Value
	// anchored tells that the vectors which are held are stored at once too, as the registers cannot hold all that is loaded.
	anchored bool
}

// held is a value of this vector, and of the one before.
type held struct{ now, before ir.Variable }

// batch is stores of which a vector makes all or none.
type batch struct {
	instrs   []*ir.Instr
	operands []*ir.Value // those that must be held
	values   []held
	reached  held
}

func (b *batch) firstStore() *ir.Instr {
	return (&ir.Region{Instrs: b.instrs}).Find(func(in *ir.Instr) bool { return in.Op.Writes() })[0]
}

func newLapper(r *ir.Rewriter, span *ir.Instr, level target.Level) *lapper {
	inSpan := span.Inside()
	l := &lapper{Rewriter: r, span: span, isInvariant: analysis.Invariants(inSpan, analysis.IsPure), batchOf: map[*ir.Instr]*batch{}}
	l.inside = func(v *ir.Value) bool { return inSpan(v) && v.Def != span }
	l.isCheap = analysis.Invariants(l.inside, func(in *ir.Instr) bool {
		return in.Op.IsPure() && (!in.Result().Type.IsVector() || l.isInvariant(in.Result()))
	})
	l.isModular = analysis.Invariants(l.inside, func(in *ir.Instr) bool {
		return slices.Contains([]ir.Op{ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor, ir.Splat, ir.Trunc}, in.Op) || in.Op.IsPure() && l.isInvariant(in.Result())
	})
	l.findBatches(span.Regions[0], false)
	loads := span.Regions[0].Find(func(in *ir.Instr) bool {
		return in.Op == ir.Load && in.Result().Type.IsVector() && !in.Args[0].IsLocal()
	})
	l.anchored = span.Regions[0].Size() > peeledLap && len(loads) > level.VectorRegisters()
	hold := func(t ir.Type) held { return held{l.Variable(l.Zero(t)), l.Variable(l.Zero(t))} }
	l.index = hold(ir.I64)
	for _, b := range l.batches {
		b.operands, b.reached = slices.DeleteFunc(analysis.LiveIn(b.instrs), l.isCheap), hold(ir.Bool)
		for _, v := range b.operands {
			t := v.Type
			if t.IsBool() && t.IsVector() && !level.HasMasks() {
				t = ir.IntType(b.firstStore().AccessType().Bits()).Like(t)
			}
			b.values = append(b.values, hold(t))
		}
	}
	return l
}

// onlyStores reports whether an instruction is a store to memory that outlives a vector, or a choice among such.
func (l *lapper) onlyStores(in *ir.Instr) bool {
	if in.Op != ir.If {
		return in.Op.Writes() && (!in.Args[0].IsLocal() || !l.inside(in.Args[0]))
	}
	arms := slices.Concat(in.Regions[0].Instrs, in.Regions[1].Instrs)
	return len(in.Results) == 0 && slices.ContainsFunc(arms, l.onlyStores) &&
		!slices.ContainsFunc(arms, func(inner *ir.Instr) bool { return inner.Target != in && !inner.Op.IsPure() && !l.onlyStores(inner) })
}

func (l *lapper) findBatches(r *ir.Region, repeats bool) {
	var b *batch
	for _, in := range r.Instrs {
		if !l.onlyStores(in) {
			for _, inner := range in.Regions {
				l.findBatches(inner, repeats || in.Op == ir.Loop)
				b = nil // it may jump past what follows
			}
			continue
		}
		if repeats {
			panic("a store of a lapped span is in a loop")
		}
		if b == nil {
			b = &batch{}
			l.batches = append(l.batches, b)
		}
		b.instrs, l.batchOf[in] = append(b.instrs, in), b
	}
}

func (l *lapper) run() {
	lo, hi, width := l.Value(l.span.Args[0]), l.Value(l.span.Args[1]), l.I64(l.span.Imm)
	isLong := l.Op(ir.SLt, l.I64(alignedVectors*l.span.Imm), l.Op(ir.Sub, hi, lo))
	second := l.Op(ir.Sub, l.Op(ir.Add, lo, width), l.Op(ir.Select, isLong, l.pastLine(lo), l.I64(0)))
	last := l.Op(ir.SMax, l.Op(ir.Sub, hi, width), lo) // which gives it a range
	if l.span.Regions[0].Size() <= peeledLap {
		l.vector(lo)
		l.If(l.Op(ir.SLt, lo, last), ir.Do(func() {
			l.phase = second
			countVectors(l.Builder, l.span, second, last, l.span.Imm, l.vector)
			l.phase = nil
			l.vector(last)
		}), nil)
	} else {
		l.Loop([]*ir.Value{lo, second}, func(self *ir.Instr, params []*ir.Value) []*ir.Value {
			self.Flags = l.span.Flags & ir.Brief
			l.Inherit(params[0], l.span.Params[0].Range)
			l.vector(params[0])
			// Unsigned, since the last step may pass the largest int.
			l.BreakUnless(l.Op(ir.ULt, params[1], hi), self)
			return []*ir.Value{l.Op(ir.UMin, params[1], last), l.Op(ir.Add, params[1], width)}
		})
	}
	l.flush()
}

// at computes values that the index alone decides.
func (l *lapper) at(index *ir.Value, values ...*ir.Value) []*ir.Value {
	defer l.Bind(l.span.Params, l.Value(l.span.Params[0]))
	l.Bind(l.span.Params, index)
	return l.Recompute(l.inside, values)
}

// pastLine returns how many iterations before lo the first store starts a cache line, or a vector if that is shorter.
func (l *lapper) pastLine(lo *ir.Value) *ir.Value {
	for _, in := range l.span.Regions[0].Find(func(in *ir.Instr) bool { return in.Op.Writes() && !in.Op.IsIndexed() && l.onlyStores(in) }) {
		stride := analysis.AffineOf(in.Args[1]).Coeff(l.span.Params[0])
		if stride > 0 && pass.CacheLine%stride == 0 && l.isInvariant(in.Args[0]) && l.isCheap(in.Args[1]) {
			at := l.at(lo, in.Args[:2]...)
			element := l.Op(ir.UDiv, l.Op(ir.Add, l.Convert(ir.Bitcast, at[0], ir.I64), at[1]), l.I64(stride))
			return l.Op(ir.And, element, l.I64(min(pass.CacheLine/stride, l.span.Imm)-1))
		}
	}
	return l.I64(0)
}

// vector emits the body for one vector, and then the stores of the one before.
func (l *lapper) vector(index *ir.Value) {
	all := []held{l.index}
	for _, b := range l.batches {
		all = append(append(all, b.values...), b.reached)
	}
	for _, h := range all {
		h.now.Set(l.Zero(h.now.Type))
	}
	l.index.now.Set(index)
	l.Bind(l.span.Params, index)
	l.Block(l.Arm(l.span, 0))
	l.flush()
	for _, h := range all {
		h.before.Set(h.now.Get())
	}
}

func (l *lapper) visit(in *ir.Instr) bool {
	switch b := l.batchOf[in]; {
	case b != nil && !l.flushing:
		if in == b.instrs[len(b.instrs)-1] {
			for i, v := range b.operands {
				b.values[i].now.Set(l.toHold(l.Value(v), b.values[i].now.Type))
				l.anchor(l.Value(v))
			}
			b.reached.now.Set(l.Bool(true))
		}
	case in.Op.Accesses() && !in.Op.IsIndexed() && in.Args[0].IsExternal() && l.isInvariant(in.Args[0]):
		l.CopyWith(in, slices.Concat(l.fromRow(in.Args[0], in.Args[1]), l.Values(in.Args[2:])))
	case l.phase != nil && !l.flushing && in.Op == ir.And && in.Args[1].IsConst() && in.Args[1].Range.Within(ir.Range{Max: l.span.Imm - 1}) && l.isModular(in.Result()):
		l.Bind(in.Results, l.at(l.phase, in.Result())...) // a pattern, such as a chessboard's, is the same in each vector
	default:
		return false
	}
	return true
}

// anchor keeps LLVM from sinking a vector's arithmetic past the branch to the stores that wait, which would spill all that it loads.
func (l *lapper) anchor(v *ir.Value) {
	if l.anchored && v.Type.IsVector() && !v.Type.IsBool() {
		memory := l.Root(ir.Local, v.Type.SlotSize())
		l.Store(memory, l.I64(0), l.Zero(ir.I8)) // with two types it stays in memory
		l.Store(memory, l.I64(0), v)
	}
}

// toHold makes integers of a mask. Its ones are hidden from LLVM, which would pack the mask between rounds.
func (l *lapper) toHold(v *ir.Value, t ir.Type) *ir.Value {
	if v.Type == t {
		return v
	}
	ones := l.Op(ir.SMax, l.Op(ir.Sub, l.Value(l.span.Args[0]), l.Value(l.span.Args[1])), l.I64(-1))
	return l.Op(ir.Select, v, l.Splat(l.Convert(ir.Trunc, ones, t.Scalar()), int(t.Lanes)), l.Zero(t))
}

// fromRow returns an address as the start of its row, which LLVM then computes once, and an offset that the processor can scale.
func (l *lapper) fromRow(root, offset *ir.Value) []*ir.Value {
	row, along := analysis.AffineOf(offset).Split(l.isInvariant)
	if len(row.Terms) == 0 || len(along.Terms) != 1 || along.Terms[0].Value != l.span.Params[0] {
		return []*ir.Value{l.Value(root), l.Value(offset)}
	}
	start := l.Convert(ir.Bitcast, l.Value(root), ir.I64)
	for _, t := range row.Terms {
		start = l.Op(ir.Add, start, l.Op(ir.Mul, l.Recompute(l.inside, []*ir.Value{t.Value})[0], l.I64(t.Coeff)))
	}
	step := l.Op(ir.Mul, l.Value(l.span.Params[0]), l.I64(along.Terms[0].Coeff))
	return []*ir.Value{l.Convert(ir.Bitcast, start, ir.Ptr), l.Op(ir.Add, step, l.I64(along.Const))}
}

// flush makes the stores that wait.
func (l *lapper) flush() {
	l.flushing = true
	for _, b := range l.batches {
		l.If(b.reached.before.Get(), ir.Do(func() {
			l.Bind(l.span.Params, l.index.before.Get())
			cheap := slices.DeleteFunc(analysis.LiveIn(b.instrs), func(v *ir.Value) bool { return !l.isCheap(v) })
			l.Bind(cheap, l.Recompute(l.inside, cheap)...)
			for i, h := range b.values {
				v := h.before.Get()
				if v.Type != b.operands[i].Type {
					v = l.Op(ir.SLt, v, l.Zero(v.Type))
				}
				l.Bind(b.operands[i:], v)
			}
			l.Region(&ir.Region{Instrs: b.instrs})
		}), nil)
	}
	l.flushing = false
}
