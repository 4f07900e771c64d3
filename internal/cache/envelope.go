package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"
)

// Format is the version of the files' bodies. The envelope around a body never
// changes, so that any kiln can list, check and clean any other's files.
const Format = 1

// The envelope: a header with fields at these offsets, the body, and a SHA-256 of both.
const (
	magic      = "kiln\x00\r\n" // and then the Kind
	atFormat   = 8
	atSize     = 16
	atCreated  = 24
	atKey      = 32
	atCompiler = 64
	headerSize = 96
)

// maxFileSize is far above any real entry. A larger file is not read.
const maxFileSize = 1 << 30

var le = binary.LittleEndian

// ErrOtherFormat is the error for a sound file whose body this kiln cannot read.
var ErrOtherFormat = errors.New("it is in the format of another version of kiln")

type header struct {
	kind     Kind
	format   uint64
	size     int64
	created  time.Time
	key      Key
	compiler Key
}

func compilerDigest(compiler string) Key { return sha256.Sum256([]byte(compiler)) }

// seal puts a body in its envelope. The header's size is worked out here.
func seal(h header, body []byte) []byte {
	size := headerSize + len(body) + sha256.Size
	data := make([]byte, headerSize, size)
	data[copy(data, magic)] = byte(h.kind)
	le.PutUint64(data[atFormat:], h.format)
	le.PutUint64(data[atSize:], uint64(size))
	if !h.created.IsZero() {
		le.PutUint64(data[atCreated:], uint64(h.created.UnixNano()))
	}
	copy(data[atKey:], h.key[:])
	copy(data[atCompiler:], h.compiler[:])
	data = append(data, body...)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

func parseHeader(data []byte) (header, error) {
	if len(data) < headerSize {
		return header{}, fmt.Errorf("it is cut off after %d bytes", len(data))
	}
	if string(data[:len(magic)]) != magic {
		return header{}, errors.New("it does not start as a cache file does")
	}
	h := header{
		kind:     Kind(data[len(magic)]),
		format:   le.Uint64(data[atFormat:]),
		size:     int64(le.Uint64(data[atSize:])),
		key:      Key(data[atKey:]),
		compiler: Key(data[atCompiler:]),
	}
	if created := int64(le.Uint64(data[atCreated:])); created != 0 {
		h.created = time.Unix(0, created).UTC()
	}
	return h, nil
}

// unseal checks that data is the whole file of that kind and key, and returns its body.
// With ErrOtherFormat it returns the header too.
func unseal(data []byte, kind Kind, key Key) (header, []byte, error) {
	h, err := parseHeader(data)
	end := len(data) - sha256.Size
	switch {
	case err != nil:
		return header{}, nil, err
	case h.size != int64(len(data)) || end < headerSize:
		return header{}, nil, fmt.Errorf("it has %d bytes and should have %d", len(data), h.size)
	case sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]):
		return header{}, nil, errors.New("its checksum is wrong")
	case h.kind != kind || h.key != key:
		return header{}, nil, fmt.Errorf("it belongs under the name %q", h.kind.name(h.key))
	case h.format != Format:
		return h, nil, ErrOtherFormat
	}
	return h, data[headerSize:end], nil
}
