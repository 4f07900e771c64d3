package machine

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed machine.go
var source embed.FS

func init() { registry.Register("github.com/kiln/kiln/internal/kernelstd/machine", source) }
