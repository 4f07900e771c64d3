package cache

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func sampleEntry() *Entry {
	e := numbered(1, 20)
	e.Why, e.IR, e.Bitcode = []string{"a reason"}, "text", []byte("bits")
	return e
}

// tryDecode reads data as a whole file, and again as a body in a good
// envelope, since the checksum would keep all but the seeds from the parser.
func tryDecode(t *testing.T, data []byte) (accepted bool) {
	key := sampleEntry().Key
	for _, kind := range []Kind{KindEntry, KindLast} {
		for _, file := range [][]byte{data, seal(header{kind: kind, format: Format, key: key}, data)} {
			_, _ = decodeLast(file, key)
			e, err := DecodeEntry(file, key)
			if err != nil {
				continue
			}
			accepted = true
			if again, err := DecodeEntry(e.Encode(), key); err != nil || !reflect.DeepEqual(again, e) {
				t.Fatalf("read %+v, which encodes to %+v, %v", e, again, err)
			}
		}
	}
	return accepted
}

func sampleBody(t testing.TB) []byte {
	e := sampleEntry()
	_, body, err := unseal(e.Encode(), KindEntry, e.Key)
	must(t, err)
	return body
}

func FuzzDecodeEntry(f *testing.F) {
	f.Add(sampleEntry().Encode())
	f.Add(sampleBody(f))
	f.Fuzz(func(t *testing.T, data []byte) { tryDecode(t, data) })
}

func TestEveryChangedOrMissingByteIsNoticed(t *testing.T) {
	e := sampleEntry()
	good := e.Encode()
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		for _, data := range [][]byte{flipped, good[:i]} {
			if _, err := DecodeEntry(data, e.Key); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestMutatedBodies(t *testing.T) {
	good := sampleBody(t)
	random := rand.New(rand.NewPCG(3, 4))
	const runs = 10000
	accepted := 0
	for range runs {
		data := slices.Clone(good)
		for range 1 + random.IntN(3) {
			if at, b := random.IntN(len(data)), byte(random.Uint32()); random.IntN(4) == 0 {
				data = slices.Insert(data, at, slices.Repeat([]byte{b}, random.IntN(12))...)
			} else {
				data[at] = b
			}
		}
		if tryDecode(t, data) {
			accepted++
		}
	}
	if accepted < runs/20 || accepted > runs-runs/20 {
		t.Errorf("%d of %d were accepted, so one side is hardly tested", accepted, runs)
	}
}
