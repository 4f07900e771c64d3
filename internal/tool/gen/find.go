package gen

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kiln/kiln/internal/compile/load"
)

// Find type-checks one kernel of the package that pattern matches. The name is "f" or "T.m",
// and may end in type arguments, as in "f[float32]". Without them, a generic kernel gets representative ones.
func Find(pattern, name string, options Options) (in *load.Instance, err error) {
	w, err := openWorkspace([]string{pattern}, options)
	if err != nil {
		return nil, err
	}
	if len(w.roots) != 1 {
		return nil, fmt.Errorf("%s matches %d packages; name one", pattern, len(w.roots))
	}
	w.adopting(func() bool {
		in, err = w.findKernel(name)
		return err == nil
	})
	return in, err
}

func (w *workspace) findKernel(name string) (*load.Instance, error) {
	name, typeArgs, hasTypeArgs := strings.Cut(name, "[")
	var others []string
	for _, v := range w.roots[0].variants(false) {
		draft, err := load.NewDraft(v.path, v.files, w.importer(v))
		if err != nil {
			return nil, err
		}
		for _, kernel := range v.kernels(draft) {
			switch {
			case kernel.Name != name:
				others = append(others, kernel.Name)
			case hasTypeArgs:
				return draft.Instantiate(kernel, strings.FieldsFunc(typeArgs, func(r rune) bool { return strings.ContainsRune(", ]", r) }))
			default:
				_, in, err := checkKernel(draft, kernel, load.NewNeeds())
				if in == nil && err == nil {
					err = errors.New("no type in the package satisfies the constraints of " + name)
				}
				return in, err
			}
		}
	}
	if others == nil {
		return nil, fmt.Errorf("package %s has no kernels; mark a function with //kiln:kernel", w.roots[0].path)
	}
	return nil, fmt.Errorf("package %s has no kernel %s; it has %s", w.roots[0].path, name, strings.Join(others, ", "))
}
