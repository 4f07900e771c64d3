package vec_test

import (
	"fmt"

	"github.com/kiln/kiln/vec"
)

func Example() {
	a, b := vec.V3[float32](2, 0, 0), vec.V3[float32](0, 3, 4)
	fmt.Printf("%.1f\n", a.Cross(b).Normalize())
	// Output: {0.0 -0.8 0.6}
}

func ExampleMat2_Inverse() {
	m := vec.Mat2[float64]{{2, 1}, {1, 1}}
	fmt.Println(m.Inverse().MulVec(vec.V2(5.0, 3.0)))
	// Output: {2 1}
}

// A reflection shows as a negative last value, so that both factors stay rotations.
func ExampleMat3_SVD() {
	m := vec.Mat3[float64]{{0, 2, 0}, {3, 0, 0}, {0, 0, 1}}
	u, s, v := m.SVD()
	fmt.Printf("%.2f %.2f %.2f\n", s, u.Det(), v.Det())
	// Output: {3.00 2.00 -1.00} 1.00 1.00
}

func ExampleMat2_Polar() {
	deformation := vec.Mat2[float64]{{0.4, -1.8}, {2.2, 2.1}}
	rotation, stretch := deformation.Polar()
	fmt.Printf("%.2f\n%.2f\n", rotation, stretch)
	// Output:
	// [[0.53 -0.85] [0.85 0.53]]
	// [[2.08 0.83] [0.83 2.64]]
}

func ExampleMat2_SymEigen() {
	values, vectors := vec.Mat2[float64]{{2, 1}, {1, 2}}.SymEigen()
	fmt.Printf("%.2f %.2f\n", values, vectors.Col(0))
	// Output: {3.00 1.00} {0.71 0.71}
}
