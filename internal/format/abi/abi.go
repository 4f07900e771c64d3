// Package abi is the contract between compiled code and the driver that runs it.
//
// A kernel is a state machine. Its serial function runs until it reaches a
// For, notes the extents in the frame and returns the task's number. The
// driver runs that task over the whole range, in chunks and on any threads,
// and calls the serial function again, which resumes after the For. Every
// function has the C type
//
//	int32_t f(Frame *frame, Worker *worker);
//
// and none calls back into Go.
package abi

// What a function returns. The serial function returns FirstTask+k to ask for Plan.Tasks[k].
const (
	Done      = 0
	Faulted   = 1 // Worker.Site and Worker.Operands tell why
	FirstTask = 2
)

// InlineTime is about what it costs to get help from a sleeping thread, in picoseconds.
const InlineTime = 30_000_000

// Align is the alignment that frames and workers need.
const Align = 64

// Frame starts the Plan.FrameSize bytes that all functions of one launch share.
// The rest holds the variables that live across a For, and needs no clearing.
type Frame struct {
	// Args is the address of a Go struct that holds the receiver, the
	// parameters and then the results, which the kernel stores there.
	Args uintptr
	// Vars is the address of a table with the address of each package variable.
	Vars uintptr
	// Ring is the address of a PrintRing, if Plan.Prints.
	Ring uintptr
	// Resume is zero at the start of a launch. After that it belongs to the code.
	Resume int64
	// Budget is the work, in the picoseconds of Task.Cost, that the serial
	// function may do for the driver before it returns: it runs a task that is
	// even, has no Scatters and costs less than InlineTime itself, as one chunk.
	Budget int64
	// Extents holds the first Task.Rank counts of the requested For, all positive.
	Extents [3]int64
}

// MaxScatters is the most scatter targets that one task has.
const MaxScatters = 8

// Worker starts the Plan.WorkerSize bytes that belong to one thread during a
// call. The rest is scratch memory, and needs no clearing.
type Worker struct {
	// Lo and Hi bound the chunk, which is not empty, along the first Task.Rank axes.
	Lo, Hi [3]int64
	// Partials is the address of one 8-byte word per Task.Reductions. The task
	// overwrites the low bytes of each with the chunk's result.
	Partials uintptr
	// Private holds, per Task.Scatters, the address of this worker's copy of the
	// target, or zero to update the target itself atomically.
	Private [MaxScatters]uintptr

	Site int64 // an index into the kernel's []Site
	// Operands belong to a fault. A task that is Done and has Scatters leaves
	// them alone, or sets them to the address and the length of an array of Skim.
	Operands [2]int64
}

// Skim is a part of a float sum that a chunk took out of a private copy, before it grew
// so large as to round its terms away. The driver adds it to the target with the copies.
type Skim struct {
	Address uintptr // in the copy
	Sum     float64
}

// RingWords is the capacity of a PrintRing, a power of two.
const RingWords = 1 << 14

// PrintRing carries println's values to a goroutine that drains it during the launch.
//
// A record is a header, its site's index plus one, and a word per value. A
// writer reserves room by adding to Head, waits until the record ends within
// RingWords of Tail, and stores the header last. The reader waits for a
// header at Tail, prints, zeroes the record and advances Tail.
type PrintRing struct {
	Head, Tail int64
	Words      [RingWords]uint64
}

// Plan tells the driver how to run a compiled kernel.
type Plan struct {
	FrameSize, WorkerSize int64
	Prints                bool
	Arena, Stack          bool // see ArenaOffset
	Tasks                 []Task
}

// Task is the body of one For.
type Task struct {
	Rank int
	// Lanes is the number of iterations along the last axis that run together.
	// Chunks should start at multiples of it.
	Lanes int
	// Rows is how many steps along the axis before the last, or the only one, a chunk should have, since they share cache lines or tables.
	Rows int
	// Cost is a rough time for one iteration, in picoseconds.
	Cost int64
	// Uneven is set where the body has a loop of unknown length, so that Cost may be far too low.
	Uneven     bool
	Reductions []Reduction
	Scatters   []Scatter
	// Touches are the frame offsets of a Span for all other memory that the task
	// may read or write, where it has Scatters.
	Touches []int64
}

// Reduction is a scalar in the low bytes of an aligned word of the frame, which holds nothing else.
// The driver combines it with every chunk's partial result, in the order of the chunks.
type Reduction struct {
	Combiner
	Offset int64
}

// Scatter is memory that a task only updates with one kind of atomic, whose
// results it ignores. If it overlaps no other Scatter and none of the Touches,
// the driver may give each worker or chunk a copy filled with the identity, and merge
// the copies into it atomically afterwards.
type Scatter struct {
	Combiner
	Span    int64 // the frame offset of the target's Span
	Updates int64 // about how many an iteration makes
}

// Span is a range of memory, which the serial function notes in the frame before it asks for a task.
type Span struct {
	Start uintptr
	Bytes int64
}

// MaxStackFrame is the most stack that a function may take without probing it.
const MaxStackFrame = 512 << 10
