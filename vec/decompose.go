package vec

import (
	"github.com/kiln/kiln/internal/kernelstd/machine"
	"github.com/kiln/kiln/num"
)

// SVD returns the singular value decomposition m = u diag(s) vᵀ, where u and v are rotations. The
// values fall in magnitude, and only the last can be negative: it has the determinant's sign.
func (m Mat2[T]) SVD() (u Mat2[T], s Vec2[T], v Mat2[T]) {
	u, s, v = m.svd()
	if machine.Deriving() {
		var d Mat2[T]
		u, d, v = differentiableSVD[T](m, u, Diag2(s), v)
		s = d.diagonal()
	}
	return u, s, v
}

func (m Mat2[T]) svd() (u Mat2[T], s Vec2[T], v Mat2[T]) {
	scale, unscale := normalizer(m.largest())
	b, v := m.Scale(scale).orthogonalColumns()
	// b = u diag(s), but normalising its columns would fail where they vanish. Rotating it to
	// triangular form gives a rotation u whatever its rank.
	identity := Identity2[T]()
	r0 := line[T, Vec2[T]]{b.Row(0), identity.Row(0)}
	r1 := line[T, Vec2[T]]{b.Row(1), identity.Row(1)}
	eliminate(&r0, &r1, r0.value.X, r1.value.X)
	s = Vec2[T]{r0.value.X, r1.value.Y}
	// Rounding can misorder values that are nearly equal.
	s.Y = num.Clamp(s.Y, -s.X, s.X)
	return Cols2(r0.basis, r1.basis), s.Scale(unscale), v
}

// Polar returns the polar decomposition m = r s, where s is symmetric and r is a rotation nearest to m.
// If m reflects, s has one negative eigenvalue, the least in magnitude.
func (m Mat2[T]) Polar() (r, s Mat2[T]) {
	u, values, v := m.svd()
	r = u.Mul(v.Transpose())
	if machine.Deriving() {
		r = differentiablePolar[T](m, r, u, Diag2(values), v)
	}
	half := r.Transpose().Mul(m).Scale(0.5)
	return r, half.Add(half.Transpose())
}

// SymEigen returns the eigenvalues of a symmetric m, greatest first, and a rotation whose columns are
// the eigenvectors: m = vectors diag(values) vectorsᵀ. Of any other m it decomposes (m + mᵀ)/2.
func (m Mat2[T]) SymEigen() (values Vec2[T], vectors Mat2[T]) {
	values, vectors = m.symEigen()
	if machine.Deriving() {
		var d Mat2[T]
		d, vectors = differentiableEigen[T](m, Diag2(values), vectors)
		values = d.diagonal()
	}
	return values, vectors
}

func (m Mat2[T]) symEigen() (values Vec2[T], vectors Mat2[T]) {
	scale, unscale := normalizer(m.largest())
	m = m.Scale(scale)
	m = m.Add(m.Transpose()).Scale(0.5)
	// Shifted until no eigenvalue is negative, m has its eigenvectors as singular vectors.
	shift := num.Sqrt(m.Row(0).Dot(m.Row(0)) + m.Row(1).Dot(m.Row(1)))
	_, vectors = m.Add(Diag2(Vec2[T]{shift, shift})).orthogonalColumns()
	image := m.Mul(vectors)
	values.X = vectors.Col(0).Dot(image.Col(0))
	values.Y = min(vectors.Col(1).Dot(image.Col(1)), values.X)
	return values.Scale(unscale), vectors
}

// orthogonalColumns finds a rotation v such that b = m v has orthogonal columns, longest first.
func (m Mat2[T]) orthogonalColumns() (b, v Mat2[T]) {
	identity := Identity2[T]()
	c0 := line[T, Vec2[T]]{m.Col(0), identity.Row(0)}
	c1 := line[T, Vec2[T]]{m.Col(1), identity.Row(1)}
	for sweep, turns := 0, 1; sweep < maxSweeps && turns > 0; sweep++ {
		turns = orthogonalize(&c0, &c1)
	}
	longerFirst(&c0, &c1)
	return Cols2(c0.value, c1.value), Cols2(c0.basis, c1.basis)
}

// SVD returns the singular value decomposition m = u diag(s) vᵀ, where u and v are rotations. The
// values fall in magnitude, and only the last can be negative: it has the determinant's sign.
func (m Mat3[T]) SVD() (u Mat3[T], s Vec3[T], v Mat3[T]) {
	u, s, v = m.svd()
	if machine.Deriving() {
		var d Mat3[T]
		u, d, v = differentiableSVD[T](m, u, Diag3(s), v)
		s = d.diagonal()
	}
	return u, s, v
}

