package randkernel

import "fmt"

// packageCalls runs functions of the standard library on the rows of a slice, in a For or in a loop.
func (g *generator) packageCalls() {
	t, width := pick(g, integerTypes...), pick(g, 1, 3, 8, 14)
	x := g.numbers("rows", t, fmt.Sprintf("in.N*%d", width))
	raw, out := g.numbers("raw", uint8Type, "in.N+8"), g.numbers("found", intType, "in.N")
	start, end := "kiln.For(n, func(i int) {", "})"
	if g.chance(25) {
		start, end = "for i := range n {", "}"
	}
	g.line("%s\nrow, rest := %s[i*%d:][:1+i%%%[3]d], %s[i:]\n_, _ = row, rest", start, x, width, raw)
	for range 1 + g.random.IntN(3) {
		g.line(pick(g,
			"slices.Reverse(row)\n%s[i]++",
			"slices.Sort(row)\n%s[i]++",
			"%s[i] += slices.Index(row, slices.Max(row))",
			"%s[i] += slices.Compare(row, row[1:]) + cmp.Compare(row[0], slices.Min(row))",
			"%s[i] += sort.Search(len(row), func(k int) bool { return row[k] >= row[0] })",
			"for k, v := range slices.Backward(row) {\nif v&3 == 0 {\nbreak\n}\n%s[i] += k\n}",
			"%s[i] ^= int(binary.BigEndian.Uint32(rest)) + int(binary.LittleEndian.Uint64(rest))",
			"if r, size := utf8.DecodeRune(rest); size > 1 {\n%s[i] -= int(r) + utf8.RuneCount(rest[:7])\n}",
			"%s[i] += bytes.IndexByte(rest[:8], rest[7]&0xf0) + bytes.Compare(rest[:2], rest[2:5])",
		), out)
	}
	g.line("%s", end)
}
