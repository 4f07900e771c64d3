package main

import (
	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
	"github.com/kiln/kiln/vec"
)

// These are the ten kernels over fields, which stay on a GPU where slices would be copied at every launch.

type (
	line  = kiln.Field1[float32]
	plane = kiln.Field2[float32]
)

//kiln:kernel fastmath
func saxpyResident(a float32, x, y, out *line) {
	out.For(func(i int) { out.Set(i, a*x.At(i)+y.At(i)) })
}

//kiln:kernel fastmath
func dotResident(x, y *line) (sum float32) {
	x.For(func(i int) { kiln.AtomicAdd(&sum, x.At(i)*y.At(i)) })
	return sum
}

//kiln:kernel fastmath
func jacobiResident(src, dst *plane) {
	height, width := dst.Shape()
	dst.For(func(y, x int) {
		if x == 0 || y == 0 || x == width-1 || y == height-1 {
			dst.Set(y, x, src.At(y, x))
		} else {
			dst.Set(y, x, 0.25*(src.At(y, x-1)+src.At(y, x+1)+src.At(y-1, x)+src.At(y+1, x)))
		}
	})
}

//kiln:kernel fastmath
func mandelbrotResident(out *kiln.Field2[int32], step float32) {
	height, width := out.Shape()
	out.For(func(y, x int) {
		cr, ci := float32(x-2*width/3)*step, float32(y-height/2)*step
		var zr, zi float32
		count := 0
		for ; count < 256 && zr*zr+zi*zi <= 4; count++ {
			zr, zi = zr*zr-zi*zi+cr, 2*zr*zi+ci
		}
		out.Set(y, x, int32(count))
	})
}

//kiln:kernel fastmath
func nbodyResident(positions, out *kiln.Field1[vec3]) {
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

//kiln:kernel fastmath
func blackScholesResident(spot, strike, years, out *line) {
	out.For(func(i int) {
		s, k, t := spot.At(i), strike.At(i), years.At(i)
		v := 0.3 * num.Sqrt(t)
		d := (num.Log(s/k) + 0.065*t) / v
		out.Set(i, s*normalDistribution(d)-k*num.Exp(-0.02*t)*normalDistribution(d-v))
	})
}

//kiln:kernel
func histogramResident(data *kiln.Field1[uint8], bins *kiln.Field1[int32]) {
	bins.Fill(0)
	data.For(func(i int) { bins.AtomicAdd(int(data.At(i)), 1) })
}

//kiln:kernel fastmath
func raymarchResident(out *plane) {
	height, width := out.Shape()
	w, h := float32(width), float32(height)
	out.For(func(y, x int) {
		out.Set(y, x, shade(vec.V3((float32(x)+0.5-w/2)/h, 0.25-(float32(y)+0.5)/h, 1).Normalize()))
	})
}

// eachCell is eachNode by indices.
func eachCell(position vec2, visit func(i, j int, weight float32, distance vec2)) {
	baseX, fx, wx := stencil(position.X)
	baseY, fy, wy := stencil(position.Y)
	for a := range 3 {
		for b := range 3 {
			visit(baseX+a, baseY+b, wx[a]*wy[b], vec.V2(float32(a)-fx, float32(b)-fy))
		}
	}
}

//kiln:kernel fastmath
func mpmResident(in *kiln.Field1[particle], grid *kiln.Field2[node], out *kiln.Field1[particle]) {
	grid.Fill(node{})
	in.For(func(n int) {
		p := in.At(n)
		stress := 10000 * (1 - p.volume)
		affine := p.affine.Add(vec.Diag2(vec.V2(stress, stress))).Scale(1.0 / gridSize)
		eachCell(p.position, func(i, j int, weight float32, distance vec2) {
			grid.AtomicAdd(i, j, node{p.velocity.Add(affine.MulVec(distance)).Scale(weight), weight})
		})
	})
	grid.For(func(i, j int) {
		if n := grid.At(i, j); n.mass > 0 {
			grid.Set(i, j, node{vec.V2(wall(i, n.velocity.X/n.mass), wall(j, n.velocity.Y/n.mass-9.8*timeStep)), n.mass})
		}
	})
	in.For(func(n int) {
		p := in.At(n)
		var velocity vec2
		var affine mat2
		eachCell(p.position, func(i, j int, weight float32, distance vec2) {
			share := grid.At(i, j).velocity.Scale(weight)
			velocity = velocity.Add(share)
			affine = affine.Add(share.Outer(distance.Scale(4 * gridSize)))
		})
		out.Set(n, particle{p.position.Add(velocity.Scale(timeStep)), velocity, affine, p.volume * (1 + timeStep*affine.Trace())})
	})
}

//kiln:kernel
func blurResident(src, dst *kiln.Field2[uint8]) {
	height, width := src.Shape()
	dst.For(func(y, x int) {
		taps := [5]int{1, 4, 6, 4, 1}
		sum := 128
		for j := range taps {
			for i := range taps {
				sum += taps[j] * taps[i] * int(src.At(num.Clamp(y+j-2, 0, height-1), num.Clamp(x+i-2, 0, width-1)))
			}
		}
		dst.Set(y, x, uint8(sum>>8))
	})
}
