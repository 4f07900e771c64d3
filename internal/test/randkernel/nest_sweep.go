package randkernel

import (
	"fmt"
	"strings"
)

// sweep writes a serial loop around a grid that is updated in place, or a stencil from one grid to another.
func (n *nest) sweep() {
	n.choose(option{3, n.colouredSweep}, option{2, n.stencil}, option{3, n.elimination}, option{3, n.leapfrog})
}

// colouredSweep updates the cells of one colour from their neighbours. A serial one may use any neighbours.
func (n *nest) colouredSweep() {
	u, f := n.matrix(n.element, "n0+2", "n1+2"), n.operand(n.element, axis{"i", "n0"}, axis{"j", "n1"})
	neighbours := [][]string{{"i", "j+1"}, {"i+2", "j+1"}, {"i+1", "j"}, {"i+1", "j+2"}}
	update := func() {
		var terms []string
		for _, at := range neighbours {
			if n.serial && n.odd() {
				at = []string{n.one("i", "i+1", "i+2"), n.one("j", "j+1", "j+2")}
			}
			terms = append(terms, n.at(u, at...))
		}
		n.line("v := alpha*(%s) - %s", strings.Join(terms, " + "), f())
		n.disturb("v")
		n.store(u, n.one("=", "+="), "v", "i+1", "j+1")
	}
	n.loop("t", "0", n.one("2", "n2%4"), func() {
		n.choose(
			option{2, func() {
				n.independent([]axis{{"i", "n0"}, {"j", "n1"}}, func() {
					n.line("if %s {", n.one("(i+j)%2 == t%2", "(i+j+t)&1 == 0", "(i^j)&1 != t&1", "(i+j)%3 == t"))
					n.under(update)
				})
			}},
			option{1, func() {
				n.independent([]axis{{"i", "n0"}}, func() {
					n.line("for j := (i + t) & 1; j < n1; j += 2 {")
					n.enter("j", "n1", false)
					update()
					n.open = n.open[:len(n.open)-1]
					n.line("}")
				})
			}},
			option{1, func() {
				n.independent([]axis{{"i", "n0"}, {"h", "(n1+1)/2"}}, func() {
					n.line("if j := 2*h + (i+t)&1; j < n1 {")
					n.under(update)
				})
			}},
			option{only(n.serial, 3), func() { n.inOrder([]axis{{"i", "n0"}, {"j", "n1"}}, update) }},
		)
	})
}

// leapfrog updates two grids in place from the differences of a third, but for some borders.
func (n *nest) leapfrog() {
	from := n.matrix(n.element, "n0", "n1")
	update := func(to *matrix, test, i, j string) {
		n.line("if %s {", test)
		n.under(func() {
			n.store(to, n.one("-=", "+=", "="), fmt.Sprintf("alpha*(%s - %s)", n.at(from, "i", "j"), n.at(from, i, j)), "i", "j")
		})
	}
	down, across := n.matrix(n.element, "n0", "n1"), n.matrix(n.element, "n0", "n1")
	n.independent([]axis{{"i", "n0"}, {"j", "n1"}}, func() {
		update(down, n.one("i > 0", "i != 0", "i >= 2 && i < n0-1"), "i-1", "j")
		if n.odd() {
			across = down
		}
		update(across, n.one("j < n1-1", "j+1 != n1", "j+1 < n1 && i != n0-1"), "i", "j+1")
	})
}

// under writes the body of an if, and its end.
func (n *nest) under(body func()) {
	body()
	n.line("}")
}

func (n *nest) stencil() {
	axes, radius := []axis{{"i", "n0"}, {"j", "n1"}, {"k", "n2"}}[:2+n.random.IntN(2)], pick(n.generator, 1, 1, 2, 4)
	var indices, dims, padded []string
	for _, a := range axes {
		indices, dims, padded = append(indices, a.index), append(dims, a.extent), append(padded, fmt.Sprint(a.extent, "+", 2*radius))
	}
	in, out := n.matrix(n.element, padded...), n.matrix(n.element, dims...)
	n.work = append(n.work, strings.Join(dims, "*")+"*10")
	n.independent(axes, func() {
		n.line("var v %s", n.element.name)
		for range 3 + n.random.IntN(6) {
			var at []string
			moved := n.random.IntN(len(axes))
			for k, index := range indices {
				offset := radius
				if k == moved {
					offset = pick(n.generator, 0, 2*radius, n.random.IntN(2*radius+1))
				}
				at = append(at, fmt.Sprint(index, "+", offset))
			}
			n.line("v += %s*%s", n.one("alpha", "beta"), n.at(in, at...))
		}
		n.disturb("v")
		n.store(out, n.one("=", "+="), "v", indices...)
	})
}

// elimination updates a square from its row and column k, as in LU or in all shortest paths.
func (n *nest) elimination() {
	a := n.matrix(n.element, "n0", "n0")
	n.loop("k", "0", "n0", func() {
		n.independent([]axis{{"i", "n0"}, {"j", "n0"}}, func() {
			tests := []string{"i > k && j > k", "i != k && j != k"}
			if n.serial {
				tests = append(tests, "true", "true", "j >= k")
			}
			n.line("if %s {", n.one(tests...))
			n.under(func() {
				n.line("x, y := %s, %s", n.at(a, "i", "k"), n.at(a, "k", "j"))
				n.choose(
					option{1, func() { n.store(a, "-=", "alpha*x*y", "i", "j") }},
					option{1, func() { n.store(a, "=", "min(x+y, "+n.at(a, "i", "j")+")", "i", "j") }},
					option{1, func() {
						n.line("if x+y < %s {", n.at(a, "i", "j"))
						n.under(func() { n.store(a, "=", "x+y", "i", "j") })
					}},
				)
			})
		})
	})
}

// affineNest writes serial loops whose statements read and write a few matrices anywhere.
func (n *nest) affineNest() {
	n.serial = true
	axes := []axis{{"i", "n0"}, {"j", "n0"}, {"k", "n0"}}[:2+n.random.IntN(2)]
	matrices := []*matrix{n.matrix(n.element, "n0+1", "n0+1"), n.matrix(n.element, "n0+1", "n0+1"), n.matrix(n.element, "n0+1")}
	place := func() (m *matrix, indices []string) {
		m = pick(n.generator, matrices...)
		for range m.dims {
			index := pick(n.generator, n.open...).name
			indices = append(indices, n.one(index, index, index, index, index+"+1", n.either(index, "n0-"+index, "0")))
		}
		return m, indices
	}
	read := func() string {
		m, indices := place()
		return n.at(m, indices...)
	}
	statement := func() {
		m, indices := place()
		n.store(m, n.one("=", "+=", "-="), read()+n.one("*", "*", "+alpha*")+read(), indices...)
	}
	var level func(depth int)
	level = func(depth int) {
		lo, hi := "0", "n0"
		if depth > 0 && n.chance(20) {
			lo = pick(n.generator, n.open...).name + n.one("", "+1")
		} else if depth > 0 && n.chance(25) {
			n.lengths[hi] = pick(n.generator, n.open...).name + n.one("", "+1")
		}
		n.loop(axes[depth].index, lo, hi, func() {
			clear(n.lengths)
			if n.chance(20) {
				statement()
			}
			if depth+1 < len(axes) {
				level(depth + 1)
			}
			if depth+1 == len(axes) || n.chance(20) {
				statement()
			}
		})
	}
	level(0)
}
