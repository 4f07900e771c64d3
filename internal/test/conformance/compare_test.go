package conformance

import (
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/test/conformance/oracle"
)

// shortLengths lie around the multiples of every vector width.
var shortLengths = []int{0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 1003}

// threadedLength is enough work for several threads, even in the cheapest kernel.
const threadedLength = 200_003

// args are a kernel's receiver, if it has one, and its parameters.
type args = []any

type settings struct {
	lengths   []int
	tolerance float64
	unordered func(args)
	fault     string
	subnormal func(args)
	huge      bool
	skips     []string
}

type option func(*settings)

// at replaces the usual lengths.
func at(lengths ...int) option { return func(s *settings) { s.lengths = lengths } }

// short leaves out threadedLength, for kernels with much work or memory per iteration.
var short = at(shortLengths...)

// within lets floats differ by tolerance times the larger of one and Go's result.
func within(tolerance float64) option { return func(s *settings) { s.tolerance = tolerance } }

// unordered names a function that removes the order of iterations from a kernel's output.
func unordered(canonical func(args)) option { return func(s *settings) { s.unordered = canonical } }

// faultsAt says that the kernel panics, on the line that ends with the comment "// fault: name".
func faultsAt(name string) option { return func(s *settings) { s.fault = name } }

// subnormal says that the kernel meets subnormal floats. On a target that flushes them they are taken out of its
// input and output, and so is what erase clears: the output that depends on any others.
func subnormal(erase func(args)) option { return func(s *settings) { s.subnormal = erase } }

// subnormalEdges is for a kernel that meets no others.
var subnormalEdges = subnormal(func(args) {})

// huge says that a slice is mostly address space. A GPU would copy it all, so there it may be out of memory.
func huge(s *settings) { s.huge = true }

// sparing leaves out the targets of these names, for kernels that are slow to compile and whose code there has nothing new.
// The name of x86-64-v4 stands for its extension too.
func sparing(names ...string) option { return func(s *settings) { s.skips = names } }

// compare checks a launcher against its plain function, on every target and at every length.
// Calls in one test run one after another, so build may set package variables.
func compare(t *testing.T, name string, plain, launcher any, build func(*data) args, options ...option) {
	t.Helper()
	s := settings{lengths: append(slices.Clone(shortLengths), threadedLength), unordered: func(args) {}}
	for _, o := range options {
		o(&s)
	}
	prepare := func(n int, guardFirst bool) *oracle.Call {
		d := newData(n, guardFirst)
		return &oracle.Call{Memory: d.memory, Arguments: build(d)}
	}
	t.Run(name, func(t *testing.T) {
		wants := make([]*oracle.Call, len(s.lengths))
		for k, n := range s.lengths {
			want := prepare(n, false)
			t.Cleanup(want.Memory.Free)
			if want.RunAsGo(plain); (want.Panic != nil) != (s.fault != "") {
				t.Fatalf("the test is wrong: at length %d the Go function's panic is %v", n, want.Panic)
			}
			s.unordered(want.Arguments)
			wants[k] = want
		}
		onEachTarget(t, func(t *testing.T, tg *target) {
			if slices.Contains(s.skips, strings.Replace(tg.Name, "-icl", "", 1)) {
				return
			}
			for k, n := range s.lengths {
				for _, guardFirst := range []bool{false, true} {
					if guardFirst && n >= threadedLength {
						continue
					}
					got, want := prepare(n, guardFirst), wants[k]
					var err error
					if launch := func() { err = got.Launch(launcher, tg.program) }; s.subnormal != nil && tg.FlushesSubnormals {
						want = prepare(n, false)
						t.Cleanup(want.Memory.Free)
						withoutSubnormals(want, func() { want.RunAsGo(plain) }, s.subnormal)
						withoutSubnormals(got, launch, s.subnormal)
					} else {
						launch()
					}
					s.unordered(got.Arguments)
					mismatch := got.Mismatch(err, want, s.tolerance)
					got.Memory.Free()
					if mismatch == nil && s.fault != "" {
						mismatch = checkFault(err, functionName(plain), s.fault)
					}
					if refused := s.huge && errors.Is(err, kiln.ErrOutOfMemory); mismatch != nil && !refused {
						t.Fatalf("length %d: %v", n, mismatch)
					}
				}
			}
		})
	})
}

func withoutSubnormals(c *oracle.Call, run func(), erase func(args)) {
	c.FlushSubnormals()
	run()
	c.FlushSubnormals()
	erase(c.Arguments)
}

// functionName returns a function's name without its package or receiver.
func functionName(function any) string {
	name := runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
	return name[strings.LastIndexByte(name, '.')+1:]
}
