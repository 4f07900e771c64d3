package gpu

import (
	"math"
	"unsafe"

	"github.com/kiln/kiln/internal/layout"
)

// A kernel cannot get more memory while it runs, so a tree takes room to grow into. That is
// all up to its limit, if it was given one, and else the larger of these.
const (
	roomPerHeld = 3
	// deviceShare is what the device's memory is divided by. A software device has the host's, and gets softwareRoom.
	deviceShare  = 32
	softwareRoom = 32 << 20
)

const treeHeaderSize = int64(unsafe.Sizeof(layout.Header{}))

// uploadTree gives the mirror a new image of its tree, which the host has.
func (m *mirror) uploadTree(tree *layout.Tree) error {
	d, held := m.device, tree.Held()
	room := max(roomPerHeld*held, int(d.info.Memory/deviceShare))
	switch {
	case tree.HasLimit():
		room = math.MaxInt / 2
	case d.info.Software:
		room = max(roomPerHeld*held, softwareRoom)
	}
	size, pieces := tree.Image(room)
	if err := m.resize(int64(size)); err != nil {
		return err
	}
	if err := d.transfer.zero(m.buffer, int64(size)); err != nil {
		return err
	}
	for _, piece := range pieces {
		if err := d.transfer.write(m.buffer, int64(piece.At), piece.Bytes); err != nil {
			return err
		}
	}
	m.crowdedAt = int64(held + room/2)
	return nil
}

func (m *mirror) downloadTree(tree *layout.Tree) error {
	return tree.Adopt(func(pieces ...layout.Piece) error {
		for _, piece := range pieces {
			if err := m.device.transfer.read(m.buffer, int64(piece.At), piece.Bytes); err != nil {
				return err
			}
		}
		return nil
	})
}

// grows reports whether the launches can make a tree take more memory. Its header then comes back with their results.
func (l *loan) grows() bool { return l.writes && l.storage.Tree() != nil }

// noteGrowth has a tree that has used half of its room get more before its next launch.
func (l *loan) noteGrowth(received []byte) {
	if (*layout.Header)(unsafe.Pointer(&received[l.header])).Held > l.mirror.crowdedAt {
		l.mirror.crowded.Store(true)
	}
}
