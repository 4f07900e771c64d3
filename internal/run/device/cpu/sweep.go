package cpu

import (
	"slices"
	"time"

	"github.com/kiln/kiln/internal/format/abi"
)

const (
	// shortestShare is the least work that is worth a thread which is awake.
	shortestShare = abi.InlineTime / 10
	// With up to fewChunks for each thread, the odd one out would leave the others idle for a good part of a task.
	fewChunks = 8
	// Helpers may come late, or their caches be far away. After so much work that sharing
	// has made slower, the tasks that would not wake a helper run alone for a rest.
	patience = 30 * abi.InlineTime
	rest     = 10 * patience
)

// sweep follows the tasks of a launch that come in quick succession, as from a serial loop. Helpers stay awake between those.
type sweep struct {
	work         float64       // of the even ones, in the picoseconds of Task.Cost
	shared       float64       // of the last, if only the sweep made it worth sharing
	unhelped     float64       // such work that took longer than alone, less what did not
	resting      float64       // the work until the next try
	began, ended time.Duration // the last, since epoch
	// costs has, by task, the picoseconds that an iteration took when it last ran, but for such sharing.
	costs []float64
}

// recut makes fewer and equal chunks of a short task in a sweep, so that a thread gets the same rows each time. It returns
// the numbers of chunks and threads, and leaves alone the tasks whose results depend on the chunks.
// Timing never moves a cut across lanes: under fastmath, the iterations beside one may round otherwise.
func (l *launch) recut(chunks int) (_, threads int) {
	s, t, threads := &l.sweep, &l.tasks[l.task], l.pool.threads
	if threads == 1 {
		return chunks, 1
	}
	if s.began = time.Since(epoch); s.began-s.ended >= l.pool.spin {
		s.costs = s.costs[:0]
	}
	whole, last := l.grid.whole, t.Rank-1
	iterations, isTimed := whole.iterations(t.Rank), l.task < len(s.costs) && s.costs[l.task] > 0
	switch work := iterations * float64(t.Cost); {
	case len(t.Reductions)+len(t.Scatters) > 0 || l.kernel.Plan.Prints:
	case !t.Uneven:
		if s.work += work; s.work-work < abi.InlineTime || work < 2*shortestShare || chunks > fewChunks*threads {
			break
		}
		l.grid, l.small = cutEvenly(t, whole, int64(min(float64(threads), work/shortestShare))), false
		if chunks == 1 && (s.resting > 0 || !isTimed) {
			s.resting, threads = s.resting-work, 1
		} else if chunks == 1 {
			s.shared = work
		}
	case isTimed:
		// The last round may be no guide to this one, so there is always something to steal.
		pieces := threads * max(2, int(min(iterations*s.costs[l.task]/float64(threads)/shortestChunk, maxChunks)))
		if g := cutEvenly(t, whole, int64(pieces)); pieces < chunks && (t.Lanes <= 1 || g.step[last] == l.grid.step[last] || g.pieces[last]*l.grid.pieces[last] == 1) {
			l.grid = g
		}
	}
	return l.grid.count(), min(threads, l.grid.count())
}

// noteEnd measures the task that so many threads have just run.
func (l *launch) noteEnd(threads int) {
	if l.pool.threads == 1 {
		return
	}
	s := &l.sweep
	s.ended = time.Since(epoch)
	cost := 1000 * float64(s.ended-s.began) / l.grid.whole.iterations(l.grid.rank)
	if s.shared == 0 {
		if len(s.costs) == 0 {
			s.costs = slices.Grow(s.costs, len(l.tasks))[:len(l.tasks)]
			clear(s.costs)
		}
		s.costs[l.task] = cost * float64(threads)
		return
	}
	if cost < s.costs[l.task] {
		s.shared = -s.shared
	}
	if s.unhelped, s.shared = max(s.unhelped+s.shared, 0), 0; s.unhelped > patience {
		s.unhelped, s.resting = 0, rest
	}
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
