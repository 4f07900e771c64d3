package analysis

import (
	"slices"

	"github.com/kiln/kiln/internal/compile/ir"
)

// Uniformity tells how a value differs between neighbouring iterations. Unless it
// is varying, lane k holds lane 0's value plus k strides, wrapping as its type does.
type Uniformity struct {
	Varying bool
	Stride  int64
}

// The two ends of the scale.
var (
	Uniform = Uniformity{}
	Varying = Uniformity{Varying: true}
)

// MaxStride keeps arithmetic on strides far from overflow.
const MaxStride = 1 << 24

// Strided returns the uniformity of a stride, which is Varying if that is huge.
func Strided(stride int64) Uniformity {
	if stride > MaxStride || stride < -MaxStride {
		return Varying
	}
	return Uniformity{Stride: stride}
}

func (s Uniformity) join(t Uniformity) Uniformity {
	if s != t {
		return Varying
	}
	return s
}

// Plus returns the uniformity of s + times*t.
func (s Uniformity) Plus(t Uniformity, times int64) Uniformity {
	if s.Varying || t.Varying || t.Stride != 0 && Strided(times).Varying {
		return Varying
	}
	return Strided(s.Stride + times*t.Stride)
}

// LinearUniformity returns the uniformity of a pure operation, given that of its operands.
func LinearUniformity(in *ir.Instr, of func(*ir.Value) Uniformity) Uniformity {
	if !slices.ContainsFunc(in.Args, func(v *ir.Value) bool { return of(v) != Uniform }) {
		return Uniform
	}
	first, second, isSum := coefficients(in.Result())
	switch x := of(in.Args[0]); {
	case isSum:
		return Uniform.Plus(x, first).Plus(of(in.Args[1]), second)
	case in.Op == ir.Trunc:
		return x
	case in.Op == ir.Select && x == Uniform:
		return of(in.Args[1]).join(of(in.Args[2]))
	}
	return Varying
}

// Divergence is what the SIMD pass knows of one span.
type Divergence struct {
	Lanes  int64
	Known  map[*ir.Value]Uniformity // values from outside are absent, and so uniform
	Likely map[*ir.Value]guess
	// Interleaved variables hold each scalar for all lanes side by side. In any
	// other, which a pointer may reach, each lane has a stretch of its own.
	Interleaved map[*ir.Value]bool

	Masked  map[*ir.Instr]bool // Lanes leave it at different times
	Leaks   map[*ir.Instr]bool // some break inside it goes further out
	Narrows map[*ir.Instr]bool // not masked, yet fewer lanes may leave it than entered

	// TrustsWidening is for estimates: partition will see to it that a 32-bit index does not wrap.
	TrustsWidening bool
	// Agreed is taken to be uniform, to see what would follow.
	Agreed  *ir.Value
	changed bool
}

// DivergenceOf finds the uniformity of a span's values.
func DivergenceOf(span *ir.Instr) *Divergence { return DivergenceAlong(span, span.Params[0], span.Imm) }

// DivergenceAlong finds the uniformity of a For's or a span's values, with lanes along one of its indices.
func DivergenceAlong(loop *ir.Instr, index *ir.Value, lanes int64) *Divergence {
	d := NewDivergence(loop, lanes)
	d.Known[index] = Uniformity{Stride: 1}
	d.Solve(loop)
	return d
}

// NewDivergence takes every value to be uniform. The caller puts those that are not in Known, and calls Solve.
func NewDivergence(span *ir.Instr, lanes int64) *Divergence {
	d := &Divergence{
		Lanes: lanes, Known: map[*ir.Value]Uniformity{}, Interleaved: map[*ir.Value]bool{},
		Masked: map[*ir.Instr]bool{}, Leaks: map[*ir.Instr]bool{}, Narrows: map[*ir.Instr]bool{},
	}
	aliasing := AliasingOf(span.Regions[0])
	span.Regions[0].Walk(func(in *ir.Instr) {
		switch {
		case in.Op == ir.Local && !aliasing.Escapes(in.Result()):
			d.Interleaved[in.Result()] = true
		case in.Op.Reads() && in.Op.Writes():
			delete(d.Interleaved, in.Args[0]) // an atomic needs an address for each lane
		}
	})
	return d
}

// Solve spreads what is Known through a span.
func (d *Divergence) Solve(span *ir.Instr) {
	// Values only ever become varying, so this ends. Most kernels take two or three rounds.
	for round := 0; round == 0 || d.changed; round++ {
		d.changed = false
		d.region(span.Regions[0], []*ir.Instr{span}, round)
	}
	d.findLikely(span.Regions[0])
}

