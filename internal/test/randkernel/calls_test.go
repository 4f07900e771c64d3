package randkernel_test

import (
	"flag"
	"testing"

	"github.com/kiln/kiln/internal/test/randkernel"
)

var callsCount = flag.Int("calls", 6, "how many random kernels with recursive helpers to run")

func TestRandomCallsMatchGo(t *testing.T) {
	t.Parallel()
	seeds := firstSeeds(*callsCount)
	for i := range seeds {
		seeds[i] += randkernel.CallSeeds
	}
	family(randkernel.Generate).run(t, seeds)
}
