package slope

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed slope.go special.go
var source embed.FS

func init() { registry.Register("github.com/kiln/kiln/internal/kernelstd/slope", source) }
