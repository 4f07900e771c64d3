package embedded

import (
	"bytes"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
)

// Directive marks a kernel.
const Directive = "//kiln:kernel"

// KernelNames returns those of the package's kernels, each as "f" or "T.m". It only scans, so that it needs no compiler.
func (p *Package) KernelNames() (names []string) {
	// A launch reports a file that cannot be read.
	_ = p.EachFile(func(name string, text []byte) error {
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(name, -1, len(text)), text, nil, scanner.ScanComments)
		for marked := false; ; {
			switch _, kind, word := s.Scan(); {
			case kind == token.EOF:
				return nil
			case kind == token.COMMENT:
				marked = marked || strings.Fields(word)[0] == Directive
			case kind == token.FUNC && marked:
				names = append(names, scanName(&s))
				fallthrough
			default:
				marked = false
			}
		}
	})
	return names
}

// scanName reads what follows "func", up to the function's name.
func scanName(s *scanner.Scanner) string {
	receiver := ""
	for parentheses, brackets := 0, 0; ; {
		switch _, kind, word := s.Scan(); {
		case kind == token.EOF, kind == token.IDENT && parentheses == 0:
			return receiver + word
		case kind == token.IDENT && brackets == 0: // the last is the type's
			receiver = word + "."
		case kind == token.LPAREN:
			parentheses++
		case kind == token.RPAREN:
			parentheses--
		case kind == token.LBRACK:
			brackets++
		case kind == token.RBRACK:
			brackets--
		}
	}
}

// Mentions reports whether the package's source holds any of the texts.
func (p *Package) Mentions(texts ...string) (found bool) {
	_ = p.EachFile(func(_ string, source []byte) error {
		found = found || slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(source, []byte(text)) })
		return nil
	})
	return found
}
