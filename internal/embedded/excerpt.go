package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Excerpt is a copy of the declarations that a Package's kernels reach in a package which embeds nothing.
type Excerpt struct {
	Path string
	// Files are sorted by name. A function without a body is only named, by code that does not run.
	// A variable without an initialiser is likewise, and one with an initialiser never changes.
	Files []File
	// Methods lists those of its types that it leaves out, as Shadows does.
	Methods []string
	// Stale, if set, is why this binary may have been built from other declarations.
	Stale string
}

// StaleError is the outcome for a kernel that needs excerpts, where one of them is stale. The kernel can still run as Go.
type StaleError struct{ Path, Why string }

func (e *StaleError) Error() string {
	return fmt.Sprintf("the generated code of package %s has a copy of %s", e.Path, e.Why)
}

// Excerpt returns p's of the package at path, or nil.
func (p *Package) Excerpt(path string) *Excerpt {
	for i := range p.Excerpts {
		if p.Excerpts[i].Path == path {
			return &p.Excerpts[i]
		}
	}
	return nil
}

// ReadPackage returns the Go files of a directory for all builds, without tests and what kiln gen wrote, and then its assembly files.
func ReadPackage(dir string) (goFiles, assembly []File, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		name := entry.Name()
		list := map[string]*[]File{".go": &goFiles, ".s": &assembly}[filepath.Ext(name)]
		if list == nil || entry.IsDir() || name[0] == '.' || name[0] == '_' || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "kiln_gen.") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, nil, err
		}
		*list = append(*list, File{name, text})
	}
	return goFiles, assembly, nil
}

// Fingerprint digests all of a package's source that could change what an excerpt of it means: each declaration of a
// name that the excerpt uses, each that uses one of its private variables, and the names of its types' methods.
// It ignores comments and layout. How it is made is part of the format of generated code.
func Fingerprint(excerpt, source []File) string {
	used, variables := map[string]bool{".": true}, map[string]bool{}
	for _, file := range excerpt {
		for _, d := range scanDeclarations(file.Text) {
			for _, word := range d.words {
				used[word] = true
			}
			for _, name := range d.names {
				variables[name] = variables[name] || d.words[0] == "var"
			}
		}
	}
	isIn := func(set map[string]bool) func(string) bool { return func(word string) bool { return set[word] } }
	hash := sha256.New()
	for _, file := range source {
		var imports, kept []string
		for _, d := range scanDeclarations(file.Text) {
			switch {
			case d.words[0] == "import":
				for spec := range strings.SplitSeq(strings.Trim(strings.Join(d.words[1:], " "), "()"), ";") {
					if words := strings.Fields(spec); slices.ContainsFunc(words, isIn(used)) {
						imports = append(imports, words...)
					}
				}
			case slices.ContainsFunc(d.names, isIn(used)) || slices.ContainsFunc(d.words, isIn(variables)):
				kept = append(kept, d.words...)
			case used[d.receiver]:
				kept = append(kept, d.receiver, d.names[0])
			}
		}
		if kept != nil {
			hash.Write(fmt.Appendf(nil, "%v %q %q\n", Constraint(file.Name, file.Text), imports, kept))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// declaration is the tokens of one at the top of a file.
type declaration struct {
	words, names []string // the names are those that it declares
	receiver     string
}

// scanDeclarations needs no parser, which a binary with only bundled code lacks.
func scanDeclarations(text []byte) (all []declaration) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	var d declaration
	// naming is set where an identifier would be a name that is being declared.
	for depth, naming := 0, false; ; {
		ahead := s
		_, kind, word := s.Scan()
		if !kind.IsLiteral() {
			word = kind.String()
		}
		switch kind {
		case token.EOF:
			return all
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
		case token.RPAREN, token.RBRACK, token.RBRACE:
			depth--
		}
		d.words = append(d.words, word)
		switch {
		case kind == token.SEMICOLON && depth == 0:
			all, d = append(all, d), declaration{}
		case d.words[0] == "func":
			if len(d.words) == 2 {
				receiver, name, isMethod := strings.Cut(scanName(&ahead), ".")
				if d.names = []string{receiver}; isMethod {
					d.names, d.receiver = []string{name}, receiver
				}
			}
		case len(d.words) == 1 || kind == token.SEMICOLON && depth == 1:
			naming = word != "package"
		case naming && kind == token.IDENT:
			d.names = append(d.names, word)
		case kind != token.COMMA && (kind != token.LPAREN || len(d.words) > 2):
			naming = false
		}
	}
}
