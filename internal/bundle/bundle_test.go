package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/abi"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/target"
)

func sampleCode(level target.Level) Code {
	return Code{Target: level, Formats: Formats("", nil, level), Entry: &cache.Entry{
		Description: cache.Description{Key: cache.KeyOf(string(level)), Kernel: "p.f", Target: string(level), LLVM: "15"},
		Plan:        abi.Plan{FrameSize: 64}, Object: []byte("code for " + level),
	}}
}

func sample() *Variant {
	return &Variant{
		Name: Name{Kernel: "p.f", Types: "int", Const: "\x03", Debug: true}, Label: "p.f[int] n=3", Strict: true,
		Assumes: embedded.Assumptions{
			Packages: []string{"q"}, Members: []string{"X"}, Digest: [32]byte{1},
			Consts: []metadata.Var{{Pkg: "r", Name: "C"}}, Types: []metadata.Var{{Pkg: "r", Name: "T"}}, Vars: []metadata.Var{{Pkg: "p", Name: "v"}},
		},
		Metadata: []byte("outline"), Codes: []Code{sampleCode(target.V1), sampleCode(target.V3)},
	}
}

// readAll returns what Encode was given, or the first error.
func readAll(file []byte) ([]*Variant, error) {
	b, err := Open(file)
	if err != nil {
		return nil, err
	}
	variants, err := b.Variants(func(*Name) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, v := range variants {
		for i := range v.Codes {
			c := &v.Codes[i]
			if c.Entry, err = b.Entry(v, c); err != nil {
				return nil, err
			}
			c.key, c.span = cache.Key{}, span{}
		}
	}
	return variants, nil
}

func TestRoundTrip(t *testing.T) {
	want := []*Variant{sample()}
	if got, err := readAll(Encode("p", want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAllDamageIsSeen(t *testing.T) {
	file := Encode("p", []*Variant{sample()})
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 0x10
		for what, data := range map[string][]byte{"flipped": flipped, "cut": file[:i]} {
			if _, err := readAll(data); err == nil || !strings.Contains(err.Error(), "damaged") {
				t.Fatalf("%s at %d: got %v", what, i, err)
			}
		}
	}
	if _, err := readAll(bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n"))); err == nil {
		t.Error("it survived being taken for text")
	}
}

// reseal makes the checksum of a file's index right again.
func reseal(file []byte) {
	if len(file) >= headerSize {
		if end := int64(headerSize) + int64(binary.LittleEndian.Uint32(file[headerSize-4:])); end <= int64(len(file)) {
			sum := sha256.Sum256(file[:end])
			copy(file[end:], sum[:])
		}
	}
}

func TestOtherVersionsAreRefused(t *testing.T) {
	file := Encode("p", []*Variant{sample()})
	file[len(magic)]++
	reseal(file)
	if _, err := readAll(file); err == nil || !strings.Contains(err.Error(), "upgrade kiln") {
		t.Errorf("a later ABI: got %v", err)
	}
	v := sample()
	v.Codes = []Code{sampleCode("cuda")}
	v.Codes[0].Formats = "GPU format 1000"
	if _, err := readAll(Encode("p", []*Variant{v})); err == nil || !strings.Contains(err.Error(), "its code is for GPU format 1000") {
		t.Errorf("a later format: got %v", err)
	}
}

func TestOnlyMiscompiledCodeIsRetired(t *testing.T) {
	before := Encode("p", []*Variant{sample()})
	known := miscompilations
	defer func() { miscompilations = known }()
	miscompilations = append(slices.Clip(known), miscompilation{what: "gathers", affects: func(_ *Variant, c *Code, e *cache.Entry) bool {
		return c.Target == target.V3 && e.LLVM == "15"
	}})

	b, err := Open(before)
	if err != nil {
		t.Fatal(err)
	}
	variants, _ := b.Variants(func(*Name) bool { return true })
	v := variants[0]
	if _, err := b.Entry(v, &v.Codes[0]); err != nil {
		t.Errorf("unaffected code: %v", err)
	}
	if _, err := b.Entry(v, &v.Codes[1]); err == nil || !strings.Contains(err.Error(), "retired, since the kiln that made it miscompiled gathers") {
		t.Errorf("affected code: got %v", err)
	}
	if _, err := readAll(Encode("p", []*Variant{sample()})); err != nil {
		t.Errorf("code from the cured compiler: %v", err)
	}
}

func TestBestCodeComesFirst(t *testing.T) {
	const gpu = "vulkan+i8+i16+f64+atomic64+addf32+subgroup32"
	v := new(Variant)
	for _, level := range []target.Level{target.V1, "vulkan", target.V3, target.ARM64, gpu, "cuda"} {
		v.Codes = append(v.Codes, Code{Target: level})
	}
	for device, want := range map[target.Level][]target.Level{
		target.V1: {target.V1}, target.V2: {target.V1}, target.V3: {target.V3, target.V1}, target.V4: {target.V3, target.V1}, target.ARM64: {target.ARM64},
		target.V4ICL: {target.V3, target.V1},
		gpu:          {gpu, "vulkan"}, "vulkan+f64+subgroup32": {"vulkan"}, "": nil,
	} {
		chosen := device.Target()
		if g, ok := (target.GPU{API: "vulkan", Portable: true}).At(device); ok {
			chosen = g.Target()
		}
		var got []target.Level
		for _, c := range v.CodesFor(chosen) {
			got = append(got, c.Target)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", device, got, want)
		}
	}
}

func TestParseRecords(t *testing.T) {
	want := Record{Package: "p", Kernel: "f", Const: []string{"1 2"}, Origin: "run:3"}
	text := "\ufeff# a comment\r\n\r\n" + strings.ReplaceAll(want.Line(), "\n", " \r\n")
	for _, end := range []string{"\r\n", "\n", "\r"} {
		if got, err := ParseRecords("run", []byte(strings.ReplaceAll(text, "\r\n", end))); err != nil || !reflect.DeepEqual(got, []Record{want}) {
			t.Errorf("with %q: got %+v, %v", end, got, err)
		}
	}
	for _, line := range []string{"<<<<<<< HEAD", `{"package":"p"}`, `{"package":"p","kernel":"f","cnst":[]}`, `{"package":"p","kernel":"f"}{}`, `{"package":"p","ker`} {
		if _, err := ParseRecords("run", []byte("\n"+line)); err == nil || !strings.HasPrefix(err.Error(), "run:2: ") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(Encode("p", []*Variant{sample()}))
	f.Fuzz(func(t *testing.T, file []byte) {
		file = slices.Clone(file)
		reseal(file)
		if variants, err := readAll(file); err == nil {
			if again, err := readAll(Encode("p", variants)); err != nil || !reflect.DeepEqual(again, variants) {
				t.Errorf("what was read does not survive writing: %v", err)
			}
		}
	})
}
