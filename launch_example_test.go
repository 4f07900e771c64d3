package kiln_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

func ExampleStream() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	a, b, c := kiln.Wrap2([]int{1, 2, 3, 4}, 2, 2), kiln.NewField2[int](2, 2), kiln.NewField2[int](2, 2)
	s := kiln.NewStream(p)
	if err := errors.Join(transposeOn(s, b, a), transposeOn(s, c, b)); err != nil { // queued
		log.Fatal(err)
	}
	s.Flush() // they run while this goroutine does other work
	if err := s.Sync(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(b.Slice(), c.Slice())
	// Output: [1 3 2 4] [1 2 3 4]
}

func ExampleGraph() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	src, dst := kiln.NewField2[int](2, 2), kiln.NewField2[int](2, 2)
	g := kiln.NewGraph(p)
	if err := transposeOn(g, dst, src); err != nil { // recorded, and not run
		log.Fatal(err)
	}
	for _, v := range []int{7, 8} {
		src.Set(0, 1, v) // each run sees the cells as they are then
		if err := g.Run(); err != nil {
			log.Fatal(err)
		}
		fmt.Println(dst.Slice())
	}
	// Output:
	// [0 0 7 0]
	// [0 0 8 0]
}

func ExampleProfile() {
	profiled := config
	profiled.Profile = true
	p, err := kiln.Open(profiled)
	if err != nil {
		log.Fatal(err)
	}
	pix := make([]uint8, 1000)
	end := p.Region("frame")
	for range 3 {
		if _, err := brightenOn(p, pix, 2); err != nil {
			log.Fatal(err)
		}
	}
	end()

	profile := p.Profile() // printing it gives a table of all the times
	kernel, _ := profile.Kernel("brighten")
	frame, _ := profile.Region("frame")
	fmt.Println(kernel.Count, "launches in", frame.Count, "frame")
	// Output: 3 launches in 1 frame
}
