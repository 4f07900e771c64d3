package load

import (
	"github.com/kiln/kiln/internal/embedded"
	_ "github.com/kiln/kiln/internal/kernelstd/text"
)

const importText = `import "` + embedded.KilnPath + `/internal/kernelstd/text"`

// standIns replace what the standard library does in assembly, with unsafe or with a string that it makes. Excerpts leave
// those declarations out, so none can ever be removed, or come to use more of any package.
var standIns = map[string]string{
	"bytes": importText + `
import "unicode/utf8"
func Index(s, sep []byte) int { return text.Index(s, sep) }
func Equal(a, b []byte) bool  { return text.Equal(a, b) }
func IndexAny(s []byte, chars string) int     { return indexAny(s, chars, true) }
func LastIndexAny(s []byte, chars string) int { return indexAny(s, chars, false) }
func indexAny(s []byte, chars string, first bool) int {
	found := -1
	for i := 0; i < len(s) && (found < 0 || !first); {
		r, size := utf8.DecodeRune(s[i:])
		for _, c := range chars {
			if c == r {
				found = i
			}
		}
		i += size
	}
	return found
}`,

	"strings": importText + `
func IndexRune(s string, r rune) int {
	if uint32(r) < 0x80 {
		return text.IndexByte(s, byte(r))
	}
	for i, c := range s {
		if c == r {
			return i
		}
	}
	return -1
}
func (b *Builder) String() string { return string(b.buf) }
func (b *Builder) copyCheck() {
	if b.addr == nil {
		b.addr = b
	} else if b.addr != b {
		panic("strings: illegal use of non-zero Builder copied by value")
	}
}`,

	// Go takes the slice as an any, and swaps by reflection. The algorithms, and so the orders of equal elements, are those of Sort and Stable.
	"sort": `
func Slice[S ~[]E, E any](x S, less func(i, j int) bool)              { Sort(sliceByLess(x, less)) }
func SliceStable[S ~[]E, E any](x S, less func(i, j int) bool)        { Stable(sliceByLess(x, less)) }
func SliceIsSorted[S ~[]E, E any](x S, less func(i, j int) bool) bool { return IsSorted(sliceByLess(x, less)) }
func sliceByLess[S ~[]E, E any](x S, less func(i, j int) bool) sliceFuncs {
	return sliceFuncs{len(x), less, func(i, j int) { x[i], x[j] = x[j], x[i] }}
}
type sliceFuncs struct {
	n    int
	less func(i, j int) bool
	swap func(i, j int)
}
func (s sliceFuncs) Len() int           { return s.n }
func (s sliceFuncs) Less(i, j int) bool { return s.less(i, j) }
func (s sliceFuncs) Swap(i, j int)      { s.swap(i, j) }`,

	"unicode/utf8": `
func RuneCount(p []byte) (n int) {
	for i := 0; i < len(p); n++ {
		_, size := DecodeRune(p[i:])
		i += size
	}
	return n
}`,

	"internal/stringslite": importText + `
func Index(s, sep string) int { return text.Index(s, sep) }
func Clone(s string) string   { return s }`,

	"internal/bytealg": importText + `
const MaxLen, MaxBruteForce = 0, 0
func Cutover(n int) int                    { return (n + 16) / 8 }
func Compare(a, b []byte) int              { return text.Compare(a, b) }
func CompareString(a, b string) int        { return text.Compare(a, b) }
func Count(s []byte, c byte) int           { return text.Count(s, c) }
func CountString(s string, c byte) int     { return text.Count(s, c) }
func Equal(a, b []byte) bool               { return text.Equal(a, b) }
func Index(s, sep []byte) int              { return text.Index(s, sep) }
func IndexString(s, sep string) int        { return text.Index(s, sep) }
func IndexByte(s []byte, c byte) int       { return text.IndexByte(s, c) }
func IndexByteString(s string, c byte) int { return text.IndexByte(s, c) }
func MakeNoZero(n int) []byte              { return make([]byte, n) }`,

	"slices": `
func overlaps[E any](a, b []E) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	for i := range max(len(a), len(b)) {
		if i < len(a) && &a[i] == &b[0] || i < len(b) && &b[i] == &a[0] {
			return true
		}
	}
	return false
}`,
}

// newExcerptIndex returns an index that has only the stand-ins of the package at path, if there are any.
func (p *parsed) newExcerptIndex(path string) (*index, error) {
	if standIns[path] == "" {
		return newIndex(), nil
	}
	x, err := p.declarations(path+"/(stand-ins)", "package "+lastElement(path)+"\n"+standIns[path], sourceFile)
	if err == nil {
		x.all[0].file.excerpt = &excerpt{}
	}
	return x, err
}
