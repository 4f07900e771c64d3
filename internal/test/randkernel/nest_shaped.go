package randkernel

import "fmt"

// triangularRounds writes a product whose sum starts or ends at the diagonal. In place it is a solve, or the like.
func (n *nest) triangularRounds() {
	i, j, k := axis{"i", "n0"}, axis{"j", "n1"}, axis{"k", "n0"}
	inPlace := n.chance(60)
	if inPlace && n.chance(50) {
		n.element = int32Type // whose sums may be reordered
	} else if !inPlace {
		n.maybeFastMath()
	}
	a, x := n.operand(n.element, pick(n.generator, []axis{i, k}, []axis{k, i})...), n.matrix(n.element, "n0", "n1")
	b := func() string { return n.at(x, "k", "j") }
	if !inPlace {
		b = n.operand(n.element, k, j)
	}
	row := func() {
		bounds := pick(n.generator, [2]string{"0", "i"}, [2]string{"0", "i"}, [2]string{"0", "i+1"}, [2]string{"i+1", "n0"}, [2]string{"i", "n0"}, [2]string{"1", "i-1"})
		rounds := func(body func()) {
			n.line(n.one("for k := %s; k < %s; k++ {", "for k := %s; k < %s; k++ {", "for k := %[2]s - 1; k >= %[1]s; k-- {"), bounds[0], bounds[1])
			n.enter("k", "n0", false)
			body()
			n.open = n.open[:len(n.open)-1]
			n.line("}")
		}
		if n.chance(30) {
			rounds(func() { n.store(x, n.one("+=", "-="), a()+"*"+b(), "i", "j") })
			return
		}
		n.line("sum := %s", n.one("alpha", n.at(x, "i", "j")))
		rounds(func() {
			n.addTerm(a(), b(), func() string { return "sum" }, func(operator, value string) { n.line("sum %s %s", operator, value) })
		})
		n.store(x, "=", n.one("sum", "sum*beta"), "i", "j")
	}
	if inPlace {
		n.independent([]axis{j}, func() { n.loopOver("i", "0", "n0", n.chance(40), row) })
	} else {
		n.independent([]axis{i, j}, row)
	}
}

// guardedTaps writes a filter or a layer that skips the taps beyond its input.
func (n *nest) guardedTaps() {
	n.maybeFastMath()
	i, j, k, t := axis{"i", "n0"}, axis{"j", "n1"}, axis{"k", "n2"}, axis{"t", n.one("3", "n2%4+1", "n2%4+1")}
	out, summed, at := []axis{i, j}, pick(n.generator, []axis{k, t}, []axis{t, k}), n.one("j+t-1", "j-t", "j+t")
	weights, window := []axis{i, k, t}, []axis{k, {at, "n1"}}
	if n.chance(35) {
		t.extent = "n2"
		out, summed, weights, window = []axis{j}, []axis{t}, []axis{t}, window[1:]
	}
	typ := n.inputType()
	w, x := n.operand(typ, weights...), n.operand(typ, window...)
	var indices, dims []string
	for _, a := range out {
		indices, dims = append(indices, a.index), append(dims, a.extent)
	}
	c, inMemory := n.matrix(n.element, dims...), n.chance(25)
	old, assign := func() string { return "sum" }, func(operator, value string) { n.line("sum %s %s", operator, value) }
	if inMemory {
		old, assign = func() string { return n.at(c, indices...) }, func(operator, value string) { n.store(c, operator, value, indices...) }
	}
	var rounds func(axes []axis)
	rounds = func(axes []axis) {
		if len(axes) == 0 {
			n.addTerm(w(), x(), old, assign)
			return
		}
		n.inOrder(axes[:1], func() {
			switch {
			case axes[0].index != "t":
			case n.chance(50):
				n.line("if %s < 0 || %[1]s >= %s {\ncontinue\n}", at, n.either("n1", "n1-1", "min(n1, 9)"))
			default:
				n.line("if %s {", fmt.Sprintf(n.one("%s >= 0 && %[1]s < n1", "uint(%s) < uint(n1)"), at))
				defer n.line("}")
			}
			rounds(axes[1:])
		})
	}
	n.independent(out, func() {
		if !inMemory {
			n.line("var sum %s", n.element.name)
		}
		if !inMemory || n.chance(70) {
			assign("=", n.one("0", "0", "alpha"))
		}
		if rounds(summed); !inMemory {
			n.store(c, "=", "sum", indices...)
		}
	})
}

// foldedSums writes a search among candidates, or a total over them, with a sum for each.
func (n *nest) foldedSums() {
	n.maybeFastMath()
	i, j, k := axis{"i", "n0"}, axis{"j", "n1"}, axis{"k", "n2"}
	typ := n.inputType()
	x, y, label := n.operand(typ, i, k), n.operand(typ, pick(n.generator, []axis{j, k}, []axis{k, j})...), n.operand(n.element, j)
	n.independent([]axis{i}, func() {
		n.line("best, at := %s(%s), %[1]s(0)", n.element.name, n.one("100", "alpha"))
		n.loopOver("j", "0", "n1", n.chance(15), func() {
			if n.chance(20) {
				n.line("if j == i {\ncontinue\n}")
			}
			n.line("var sum %s = %s", n.element.name, n.either("0", "best", label()))
			n.inOrder([]axis{k}, func() {
				n.addTerm(x(), y(), func() string { return "sum" }, func(operator, value string) { n.line("sum %s %s", operator, value) })
			})
			n.disturb("sum")
			n.choose(
				option{3, func() { n.line("if sum %s best {\nbest, at = sum, %s(j&63)\n}", n.one("<", "<=", ">"), n.element.name) }},
				option{1, func() { n.line("if sum < best {\nbest, at = sum, %s\n}", label()) }},
				option{1, func() { n.line("best, at = max(best, sum), at+min(max(sum, 0), 3)") }},
			)
		})
		n.store(n.matrixOver(n.element, "i"), "=", "best", "i")
		n.store(n.matrixOver(n.element, "i"), n.one("=", "+="), "at", "i")
	})
}
