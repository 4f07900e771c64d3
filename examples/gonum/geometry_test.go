//go:build excerpts

package main

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-gl/mathgl/mgl32"
	"github.com/kiln/kiln"
	"gonum.org/v1/gonum/spatial/r3"
)

// Neither module knows of kiln. These tests are here so that kiln's own go.mod has neither.

//kiln:kernel
func mirrored(points []r3.Vec, mirror r3.Triangle, turn r3.Rotation, room r3.Box) {
	normal := r3.Cross(r3.Sub(mirror[1], mirror[0]), r3.Sub(mirror[2], mirror[0]))
	kiln.For(len(points), func(i int) {
		if p := turn.Rotate(points[i]); room.Contains(p) {
			points[i] = r3.Sub(p, r3.Scale(2*r3.Dot(r3.Sub(p, mirror.Centroid()), normal)/r3.Norm2(normal), normal))
		}
	})
}

//kiln:kernel
func projected(points []mgl32.Vec3, eye mgl32.Vec3, turn mgl32.Quat) {
	camera := mgl32.Frustum(-1, 1, -1, 1, 1, 100).Mul4(mgl32.LookAtV(eye, mgl32.Vec3{}, mgl32.Vec3{0, 1, 0}))
	kiln.For(len(points), func(i int) {
		if p := turn.Normalize().Rotate(points[i]); !p.ApproxEqual(eye) {
			points[i] = mgl32.TransformCoordinate(p, camera.Mul4(mgl32.Translate3D(p.Elem()).Inv()).Transpose())
		}
	})
}

func TestKernelsCallOtherModules(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var wide []r3.Vec
	var narrow []mgl32.Vec3
	for range 101 {
		wide = append(wide, r3.Vec{X: random.Float64(), Y: random.Float64(), Z: random.Float64()})
		narrow = append(narrow, mgl32.Vec3{random.Float32(), random.Float32(), random.Float32()})
	}

	mirror, turn, room := r3.Triangle{{X: 1}, {Y: 2}, {Z: 3}}, r3.NewRotation(0.3, r3.Vec{X: 1, Z: 1}), r3.NewBox(0, 0, 0, 1, 1, 0.7)
	wantWide := slices.Clone(wide)
	mirrored(wantWide, mirror, turn, room)
	if err := mirroredOn(p, wide, mirror, turn, room); err != nil || !slices.Equal(wide, wantWide) {
		t.Errorf("r3: got %v and %v, want %v", wide[:2], err, wantWide[:2])
	}

	eye, spin := mgl32.Vec3{3, 4, 5}, mgl32.Quat{W: 1, V: mgl32.Vec3{1, 2, 3}}
	wantNarrow := slices.Clone(narrow)
	projected(wantNarrow, eye, spin)
	if err := projectedOn(p, narrow, eye, spin); err != nil || !slices.Equal(narrow, wantNarrow) {
		t.Errorf("mgl32: got %v and %v, want %v", narrow[:2], err, wantNarrow[:2])
	}
}
