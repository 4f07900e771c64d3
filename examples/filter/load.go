package main

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"strings"
)

// A small file can describe a picture that would fill the memory, so both have a limit.
const (
	maxFileBytes = 256 << 20
	maxPixels    = 70_000_000
)

// load reads a PNG or JPEG of any colour model, turned as a picture viewer would show it.
func load(path string) (*image.NRGBA, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is a folder, pipe or device; name a file", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoded, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	img := image.NewNRGBA(decoded.Bounds())
	draw.Draw(img, img.Rect, decoded, img.Rect.Min, draw.Src)
	return upright(img, orientation(data)), nil
}

func decode(data []byte) (image.Image, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case errors.Is(err, image.ErrFormat):
		return nil, fmt.Errorf("the file is not a PNG or JPEG, whatever its name: it starts with %.12q; save it as one of those", data)
	case err != nil:
		return nil, explain(format, err)
	case size.Width == 0 || size.Height == 0:
		return nil, fmt.Errorf("the picture is %d x %d, so it has no pixels", size.Width, size.Height)
	case int64(size.Width)*int64(size.Height) > maxPixels:
		return nil, fmt.Errorf("the picture is %d x %d, over the limit of %d million pixels", size.Width, size.Height, maxPixels/1_000_000)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, explain(format, err)
	}
	return img, nil
}

func explain(format string, err error) error {
	if errors.As(err, new(jpeg.UnsupportedError)) || errors.As(err, new(png.UnsupportedError)) {
		return fmt.Errorf("this kind of %s cannot be read; save it again as an ordinary one (%w)", strings.ToUpper(format), err)
	}
	return fmt.Errorf("the %s is damaged or cut short (%w)", strings.ToUpper(format), err)
}
