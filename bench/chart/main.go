// Chart draws the results of the benchmark in bench/peers as an SVG bar chart.
//
//	bench/peers/run --with kiln=bin/bench --json | go run ./bench/chart > docs/performance.svg
//
// A bar is a contestant's speed against the fastest peer of that workload. The
// subject is not a peer, so only its bars can be longer than 1.
package main

import (
	"flag"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	subject := flag.String("subject", "kiln", "the contestant to compare with the others")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatal("usage: chart [-subject NAME] < results.json > chart.svg")
	}
	c, err := read(os.Stdin, *subject)
	if err == nil {
		_, err = os.Stdout.WriteString(c.svg())
	}
	if err != nil {
		log.Fatal(err)
	}
}
