package frontend

// The limits that docs/language.md states.
const (
	maxInstructions = 200_000
	// maxSteps bounds the front end's own work: helpers that are empty, or fold away, emit nothing.
	maxSteps      = 10 * maxInstructions
	maxNesting    = 1000 // of calls, and of branches and loops
	maxLevels     = 100  // of one function inside itself, each with other functions to call
	maxLocalBytes = 16 << 20
	maxPrinted    = 1000 // values in one call of print
)

// The lower limits of an untrusted kernel, which docs/source.md states.
const (
	maxTextInstructions = 25_000
	maxTextNesting      = 64   // of calls, and of branches and loops
	maxTextFunctions    = 1000 // each instance of a generic one has types of its own
	maxTextLocalBytes   = 1 << 20
	maxTextSiteBytes    = 1000 // of a fault's message and file name, which each inlined copy has
)

// limit chooses the limit that applies.
func (l *lowerer) limit(usual, untrusted int) int {
	if l.in.Options.Untrusted {
		return untrusted
	}
	return usual
}

// chargeText counts the work of inlining a call in an untrusted kernel, which may be long and yet have no expressions.
func (l *lowerer) chargeText(f *frame) {
	if !l.in.Options.Untrusted || f.library {
		return
	}
	if len(l.surveys) > maxTextFunctions {
		l.refuse(shrinkAdvice, "the kernel is too large: over %d functions, counting each instance of a generic one", maxTextFunctions)
	}
	l.steps += int(f.body.End()-f.body.Pos())/16 + f.ownSignature().Results().Len()
}

const shrinkAdvice = "turn repeated calls into a loop, or split the kernel"

// step counts a unit of work.
func (l *lowerer) step() {
	l.steps++
	switch instructions, steps := l.limit(maxInstructions, maxTextInstructions), l.limit(maxSteps, 10*maxTextInstructions); {
	case l.types.offsets: // the kernel has passed already
	case l.b.Emitted() > instructions:
		l.refuseSize("over %d instructions after inlining", instructions)
	case l.steps > steps:
		l.refuseSize("over %d expressions and calls after inlining", steps)
	}
}

func (l *lowerer) refuseSize(excess string, limit int) {
	l.at, l.frame, l.tooLarge = l.in.Func.Pos(), nil, true
	l.abandon(shrinkAdvice, "the kernel is too large: "+excess, limit)
}

// region identifies a stretch of code that, once entered, is lowered in the order in which it runs.
type region struct{ id, depth int }

// nowhere is the region of no code.
var nowhere = region{id: -1}

// nested lowers code that may run any number of times.
func (l *lowerer) nested(lower func()) {
	outer := l.region
	if outer.depth == l.limit(maxNesting, maxTextNesting) {
		l.abandon("flatten them, or split the kernel", "branches and loops nest more than %d deep after inlining", outer.depth)
	}
	l.regions++
	l.region = region{l.regions, outer.depth + 1}
	lower()
	l.region = outer
}

// reserve counts local memory.
func (l *lowerer) reserve(bytes int64) {
	most := int64(l.limit(maxLocalBytes, maxTextLocalBytes))
	if l.localBytes += bytes; l.localBytes > most {
		l.abandon("pass large arrays to the kernel as slices, and to helpers by pointer",
			"the kernel needs more than %d MiB of local memory, counting copies", most>>20)
	}
}
