package cpu

import (
	"time"

	"github.com/kiln/kiln/internal/format/abi"
)

const (
	// shortestShare is the least work that is worth a thread which is awake.
	shortestShare = abi.InlineTime / 10
	// With up to fewChunks for each thread, the odd one out would leave the others idle for a good part of a task.
	fewChunks = 8
)

// sweep follows the tasks of a launch that come in quick succession, as from a serial loop. Helpers stay awake between those.
type sweep struct {
	work float64       // in the picoseconds of Task.Cost
	last time.Duration // when the last began, since epoch
}

// recut gives each thread one chunk of a short task in a sweep, which is the same rows each time, and returns the number of chunks.
// It leaves alone the tasks whose results depend on their chunks.
func (l *launch) recut(chunks int) int {
	t, threads := &l.tasks[l.task], l.pool.threads
	if threads == 1 || l.pool.spin == 0 || chunks > fewChunks*threads || t.Uneven || len(t.Reductions)+len(t.Scatters) > 0 || l.kernel.Plan.Prints {
		return chunks
	}
	before, work := l.sweep, l.grid.whole.iterations(t.Rank)*float64(t.Cost)
	now := time.Since(epoch)
	if l.sweep = (sweep{before.work + work, now}); now-before.last > l.pool.spin+time.Duration(work/1000) {
		l.sweep.work = work
		return chunks
	}
	if before.work < abi.InlineTime || work < 2*shortestShare {
		return chunks
	}
	l.grid = cutEvenly(t, l.grid.whole, int64(min(float64(threads), work/shortestShare)))
	l.small = l.grid.count() == 1
	return l.grid.count()
}

// cutEvenly makes at most so many pieces, along the outermost axis that is long enough to balance them.
func cutEvenly(t *abi.Task, whole box, pieces int64) grid {
	g, axis := grid{whole: whole, rank: t.Rank, pieces: [3]int64{1, 1, 1}}, 0
	for i := range t.Rank {
		if g.step[i] = whole.hi[i] - whole.lo[i]; g.step[axis] < fewChunks*pieces && g.step[i] > g.step[axis] {
			axis = i
		}
	}
	extent, unit := g.step[axis], int64(1)
	if axis == t.Rank-1 {
		unit = lanes(t)
		if extent >= 4*lineCells*pieces {
			unit *= ceilDiv(lineCells, unit)
		}
	}
	g.step[axis] = ceilDiv(extent, pieces*unit) * unit
	g.pieces[axis] = ceilDiv(extent, g.step[axis])
	return g
}
