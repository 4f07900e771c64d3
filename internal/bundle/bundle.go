// Package bundle reads and writes the files of machine code that kiln build makes and generated code embeds.
//
// A file is a header, an index, a SHA-256 of both, and then the parts that the
// index leads to: variants, sketches, and cache entries without times. Each part
// has a checksum of its own, so that a launch reads only what it needs.
package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/kiln/kiln/internal/cache"
	"github.com/kiln/kiln/internal/embedded"
	"github.com/kiln/kiln/internal/format/metadata"
	"github.com/kiln/kiln/internal/format/wire"
	"github.com/kiln/kiln/internal/target"
)

// FileName is the name of a package's bundle, in its directory.
const FileName = "kiln.bundle"

// The header never changes: the magic, and then the ABI and the size of the index as 32-bit numbers.
const (
	magic      = "kiln\x00\r\nB"
	headerSize = len(magic) + 8
)

// Bundle is an opened file. It is safe for concurrent use.
type Bundle struct {
	ABI int
	// Package is the import path that its package had when it was built.
	Package string
	// OS is the system that can run its code for processors.
	OS target.OS

	// knownFaults is how many miscompilations the compiler that made it had been cured of.
	knownFaults int64
	index       []indexed
	parts       []byte
}

// Name tells a kernel's variants apart, but for layouts.
type Name struct {
	Kernel string // with its package's import path
	Types  string // as embedded.TypeKey gives it
	Const  string // the memory of the const= parameters
	Mode   string // empty for the kernel itself
	Debug  bool
}

type indexed struct {
	Name
	span
	sum []byte
}

// span is a range of Bundle.parts.
type span struct{ start, size int64 }

// Variant is a kernel's metadata, with the code that was compiled with it.
type Variant struct {
	Name
	// Label is how a listing shows Name.
	Label string
	// Strict is set for a kernel with neither fastmath nor unchecked, to which Debug makes no difference.
	Strict  bool
	Assumes embedded.Assumptions
	// Metadata is a metadata.Kernel, encoded. It must never serve other code than this.
	Metadata []byte
	Codes    []Code
	// Sketch is an encoded sketch.Kernel, or nil. It is for Encode. After Open, Bundle.Sketch reads it.
	Sketch []byte
	// OS is that of its Bundle.
	OS target.OS

	sketchAt  span
	sketchSum []byte
}

// Code is a variant's machine code for one target and one list of layouts.
type Code struct {
	Target target.Level
	// Layouts has the description of each class of fields, or nothing if all are dense.
	Layouts []string
	// Label is how a listing shows Layouts.
	Label string
	// Formats names the versions of all that it assumes beyond the launch ABI.
	Formats string
	// Entry is for Encode. After Open, Bundle.Entry reads it.
	Entry *cache.Entry

	key cache.Key
	span
}

// Encode returns the file of a package's bundle. It depends on nothing but its arguments.
func Encode(importPath string, variants []*Variant) []byte {
	var parts []byte
	places := map[string]span{}
	add := func(part []byte) span {
		if _, shared := places[string(part)]; !shared {
			places[string(part)] = span{int64(len(parts)), int64(len(part))}
			parts = append(parts, part...)
		}
		return places[string(part)]
	}
	var index wire.Writer
	index.Text(importPath)
	index.Int(int64(len(miscompilations)))
	wire.WriteList(&index, variants, func(v *Variant) {
		var w wire.Writer
		w.Text(v.Label)
		w.Bool(v.Strict)
		writeAssumptions(&w, &v.Assumes)
		w.Bytes(v.Metadata)
		wire.WriteList(&w, v.Codes, func(c Code) {
			w.Text(string(c.Target))
			wire.WriteList(&w, c.Layouts, w.Text)
			w.Text(c.Label)
			w.Text(c.Formats)
			w.Bytes(c.Entry.Key[:])
			add(c.Entry.Encode()).write(&w)
		})
		if v.Sketch != nil {
			sum := sha256.Sum256(v.Sketch)
			add(v.Sketch).write(&w)
			w.Bytes(sum[:])
		}
		for _, text := range []string{v.Kernel, v.Types, v.Const, v.Mode} {
			index.Text(text)
		}
		index.Bool(v.Debug)
		add(w.Data).write(&index)
		sum := sha256.Sum256(w.Data)
		index.Bytes(sum[:])
	})
	file := binary.LittleEndian.AppendUint32([]byte(magic), ABI)
	file = append(binary.LittleEndian.AppendUint32(file, uint32(len(index.Data))), index.Data...)
	sum := sha256.Sum256(file)
	return append(append(file, sum[:]...), parts...)
}

// Open checks and reads a file's index. The result shares data's memory, and never writes to it.
func Open(data []byte) (*Bundle, error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, damaged(errors.New("it does not start as a bundle does"))
	}
	version, size := binary.LittleEndian.Uint32(data[len(magic):]), binary.LittleEndian.Uint32(data[len(magic)+4:])
	if int64(size) > int64(len(data)-headerSize-sha256.Size) {
		return nil, damaged(errCutOff)
	}
	end := headerSize + int(size)
	if err := checkSum(data[:end], data[end:end+sha256.Size]); err != nil {
		return nil, err
	}
	if version < 1 || version > ABI {
		return nil, fmt.Errorf("it needs launch ABI %d, and this kiln has %d; upgrade kiln", version, ABI)
	}
	r := wire.NewReader(data[headerSize:end])
	b := &Bundle{ABI: int(version), Package: r.Text(), knownFaults: r.Int(), parts: data[end+sha256.Size:]}
	if b.ABI == 1 { // its code uses the red zone, and x18
		b.OS = target.Linux
	}
	b.index = wire.ReadList(r, func() indexed {
		return indexed{Name{r.Text(), r.Text(), r.Text(), r.Text(), r.Bool()}, readSpan(r), r.Bytes()}
	})
	if err := r.Finish(); err != nil {
		return nil, damaged(err)
	}
	return b, nil
}

