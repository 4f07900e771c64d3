package autodiff

import (
	"math"

	"github.com/kiln/kiln/internal/compile/ir"
)

// adjoint is the derivative of the loss by a value.
//
// Zero times an infinite slope must be zero, or a branch that was not taken and an output that
// was not seeded would spread NaN. A test at every product would double the work. So an adjoint
// keeps the condition that it is not zero apart from its value, until it meets one with another condition.
type adjoint struct {
	scaled
	// live is nil, or else false only where the adjoint is zero.
	live *ir.Value
	// rough tells that value may be anything where live is false.
	rough bool
}

func adjointOf(value *ir.Value) adjoint { return adjoint{scaled: scaled{value: value}} }

// account gathers the adjoint of one value.
type account struct {
	// stretch is the straight code in which the value is made. What comes from there is in direct, and the rest in memory.
	stretch int
	direct  *adjoint
	memory  ir.Variable
	stored  bool
}

type accounts struct {
	*logger
	of               []*account // by ID
	stretch, counter int
}

// nothing is the zero that a sum is folded from.
func (a *accounts) nothing(t ir.Type) *ir.Value { return a.Float(t, math.Copysign(0, -1)) }

// open starts the accounts of those values that are active.
func (a *accounts) open(values []*ir.Value) {
	for _, v := range values {
		if a.isActive(v) {
			a.of[v.ID] = &account{stretch: a.stretch, memory: a.Variable(a.nothing(v.Type))}
		}
	}
}

// apart emits code that is not in the current stretch.
func (a *accounts) apart(emit func()) {
	outer := a.stretch
	a.counter++
	a.stretch = a.counter
	emit()
	a.stretch = outer
}

func (a *accounts) add(v *ir.Value, x adjoint) {
	if !a.isActive(v) || a.Dead() {
		return
	}
	switch to := a.of[v.ID]; {
	case to.stretch != a.stretch:
		to.memory.Set(a.sum(to.memory.Get(), a.settle(x)))
		to.stored = true
	case to.direct == nil:
		to.direct = &x
	default:
		*to.direct = a.both(*to.direct, x)
	}
}

// take returns all that was added to a value's adjoint, or nil if nothing was.
func (a *accounts) take(v *ir.Value) *adjoint {
	from := a.of[v.ID]
	if !a.isActive(v) || a.Dead() {
		return nil
	}
	if !from.stored {
		return from.direct
	}
	total := adjointOf(from.memory.Get())
	if from.direct != nil {
		total = a.both(total, *from.direct)
	}
	return &total
}

// total returns the adjoint of an active value as a number.
func (a *accounts) total(v *ir.Value) *ir.Value {
	if x := a.take(v); x != nil {
		return a.settle(*x)
	}
	return a.nothing(v.Type)
}

func (a *accounts) settle(x adjoint) *ir.Value {
	if x.scaled = a.unscaled(x.scaled); x.rough {
		return a.Op(ir.Select, x.live, x.value, a.Zero(x.value.Type))
	}
	return x.value
}

func (a *accounts) both(x, y adjoint) adjoint {
	if x.live == y.live {
		return adjoint{a.sumOf(x.scaled, y.scaled), x.live, x.rough || y.rough}
	}
	if !y.rough {
		x, y = y, x
	}
	return adjointOf(a.plus(a.settle(x), y))
}

// plus adds an adjoint to a number. With the select last, a product, the sum and the select can be one instruction.
func (a *accounts) plus(total *ir.Value, x adjoint) *ir.Value {
	if x.scaled = a.unscaled(x.scaled); x.rough {
		return a.Op(ir.Select, x.live, a.sum(total, x.value), total)
	}
	return a.sum(total, x.value)
}

// through returns what a term passes on to its operand.
func (a *accounts) through(x adjoint, t term) adjoint {
	// Before a product the factor is applied once for all the operands that share the adjoint.
	if x.scaled = a.times(x.scaled, t.scale); t.square || t.slope != nil && t.scale == 0 {
		x.scaled = a.unscaled(x.scaled)
	}
	if t.slope != nil {
		if !t.finite && !isFinite(t.slope) {
			if x.live == nil || t.steep {
				x.live = a.and(x.live, isNonZero(a.Builder, x.value))
			}
			x.rough = true
		}
		x.value = a.product(x.value, t.slope)
	}
	if t.when != nil {
		if x.live == nil {
			x.live = isNonZero(a.Builder, x.value)
		}
		x.live, x.rough = a.and(x.live, t.when), true
	}
	if t.negated {
		x.value = a.Op(ir.FNeg, x.value)
	}
	x.value = a.Convert(ir.FConv, x.value, t.operand.Type)
	return x
}

func (a *accounts) and(live, cond *ir.Value) *ir.Value {
	if live == nil {
		return cond
	}
	return a.Op(ir.And, live, cond)
}
