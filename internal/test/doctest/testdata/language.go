package page

var (
	a, b, x        []float32
	rows           [][]float32
	n, steps       int
	smooth         bool
	relu, softplus func(float32) float32
	apply          func([]float32, func(float32) float32)
)
