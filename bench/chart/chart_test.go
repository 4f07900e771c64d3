package main

import (
	"encoding/xml"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestChart(t *testing.T) {
	c, err := read(strings.NewReader(`{"seconds": {
		"a<b":    {"kiln": 2, "c/gcc": 8, "c/clang": 2, "ispc/x8": 2},
		"dot":    {"kiln": 1, "c/gcc": 16, "c/clang": 32, "ispc/x8": 4},
		"launch": {"kiln": 1, "numba": 12}}}`), "kiln")
	if err != nil {
		t.Fatal(err)
	}
	want := &chart{[]string{"kiln", "ispc", "c"}, []group{
		{"dot", map[string]float64{"kiln": 4, "ispc": 1, "c": 0.25}},
		{"a<b", map[string]float64{"kiln": 1, "ispc": 1, "c": 1}},
		{"geomean", map[string]float64{"kiln": 2, "ispc": 1, "c": 0.5}},
	}}
	if !reflect.DeepEqual(c, want) {
		t.Errorf("the chart is %v, want %v", c, want)
	}

	var document struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(c.svg()), &document); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"a<b", "4.00", "geomean", "ISPC"} {
		if !slices.Contains(document.Texts, text) {
			t.Errorf("no %q among %q", text, document.Texts)
		}
	}
}

func TestBadResults(t *testing.T) {
	for input, want := range map[string]string{
		`Milliseconds`:                    "not what bench/peers/run --json prints",
		`{}`:                              "no kernel workloads",
		`{"failures": ["go dot: wrong"]}`: "go dot: wrong",
		`{"seconds": {"dot": {"go": 1, "c": 1}}}`:    "needs times for kiln",
		`{"seconds": {"dot": {"kiln": 1}}}`:          "at least one peer",
		`{"seconds": {"dot": {"kiln": 0, "go": 1}}}`: "the time of kiln is 0",
	} {
		if _, err := read(strings.NewReader(input), "kiln"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", input, err, want)
		}
	}
}
