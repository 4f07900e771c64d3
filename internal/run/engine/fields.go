package engine

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/run/layout"
	"github.com/kiln/kiln/internal/run/variant"
)

// ReachedField is a field that a launch can get at.
type ReachedField struct {
	Storage *layout.Storage
	Place   *footprint.Place
}

// appendFields adds the fields that a call reaches, once it has its metadata.
func (c *Call) appendFields(list []ReachedField) []ReachedField {
	if m := c.metadata; m != nil && m.Footprint.Classes > 0 {
		m.Fields.Walk(c.launch.Args, c.launch.Vars, func(object footprint.Object) {
			if place := &m.Footprint.Places[object.Place]; place.Kind == footprint.Field {
				list = append(list, ReachedField{(*layout.Storage)(object.Start), place})
			}
		})
	}
	return list
}

// mendTrees finishes what calls that were cancelled on a GPU have left half done in their trees.
func mendTrees(calls []*Call) (err error) {
	for _, c := range calls {
		for _, f := range c.appendFields(nil) {
			if f.Place.Writes {
				err = cmp.Or(err, f.Storage.Cancelled())
			}
		}
	}
	return err
}

// findFields lists the fields that the call reaches, and notes the layout of each class.
func (c *Call) findFields(m *variant.Metadata) error {
	c.metadata = m
	c.fields = c.appendFields(c.fields)
	c.layouts = append(c.layouts, make([]*fieldspec.Description, m.Footprint.Classes)...)
	dense := true
	for _, f := range c.fields {
		if err := f.Storage.Launching(c.Contexts); err != nil {
			return err
		}
		if f.Storage.Layout != nil && !f.Storage.Destroyed {
			c.layouts[f.Place.Class], dense = f.Storage.Layout, false
		}
	}
	if dense {
		c.layouts = c.layouts[:0]
		return nil
	}
	for _, f := range c.fields {
		if f.Storage.Layout != c.layouts[f.Place.Class] && !f.Storage.Destroyed {
			return c.mixedLayouts(f)
		}
	}
	c.keyLayouts()
	return nil
}

func (c *Call) keyLayouts() {
	for _, d := range c.layouts {
		c.key = binary.LittleEndian.AppendUint32(c.key, d.ID())
	}
}

// runInTrees runs the call's code on the CPU, where no other launch or sweep can disturb its trees.
func (c *Call) runInTrees() error {
	for _, f := range c.fields {
		c.trees.Add(f.Storage, f.Place.Writes)
	}
	defer c.trees.Release()
	if err := c.trees.Take(c.Contexts); err != nil {
		return err
	}
	c.trees.Supply(c.metadata.WaitsForMemory())
	return c.code.value.Run(&c.launch)
}

func (c *Call) mixedLayouts(odd ReachedField) error {
	other := c.fields[slices.IndexFunc(c.fields, func(f ReachedField) bool {
		return f.Place.Class == odd.Place.Class && f.Storage.Layout == c.layouts[odd.Place.Class]
	})]
	names := "the fields in " + odd.Place.Name
	if other.Place != odd.Place {
		names = "the fields " + odd.Place.Name + " and " + other.Place.Name
	}
	return fmt.Errorf("kiln: kernel %s: %s can meet in one variable or slice, so they must share a layout, but one is %v and another %v",
		c.Name(), names, odd.Storage.Layout.Summary(), other.Storage.Layout.Summary())
}
