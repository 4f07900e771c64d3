package randkernel

// shortShare is how many seeds there are to each that sums short integers. Chance alone seldom spells one as its instructions need.
const shortShare = 9

// shortSums writes, by turns, a matrix product of short integers, their dot products, and distances between rows of bytes.
// Every other time the last two are a For's own sum, which has lanes whatever the costs are.
func (n *nest) shortSums() {
	i, j, k := axis{"i", "n0"}, axis{"j", "n1"}, axis{"k", "n2"}
	byteType, turn := unsignedTypes[0], n.seed/shortShare
	short := func() *typ { return pick(n.generator, byteType, integerTypes[2], integerTypes[3]) }
	out, left, right := []axis{i}, []axis{i, k}, []axis{k}
	if turn%3 == 0 {
		out, right = []axis{i, j}, pick(n.generator, []axis{k, j}, []axis{j, k})
	} else if turn%6 > 3 {
		out, left = nil, right
	}
	types, term := [2]*typ{short(), short()}, "%s * %s"
	if turn%3 == 1 {
		types, term = [2]*typ{byteType, byteType}, "func(d int32) int32 { return max(d, -d) }(%s - %s)"
	}
	x, y := n.operand(types[0], left...), n.operand(types[1], right...)
	if out == nil {
		n.line("var sum int32")
		n.independent([]axis{k}, func() { n.line("kiln.AtomicAdd(&sum, "+term+")", x(), y()) })
		n.line("total = int(sum)")
		return
	}
	n.independent(out, func() {
		n.line("var sum int32")
		n.inOrder([]axis{k}, func() { n.line("sum += "+term, x(), y()) })
		indices := []string{"i", "j"}[:len(out)]
		n.store(n.matrixOver(n.element, indices...), "=", "sum", indices...)
	})
}
