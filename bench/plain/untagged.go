//go:build !excerpts

package main

//go:generate go tool kiln gen

import "log"

func main() {
	log.Fatal("this benchmark needs generated code that is not checked in; run make bench-plain")
}
