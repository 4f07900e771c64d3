package ir

import (
	"math/bits"
	"os"
	"strings"
	"testing"
)

func TestTheTableIsCompleteAndConsistent(t *testing.T) {
	named := map[string]bool{}
	for _, op := range Ops() {
		d := ops[op]
		all := append(slots{d.result}, d.operands...)
		var hasOwn, needsOwn, kindless bool
		for _, s := range all {
			hasOwn = hasOwn || s.has(own)
			needsOwn = needsOwn || s&(own|narrower|wider|resized|recast) != 0
			kindless = kindless || s != none && s&kindAny == 0
		}
		for problem, found := range map[string]bool{
			"has no row":                          d.name == "",
			"shares its name":                     named[d.name],
			"is legal at no stage":                !op.LegalAt(AnyStage),
			"has a slot that no type fills":       kindless,
			"refers to an own type that it lacks": needsOwn && !hasOwn,
			"can be shared, yet has an effect":    op.has(pure|steady) && (op.HasEffect() || op.Observes() || d.result == none),
			"commutes unlike operands":            op.has(commutes) && (len(d.operands) != 2 || d.operands[0] != d.operands[1]),
			"has no pointer to work on":           (op.Accesses() || op.OnField()) && d.operands[0]&kindAny != kindPtr,
			"is atomic, but no read and write":    op.IsAtomic() && (!op.Reads() || !op.Writes()),
			"deactivates, but changes nothing":    op.Deactivates() && !op.ChangesActivity(),
			"is on a field after they are gone":   op.OnField() && op.LegalAt(AnyStage&^withFields),
			"does nothing, and gives nothing":     d.result == none && !op.HasEffect() && !op.has(terminates|nests),
		} {
			if found {
				t.Errorf("operation %d, %q, %s", op, op, problem)
			}
		}
		named[d.name] = true
	}
	if len(stageNames) != bits.OnesCount16(uint16(AnyStage)) || len(flagNames) != bits.Len32(uint32(Sought)) {
		t.Error("a stage or a flag has no name")
	}
	for kind, s := range map[Type]slot{Bool: kindBool, I8: kindI8, I64: kindI64, F32: kindF32, Ptr: kindPtr} {
		if s != 1<<kind.Kind {
			t.Errorf("the slot of %v is not its bit", kind)
		}
	}
}

func TestTheDocsNameEveryOperationFlagAndStage(t *testing.T) {
	text, err := os.ReadFile("../../../docs/ir.md")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, op := range Ops() {
		names = append(names, "`"+op.String()+"`")
	}
	for _, name := range flagNames {
		names = append(names, "`!"+name+"`")
	}
	for _, name := range stageNames {
		names = append(names, "\n| "+name+" |")
	}
	for _, name := range names {
		if !strings.Contains(string(text), name) {
			t.Errorf("docs/ir.md lacks %q", name)
		}
	}
	_, example, _ := strings.Cut(string(text), "```llvm\n")
	example, _, _ = strings.Cut(example, "```")
	f, err := Parse(example)
	if err == nil {
		err = Verify(f, StageFields)
	}
	if err != nil {
		t.Errorf("the example: %v", err)
	}
}

func TestTheBuilderTakesResultTypesFromTheTable(t *testing.T) {
	b := NewLiteralBuilder()
	floats, masks, p, n := b.Zero(F32.Vector(8)), b.Zero(Bool.Vector(8)), b.Zero(Ptr), b.I64(1)
	for got, want := range map[*Value]Type{
		b.Op(FAdd, floats, floats):                 floats.Type,
		b.Op(FLt, floats, floats):                  masks.Type,
		b.Op(Select, b.Bool(true), floats, floats): floats.Type,
		b.Op(Extract, floats, n):                   F32,
		b.Op(Any, masks):                           Bool,
		b.Op(MaskBits, masks):                      I64,
		b.Op(PtrAdd, p, n):                         Ptr,
		b.Op(CAS, p, n, n, n):                      Bool,
		b.Op(CmpXchg, p, n, n, n):                  I64,
		b.Op(Thread):                               I32,
	} {
		if got.Type != want {
			t.Errorf("%s gives %v, want %v", got.Op(), got.Type, want)
		}
	}
}
