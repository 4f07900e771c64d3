package randkernel

// earlySearch looks along each row for the first element of some kind, and leaves there.
func (n *nest) earlySearch() {
	t := n.pixelType()
	rows, other, out := n.matrix(t, "n0", "n1"), n.matrix(t, "n1"), n.matrix(n.element, "n0")
	n.independent([]axis{{"i", "n0"}}, func() {
		n.line("found := -1")
		n.loop("j", "0", "n1", func() {
			n.line("v := %s", n.converted(t, n.at(rows, "i", "j")))
			n.line("w := %s", n.converted(t, n.at(other, n.one("j", "j", "n1-1-j"))))
			n.disturb("v")
			n.line("if %s {\nfound = j\nbreak\n}", n.one("v == w", "v*w == alpha", "v == w && v > 2", "v+w != v+w", "v-w > 6"))
		})
		n.store(out, "=", n.element.name+"(found+1)", "i")
	})
}
