package abi

import "strconv"

// On a GPU a kernel is the same state machine, but the driver need not look between
// the steps. Every entry point gets the address of a GPULaunch and does nothing unless
// its turn has come. So the driver can submit its guess of what will be asked for, of
// many launches at once, and go on from wherever they stopped.
//
// The serial entry runs on one thread, and follows every task. A task runs on any number of groups.

// The values of GPULaunch.Status. It only grows.
const (
	Running = iota
	Finished
	Failed // Site and Operands tell why
)

// The values of GPULaunch.Turn.
const (
	SerialTurn = iota
	TaskTurn
	Paused // the task has used up its Rounds; to go on, the driver calls Unpause
)

// GPULaunch is the state of one launch. The driver sets the members up to Rounds, and LineRoom, and zeroes the others.
type GPULaunch struct {
	Args, Vars uint64 // as in Frame
	// Before is the address of a Status, and of the Crowded after it. This launch starts once they are Finished and zero.
	Before uint64
	// Frame and Scratch are memory with any contents: GPUPlan.FrameSize bytes, and GPUTask.ScratchSize for each thread.
	Frame, Scratch uint64
	// Lines is the address of LineRoom words for records as in a PrintRing, if the plan Prints.
	Lines uint64
	// Log is the address of GPUPlan.LogSize int32. Step n notes its task at n modulo LogLength.
	Log uint64
	// Rounds is the most iterations that a thread runs before its task pauses.
	Rounds uint32

	Status uint32
	// Crowded is set if a tree needs the host before the next launch: it has passed its Ample, or may have blocks to sweep.
	Crowded uint32
	Turn    uint32
	// Asked is one more than the task that may run, or zero. Resume is the same for the task that was asked for last.
	Asked, Resume uint32
	Steps         uint32 // counts the tasks asked for
	// Arrived counts the groups that have left their parts of a sum in the frame. The last one zeroes it.
	Arrived uint32
	// From holds the indices that a task starts at, and Next those that it paused at.
	From, Next [3]int64

	// Printed counts the words of Lines that were asked for. Spare counts
	// those at its end that the first line which did not fit left unused.
	Printed, Spare, LostLines uint32

	Site     uint32
	Operands [2]int64

	// LineRoom is at least LineWords. Code of format 1 ignores it, and uses that many.
	LineRoom uint32
	// Stop is zero, or the address of a uint32 that the host sets to cancel the launch.
	// Code that sees it fails at the site Stopped. Code before format 3 never looks.
	Stop uint64
	// Arena is the address of SerialArena bytes for the serial entry's scratch memory, if the plan
	// has an Arena. ThreadArena bytes follow for each thread of a task that has. Both are multiples of 8.
	Arena                    uint64
	SerialArena, ThreadArena int64
}

// The sizes of a launch's buffers.
const (
	LineWords = 1 << 21
	LogLength = 1 << 10
)

// Unpause lets a paused task go on.
func (l *GPULaunch) Unpause() { l.From, l.Turn, l.Asked = l.Next, TaskTurn, l.Resume }

// GPUPlan tells the driver how to run a kernel on a GPU. The entries are the serial one, unless Direct, and then the tasks.
type GPUPlan struct {
	FrameSize int64
	Prints    bool
	// Direct tells that there is one task, and that each of its threads runs the serial code for itself.
	Direct bool
	// Repeats tells that some task is in a loop.
	Repeats bool
	// Arena tells that serial code allocates.
	Arena bool
	Tasks []GPUTask // in the order of the source
}

// LogSize returns how many steps a launch's Log must have room for.
func (p *GPUPlan) LogSize() int {
	if p.Repeats {
		return LogLength
	}
	return min(len(p.Tasks), LogLength)
}

// EntryName returns the name of a task's entry point, or for -1 that of the serial one.
func EntryName(task int) string {
	if task < 0 {
		return "serial"
	}
	return "task" + strconv.Itoa(task)
}

// GPUTask is the body of one For.
type GPUTask struct {
	Threads     int // in a group
	MostGroups  int // that can have work
	ScratchSize int64
	// Final tells that nothing follows the task, so that it finishes the launch itself.
	Final bool
	// Arena tells that its iterations allocate.
	Arena bool
	// The outermost loop around the task holds those from LoopStart up to LoopEnd, which is zero if there is none.
	LoopStart, LoopEnd int
}

// MaxGroups is the most groups that every device can start at once.
const MaxGroups = 65535
