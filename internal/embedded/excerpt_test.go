package embedded

import (
	"strings"
	"testing"
)

func TestFingerprint(t *testing.T) {
	const reached = `
type T struct{ inner }
var table = [2]int{1, 2}
func F(t T) int { return min(table[t.get()], other.N) }
`
	const source = `package p
import (
	"example.com/other"
	"fmt"
)` + reached + `
const (
	a, b = 1, 2
)
func (T) String() string { return fmt.Sprint(a) }
func unreached() { println(b) }
`
	of := func(name, text string) string {
		return Fingerprint([]File{{"p.go", []byte("package p\nimport other \"example.com/other\"" + reached)}}, []File{{name, []byte(text)}})
	}
	// Generated code holds fingerprints, so the way to make them never changes.
	const frozen = "a006db50755b7c28e58ed22f5b33a9c1"
	if got := of("p.go", source); got != frozen {
		t.Errorf("got %s, want %s", got, frozen)
	}
	for _, test := range []struct {
		name, old, new string
		matters        bool
	}{
		{"moved.go", "", "", false},
		{"p.go", "\n", " // why\r\n\n", false},
		{"p.go", "println(b)", "println(a, b)", false},
		{"p.go", "fmt.Sprint(a)", `"text"`, false},
		{"p.go", `"fmt"`, `"fmt"; "os"`, false},
		{"p_linux.go", "", "", true},
		{"p.go", "package p", "//go:build fast\npackage p", true},
		{"p.go", "{1, 2}", "{1, 3}", true},
		{"p.go", "min(", "max(", true},
		{"p.go", "example.com/other", "example.com/v2/other", true},
		{"p.go", "println(b)", "table[0]++", true},
		{"p.go", "func unreached()", "func min()", true},
		{"p.go", "a, b =", "a, min =", true},
		{"p.go", "func unreached()", "func (t *T) get()", true},
		{"p.go", "func unreached()", "func (T) Area()", true},
	} {
		if changed := of(test.name, strings.ReplaceAll(source, test.old, test.new)) != of("p.go", source); changed != test.matters {
			t.Errorf("%s with %q for %q: changed is %v", test.name, test.new, test.old, changed)
		}
	}
}
