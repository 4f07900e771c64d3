package spirv

import (
	"errors"
	"slices"

	"github.com/kiln/kiln/internal/isa"
)

// Device is what Prepare fits a module to.
type Device struct {
	// LoadsUnasked tells that the device loads from an address which all lanes share even
	// where none of them is running, and so past a bounds check that all have failed.
	LoadsUnasked bool

	// The widths of float, in bits, for which it can promise each behaviour.
	KeepSpecials   []uint32 // signed zeros, infinities and NaN
	KeepSubnormals []uint32
	RoundToEven    []uint32
}

// Shader is a module that is ready for one device.
type Shader struct {
	Words []uint32
	Needs isa.Capabilities
	Swaps bool // between the threads of a subgroup
	Depth int  // how deeply loops or selections nest
}

var needs = map[uint32]isa.Capabilities{
	capabilityInt8: isa.Int8, capabilityInt16: isa.Int16, capabilityFloat64: isa.Float64, capabilityInt64Atomics: isa.Int64Atomics,
	capabilityAtomicFloat32AddEXT: isa.Float32AtomicAdd, capabilityAtomicFloat64AddEXT: isa.Float64AtomicAdd,
}

var errDamaged = errors.New("the code is not a SPIR-V module")

// Prepare reads what Emit wrote, and has each entry point ask for all of the device.
func Prepare(code []byte, device Device) (Shader, error) {
	words := toWords(code)
	if len(code)%4 != 0 || len(words) < headerWords || words[0] != magic {
		return Shader{}, errDamaged
	}
	wishes := []struct {
		capability, mode uint32
		widths           []uint32
	}{
		{capabilitySignedZeroInfNanPreserve, modeSignedZeroInfNanPreserve, device.KeepSpecials},
		{capabilityDenormPreserve, modeDenormPreserve, device.KeepSubnormals},
		{capabilityRoundingModeRTE, modeRoundingModeRTE, device.RoundToEven},
	}
	out := section(slices.Clone(words[:headerWords]))
	for _, wish := range wishes {
		if len(wish.widths) > 0 {
			out.add(opCapability, wish.capability)
		}
	}
	var shader Shader
	var open []id // the merge blocks that are yet to come
	for rest := words[headerWords:]; len(rest) > 0; {
		op, length := opcode(rest[0]), int(rest[0]>>16)
		if length == 0 || length > len(rest) {
			return Shader{}, errDamaged
		}
		first := rest[min(1, length-1)]
		out, rest = append(out, rest[:length]...), rest[length:]
		switch op {
		case opCapability:
			shader.Needs |= needs[first]
			shader.Swaps = shader.Swaps || first == capabilityGroupNonUniformShuffle
		case opExecutionMode: // each entry point has one, for its size
			for _, wish := range wishes {
				for _, width := range wish.widths {
					out.add(opExecutionMode, first, wish.mode, width)
				}
			}
		case opSpecConstant: // the only one
			if device.LoadsUnasked {
				out[len(out)-1] = 1
			}
		case opLoopMerge, opSelectionMerge:
			open = append(open, first)
			shader.Depth = max(shader.Depth, len(open))
		case opLabel:
			if last := len(open) - 1; last >= 0 && open[last] == first {
				open = open[:last]
			}
		}
	}
	shader.Words = out
	return shader, nil
}
