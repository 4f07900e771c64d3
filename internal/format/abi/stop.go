package abi

// Code that could run for long polls: every so often it reads the int64 at
// StopOffset from its frame, and faults at the site Stopped unless that is zero.
// Nothing else in the Align bytes there changes during a launch. They lie before the
// frame, so the driver need not know whether some code polls.
const (
	StopOffset = -Align
	Stopped    = -1
)

// ThreadsOffset is that of an int64 beside the stop word, which tells how many threads a task can have.
// Code may cut up its work by that, where no result depends on it.
const ThreadsOffset = StopOffset + 8

// EagerStoresOffset is that of a byte which is not zero if AVX2's masked store costs less than a branch that skips it.
// No result depends on it.
const EagerStoresOffset = StopOffset + 16