func (m Mat3[T]) svd() (u Mat3[T], s Vec3[T], v Mat3[T]) {
	scale, unscale := normalizer(m.largest())
	b, v := m.Scale(scale).orthogonalColumns()
	// b = u diag(s), but normalising its columns would fail where they vanish. Rotating it to
	// triangular form gives a rotation u whatever its rank.
	identity := Identity3[T]()
	r0 := line[T, Vec3[T]]{b.Row(0), identity.Row(0)}
	r1 := line[T, Vec3[T]]{b.Row(1), identity.Row(1)}
	r2 := line[T, Vec3[T]]{b.Row(2), identity.Row(2)}
	eliminate(&r0, &r1, r0.value.X, r1.value.X)
	eliminate(&r0, &r2, r0.value.X, r2.value.X)
	eliminate(&r1, &r2, r1.value.Y, r2.value.Y)
	s = Vec3[T]{r0.value.X, r1.value.Y, r2.value.Z}
	// Rounding can misorder values that are nearly equal.
	s.Y = min(s.Y, s.X)
	s.Z = num.Clamp(s.Z, -s.Y, s.Y)
	return Cols3(r0.basis, r1.basis, r2.basis), s.Scale(unscale), v
}

// Polar returns the polar decomposition m = r s, where s is symmetric and r is a rotation nearest to m.
// If m reflects, s has one negative eigenvalue, the least in magnitude.
func (m Mat3[T]) Polar() (r, s Mat3[T]) {
	u, values, v := m.svd()
	r = u.Mul(v.Transpose())
	if machine.Deriving() {
		r = differentiablePolar[T](m, r, u, Diag3(values), v)
	}
	half := r.Transpose().Mul(m).Scale(0.5)
	return r, half.Add(half.Transpose())
}

// SymEigen returns the eigenvalues of a symmetric m, greatest first, and a rotation whose columns are
// the eigenvectors: m = vectors diag(values) vectorsᵀ. Of any other m it decomposes (m + mᵀ)/2.
func (m Mat3[T]) SymEigen() (values Vec3[T], vectors Mat3[T]) {
	values, vectors = m.symEigen()
	if machine.Deriving() {
		var d Mat3[T]
		d, vectors = differentiableEigen[T](m, Diag3(values), vectors)
		values = d.diagonal()
	}
	return values, vectors
}

func (m Mat3[T]) symEigen() (values Vec3[T], vectors Mat3[T]) {
	scale, unscale := normalizer(m.largest())
	m = m.Scale(scale)
	m = m.Add(m.Transpose()).Scale(0.5)
	// Shifted until no eigenvalue is negative, m has its eigenvectors as singular vectors.
	shift := num.Sqrt(m.Row(0).Dot(m.Row(0)) + m.Row(1).Dot(m.Row(1)) + m.Row(2).Dot(m.Row(2)))
	_, vectors = m.Add(Diag3(Vec3[T]{shift, shift, shift})).orthogonalColumns()
	image := m.Mul(vectors)
	values.X = vectors.Col(0).Dot(image.Col(0))
	values.Y = min(vectors.Col(1).Dot(image.Col(1)), values.X)
	values.Z = min(vectors.Col(2).Dot(image.Col(2)), values.Y)
	return values.Scale(unscale), vectors
}

// orthogonalColumns finds a rotation v such that b = m v has orthogonal columns, longest first.
func (m Mat3[T]) orthogonalColumns() (b, v Mat3[T]) {
	identity := Identity3[T]()
	c0 := line[T, Vec3[T]]{m.Col(0), identity.Row(0)}
	c1 := line[T, Vec3[T]]{m.Col(1), identity.Row(1)}
	c2 := line[T, Vec3[T]]{m.Col(2), identity.Row(2)}
	for sweep, turns := 0, 1; sweep < maxSweeps && turns > 0; sweep++ {
		turns = orthogonalize(&c0, &c1) + orthogonalize(&c0, &c2) + orthogonalize(&c1, &c2)
	}
	longerFirst(&c0, &c1)
	longerFirst(&c0, &c2)
	longerFirst(&c1, &c2)
	return Cols3(c0.value, c1.value, c2.value), Cols3(c0.basis, c1.basis, c2.basis)
}

// SVD returns the singular value decomposition m = u diag(s) vᵀ, where u and v are rotations. The
// values fall in magnitude, and only the last can be negative: it has the determinant's sign.
func (m Mat4[T]) SVD() (u Mat4[T], s Vec4[T], v Mat4[T]) {
	u, s, v = m.svd()
	if machine.Deriving() {
		var d Mat4[T]
		u, d, v = differentiableSVD[T](m, u, Diag4(s), v)
		s = d.diagonal()
	}
	return u, s, v
}

