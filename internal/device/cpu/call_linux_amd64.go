//go:build !android

package cpu

import "github.com/ebitengine/purego"

// Supported tells whether this platform can run machine code.
const Supported = true

// call runs a compiled function. The arguments are in a slice on the heap, which saves an allocation.
func call(function uintptr, arguments []uintptr) int32 {
	status, _, _ := purego.SyscallN(function, arguments...)
	return int32(status)
}
