package layout

import "github.com/kiln/kiln/internal/resident"

// Residence is nil for memory that is copied at every launch on a GPU.
func (s *Storage) Residence() *resident.Memory { return s.Memory }
