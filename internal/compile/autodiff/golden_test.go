package autodiff

import (
	"fmt"
	"go/token"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/compile/frontend"
	"github.com/kiln/kiln/internal/compile/ir"
	"github.com/kiln/kiln/internal/compile/ir/irtest"
	"github.com/kiln/kiln/internal/compile/opt"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/format/metadata"
)

// A variant is the name of a mode. The tests of tapes show that derivatives have the right values; these show their code.
// Comments before the output tell the class of each new field, which is the # of its field operation.
func TestDerivativesFromTextToText(t *testing.T) {
	irtest.Golden(t, "testdata/*.ir", ir.StageFrontEnd, func(f *ir.Func, variant string) (string, error) {
		mode, err := metadata.ParseMode(variant)
		if err != nil {
			return "", err
		}
		kernel := &frontend.Result{Func: f, Footprint: footprintOf(f)}
		own := len(kernel.Footprint.Places)
		var notes metadata.Notes
		if mode == metadata.Replay {
			notes = Silence(kernel, f)
		} else if notes, err = Derive(kernel, token.NewFileSet(), mode); err != nil {
			return "", err
		}
		var text strings.Builder
		if notes != (metadata.Notes{}) {
			fmt.Fprintf(&text, "; %+v\n", notes)
		}
		for _, p := range kernel.Footprint.Places[own:] {
			if p.Kind == footprint.Field {
				fmt.Fprintf(&text, "; #%d is %s%s\n", p.Class, p.Name, map[bool]string{true: ", and is written"}[p.Writes])
			}
		}
		for _, site := range kernel.Sites {
			fmt.Fprintf(&text, "; may fault with %q\n", site.Format)
		}
		// Each adjoint starts in a variable, which would bury the arithmetic.
		return text.String() + opt.Simplify(kernel.Func).String(), nil
	})
}

// footprintOf stands in for the front end. Fields are arguments, called x, y and z by their class.
func footprintOf(f *ir.Func) footprint.Map {
	m := footprint.Map{Places: []footprint.Place{{Kind: footprint.Args}}}
	f.Body.Walk(func(in *ir.Instr) {
		switch {
		case in.Op == ir.Field:
			m.Classes++
			m.Places = append(m.Places, footprint.Place{
				Kind: footprint.Field, Name: string(rune('x' + in.Imm)), Offset: in.Args[0].Arg(1).Int(), Class: int(in.Imm),
			})
		case in.Flags&ir.Elements != 0:
			m.Places = append(m.Places, footprint.Place{Kind: footprint.Slice, Offset: in.Args[1].Int(), Size: in.Imm})
		}
	})
	return m
}
