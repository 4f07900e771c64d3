package math

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed const.go exact.go transcendental.go
var source embed.FS

func init() { registry.Register("math", source) }
