package randkernel

import (
	"fmt"
	"slices"
	"strings"
)

// One seed in seriesSeeds is a series.
const seriesSeeds = 17

// series writes a serial loop around Fors, or two Fors, which the compiler may run together.
func (n *nest) series() {
	n.serial, n.form = false, min(n.form, wrapped)
	n.choose(option{2, n.timeSteps}, option{2, n.pivoting}, option{1, n.bothWays})
}

// bothWays multiplies by a matrix and by its transpose. The second product may take the first's result.
func (n *nest) bothWays() {
	n.element = pick(n.generator, int32Type, intType)
	a, axes := n.matrix(n.element, "n0", "n1"), []axis{{"i", "n0"}, {"j", "n1"}}
	if n.chance(35) {
		slices.Reverse(axes)
	}
	in := n.matrix(n.element, axes[1].extent)
	for range 2 {
		out := n.matrix(n.element, axes[0].extent)
		n.independent(axes[:1], func() {
			n.line("sum := alpha")
			n.loop(axes[1].index, "0", axes[1].extent, func() { n.line("sum %s %s*%s", n.one("+=", "-="), n.at(a, "i", "j"), n.at(in, axes[1].index)) })
			n.store(out, n.one("=", "+="), "sum", axes[0].index)
		})
		if in = out; n.chance(50) {
			in = n.matrix(n.element, axes[0].extent)
		}
		slices.Reverse(axes)
	}
}

// timeSteps has grids take turns to be computed from one another, with sources and borders between.
func (n *nest) timeSteps() {
	axes := []axis{{"i", "n0"}, {"j", "n1"}}[:pick(n.generator, 1, 2, 2, 2)]
	var grids []*matrix
	for range 2 + n.random.IntN(2) {
		grids = append(grids, n.matrix(n.element, []string{"n0", "n1"}[:len(axes)]...))
	}
	n.least = [3]int{1, 1, 0}
	n.loop("t", "0", "n2%9", func() {
		for k, to := range grids[:1+n.random.IntN(len(grids))] {
			from := grids[(k+1)%len(grids)]
			n.independent(axes, func() { n.step(to, from, axes) })
			n.choose(
				option{4, func() {}},
				option{1, func() {
					n.store(to, "+=", n.operand(n.element, axis{"t", "9"})(), []string{n.one("n0/2", "t%n0", "0"), "n1/3"}[:len(axes)]...)
				}},
				option{only(len(axes) == 2, 1), func() {
					row := n.one("0", "n0-1")
					n.independent(axes[1:], func() { n.store(to, "=", "beta*"+n.at(from, row, "j"), row, "j") })
				}},
				option{only(len(axes) == 2, 1), func() {
					n.independent(axes[:1], func() { n.store(to, "=", "beta*"+n.at(to, "i", "n1-1"), "i", "0") })
				}},
			)
		}
	})
}

// step updates a cell from neighbours in another grid, which are clamped, wrapped or tested for.
func (n *nest) step(to, from *matrix, axes []axis) {
	var cell, tests, terms []string
	for _, a := range axes {
		cell = append(cell, a.index)
	}
	for range 1 + n.random.IntN(3) {
		at, moved := append([]string{}, cell...), n.random.IntN(len(axes))
		a, reach := axes[moved], pick(n.generator, 1, 1, 1, 2, 3)
		way := pick(n.generator,
			[2]string{"max(@-#, 0)"}, [2]string{"min(@+#, $-1)"}, [2]string{n.either("@", "(@+#)%$", "$-1-@")},
			[2]string{"@-#", "@ >= #"}, [2]string{"@+#", "@+# < $"}, [2]string{"@-1", "@ != 0"}, [2]string{"@+1", "@ != $-1"})
		spell := strings.NewReplacer("@", a.index, "$", a.extent, "#", fmt.Sprint(reach)).Replace
		if at[moved] = spell(way[0]); way[1] != "" {
			tests = append(tests, spell(way[1]))
		}
		terms = append(terms, n.at(from, at...))
	}
	if n.chance(25) {
		tests = append(tests, n.one("("+strings.Join(cell, "+")+"+t)%2 == 0", n.at(from, cell...)+" > beta"))
	}
	n.line("if %s {", strings.Join(append(tests, "true"), " && "))
	n.under(func() {
		n.line("v := alpha*(%s)", strings.Join(terms, " - "))
		n.disturb("v")
		n.store(to, n.one("=", "+=", "-="), "v", cell...)
	})
}

// pivoting eliminates with a loop over the columns in each row, or a For over both, and maybe scales a row or a column first.
func (n *nest) pivoting() {
	a, b := n.matrix(n.element, "n0", "n0+n1%3"), n.matrix(n.element, "n0")
	// below writes a For over the rows or the columns after the pivot's.
	below := func(v, end string, body func()) {
		n.independent([]axis{{v + "0", end + "-k-1"}}, func() {
			n.line("%s := k + 1 + %[1]s0", v)
			body()
		})
	}
	update := func(factor string) {
		n.choose(
			option{2, func() { n.store(a, "-=", factor+"*"+n.at(a, "k", "j"), "i", "j") }},
			option{1, func() {
				n.line("if v := %s + %s; v < %s {", factor, n.at(a, "k", "j"), n.at(a, "i", "j"))
				n.under(func() { n.store(a, "=", "v", "i", "j") })
			}},
		)
	}
	row := func() {
		factor := n.at(a, "i", "k")
		if n.chance(50) {
			n.line("f := alpha*%s - %s", factor, n.one(n.at(a, "k", "k"), "pivot"))
			if factor = "f"; n.chance(50) {
				n.store(a, "=", "f", "i", "k")
			}
		}
		n.loop("j", n.one("0", "k", "k+1"), "n0+n1%3", func() { update(factor) })
		if n.chance(50) {
			n.store(b, "-=", factor+"*"+n.at(b, "k"), "i")
		}
	}
	n.loop("k", n.one("0", "0", "1"), n.one("n0", "n0-1", "n0/2"), func() {
		n.line("pivot := beta*%s\n_ = pivot", n.at(a, "k", "k"))
		n.choose(
			option{2, func() {}},
			option{1, func() { n.store(b, "+=", "pivot", "k") }},
			option{1, func() { below("j", "n0", func() { n.store(a, "*=", "pivot", "k", "j") }) }},
			option{1, func() { below("i", "n0", func() { n.store(a, "+=", n.at(a, "k", "k"), "i", "k") }) }},
		)
		n.choose(
			option{2, func() { below("i", "n0", row) }},
			option{1, func() {
				n.independent([]axis{{"i", "n0"}}, func() {
					n.line("if %s {", n.one("i > k", "i != k"))
					n.under(row)
				})
			}},
			option{2, func() {
				n.independent([]axis{{"i0", "n0-k-1"}, {"j0", "n0-k-1"}}, func() {
					n.line("i, j := k+1+i0, k+1+j0")
					update(n.at(a, "i", "k"))
				})
			}},
		)
	})
	// The extents that have k are at most these.
	for _, texts := range [][]string{n.work, n.lone} {
		for i, text := range texts {
			texts[i] = strings.ReplaceAll(text, "-k-1", "")
		}
	}
	for _, m := range n.matrices {
		for i, dim := range m.dims {
			m.dims[i] = strings.ReplaceAll(dim, "-k-1", "")
		}
	}
}
