package main

import (
	"math"

	"github.com/kiln/kiln"
	"github.com/kiln/kiln/num"
)

//go:generate go tool kiln gen

// An embedding here is a small square picture, so that you can see what is near what.
const side = 16

type embedding [side * side]float32

type match struct {
	index    int
	distance float32 // squared
}

// search fills each matches[q] with the items nearest to queries[q], the nearest first. It is exact: it looks
// at them all. If there are too few, the rest have index -1. It needs a cell of distances for each query and item.
//
//kiln:kernel fastmath
func search(matches [][]match, queries, items []embedding, distances *kiln.Field2[float32]) {
	// Each item comes from memory once, and meets all the queries while it is in the cache.
	kiln.For(len(items), func(i int) {
		for q := range queries {
			distances.Set(q, i, squaredDistance(&queries[q], &items[i]))
		}
	})
	kiln.For(len(queries), func(q int) {
		best := matches[q]
		for k := range best {
			best[k] = match{-1, math.MaxFloat32}
		}
		for i := range items {
			insert(best, match{i, distances.At(q, i)})
		}
	})
}

func squaredDistance(a, b *embedding) (sum float32) {
	for d := range a {
		sum += (a[d] - b[d]) * (a[d] - b[d])
	}
	return sum
}

// insert puts m in its place in a sorted list, whose last match drops out.
func insert(best []match, m match) {
	for k := len(best) - 1; k >= 0 && m.distance < best[k].distance; k-- {
		if k+1 < len(best) {
			best[k+1] = best[k]
		}
		best[k] = m
	}
}

// invent makes each item from two waves that its index picks, and adds noise.
//
//kiln:kernel fastmath
func invent(items []embedding, noise float32) {
	kiln.For(len(items), func(i int) {
		var dice [6]float32
		for n := range dice {
			dice[n] = 2*num.Random[float32](uint64(n), i) - 1
		}
		for d := range items[i] {
			x, y := float32(d%side-side/2), float32(d/side-side/2)
			waves := num.Sin(0.8*(dice[0]*x+dice[1]*y)+3*dice[2]) + num.Sin(0.8*(dice[3]*x+dice[4]*y)+3*dice[5])
			items[i][d] = waves + noise*num.RandomNormal[float32](uint64(len(dice)+d), i)
		}
	})
}
