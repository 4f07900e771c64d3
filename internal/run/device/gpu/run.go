package gpu

import (
	"cmp"
	"encoding/binary"
	"errors"
	"time"
	"unsafe"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/run/device"
)

// run is some launches in progress, and memory to reuse in later ones.
//
// All that is small travels in the arena, with the commands:
//
//	a Status that is Finished | each abi.GPULaunch | their logs | spans that are written | other spans, tables of variables
//
// The first submission sends all of it, and later ones only the launches. Each fetches it up to the end of what is written.
type run struct {
	device   *Device
	launches []launch
	image    image
	loans    []loan

	launchesEnd, writtenEnd, end int64
	arena, sent, received        growing
	// Each launch is over before the next begins, so all can use the same frame and scratch memory.
	frame, scratch, lines growing
	// heap has the abi.GPULaunch.Arena of those that allocate, of which the last ran at heapUsed.
	heap     growing
	heapUsed time.Time
	// saved lets a submission that prints run again. linesLost tells why one could not.
	saved     growing
	linesLost error

	commands   []Command
	pace       pace
	stops      stops
	recordings recordings
}

// launch is the host's side of an abi.GPULaunch.
type launch struct {
	device.Step
	kernel           *kernel
	state, log, vars int64 // offsets in the arena
	progress
	timing timing
}

// maxLaunches bounds the arena of a long Stream.
const maxLaunches = 1 << 15

// RunAll runs steps in as few submissions as it can.
func (d *Device) RunAll(steps []device.Step) (done int, err error) {
	for done < len(steps) && err == nil {
		if err := d.lock(steps[done].Launch.Contexts); err != nil {
			return done, err
		}
		var n int
		n, err = d.runSome(steps[done:])
		done += n
	}
	return done, err
}

// runSome runs the first steps that can go together, and gives up the device's turn.
func (d *Device) runSome(steps []device.Step) (done int, err error) {
	r := &d.run
	defer d.unlock()
	defer r.reset()
	for _, step := range steps[:min(len(steps), maxLaunches)] {
		k := step.Kernel.(*kernel)
		r.launches = append(r.launches, launch{Step: step, kernel: k})
		k.walker.Walk(step.Launch.Args, step.Launch.Vars, func(o footprint.Object) { r.image.add(o, &k.places[o.Place]) })
		if k.plan.Prints {
			break // there is one buffer for lines
		}
	}
	defer func() { err = cmp.Or(err, r.endLoans()) }()
	if err := r.prepare(); err != nil {
		return 0, err
	}
	done, fetched, err := r.drive()
	if fetched {
		if failure := r.finish(); failure != nil {
			return 0, errors.Join(err, failure)
		}
	}
	return done, err
}

func (r *run) prepare() (err error) {
	d := r.device
	if r.loans, err = r.image.placeFields(d, r.loans); err != nil {
		return err
	}
	r.image.arrange()
	if err := r.reserve(); err != nil {
		return err
	}
	for i := range r.loans {
		if err := r.loans[i].lend(); err != nil {
			return err
		}
	}
	sent, arena := r.sent.Bytes(), r.arena.Address()
	if err := r.image.upload(d, sent, arena); err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(sent, abi.Finished) // and not Crowded
	before := arena
	for i := range r.launches {
		l := &r.launches[i]
		*l.in(sent) = abi.GPULaunch{
			Args: r.image.translate(uintptr(l.Launch.Args), arena), Vars: arena + uint64(l.vars), Before: before,
			Frame: r.frame.address(), Scratch: r.scratch.address(), Log: arena + uint64(l.log),
			Lines: r.lines.address(), LineRoom: abi.LineWords, Arena: r.heap.address(),
		}
		l.in(sent).SerialArena, l.in(sent).ThreadArena = l.arenaSizes()
		for i, address := range l.Launch.Vars {
			binary.LittleEndian.PutUint64(sent[l.vars+8*int64(i):], r.image.translate(uintptr(address), arena))
		}
		before = arena + uint64(l.state) + uint64(unsafe.Offsetof(abi.GPULaunch{}.Status))
	}
	return r.watchContexts()
}

