package kiln_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

// A named Arch never falls back, so a program that can do without a GPU says so itself.
func Example_gpuOrCPU() {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CUDA})
	if errors.Is(err, kiln.ErrNoDriver) || errors.Is(err, kiln.ErrNoDevice) {
		p, err = kiln.Open(kiln.Config{})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Close())
	// Output: <nil>
}