// Of returns how a value differs between lanes.
func (d *Divergence) Of(v *ir.Value) Uniformity {
	if v == d.Agreed {
		return Uniform
	}
	return d.Known[v]
}

// Address returns the uniformity of the place that a memory operation accesses.
func (d *Divergence) Address(in *ir.Instr) Uniformity {
	return d.Of(in.Args[0]).Plus(d.Of(in.Args[1]), 1)
}

// CallsOnce reports whether one call serves all lanes, since it only reads, and they pass the same.
func (d *Divergence) CallsOnce(call *ir.Instr) bool {
	return call.Flags&ir.Fixed != 0 && !slices.ContainsFunc(call.Args, func(v *ir.Value) bool { return d.Of(v) != Uniform })
}

// patientRounds is how long the analysis follows chains of loop parameters, one link a round.
const patientRounds = 12

func (d *Divergence) region(r *ir.Region, open []*ir.Instr, round int) {
	for _, in := range r.Instrs {
		switch {
		case in.Op == ir.Break:
			d.jump(in, open)
		case len(in.Regions) > 0:
			d.construct(in, open, round)
		case in.Op == ir.Call:
			for _, result := range in.Results {
				d.Known[result] = Uniformity{Varying: !d.CallsOnce(in)}
			}
		case len(in.Results) > 0:
			d.Known[in.Result()] = d.result(in)
		}
	}
}

func (d *Divergence) result(in *ir.Instr) Uniformity {
	switch {
	case in.Op == ir.Local && !d.Interleaved[in.Result()]:
		return Strided(LaneStretch(in))
	case in.Op == ir.Load && d.Address(in) == Uniform, in.Op == ir.Any, in.Op == ir.Elect:
		return Uniform
	case in.Op == ir.SExt, in.Op == ir.ZExt:
		if s := d.Of(in.Args[0]); s == Uniform || !s.Varying && d.cannotWrap(in.Args[0], in.Op == ir.SExt) {
			return s
		}
	case in.Op.IsPure():
		return LinearUniformity(in, d.Of)
	}
	return Varying
}

// LaneStretch returns the bytes that each lane has of a variable that is not interleaved.
func LaneStretch(local *ir.Instr) int64 { return (max(local.Imm, 1) + 7) &^ 7 }

// cannotWrap reports whether no lane of v wraps, given that one lane is within v's range.
func (d *Divergence) cannotWrap(v *ir.Value, signed bool) bool {
	if d.TrustsWidening && v.Type == ir.I32 {
		return true
	}
	stride := d.Of(v).Stride
	reach, room := max(stride, -stride)*d.Lanes, ir.FullRange(v.Type)
	if !signed {
		room.Min = 0
	}
	return ir.Range{Min: v.Range.Min - reach, Max: v.Range.Max + reach}.Within(room)
}

func (d *Divergence) construct(in *ir.Instr, open []*ir.Instr, round int) {
	if in.Op == ir.If && d.Of(in.Args[0]) != Uniform {
		d.Masked[in] = true
	}
	for i, param := range in.Params {
		if in.Op == ir.Span {
			break // its lanes would all run it alike
		}
		if round == 0 {
			d.Known[param] = d.Of(in.Args[i])
		}
		d.Known[param] = d.Of(param).join(d.Of(in.Args[i]))
		if round >= patientRounds {
			d.Known[param] = Varying
		}
	}
	for _, inner := range in.Regions {
		d.region(inner, append(open, in), round)
	}
	if back := in.Regions[0].Last(); back.Op == ir.Continue {
		for i, param := range in.Params {
			if joined := d.Of(param).join(d.Of(back.Args[i])); joined != d.Of(param) {
				d.Known[param], d.changed = joined, true
			}
		}
	}
	for i, result := range in.Results {
		s := d.Of(in.Jumps[0].Args[i])
		for _, jump := range in.Jumps {
			s = s.join(d.Of(jump.Args[i]))
		}
		if d.Masked[in] {
			s = Varying
		}
		d.Known[result] = s
	}
}

// jump notes that a break out of a masked construct makes its target masked too.
func (d *Divergence) jump(in *ir.Instr, open []*ir.Instr) {
	some := false
	for _, around := range slices.Backward(open) {
		if around == in.Target {
			if some && !d.Masked[around] {
				// Earlier breaks through this construct must be looked at again.
				d.Masked[around], d.changed = true, true
			}
			return
		}
		d.Leaks[around] = true
		if some {
			d.Narrows[around] = true
		}
		some = some || d.Masked[around]
	}
}

// SomeLanes stands in for the lane count while that is being chosen.
const SomeLanes = 16

// MaxInterleave is the most scalars in a struct that is still read or written with shuffles.
const MaxInterleave = 12
