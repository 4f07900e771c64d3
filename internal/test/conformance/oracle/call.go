// Package oracle compares a kernel's launch with a call of the same function as ordinary Go.
// It works by reflection, so that one routine serves kernels of every signature.
package oracle

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/run/fallback/parallel"
)

// Call is one run of a kernel, and all that can be seen of it afterwards.
type Call struct {
	Memory    *Memory
	Arguments []any // the receiver, if there is one, and the parameters
	Results   []any
	Panic     *parallel.Panic // of RunAsGo
}

// RunAsGo calls the kernel itself.
func (c *Call) RunAsGo(kernel any) {
	c.Panic = parallel.Catch(func() { c.Results = call(kernel, c.Arguments) })
}

// Launch calls the kernel's launcher, and returns its error.
func (c *Call) Launch(launcher any, on kiln.Target) error {
	position := 0
	if reflect.TypeOf(launcher).In(0) != reflect.TypeFor[kiln.Target]() {
		position = 1 // after the receiver
	}
	results := call(launcher, slices.Insert(slices.Clone(c.Arguments), position, any(on)))
	c.Results = results[:len(results)-1]
	err, _ := results[len(results)-1].(error)
	return err
}

func call(function any, arguments []any) (results []any) {
	var in []reflect.Value
	for i, a := range arguments {
		if in = append(in, reflect.ValueOf(a)); a == nil {
			in[i] = reflect.Zero(reflect.TypeOf(function).In(i))
		}
	}
	for _, r := range reflect.ValueOf(function).Call(in) {
		results = append(results, r.Interface())
	}
	return results
}

// Mismatch tells how a launch that returned launched differs from want, which ran as Go on equal arguments.
// Floats may differ by tolerance times the larger of one and Go's value. After a panic only its words count.
func (c *Call) Mismatch(launched error, want *Call, tolerance float64) error {
	if !c.Memory.marginsIntact() {
		return errors.New("the kernel wrote outside its arguments")
	}
	if want.Panic != nil {
		words := fmt.Sprint(want.Panic.Value)
		if fault, ok := errors.AsType[*kiln.KernelError](launched); !ok || fault.Message != words {
			return fmt.Errorf("the error is %v, but Go panics with %q", launched, words)
		}
		return nil
	}
	if launched != nil {
		return launched
	}
	for _, part := range []struct {
		name      string
		got, want []any
	}{
		{"argument", c.Arguments, want.Arguments},
		{"allocation", c.Memory.slices, want.Memory.slices},
		{"result", c.Results, want.Results},
	} {
		for k := range part.want {
			if d := difference(reflect.ValueOf(part.got[k]), reflect.ValueOf(part.want[k]), tolerance); d != "" {
				return fmt.Errorf("%s %d%s", part.name, k, d)
			}
		}
	}
	return nil
}
