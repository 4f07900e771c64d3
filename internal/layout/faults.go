package layout

import (
	"fmt"
	"strconv"
)

// What the faults of trees say, as Go and compiled alike. Compiled code knows
// a node by its number alone, and fills in each %s with an integer.
const (
	DestroyedNodeMessage = "kiln: use of a node of a destroyed tree"
	LimitMessage         = "kiln: the tree has run out of memory at its limit of %s bytes"
	FullMessage          = "kiln: a list of node %s is full: its maximum length is %s"
	NoListMessage        = "kiln: node %s is not Dynamic, so it has no lists"
	NotSparseMessage     = "kiln: node %s is dense, so its cells cannot be deactivated one by one"
)

// RankMessage is the fault of a node that is given the wrong number of indices.
func RankMessage(given int) string {
	return "kiln: node %s takes %s indices here, not " + strconv.Itoa(given)
}

// fault panics with one of the messages.
func fault(message string, operands ...int) {
	texts := make([]any, len(operands))
	for i, n := range operands {
		texts[i] = strconv.Itoa(n)
	}
	panic(fmt.Sprintf(message, texts...))
}

// Trait is a number that compiled code can ask of a node.
type Trait int

// The traits.
const (
	TraitNumber Trait = iota // its place in the order in which its tree's nodes were made
	TraitRank
	TraitSparse // 1 if its cells can be deactivated, or else 0
	TraitList   // 1 if it is Dynamic, or else 0
)
