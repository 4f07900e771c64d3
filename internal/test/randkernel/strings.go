package randkernel

import (
	"fmt"
	"strings"
)

// textLoop searches or decodes a string, whose few letters make matches common in some and rare in others.
func (g *generator) textLoop() {
	letters := pick(g, "ab", "aaaaaaaaaaaaaaab", "abcdefgh", "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x80")
	text := func(prefix, length string) string {
		return g.addMemory(prefix, "string", fmt.Sprintf("driver.Text(in, %s, %q)", length, letters))
	}
	s, out := text("text", "in.N"), g.numbers("marks", int32Type, "in.N+1")
	p := pick(g, `"a"`, `"ab"`, `"aab"`, fmt.Sprintf("%q", strings.Repeat("a", 19)+"b"), "", "", "")
	if p == "" {
		p = text("pattern", pick(g, "0", "1", "2", "in.N%7", "in.N%40"))
	}
	test := fmt.Sprintf("%s[i:i+len(%s)] %s %[2]s", s, p, pick(g, "==", "==", "==", "==", "!=", "<", ">="))
	action := pick(g, "%s[0]++", "%s[i]++", "%s[i]++\nbreak", "%s[0] += int32(i)\ni += 2", "h += bit["+g.digest.name+"](%s[i] > 0)")
	g.choose(
		option{6, func() {
			bound := pick(g, "i+len(%s) <= len(%s)", "i <= len(%[2]s)-len(%[1]s)", "i < len(%[2]s)-len(%[1]s)-3")
			g.line("for i := %d; %s; i++ {\nif %s {\n%s\n}\n}", g.random.IntN(3), fmt.Sprintf(bound, p, s), test, fmt.Sprintf(action, out))
		}},
		option{2, func() { g.line("kiln.For(n-len(%s), func(i int) {\nif %s {\n%s[i]++\n}\n})", p, test, out) }},
		option{2, func() {
			g.line("kiln.For(n, func(i int) {\nrow := %s[i:min(n, i+%d)]", s, pick(g, 3, 20, 90))
			g.line("for k, r := range max(row, %s) {\n%s[i] += r ^ int32(k)\n}", p, out)
			g.line("for k := range len(row) - len(%s) {\nif row[k:][:len(%[1]s)] == %[1]s {\n%s[i] -= int32(k)\nbreak\n}\n}\n})", p, out)
		}},
	)
}
