package abi

import (
	"fmt"
	"math"
	"reflect"
	"strings"
)

// Unknown stands in a message for a value that the fault could not bring along.
const Unknown = "?"

// MessageBits is the room that the values of one message share: a fault's operands, from the first one's low end on.
const MessageBits = 128

// Piece is part of a panic's message.
type Piece struct {
	Kind PieceKind
	Bits int
	// Text is constant text, or the verb that formats the value.
	Text string
	// Pkg and Name are a variable's. Pkg is empty for the kernel's own package.
	Pkg, Name string
}

// PieceKind is the type of a piece's value.
type PieceKind uint8

// The kinds of piece.
const (
	PieceText     PieceKind = iota
	PieceVariable           // a package variable, which the host reads
	PieceBool
	PieceInt
	PieceUint
	// These have fewer bits than their types. A value that does not fit comes as the least int, or the greatest uint.
	PieceShortInt
	PieceShortUint
	PieceFloat
	PieceComplex
	PieceString // a byte that counts the bytes after it, or is one more if the string goes on
)

// Compose words a message from its Pieces. variable may be nil, or give the zero Value.
func (s *Site) Compose(operands [2]int64, variable func(pkg, name string) reflect.Value) string {
	low, high := uint64(operands[0]), uint64(operands[1])
	take := func(bits int) uint64 {
		n := uint(bits) % 65
		taken := low & (1<<n - 1)
		low, high = low>>n|high<<(64-n), high>>n
		return taken
	}
	var message strings.Builder
	for _, p := range s.Pieces {
		var found reflect.Value
		if p.Kind == PieceVariable && variable != nil {
			found = variable(p.Pkg, p.Name)
		}
		switch {
		case found.IsValid():
			fmt.Fprintf(&message, p.Text, found.Interface())
		case p.Kind == PieceVariable:
			message.WriteString(strings.TrimPrefix(p.Pkg+"."+p.Name, "."))
		default:
			message.WriteString(p.format(take))
		}
	}
	return message.String()
}

func (p Piece) format(take func(bits int) uint64) string {
	single := func() float32 { return math.Float32frombits(uint32(take(32))) }
	double := func() float64 { return math.Float64frombits(take(64)) }
	switch spare := uint(64 - p.Bits); {
	case p.Kind == PieceText:
		return p.Text
	case p.Kind == PieceBool:
		return fmt.Sprintf(p.Text, take(1) != 0)
	case p.Kind == PieceInt, p.Kind == PieceShortInt:
		if top := int64(take(p.Bits) << spare); p.Kind == PieceInt || top != math.MinInt64 {
			return fmt.Sprintf(p.Text, int(top>>spare))
		}
	case p.Kind == PieceUint, p.Kind == PieceShortUint:
		if n := take(p.Bits); p.Kind == PieceUint || n != math.MaxUint64>>spare {
			return fmt.Sprintf(p.Text, uint(n))
		}
	case p.Kind == PieceFloat && p.Bits == 32:
		return fmt.Sprintf(p.Text, single())
	case p.Kind == PieceFloat:
		return fmt.Sprintf(p.Text, double())
	case p.Kind == PieceComplex && p.Bits == 64:
		return fmt.Sprintf(p.Text, complex(single(), single()))
	case p.Kind == PieceComplex:
		return fmt.Sprintf(p.Text, complex(double(), double()))
	case p.Kind == PieceString:
		length, bytes := int(take(8)), []byte(nil)
		for range min(p.Bits, MessageBits)/8 - 1 {
			bytes = append(bytes, byte(take(8)))
		}
		if length > len(bytes) {
			return fmt.Sprintf(p.Text, string(bytes)) + "…"
		}
		return fmt.Sprintf(p.Text, string(bytes[:length]))
	}
	return Unknown
}
