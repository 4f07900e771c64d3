package conformance

import (
	"math"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

// productShapes has rows, columns and rounds: none, few, and more than a tile or a block holds. The last but one has tiles enough for a GPU.
var productShapes = [][3]int{{0, 9, 9}, {9, 0, 9}, {9, 9, 0}, {1, 1, 1}, {5, 3, 2}, {13, 17, 31}, {16, 32, 16}, {25, 49, 11}, {14, 41, 270}, {530, 9, 5}, {197, 203, 19}, {13, 530, 4}}

var everyProductShape = at(upTo(len(productShapes))...)

func (d *data) productShape() (m, n, p int) {
	shape := productShapes[d.n]
	return shape[0], shape[1], shape[2]
}

//kiln:kernel
func stridedProduct(a, b, c []float32, m, n, p, start, down, across int) {
	kiln.For(m, func(i int) {
		for j := range n {
			var s float32
			for k := range p {
				s += float32(a[i*p+k] * b[k*n+j]) // fault: product's operand
			}
			at := start + i*down - j*across
			c[at] = s - c[at] // fault: product's result
		}
	})
}

//kiln:kernel
func productByRows(a, b, c []float64, m, n, p int) {
	kiln.For(m, func(i int) {
		row := c[i*n : (i+1)*n]
		for j := range row {
			row[j] *= 0.5
		}
		for k := range p {
			x := 3 * a[k*m+i]
			for j, y := range b[k*n:][:n] {
				row[j] += float64(x * y)
			}
		}
	})
}

//kiln:kernel
func productOfFields(a, b, c *kiln.Field2[float32], p int) {
	c.For(func(i, j int) {
		dot, nearest := float32(0), float32(j)
		for k := range p {
			x, y := a.At(i, k), b.At(j, k)
			dot += float32(x * y)
			nearest = min(nearest, num.Abs(x-y))
		}
		if dot > 0 {
			dot = num.Sqrt(dot) / (1 + num.Sqrt(nearest) + num.Sqrt(dot+1))
		}
		c.Set(i, j, dot+nearest)
	})
}

type plainMatrix struct {
	rows, columns int
	cells         []complex64
}

//kiln:kernel
func batchedProducts(a, b, c *plainMatrix, batch int) {
	kiln.For(batch*a.rows, func(t int) {
		item, i := t/a.rows, t%a.rows
		for j := 0; j < c.columns; j++ {
			for k := 1; k <= a.columns; k++ {
				x, y := a.cells[t*a.columns+k-1], b.cells[(item*b.rows+k-1)*b.columns+j]
				c.cells[(item*c.rows+i)*c.columns+j] += complex(float32(real(x)*real(y))-imag(y), float32(imag(x)*real(y)))
			}
		}
	})
}

//kiln:kernel
func covarianceMatrix(x, mean, c []float32, n, p, stride int) {
	kiln.For(n, func(i int) {
		for j := i; j < n; j++ {
			c[i*stride+j] = 0
			for k := range p {
				c[i*stride+j] += float32((x[k*n+i] - mean[i]) * (x[k*n+j] - mean[j]))
			}
			c[i*stride+j] /= float32(p + 1)
			c[j*stride+i] = c[i*stride+j]
		}
	})
}

// bandedProduct reads only the rows of a that it has.
//
//kiln:kernel unchecked
func bandedProduct(a, b, c []int32, m, n, p, rows int) {
	kiln.For2(m, n, func(i, j int) {
		if i >= rows || j > 2*i+3 {
			return
		}
		if i < j+9 {
			s := c[i*n+j]
			for k := range p {
				s += a[i*p+k] * b[k*n+j]
			}
			c[i*n+j] = s
		}
	})
}

//kiln:kernel
func convolutionLayer(in []int8, weights []int16, out []int32, planes, depth, h, w, r int) {
	kiln.For3(planes, h, w, func(o, y, x int) {
		s := int32(o)
		for c := range depth {
			for dy := range r {
				for dx := -1; dx <= 1; dx++ {
					s += int32(in[(c*(h+r)+y+dy)*w+num.Clamp(x+dx, 0, w-1)]) * int32(weights[((o*depth+c)*r+dy)*3+dx+1])
				}
			}
		}
		out[(o*h+y)*w+x] = max(s, 0)
	})
}

//kiln:kernel
func quantisedProduct(a []uint8, b []int16, c []int32, m, n, p int) {
	kiln.For2(m, n, func(i, j int) {
		for k := range p {
			c[i*n+j] += int32(a[i*p+k]) * int32(b[j*p+k])
		}
	})
}

// sweeps has a vector times a matrix, and then a filter.
//
//kiln:kernel
func sweeps(a, x, y, out []float32, n, p, h, w, r int) {
	kiln.For(n, func(j int) {
		for k := range p {
			y[j] += float32(a[k*n+j] * x[k])
		}
	})
	kiln.For2(h, w, func(i, j int) {
		var s float32
		for dy := range r {
			for dx := range r + 1 {
				s += float32(x[dy+dx] * a[(i+dy)*n+j+dx])
			}
		}
		out[i*w+j] = s + y[j]
	})
}

func TestContractions(t *testing.T) {
	t.Parallel()
	strided := func(name string, place func(m, n int) (start, down, across int)) {
		compareBlocked(t, name, stridedProduct, stridedProductOn, func(d *data) args {
			m, n, p := d.productShape()
			a, b := reals[float32](d, m*p, -1, 1), reals[float32](d, p*n, -1, 1)
			if m*n*p > 1 {
				a[0], b[len(b)-1] = float32(math.NaN()), float32(math.Inf(1))
			}
			start, down, across := place(m, n)
			return args{a, b, reals[float32](d, m*n, -1, 1), m, n, p, start, down, across}
		}, everyProductShape)
	}
	strided("by rows", func(_, n int) (int, int, int) { return n - 1, n, 1 })
	strided("transposed", func(m, n int) (int, int, int) { return m * (n - 1), 1, m })
	strided("a negative stride", func(_, n int) (int, int, int) { return 0, n, -1 })
	strided("each row into one cell", func(int, int) (int, int, int) { return 0, 1, 0 })
	compareBlocked(t, "in place", stridedProduct, stridedProductOn, func(d *data) args {
		a := reals[float32](d, d.n*d.n, -0.2, 0.2)
		return args{a, reals[float32](d, d.n*d.n, -0.2, 0.2), a, d.n, d.n, d.n, d.n - 1, d.n, 1}
	}, at(3, 40))
	for fault, short := range map[string][2]int{"product's operand": {1, 0}, "product's result": {0, 1}} {
		compareBlocked(t, fault, stridedProduct, stridedProductOn, func(d *data) args {
			n := d.n
			return args{zeros[float32](d, n*n-short[0]), zeros[float32](d, n*n), zeros[float32](d, n*n-short[1]), n, n, n, n - 1, n, 1}
		}, at(3, 40), faultsAt(fault))
	}
	compareBlocked(t, "rounds outside columns", productByRows, productByRowsOn, func(d *data) args {
		m, n, p := d.productShape()
		return args{reals[float64](d, m*p, -1, 1), reals[float64](d, p*n, -1, 1), reals[float64](d, m*n, -1, 1), m, n, p}
	}, everyProductShape)
	compareBlocked(t, "fields", productOfFields, productOfFieldsOn, func(d *data) args {
		m, n, p := d.productShape()
		field := func(rows, columns int) *kiln.Field2[float32] {
			return kiln.Wrap2(reals[float32](d, rows*columns, -1, 1), rows, columns)
		}
		return args{field(m, p), field(n, p), field(m, n), p}
	}, everyProductShape)
	compareBlocked(t, "a batch", batchedProducts, batchedProductsOn, func(d *data) args {
		const batch = 3
		m, n, p := d.productShape()
		matrix := func(rows, columns int) *plainMatrix {
			draw := func() complex64 { return complex(d.random.Float32(), d.random.Float32()) }
			return &plainMatrix{rows, columns, drawn(d, batch*rows*columns, draw)}
		}
		return args{matrix(m, p), matrix(p, n), matrix(m, n), batch}
	}, everyProductShape)
	compareBlocked(t, "a triangle and its mirror", covarianceMatrix, covarianceMatrixOn, func(d *data) args {
		n, p, stride := d.n, 3+d.n%20, d.n+d.n%3
		return args{reals[float32](d, n*p, -1, 1), reals[float32](d, n, -1, 1), reals[float32](d, n*stride, -1, 1), n, p, stride}
	}, at(0, 1, 2, 9, 33, 70, 135))
	compareBlocked(t, "bytes", quantisedProduct, quantisedProductOn, func(d *data) args {
		m, n, p := d.productShape()
		p = p*2 - d.n%2*min(p, 1)
		return args{noise[uint8](d, m*p), noise[int16](d, p*n), noise[int32](d, m*n), m, n, p}
	}, everyProductShape)
	compareBlocked(t, "sweeps", sweeps, sweepsOn, func(d *data) args {
		n, p, r := d.n+5, 9+d.n%23, d.n%5
		h, w := p-r, n-r
		return args{reals[float32](d, p*n, -1, 1), reals[float32](d, p, -1, 1), reals[float32](d, n, -1, 1), zeros[float32](d, h*w), n, p, h, w, r}
	}, at(0, 1, 59, 63, 204, 4203))
	compareBlocked(t, "a band", bandedProduct, bandedProductOn, func(d *data) args {
		m, n, p := d.productShape()
		rows := m - d.n%2*m/2
		return args{noise[int32](d, rows*p), noise[int32](d, p*n), noise[int32](d, m*n), m, n, p, rows}
	}, everyProductShape)
	compareBlocked(t, "a convolution", convolutionLayer, convolutionLayerOn, func(d *data) args {
		planes, depth, h, w, r := 1+d.n, 1+d.n%7, 1+d.n%5, 1+3*d.n, d.n%4
		return args{noise[int8](d, depth*(h+r)*w), noise[int16](d, planes*depth*r*3), zeros[int32](d, planes*h*w), planes, depth, h, w, r}
	}, at(0, 1, 2, 3, 6, 13, 19, 67))
}
