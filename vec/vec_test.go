package vec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/internal/kernelstd/approx"
)

type anyVec[T kiln.Float, V, M any] interface {
	vector[T, V]
	Mul(V) V
	Div(V) V
	Min(V) V
	Max(V) V
	Neg() V
	Abs() V
	Lerp(V, T) V
	Outer(V) M
	Len() T
	Normalize() V
}

type anyMat[T kiln.Float, V, M any] interface {
	Row(int) V
	Col(int) V
	Add(M) M
	Sub(M) M
	Scale(T) M
	Mul(M) M
	MulVec(V) V
	Transpose() M
	Trace() T
	Det() T
	Inverse() M
	SVD() (M, V, M)
	Polar() (M, M)
	SymEigen() (V, M)
}

func TestEverySize(t *testing.T) {
	t.Run("2/float32", testSize[float32, Vec2[float32], Mat2[float32]])
	t.Run("3/float32", testSize[float32, Vec3[float32], Mat3[float32]])
	t.Run("4/float32", testSize[float32, Vec4[float32], Mat4[float32]])
	t.Run("2/float64", testSize[float64, Vec2[float64], Mat2[float64]])
	t.Run("3/float64", testSize[float64, Vec3[float64], Mat3[float64]])
	t.Run("4/float64", testSize[float64, Vec4[float64], Mat4[float64]])
}

// A suite checks one size and precision against dense.
type suite[T kiln.Float, V anyVec[T, V, M], M anyMat[T, V, M]] struct {
	*testing.T
	random *rand.Rand
	n      int
	// The exponents of the smallest subnormal, and of the largest entries whose results are finite.
	minExponent, maxExponent int
	// worst holds the greatest error of each kind in units of epsilon, for the log.
	worst map[string]float64
}

func testSize[T kiln.Float, V anyVec[T, V, M], M anyMat[T, V, M]](t *testing.T) {
	var zero M
	s := suite[T, V, M]{t, rand.New(rand.NewPCG(1, 2)), len(toDense(zero)), -1074, 1020, map[string]float64{}}
	if approx.Is32[T]() {
		s.minExponent, s.maxExponent = -149, 124
	}
	for range 100 {
		s.arithmetic()
		s.inverse()
	}
	for range 2500 {
		exponent := 0
		switch s.random.IntN(4) {
		case 0:
			exponent = s.minExponent + s.random.IntN(s.maxExponent-s.minExponent)
		case 1:
			exponent = []int{s.minExponent + 1, s.minExponent + 20, s.maxExponent}[s.random.IntN(3)]
		}
		s.decompositions(fromDense[M](s.awkwardMatrix().ldexp(exponent)), exponent)
	}
	s.notFinite()
	t.Logf("%.1f", s.worst["decomposition"])
}

