package layout

import "github.com/kiln/kiln/internal/resident"

// Residence is nil for now, so that every field is copied at every launch on a GPU.
func (*Storage) Residence() *resident.Memory { return nil }