var errCutOff = errors.New("it is cut off")

func damaged(cause error) error { return fmt.Errorf("it is damaged: %w", cause) }

func checkSum(data, want []byte) error {
	if sum := sha256.Sum256(data); !bytes.Equal(sum[:], want) {
		return damaged(errors.New("a checksum is wrong"))
	}
	return nil
}

// Variants returns those whose names are wanted, but for damaged ones, which the error tells of.
func (b *Bundle) Variants(wanted func(*Name) bool) (variants []*Variant, err error) {
	for i := range b.index {
		if at := &b.index[i]; wanted(&at.Name) {
			if v, readErr := b.variant(at); readErr == nil {
				variants = append(variants, v)
			} else {
				err = readErr
			}
		}
	}
	return variants, err
}

func (b *Bundle) variant(at *indexed) (*Variant, error) {
	data, err := b.checkedPart(at.span, at.sum)
	if err != nil {
		return nil, err
	}
	r := wire.NewReader(data)
	v := &Variant{Name: at.Name, Label: r.Text(), Strict: r.Bool(), Assumes: readAssumptions(r), Metadata: r.Bytes()}
	v.OS = b.OS
	v.Codes = wire.ReadList(r, func() Code {
		return Code{
			Target: target.Level(r.Text()), Layouts: wire.ReadList(r, r.Text), Label: r.Text(), Formats: r.Text(),
			key: readDigest(r), span: readSpan(r),
		}
	})
	if r.More() {
		v.sketchAt, v.sketchSum = readSpan(r), r.Bytes()
	}
	if err := r.Finish(); err != nil {
		return nil, damaged(err)
	}
	return v, nil
}

// Sketch returns a variant's, or nil if it has none.
func (b *Bundle) Sketch(v *Variant) ([]byte, error) {
	if v.sketchSum == nil {
		return nil, nil
	}
	return b.checkedPart(v.sketchAt, v.sketchSum)
}

// Entry returns a variant's code, or why this release of kiln must not run it.
func (b *Bundle) Entry(v *Variant, c *Code) (*cache.Entry, error) {
	data, err := b.part(c.span)
	if err != nil {
		return nil, err
	}
	entry, err := cache.DecodeEntry(data, c.key)
	if err != nil {
		return nil, damaged(err)
	}
	if formats := Formats(v.Mode, c.Layouts, c.Target); !serves(formats, c.Formats) {
		return nil, fmt.Errorf("its code is for %s, and this kiln has %s", c.Formats, formats)
	}
	if err := retirement(b.knownFaults, v, c, entry); err != nil {
		return nil, err
	}
	return entry, nil
}

func (b *Bundle) part(s span) ([]byte, error) {
	if total := int64(len(b.parts)); s.start < 0 || s.size < 0 || s.start > total || s.size > total-s.start {
		return nil, damaged(errCutOff)
	}
	return b.parts[s.start : s.start+s.size : s.start+s.size], nil
}

func (b *Bundle) checkedPart(s span, sum []byte) ([]byte, error) {
	data, err := b.part(s)
	if err == nil {
		err = checkSum(data, sum)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (s span) write(w *wire.Writer) {
	w.Int(s.start)
	w.Int(s.size)
}

func readSpan(r *wire.Reader) span { return span{r.Int(), r.Int()} }

func readDigest(r *wire.Reader) (digest [sha256.Size]byte) {
	copy(digest[:], r.Bytes())
	return digest
}

func writeAssumptions(w *wire.Writer, a *embedded.Assumptions) {
	wire.WriteList(w, a.Packages, w.Text)
	wire.WriteList(w, a.Members, w.Text)
	for _, names := range [][]metadata.Var{a.Consts, a.Types, a.Vars} {
		wire.WriteList(w, names, func(v metadata.Var) {
			w.Text(v.Pkg)
			w.Text(v.Name)
		})
	}
	w.Bytes(a.Digest[:])
}

func readAssumptions(r *wire.Reader) embedded.Assumptions {
	name := func() metadata.Var { return metadata.Var{Pkg: r.Text(), Name: r.Text()} }
	return embedded.Assumptions{
		Packages: wire.ReadList(r, r.Text), Members: wire.ReadList(r, r.Text),
		Consts: wire.ReadList(r, name), Types: wire.ReadList(r, name), Vars: wire.ReadList(r, name),
		Digest: readDigest(r),
	}
}

// Targets returns those of a file's first variant, which all of them share. A file that is no bundle has none.
func Targets(file []byte) (targets []target.Level) {
	b, err := Open(file)
	if err != nil {
		return nil
	}
	if variants, _ := b.Variants(func(*Name) bool { return true }); variants != nil {
		for _, code := range variants[0].Codes {
			targets = append(targets, code.Target)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(targets)))
}
