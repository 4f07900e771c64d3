package conformance

import (
	"errors"
	"fmt"
	"hash"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

type solid interface {
	measure(x float32) float32
}

type growing interface {
	solid
	grow(by float32)
}

type (
	ball    struct{ radius, centre float32 }
	terrain struct{ heights []float32 }
	level   float32
	void    struct{}
	// moved is as large as a pointer, so an interface holds it directly.
	moved  struct{ *ball }
	joined struct{ a, b solid }
	// tinted gets its method from an interface.
	tinted struct {
		tint int32
		solid
	}
	talker          struct{}
	hoarder         struct{ last *ball }
	stretch[T any]  struct{ by float32 }
	stretchOfFloats = stretch[float32]
)

func (b ball) measure(x float32) float32       { return float32((x-b.centre)*b.radius) + 1 }
func (b *ball) grow(by float32)                { b.radius += by }
func (s *terrain) measure(x float32) float32   { return s.heights[int(x)%len(s.heights)] }
func (v level) measure(float32) float32        { return float32(v) }
func (void) measure(x float32) float32         { return -x }
func (j *joined) measure(x float32) float32    { return min(j.a.measure(x), j.b.measure(x+1)) }
func (s stretch[T]) measure(x float32) float32 { return s.by * x }

func (talker) measure(x float32) float32 {
	fmt.Print()
	return x
}

func (h *hoarder) measure(x float32) float32 {
	h.last = nil
	return x
}

func someSolid(d *data, depth int) solid {
	x := float32(d.random.IntN(50))
	switch d.random.IntN(7 + 2*min(depth, 1)) {
	case 0:
		return ball{x, 2}
	case 1:
		return &ball{3, x}
	case 2:
		return &terrain{[]float32{x, 1, 2}}
	case 3:
		return level(x)
	case 4:
		return void{}
	case 5:
		return moved{&ball{x, x}}
	case 6:
		return stretchOfFloats{x}
	case 7:
		return tinted{1, someSolid(d, depth-1)}
	}
	return &joined{someSolid(d, depth-1), someSolid(d, depth-1)}
}

func someSolids(d *data, n int) []solid {
	all := make([]solid, n)
	for i := range all {
		all[i] = someSolid(d, 3)
	}
	return all
}

var backdrop solid

//kiln:kernel
func measureSolids(all []solid, out []float32) {
	kiln.For(len(out), func(i int) {
		if g, ok := all[i].(growing); ok {
			g.grow(2)
		}
		out[i] = all[i].measure(out[i]) + backdrop.measure(out[i])
	})
}

type figure interface {
	corners(scale int32) (int32, bool)
}

type (
	polygon struct{ sides, extra int32 }
	circle  struct{}
	outline struct{ points [70]int32 }
)

func (p polygon) corners(scale int32) (int32, bool) { return p.sides*scale + p.extra, true }
func (circle) corners(int32) (int32, bool)          { return 0, false }

func (o *outline) corners(scale int32) (int32, bool) {
	o.points[scale&63]++
	return o.points[1], true
}

func figureFor(v int32, o *outline) figure {
	switch v % 4 {
	case 0:
		return polygon{v, 1}
	case 1:
		return circle{}
	case 2:
		return o
	}
	return nil
}

//kiln:kernel
func makeFigures(out []int32) {
	kiln.For(len(out), func(i int) {
		var o outline
		v := out[i]
		figures := [...]figure{figureFor(v, &o), figureFor(v/4, &o), &polygon{3, v}}
		for _, f := range figures {
			if f == nil {
				continue
			}
			bound := f.corners
			if n, ok := bound(v & 1); ok {
				out[i] += n
			}
			n, _ := figure.corners(f, 1)
			out[i] += n
		}
		if figures[0] == figures[1] || figures[0] == (polygon{8, 1}) {
			out[i] = -out[i]
		}
	})
}

type pairOfValues struct {
	tag   int8
	value any
}

//kiln:kernel
func sortValues(values []any, out []int64) {
	kiln.For(len(values), func(i int) {
		switch v := values[i].(type) {
		case nil:
			out[i] = -1
		case int:
			out[i] = int64(v)
		case uint8, bool:
			if out[i] = 2; v == any(uint8(3)) {
				out[i] = 3
			}
		case []int32:
			out[i] = int64(v[1])
			return
		case *float64:
			*v++
		case figure:
			n, _ := v.corners(2)
			if out[i] = int64(n); any(v) != values[i] {
				break
			}
			out[i] += 100
		default:
			out[i] = -2
		}
		if (pairOfValues{1, values[i]}) == (pairOfValues{1, values[0]}) {
			out[i] += 1000
		}
	})
}

func someValues(d *data) []any {
	values := make([]any, d.n)
	for i := range values {
		k := d.random.IntN(4)
		values[i] = []any{k, nil, uint8(k), true, []int32{1, int32(k)}, new(float64), polygon{int32(k), 1}, circle{}, 1.5}[d.random.IntN(min(i+1, 9))]
	}
	return values
}

//kiln:kernel
func misuse(how int, s solid, v any) (sum float32) {
	switch how {
	case 0:
		sum = s.measure(1) // fault: interface
	case 1:
		sum = s.(ball).radius // fault: assertion
	case 2:
		v.(growing).grow(1) // fault: missing method
	case 3:
		if v == any(s) { // fault: uncomparable
			sum = 1
		}
	case 4:
		sum = v.(float32) // fault: any
	}
	return sum
}

type bumps []float32

func (b bumps) measure(float32) float32 { return b[0] }

func TestInterfaces(t *testing.T) {
	t.Parallel()
	few := at(0, 1, 17, 130)
	backdrop = &joined{level(40), ball{1, 2}}
	compare(t, "the host's", measureSolids, measureSolidsOn, func(d *data) args {
		return args{someSolids(d, d.n), integers[float32](d, d.n, 0, 99)}
	}, few)
	compare(t, "the kernel's", makeFigures, makeFiguresOn, func(d *data) args { return args{integers[int32](d, d.n, 0, 64)} }, few)
	compare(t, "type switch", sortValues, sortValuesOn, func(d *data) args { return args{someValues(d), zeros[int64](d, d.n)} }, few)

	for i, c := range []struct {
		how   int
		s     solid
		v     any
		fault string
	}{
		{0, nil, nil, "interface"},
		{1, nil, nil, "assertion"}, {1, &terrain{}, nil, "assertion"},
		{2, nil, nil, "missing method"}, {2, nil, ball{}, "missing method"},
		{3, bumps{1}, bumps{1}, "uncomparable"},
		{4, nil, struct{ x int }{}, "any"},
	} {
		compare(t, fmt.Sprint("fault ", i), misuse, misuseOn, func(*data) args { return args{c.how, c.s, c.v} }, at(1), faultsAt(c.fault))
	}
}

func TestUnseenDynamicTypesAreNamed(t *testing.T) {
	t.Parallel()
	type local struct{ ball }
	onEachTarget(t, func(t *testing.T, tg *target) {
		if tg.Arch == kiln.Go { // which can run anything
			return
		}
		for want, s := range map[string]solid{
			"holds a conformance.local, which the kernel was not compiled for":   local{},
			"holds a conformance.stretch[int], which":                            stretch[int]{},
			"the method measure of conformance.talker cannot run in a kernel":    talker{},
			"the method measure of *conformance.hoarder cannot run in a kernel":  &hoarder{},
			"conformance.ball.measure called using nil *ball pointer":            (*ball)(nil),
			"holds a *conformance.local, which the kernel was not compiled for;": &joined{void{}, &local{}},
		} {
			_, err := misuseOn(tg.program, 0, s, nil)
			if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || !strings.Contains(fault.Message, want) {
				t.Errorf("got %v, want a fault with %q", err, want)
			}
		}
	})
}

// bystander has a member whose interface no kernel looks into, so its stub has no methods.
type bystander struct {
	sum   hash.Cloner
	value fmt.GoStringer
	n     int32
}

//kiln:kernel
func besideInterfaces(b *bystander) (int32, bool) {
	c := *b
	_, isLabel := c.value.(goLabel)
	return c.n, isLabel
}

type goLabel int

func (goLabel) GoString() string { return "" }

func TestInterfacesOfOtherPackages(t *testing.T) {
	t.Parallel()
	compare(t, "no method called", besideInterfaces, besideInterfacesOn, func(d *data) args {
		return args{&bystander{sum: nil, value: goLabel(1), n: 7}}
	}, at(1))
}
