package embedded

import (
	"cmp"
	"go/token"
	"strings"
)

// Error is a mistake in a kernel's source.
type Error struct {
	Pos             token.Position
	Problem, Advice string
	// Calls led to the place, innermost first.
	Calls []string
}

// Error returns "file:line:col: what is wrong; what to write instead", and a line for each call.
func (e *Error) Error() string {
	text := e.Problem
	if e.Advice != "" {
		text += "; " + e.Advice
	}
	if e.Pos.Filename != "" {
		text = e.Pos.String() + ": " + text
	}
	return strings.Join(append([]string{text}, e.Calls...), "\n\t")
}

// Compare orders errors by their places.
func (e *Error) Compare(other *Error) int {
	return cmp.Or(cmp.Compare(e.Pos.Filename, other.Pos.Filename), e.Pos.Line-other.Pos.Line, e.Pos.Column-other.Pos.Column)
}

// OutOfDate is the error for source that no longer fits the code that was generated from it.
func OutOfDate(path, problem string) *Error {
	return &Error{Problem: problem + ", so the generated code of package " + path + " is out of date", Advice: "run go generate"}
}
