package gen

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/format/metadata"
)

// handles lists, as variables, the types and functions that the host may pass to kernels.
// It returns the package's own entries, and adds the others to foreigns.
func (o *output) handles(foreigns map[string]*foreign) (own []string) {
	for _, v := range slices.SortedFunc(maps.Keys(o.needs.Handles), func(a, b metadata.Var) int {
		return cmp.Or(strings.Compare(a.Pkg, b.Pkg), strings.Compare(a.Name, b.Name))
	}) {
		name, isType := strings.CutPrefix(v.Name, metadata.TypePrefix)
		switch pkg := o.needs.Handles[v]; {
		case !isType:
			own = append(own, entry(v.Name, "Pointer: &[]interface{}{"+strings.TrimPrefix(name, metadata.FuncPrefix)+"}[0]"))
		case v.Pkg == o.draft.Path():
			own = append(own, entry(v.Name, "Pointer: (*"+name+")(nil)"))
		default:
			if foreigns[v.Pkg] == nil {
				foreigns[v.Pkg] = &foreign{name: pkg}
			}
			foreigns[v.Pkg].vars = append(foreigns[v.Pkg].vars, entry(v.Name, "Pointer: (*"+o.use(v.Pkg, pkg)+"."+name+")(nil)"))
		}
	}
	return own
}
