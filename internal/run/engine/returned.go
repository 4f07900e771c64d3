package engine

import (
	"unsafe"

	"github.com/kiln/kiln/internal/run/device"
)

// An error that a kernel returns ends its launch as a fault does, so it stops a Stream or a Graph. The other results stay.

// returnedByCode returns the package variable that compiled code has named.
func (c *Call) returnedByCode(f *device.Fault) error {
	v, err := c.instance.source.Package.Lookup(c.variables[f.Operands[0]])
	if err != nil {
		return err
	}
	c.returned = true
	err, _ = v.Pointer.Elem().Interface().(error)
	return err
}

// returnedByGo returns the last result of the Go function, if that is an error.
func (c *Call) returnedByGo() (err error) {
	if in := c.instance; in.returnsError {
		err = *(*error)(unsafe.Add(c.Args(), in.args.Field(in.args.NumField()-1).Offset))
	}
	c.returned = err != nil
	return err
}
