package gpu

import (
	"cmp"
	"time"
)

// A GPU cannot commit memory as it is used, so each thread that allocates has all of its arena.
const (
	defaultThreadArena = 64 << 10
	defaultSerialArena = 64 << 20
	// mostArena is more than any device has.
	mostArena = 1 << 40
	// arenasLimit is the most that a task of several groups takes for its threads' arenas.
	arenasLimit = 1 << 30
	// arenasKept is how long their buffer outlasts its last use, if other launches follow.
	arenasKept = time.Second
)

// arenaSizes returns the launch's abi.GPULaunch.SerialArena and ThreadArena.
func (l *launch) arenaSizes() (serial, thread int64) {
	limit := min(l.Launch.ScratchBytes, mostArena)
	if l.kernel.plan.Arena {
		serial = cmp.Or(limit, defaultSerialArena) &^ 7
	}
	return serial, cmp.Or(limit, defaultThreadArena) &^ 7
}

// groups returns how many run a task. Where its threads allocate, they are as many as have room.
func (l *launch) groups(task int) int {
	k := l.kernel
	if !k.plan.Tasks[task].Arena {
		return k.groups[task]
	}
	_, thread := l.arenaSizes()
	room := min(arenasLimit, k.device.info.Memory/8)
	return max(1, min(k.groups[task], int(room/max(thread, 1))/k.plan.Tasks[task].Threads))
}

// arenaBytes returns the room for all of a launch's arenas.
func (l *launch) arenaBytes() int64 {
	threads := 0
	for i, task := range l.kernel.plan.Tasks {
		if task.Arena {
			threads = max(threads, l.groups(i)*task.Threads)
		}
	}
	serial, thread := l.arenaSizes()
	return serial + int64(threads)*thread
}
