package main

import (
	"bytes"
	"encoding/binary"
	"image"
)

// upright undoes an EXIF orientation. Cameras store a photo as the sensor lay, and note which way is up.
func upright(img *image.NRGBA, orientation int) *image.NRGBA {
	if orientation < 2 || orientation > 8 {
		return img
	}
	transposed := orientation >= 5
	flipX := [9]bool{2: true, 3: true, 6: true, 7: true}[orientation]
	flipY := [9]bool{3: true, 4: true, 7: true, 8: true}[orientation]
	width, height := img.Rect.Dx(), img.Rect.Dy()
	if transposed {
		width, height = height, width
	}
	out := image.NewNRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			from := image.Pt(x, y)
			if flipX {
				from.X = width - 1 - x
			}
			if flipY {
				from.Y = height - 1 - y
			}
			if transposed {
				from.X, from.Y = from.Y, from.X
			}
			out.SetNRGBA(x, y, img.NRGBAAt(from.X, from.Y))
		}
	}
	return out
}

// orientation returns the EXIF orientation of a PNG or JPEG, or zero if it has none that can be read.
func orientation(file []byte) int {
	exif := bytes.TrimPrefix(findEXIF(file), exifMark)
	if len(exif) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	// The first directory has a count, and then entries of a tag, a type, a length and a value.
	directory := skip(exif, order.Uint32(exif[4:]))
	if len(directory) < 2 {
		return 0
	}
	const entryBytes, orientationTag, longType = 12, 0x112, 4
	for n, entry := order.Uint16(directory), directory[2:]; n > 0 && len(entry) >= entryBytes; n, entry = n-1, entry[entryBytes:] {
		if order.Uint16(entry) != orientationTag {
			continue
		}
		if order.Uint16(entry[2:]) == longType {
			return int(order.Uint32(entry[8:]))
		}
		return int(order.Uint16(entry[8:]))
	}
	return 0
}

var exifMark = []byte("Exif\x00\x00")

// findEXIF returns the rest of a file, from where its EXIF data starts.
func findEXIF(file []byte) []byte {
	if chunks, isPNG := bytes.CutPrefix(file, []byte("\x89PNG\r\n\x1a\n")); isPNG {
		// A chunk has a length, a name, its data and a checksum.
		for ; len(chunks) >= 12; chunks = skip(chunks[12:], binary.BigEndian.Uint32(chunks)) {
			if string(chunks[4:8]) == "eXIf" {
				return chunks[8:]
			}
		}
		return nil
	}
	// A JPEG's segment has 0xff, perhaps repeated, a marker, a length that counts itself, and its data.
	const app1, startOfScan = 0xe1, 0xda
	for segments := skip(file, 2); len(segments) >= 4 && segments[1] != startOfScan; {
		switch {
		case segments[0] != 0xff || segments[1] == 0xff:
			segments = segments[1:]
		case segments[1] == app1 && bytes.HasPrefix(segments[4:], exifMark):
			return segments[4:]
		default:
			segments = skip(segments[2:], uint32(binary.BigEndian.Uint16(segments[2:])))
		}
	}
	return nil
}

func skip(data []byte, n uint32) []byte { return data[min(uint64(n), uint64(len(data))):] }
