package text

import (
	"strings"
	"testing"
)

func TestCountOfLongTexts(t *testing.T) {
	for _, s := range []string{strings.Repeat("b", 5000), strings.Repeat("abbcbad", 800)} {
		for n := 0; n <= len(s); n += 7 {
			if got, want := Count(s[:n], 'b'), strings.Count(s[:n], "b"); got != want {
				t.Fatalf("%d bytes: got %d, want %d", n, got, want)
			}
		}
	}
}
