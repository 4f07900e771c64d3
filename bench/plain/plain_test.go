//go:build excerpts

package main

import "testing"

func TestCompiledMatchesGo(t *testing.T) {
	p, err := open()
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads {
		reference, compiled := w.prepare(10), w.prepare(10)
		before := reference.checksum()
		reference.asGo()
		if err := compiled.on(p); err != nil {
			t.Fatal(err)
		}
		if got, want := compiled.checksum(), reference.checksum(); got != want || want == before {
			t.Errorf("%s: the checksum went from %v to %v, and as Go to %v", w.name, before, got, want)
		}
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
}
