package main

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/bench/internal/inputs"
	"github.com/kiln/kiln/bench/internal/race"
)

// sampleHere checks and times a workload in this process, as kiln or as the library at a path.
func (c contest) sampleHere(as string, w workload) (s race.Sample, err error) {
	want, err := os.ReadFile(c.outputFile(w))
	if err != nil {
		return s, err
	}
	j := w.prepare(inputs.Full)
	defer runtime.KeepAlive(j)
	var iterate func() error
	if as == "kiln" {
		// The Arch is named so that a missing LLVM is an error, and not a slow run as Go.
		var p *kiln.Program
		p, err = kiln.Open(kiln.Config{Arch: kiln.CPU, Threads: c.threads, Cache: kiln.CacheConfig{Dir: filepath.Join(c.dir, "cache")}})
		if err != nil {
			return s, err
		}
		defer func() { err = errors.Join(err, p.Close()) }()
		iterate = func() error { return j.on(p) }
	} else if iterate, err = bind(as, w.function(), j.arguments); err != nil {
		return s, err
	}

	if err := iterate(); err != nil {
		return s, err
	}
	if err := j.output.check(want, w.tolerance); err != nil {
		return s, err
	}
	runtime.GC() // now, and not during the timing
	s.Seconds, err = race.MedianSeconds(c.clock(), 100*time.Millisecond, iterate)
	return s, err
}

func (c contest) clock() race.Clock {
	if c.cpuTime {
		return race.CPU
	}
	return race.Wall
}
