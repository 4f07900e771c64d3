package randkernel

import "fmt"

// localTable writes dynamic programming in a local array, whose values may or may not fit a narrower type, or be ordinary floats.
func (n *nest) localTable() {
	n.element = pick(n.generator, intType, intType, int32Type, int32Type, float32Type, float32Type, float64Type, pick(n.generator, integerTypes...))
	size, letter, t := pick(n.generator, 8, 16, 31, 64, 127, 130), pick(n.generator, unsignedTypes[0], unsignedTypes[0], integerTypes[2], int32Type), n.element.name
	columns, rounds := fmt.Sprintf("min(n1, %d)", size), n.one("n2", "min(n2, 100)", "min(n2, 127)", "min(n2, 255)", "min(n2, 256)", "40")
	if n.chance(30) {
		columns = fmt.Sprint(size)
	}
	usual := pick(n.generator, []string{"1", "1", "2", "3"}, []string{"1"}, []string{"alpha", "beta", "alpha*alpha"}, []string{"alpha*alpha", "beta*beta"}, []string{"100", t + "(id(1500))"})
	score := func() string {
		return n.either(n.one(usual...), "alpha", t+"(id(127))", t+"(id(128))", t+"(id(255))", t+"(id(-1))", t+"(id(517))", t+"(id(32767))")
	}
	text := n.operand(letter, axis{"i", "n0"}, axis{"k", rounds})
	pattern := n.operand(letter, pick(n.generator, []axis{{"j", columns}}, []axis{{"i", "n0"}, {"j", columns}})...)
	n.independent([]axis{{"i", "n0"}}, func() {
		n.line("var best %s", t)
		next, diagonal, swaps := "table", "diagonal", n.chance(35)
		if swaps {
			n.line("var even, uneven [%d]%s\ntable, next := %s", size+1, t, n.one("&even, &uneven", "even[:], uneven[:]", "even, uneven"))
			next, diagonal = "next", "table[j]"
		} else {
			n.line("var table [%d]%s", size+1, t)
		}
		if n.chance(60) {
			n.loop("j", "0", columns+"+1", func() { n.line("table[j] = %s(j) * %s", t, score()) })
		}
		n.loop("k", "0", rounds, func() {
			n.line("c, diagonal := %s, table[0]\n_, _ = c, diagonal", text())
			if n.chance(60) {
				n.line("%s[0] = %s", next, n.one(t+"(k+1)", "table[0] + "+score()))
			}
			n.loop("j", "0", columns, func() {
				n.line("cost := %s(%s)\nif c == %s {\ncost = %s\n}", t, score(), pattern(), n.one("0", "0", "-cost"))
				n.line("left := %s[j]\ndiagonal = %s", next, diagonal)
				odd := []string{"table[j+1] + diagonal*cost - left", "-min(left, diagonal-cost)"}
				if n.element.isInteger() {
					odd = append(odd, "(left+diagonal+c)>>1 - cost", "left&255 + c + cost")
				}
				n.line("v := %s", n.one(
					fmt.Sprintf("min(table[j+1]+%s, left+%s, diagonal+cost)", score(), score()),
					fmt.Sprintf("min(table[j+1]+%s, left+%s, diagonal+cost)", score(), score()),
					fmt.Sprintf("max(table[j+1]-%s, left-%s, diagonal-cost, 0)", score(), score()),
					"max(table[j+1], left, diagonal+cost)",
					n.either("min(table[j+1], left, diagonal) + cost", odd...),
				))
				if n.chance(20) {
					n.line("if w := left + cost; w %s v {\nv = w\n}", n.one("<", ">"))
				}
				n.disturb("v")
				n.line("diagonal, %s[j+1], best = table[j+1], v, max(best, v)", next)
			})
			if swaps {
				n.line("%s", n.one("table, next = next, table", "table, next = next, table", "table = next"))
			}
			if n.odd() {
				n.line("table[int(c)&7] += %s", n.one("1", "c"))
			}
		})
		n.store(n.matrix(n.element, "n0"), "=", n.one("table["+columns+"]", "table["+columns+"] + best", "best - table[i&7]"), "i")
	})
}
