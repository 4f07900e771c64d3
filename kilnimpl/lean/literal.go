package lean

import "github.com/kiln/kiln/internal/embedded"

// LiteralsIn notes the function literals in the variable at a pointer. The sample is a literal of the same package's initialisers.
func LiteralsIn(pointer any, sample func()) any { return embedded.LiteralsIn(pointer, sample) }
