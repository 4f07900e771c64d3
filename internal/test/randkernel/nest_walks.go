package randkernel

import "fmt"

// gated writes a recurrence that stores or loads under conditions on its data.
func (r *rowPass) gated() {
	out, s := r.target(), r.variable("0")
	r.each("1", r.chance(20), func() {
		r.line("%s = v + alpha*%[1]s", s)
		r.line("if %s {", r.either(r.one("v > beta", s+" < v", "v != 0"), "j%3 == 0", "beta > 0"))
		if r.chance(40) {
			from := pick(r.generator, out, r.source, r.matrix(r.element, "n0", "n1"))
			r.line("%s -= %s", s, r.converted(from.typ, r.at(from, "i", r.one("j", "j-1"))))
		}
		r.store(out, r.one("=", "=", "+="), s, "i", "j")
		if r.chance(40) {
			r.line("} else {")
			r.store(out, "=", "v", "i", r.either("j", "j-1"))
		}
		r.line("}")
	})
	r.source, r.scalar = out, s
}

// leaving writes a recurrence that may stop before the end of its row.
func (r *rowPass) leaving() {
	out, s, stores := r.target(), r.variable("0"), r.random.IntN(3)
	r.each("0", r.chance(20), func() {
		r.line("%s += v*v + 1", s)
		if stores == 1 {
			r.store(out, "=", s, "i", "j")
		}
		r.line("if %s {", r.one(s+" > 100", s+" > 100", s+" > 20 && v > beta", "v == 0"))
		if r.chance(50) {
			r.result(intType, "j")
		}
		r.line("%s\n}", r.one("break", "break", "return"))
		if stores == 2 {
			r.store(out, "=", s, "i", "j")
		}
	})
	r.result(r.element, s)
	r.scalar = s
}

// sliding writes a sum over a window that stops at the ends of the row.
func (r *rowPass) sliding() {
	out, s, radius := r.target(), r.variable("0"), r.one("n2", "n2%5", "4")
	r.each("0", r.chance(20), func() {
		r.store(out, "=", s, "i", "j")
		for _, edge := range [][3]string{{"+=", "min(j+%s, n1-1)", "j+%s < n1"}, {"-=", "max(j-%s, 0)", "j >= %s"}} {
			switch at := fmt.Sprintf("j%s%s", edge[0][:1], radius); {
			case r.chance(30):
				r.line("if "+edge[2]+" {\n%s %s %s\n}", radius, s, edge[0], r.read(at))
			case r.chance(30):
				r.line("%s %s %s", s, edge[0], r.read("max(min("+at+", n1-1), 0)"))
			default:
				r.line("%s %s %s", s, edge[0], r.read(fmt.Sprintf(edge[1], radius)))
			}
		}
	})
	r.source = out
}

// cascade writes recurrences that feed one another, in a loop of their own.
func (r *rowPass) cascade() {
	out, state := r.target(), r.name("state")
	r.line("var %s [5]%s", state, r.element.name)
	r.each("0", false, func() {
		r.line("for k := range n2 %% 6 {\nv += alpha * %s[k]\n%[1]s[k] = v\n}", state)
		r.store(out, "=", "v", "i", "j")
	})
	r.source = out
}

// anyChannels blends pixels with their neighbours, and knows only at run time how many channels they have.
func (n *nest) anyChannels() {
	const channels = "(n2%4+2)"
	source, out := n.matrix(uint8Type, "n0", "n1*"+channels), n.matrix(n.pixelType(), "n0", "n1*"+channels)
	n.independent([]axis{{"i", "n0"}, {"j", "n1"}}, func() {
		n.loop("c", "0", channels, func() {
			beside := n.one("max(j-1, 0)", "j/2", "n1-1-j")
			own := "j*" + channels + "+c"
			n.line("v := %s/2 + %s", n.at(source, "i", own), n.at(source, "i", "("+beside+")*"+channels+"+c"))
			n.store(out, "=", out.typ.name+"(v)", "i", own)
		})
	})
}
