package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kiln/kiln"
)

func TestFindsWhatSortingFinds(t *testing.T) {
	p, err := kiln.Open(kiln.Config{Arch: kiln.CPU, Cache: kiln.CacheConfig{Mode: kiln.CacheOff}})
	if err != nil {
		t.Fatal(err)
	}
	items, queries := make([]embedding, 500), make([]embedding, 3)
	matches := [][]match{make([]match, 1), make([]match, 10), make([]match, 20)}
	distances := kiln.NewField2[float32](len(queries), len(items))
	if err := errors.Join(inventOn(p, items, 0), inventOn(p, queries, 0.7)); err != nil {
		t.Fatal(err)
	}
	for _, count := range []int{500, 4} {
		if err := searchOn(p, matches, queries, items[:count], distances); err != nil {
			t.Fatal(err)
		}
		for q, best := range matches {
			var sorted []match
			for i := range count {
				sorted = append(sorted, match{i, squaredDistance(&queries[q], &items[i])})
			}
			slices.SortFunc(sorted, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })
			sorted = append(sorted, slices.Repeat([]match{{index: -1}}, len(best))...)[:len(best)]
			if best[0].index != q || !slices.EqualFunc(best, sorted, func(a, b match) bool { return a.index == b.index }) {
				t.Errorf("query %d among %d: got %v, want %v", q, count, best, sorted)
			}
		}
	}
	if err := run(p, matchCount, filepath.Join(t.TempDir(), "search.png")); err != nil {
		t.Error(err)
	}
}
