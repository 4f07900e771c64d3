package num

import (
	"embed"

	"github.com/kiln/kiln/internal/kernelstd/registry"
)

//go:embed elementary.go num.go random.go
var source embed.FS

func init() { registry.Register("github.com/kiln/kiln/num", source) }
