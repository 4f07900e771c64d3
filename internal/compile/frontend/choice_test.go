package frontend_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/compile/pass"
	"github.com/kiln/kiln/internal/format/footprint"
)

const twoShapes = `type Shape interface{ area() int }
type Square struct{ side int }; func (s Square) area() int { return s.side * s.side }
type Scaled struct{ of Shape; by int }; func (s *Scaled) area() int { return s.by * s.of.area() }
type Holder struct{ s Shape; f func(int) int }
`

func TestKnownCalleesCostNothing(t *testing.T) {
	for _, kernel := range []string{
		`func k(n int) int { var s Shape = Square{n}; return s.area() }`,
		`func k(n int) int { h := &Holder{s: Square{n}}; return h.s.area() }`,
		`func k(n int) int { h := &Holder{f: func(x int) int { return x * x }}; return h.f(n) }`,
		`func k(n int) int { return square(n) }; func square[T any](v T) int { switch v := any(v).(type) { case Shape: return 0; case int: return v * v }; panic("no") }`,
		`func k(n int) int { return of(n).(Square).area() }; func of(n int) any { return Shape(Square{n}) }`,
	} {
		result := lower(t, twoShapes+kernel)
		u := pass.NewUnit(result.Func, pass.Options{})
		opt.SROA(u)
		u.Fn.Body.Walk(func(in *ir.Instr) {
			if !slices.Contains([]ir.Op{ir.Args, ir.Load, ir.Mul, ir.Store, ir.Return}, in.Op) || len(result.Vars) > 0 {
				t.Fatalf("%s\nhas a %v, and the variables %v:\n%v", kernel, in.Op, result.Vars, u.Fn)
			}
		})
	}
}

func TestOnlyLinksThatAreFollowedAreWalked(t *testing.T) {
	const node = twoShapes + "type N struct{ next, prev *N; v int }\n"
	for kernel, want := range map[string]string{
		`func k(n *N) int { c := *n; return c.v }`:                                 "[n]",
		`func k(n *N) (s int) { for ; n != nil; n = n.next { s += n.v }; return }`: "[n n.next*]",
		`func k(h *Holder) bool { c := *h; return c.s == nil }`:                    "[h]",
		`func k(h *Holder) int { return h.s.(Square).side }`:                       "[h h.s h.s.(main.Square)]",
	} {
		var got []string
		for _, p := range lower(t, node+kernel).Footprint.Places {
			if p.Others != nil {
				p.Name += "*"
			}
			if p.Kind == footprint.Pointer {
				got = append(got, p.Name)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s\n got %v\nwant %s", kernel, got, want)
		}
	}
}
