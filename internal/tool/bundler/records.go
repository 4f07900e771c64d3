package bundler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/bundle"
	"github.com/kiln/kiln/internal/tool/gen"
)

// variantsFile keeps a package's recorded variants, so that its bundle can be built again after an edit.
const variantsFile = "kiln.variants"

const variantsHeader = "# The recorded variants that kiln build puts in " + bundle.FileName + ". Delete a line to leave one out.\n"

// distribute reads recorded runs, and gives each variant to the package whose bundle is to hold it.
func distribute(packages []*gen.Package, options Options) (map[*gen.Package][]bundle.Record, error) {
	byPath := map[string]*gen.Package{}
	for _, p := range packages {
		byPath[p.Path] = p
	}
	homes, homeless := map[*gen.Package][]bundle.Record{}, map[string]bool{}
	for _, path := range options.Records {
		records, err := bundle.ReadRecords(path)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			// Nothing can import a command's types, so variants with them belong to the command.
			home, hasProgramsTypes := byPath[r.Package], r.Program != "" && strings.Contains(r.Types, r.Program+".")
			if home == nil || hasProgramsTypes {
				home = byPath[r.Program]
			}
			switch {
			case strings.HasSuffix(r.Package, "_test") || strings.Contains(r.Types, "_test."): // only tests can launch it
			case home != nil && home.OnlyTests() && hasProgramsTypes: // likewise
			case home == nil || home.OnlyTests():
				homeless[r.Program] = true
			default:
				homes[home] = append(homes[home], r)
			}
		}
	}
	for _, program := range slices.Sorted(maps.Keys(homeless)) {
		advice := "name that package too"
		if program == bundle.UnknownProgram {
			advice = "record a program that was built from a package, not from a list of files"
		} else if byPath[program] != nil {
			advice = "that has only tests, so record the program itself"
		}
		options.Note(fmt.Sprintf("some variants that %s launched belong to none of these packages; %s", program, advice))
	}
	return homes, nil
}

// variantsText returns what variantsFile should hold, or nil if there should be none.
func (p *plan) variantsText() []byte {
	if len(p.lines) == 0 {
		return nil
	}
	return []byte(variantsHeader + strings.Join(slices.Sorted(maps.Keys(p.lines)), ""))
}
