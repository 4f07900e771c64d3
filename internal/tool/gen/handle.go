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
		name = strings.TrimPrefix(name, metadata.FuncPrefix)
		variable, _, isLiteral := strings.Cut(name, ".")
		list := &own
		if pkg := o.needs.Handles[v]; v.Pkg != o.draft.Path() {
			if foreigns[v.Pkg] == nil {
				foreigns[v.Pkg] = &foreign{name: pkg}
			}
			list, name = &foreigns[v.Pkg].vars, o.use(v.Pkg, pkg)+"."+name
		}
		pointer := "&[]interface{}{" + name + "}[0]"
		if isType {
			pointer = "(*" + name + ")(nil)"
		} else if isLiteral {
			pointer = "&" + o.literals[variable]
		}
		*list = append(*list, entry(v.Name, "Pointer: "+pointer))
	}
	return own
}

// writeLiterals declares what notes the literals in variables, before the program can change those.
func (o *output) writeLiterals() {
	o.literals = map[string]string{}
	for v := range o.needs.Handles {
		if variable, _, isLiteral := strings.Cut(strings.TrimPrefix(v.Name, metadata.FuncPrefix), "."); isLiteral {
			o.literals[variable] = ""
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(o.literals)) {
		o.literals[variable] = o.private("Literals_" + variable)
		o.line("var ", o.literals[variable], " = ", o.kilnimpl(), ".LiteralsIn(&", variable, ", func() {})\n")
	}
}
