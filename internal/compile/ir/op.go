package ir

// Op is an operation, which the table ops defines. In the comments, # is the instruction's Imm.
type Op uint8

// The operations. Arithmetic, comparisons and conversions take scalars or vectors.
const (
	Invalid Op = iota

	// Integers wrap. And, Or and Xor take booleans too.
	Add
	Sub
	Mul
	SDiv // dividing by zero gives some value; the lowest integer over -1 is itself
	UDiv
	SRem
	URem
	And
	Or
	Xor
	Shl // the count has the same type, and is taken modulo the width
	LShr
	AShr
	SMin
	SMax
	UMin
	UMax
	PopCount
	LeadingZeros // of zero, the width
	TrailingZeros

	FAdd
	FSub
	FMul
	FDiv
	FMin // as Go's min: NaN wins, and -0 is less than +0
	FMax
	FNeg
	FAbs
	Sqrt
	Floor
	Ceil
	FTrunc
	RoundEven
	FMA

	Eq // of integers, booleans or pointers
	SLt
	ULt
	FEq // false for NaN, as are FLt and FLe
	FLt
	FLe
	Not
	Select // condition, if true, if false

	Trunc
	ZExt // of an integer or a boolean
	SExt
	SToF
	UToF
	FToS // out of range, the lowest integer, as on x86; to fewer than 32 bits, by way of 32
	FToU // out of range, some value
	FConv
	Bitcast // between a float or pointer and the integer of its size

	// Roots.
	Args   // the launch's struct of arguments and results, of # bytes
	Global // package variable number Args[0], of # bytes
	Local  // # bytes with no first value; each iteration of a For around it has its own
	Alloc  // stack, bytes; new ones with no first value each time, or a fault at site #, whose operand is the limit
	PtrAdd // pointer, bytes

	// These start with the number of one of the arena's two stacks, as Alloc does.
	Mark    // how much of it is in use
	Release // mark; frees what has been allocated there since

	// Memory operations start with a pointer and an offset in bytes. The # of an
	// atomic is an abi.Combine.
	Load   // the # of a pointer is the size of what it points at, or of one element
	Store  // value
	Atomic // value; gives the old one, and orders memory as sync/atomic does
	Reduce // value; an atomic that other iterations need not see before the For ends
	CAS    // old, new; tells whether it swapped

	Check // unless the condition holds, fault at site # with up to two more operands, both i64
	Print // at site #, with an i64 for each word
	Rare  // takes nothing; starts an arm of an if that runs #Seldom or #HardlyEver, and where lanes had better take turns, unless # is InLanes

	// Only loads, stores and atomics use a cell, so its address need not be a real one.
	Field  // the pointer that a kiln.FieldN holds, which is not nil; the field, whose layout is that of class #
	Live   // field; tells that it is not destroyed
	Extent // field; its size along axis #
	Origin // field; its lowest index along axis #. Other operations count indices from there
	Over   // field; starts the body of a For over its extents, which skips the cells that are inactive when it starts. If it has no room to note them, it faults at site #
	Blame  // field; until the next of these, a write or activation that finds no memory faults at site #
	Cell   // field, one index in range per axis; the address of that cell, which has # bytes. Writing it activates it

	// A kiln.Node is a field without cells. These start with one, and all but Trait and DeactivateAll go on with indices in range.
	Trait         // its fieldspec.Trait number #
	IsActive      // tells whether the cell is
	Activate      // the cell and its ancestors
	Deactivate    // the cell and all beneath it; in a list, those after it too
	DeactivateAll // the node's cells and all beneath them
	ListLen       // with no last index; the length of the list
	Append        // likewise; lengthens it by a cell and gives that cell's index, or faults at site # if it is full

	// These give their first operand. Only package autodiff sees them.
	Detach  // its derivative is zero
	Chain   // x, slope; its derivative gains slope times that of x
	Require // condition; unless that holds, using its derivative faults at site #

	Block
	If
	Loop // its arguments are the first values of its parameters
	For  // runs its body for all indices below its arguments, in any order; a break ends one iteration

	Function // number #. A break to it returns, and its results stand for what it returns, but are visible nowhere
	Call     // the function's number, arguments; faults at site # if the stack runs out

	Break
	Continue
	Return
	Unreachable

	// Passes make the rest, on the way to the CPU.
	Frame      // the abi.Frame
	Worker     // the abi.Worker; on a GPU, the start of the thread's arena
	Task       // asks the driver to run its body over the extents, as task #
	Span       // a For from Args[0] up to Args[1], on one thread; # is how many lanes suit it
	Piece      // a block that is a function of its own: only it is left, with one i32, and only the frame and worker are used in it
	Accumulate // variable, value; as Update, on a Local that the span around it uses in no other way
	Scan       // as Accumulate, but gives the total with this iteration's value, and those of all before it
	Contest    // variable, key, variable, the span's index; if the key beats the first variable in the order #, they get the two. NaN never does
	Update     // as Reduce, on memory that no other thread uses
	Prefetch   // pointer; a hint, which touches nothing

	Splat
	Iota     // each lane's number
	Extract  // vector, lane
	Shuffle  // one or two vectors, laid end to end, and Picks from them
	Permute  // a register of i32, and for each lane the number of the one to take, modulo the lanes
	Recast   // the bytes of a vector, as one with lanes of another size
	Any      // of a boolean vector; of a scalar in a span, whether it holds in any of the iterations that run together
	Elect    // of an integer in a span: what one of those iterations has; the last result plus one if it can, and else the lowest
	MaskBits // a boolean vector as the low bits of an i64
	DotPairs // two i32; the product of their low halves plus that of their high ones, all signed
	DotQuads // three i32; the first plus the products of the second's four bytes, unsigned, and the third's, signed
	Dot      // of i16 vectors; each i32 is the sum of two neighbouring products
	SAD      // of vectors of unsigned bytes; each i64 is the sum of eight neighbouring absolute differences
	Rsqrt    // the processor's estimate of 1/sqrt, to 11 bits or better, for a register of f32
	// Lanes that are off touch no memory, and read as anything. A gather has at least one that is on.
	MaskedLoad  // pointer, offset, mask
	MaskedStore // pointer, offset, value, mask
	Gather      // pointer, signed indices that # scales, mask; the pointer may be a vector
	Scatter     // pointer, indices, value, mask; the last lane wins

	// These are for GPUs; see Entry. Thread, Group and Groups are i32.
	Thread     // the thread's number in its group
	Group      // the group's number
	Groups     // how many there are
	ShuffleXor // i32; what the thread whose number differs in the bits # has for it. The whole group runs it together
	Barrier    // waits for the whole group, and orders all memory among its threads
	GroupLoad  // i32 index; a word of the group's memory
	GroupStore // i32 index, i32; that memory has at least # words
	CmpXchg    // as CAS, but gives the value that it found

	numOps
)

