package kiln_test

import (
	"fmt"
	"log"

	"github.com/kiln/kiln"
)

//kiln:kernel
func sumOfCubes(loss, x *kiln.Field1[float64]) {
	x.For(func(i int) { loss.AtomicAdd(0, x.At(i)*x.At(i)*x.At(i)) })
}

func ExampleTape() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	x, loss := kiln.Wrap1([]float64{1, 2, 3}, 3), kiln.NewField1[float64](1)

	tape := kiln.NewTape(p)
	if err := sumOfCubesOn(tape, loss, x); err != nil {
		log.Fatal(err)
	}
	loss.Grad().Set(0, 1)
	if err := tape.Backward(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(loss.At(0), x.Grad().Slice())
	// Output: 36 [3 12 27]
}

func ExampleForwardMode() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	x, loss := kiln.Wrap1([]float64{1, 2, 3}, 3), kiln.NewField1[float64](1)

	x.Dual().Set(1, 1)
	if err := sumOfCubesOn(kiln.ForwardMode(p), loss, x); err != nil {
		log.Fatal(err)
	}
	fmt.Println(loss.At(0), loss.Dual().At(0))
	// Output: 36 12
}

func ExampleCheckGradient() {
	p, err := kiln.Open(config)
	if err != nil {
		log.Fatal(err)
	}
	x, loss := kiln.Wrap1([]float64{1, 2, 3}, 3), kiln.NewField1[float64](1)

	worst, err := kiln.CheckGradient(p, func(t *kiln.Tape) error { return sumOfCubesOn(t, loss, x) }, loss, x)
	fmt.Println(worst.Error < 1e-6, err)
	// Output: true <nil>
}
