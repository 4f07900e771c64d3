package randkernel_test

import (
	"flag"
	"testing"

	"github.com/kiln/kiln/internal/test/randkernel"
)

var recursiveCount = flag.Int("recursions", 8, "how many random recursive kernels to run")

func TestRandomRecursionMatchesGo(t *testing.T) {
	t.Parallel()
	family(randkernel.GenerateRecursive).run(t, firstSeeds(*recursiveCount))
}
