// Package cpu runs compiled kernels: it drives the state machine of package
// abi, and shares each task's range among threads.
package cpu

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/sys"
)

// Kernel is machine code in memory, ready to run.
type Kernel struct {
	Plan  abi.Plan
	Sites []abi.Site
	// Serial and Tasks are the addresses of its functions.
	Serial uintptr
	Tasks  []uintptr
	// ClobbersG is for sys.Entry.
	ClobbersG bool
}

// Run runs k as device.Kernel does.
func (p *Pool) Run(k *Kernel, run *device.Launch) error {
	spare := &launches
	if len(run.Contexts) > 0 {
		spare = &watchedLaunches
	}
	l := spare.Get().(*launch)
	l.pool, l.kernel, l.Launch = p, k, run
	l.sweep = sweep{costs: l.sweep.costs[:0]}
	l.placeFrame()
	if len(run.Contexts) > 0 {
		l.watchContexts()
	}
	*(*int64)(unsafe.Add(unsafe.Pointer(l.frame), abi.ThreadsOffset)) = int64(p.threads)
	*(*bool)(unsafe.Add(unsafe.Pointer(l.frame), abi.EagerStoresOffset)) = cpu.X86.HasAVXVNNI // which the processors that are slow at them lack
	*l.frame = abi.Frame{Args: uintptr(run.Args), Vars: uintptr(unsafe.Pointer(unsafe.SliceData(run.Vars)))}

	var start time.Time
	if run.Timer != nil {
		start = sys.Now()
	}
	drive := (*launch).drive
	if l.hasArenas() {
		drive = (*launch).driveInArenas
	}
	var err error
	if k.Plan.Prints {
		printer := startPrinter(k.Sites)
		l.frame.Ring = uintptr(unsafe.Pointer(printer.ring))
		err = drive(l)
		printer.finish()
	} else {
		err = drive(l)
	}
	if run.Timer != nil {
		run.Timer.Done(start, sys.Since(start))
	}

	l.pool, l.kernel, l.Launch, l.tasks = nil, nil, nil, nil
	spare.Put(l)
	return err
}

// launches is shared by all kernels, so its memory is that of the largest and not their sum.
var launches = sync.Pool{New: func() any { return newLaunch() }}

func newLaunch() *launch {
	l := &launch{seats: []*seat{{}}}
	l.job.init(l)
	return l
}

// launch is the state of one run of a kernel, and memory to reuse in later ones.
type launch struct {
	pool   *Pool
	kernel *Kernel
	*device.Launch

	driver
	frameMemory buffer
	seats       []*seat // the first is the caller's
	watch       *watch  // of one of the watchedLaunches

	sweep sweep

	// The task in progress.
	partials []uint64 // a word per chunk and reduction
	copies   copies
	merging  bool // the job is the merge of the copies, not the task itself
	// backwards holds for every other task, so that a thread starts on what the last one left in its cache.
	backwards bool
	job       job
	failure   atomic.Pointer[error]
}

// seat is the memory of one thread that takes part in a launch.
type seat struct {
	worker *abi.Worker
	call   sys.Entry
	memory buffer
	arenas [2]*arena // for allocations and for calls, during a launch whose plan has them
	// private holds the seat's copies of scatter targets, if filled is set.
	private buffer
	filled  bool
	// yielded and called are the last times of those, since epoch.
	yielded, called time.Duration
}

var epoch = time.Now()

// yieldInterval is well within the 10 ms that Go's monitor thread lets a goroutine run for.
const yieldInterval = 3 * time.Millisecond

// yield enters the scheduler now and then. Otherwise the monitor takes the processor away in
// the middle of a call, and then wakes every 20 µs for a while, which costs a tenth of a core.
func (s *seat) yield() {
	if s.called = time.Since(epoch); s.called-s.yielded > yieldInterval {
		s.yielded = s.called
		runtime.Gosched()
	}
}

func (s *seat) prepare(l *launch) {
	var before int64
	if l.hasArenas() {
		before = -abi.StackOffset
	}
	s.worker = (*abi.Worker)(unsafe.Add(s.memory.reserve(before+max(l.kernel.Plan.WorkerSize, int64(unsafe.Sizeof(*s.worker)))), before))
	s.call.Frame, s.call.Worker = uintptr(unsafe.Pointer(l.frame)), uintptr(unsafe.Pointer(s.worker))
	s.call.ClobbersG = l.kernel.ClobbersG
}

// drive takes the steps that the driver asks for.
func (l *launch) drive() error {
	k, caller := l.kernel, l.seats[0]
	caller.prepare(l)
	for l.resume(); ; {
		if err := device.Cancelled(l.Contexts); err != nil {
			return err
		}
		if l.Timer != nil {
			l.frame.Budget = 0 // every task must come here to be timed
		}
		status := caller.call.Run(k.Serial)
		if status == abi.Done {
			return nil
		}
		l.tasks, l.words = k.Plan.Tasks, unsafe.Slice((*uint64)(unsafe.Pointer(l.frame)), k.Plan.FrameSize/8)
		chunks := l.next(int(status), nil)
		if chunks == finish {
			return l.fault(caller, status)
		}
		if err := l.timeTask(chunks); err != nil {
			return err
		}
	}
}

func (l *launch) timeTask(chunks int) error {
	if l.Timer == nil {
		return l.runTask(chunks)
	}
	start := sys.Now()
	err := l.runTask(chunks)
	l.Timer.Task(l.task, start, sys.Since(start))
	return err
}

// fault explains a status other than those expected.
func (l *launch) fault(s *seat, status int32) error {
	if status != abi.Faulted {
		return fmt.Errorf("compiler bug: machine code returned status %d", status)
	}
	return l.FaultAt(l.kernel.Sites, s.worker.Site, s.worker.Operands)
}

// buffer is memory without pointers that only grows.
type buffer struct {
	start unsafe.Pointer
	size  int64
}

// reserve returns at least size bytes with any content, aligned to abi.Align.
func (b *buffer) reserve(size int64) unsafe.Pointer {
	if size > b.size {
		// Whole pages, since a core's prefetcher would take other threads' lines from a shared one.
		const page = 4096
		size = ceilDiv(size, page) * page
		start := unsafe.Pointer(unsafe.SliceData(make([]byte, size+page)))
		b.start, b.size = unsafe.Add(start, -uintptr(start)%page), size
	}
	return b.start
}
