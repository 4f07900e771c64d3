package randkernel

// iterators is the part of Prelude that loops range over.
const iterators = `
func counting(n int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for k := 0; k < n && yield(k); k++ {
		}
	}
}

func backwards(all func(func(int) bool)) func(func(int) bool) {
	return func(yield func(int) bool) {
		for k := range all {
			if k != 2 && !yield(7-k) {
				return
			}
		}
	}
}

// halving yields the numbers from lo up to hi, by recursion.
func halving(lo, hi int, yield func(int) bool) bool {
	middle := (lo + hi) / 2
	return lo >= hi || halving(lo, middle, yield) && yield(middle) && halving(middle+1, hi, yield)
}

func inOrder(n int) func(func(int) bool) {
	return func(yield func(int) bool) { halving(0, n, yield) }
}
`

// iteratorHeader opens a range over a function.
func (g *generator) iteratorHeader(counter *variable) {
	counter.below = 8
	g.line("for %s := range "+pick(g, "counting(%s)", "counting(%s)", "backwards(counting(%s))", "inOrder(%s)")+" {", counter.name, g.tripCount())
}

// skip writes statements that a goto may pass over.
func (g *generator) skip() {
	label := g.name("past")
	g.line("if %s {\ngoto %s\n}\n{", g.condition(1), label)
	g.block(func() { g.statements(2) })
	g.line("}\n%s:\n;", label)
}

func (g *generator) deferStatement() {
	g.line("defer func() {")
	g.withinClosure(func() { g.line("return") }, func() { g.block(g.assignment) })
	g.line("}()")
}
