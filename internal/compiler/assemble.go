package compiler

import (
	"fmt"

	"github.com/kiln/kiln/internal/backend/libllvm"
	"github.com/kiln/kiln/internal/isa"
)

// Assemble makes one object of LLVM text that has the Output of several kernels. llvm is the setting for libllvm.Open.
func Assemble(text string, level isa.Level, llvm string) ([]byte, error) {
	library, err := libllvm.Open(llvm)
	if err != nil {
		return nil, err
	}
	object, err := library.Compile(text, level, pipeline, false)
	if err != nil {
		return nil, fmt.Errorf("compiler bug: %w", err)
	}
	return object.Code, nil
}
