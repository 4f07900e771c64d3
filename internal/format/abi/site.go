package abi

import (
	"fmt"
	"strconv"
)

// Site is a place in the source where compiled code can fault or print. Code
// knows only its number, so it stays valid when the kernel moves in its file.
type Site struct {
	File string
	Line int
	Kind SiteKind

	// Format is a fault's message. It has one %s for each of the first Operands operands.
	Format   string
	Operands int
	// Negative, if set, replaces Format when the first operand is below zero, and has one %s.
	Negative string
	// Unsigned tells which operands have an unsigned type.
	Unsigned [2]bool

	// Pieces, if set, make a message that has other values than two integers. Format is then the same without them.
	Pieces []Piece

	// Print is what a call of print or println writes, spaces and newline included.
	Print []PrintItem
}

// LeastAddress is below every address of Go's, and above the numbers that kernels give to types and functions.
const LeastAddress = 4096

// SiteKind tells what the first operand of a site means.
type SiteKind uint8

// The kinds of site.
const (
	PlainSite  SiteKind = iota
	TypeSite            // the address of one of Go's types, whose name the message takes
	ReturnSite          // the index of a variable, which the kernel has returned as its error
)

// Message words a fault as Go does.
func (s *Site) Message(operands [2]int64) string {
	if s.Pieces != nil {
		return s.Compose(operands, nil)
	}
	var texts [2]string
	for i, v := range operands {
		texts[i] = strconv.FormatInt(v, 10)
		if s.Unsigned[i] {
			texts[i] = strconv.FormatUint(uint64(v), 10)
		}
	}
	switch {
	case s.Negative != "" && !s.Unsigned[0] && operands[0] < 0:
		return fmt.Sprintf(s.Negative, texts[0])
	case s.Operands == 2:
		return fmt.Sprintf(s.Format, texts[0], texts[1])
	case s.Operands == 1:
		return fmt.Sprintf(s.Format, texts[0])
	}
	return s.Format
}

// PrintItem is constant text, or a value that takes words from a PrintRing's record.
type PrintItem struct {
	Kind PrintKind
	Text string
}

// PrintKind is the type of a printed value.
type PrintKind uint8

// Text takes no word, a complex number two and the others one. Integers are
// extended to 64 bits, and a float32's bits are the low half of its word.
const (
	PrintText PrintKind = iota
	PrintBool
	PrintInt
	PrintUint
	PrintFloat32
	PrintFloat64
	PrintComplex64
	PrintComplex128
	PrintString // takes a word for its length, and PrintStringWords for its bytes
)

// PrintStringWords is the room for a printed string. A longer one takes several records.
const PrintStringWords = 16
