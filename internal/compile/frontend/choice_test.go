package frontend_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/frontend"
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

func TestDynamicTypesAreTracedApart(t *testing.T) {
	const swappers = `type Swapper interface{ swap() }
type Ints []int; func (s Ints) swap() { s[0], s[1] = s[1], s[0] }
type Refs []*int; func (s Refs) swap() { s[0], s[1] = s[1], s[0] }
type Cell struct{ n int }; func (c *Cell) swap() { c.n++ }
type Link struct{ p *int }; func (l *Link) swap() { l.p = nil }
type Idle []int; func (s Idle) swap() {}
func run(s Swapper, n int) { if s.swap(); n > 0 { run(s, n-1) } }
func k(xs, kept []int, c *Cell, theirs Refs, n int) { a := 1; run(Ints(xs), n); run(Refs{&a, &n}, n); run(c, n); run(&Link{&a}, n); run(Idle(kept), n)
`
	var written []string
	for _, p := range lower(t, swappers+"}").Footprint.Places {
		if p.Writes {
			written = append(written, p.Name)
		}
	}
	if slices.Sort(written); fmt.Sprint(written) != "[c xs]" {
		t.Errorf("the kernel writes %v", written)
	}
	const asserted = `type A struct{ n int }; func (a *A) grow() { a.n++ }; type B struct{ n int }; func (b *B) grow() { b.n-- }
type Grower interface{ grow() }
func k(all []any, n int) { var g Grower = &B{}; if n > 0 { g = all[n].(Grower) }; g.grow(); _ = A{} }`
	if !slices.ContainsFunc(lower(t, asserted).Footprint.Places, func(p footprint.Place) bool { return p.Writes && strings.Contains(p.Name, "A") }) {
		t.Error("the write to an asserted value of the host's is lost")
	}
	if _, err := tryLower(t, swappers+"run(theirs, n) }", frontend.Options{}); !strings.Contains(fmt.Sprint(err), "bypass the garbage collector") {
		t.Errorf("swapping the host's pointers gives %v", err)
	}
}
