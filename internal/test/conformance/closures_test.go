package conformance

import (
	"errors"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

type stage func(v int32, _ uint8) int32

func (s stage) twice(v int32) int32 { return s(s(v, 0), 0) }

func halveStage(v int32, _ uint8) int32  { return v / 2 }
func negateStage(v int32, _ uint8) int32 { return -v }

func stageFor(v int32, calls *int32) stage {
	switch v % 4 {
	case 0:
		return halveStage
	case 1:
		return func(x int32, _ uint8) int32 { return x + v }
	case 2:
		return func(x int32, _ uint8) int32 {
			*calls++
			v += x
			return v
		}
	}
	return nil
}

type increment struct{ by int32 }

func (s increment) step(v int32, _ uint8) int32 { return v + s.by }

func chainStages(f, g stage) stage {
	if f == nil {
		return g
	}
	return func(v int32, _ uint8) int32 { return g(f(v, 0), 0) }
}

//kiln:kernel
func chooseStages(out []int32, negate bool) {
	last := halveStage
	if negate {
		last = negateStage
	}
	kiln.For(len(out), func(i int) {
		var calls int32
		v := out[i]
		held := struct{ stages [3]stage }{[3]stage{stageFor(v, &calls), increment{v}.step, stageFor(v/4, &calls)}}
		for _, s := range held.stages[:] {
			if s != nil {
				v = s.twice(v)
			}
		}
		out[i] = last(chainStages(held.stages[0], held.stages[1])(v, 0), 0) + calls
	})
}

//kiln:kernel
func countersOfALoop(n int) (sum int) {
	var counters [3]func() int
	for i := 0; i < len(counters); i++ {
		counters[i] = func() int {
			i += 10
			return i
		}
	}
	body := func(i int) { kiln.AtomicAdd(&sum, i) }
	if n%2 == 0 {
		body = func(i int) { kiln.AtomicAdd(&sum, n) }
	}
	kiln.For(n, body)
	return sum + counters[n%3]() + 100*counters[1]()
}

type pipeline struct{ stages []stage }

//kiln:kernel
func runPipeline(p *pipeline, first stage, out []int32) {
	kiln.For(len(out), func(i int) {
		s := p.stages[i%len(p.stages)]
		if out[i]%5 == 0 {
			s = increment{out[i]}.step
		}
		out[i] = s(first(out[i], 0), 0) // fault: nil function
	})
}

func TestFunctionsChosenAtRunTime(t *testing.T) {
	t.Parallel()
	few := at(0, 1, 17, 130)
	compare(t, "the kernel's", chooseStages, chooseStagesOn, func(d *data) args { return args{integers[int32](d, d.n, 0, 99), d.n%2 == 0} }, few)
	compare(t, "from a loop", countersOfALoop, countersOfALoopOn, func(d *data) args { return args{d.n} }, few)
	both := &pipeline{[]stage{halveStage, negateStage, negateStage}}
	compare(t, "the host's", runPipeline, runPipelineOn, func(d *data) args { return args{both, stage(negateStage), integers[int32](d, d.n, 0, 99)} }, few)
	compare(t, "nil", runPipeline, runPipelineOn, func(d *data) args { return args{both, stage(nil), zeros[int32](d, 1)} }, at(1), faultsAt("nil function"))
	onEachTarget(t, func(t *testing.T, tg *target) {
		if tg.Arch == kiln.Go { // which can run anything
			return
		}
		err := runPipelineOn(tg.program, both, increment{1}.step, []int32{1})
		if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || !strings.Contains(fault.Message, "not compiled for this function value") {
			t.Errorf("a method value of the host's gives %v", err)
		}
	})
}
