package target

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// Supported returns the levels that this processor and operating system can
// run, lowest first. It is empty on other architectures than x86 and arm64. Settings
// such as GODEBUG=cpu.avx512f=off shorten it.
func Supported() []Level {
	if runtime.GOARCH == "arm64" {
		return []Level{ARM64}
	}
	// HasAVX and HasAVX512 include the operating system's support for their registers.
	x := &cpu.X86
	present := []bool{
		x.HasSSE2,
		x.HasCX16 && x.HasLAHF && x.HasPOPCNT && x.HasSSE3 && x.HasSSSE3 && x.HasSSE41 && x.HasSSE42,
		x.HasAVX && x.HasAVX2 && x.HasBMI1 && x.HasBMI2 && x.HasF16C && x.HasFMA && x.HasLZCNT &&
			x.HasMOVBE && x.HasOSXSAVE && x.HasXSAVE,
		x.HasAVX512 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512CD && x.HasAVX512DQ && x.HasAVX512VL,
		x.HasAVX512VNNI && x.HasAVX512VBMI && x.HasAVX512VBMI2 && x.HasAVX512VPOPCNTDQ && x.HasAVX512BITALG,
	}
	levels := []Level{V1, V2, V3, V4, V4ICL}
	for i := range levels {
		if !present[i] {
			return levels[:i]
		}
	}
	return levels
}

// Best returns the highest of the Supported levels, or "" if there is none.
func Best() Level {
	levels := Supported()
	if len(levels) == 0 {
		return ""
	}
	return levels[len(levels)-1]
}
