package engine

import (
	"context"
	"errors"
	"slices"
)

// Target is where a launch goes. Only a Handle, or a struct that embeds one, implements it.
type Target interface {
	handle() *Handle
}

// Handle is a Program together with the contexts that can cancel a launch on it.
type Handle struct {
	program  *Program
	contexts []context.Context
}

func (h *Handle) handle() *Handle { return h }

// NewHandle returns a Handle whose launches cannot be cancelled.
func NewHandle(p *Program) Handle { return Handle{program: p} }

var errNoProgram = errors.New("kiln: the target of a launch must come from kiln.Open")

// WithContext returns a Target like t whose launches also stop when ctx is done.
func WithContext(ctx context.Context, t Target) Target {
	if ctx == nil {
		panic("kiln: WithContext needs a context, not nil")
	}
	if t == nil {
		return &Handle{}
	}
	h := t.handle()
	return &Handle{h.program, append(slices.Clip(h.contexts), ctx)}
}

// await waits until done is closed, or returns the error of a context that ends first.
func await(done <-chan struct{}, contexts []context.Context) error {
	cancelled := make(chan error, len(contexts))
	for _, ctx := range contexts {
		stop := context.AfterFunc(ctx, func() { cancelled <- ctx.Err() })
		defer stop()
	}
	select {
	case <-done:
		return nil
	case err := <-cancelled:
		return err
	}
}
