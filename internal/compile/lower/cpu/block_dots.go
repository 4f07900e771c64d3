package cpu

import (
	"math"
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/blocking"
	"github.com/kiln/kiln/internal/target"
)

// dots describes a core that only adds products of bytes or of 16-bit numbers. Those are packed
// as they are, several rounds to a word, and a block's products are summed in 32 bits.
type dots struct {
	terms   [][2]int // the operand of the rows and of the columns, for each product
	element ir.Type
	group   int64 // the rounds in a word
	most    int64 // the rounds that a block may have, so that a wider sum loses nothing

	// DotQuads wants one side signed and the other not. Where both are alike, the rows' top bits are flipped.
	// That adds to each sum what it would make of a row of zeros.
	signedColumns, flipped bool
}

// fewestDotRounds make up for widening a block's sums.
const fewestDotRounds = 64

// dotsOf returns nil for any other core.
func dotsOf(c *blocking.Contraction, level target.Level) *dots {
	sum := c.Carries[0].Value
	if len(c.Carries) > 1 || sum.Type != ir.I32 && sum.Type != ir.I64 {
		return nil
	}
	d, round := &dots{element: ir.I16, group: 1, most: math.MaxInt32}, int64(1)
	for v := c.Resolve(c.Carries[0].Next); v != sum; {
		before, term := c.Addition(v)
		if v.Op() != ir.Add || term == nil {
			return nil
		}
		size, ok := d.add(c, term)
		if !ok {
			return nil
		}
		v, round = before, round+size
	}
	if sum.Type == ir.I64 {
		d.most /= round
	}
	within := func(side blocking.Side, r ir.Range) bool {
		return !slices.ContainsFunc(side.Operands, func(v *ir.Value) bool { return !v.Range.Within(r) })
	}
	signed := ir.FullRange(ir.I8)
	signedRows, unsignedRows := within(c.Rows, signed), within(c.Rows, byteRange)
	d.signedColumns = within(c.Columns, signed)
	switch {
	case d.most < fewestDotRounds:
		return nil
	case level.HasDotQuads() && (signedRows || unsignedRows) && (d.signedColumns || within(c.Columns, byteRange)):
		d.element, d.group, d.flipped = ir.I8, 4, d.signedColumns && !unsignedRows || !d.signedColumns && !signedRows
	case level.HasDotPairs():
		d.group = 2
	}
	return d
}

// add takes a term if it is such a product, and returns a bound on its size.
func (d *dots) add(c *blocking.Contraction, term *ir.Value) (size int64, ok bool) {
	product := term
	if term.Op() == ir.SExt || term.Op() == ir.ZExt {
		product = c.Resolve(term.Arg(0))
	}
	if product.Op() != ir.Mul || !slices.Contains(c.Core, product) {
		return 0, false
	}
	x, y := c.Resolve(product.Arg(0)), c.Resolve(product.Arg(1))
	if slices.Contains(c.Rows.Operands, y) {
		x, y = y, x
	}
	row, column := slices.Index(c.Rows.Operands, x), slices.Index(c.Columns.Operands, y)
	if row < 0 || column < 0 || !x.Range.FitsSigned(16) || !y.Range.FitsSigned(16) {
		return 0, false
	}
	d.terms, size = append(d.terms, [2]int{row, column}), max(x.Range.Max, -x.Range.Min)*max(y.Range.Max, -y.Range.Min)
	return size, size <= ir.FullRange(product.Type).Max && (term.Op() != ir.ZExt || min(x.Range.Min, y.Range.Min) >= 0)
}

// word returns the type of a packed column's operand.
func (d *dots) word() ir.Type { return ir.IntType(d.element.Bits() * int(d.group)) }

// stand returns values of a type, for a buffer that holds some operands as that.
func (t *tiler) stand(typ ir.Type, operands []*ir.Value) []*ir.Value {
	return slices.Repeat([]*ir.Value{t.Zero(typ)}, len(operands))
}

// inWord moves an operand to the place of its round.
func (t *tile) inWord(v, round *ir.Value) *ir.Value {
	word := t.dots.word()
	shift := t.times(t.Op(ir.And, round, t.I64(t.dots.group-1)), int64(t.dots.element.Bits()))
	return t.Op(ir.Shl, t.Resize(t.Resize(v, t.dots.element, true), word, false), t.Resize(shift, word, false))
}

// packWords puts a column's operands for some rounds in packed: one round, or whole words.
func (t *tile) packWords(rounds []blocking.Scope, panel, first, lane *ir.Value) {
	group, line := int(t.dots.group), t.Op(ir.Add, panel, t.quotient(first, t.I64(t.dots.group)))
	if len(rounds) < group {
		// A word's first round clears the others, which may never come.
		words := rounds[0].EvalAll(t.Columns.Operands)
		for i, v := range words {
			kept := t.Op(ir.Select, t.IsZero(t.Op(ir.And, first, t.I64(t.dots.group-1))), t.I32(0), t.get(t.packed, i, line, lane))
			words[i] = t.Op(ir.Or, kept, t.inWord(v, first))
		}
		t.put(t.packed, line, lane, words)
		return
	}
	lines := make([][]*ir.Value, len(rounds)/group)
	for _, operand := range t.Columns.Operands {
		for i, word := range t.wordsOf(operand, rounds) {
			lines[i] = append(lines[i], word)
		}
	}
	for i, words := range lines {
		t.put(t.packed, t.Op(ir.Add, line, t.I64(int64(i))), lane, words)
	}
}

