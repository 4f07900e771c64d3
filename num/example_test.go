package num_test

import (
	"fmt"

	"github.com/kiln/kiln/num"
)

func Example() {
	x := float32(0.5)
	sigmoid := 1 / (1 + num.Exp(-x)) // float32 throughout
	fmt.Printf("%T %.4f\n", sigmoid, sigmoid)
	// Output: float32 0.6225
}

// Every sample has indices of its own, so a parallel loop would draw the same points.
func ExampleRandom() {
	const seed, samples = 1, 100_000
	inside := 0
	for i := range samples {
		x, y := num.Random[float32](seed, 2*i), num.Random[float32](seed, 2*i+1)
		if x*x+y*y < 1 {
			inside++
		}
	}
	fmt.Printf("%.1f\n", 4*float64(inside)/samples)
	// Output: 3.1
}

func ExampleSmoothstep() {
	for _, x := range []float64{0, 12.5, 15, 30} {
		fmt.Println(num.Smoothstep(10, 20, x))
	}
	// Output:
	// 0
	// 0.15625
	// 0.5
	// 1
}
