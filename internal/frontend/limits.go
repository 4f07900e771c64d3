package frontend

// The limits that docs/language.md states.
const (
	maxInstructions = 200_000
	// maxSteps bounds the front end's own work: helpers that are empty, or fold away, emit nothing.
	maxSteps      = 10 * maxInstructions
	maxNesting    = 1000 // of calls, and of branches and loops
	maxLocalBytes = 16 << 20
	maxPrinted    = 1000 // values in one call of print
)

const shrinkAdvice = "every call is inlined, so turn repeated calls into a loop, or split the kernel"

// step counts a unit of work.
func (l *lowerer) step() {
	l.steps++
	switch {
	case l.b.Emitted() > maxInstructions:
		l.at = l.in.Func.Pos()
		l.refuse(shrinkAdvice, "the kernel is too large: over %d instructions after inlining", maxInstructions)
	case l.steps > maxSteps:
		l.at = l.in.Func.Pos()
		l.refuse(shrinkAdvice, "the kernel is too large: over %d expressions and calls after inlining", maxSteps)
	}
}

// region identifies a stretch of code that, once entered, is lowered in the order in which it runs.
type region struct{ id, depth int }

// nested lowers code that may run any number of times.
func (l *lowerer) nested(lower func()) {
	outer := l.region
	if outer.depth == maxNesting {
		l.refuse("flatten them, or split the kernel", "branches and loops nest more than %d deep after inlining", maxNesting)
	}
	l.regions++
	l.region = region{l.regions, outer.depth + 1}
	lower()
	l.region = outer
}

// reserve counts local memory.
func (l *lowerer) reserve(bytes int64) {
	if l.localBytes += bytes; l.localBytes > maxLocalBytes {
		l.refuse("pass large arrays to the kernel as slices, and to helpers by pointer",
			"the kernel needs more than %d MiB of local memory, counting copies", maxLocalBytes>>20)
	}
}