// wordsOf reads four bytes at a time, where an operand's rounds lie side by side.
func (t *tile) wordsOf(operand *ir.Value, rounds []blocking.Scope) (words []*ir.Value) {
	if load := t.adjacent(operand); load != nil && len(rounds)*int(load.Type.Size())%4 == 0 {
		for k := 0; k < len(rounds); k += 4 / int(load.Type.Size()) {
			words = append(words, t.Load(ir.I32, rounds[k].Eval(load.Arg(0)), rounds[k].Eval(load.Arg(1)), 0))
		}
		if load.Type == t.dots.element && t.dots.word() == ir.I32 {
			return words
		}
		for k, s := range rounds {
			at := k * load.Type.Bits()
			s.Known[load] = t.Convert(ir.Trunc, t.Op(ir.LShr, words[at/32], t.I32(at%32)), load.Type)
		}
	}
	words = nil
	for part := range slices.Chunk(rounds, int(t.dots.group)) {
		word := t.Zero(t.dots.word())
		for k, s := range part {
			word = t.Op(ir.Or, word, t.inWord(s.Eval(operand), t.I64(int64(k))))
		}
		words = append(words, word)
	}
	return words
}

// adjacent returns the short load that an operand extends, if each round reads the next element.
func (t *tile) adjacent(operand *ir.Value) (load *ir.Value) {
	if operand.Op() != ir.SExt && operand.Op() != ir.ZExt {
		return nil
	}
	load = t.Resolve(operand.Arg(0))
	for _, a := range t.Loads {
		if a.Value == load && a.When == nil && load.Type.IsInt() && a.Size() < 4 && t.WalksAlong(a, t.Rounds[len(t.Rounds)-1]) && t.IsLinear(a.Place, 0) {
			return load
		}
	}
	return nil
}

// rowElement returns a row's operand as the strip holds it.
func (t *tile) rowElement(v *ir.Value) *ir.Value {
	if v = t.Resize(v, t.dots.element, true); t.dots.flipped {
		return t.Op(ir.Xor, v, t.Int(ir.I8, math.MinInt8))
	}
	return v
}

// addDots adds to a sum the products of one line of packed, and a row's words for that.
func (t *tile) addDots(sum *ir.Value, columns []*ir.Value, row func(operand int) *ir.Value) *ir.Value {
	for _, term := range t.dots.terms {
		switch x, y := row(term[0]), columns[term[1]]; {
		case t.dots.group == 1: // NEON has a widening multiply-add
			sum = t.Op(ir.Add, sum, t.Op(ir.Mul, t.Resize(x, ir.I32, true), t.Resize(y, ir.I32, true)))
		case t.dots.group == 2:
			sum = t.Op(ir.Add, sum, t.Op(ir.DotPairs, x, y))
		case t.dots.signedColumns:
			sum = t.Op(ir.DotQuads, sum, x, y)
		default:
			sum = t.Op(ir.DotQuads, sum, y, x)
		}
	}
	return sum
}

// findExcess notes, for each column, what flipping adds to the block's sums.
func (t *tile) findExcess() {
	flippedZeros := func(int) *ir.Value { return t.Const(ir.I32, 0x80808080) }
	t.repeat(t.across.count, t.I64(t.lanes), ir.Brief, func(first *ir.Value) {
		t.oneVector(t.lanes, func(lane *ir.Value) {
			panel, _ := t.panelOf(first)
			t.put(t.excess, t.I64(0), t.Op(ir.Add, first, lane), t.eachLine([]*ir.Value{t.I32(0)}, func(line *ir.Value, sums []*ir.Value) []*ir.Value {
				return []*ir.Value{t.addDots(sums[0], t.getAll(t.packed, t.Op(ir.Add, panel, line), lane), flippedZeros)}
			}))
		})
	})
}

// sumDots emits the innermost loop, and returns what the block adds to each row's sum.
func (t *tile) sumDots(first, lane *ir.Value) []*ir.Value {
	start := t.I32(0)
	if t.dots.flipped {
		start = t.Op(ir.Sub, start, t.get(t.excess, 0, t.I64(0), t.Op(ir.Add, first, lane)))
	}
	panel, within := t.panelOf(first)
	return t.eachLine(slices.Repeat([]*ir.Value{start}, len(t.each)), func(line *ir.Value, sums []*ir.Value) (next []*ir.Value) {
		t.prefetchLine(t.Op(ir.Add, panel, line))
		columns := t.getAll(t.packed, t.Op(ir.Add, panel, line), t.Op(ir.Add, within, lane))
		for row, sum := range sums {
			next = append(next, t.addDots(sum, columns, func(operand int) *ir.Value {
				return t.Load(t.dots.word(), t.strip.memory, t.offset(t.strip, operand, t.I64(int64(row)), t.times(line, t.dots.group)), 0)
			}))
		}
		return next
	})
}
