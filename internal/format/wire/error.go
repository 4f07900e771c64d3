package wire

import "errors"

// Relayed is an error from another process.
type Relayed struct {
	text  string
	kinds []error
}

func (e *Relayed) Error() string   { return e.text }
func (e *Relayed) Unwrap() []error { return e.kinds }

// Relay writes an error's text, and which of some kinds it matches.
func (w *Writer) Relay(err error, kinds []error) {
	w.Text(err.Error())
	for _, kind := range kinds {
		w.Bool(errors.Is(err, kind))
	}
}

// Relayed reads what Relay wrote with the same kinds.
func (r *Reader) Relayed(kinds []error) *Relayed {
	e := &Relayed{text: r.Text()}
	for _, kind := range kinds {
		if r.Bool() {
			e.kinds = append(e.kinds, kind)
		}
	}
	return e
}
