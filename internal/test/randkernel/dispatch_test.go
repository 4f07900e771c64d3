package randkernel_test

import (
	"flag"
	"testing"

	"github.com/kiln/kiln/internal/test/randkernel"
)

var dispatchCount = flag.Int("dispatch", 4, "how many random kernels with interfaces and chosen functions to run")

func TestRandomDispatchMatchesGo(t *testing.T) {
	t.Parallel()
	seeds := firstSeeds(*dispatchCount)
	for i := range seeds {
		seeds[i] += randkernel.DispatchSeeds
	}
	family(randkernel.Generate).run(t, seeds)
}
