//go:build excerpts

package conformance

import (
	"strings"
	"testing"

	"github.com/kiln/kiln"
)

//kiln:kernel
func searchByLibrary(s, p string, found []int) {
	kiln.For(len(found), func(i int) {
		rest := s[i*len(s)/len(found):]
		found[i] = strings.Index(rest, p) + strings.IndexByte(rest, 'b')<<20 + strings.Compare(rest, s)<<40 + strings.Count(rest, "b")<<42
	})
}

func TestPackageStrings(t *testing.T) {
	t.Parallel()
	for name, p := range patterns {
		compare(t, "search for "+name, searchByLibrary, searchByLibraryOn, func(d *data) args {
			return args{guardedText(d, d.n, haystack...), guardedText(d, len(p), p+"."), zeros[int](d, 5)}
		}, short)
	}
	compare(t, "search by hash", searchByLibrary, searchByLibraryOn, func(d *data) args {
		p := strings.Repeat("a", 200) + "ba"
		return args{guardedText(d, d.n, strings.Repeat("a", 900)+"b"), p, zeros[int](d, 2)}
	}, at(901, 1003))
}
