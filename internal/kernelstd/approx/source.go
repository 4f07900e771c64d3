package approx

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed bessel.go complex.go erf.go exp.go float.go gamma.go log.go pair.go polynomials.go
//go:embed polynomials_special.go pow.go reduce.go trig.go
var source embed.FS

func init() { registry.Register("github.com/kiln/kiln/internal/kernelstd/approx", source) }