func (s suite[T, V, M]) arithmetic() {
	// Small integers keep every result exact.
	integers := func(cols int) dense {
		return build(s.n, cols, func(int, int) float64 { return float64(s.random.IntN(20)*2 - 19) })
	}
	a, b, x, y := integers(s.n), integers(s.n), integers(1), integers(1)
	m, n, v, w := fromDense[M](a), fromDense[M](b), fromDense[V](x), fromDense[V](y)
	pairs := func(f func(p, q float64) float64) dense {
		return x.each(func(i, _ int) float64 { return float64(T(f(x[i][0], y[i][0]))) })
	}
	k, trace := s.random.IntN(s.n), 0.0
	for i := range a {
		trace += a[i][i]
	}
	for name, c := range map[string][2]dense{
		"Vec.Add":   {toDense(v.Add(w)), pairs(func(p, q float64) float64 { return p + q })},
		"Vec.Sub":   {toDense(v.Sub(w)), pairs(func(p, q float64) float64 { return p - q })},
		"Vec.Mul":   {toDense(v.Mul(w)), pairs(func(p, q float64) float64 { return p * q })},
		"Vec.Scale": {toDense(v.Scale(4)), x.ldexp(2)},
		"Div":       {toDense(v.Div(w)), pairs(func(p, q float64) float64 { return p / q })},
		"Min":       {toDense(v.Min(w)), pairs(math.Min)},
		"Max":       {toDense(v.Max(w)), pairs(math.Max)},
		"Neg":       {toDense(v.Neg()), pairs(func(p, _ float64) float64 { return -p })},
		"Abs":       {toDense(v.Abs()), pairs(func(p, _ float64) float64 { return math.Abs(p) })},
		"Lerp":      {toDense(v.Lerp(w, 0.25)), pairs(func(p, q float64) float64 { return p + (q-p)/4 })},
		"Dot":       {toDense(v.Dot(w)), x.transpose().mul(y)},
		"Outer":     {toDense(v.Outer(w)), x.mul(y.transpose())},
		"Len":       {toDense(v.Len()), toDense(T(math.Sqrt(x.transpose().mul(x)[0][0])))},
		"Normalize": {toDense(v.Scale(0).Normalize()), pairs(func(_, _ float64) float64 { return 0 })},
		"Mat.Add":   {toDense(m.Add(n)), a.each(func(i, j int) float64 { return a[i][j] + b[i][j] })},
		"Mat.Sub":   {toDense(m.Sub(n)), a.each(func(i, j int) float64 { return a[i][j] - b[i][j] })},
		"Mat.Mul":   {toDense(m.Mul(n)), a.mul(b)},
		"Mat.Scale": {toDense(m.Scale(4)), a.ldexp(2)},
		"MulVec":    {toDense(m.MulVec(v)), a.mul(x)},
		"Transpose": {toDense(m.Transpose()), a.transpose()},
		"Row":       {toDense(m.Row(k)).transpose(), {a[k]}},
		"Col":       {toDense(m.Col(k)).transpose(), {a.transpose()[k]}},
		"Trace":     {toDense(m.Trace()), {{trace}}},
		"Det":       {toDense(m.Det()), {{a.det()}}},
	} {
		if c[0].distance(c[1]) != 0 {
			s.Fatalf("%s = %v, want %v", name, c[0], c[1])
		}
	}
	s.near("Normalize", v, toDense(v.Normalize().Scale(v.Len())).distance(x)/x.largest(), 4)
}

func (s suite[T, V, M]) near(what string, input any, distance, epsilons float64) {
	s.Helper()
	got := distance / float64(epsilon[T]())
	if !(got <= epsilons) {
		s.Fatalf("%s of %v is off by %.1f ε, want at most %v", what, input, got, epsilons)
	}
	if epsilons == tolerance {
		s.worst["decomposition"] = max(s.worst["decomposition"], got)
	}
}

// inverse takes a well-conditioned matrix and gives each row a wildly different scale.
func (s suite[T, V, M]) inverse() {
	values := build(s.n, 1, func(int, int) float64 { return 1 + s.random.Float64() })
	a := randomRotation(s.random, s.n).mul(values.diagonal()).mul(randomRotation(s.random, s.n))
	scales := values.each(func(int, int) float64 { return math.Ldexp(1, s.random.IntN(2*s.maxExponent-40)-s.maxExponent+20) })
	m := fromDense[M](scales.diagonal().mul(a))
	s.near("Inverse", m, toDense(m.Inverse()).mul(toDense(m)).distance(identity(s.n)), 8)

	a[0] = make([]float64, s.n)
	if largest := toDense(fromDense[M](a).Inverse()).largest(); largest <= math.MaxFloat64 {
		s.Fatalf("the singular %v has a finite inverse", a)
	}
}

// awkwardMatrix has entries of at most 2, and is often singular, reflecting, sparse, graded or degenerate.
func (s suite[T, V, M]) awkwardMatrix() dense {
	entry := func(int, int) float64 {
		sign := float64(s.random.IntN(2)*2 - 1)
		return sign * []float64{
			0, 0, 1, 1, s.random.Float64(),
			1 + math.Ldexp(1, -s.random.IntN(55)), math.Ldexp(s.random.Float64(), -s.random.IntN(160)),
		}[s.random.IntN(7)]
	}
	u, v := randomRotation(s.random, s.n), randomRotation(s.random, s.n)
	switch s.random.IntN(5) {
	case 0:
		return build(s.n, s.n, entry)
	case 1:
		return build(s.n, s.n, func(int, int) float64 { return 2*s.random.Float64() - 1 })
	case 2:
		return u.mul(build(s.n, 1, entry).diagonal())
	case 3:
		v = u
	}
	return u.mul(build(s.n, 1, entry).diagonal()).mul(v.transpose())
}