// in returns the launch's state in a copy of the arena.
func (l *launch) in(arena []byte) *abi.GPULaunch {
	return (*abi.GPULaunch)(unsafe.Pointer(&arena[l.state]))
}

// reserve lays out the arena, and makes all buffers large enough.
func (r *run) reserve() error {
	var frame, scratch, lines, heap int64
	r.end = 0
	take(&r.end, 8)
	for i := range r.launches {
		r.launches[i].state = take(&r.end, int64(unsafe.Sizeof(abi.GPULaunch{})))
	}
	r.launchesEnd = r.end
	for i := range r.launches {
		l := &r.launches[i]
		l.log = take(&r.end, 4*int64(l.kernel.plan.LogSize()))
		frame, scratch = max(frame, l.kernel.plan.FrameSize), max(scratch, l.kernel.scratchSize)
		if heap = max(heap, l.arenaBytes()); heap > 0 {
			r.heapUsed = time.Now()
		}
		if l.kernel.plan.Prints {
			lines = 8 * abi.LineWords
		}
	}
	r.image.placeSmall(&r.end, true)
	r.writtenEnd = r.end
	r.image.placeSmall(&r.end, false)
	for i := range r.launches {
		r.launches[i].vars = take(&r.end, 8*int64(len(r.launches[i].Launch.Vars)))
	}

	received := r.writtenEnd
	for i := range r.loans {
		if l := &r.loans[i]; l.grows() {
			l.front = take(&received, l.frontSize())
		}
	}

	d := r.device
	if r.end > min(r.arena.size, r.sent.size) || received > r.received.size {
		r.recordings.free()
	}
	return cmp.Or(
		r.arena.reserve(d, d.driver.Alloc, r.end),
		r.sent.reserve(d, d.driver.AllocStaging, r.end),
		r.received.reserve(d, d.driver.AllocStaging, received),
		r.frame.reserve(d, d.driver.Alloc, frame),
		r.scratch.reserve(d, d.driver.Alloc, scratch),
		r.heap.reserve(d, d.driver.Alloc, heap),
		r.lines.reserve(d, d.driver.Alloc, lines),
	)
}

// finish hands the results to the host, even after a fault, since earlier launches have succeeded.
func (r *run) finish() error {
	for _, l := range r.loans {
		// The host may have read another field of the same tree meanwhile, and so fetched half of the work.
		if l.writes {
			l.memory.Written(l.mirror)
		}
	}
	err := cmp.Or(r.endLoans(), r.image.download(r.device, r.sent.Bytes(), r.received.Bytes()))
	for _, l := range r.loans {
		if err == nil && l.grows() {
			err = l.tend(r.received.Bytes()[l.front:])
		}
	}
	return err
}

func (r *run) endLoans() (err error) {
	for i := range r.loans {
		err = cmp.Or(err, r.loans[i].end())
	}
	return err
}

func (r *run) buffers() [9]*growing {
	return [...]*growing{&r.arena, &r.sent, &r.received, &r.frame, &r.scratch, &r.heap, &r.lines, &r.saved, &r.stops.words}
}

func (r *run) reset() {
	r.stops.end()
	r.image.reset()
	r.launches, r.loans, r.commands = empty(r.launches), empty(r.loans), empty(r.commands)
	for _, buffer := range r.buffers() {
		if buffer.size > keptBytes && (buffer != &r.scratch || buffer.size > scratchLimit) && (buffer != &r.heap || time.Since(r.heapUsed) > arenasKept) {
			r.recordings.free()
			buffer.free()
		}
	}
}

func (r *run) free() {
	r.recordings.free()
	for _, buffer := range r.buffers() {
		buffer.free()
	}
}
