package cpu

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/abi"
)

// pollInterval is how long an empty ring is left alone. Machine code has no way to wake a goroutine.
const pollInterval = 200 * time.Microsecond

// rings holds drained rings, whose words are all zero.
var rings = sync.Pool{New: func() any { return new(abi.PrintRing) }}

// printing keeps the lines of concurrent launches whole.
var printing sync.Mutex

// printer prints what one launch writes to its ring.
type printer struct {
	ring          *abi.PrintRing
	sites         []abi.Site
	stop, stopped chan struct{}
}

func startPrinter(sites []abi.Site) *printer {
	p := &printer{rings.Get().(*abi.PrintRing), sites, make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(p.stopped)
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.drain()
			case <-p.stop:
				p.drain()
				return
			}
		}
	}()
	return p
}

// finish prints what is left. No machine code may be running.
func (p *printer) finish() {
	close(p.stop)
	<-p.stopped
	rings.Put(p.ring)
}

func (p *printer) drain() {
	tail := atomic.LoadInt64(&p.ring.Tail)
	word := func() *uint64 { return &p.ring.Words[tail%abi.RingWords] }
	take := func() uint64 {
		value := atomic.SwapUint64(word(), 0)
		tail++
		return value
	}
	for atomic.LoadUint64(word()) != 0 {
		printing.Lock()
		for _, item := range p.sites[take()-1].Print {
			printItem(item, take)
		}
		printing.Unlock()
		atomic.StoreInt64(&p.ring.Tail, tail)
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
	}
}