// tolerance bounds every entry's error in the decompositions, in units of epsilon times the largest entry.
const tolerance = 40

func (s suite[T, V, M]) decompositions(m M, exponent int) {
	a := toDense(m).ldexp(-exponent)
	// Subnormal results are rounded more coarsely.
	size := a.largest() + math.Ldexp(1, s.minExponent-exponent)/float64(epsilon[T]()) + math.SmallestNonzeroFloat64
	rotation := func(what string, r M) dense {
		d := toDense(r)
		s.near(what+"'s orthogonality", m, d.transpose().mul(d).distance(identity(s.n)), tolerance)
		s.near(what+"'s determinant", m, math.Abs(d.det()-1), tolerance)
		return d
	}

	u, singular, v := m.SVD()
	values := toDense(singular).ldexp(-exponent)
	s.near("SVD", m, rotation("u", u).mul(values.diagonal()).mul(rotation("v", v).transpose()).distance(a)/size, tolerance)
	for i := 1; i < s.n; i++ {
		if !(values[i-1][0] >= math.Abs(values[i][0])) {
			s.Fatalf("the singular values of %v are out of order: %v", m, singular)
		}
	}

	r, symmetric := m.Polar()
	stretch := toDense(symmetric).ldexp(-exponent)
	s.near("Polar", m, rotation("r", r).mul(stretch).distance(a)/size, tolerance)
	s.near("Polar's symmetry", m, stretch.distance(stretch.transpose())/size, 0)
	s.near("Polar's stretch", m, toDense(v).mul(values.diagonal()).mul(toDense(v).transpose()).distance(stretch)/size, tolerance)

	eigenvalues, eigenvectors := m.SymEigen()
	values, q := toDense(eigenvalues).ldexp(-exponent), rotation("eigenvectors", eigenvectors)
	part := a.each(func(i, j int) float64 { return (a[i][j] + a[j][i]) / 2 })
	s.near("SymEigen", m, q.mul(values.diagonal()).mul(q.transpose()).distance(part)/size, tolerance)
	for i := 1; i < s.n; i++ {
		if !(values[i-1][0] >= values[i][0]) {
			s.Fatalf("the eigenvalues of %v are out of order: %v", m, eigenvalues)
		}
	}
}

// notFinite checks that a bad entry anywhere shows in the values, and that the iteration still ends.
func (s suite[T, V, M]) notFinite() {
	for k := range s.n * s.n {
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			a := identity(s.n)
			a[k/s.n][k%s.n] = bad
			_, singular, _ := fromDense[M](a).SVD()
			eigenvalues, _ := fromDense[M](a).SymEigen()
			if toDense(singular).largest() <= math.MaxFloat64 || toDense(eigenvalues).largest() <= math.MaxFloat64 {
				s.Fatalf("%v has singular values %v and eigenvalues %v", a, singular, eigenvalues)
			}
		}
	}
}

func TestConstructorsAndCrossProducts(t *testing.T) {
	for i, c := range [][2]dense{
		{toDense(Identity2[float32]()), identity(2)},
		{toDense(Identity3[float32]()), identity(3)},
		{toDense(Identity4[float32]()), identity(4)},
		{toDense(Diag2(V2(1.0, 2))), dense{{1}, {2}}.diagonal()},
		{toDense(Diag3(V3(1.0, 2, 3))), dense{{1}, {2}, {3}}.diagonal()},
		{toDense(Diag4(V4(1.0, 2, 3, 4))), dense{{1}, {2}, {3}, {4}}.diagonal()},
		{toDense(Cols2(V2(1.0, 2), V2(3.0, 4))), {{1, 3}, {2, 4}}},
		{toDense(V2(2.0, 1).Cross(V2(1.0, 3))), {{5}}},
		{toDense(V3(1.0, 2, 3).Cross(V3(4.0, 5, 7))), {{-1}, {5}, {-3}}},
	} {
		if c[0].distance(c[1]) != 0 {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
}
