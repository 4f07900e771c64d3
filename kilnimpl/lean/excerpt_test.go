package lean_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kiln/kiln/kilnimpl"
	"github.com/kiln/kiln/kilnimpl/lean"
)

func TestHereIsTheCallersFile(t *testing.T) {
	for _, place := range []lean.Place{lean.Here(), kilnimpl.Here()} {
		if text := fmt.Sprintf("%v", any(place)); !strings.Contains(text, "excerpt_test.go") {
			t.Errorf("got %s", text)
		}
	}
}
