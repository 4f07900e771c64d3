package main

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kiln/kiln/num"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Each folder has one picture of four plain quarters, saved in different ways, most by ImageMagick and ExifTool.
func TestLoadsPicturesHoweverTheyWereSaved(t *testing.T) {
	for folder, quarters := range map[string][4]color.NRGBA{
		"colour": {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {200, 180, 40, 255}},
		"grey":   {{0, 0, 0, 255}, {85, 85, 85, 255}, {170, 170, 170, 255}, {255, 255, 255, 255}},
		"alpha":  {{}, {100, 100, 100, 51}, {200, 200, 200, 153}, {255, 255, 255, 255}},
	} {
		paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*"))
		if len(paths) == 0 {
			t.Errorf("no pictures in %s", folder)
		}
		for _, path := range paths {
			img, err := load(path)
			if err != nil {
				t.Fatal(err)
			}
			for i, want := range quarters {
				if got := img.NRGBAAt(6+i%2*36, 6+i/2*20); img.Rect != image.Rect(0, 0, 48, 32) || distance(got, want) > 4 {
					t.Errorf("%s: quarter %d of %v is %v, want %v", path, i, img.Rect, got, want)
				}
			}
		}
	}
}

func distance(a, b color.NRGBA) int {
	apart := func(a, b uint8) int { return num.Abs(int(a) - int(b)) }
	return max(apart(a.R, b.R), apart(a.G, b.G), apart(a.B, b.B), apart(a.A, b.A))
}

func TestNamesWhyItCannotLoad(t *testing.T) {
	png, jpeg := read(t, "colour/rgb.png"), read(t, "colour/subsampled.jpg")
	hugePNG, hugeJPEG, flipped := bytes.Clone(png), bytes.Clone(jpeg), bytes.Clone(png)
	binary.BigEndian.PutUint64(hugePNG[16:], 100_000<<32|90_000)
	binary.BigEndian.PutUint32(hugePNG[29:], crc32.ChecksumIEEE(hugePNG[12:29]))
	binary.BigEndian.PutUint32(hugeJPEG[bytes.Index(jpeg, []byte{0xff, 0xc0})+5:], 60_000<<16|65_000)
	flipped[len(png)-20]++

	folder := t.TempDir()
	path := filepath.Join(folder, "photo.jpg")
	expect := func(path, want string) {
		t.Helper()
		if _, err := load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
	expect(path, "no such file")
	expect(folder, "is a folder")
	for _, c := range []struct {
		data []byte
		want string
	}{
		{nil, "is empty"},
		{[]byte("<!doctype html>"), `not a PNG or JPEG, whatever its name: it starts with "<!doctype ht"`},
		{[]byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00"), "ftypheic"},
		{png[:20], "PNG is damaged or cut short"},
		{flipped, "PNG is damaged or cut short"},
		{jpeg[:len(jpeg)-20], "JPEG is damaged or cut short"},
		{read(t, "arithmetic.jpg"), "this kind of JPEG cannot be read"},
		{hugePNG, "100000 x 90000, over the limit"},
		{hugeJPEG, "65000 x 60000, over the limit"},
	} {
		if err := os.WriteFile(path, c.data, 0o666); err != nil {
			t.Fatal(err)
		}
		expect(path, c.want)
	}
	if err := os.Truncate(path, 1<<30); err != nil {
		t.Fatal(err)
	}
	expect(path, "larger than the limit")
}

// Damaged EXIF data must not stop a picture from loading.
func TestOrientationSurvivesAnyDamage(t *testing.T) {
	for _, name := range []string{"colour/exif-6.jpg", "colour/exif-6.png"} {
		file := read(t, name)
		for i := range file {
			if got := orientation(file[:i]); got != 0 && got != 6 {
				t.Errorf("%s, cut at %d: orientation %d", name, i, got)
			}
			for _, b := range []byte{0, 0xff} {
				damaged := bytes.Clone(file)
				damaged[i] = b
				if got := upright(image.NewNRGBA(image.Rect(0, 0, 2, 3)), orientation(damaged)); len(got.Pix) != 24 {
					t.Errorf("%s, damaged at %d: %v", name, i, got.Rect)
				}
			}
		}
	}
}
