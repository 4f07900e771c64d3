package libllvm

import "github.com/kiln/kiln/internal/target"

// Machine is a target as LLVM knows it.
type Machine struct {
	BackEnd               string // as the names of its C functions spell it
	Triple, CPU, Features string
	Assembly              bool // the code is text, and not an object
}

// Processor returns the Machine of a target that is no GPU.
func Processor(t target.Target) Machine {
	if t.ISA == target.ARM64 {
		return Machine{BackEnd: "AArch64", Triple: t.Triple(), CPU: "generic", Features: "+neon"}
	}
	return Machine{BackEnd: "X86", Triple: t.Triple(), CPU: string(t.ISA.Base()), Features: t.ISA.Extensions()}
}
