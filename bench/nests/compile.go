package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/internal/inputs"
)

// timeCompiles writes the least time of each kernel's first launch, on small inputs and with no cache. LLVM is loaded before.
func timeCompiles(out io.Writer, workloads []workload, rounds int, now func() time.Duration) error {
	done := map[string]bool{}
	for _, w := range workloads {
		if done[w.function()] {
			continue
		}
		times := make([]time.Duration, rounds)
		if len(done) == 0 {
			times = append(times, 0)
		}
		done[w.function()] = true
		for i := range times {
			p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Threads: 1, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
			if err != nil {
				return err
			}
			j, start := w.prepare(inputs.Small), now()
			err = j.on(p)
			times[i] = now() - start
			if err := errors.Join(err, p.Close()); err != nil {
				return err
			}
		}
		if _, err := fmt.Fprintf(out, "%-14s %8.1f ms\n", w.function(), slices.Min(times).Seconds()*1e3); err != nil {
			return err
		}
	}
	return nil
}
