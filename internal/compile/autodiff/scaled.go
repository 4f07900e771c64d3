package autodiff

import (
	"cmp"
	"math"

	"github.com/kiln/kiln/internal/compile/ir"
)

// scaled is a derivative, less a constant factor that it has yet to be multiplied by. A scale of zero stands for none.
type scaled struct {
	value *ir.Value
	scale float64
}

// maxScale bounds a factor that waits, and so how much sooner a derivative overflows.
const maxScale = 8

// times adds a factor, which may be zero for none.
func (s *shadows) times(x scaled, scale float64) scaled {
	if scale == 0 {
		return x
	}
	if x.scale = cmp.Or(x.scale, 1) * scale; max(math.Abs(x.scale), 1/math.Abs(x.scale)) > maxScale {
		return s.unscaled(x)
	}
	return x
}

// unscaled applies the factor.
func (s *shadows) unscaled(x scaled) scaled {
	if x.scale == 0 {
		return x
	}
	return scaled{value: s.product(x.value, s.Float(x.value.Type, x.scale))}
}

func (s *shadows) sumOf(x, y scaled) scaled {
	if x.scale != y.scale {
		x, y = s.unscaled(x), s.unscaled(y)
	}
	return scaled{s.sum(x.value, y.value), x.scale}
}
