//go:build !linux || !(amd64 || arm64) || android || kiln_static

package cuda

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/kiln/kiln/internal/device/gpu"
)

var errPlatform = fmt.Errorf("%w: this build for %s/%s cannot load CUDA: %w", gpu.ErrNoDriver, runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)

// List describes the cards that kiln can use.
func List() ([]gpu.Info, error) { return nil, errPlatform }

// Open opens the first card that List gives.
func Open() (gpu.Driver, error) { return nil, errPlatform }
