package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/kiln/kiln/internal/cache"
)

// table is text in columns.
type table struct{ rows strings.Builder }

// add appends a row. Its cells come from files, which must not be able to steer the terminal.
func (t *table) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	t.rows.WriteString(strings.Join(cells, "\t") + "\n")
}

func (t *table) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(w, t.rows.String()) // writing to memory does not fail
	_ = w.Flush()
	return text.String()
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, s)
}

func shortKey(k cache.Key) string { return k.String()[:13] }

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func byteSize(n int64) string {
	size, unit := float64(n), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	if unit == "B" {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}

func countFiles(n int) string {
	if n == 1 {
		return "1 file"
	}
	return fmt.Sprintf("%d files", n)
}

// cacheProgress keeps one line on a terminal up to date. Work that ends quickly shows nothing.
type cacheProgress struct {
	terminal io.Writer // nil for none
	next     time.Time
	shown    bool
}

const progressInterval = 200 * time.Millisecond

func newCacheProgress(w io.Writer) *cacheProgress {
	p := &cacheProgress{next: time.Now().Add(progressInterval)}
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			p.terminal = w
		}
	}
	return p
}

func (p *cacheProgress) report(step string, done, total int) {
	if p.terminal != nil && !time.Now().Before(p.next) {
		p.next, p.shown = time.Now().Add(progressInterval), true
		_, _ = fmt.Fprintf(p.terminal, "\r%s %d of %d\x1b[K", step, done, total)
	}
}

func (p *cacheProgress) clear() {
	if p.shown {
		_, _ = io.WriteString(p.terminal, "\r\x1b[K")
	}
}
