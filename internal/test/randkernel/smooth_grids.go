package randkernel

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// SmoothGrids returns a stencil, a filter or a contraction for package source, whose derivatives can be compared with differences:
//
//	func kernel(a, b, c *kiln.Field2[float64], h, w, d int)
//
// The fields are squares of one size, which none of h, w and d exceeds. It only reads a and b, so those may be the same.
func SmoothGrids(seed int) string {
	g := grids{rand.New(rand.NewPCG(uint64(seed), 2))}
	body := g.stencil
	if seed%4 == 0 {
		body = g.filter
	} else if seed%2 == 0 {
		body = g.contraction
	}
	return fmt.Sprintf("//kiln:kernel%s\nfunc kernel(a, b, c *kiln.Field2[float64], h, w, d int) {\n%s\n}\n", g.pick("", " fastmath"), body())
}

type grids struct{ *rand.Rand }

func (g grids) pick(options ...string) string { return pickOf(g.Rand, options...) }

// edge returns an index from 0 up to n, which away from the ends is i plus a constant.
func (g grids) edge(i, n string) string {
	form := g.pick(
		"I", "min(max(I+K, 0), N-1)", "max(0, min(N-1, I+K))", "((I+K)%N+N)%N", "(I+K+3*N)%N", "min(I+1, N-1)", "max(I-2, 0)",
		"min(max(I+K, -I-K), N-1)", "max(min(I+1, 2*N-3-I), 0)", "min(2*I+1, N-1)", "N-1-min(I+1, N-1)",
		"func() int { if I == 0 { return N-1 }; return I-1 }()", "func() int { if I+1 < N { return I+1 }; return I }()",
		"func() int { if I < 2 || I > N-3 { return 0 }; return I+K%2 }()")
	return strings.NewReplacer("I", i, "N", n, "K", fmt.Sprintf("(%d)", g.IntN(7)-3)).Replace(form)
}

func (g grids) stencil() string {
	limits := pickOf(g.Rand, [2]string{"h", "w"}, [2]string{"h", "w"}, [2]string{"side", "side"})
	// Most kernels keep to the forms that all loads can share a middle with.
	plain := g.IntN(3) > 0
	edge := func(i, n string) string {
		for {
			if e := g.edge(i, n); !plain || !strings.HasPrefix(e, "min(2*") && !strings.HasPrefix(e, n+"-1-") {
				return e
			}
		}
	}
	tap := func() string {
		return fmt.Sprintf("%s.At(%s, %s)", g.pick("a", "b"), edge("i", limits[0]), edge("j", limits[1]))
	}
	text := fmt.Sprintf("side, _ := a.Shape()\n_ = side\nscale := %s\nkiln.For2(h, w, func(i, j int) {\nv := scale\n", g.pick("0.5", "a.At(0, 0)"))
	for range 1 + g.IntN(3) {
		text += fmt.Sprintf(g.pick(
			"v += %s * %s\n", "v = v*%s - %s\n", "if (i+j+d)%%2 == 0 { v += %s / (3 + %s) }\n", "for range d { v = v*%s/2 + %s }\n",
		), tap(), tap())
	}
	return text + g.pick("c.Set(i, j, v)", "c.Set(i, j, v*c.At(i, j))", "c.AtomicAdd(i, 0, v)") + "\n})"
}

// filter sums taps in loops whose length is known only at run time.
func (g grids) filter() string {
	edge := func(i, k, n string) string {
		form := g.pick("min(max(I+K, 0), N-1)", "min(max(I+K, 0), N-1)", "max(min(I-2*K, N-1), 0)", "((I+K)%N+N)%N", "I", "min(I+1, N-1)", "K*K%N")
		return strings.NewReplacer("I", i, "K", k, "N", n).Replace(form)
	}
	tap := fmt.Sprintf("a.At(%s, %s)", edge("i", "y", "h"), edge("j", g.pick("x", "x", "(x+y)"), "w"))
	skip := ""
	if g.IntN(3) == 0 {
		tap, skip = "a.At(i+y, j-x)", "if i+y < 0 || i+y >= h || j-x < 0 || j-x >= w { continue }\n"
	}
	term := fmt.Sprintf(g.pick("%s", "%s*b.At(y+r, x+r)", "%s*b.At(y+r, x+r)", "%s*%[1]s", "%s*b.At(i, j)", "scale*(%s-a.At(i, j))"), tap)
	return fmt.Sprintf("scale, r := %s, min(d%%3, (min(h, w)-1)/2)\n_ = scale\nkiln.For2(h, w, func(i, j int) {\ns := 0.0\n"+
		"for y := -r; y <= r; y++ { for x := -r; x <= %s; x++ { %ss += %s } }\n%s\n})",
		g.pick("0.5", "b.At(0, 0)"), g.pick("r", "r", "0"), skip, term, g.pick("c.Set(i, j, s)", "c.Set(i, j, s*s)", "c.Set(i, j, s*c.At(i, j))"))
}

func (g grids) contraction() string {
	x, y := g.pick("a.At(i, k)", "a.At(k, i)", "a.At(0, k)", "a.At(i, k)*b.At(0, i)"), g.pick("b.At(k, j)", "b.At(j, k)", "a.At(j, k)", "b.At(k, k)")
	term := fmt.Sprintf(g.pick("%s*%s", "%s*%s", "scale*%s*%s", "(%s-%s)*(%[1]s-%[2]s)"), x, y)
	rounds := g.pick("for k := range d", "for k := 1; k < d; k++", "for k := 0; k <= d-1; k++", "for k := d-1; k >= 0; k--")
	sum := fmt.Sprintf("s := %s\n%s { %s }\n", g.pick("0.0", "b.At(0, j)", "c.At(i, j)"), rounds, g.pick("s += ", "s += ", "s -= ", "s = s/2 + ")+term)
	sum += g.pick("c.Set(i, j, s)", "c.Set(i, j, s*s)", "c.Set(i, j, max(s, 0.1)+scale*c.At(i, j))", "c.AtomicAdd(i, j, s)", "c.Set(i, j, s)\nc.Set(i, j, c.At(i, j)*s)")
	add := g.pick("c.Set(i, j, c.At(i, j)+"+term+")", "c.AtomicAdd(i, j, "+term+")")
	nest := g.pick(
		"kiln.For2(h, w, func(i, j int) {\n"+sum+"\n})",
		"kiln.For2(h, w, func(i, j int) {\n"+sum+"\n})",
		"kiln.For(h, func(i int) {\nfor j := range w {\n"+sum+"\n}\n})",
		"kiln.For2(h, w, func(i, j int) {\n"+rounds+" { "+add+" }\n})",
		"kiln.For(h, func(i int) {\nfor j := range w { c.Set(i, j, 0) }\n"+rounds+" { for j := range w { "+add+" } }\n})")
	after := g.pick("", "", "\nkiln.For2(h, w, func(i, j int) { c.Set(i, j, c.At(i, j)*c.At(i, j)) })")
	return "scale := " + g.pick("0.5", "b.At(0, 0)") + "\n_ = scale\n" + nest + after
}
