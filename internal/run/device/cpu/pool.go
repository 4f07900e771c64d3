package cpu

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/kiln/kiln/internal/sys"
)

// spinTime is how long a thread polls before it sleeps. It bridges the gap
// between the launches of a loop, where waking a thread would take about as long.
const spinTime = 100 * time.Microsecond

// maxOffers is the most launches that can ask for help at once. Further ones work alone.
const maxOffers = 16

// Pool lends helper threads to launches, which may run at the same time.
//
// A helper is a goroutine that ends when it has been idle for spinTime, which
// parks its thread in the Go runtime. Starting another costs what waking one
// would, and so a Pool needs no closing. A launch never waits for a helper to
// arrive, only for those that did to finish their chunks.
type Pool struct {
	threads int
	spin    time.Duration
	helper  func() // p.help, made once so that starting a goroutine allocates nothing

	offers     [maxOffers]atomic.Pointer[job]
	live, idle atomic.Int32
}

// NewPool returns a Pool whose launches use up to threads threads, their caller's included.
func NewPool(threads int) *Pool {
	p := &Pool{threads: threads}
	if threads <= runtime.GOMAXPROCS(0) {
		// With more threads than processors, spinning would keep the others from working.
		p.spin = spinTime
	}
	p.helper = p.help
	return p
}

// share runs a job of so many pieces on the caller and up to threads-1 helpers.
func (p *Pool) share(j *job, pieces, threads int) {
	j.deal(pieces, threads)
	offer := p.offer(j, threads-1)
	j.launch.work(0)
	if offer != nil {
		offer.Store(nil)
		j.close(p.spin)
	}
}

// offer opens seats for helpers, and returns where it posted the job, if anywhere.
func (p *Pool) offer(j *job, seats int) *atomic.Pointer[job] {
	if seats == 0 {
		return nil
	}
	for i := range p.offers {
		if offer := &p.offers[i]; offer.CompareAndSwap(nil, j) {
			j.open(seats)
			p.recruit()
			return offer
		}
	}
	return nil
}

// recruit starts helpers for the open seats that idle ones cannot fill.
func (p *Pool) recruit() {
	wanted := 0
	for i := range p.offers {
		if j := p.offers[i].Load(); j != nil {
			wanted += j.openSeats()
		}
	}
	for wanted -= int(p.idle.Load()); wanted > 0; {
		live := p.live.Load()
		if int(live) >= p.threads-1 {
			return
		}
		if p.live.CompareAndSwap(live, live+1) {
			p.idle.Add(1)
			go p.helper()
			wanted--
		}
	}
}

func (p *Pool) help() {
	for {
		j, seat := p.find()
		p.idle.Add(-1)
		if j == nil {
			break
		}
		p.recruit() // another launch may have counted on this helper
		j.launch.work(seat)
		p.idle.Add(1)
		j.leave()
	}
	p.live.Add(-1)
	p.recruit() // likewise
}

// find takes a seat in some job, or gives up after p.spin.
func (p *Pool) find() (*job, int) {
	for start := sys.Now(); ; {
		for i := range p.offers {
			if j := p.offers[i].Load(); j != nil {
				if seat, ok := j.join(); ok {
					return j, seat
				}
			}
		}
		if sys.Since(start) >= p.spin {
			return nil, 0
		}
	}
}
