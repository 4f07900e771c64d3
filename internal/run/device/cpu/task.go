package cpu

import (
	"slices"
	"time"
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
		if l.hasArenas() {
			if err := l.lendArenas(threads); err != nil {
				return err
			}
		}
		if caller := l.seats[0]; l.small {
			l.enter(caller)
			if status := l.runChunks(caller, 0, 0, 1); status != abi.Done {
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

// runChunks makes one call for some chunks in a row.
func (l *launch) runChunks(s *seat, group, first, count int) int32 {
	if l.assign(s.worker, first, uintptr(unsafe.Pointer(unsafe.SliceData(l.partials)))); count > 1 {
		s.worker.Hi = l.grid.box(first + count - 1).hi
	}
	status := s.call.Run(l.kernel.Tasks[l.task])
	if status == abi.Done && l.copies.count > 0 {
		l.copies.keepSkims(s.worker, group)
	}
	return status
}

// work is one thread's part in the launch's job.
func (l *launch) work(index int) {
	defer label.Swap(label.Swap(l.Labels))
	piece, count := l.job.next(index, 1)
	if l.merging {
		for ; count > 0; piece, count = l.job.next(index, 1) {
			l.copies.mergePiece(piece)
		}
		return
	}
	if count == 0 {
		return
	}
	s := l.seats[index]
	s.prepare(l)
	l.enter(s)
	for most, joins := 1, l.joinsChunks(); count > 0 && l.failure.Load() == nil; piece, count = l.job.next(index, most) {
		if l.backwards {
			piece = l.job.mirror(piece + count - 1)
		}
		if l.runGroup(s, piece, count); joins {
			most = int(min(time.Duration(count)*joinedTime/(time.Since(epoch)-s.called+1), maxJoined))
		}
	}
}

const (
	// A thread takes as many chunks at once as would have lasted joinedTime, by its last call.
	joinedTime = 20 * time.Microsecond
	maxJoined  = 32
)

// joinsChunks reports whether a task's chunks are cut by a guess at its loops, may be joined, and are then a box.
// Timing must not move a cut along the lanes, as fastmath may round otherwise at one.
func (l *launch) joinsChunks() bool {
	t := &l.tasks[l.task]
	return t.Uneven && (t.Rank > 1 || t.Lanes <= 1) && len(t.Reductions)+len(t.Scatters) == 0 && l.grid.count() == int(l.grid.pieces[0])
}

// runGroup runs the chunks of one of copies.groups. Where each group is a chunk, it may join some.
func (l *launch) runGroup(s *seat, group, joined int) {
	l.copies.fillGroup(s, group)
	chunks, groups := l.grid.count(), l.copies.groups
	for chunk := chunks * group / groups; chunk < chunks*(group+1)/groups && l.failure.Load() == nil; chunk++ {
		if err := device.Cancelled(l.Contexts); err != nil {
			l.fail(err)
			return
		}
		s.yield()
		if status := l.runChunks(s, group, chunk, joined); status != abi.Done {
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
