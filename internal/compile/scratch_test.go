package compile_test

import (
	"regexp"
	"testing"

	"github.com/kiln/kiln/internal/target"
)

func TestScratchMemoryIsOptimisedAsArraysAre(t *testing.T) {
	const signature = "a, b []int32, n int"
	for _, c := range []struct{ name, body, want, not string }{
		{"a constant size", `kiln.For(len(a), func(i int) { t := make([]int32, 3); for k := range t { t[k] = b[i+k] }; a[i] = t[0] * t[2] })`, "For vectorised", "Arena:true"},
		{"a bounded size", `kiln.For(len(a), func(i int) { t := make([]int32, 1+n&63); for k := range t { t[k] = b[i] }; a[i] = t[n&7] })`, "For vectorised", "Arena:true"},
		{
			"a uniform size",
			`kiln.For(len(a), func(i int) { t := make([]int32, n); for k := 1; k < n; k++ { t[k] = t[k-1]*t[k/2] + b[i] }; a[i] = t[n-1] })`,
			"(?s)as local arrays are.*For vectorised", "remark: (gather|scatter)",
		},
		{"a histogram", `t := make([]int32, n); kiln.For(len(b), func(i int) { kiln.AtomicAdd(&t[b[i]], 1) }); copy(a, t)`, `Scatters:\[\{`, "^$"},
		{
			"loops beside an append",
			`kiln.For(len(a), func(i int) { t := append([]int32(nil), b[:i]...); for _, v := range t { a[i] += v } })`, "loop vectorised", "For vectorised",
		},
	} {
		text := compileCPU(t, target.V3, "", signature, c.body)
		if !regexp.MustCompile(c.want).MatchString(text) || regexp.MustCompile(c.not).MatchString(text) {
			t.Errorf("%s: want %q and not %q in %s", c.name, c.want, c.not, regexp.MustCompile(`(?m)^(remark.*|.*Arena.*)$`).FindAllString(text, -1))
		}
	}
}
