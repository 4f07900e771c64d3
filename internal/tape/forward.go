package tape

import (
	"fmt"

	"github.com/kiln/kiln/internal/autodiff"
	"github.com/kiln/kiln/internal/engine"
	"github.com/kiln/kiln/internal/layout"
	"github.com/kiln/kiln/internal/resident"
)

// Forward is the engine.Interceptor of forward mode.
type Forward struct{}

// Launch runs a call's forward derivative.
func (Forward) Launch(c *engine.Call) (err error) {
	defer resident.Catch(&err)
	if err := admit(c); err != nil {
		return err
	}
	found, err := surveyLaunch(c)
	if err != nil {
		return err
	}
	for _, r := range found.fields {
		if !hasDerivatives(r.field.Unit()) {
			continue
		}
		if dual, _ := r.field.Shadow(layout.Dual); dual.Destroyed {
			return fmt.Errorf("kiln: kernel %s: the Dual of the field %s was destroyed", c.Name(), r.Name)
		}
		forgetOverwritten(r.field.Unit(), r.Writes)
	}
	c.Mode = autodiff.Forward.For(found.trees, found.aliased)
	defer func() { c.Mode = autodiff.Plain }()
	return c.Next()
}

// forgetOverwritten zeroes the duals that a launch has computed, of values that something else has since replaced.
// What the user has put in the Dual meanwhile stays.
func forgetOverwritten(unit *layout.Storage, willWrite bool) {
	values := unit.OwnWatch(willWrite)
	if values == nil {
		return
	}
	dual := unit.Shadows[layout.Dual]
	changes, seeds := values.Take(), dual.OwnWatch(true).Take()
	if changes.Launched {
		changes = layout.Everything()
	}
	if !seeds.Launched && !dual.Exposed() {
		changes.Erase(unit, layout.Dual, seeds)
		dual.OwnWatch(true).Take()
	}
}
