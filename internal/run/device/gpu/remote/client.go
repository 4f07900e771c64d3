package remote

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kiln/kiln/internal/format/wire"
	"github.com/kiln/kiln/internal/run/device/gpu"
)

// client is the gpu.Driver.
type client struct {
	*link
	conn   io.Closer
	info   gpu.Info
	lastID atomic.Int64

	// submitting keeps a submission together with the staging memory that goes ahead of it.
	submitting sync.Mutex

	lock    sync.Mutex
	pending map[int64]*call
	lost    error // for good
}

// call is a request that has an answer.
type call struct {
	client *client
	id     int64
	writes []region
	answer chan *wire.Reader // closed if the server is lost
}

// Open returns the driver that Serve offers at the other end. Closing it closes conn, and so does a failure to open.
func Open(conn io.ReadWriteCloser) (gpu.Driver, error) {
	c := &client{link: newLink(conn, conn), conn: conn, pending: map[int64]*call{}}
	greeting := c.expect(0, nil)
	go c.listen()
	err := greeting.wait(func(r *wire.Reader) { c.info = readInfo(r) })
	if err == nil {
		return c, nil
	}
	if _, reported := err.(*wire.Relayed); !reported {
		err = fmt.Errorf("%w: %w", gpu.ErrNoDriver, err)
	}
	return nil, errors.Join(err, conn.Close())
}

func (c *client) listen() {
	for {
		o, id, r, err := c.receive()
		c.lock.Lock()
		k := c.pending[id]
		if err == nil && (o != opAnswer || k == nil) {
			err = errProtocol
		}
		if err == nil {
			delete(c.pending, id)
			k.answer <- r
		}
		c.lock.Unlock()
		if err != nil {
			c.check(err)
			return
		}
	}
}

// check takes any error of the link for the loss of the server, and ends all calls.
func (c *client) check(err error) {
	if err == nil {
		return
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	switch {
	case c.lost != nil:
	case err == errProtocol:
		c.lost = fmt.Errorf("%w: %v", gpu.ErrDeviceLost, err)
	default:
		c.lost = fmt.Errorf("%w: the process that drives it has ended (%v)", gpu.ErrDeviceLost, err)
	}
	for _, k := range c.pending {
		close(k.answer)
	}
	clear(c.pending)
}

func (c *client) loss() error {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.lost
}

// tell sends a message, unless the server is lost.
func (c *client) tell(w *wire.Writer) {
	if c.loss() == nil {
		c.check(c.send(w))
	}
}

func (c *client) expect(id int64, writes []region) *call {
	k := &call{c, id, writes, make(chan *wire.Reader, 1)}
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.lost != nil {
		close(k.answer)
	} else {
		c.pending[id] = k
	}
	return k
}

func (c *client) ask(o op, writes []region, arguments func(*wire.Writer)) *call {
	k := c.expect(c.lastID.Add(1), writes)
	w := message(o, k.id)
	arguments(w)
	c.tell(w)
	return k
}

func (k *call) wait(results func(*wire.Reader)) error {
	r, ok := <-k.answer
	if !ok {
		return k.client.loss()
	}
	err := readError(r)
	if err == nil && results != nil {
		results(r)
	}
	if r.Finish() != nil {
		k.client.check(errProtocol)
		return k.client.loss()
	}
	return err
}

func (c *client) Info() gpu.Info { return c.info }

// Close does not report a loss that is already known: any call that it harmed has done so.
func (c *client) Close() (err error) {
	if c.loss() == nil {
		err = c.ask(opClose, nil, func(*wire.Writer) {}).wait(nil)
	}
	return errors.Join(err, c.conn.Close())
}

// handle is something that the server has made. By itself it is a gpu.Module.
type handle struct {
	client *client
	id     int64
}

func (h *handle) Free() { h.client.tell(message(opFree, h.id)) }

func (c *client) Load(code []byte, entries []gpu.Entry) (gpu.Module, error) {
	k := c.ask(opLoad, nil, func(w *wire.Writer) {
		w.Bytes(code)
		writeEntries(w, entries)
	})
	if err := k.wait(nil); err != nil {
		return nil, err
	}
	return &handle{c, k.id}, nil
}

// buffer is a gpu.Buffer and a gpu.Remote.
type buffer struct {
	handle
	address uint64
	bytes   []byte // this end's copy of staging memory
}

func (c *client) Alloc(bytes int64) (gpu.Buffer, error)        { return c.alloc(bytes, false) }
func (c *client) AllocStaging(bytes int64) (gpu.Buffer, error) { return c.alloc(bytes, true) }

func (c *client) alloc(bytes int64, staging bool) (gpu.Buffer, error) {
	k := c.ask(opAlloc, nil, func(w *wire.Writer) {
		w.Int(bytes)
		w.Bool(staging)
	})
	b := &buffer{handle: handle{c, k.id}}
	if err := k.wait(func(r *wire.Reader) { b.address = uint64(r.Int()) }); err != nil {
		return nil, err
	}
	if staging {
		memory := make([]byte, bytes+15)
		b.bytes = memory[-uintptr(unsafe.Pointer(&memory[0]))%16:][:bytes:bytes]
		c.addStaging(b.id, b.bytes)
	}
	return b, nil
}

func (b *buffer) Address() uint64 { return b.address }
func (b *buffer) Bytes() []byte   { return b.bytes }

func (b *buffer) SetStop(offset int64, value uint32) {
	w := message(opStop, b.id)
	w.Int(offset)
	w.Int(int64(value))
	b.client.tell(w)
}

func (b *buffer) Free() {
	b.client.removeStaging(b.id)
	b.handle.Free()
}
