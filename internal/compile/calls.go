package compile

import (
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/lower/calls"
	"github.com/kiln/kiln/internal/compile/pass"
)

// lowerCalls takes out the calls that the target cannot make.
func (r *Request) lowerCalls() error {
	if len(r.Func.Functions()) == 0 {
		return nil
	}
	u := pass.NewUnit(r.Func, r.Options)
	err := pass.Run(u,
		pass.Pass[*pass.Unit]{Name: "inline", Leaves: ir.StageFields, Run: calls.Inline},
		pass.Pass[*pass.Unit]{Name: "flatten", Leaves: ir.StageFields, Run: calls.Flatten})
	r.Func = u.Fn
	return err
}
