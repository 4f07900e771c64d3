package lean

import "slices"

// Part returns what a generated file with a build constraint adds to a Description, or nothing in a build
// without that file. The file declares a method of the describer, which is the only one of the interface I.
func Part[I any](describer any, method func(I) Description) Description {
	if with, ok := describer.(I); ok {
		return method(with)
	}
	return Description{}
}

// join takes in the parts.
func (d *Description) join() {
	for _, part := range d.Parts {
		d.Vars = append(d.Vars, part.Vars...)
		if part.Excerpts != nil {
			d.Excerpts, d.File = part.Excerpts, part.File
		}
		for _, more := range part.Foreign {
			i := slices.IndexFunc(d.Foreign, func(f Foreign) bool { return f.Path == more.Path })
			if i < 0 {
				d.Foreign = append(d.Foreign, more)
				continue
			}
			f := &d.Foreign[i]
			f.Types, f.Consts, f.Vars = append(f.Types, more.Types...), append(f.Consts, more.Consts...), append(f.Vars, more.Vars...)
		}
	}
}
