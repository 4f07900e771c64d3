package main

import (
	"cmp"
	"fmt"
	"go/token"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kiln/kiln/internal/compile"
	"github.com/kiln/kiln/internal/format/fieldspec"
	"github.com/kiln/kiln/internal/format/footprint"
	"github.com/kiln/kiln/internal/tool/bundler"
)

// writeHeading names a recorded variant, and the layout of each field. That of a gradient or a dual follows from its field's.
func writeHeading(out io.Writer, v bundler.Variant) error {
	var lines, fields []string
	if v.Label != "" {
		lines = append(lines, "variant "+v.Label+"\n")
	}
	for _, place := range v.Footprint.Places {
		if place.Kind != footprint.Field || strings.HasSuffix(place.Name, "()") {
			continue
		}
		var d *fieldspec.Description
		if v.Layouts != nil {
			d = v.Layouts[place.Class]
		}
		lines, fields = append(lines, fmt.Sprintf("layout of %s: %s\n", place.Name, d.Summary())), append(fields, place.Name)
	}
	if v.Label == "" && fields != nil {
		lines = []string{fmt.Sprintf("layout of %s: taken to be dense; -variants gives that of a launch\n", strings.Join(fields, ", "))}
	}
	_, err := io.WriteString(out, strings.Join(lines, ""))
	return err
}

// writeRemarks writes each remark once for its line, with how often it was made.
func writeRemarks(out io.Writer, fset *token.FileSet, r compile.Request) error {
	type remark struct {
		file string
		line int
		text string
	}
	counts := map[remark]int{}
	err := r.Remarks(func(pos int, text string) {
		at := fset.Position(token.Pos(pos))
		counts[remark{at.Filename, at.Line, text}]++
	})
	if err != nil {
		return err
	}
	var report strings.Builder
	for _, r := range slices.SortedFunc(maps.Keys(counts), func(a, b remark) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	}) {
		fmt.Fprintf(&report, "%s:%d: %s", r.file, r.line, r.text)
		if n := counts[r]; n > 1 {
			fmt.Fprintf(&report, " (%d times)", n)
		}
		report.WriteString("\n")
	}
	_, err = io.WriteString(out, report.String())
	return err
}
