package libllvm

import "github.com/kiln/kiln/internal/isa"

// target is a level as LLVM knows it.
type target struct {
	backEnd               string // as the names of its C functions spell it
	triple, cpu, features string
}

func targetOf(level isa.Level) target {
	if level == isa.ARM64 {
		return target{"AArch64", "aarch64-unknown-linux-gnu", "generic", "+neon"}
	}
	return target{"X86", "x86_64-unknown-linux-gnu", string(level), ""}
}
