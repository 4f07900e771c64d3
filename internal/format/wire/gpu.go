package wire

import (
	"fmt"

	"github.com/kiln/kiln/internal/format/abi"
)

// GPUFormat must change with EncodeGPU, and with abi.GPULaunch or what its members mean.
// Each format so far only adds to the last, so code of all of them runs.
const GPUFormat = 2

// GPUFormatOf returns the format of what EncodeGPU has made, in any release.
func GPUFormatOf(object []byte) int64 { return NewReader(object).Int() }

// EncodeGPU returns the object of a kernel for a GPU: its plan, and the code that its driver loads.
func EncodeGPU(plan *abi.GPUPlan, code []byte) []byte {
	var w Writer
	w.Int(GPUFormat)
	w.Int(plan.FrameSize)
	w.flags(plan.Prints, plan.Arena)
	w.Bool(plan.Direct)
	w.Bool(plan.Repeats)
	WriteList(&w, plan.Tasks, func(t abi.GPUTask) {
		w.Int(int64(t.Threads))
		w.Int(int64(t.MostGroups))
		w.Int(t.ScratchSize)
		w.flags(t.Final, t.Arena)
		w.Int(int64(t.LoopStart))
		w.Int(int64(t.LoopEnd))
	})
	w.Bytes(code)
	return w.Data
}

// DecodeGPU is the inverse of EncodeGPU.
func DecodeGPU(object []byte) (plan abi.GPUPlan, code []byte, err error) {
	r := NewReader(object)
	if format := r.Int(); format < 1 || format > GPUFormat {
		return plan, nil, fmt.Errorf("its GPU code has format %d, and this kiln knows those up to %d", format, GPUFormat)
	}
	plan.FrameSize = r.Int()
	r.flags(&plan.Prints, &plan.Arena)
	plan.Direct, plan.Repeats = r.Bool(), r.Bool()
	plan.Tasks = ReadList(r, func() abi.GPUTask {
		t := abi.GPUTask{Threads: int(r.Int()), MostGroups: int(r.Int()), ScratchSize: r.Int()}
		r.flags(&t.Final, &t.Arena)
		t.LoopStart, t.LoopEnd = int(r.Int()), int(r.Int())
		return t
	})
	code = r.Bytes()
	return plan, code, r.Finish()
}
