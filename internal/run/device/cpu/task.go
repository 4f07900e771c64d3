package cpu

import (
	"slices"
	"unsafe"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/profile/label"
)

// runTask runs the For that the serial function asked for, whose first slab has so many chunks.
func (l *launch) runTask(chunks int) error {
	for ; chunks > 0; chunks = l.next(abi.Done, l.partials) {
		var threads int
		chunks, threads = l.recut(chunks)
		l.begin(chunks, threads)
		if caller := l.seats[0]; l.small {
			l.enter(caller)
			if status := l.runChunk(caller, 0, 0); status != abi.Done {
				return l.fault(caller, status)
			}
		} else {
			l.merging, l.backwards = false, !l.backwards && !l.kernel.Plan.Prints
			l.pool.share(&l.job, l.copies.groups, min(threads, l.copies.groups))
			if err := l.failure.Swap(nil); err != nil {
				return *err
			}
		}
		if l.copies.count > 0 {
			l.mergeCopies(threads)
		}
		l.noteEnd(threads)
	}
	return nil
}

func (l *launch) begin(chunks, threads int) {
	for len(l.seats) < threads {
		l.seats = append(l.seats, new(seat))
	}
	if words := l.partialWords(chunks); words > len(l.partials) {
		l.partials = slices.Grow(l.partials[:0], words)[:words]
	}
	l.copies.count, l.copies.groups = 0, chunks
	if t := &l.tasks[l.task]; len(t.Scatters) > 0 {
		l.planCopies(t, chunks, threads)
	}
}

// enter readies a seat for its first chunk of a task.
func (l *launch) enter(s *seat) {
	if len(l.tasks[l.task].Scatters) > 0 {
		l.copies.fillSeat(s)
	}
}

func (l *launch) runChunk(s *seat, group, chunk int) int32 {
	l.assign(s.worker, chunk, uintptr(unsafe.Pointer(unsafe.SliceData(l.partials))))
	status := s.call.Run(l.kernel.Tasks[l.task])
	if status == abi.Done && l.copies.count > 0 {
		l.copies.keepSkims(s.worker, group)
	}
	return status
}

// work is one thread's part in the launch's job.
func (l *launch) work(index int) {
	defer label.Swap(label.Swap(l.Labels))
	piece, ok := l.job.next(index)
	if l.merging {
		for ; ok; piece, ok = l.job.next(index) {
			l.copies.mergePiece(piece)
		}
		return
	}
	if !ok {
		return
	}
	s := l.seats[index]
	s.prepare(l)
	l.enter(s)
	for ; ok && l.failure.Load() == nil; piece, ok = l.job.next(index) {
		if l.backwards {
			piece = l.job.mirror(piece)
		}
		l.runGroup(s, piece)
	}
}

// runGroup runs the chunks of one of copies.groups.
func (l *launch) runGroup(s *seat, group int) {
	l.copies.fillGroup(s, group)
	chunks, groups := l.grid.count(), l.copies.groups
	for chunk := chunks * group / groups; chunk < chunks*(group+1)/groups && l.failure.Load() == nil; chunk++ {
		if err := device.Cancelled(l.Contexts); err != nil {
			l.fail(err)
			return
		}
		s.yield()
		if status := l.runChunk(s, group, chunk); status != abi.Done {
			l.fail(l.fault(s, status))
		}
	}
}

// fail keeps the first error, and so stops the other chunks.
func (l *launch) fail(err error) {
	if l.failure.CompareAndSwap(nil, &err) {
		l.stopWord().Store(1)
	}
}
