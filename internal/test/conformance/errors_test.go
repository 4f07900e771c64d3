package conformance

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

type codedError int

func (c codedError) Error() string        { return fmt.Sprint("code ", int(c)) }
func (c codedError) Is(target error) bool { return target == errNegative }

var (
	errNegative = errors.New("negative")
	errVeryLow  = fmt.Errorf("very low: %w", errNegative)
	errCoded    = codedError(7)
)

func judge(v int32) error {
	switch {
	case v < -10:
		return errVeryLow
	case v == -7:
		return errCoded
	case v < 0:
		return errNegative
	case v == 99:
		return io.EOF
	}
	return nil
}

//kiln:kernel
func judgeAll(values []int32) (done int, negative int32, err error) {
	kiln.For(len(values), func(i int) {
		if err := judge(values[i]); errors.Is(err, errNegative) && err != errNegative {
			kiln.AtomicAdd(&negative, 1)
		}
	})
	for ; done < len(values); done++ {
		if err := judge(values[done]); err != nil {
			return done, negative, err
		}
		values[done]++
	}
	return done, negative, nil
}

//kiln:kernel
func countDown(counter []int32, passed error) error {
	counter[0]--
	if passed != nil {
		return passed
	}
	return judge(counter[0])
}

func TestKernelsReturnErrors(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, p *kiln.Program) {
		for _, values := range [][]int32{{1, 2}, {1, -1, -20}, {-20, -7}, {3, 4, -7}, {5, 99}} {
			mine := slices.Clone(values)
			done, negative, err := judgeAllOn(p, mine)
			if wantDone, wantNegative, want := judgeAll(values); done != wantDone || negative != wantNegative || err != want || !slices.Equal(mine, values) {
				t.Errorf("got %d, %d, %v and %v, want %d, %d, %v and %v", done, negative, err, mine, wantDone, wantNegative, want, values)
			}
		}
		s, counter := kiln.NewStream(p), []int32{2}
		for range 5 {
			if err := countDownOn(s, counter, nil); err != nil {
				t.Fatal(err)
			}
		}
		if err := s.Sync(); err != errNegative || counter[0] != -1 {
			t.Errorf("a Stream gives %v at %d", err, counter[0])
		}
	}
	onEachTarget(t, func(t *testing.T, tg *target) {
		check(t, tg.program)
		if tg.Arch == kiln.Go { // which can run anything
			return
		}
		err := countDownOn(tg.program, []int32{9}, io.ErrClosedPipe)
		if fault, ok := errors.AsType[*kiln.KernelError](err); !ok || !strings.Contains(fault.Message, "not the value of a package variable") {
			t.Errorf("another error gives %v", err)
		}
	})
}
