package ir

// definition is all that is known of an operation, short of what it computes.
type definition struct {
	name     string
	operands slots
	result   slot
	imm      immediate
	traits   traits
	stages   Stage // at which it is legal
}

// Traits and stages that many rows share.
const (
	intOp   = pure | integer
	floatOp = pure | floating
	convert = pure | conversion
	atomic  = reads | writes | indivisible

	always    = AnyStage
	beforeGPU = AnyStage &^ StageGPU
	withArena = withFor | StageTasks | StageVectors
)

// ops defines the operations. The builder, the text form, the verifier and the passes all read it.
var ops = [numOps]definition{
	Invalid: {name: "invalid"},

	Add:           {"add", slots{ints, ints}, ints, noImm, intOp | commutes, always},
	Sub:           {"sub", slots{ints, ints}, ints, noImm, intOp, always},
	Mul:           {"mul", slots{ints, ints}, ints, noImm, intOp | commutes, always},
	SDiv:          {"sdiv", slots{ints, ints}, ints, noImm, intOp | division, always},
	UDiv:          {"udiv", slots{ints, ints}, ints, noImm, intOp | division, always},
	SRem:          {"srem", slots{ints, ints}, ints, noImm, intOp | division, always},
	URem:          {"urem", slots{ints, ints}, ints, noImm, intOp | division, always},
	And:           {"and", slots{bitwise, bitwise}, bitwise, noImm, intOp | logic | commutes, always},
	Or:            {"or", slots{bitwise, bitwise}, bitwise, noImm, intOp | logic | commutes, always},
	Xor:           {"xor", slots{bitwise, bitwise}, bitwise, noImm, intOp | logic | commutes, always},
	Shl:           {"shl", slots{ints, ints}, ints, noImm, intOp | shift, always},
	LShr:          {"lshr", slots{ints, ints}, ints, noImm, intOp | shift, always},
	AShr:          {"ashr", slots{ints, ints}, ints, noImm, intOp | shift, always},
	SMin:          {"smin", slots{ints, ints}, ints, noImm, intOp | extreme | commutes, always},
	SMax:          {"smax", slots{ints, ints}, ints, noImm, intOp | extreme | commutes, always},
	UMin:          {"umin", slots{ints, ints}, ints, noImm, intOp | extreme | commutes, always},
	UMax:          {"umax", slots{ints, ints}, ints, noImm, intOp | extreme | commutes, always},
	PopCount:      {"popcount", slots{ints}, ints, noImm, intOp, always},
	LeadingZeros:  {"clz", slots{ints}, ints, noImm, intOp, always},
	TrailingZeros: {"ctz", slots{ints}, ints, noImm, intOp, always},

	FAdd:      {"fadd", slots{floats, floats}, floats, noImm, floatOp | commutes, always},
	FSub:      {"fsub", slots{floats, floats}, floats, noImm, floatOp, always},
	FMul:      {"fmul", slots{floats, floats}, floats, noImm, floatOp | commutes, always},
	FDiv:      {"fdiv", slots{floats, floats}, floats, noImm, floatOp, always},
	FMin:      {"fmin", slots{floats, floats}, floats, noImm, floatOp | commutes, always},
	FMax:      {"fmax", slots{floats, floats}, floats, noImm, floatOp | commutes, always},
	FNeg:      {"fneg", slots{floats}, floats, noImm, floatOp, always},
	FAbs:      {"fabs", slots{floats}, floats, noImm, floatOp, always},
	Sqrt:      {"sqrt", slots{floats}, floats, noImm, floatOp, always},
	Floor:     {"floor", slots{floats}, floats, noImm, floatOp | rounding, always},
	Ceil:      {"ceil", slots{floats}, floats, noImm, floatOp | rounding, always},
	FTrunc:    {"ftrunc", slots{floats}, floats, noImm, floatOp | rounding, always},
	RoundEven: {"roundeven", slots{floats}, floats, noImm, floatOp | rounding, always},
	FMA:       {"fma", slots{floats, floats, floats}, floats, noImm, floatOp, always},

	Eq:     {"eq", slots{bitwise | kindPtr, bitwise | kindPtr}, mask, noImm, pure | commutes, always},
	SLt:    {"slt", slots{ints, ints}, mask, noImm, pure, always},
	ULt:    {"ult", slots{ints, ints}, mask, noImm, pure, always},
	FEq:    {"feq", slots{floats, floats}, mask, noImm, pure | commutes, always},
	FLt:    {"flt", slots{floats, floats}, mask, noImm, pure, always},
	FLe:    {"fle", slots{floats, floats}, mask, noImm, pure, always},
	Not:    {"not", slots{bools}, bools, noImm, pure, always},
	Select: {"select", slots{mask | orScalar, anything, anything}, anything, noImm, pure, always},

	Trunc:   {"trunc", slots{ints}, toInt | narrower, noImm, convert | resize, always},
	ZExt:    {"zext", slots{bitwise}, toInt | wider, noImm, convert | resize, always},
	SExt:    {"sext", slots{ints}, toInt | wider, noImm, convert | resize, always},
	SToF:    {"stof", slots{ints}, toFloat, noImm, convert, always},
	UToF:    {"utof", slots{ints}, toFloat, noImm, convert, always},
	FToS:    {"ftos", slots{floats}, toInt, noImm, convert, always},
	FToU:    {"ftou", slots{floats}, toInt, noImm, convert, always},
	FConv:   {"fconv", slots{floats}, toFloat | resized, noImm, convert, always},
	Bitcast: {"bitcast", slots{anything &^ kindBool}, toInt | toFloat | kindPtr | recast, noImm, convert, always},

	Args:   {"args", nil, ptr, immBytes, pure | root, beforeGPU},
	Global: {"global", slots{i64 | constant}, ptr, immBytes, pure | root, beforeGPU},
	Local:  {"local", nil, ptr, immBytes, root, always &^ StageCPU},
	Alloc:  {"alloc", slots{i64 | constant, i64}, ptr, immSite, root | acts, withArena},
	PtrAdd: {"ptradd", slots{kindPtr | own, kindI64 | ownLanes}, kindPtr | own, noImm, pure, always},

	Mark:    {"mark", slots{i64 | constant}, i64, noImm, calls, withArena &^ withFields},
	Release: {"release", slots{i64 | constant, i64}, none, noImm, calls, withArena &^ withFields},

	Load:   {"load", slots{ptr, i64}, anything, immBytes, reads, always},
	Store:  {"store", slots{ptr, i64, anything}, none, noImm, writes, always},
	Atomic: {"atomic", slots{ptr, i64, word}, word, immCombine, atomic | orders, always},
	Reduce: {"reduce", slots{ptr, i64, word}, none, immCombine, atomic, always},
	CAS:    {"cas", slots{ptr, i64, intWord, intWord}, boolean, noImm, atomic | orders, beforeGPU},

	Check: {"check", slots{boolean, i64 | optional, i64 | optional}, none, immSite, acts, beforeGPU},
	Print: {"print", slots{i64 | repeated}, none, immSite, acts, withFor | StageGrid | StageEntries},
	Rare:  {"rare", nil, none, immRarity, acts, beforeGPU},

	Field:  {"field", slots{ptr}, ptr, immNumber, onField | pure, withFields},
	Live:   {"live", slots{ptr}, boolean, noImm, onField | steady, withFields},
	Extent: {"extent", slots{ptr}, i64, immAxis, onField | steady, withFields},
	Origin: {"origin", slots{ptr}, i64, immAxis, onField | steady, withFields},
	Over:   {"over", slots{ptr}, none, immSite, onField | readsActivity | acts, withFields},
	Blame:  {"blame", slots{ptr}, none, immSite, onField | acts, withFields},
	Cell:   {"cell", slots{ptr, i64, axes}, ptr, immBytes, onField | steady, withFields},

	Trait:         {"trait", slots{ptr}, i64, immNumber, onNode | steady, withFields},
	IsActive:      {"isactive", slots{ptr, axes}, boolean, noImm, onNode | readsActivity, withFields},
	Activate:      {"activate", slots{ptr, axes}, none, noImm, onNode | reshapes, withFields},
	Deactivate:    {"deactivate", slots{ptr, axes}, none, noImm, onNode | reshapes | deactivates, withFields},
	DeactivateAll: {"deactivateall", slots{ptr}, none, noImm, onNode | reshapes | deactivates, withFields},
	ListLen:       {"listlen", slots{ptr, axes}, i64, noImm, onNode | readsActivity, withFields},
	Append:        {"append", slots{ptr, axes}, i64, immSite, onNode | reshapes, withFields},

	Detach:  {"detach", slots{floats}, floats, noImm, pure | mark, StageFrontEnd},
	Chain:   {"chain", slots{floats, floats, floats}, floats, noImm, pure | mark, StageFrontEnd},
	Require: {"require", slots{floats, boolean}, floats, immSite, pure | mark, StageFrontEnd},

	Block: {"block", nil, several, noImm, nests, always},
	If:    {"if", slots{boolean}, several, noImm, forks, always},
	Loop:  {"loop", slots{several | carried}, several, noImm, nests, always},
	For:   {"for", slots{i64 | carried, nextAxis, nextAxis, nextAxis}, none, noImm, nests | sealed, withFor},

	Function: {"func", nil, several, immNumber, nests | sealed, withFor | cpuStages},
	Call:     {"call", slots{i64 | constant, several}, several, immSite, calls | orders | acts, withFor | cpuStages},

	Break:       {"break", slots{several}, none, noImm, terminates, always},
	Continue:    {"continue", slots{several}, none, noImm, terminates, always},
	Return:      {"return", nil, none, noImm, terminates | acts, always},
	Unreachable: {"unreachable", nil, none, noImm, terminates | acts, always},

	Frame:      {"frame", nil, ptr, noImm, pure | root, always &^ withFields},
	Worker:     {"worker", nil, ptr, noImm, pure | root, always &^ withFields &^ StageGPU},
	Task:       {"task", slots{i64, i64 | optional, i64 | optional}, none, immNumber, nests | sealed | acts, cpuStages | StageGrid},
	Span:       {"span", slots{i64 | carried, i64}, none, immLanes, nests | sealed, StageMemory | StageTasks},
	Piece:      {"piece", nil, i32 | optional, noImm, nests | sealed, StageCPU},
	Accumulate: {"accumulate", slots{ptr | variable, anything | scalar}, none, immCombine, accumulates, StageTasks},
	Scan:       {"scan", slots{ptr | variable, anything | scalar}, anything, immCombine, accumulates, StageTasks},
	Contest:    {"contest", slots{ptr | variable, anything | scalar, ptr | variable, i64}, none, immCombine, accumulates, StageTasks},
	Elect:      {"elect", slots{ints | scalar}, ints, noImm, pure, StageTasks},
	Update:     {"update", slots{ptr, i64, word}, none, immCombine, reads | writes, StageTasks | StageVectors},
	Prefetch:   {"prefetch", slots{ptr}, none, noImm, acts, StageMemory | cpuStages},

	Splat:       {"splat", slots{lane}, lanes, noImm, pure, withVectors},
	Iota:        {"iota", nil, ints | vector, noImm, pure, withVectors},
	Extract:     {"extract", slots{lanes, i64}, lane, noImm, pure, withVectors},
	Shuffle:     {"shuffle", slots{lanes, lanes | optional}, kindAny | ownKind | vector, noImm, pure, withVectors},
	Permute:     {"permute", slots{kindI32 | own | vector, lanes}, lanes, noImm, pure, withVectors},
	Recast:      {"recast", slots{ints | vector}, kindInt | vector, noImm, pure, withVectors},
	Any:         {"any", slots{bools}, boolean, noImm, pure, cpuStages},
	MaskBits:    {"maskbits", slots{bools | vector}, i64, noImm, pure, withVectors},
	DotPairs:    {"dotpairs", slots{kindI32 | own, kindI32 | own}, ints, noImm, pure | commutes, StageMemory | cpuStages},
	DotQuads:    {"dotquads", slots{kindI32 | own, kindI32 | own, kindI32 | own}, ints, noImm, pure, StageMemory | cpuStages},
	Dot:         {"dot", slots{kindI16 | own | vector, lanes}, kindI32 | vector, noImm, pure, withVectors},
	SAD:         {"sad", slots{kindI8 | own | vector, lanes}, kindI64 | vector, noImm, pure, withVectors},
	Rsqrt:       {"rsqrt", slots{kindF32 | own | vector}, floats, noImm, pure, StageLegal | StageCPU},
	MaskedLoad:  {"maskedload", slots{ptr, i64, mask}, lanes, noImm, reads, withVectors},
	MaskedStore: {"maskedstore", slots{ptr, i64, lanes, mask}, none, noImm, writes, withVectors},
	Gather:      {"gather", slots{bases, indices, mask}, lanes, immScale, reads | indexed, withVectors},
	Scatter:     {"scatter", slots{bases, indices, lanes, mask}, none, immScale, writes | indexed, withVectors},

	Thread:     {"thread", nil, i32, noImm, onGroup | pure, StageMemory | gpuStages},
	Group:      {"group", nil, i32, noImm, onGroup | pure, gpuStages},
	Groups:     {"groups", nil, i32, noImm, onGroup | pure, gpuStages},
	ShuffleXor: {"shufflexor", slots{i32}, i32, immLanes, onGroup, gpuStages},
	Barrier:    {"barrier", nil, none, noImm, onGroup | acts, StageMemory | gpuStages},
	GroupLoad:  {"groupload", slots{i32}, i32, noImm, onGroup, StageMemory | gpuStages},
	GroupStore: {"groupstore", slots{i32, i32}, none, immNumber, onGroup | acts, StageMemory | gpuStages},
	CmpXchg:    {"cmpxchg", slots{ptr, i64, intWord, intWord}, intWord, noImm, atomic, StageGPU},
}
