package layout

import (
	"cmp"
	"fmt"
	"reflect"
	"sync"

	"github.com/kiln/kiln/internal/run/resident"
)

// unseenData is Storage, but for integers in place of its pointers to the cells.
// A sync.OnceValue would link reflect.StructOf into programs that make no field.
var (
	unseenData     reflect.Type
	makeUnseenData sync.Once
)

// replacing returns a struct like t, with other types for some members.
func replacing(t reflect.Type, types map[string]reflect.Type) reflect.Type {
	var members []reflect.StructField
	for member := range t.Fields() {
		members = append(members, reflect.StructField{Name: fmt.Sprint("M", member.Index[0]), Type: cmp.Or(types[member.Name], member.Type)})
	}
	return reflect.StructOf(members)
}

// newOwner returns a Storage whose Data the garbage collector does not see, so that
// resident.Reclaim can find out whether anyone else points there. Only own may set it.
func newOwner() *Storage {
	makeUnseenData.Do(func() {
		unseenData = replacing(reflect.TypeFor[Storage](), map[string]reflect.Type{
			"Data":     reflect.TypeFor[[3]uintptr](),
			"Shortcut": replacing(reflect.TypeFor[Shortcut](), map[string]reflect.Type{"Zero": reflect.TypeFor[uintptr]()}),
		})
	})
	return (*Storage)(reflect.New(unseenData).UnsafePointer())
}

// own makes cells, which are an allocation of their own, the Data of what newOwner has made.
func (s *Storage) own(cells []byte) {
	s.Data, s.Memory = cells, resident.Owning(cells)
	s.Memory.Moved = s.reroute
}

// Trade exchanges the cells of a flat field with those of its twin, and reports whether it could. Nothing may use either meanwhile.
func (s *Storage) Trade(twin *Storage) bool {
	if s.Exposed() || twin.Exposed() || s.hasGaps() || len(s.Data) != len(twin.Data) || !s.Memory.Trade(twin.Memory) {
		return false
	}
	s.Data, twin.Data = twin.Data, s.Data
	s.Shortcut.Zero, twin.Shortcut.Zero = twin.Shortcut.Zero, s.Shortcut.Zero
	return true
}
