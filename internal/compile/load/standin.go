package load

import (
	"github.com/kiln/kiln/internal/embedded"
	_ "github.com/kiln/kiln/internal/kernelstd/text"
)

const importText = `import "` + embedded.KilnPath + `/internal/kernelstd/text"`

// standIns replace what the standard library has in assembly, or with unsafe. Excerpts leave those
// declarations out, so none can ever be removed, or come to use anything else of its package.
var standIns = map[string]string{
	"bytes": importText + `
func Index(s, sep []byte) int { return text.Index(s, sep) }
func Equal(a, b []byte) bool  { return text.Equal(a, b) }`,

	"internal/stringslite": importText + `
func Index(s, sep string) int { return text.Index(s, sep) }`,

	"internal/bytealg": importText + `
const MaxLen, MaxBruteForce = 64, 64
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
