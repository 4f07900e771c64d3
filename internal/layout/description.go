package layout

// Description is all that code for a field depends on. Equal descriptions are
// one pointer, and nil is the dense, row-major layout.
type Description struct {
	id   uint32
	text string
}

// ID tells descriptions apart within a process. That of nil is zero.
func (d *Description) ID() uint32 {
	if d == nil {
		return 0
	}
	return d.id
}

// String returns the text that stands for d in cache keys and messages.
func (d *Description) String() string {
	if d == nil {
		return "dense"
	}
	return d.text
}
