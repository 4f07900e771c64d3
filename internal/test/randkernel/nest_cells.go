package randkernel

import "fmt"

// The last two of every cellSeeds seeds are cell lists.
const cellSeeds = 57

// cellList has each point visit those in some cells around its own. The cells' ranges are random, and may overlap.
func (n *nest) cellList() {
	n.least[1], n.serial = 1, false
	n.maybeFastMath()
	points, homes, starts := n.records(n.element, "n0", 3), n.matrix(int32Type, "n0"), n.matrix(int32Type, "n1")
	out := n.matrix(n.element, "n0")
	n.independent([]axis{{"i", "n0"}}, func() {
		n.line("own := %s\nvar sum %s", n.at(points, "i", "0"), n.element.name)
		n.line("home := (i/5 + int(%s&%s)) %% n1", n.at(homes, "i"), n.one("1", "1", "63"))
		n.line("%s", n.one(
			"for cell := max(home-1, 0); cell <= min(home+1, n1-1); cell++ {",
			"for d := -1; d <= min(n2, 2); d++ {\ncell := home + d\nif cell < 0 || cell >= n1 {\ncontinue\n}",
			"for d := range min(n2+1, 3) {\ncell := (home + d + n1 - 1) % n1",
		))
		if n.odd() {
			n.line("%s", n.one("sum += alpha", "kiln.AtomicAdd(&total, 1)", "if sum > 50 {\nbreak\n}"))
		}
		n.line("first := int(uint32(%s) %% uint32(n0))", n.at(starts, "cell"))
		n.line("for j := first; j < min(first+%s, n0); j++ {", n.one("cell%7", "home%5", "3"))
		n.line("if q := %s; q != own {", n.at(points, "j", "0"))
		n.line("sum += (q - own) * %s\n}", n.at(points, "j", fmt.Sprint(1+n.random.IntN(2))))
		if n.odd() {
			n.line("if sum < 0 {\n%s\n}", n.one("break", "return"))
		}
		n.line("}\n}")
		n.work = append(n.work, "28*n0")
		n.store(out, "=", "sum", "i")
	})
}
