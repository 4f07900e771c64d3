package remote

import (
	"errors"
	"time"

	"github.com/kiln/kiln/internal/format/wire"
	"github.com/kiln/kiln/internal/run/device/gpu"
	"github.com/kiln/kiln/internal/target"
)

// op is the kind of a message. A number follows it, and then what is listed here. An arrow points to the answer.
type op int64

const (
	opData   op = iota // a region; its bytes follow the message
	opAnswer           // an error, or none and the results. The first has number 0 and the Info
	opAlloc            // bytes, whether it is staging -> address
	opLoad             // code, entries ->
	opRecord           // commands ->
	opSubmit           // the regions to send back, a batch or else 0 and commands -> intervals
	opStop             // offset, value. The number is the buffer's
	opFree             // the number is that of what is freed
	opClose            // ->
)

// region is part of a staging buffer.
type region struct{ buffer, start, end int64 }

func writeRegion(w *wire.Writer, r region) {
	w.Int(r.buffer)
	w.Int(r.start)
	w.Int(r.end)
}

func readRegion(r *wire.Reader) region { return region{r.Int(), r.Int(), r.Int()} }

// kinds are the errors that errors.Is still finds at the other end.
var kinds = []error{
	gpu.ErrNoDriver, gpu.ErrNoDevice, gpu.ErrMissingCapability, gpu.ErrOutOfMemory, gpu.ErrDeviceLost, errors.ErrUnsupported,
}

func writeError(w *wire.Writer, err error) {
	if w.Bool(err != nil); err != nil {
		w.Relay(err, kinds)
	}
}

func readError(r *wire.Reader) error {
	if !r.Bool() {
		return nil
	}
	return r.Relayed(kinds)
}

func writeInfo(w *wire.Writer, info gpu.Info) {
	w.Text(info.Name)
	w.Text(info.Driver)
	w.Bool(info.Software)
	w.Int(info.Memory)
	w.Int(int64(info.MaxThreads))
	w.Int(int64(info.Resident))

	g := info.GPU
	w.Text(string(g.API))
	w.Bool(g.Portable)
	w.Int(int64(g.Capabilities))
	w.Int(int64(g.Subgroup))
	w.Int(int64(g.GroupSize))
	w.Bool(g.LockStep)
	w.Bool(g.OnlyAcquireRelease)
	w.Bool(g.HasExtremes)
}

func readInfo(r *wire.Reader) gpu.Info {
	return gpu.Info{
		Name: r.Text(), Driver: r.Text(), Software: r.Bool(), Memory: r.Int(), MaxThreads: int(r.Int()), Resident: int(r.Int()),
		GPU: target.GPU{
			API: target.API(r.Text()), Portable: r.Bool(), Capabilities: target.Capabilities(r.Int()), Subgroup: int(r.Int()),
			GroupSize: int(r.Int()), LockStep: r.Bool(), OnlyAcquireRelease: r.Bool(), HasExtremes: r.Bool(),
		},
	}
}

func writeEntries(w *wire.Writer, entries []gpu.Entry) {
	wire.WriteList(w, entries, func(e gpu.Entry) {
		w.Text(e.Name)
		w.Int(int64(e.Threads))
	})
}

func readEntries(r *wire.Reader) []gpu.Entry {
	return wire.ReadList(r, func() gpu.Entry { return gpu.Entry{Name: r.Text(), Threads: int(r.Int())} })
}

func writeIntervals(w *wire.Writer, intervals []gpu.Interval) {
	wire.WriteList(w, intervals, func(i gpu.Interval) {
		w.Int(int64(i.Start))
		w.Int(int64(i.End))
	})
}

func readIntervals(r *wire.Reader) []gpu.Interval {
	return wire.ReadList(r, func() gpu.Interval { return gpu.Interval{Start: time.Duration(r.Int()), End: time.Duration(r.Int())} })
}

func writeCommands(w *wire.Writer, commands []gpu.Command) {
	wire.WriteList(w, commands, func(c gpu.Command) {
		w.Bool(c.Timed)
		if w.Bool(c.Module != nil); c.Module != nil {
			w.Int(c.Module.(*handle).id)
			w.Int(int64(c.Entry))
			w.Int(int64(c.Groups))
			w.Int(int64(c.Frame))
			return
		}
		w.Int(c.To.(*buffer).id)
		w.Int(c.From.(*buffer).id)
		w.Int(c.ToOffset)
		w.Int(c.FromOffset)
		w.Int(c.Bytes)
	})
}

func (q *request) commands() []gpu.Command {
	return wire.ReadList(q.Reader, func() gpu.Command {
		timed := q.Bool()
		if q.Bool() {
			return gpu.Command{Timed: timed, Module: find[gpu.Module](q, q.Int()), Entry: int(q.Int()), Groups: int(q.Int()), Frame: uint64(q.Int())}
		}
		return gpu.Command{
			Timed: timed, To: find[gpu.Buffer](q, q.Int()), From: find[gpu.Buffer](q, q.Int()),
			ToOffset: q.Int(), FromOffset: q.Int(), Bytes: q.Int(),
		}
	})
}