func (m Mat4[T]) svd() (u Mat4[T], s Vec4[T], v Mat4[T]) {
	scale, unscale := normalizer(m.largest())
	b, v := m.Scale(scale).orthogonalColumns()
	// b = u diag(s), but normalising its columns would fail where they vanish. Rotating it to
	// triangular form gives a rotation u whatever its rank.
	identity := Identity4[T]()
	r0 := line[T, Vec4[T]]{b.Row(0), identity.Row(0)}
	r1 := line[T, Vec4[T]]{b.Row(1), identity.Row(1)}
	r2 := line[T, Vec4[T]]{b.Row(2), identity.Row(2)}
	r3 := line[T, Vec4[T]]{b.Row(3), identity.Row(3)}
	eliminate(&r0, &r1, r0.value.X, r1.value.X)
	eliminate(&r0, &r2, r0.value.X, r2.value.X)
	eliminate(&r0, &r3, r0.value.X, r3.value.X)
	eliminate(&r1, &r2, r1.value.Y, r2.value.Y)
	eliminate(&r1, &r3, r1.value.Y, r3.value.Y)
	eliminate(&r2, &r3, r2.value.Z, r3.value.Z)
	s = Vec4[T]{r0.value.X, r1.value.Y, r2.value.Z, r3.value.W}
	// Rounding can misorder values that are nearly equal.
	s.Y = min(s.Y, s.X)
	s.Z = min(s.Z, s.Y)
	s.W = num.Clamp(s.W, -s.Z, s.Z)
	return Cols4(r0.basis, r1.basis, r2.basis, r3.basis), s.Scale(unscale), v
}

// Polar returns the polar decomposition m = r s, where s is symmetric and r is a rotation nearest to m.
// If m reflects, s has one negative eigenvalue, the least in magnitude.
func (m Mat4[T]) Polar() (r, s Mat4[T]) {
	u, values, v := m.svd()
	r = u.Mul(v.Transpose())
	if machine.Deriving() {
		r = differentiablePolar[T](m, r, u, Diag4(values), v)
	}
	half := r.Transpose().Mul(m).Scale(0.5)
	return r, half.Add(half.Transpose())
}

// SymEigen returns the eigenvalues of a symmetric m, greatest first, and a rotation whose columns are
// the eigenvectors: m = vectors diag(values) vectorsᵀ. Of any other m it decomposes (m + mᵀ)/2.
func (m Mat4[T]) SymEigen() (values Vec4[T], vectors Mat4[T]) {
	values, vectors = m.symEigen()
	if machine.Deriving() {
		var d Mat4[T]
		d, vectors = differentiableEigen[T](m, Diag4(values), vectors)
		values = d.diagonal()
	}
	return values, vectors
}

func (m Mat4[T]) symEigen() (values Vec4[T], vectors Mat4[T]) {
	scale, unscale := normalizer(m.largest())
	m = m.Scale(scale)
	m = m.Add(m.Transpose()).Scale(0.5)
	// Shifted until no eigenvalue is negative, m has its eigenvectors as singular vectors.
	shift := num.Sqrt(m.Row(0).Dot(m.Row(0)) + m.Row(1).Dot(m.Row(1)) + m.Row(2).Dot(m.Row(2)) + m.Row(3).Dot(m.Row(3)))
	_, vectors = m.Add(Diag4(Vec4[T]{shift, shift, shift, shift})).orthogonalColumns()
	image := m.Mul(vectors)
	values.X = vectors.Col(0).Dot(image.Col(0))
	values.Y = min(vectors.Col(1).Dot(image.Col(1)), values.X)
	values.Z = min(vectors.Col(2).Dot(image.Col(2)), values.Y)
	values.W = min(vectors.Col(3).Dot(image.Col(3)), values.Z)
	return values.Scale(unscale), vectors
}

// orthogonalColumns finds a rotation v such that b = m v has orthogonal columns, longest first.
func (m Mat4[T]) orthogonalColumns() (b, v Mat4[T]) {
	identity := Identity4[T]()
	c0 := line[T, Vec4[T]]{m.Col(0), identity.Row(0)}
	c1 := line[T, Vec4[T]]{m.Col(1), identity.Row(1)}
	c2 := line[T, Vec4[T]]{m.Col(2), identity.Row(2)}
	c3 := line[T, Vec4[T]]{m.Col(3), identity.Row(3)}
	for sweep, turns := 0, 1; sweep < maxSweeps && turns > 0; sweep++ {
		turns = orthogonalize(&c0, &c1) + orthogonalize(&c0, &c2) + orthogonalize(&c0, &c3)
		turns += orthogonalize(&c1, &c2) + orthogonalize(&c1, &c3) + orthogonalize(&c2, &c3)
	}
	longerFirst(&c0, &c1)
	longerFirst(&c2, &c3)
	longerFirst(&c0, &c2)
	longerFirst(&c1, &c3)
	longerFirst(&c1, &c2)
	return Cols4(c0.value, c1.value, c2.value, c3.value), Cols4(c0.basis, c1.basis, c2.basis, c3.basis)
}
