package compile_test

import (
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/target"
)

func TestSearchesOfStringsUseVectors(t *testing.T) {
	const signature, count = "pages []string, p string, found []int", `for i := 0; i+len(p) <= len(s); i++ { if s[i:i+len(p)] == p { found[k]++ } }`
	for _, c := range []struct {
		name, options, body string
		skips               bool
	}{
		{"a page for each iteration", "", `kiln.For(len(pages), func(k int) { s := pages[k]; ` + count + ` })`, true},
		{"a short constant", "", `s, n := p, 0; for i := 0; i+2 <= len(s); i++ { if s[i:i+2] == "ab" { n++ } }; found[0] = n`, true},
		{"an order", "", `if p < pages[0] { found[0]++ }`, true},
		{"no checks tell what may be read", "unchecked", `s := p; for i := range len(s) { if s[i:i+2] == "ab" { found[0] = i; break } }`, false},
	} {
		got := compileCPU(t, target.V3, c.options, signature, c.body)
		if strings.Contains(got, "skips whole vectors") != c.skips || c.skips && strings.Contains(got, "= gather") {
			t.Errorf("%s:\n%s", c.name, got)
		}
	}
}
