package vec

import (
	"math"
	"math/rand/v2"
	"reflect"
)

// dense is the tests' own matrix of any size, in float64. A vector is a matrix of one column.
type dense [][]float64

func build(rows, cols int, f func(i, j int) float64) dense {
	d := make(dense, rows)
	for i := range d {
		for j := range cols {
			d[i] = append(d[i], f(i, j))
		}
	}
	return d
}

func (d dense) each(f func(i, j int) float64) dense { return build(len(d), len(d[0]), f) }

func (d dense) ldexp(n int) dense {
	return d.each(func(i, j int) float64 { return math.Ldexp(d[i][j], n) })
}

func (d dense) transpose() dense {
	return build(len(d[0]), len(d), func(i, j int) float64 { return d[j][i] })
}

func (d dense) mul(e dense) dense {
	return build(len(d), len(e[0]), func(i, j int) (sum float64) {
		for k := range e {
			sum += d[i][k] * e[k][j]
		}
		return sum
	})
}

// diagonal makes a square matrix of a vector.
func (d dense) diagonal() dense {
	return identity(len(d)).each(func(i, j int) float64 { return identity(len(d))[i][j] * d[i][0] })
}

func (d dense) det() (sum float64) {
	if len(d) == 0 {
		return 1
	}
	for skip := range d {
		minor := build(len(d)-1, len(d)-1, func(i, j int) float64 { return d[i+1][j+min(1, (j+1)/(skip+1))] })
		sum += float64(1-skip%2*2) * d[0][skip] * minor.det()
	}
	return sum
}

func (d dense) largest() (m float64) {
	for _, row := range d {
		for _, x := range row {
			m = max(m, math.Abs(x))
		}
	}
	return m
}

func (d dense) distance(e dense) float64 {
	return d.each(func(i, j int) float64 { return d[i][j] - e[i][j] }).largest()
}

func identity(n int) dense {
	return build(n, n, func(i, j int) float64 { return float64(1 - min(1, i^j)) })
}

func randomRotation(random *rand.Rand, n int) dense {
	r := identity(n)
	for p := range n {
		for q := range p {
			turn := identity(n)
			sin, cos := math.Sincos(7 * random.Float64())
			turn[p][p], turn[p][q], turn[q][p], turn[q][q] = cos, -sin, sin, cos
			r = r.mul(turn)
		}
	}
	return r
}

// cell finds an entry of a scalar, vector or matrix.
func cell(v reflect.Value, i, j int) reflect.Value {
	switch v.Kind() {
	case reflect.Array:
		return v.Index(i).Index(j)
	case reflect.Struct:
		return v.Field(i)
	}
	return v
}

func toDense[X any](x X) dense {
	v, rows, cols := reflect.ValueOf(x), 1, 1
	switch v.Kind() {
	case reflect.Array:
		rows, cols = v.Len(), v.Len()
	case reflect.Struct:
		rows = v.NumField()
	}
	return build(rows, cols, func(i, j int) float64 { return cell(v, i, j).Float() })
}

func fromDense[X any](d dense) (x X) {
	for i, row := range d {
		for j, entry := range row {
			cell(reflect.ValueOf(&x).Elem(), i, j).SetFloat(entry)
		}
	}
	return x
}
