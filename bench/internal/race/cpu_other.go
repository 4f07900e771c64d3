//go:build !linux

package race

import "time"

// CPU is a Clock that only Linux has.
func CPU() time.Duration { panic("measuring the processor's time needs Linux") }
