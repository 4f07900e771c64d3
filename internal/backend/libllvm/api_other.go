//go:build !linux || !amd64 || android

package libllvm

import (
	"errors"
	"fmt"
	"runtime"
)

type api struct{}

var errPlatform = fmt.Errorf("loading LLVM on %s/%s: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)

func open(string) (*Library, error) { return nil, errPlatform }

func (*api) compile(_, _, _ string, _ bool) (*Object, error) { return nil, errPlatform }
