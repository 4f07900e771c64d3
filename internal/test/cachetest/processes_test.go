package cachetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOneOfSixteenCompiles(t *testing.T) {
	j := newJob(t, "sum")
	compiled := 0
	for _, r := range runTogether(t, slices.Repeat([]job{j}, 16)...) {
		r.want(t, r.Compiled, 1-r.Compiled, 0)
		compiled += r.Compiled
	}
	if left := j.workFiles(t, "*"); compiled != 1 || left != nil {
		t.Errorf("%d processes compiled, and left %v", compiled, left)
	}
}

func TestOppositeOrders(t *testing.T) {
	t.Parallel()
	j := newJob(t, "triple", "sum", "ramp", "shift1")
	reports := runTogether(t, j, j.with("shift1", "ramp", "sum", "triple"))
	reports[1].want(t, reports[0].Loaded, reports[0].Compiled, 0)
	j.wantWarm(t)
}

func TestStoppedHolderDelaysForABoundedTime(t *testing.T) {
	t.Parallel()
	j := newJob(t, "triple")
	stopping := j
	operations := newJob(t, "triple").run(t).Operations
	past := len(operations) // the last lock is the entry's
	for operations[past-1] != "lock" {
		past--
	}
	stopping.Step, stopping.Stop = 1+past+slices.Index(operations[past:], "create"), true
	holder := stopping.start(t).begin()
	_, err := holder.output.ReadString('\n')
	must(t, err)

	j.with("sum").fill(t)
	j.run(t).want(t, 1, 0, 1, "another process has been compiling")
	j.wantWarm(t)

	must(t, holder.input.Close())
	holder.finish().want(t, 1, 0, 0)
	j.wantWarm(t)
}

// crowded returns a function that makes jobs whose one store also has to clean.
func crowded(t *testing.T) func(*testing.T) job {
	seed := newJob(t, "sum", "ramp")
	seed.fill(t)
	return func(t *testing.T) job {
		j := newJob(t, "triple")
		must(t, os.CopyFS(j.dir(), os.DirFS(seed.dir())))
		setModes(t, j.dir(), 0o700, 0o600)
		j.Config.Cache.MaxBytes = seed.size(t)
		return j
	}
}

func eachStep(t *testing.T, operations []string, test func(t *testing.T, step int)) {
	for i, op := range operations {
		t.Run(fmt.Sprint(i+1, op), func(t *testing.T) {
			t.Parallel()
			test(t, i+1)
		})
	}
}

func TestWriterKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	fresh := crowded(t)
	operations := fresh(t).run(t).Operations
	for _, op := range strings.Fields("stat read mkdir list lock create write touch rename append remove") {
		if !slices.Contains(operations, op) {
			t.Fatalf("no %s among %v", op, operations)
		}
	}
	eachStep(t, operations, func(t *testing.T, step int) {
		j := fresh(t)
		doomed := j
		doomed.Step, doomed.Stop = step, true
		writer := doomed.start(t).begin()
		if line, err := writer.output.ReadString('\n'); line != "stopped\n" {
			t.Fatalf("the writer did not reach the step: %q, %v", line, err)
		}
		must(t, writer.cmd.Process.Kill())
		if writer.cmd.Wait() == nil {
			t.Fatal("the writer did not die")
		}
		for _, path := range j.workFiles(t, "*.tmp") {
			must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		}
		r := j.run(t)
		r.want(t, r.Compiled, 1-r.Compiled, 0)
		j.wantWarm(t)
		if left := j.workFiles(t, "*"); left != nil && slices.Contains(r.Operations, "create") {
			t.Errorf("a later store left %v", left)
		}
	})
}

func TestEachFileOperationFails(t *testing.T) {
	t.Parallel()
	fresh := crowded(t)
	warm := newJob(t, "triple")
	warm.fill(t)
	for name, prepare := range map[string]func(*testing.T) job{
		"cold": fresh,
		"warm": func(*testing.T) job { return warm },
	} {
		t.Run(name, func(t *testing.T) {
			eachStep(t, prepare(t).run(t).Operations, func(t *testing.T, step int) {
				for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EBUSY, syscall.ENOENT} {
					j := prepare(t)
					j.Step, j.Errno = step, errno
					r := j.run(t)
					r.want(t, r.Compiled, 1-r.Compiled, min(r.warnings(), 1))
					if len(r.Operations) < step {
						t.Errorf("%v: the step was never reached", errno)
					}
				}
			})
		})
	}
}
