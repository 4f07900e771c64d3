package bits

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed bits.go wide.go
var source embed.FS

func init() { registry.Register("math/bits", source) }
