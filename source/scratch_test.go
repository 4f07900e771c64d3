package source_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

func TestATextHasLittleScratchMemory(t *testing.T) {
	p := open(t, kiln.Config{Threads: 2, ScratchBytes: 64 << 20})
	f := compile[usual](t, p, `func f(x []float64, n int) int {
		for range n {
			x = append(x, 1)
		}
		return len(x)
	}`)
	if got, err := f(p, nil, 1<<19); got != 1<<19 || err != nil {
		t.Errorf("got %d and %v", got, err)
	}
	_, err := f(p, nil, 1<<62)
	if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || fault.Line != 3 || !strings.Contains(fault.Message, "limit is 16777216 bytes") {
		t.Errorf("got %v", err)
	}
}
