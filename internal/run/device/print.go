package device

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/kiln/kiln/internal/format/abi"
)

// printing keeps the lines of concurrent launches whole.
var printing sync.Mutex

// PrintRecord prints one record of the kind that an abi.PrintRing holds, whose words take gives.
func PrintRecord(sites []abi.Site, take func() uint64) {
	printing.Lock()
	defer printing.Unlock()
	for _, item := range sites[take()-1].Print {
		printItem(item, take)
	}
}

// printItem uses the builtin, so that the text is what the kernel prints as Go with this toolchain.
func printItem(item abi.PrintItem, take func() uint64) {
	single := func() float32 { return math.Float32frombits(uint32(take())) }
	double := func() float64 { return math.Float64frombits(take()) }
	switch item.Kind {
	case abi.PrintText:
		print(item.Text)
	case abi.PrintBool:
		print(take() != 0)
	case abi.PrintInt:
		print(int64(take()))
	case abi.PrintUint:
		print(take())
	case abi.PrintFloat32:
		print(single())
	case abi.PrintFloat64:
		print(double())
	case abi.PrintComplex64:
		print(complex(single(), single()))
	case abi.PrintComplex128:
		print(complex(double(), double()))
	case abi.PrintString:
		length, bytes := take(), make([]byte, 0, 8*abi.PrintStringWords)
		for range abi.PrintStringWords {
			bytes = binary.LittleEndian.AppendUint64(bytes, take())
		}
		print(string(bytes[:length]))
	}
}
