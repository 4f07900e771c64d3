package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/target"
)

func TestOnlyFreeCutsAreMade(t *testing.T) {
	steps := func(format string) (text string) {
		for k := range 200 {
			text += fmt.Sprintf(format, k, k+2)
		}
		return text
	}
	long, sum := steps("x = x*%d + %d\n"), steps("x += v%[1]d * %[2]d\n")
	for _, c := range []struct {
		name, body string
		want       bool
	}{
		{"two long loops", "for range w {" + long + "}\nfor range w {" + long + "}", true},
		{"one short loop", "for range w { x *= x }", false},
		{"straight code", long + long, false},
		{"a loop's long body", "for range w {" + long + long + "}", false},
		{"many live values", steps("v%d := x / %d.5\n") + "for range 2 { x = num.Exp(x) }\n" + sum, false},
	} {
		text := compileCPU(t, target.V3, "", "a []float32, w int", "kiln.For(len(a), func(i int) { x := a[i]\n"+c.body+"\na[i] = x })")
		if got := strings.Contains(text, "piece @"); got != c.want {
			t.Errorf("%s: cut is %v", c.name, got)
		}
	}
}
