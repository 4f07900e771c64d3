package kiln_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log"

	"github.com/kiln/kiln"
)

//go:generate go tool kiln gen

//kiln:kernel
func brighten(pix []uint8, gain float32) (clipped int) {
	kiln.For(len(pix), func(i int) {
		v := float32(pix[i]) * gain
		if v > 255 {
			kiln.AtomicAdd(&clipped, 1)
		}
		pix[i] = uint8(min(v, 255))
	})
	return clipped
}

//kiln:kernel
func transpose(dst, src *kiln.Field2[int]) {
	dst.For(func(i, j int) { dst.Set(i, j, src.At(j, i)) })
}

// config keeps the examples out of your cache. Most programs use kiln.Config{}.
var config = kiln.Config{Cache: kiln.CacheConfig{Mode: kiln.CacheOff}}

func Example() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	pix := []uint8{10, 100, 200}
	clipped, err := brightenOn(p, pix, 1.5) // machine code
	fmt.Printf("%d %d %v\n", pix, clipped, err)

	clipped = brighten(pix, 2) // ordinary Go
	fmt.Printf("%d %d\n", pix, clipped)
	// Output:
	// [15 150 255] 1 <nil>
	// [30 255 255] 2
}

func ExampleKernelError() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	err = transposeOn(p, kiln.NewField2[int](3, 1), kiln.NewField2[int](1, 2))
	if fault, ok := errors.AsType[*kiln.KernelError](err); ok {
		fmt.Println(fault.File, fault.Message)
	}
	// Output: example_test.go runtime error: index out of range [2] with length 2
}

func ExampleWithContext() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err = brightenOn(kiln.WithContext(ctx, p), make([]uint8, 100), 2)
	fmt.Println(err)
	// Output: context canceled
}

func ExampleField2() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	src := kiln.Wrap2([]int{1, 2, 3, 4, 5, 6}, 2, 3)
	dst := kiln.NewField2[int](3, 2)
	err = transposeOn(p, dst, src)
	fmt.Println(dst.Slice(), err)
	// Output: [1 4 2 5 3 6] <nil>
}

func ExampleStride() {
	img := image.NewGray(image.Rect(0, 0, 4, 2))
	left := kiln.Wrap2(img.Pix, 2, 3, kiln.Stride(img.Stride))
	left.Fill(9)
	fmt.Printf("%d\n", img.Pix)
	// Output: [9 9 9 0 9 9 9 0]
}

func ExampleFor() {
	sum := 0
	kiln.For(100, func(i int) { kiln.AtomicAdd(&sum, i) })
	fmt.Println(sum)
	// Output: 4950
}
