package gpu

import (
	"cmp"
	"time"
)

// A GPU cannot commit memory as it is used, so each thread that allocates has all of its arena.
const (
	defaultThreadArena = 64 << 10
	defaultSerialArena = 64 << 20
	// arenasLimit is the most that all of a launch's arenas take.
	arenasLimit = 1 << 30
	// arenasKept is how long their buffer outlasts its last use, if other launches follow.
	arenasKept = time.Second
)

func (d *Device) arenasRoom() int64 { return min(arenasLimit, d.info.Memory/8) }

// arenaSizes returns the launch's abi.GPULaunch.SerialArena and ThreadArena. A limit that is meant for a CPU
// may be far too large for a group's threads, so they get no more than there is room for.
func (l *launch) arenaSizes() (serial, thread int64) {
	k, limit := l.kernel, l.Launch.ScratchBytes
	room, threads := k.device.arenasRoom(), 0
	for _, task := range k.plan.Tasks {
		if task.Arena {
			threads = max(threads, task.Threads)
		}
	}
	if k.plan.Arena {
		serial = min(cmp.Or(limit, defaultSerialArena), room) &^ 7
	}
	if threads > 0 {
		serial = min(serial, room/2) &^ 7
		thread = min(cmp.Or(limit, defaultThreadArena), (room-serial)/int64(threads)) &^ 7
	}
	return serial, thread
}

// groups returns how many run a task. Where its threads allocate, they are as many as have room.
func (l *launch) groups(task int) int {
	k := l.kernel
	if !k.plan.Tasks[task].Arena {
		return k.groups[task]
	}
	serial, thread := l.arenaSizes()
	room := k.device.arenasRoom() - serial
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
