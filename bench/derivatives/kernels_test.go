package derivatives

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

type (
	vec2 = vec.Vec2[float32]
	vec3 = vec.Vec3[float32]
	mat2 = vec.Mat2[float32]
)

//kiln:kernel fastmath
func jacobi(src, dst *kiln.Field2[float32]) {
	height, width := dst.Shape()
	dst.For(func(y, x int) {
		if x == 0 || y == 0 || x == width-1 || y == height-1 {
			dst.Set(y, x, src.At(y, x))
		} else {
			dst.Set(y, x, 0.25*(src.At(y, x-1)+src.At(y, x+1)+src.At(y-1, x)+src.At(y+1, x)))
		}
	})
}

// heat lets a temperature flow through each face of a cell, by the mean conductivity of its two sides.
//
//kiln:kernel fastmath
func heat(now, conductivity, next *kiln.Field2[float32]) {
	height, width := now.Shape()
	now.For(func(y, x int) {
		u, k := now.At(y, x), conductivity.At(y, x)
		flux := func(y, x int) float32 {
			y, x = min(max(y, 0), height-1), min(max(x, 0), width-1)
			return 0.5 * (k + conductivity.At(y, x)) * (now.At(y, x) - u)
		}
		next.Set(y, x, u+0.2*(flux(y-1, x)+flux(y+1, x)+flux(y, x-1)+flux(y, x+1)))
	})
}

//kiln:kernel fastmath
func product(a, b, c *kiln.Field2[float32]) {
	_, depth := a.Shape()
	c.For(func(i, j int) {
		var sum float32
		for k := range depth {
			sum += a.At(i, k) * b.At(k, j)
		}
		c.Set(i, j, sum)
	})
}

//kiln:kernel fastmath
func nbody(positions, out *kiln.Field1[vec3]) {
	positions.For(func(i int) {
		p := positions.At(i)
		var sum vec3
		for j := range positions.Shape() {
			d := positions.At(j).Sub(p)
			inverse := num.Rsqrt(d.Dot(d) + 0.01)
			sum = sum.Add(d.Scale(inverse * inverse * inverse))
		}
		out.Set(i, sum)
	})
}

func normalDistribution(d float32) float32 {
	q := 1 / (1 + 0.2316419*num.Abs(d))
	poly := q * (0.31938153 + q*(-0.35656378+q*(1.7814779+q*(-1.8212560+q*1.3302744))))
	tail := 0.39894228 * num.Exp(-0.5*d*d) * poly
	if d > 0 {
		return 1 - tail
	}
	return tail
}

//kiln:kernel fastmath
func blackScholes(spot, strike, years, out *kiln.Field1[float32]) {
	out.For(func(i int) {
		s, k, t := spot.At(i), strike.At(i), years.At(i)
		v := 0.3 * num.Sqrt(t)
		d := (num.Log(s/k) + 0.065*t) / v
		out.Set(i, s*normalDistribution(d)-k*num.Exp(-0.02*t)*normalDistribution(d-v))
	})
}

const (
	gridSize = 256
	timeStep = 1e-4
)

type particle struct {
	position, velocity vec2
	affine             mat2
	volume             float32
}

type node struct {
	velocity vec2
	mass     float32
}

// eachNode visits the nine nodes around a position, with their weights and their distances in cells.
func eachNode(position vec2, visit func(i, j int, weight float32, distance vec2)) {
	along := func(position float32) (base int, offset float32, weights [3]float32) {
		base = int(position*gridSize - 0.5)
		f := position*gridSize - float32(base)
		return base, f, [3]float32{0.5 * (1.5 - f) * (1.5 - f), 0.75 - (f-1)*(f-1), 0.5 * (f - 0.5) * (f - 0.5)}
	}
	baseX, fx, wx := along(position.X)
	baseY, fy, wy := along(position.Y)
	for a := range 3 {
		for b := range 3 {
			visit(baseX+a, baseY+b, wx[a]*wy[b], vec.V2(float32(a)-fx, float32(b)-fy))
		}
	}
}

func wall(i int, v float32) float32 {
	if i < 3 && v < 0 || i >= gridSize-3 && v > 0 {
		return 0
	}
	return v
}

//kiln:kernel fastmath
func mpm(in *kiln.Field1[particle], grid *kiln.Field2[node], out *kiln.Field1[particle]) {
	grid.Fill(node{})

	in.For(func(k int) {
		p := in.At(k)
		stress := 10000 * (1 - p.volume)
		affine := p.affine.Add(vec.Diag2(vec.V2(stress, stress))).Scale(1.0 / gridSize)
		eachNode(p.position, func(i, j int, weight float32, distance vec2) {
			grid.AtomicAdd(i, j, node{p.velocity.Add(affine.MulVec(distance)).Scale(weight), weight})
		})
	})

	grid.For(func(i, j int) {
		if n := grid.At(i, j); n.mass > 0 {
			grid.Set(i, j, node{vec.V2(wall(i, n.velocity.X/n.mass), wall(j, n.velocity.Y/n.mass-9.8*timeStep)), n.mass})
		}
	})

	in.For(func(k int) {
		p := in.At(k)
		var velocity vec2
		var affine mat2
		eachNode(p.position, func(i, j int, weight float32, distance vec2) {
			share := grid.At(i, j).velocity.Scale(weight)
			velocity = velocity.Add(share)
			affine = affine.Add(share.Outer(distance.Scale(4 * gridSize)))
		})
		out.Set(k, particle{p.position.Add(velocity.Scale(timeStep)), velocity, affine, p.volume * (1 + timeStep*affine.Trace())})
	})
}

//kiln:kernel fastmath
func logistic(now, next *kiln.Field1[float32]) {
	now.For(func(i int) { next.Set(i, now.At(i)*(1.001-0.001*now.At(i))) })
}
