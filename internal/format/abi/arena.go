package abi

// Where a thread's Arenas lie from its Worker: that for allocations, if Plan.Arena, and that for calls, if Plan.Stack.
const (
	ArenaOffset = -Align
	StackOffset = 2 * ArenaOffset
)

// Arena is a thread's scratch memory: two stacks that grow towards each other. Code takes and gives back by
// changing Used. A chunk leaves that as it found it, and the serial function keeps what it has across tasks.
type Arena struct {
	// Stack 0 grows up from Start, and stack 1 down from End. Both are multiples of Align.
	Start, End uintptr
	Used       [2]int64
	// Code faults where the sum of Used and Held would pass Limit. Held is what the serial function
	// has in another thread's Arena, so that it makes no difference which thread runs a chunk.
	Held, Limit int64
	// Code raises Peak to the sum of Used, and then waits until Ready is as much: so many bytes can be touched at
	// either end. The driver watches Peak, and commits memory. Where it cannot, it makes Ready negative.
	Peak, Ready int64
}

// StackMargin is added to the Limit of the Arena for calls. Its stack 0 has the variables of recursive functions, and stack 1 is
// the machine's. Code looks at that before each call, and so keeps room for the largest frame, and for a C program's signal handler.
// In place of Used[1] it keeps the lowest stack pointer that Peak allows there.
const StackMargin = 768 << 10

// DefaultArenaLimit is that of a processor's thread, and as much as Go allows a goroutine's stack.
const DefaultArenaLimit = 1 << 30

// ArenaMessage is the Format of a site that passes the limit, which is its operand.
const ArenaMessage = "out of scratch memory: the limit is %s bytes; raise Config.ScratchBytes or KILN_SCRATCH_BYTES"
