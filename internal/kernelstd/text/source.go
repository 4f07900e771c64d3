package text

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed text.go
var source embed.FS

func init() { registry.Register("github.com/kiln/kiln/internal/kernelstd/text", source) }
