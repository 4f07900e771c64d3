package libllvm

import "github.com/kiln/kiln/internal/isa"

// target is a level as LLVM knows it.
type target struct {
	backEnd               string // as the names of its C functions spell it
	triple, cpu, features string
	file                  int32
}

// The kinds of file that code is generated as.
const (
	assemblyFile = 0
	objectFile   = 1
)

func targetOf(level isa.Level) target {
	switch level {
	case isa.ARM64:
		return target{"AArch64", "aarch64-unknown-linux-gnu", "generic", "+neon", objectFile}
	case isa.PTX.Level():
		// The driver compiles this for any later card.
		return target{"NVPTX", "nvptx64-nvidia-cuda", "sm_70", "+ptx63", assemblyFile}
	}
	return target{"X86", "x86_64-unknown-linux-gnu", string(level), "", objectFile}
}
