package engine

import (
	"fmt"
	"runtime/debug"

	"github.com/kiln/kiln/internal/run/device"
	"github.com/kiln/kiln/internal/run/variant"
)

// spec names the call's variant.
func (c *Call) spec() *variant.Spec {
	in := c.instance
	in.lease.note(c.program.resources)
	return &variant.Spec{
		Source: in.source, Bundle: in.bundle, Args: in.args, Mode: c.Mode,
		Const: string(c.key[:min(len(c.key), in.constBytes)]), Guessed: c.recorded != nil,
	}
}

// prepare gives a new item its outcome, or waits for the launch that does.
func prepare[T any](c *Call, it *item[T], isNew bool, obtain func() (T, error)) error {
	p, name := c.program, c.Name()
	build := func() {
		defer func() {
			if value := recover(); value != nil {
				it.err = fmt.Errorf("kiln: compiler bug in kernel %s: %v\n%s", name, value, debug.Stack())
			}
			it.ready.Store(true)
			close(it.done)
		}()
		it.value, it.err = obtain()
	}
	switch {
	case isNew && len(c.Contexts) == 0:
		build()
	case isNew:
		// A compile cannot be interrupted, and others may want it, so it goes on if this launch gives up.
		p.busy.Add(1)
		it.retain()
		go func() {
			defer p.leave()
			defer it.release()
			build()
		}()
	}
	if err := device.Await(it.done, c.Contexts); err != nil {
		return err
	}
	return device.Cancelled(c.Contexts)
}
