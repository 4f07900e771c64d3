//go:build excerpts

package main

import (
	"math/rand/v2"
	"strings"

	"github.com/kiln/kiln"
)

//kiln:kernel
func countWord(counts []int32, pages []string, word string) {
	kiln.For(len(pages), func(i int) {
		page, count := pages[i], int32(0)
		for at := 0; at+len(word) <= len(page); at++ {
			if page[at:at+len(word)] == word {
				count++
			}
		}
		counts[i] = count
	})
}

// countByLibrary has assembly to compete with.
//
//kiln:kernel
func countByLibrary(counts []int32, pages []string, word string) {
	kiln.For(len(pages), func(i int) { counts[i] = int32(strings.Count(pages[i], word)) })
}

func prepareSearch(shrink int) job { return prepareText(shrink, countWord, countWordOn) }

func prepareCount(shrink int) job { return prepareText(shrink, countByLibrary, countByLibraryOn) }

// prepareText makes pages of 100 to 500 words, from a vocabulary in which early words are frequent.
func prepareText(shrink int, asGo func([]int32, []string, string), on func(kiln.Target, []int32, []string, string) error) job {
	const letters = "eeeeeeeetttttaaaaaoooooiiiinnnnssssrrrrhhhlllddcumfpgwybvk"
	random, vocabulary := rand.New(rand.NewPCG(5, 6)), make([]string, 5000)
	for i := range vocabulary {
		for range 3 + i%7 {
			vocabulary[i] += string(letters[random.IntN(len(letters))])
		}
	}
	pages, frequency := make([]string, 4000/shrink), rand.NewZipf(random, 1.1, 2, uint64(len(vocabulary)-1))
	for i := range pages {
		words := make([]string, 100+random.IntN(400))
		for k := range words {
			words[k] = vocabulary[frequency.Uint64()]
		}
		pages[i] = strings.Join(words, " ")
	}
	counts, word := make([]int32, len(pages)), vocabulary[32]
	return job{
		asGo:     func() { asGo(counts, pages, word) },
		on:       func(t kiln.Target) error { return on(t, counts, pages, word) },
		checksum: func() float64 { return checksum(counts) },
	}
}
