package race

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPU is the Clock of the time that all threads of the process have run for.
func CPU() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t) // fails only for an unknown clock
	return time.Duration(t.Nano())
}
