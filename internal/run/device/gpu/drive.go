package gpu

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/sys"
)

// drive submits guesses until all launches are over, one fails, or a tree needs the host.
// fetched tells that the received arena is good.
func (r *run) drive() (done int, fetched bool, err error) {
	r.pace = paceFor(r.launches)
	for bytes := r.end; done < len(r.launches); bytes = r.launchesEnd {
		if err := device.Cancelled(r.launches[done].Launch.Contexts); err != nil {
			return done, fetched, err
		}
		r.commands = append(r.commands[:0], Command{To: r.arena.Buffer, From: r.sent.Buffer, Bytes: bytes})
		planned, timed := r.plan(r.launches[done:])
		r.commands = append(r.commands, Command{To: r.received.Buffer, From: r.arena.Buffer, Bytes: r.writtenEnd})
		for _, l := range r.loans {
			if l.grows() {
				r.commands = append(r.commands, Command{To: r.received.Buffer, ToOffset: l.front, From: l.mirror.buffer, Bytes: l.frontSize()})
			}
		}

		start := sys.Now()
		var times []Interval
		if last := &planned[len(planned)-1]; last.kernel.plan.Prints {
			times, err = r.submitPrinting(last, timed)
		} else {
			times, err = r.submit(timed)
		}
		if err != nil {
			return 0, false, err
		}
		fetched = true
		took, paused, clock := sys.Since(start), false, clock{start, times, 0}
		copy(r.sent.Bytes(), r.received.Bytes()[:r.launchesEnd])
		for i := range planned {
			l := &planned[i]
			state := l.in(r.sent.Bytes())
			if err := cmp.Or(r.review(l, state, &clock), r.fault(l, state)); err != nil {
				return done, true, err
			}
			if state.Status != abi.Finished {
				if paused = state.Turn == abi.Paused; paused {
					state.Unpause()
				}
				break
			}
			if done++; state.Crowded != 0 {
				return done, true, nil
			}
		}
		r.pace.adjust(took, paused)
	}
	return done, fetched, nil
}

func (r *run) submit(timed bool) ([]Interval, error) {
	var event Event
	var err error
	if timed {
		event, err = r.device.driver.Submit(r.commands)
	} else {
		event, err = r.recordings.submit(r.device.driver, r.commands)
	}
	if err != nil {
		return nil, err
	}
	return event.Wait()
}

// plan adds the commands for as many launches as it is worth guessing at, and returns those.
func (r *run) plan(launches []launch) (planned []launch, timed bool) {
	room, arena := r.pace.tasks, r.arena.Address()
	for i := range launches {
		l := &launches[i]
		if i > 0 && device.Cancelled(l.Launch.Contexts) != nil {
			return launches[:i], timed
		}
		k, state := l.kernel, l.in(r.sent.Bytes())
		state.Rounds = r.pace.rounds
		serial := Command{Module: k.module, Groups: 1, Frame: arena + uint64(l.state), Timed: l.Launch.Timer != nil}
		if l.startsSerial = !k.plan.Direct && state.Resume == 0; l.startsSerial {
			r.commands = append(r.commands, serial)
		}
		likely := l.guess(state, room)
		for _, task := range l.guessed {
			c := serial
			c.Entry, c.Groups = k.firstTask+int(task), l.groups(int(task))
			if r.commands = append(r.commands, c); !k.plan.Tasks[task].Final {
				r.commands = append(r.commands, serial)
			}
		}
		if timed, room = timed || serial.Timed, room-len(l.guessed); !likely || room <= 0 {
			return launches[:i+1], timed
		}
	}
	return launches, timed
}

// review takes note of what a launch did in the last submission.
func (r *run) review(l *launch, state *abi.GPULaunch, clock *clock) error {
	pending := l.readLog(state, r.received.Bytes()[l.log:])
	if l.Launch.Timer != nil {
		l.report(state, pending, clock)
	}
	if state.Status == abi.Finished {
		l.keepTrace()
	}
	if state.Printed == 0 {
		return nil
	}
	return r.print(l.kernel.sites, state)
}

func (r *run) fault(l *launch, state *abi.GPULaunch) error {
	if state.Status < abi.Failed {
		return nil
	}
	if state.Status > abi.Failed {
		return fmt.Errorf("compiler bug: GPU code left status %d", state.Status)
	}
	err := l.Launch.FaultAt(l.kernel.sites, int64(int32(state.Site)), state.Operands)
	if fault, ok := err.(*device.Fault); ok {
		return cmp.Or(r.outgrown(fault), err)
	}
	return err
}

// pace bounds the work in one submission, since only a long loop inside an iteration polls.
type pace struct {
	cancellable bool
	tasks       int
	rounds      uint32 // iterations of a thread in a task
}

const (
	mostTasks = 1 << 17
	// mostRounds is seldom reached, but lets a fault end a For that would take for ever.
	mostRounds = 1 << 16
	// slice is about how long a cancelled launch goes on.
	slice = 20 * time.Millisecond
)

func paceFor(launches []launch) pace {
	for i := range launches {
		if launches[i].isCancellable() {
			return pace{cancellable: true, tasks: 8, rounds: 16}
		}
	}
	return pace{tasks: mostTasks, rounds: mostRounds}
}

func (p *pace) adjust(took time.Duration, paused bool) {
	switch {
	case !p.cancellable:
	case took > 2*slice && paused:
		p.rounds = max(p.rounds/2, 1)
	case took > 2*slice:
		p.tasks = max(p.tasks/2, 1)
	case took > slice/2:
	case paused:
		p.rounds = min(2*p.rounds, mostRounds)
	default:
		p.tasks = min(2*p.tasks, mostTasks)
	}
}
