package ir

// traits are an operation's effects, and the families that it belongs to. The table of operations is their
// only definition: the builder, the passes, the derivatives and the emitters all ask the methods here.
type traits uint64

const (
	pure   traits = 1 << iota // depends on its operands alone, and can run anywhere
	steady                    // depends on its operands alone during one launch, but needs the checks before it
	commutes
	reads       // memory at its first argument
	writes      // likewise
	orders      // can make the writes of other iterations visible
	accumulates // writes a variable that nothing reads until the span around it is over
	readsActivity
	changesActivity
	calls // may read and write any memory that a function can reach, and any activity
	terminates
	acts // has an effect that no load can see

	nests  // has one region
	forks  // has two
	sealed // no jump from inside goes past it

	integer
	floating
	division
	logic
	shift
	extreme
	rounding
	conversion
	resize
	root
	indivisible
	indexed
	onField
	onNode
	deactivates
	mark
	onGroup

	reshapes = readsActivity | changesActivity
)

func (op Op) has(t traits) bool { return ops[op].traits&t != 0 }

// IsPure reports whether op depends on its operands alone, and can run anywhere.
func (op Op) IsPure() bool { return op.has(pure) }

// Commutes reports whether op's two operands can change places.
func (op Op) Commutes() bool { return op.has(commutes) }

// Reads reports whether op reads memory at its first argument.
func (op Op) Reads() bool { return op.has(reads) }

// Writes reports whether op writes memory at its first argument. To learn whether a read may see op, ask Changes.
func (op Op) Writes() bool { return op.has(writes) }

// Accesses reports whether op reads or writes memory at its first argument.
func (op Op) Accesses() bool { return op.has(reads | writes) }

// Synchronises reports whether op can make the writes of other iterations visible.
func (op Op) Synchronises() bool { return op.has(orders) }

// ReadsActivity reports whether op depends on which cells of its field or node are active.
func (op Op) ReadsActivity() bool { return op.has(readsActivity) }

// ChangesActivity reports whether op may activate or deactivate a node's cells.
// That changes what any field or node of the same tree reads as. So may a write to a cell, which activates it.
func (op Op) ChangesActivity() bool { return op.has(changesActivity) }

// Observes reports whether what op does depends on memory, or on which cells are active.
func (op Op) Observes() bool { return op.has(reads | readsActivity | calls) }

// Changes reports whether an operation that Observes may give something else after op.
// The first operand of a call is no pointer, and so counts as one that may lead anywhere.
func (op Op) Changes() bool { return op.has(writes | accumulates | changesActivity | calls) }

// HasEffect reports whether op must stay though nothing uses it.
func (op Op) HasEffect() bool { return op.Changes() || op.has(acts) }

// IsRepeatable reports whether the result depends on the operands alone, during one launch.
func (in *Instr) IsRepeatable() bool {
	return in.Op.has(pure|steady) || in.Op == Load && in.Flags&Fixed != 0
}

// Terminates reports whether op ends a region.
func (op Op) Terminates() bool { return op.has(terminates) }

// IsIntArithmetic reports whether op computes an integer from integers of the same type. Logic takes booleans too.
func (op Op) IsIntArithmetic() bool { return op.has(integer) }

// IsFloatArithmetic reports whether op computes a float from floats of the same type, as IEEE 754 has it.
func (op Op) IsFloatArithmetic() bool { return op.has(floating) }

// IsDivision reports whether op gives the quotient or remainder of integers.
func (op Op) IsDivision() bool { return op.has(division) }

// IsShift reports whether op shifts its first operand by its second.
func (op Op) IsShift() bool { return op.has(shift) }

// IsRounding reports whether op rounds a float to a whole number.
func (op Op) IsRounding() bool { return op.has(rounding) }

// IsConversion reports whether op's result has a type of its own choosing, with its operand's lanes.
func (op Op) IsConversion() bool { return op.has(conversion) }

// IsResize reports whether op truncates or extends to an integer.
func (op Op) IsResize() bool { return op.has(resize) }

// IsRoot reports whether op gives the address of a whole object, which is never nil.
func (op Op) IsRoot() bool { return op.has(root) }

// IsAtomic reports whether op reads and writes memory in one step, for all threads.
func (op Op) IsAtomic() bool { return op.has(indivisible) }

// IsIndexed reports whether op accesses memory at an index for each lane, in place of one offset.
func (op Op) IsIndexed() bool { return op.has(indexed) }

// OnField reports whether op's first argument is a field or a node.
func (op Op) OnField() bool { return op.has(onField | onNode) }

// OnNode reports whether op's first argument is a node.
func (op Op) OnNode() bool { return op.has(onNode) }

// Deactivates reports whether op may end cells of its node.
func (op Op) Deactivates() bool { return op.has(deactivates) }

// IsMark reports whether op says something about derivatives, and otherwise gives its first operand.
func (op Op) IsMark() bool { return op.has(mark) }

// OnGroup reports whether op concerns a GPU's groups of threads.
func (op Op) OnGroup() bool { return op.has(onGroup) }