// Ops returns every operation.
func Ops() []Op {
	all := make([]Op, 0, numOps)
	for op := Invalid + 1; op < numOps; op++ {
		all = append(all, op)
	}
	return all
}

func (op Op) String() string { return ops[op].name }

// The Imm of a Rare.
const (
	Seldom = iota
	HardlyEver
	InLanes // seldom, but the lanes of a vector run the arm together
)

// Flags qualify an instruction.
type Flags uint32

const (
	// Fuse lets a float multiplication and addition that both have it be rounded once.
	Fuse Flags = 1 << iota
	// Approx lets a division use an approximate reciprocal, and a sum, or a search for the greatest, be reordered.
	Approx
	// Header marks the load of a pointer, or of a slice's length or capacity.
	// Kernels write those to their own variables only, and never across a For.
	Header
	// Fixed marks the load of something that does not change during the launch, or in a task, during that.
	Fixed
	// Length marks the load of a count of things in memory, which is at most MaxLength.
	Length
	// Elements marks the load of a slice's pointer, which its length and capacity follow.
	Elements
	// Member marks a load that is safe wherever its pointer is not nil.
	Member
	// NonNil marks an address that was taken.
	NonNil
	// Checked marks the load of a slice's pointer through which nothing past the
	// length is reached, unless the capacity is loaded too.
	Checked
	// Guarded marks a load that gives zero where its pointer is nil.
	Guarded
	// Whole marks a span whose length is a multiple of its lanes, and a load that any iteration of its span could make.
	Whole
	// Long marks a span that has at least as many iterations as lanes.
	Long
	// Edge marks a span that seldom has many iterations.
	Edge
	// Ordered marks a span whose iterations may depend on earlier ones.
	Ordered
	// Stream marks a vector store that bypasses the caches. Its address is a multiple of 64.
	Stream
	// Relaxed marks an atomic that need not order other memory, and that no iteration waits on.
	Relaxed
	// Volatile marks the load of an aligned word that another thread sets: an i64, or on a GPU an i32 of the host's.
	// It is read anew each time.
	Volatile
	// Brief marks a loop or span of the compiler's that soon ends, and that a cancellation must not leave halfway.
	Brief
	// Planned marks a span that runs in its lanes as it is: no pass weighs or splits it.
	Planned
	// Ties marks a contest that an equal key wins.
	Ties
	// Lapped marks a span whose iterations may run twice, if both runs load before either stores.
	Lapped
	// Settled marks a UMin whose first operand is known not to be the greater. It only gives that a range.
	Settled
	// Near marks a load in a span whose offset has one varying term. All that the term's range reaches can be read.
	Near
	// Stack marks a variable with an element for each level of calls. A reverse kernel need not clear its gradients,
	// as the function overwrites each level's floats when it is done with them.
	Stack
	// Loose marks the middle of an ordered span that has been found to write nothing that it reads.
	Loose
	// Cast marks an address that has the type which is read there only after some test. No load from it is a Member.
	Cast
	// Text marks the load of a string's pointer. No capacity follows the length, and the bytes do not change.
	Text
	// Sought marks the load of a byte that a search compares. It is safe in any round of a loop whose guards and checks pass.
	Sought
)

var flagNames = [...]string{
	"fuse", "approx", "header", "fixed", "length", "elements", "member", "nonnil",
	"checked", "guarded", "whole", "long", "edge", "ordered", "stream", "relaxed", "volatile", "brief", "planned", "ties", "lapped",
	"settled", "near", "stack", "loose", "cast", "text", "sought",
}

// MaxLength is more than any address space holds.
const MaxLength = 1 << 57
