package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// race times the contestants on each workload, and writes a row as soon as it has one. The last
// contestant is the subject, whose speed is given against each of the others. The first is the
// reference for checksums. A workload that fails has no row, and then there are no means.
func race(out io.Writer, contestants []contestant, chosen []workload, rounds int) error {
	subject := len(contestants) - 1
	header := []string{"workload"}
	for _, c := range contestants {
		header = append(header, c.name+" ms")
	}
	for _, c := range contestants[:subject] {
		header = append(header, "vs "+c.name)
	}
	failures := []error{writeRow(out, header)}

	logSpeeds := make([]float64, subject)
	for _, w := range chosen {
		seconds, err := bestSeconds(contestants, w, rounds)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		row := []string{w.name}
		for _, s := range seconds {
			row = append(row, fmt.Sprintf("%.3f", s*1e3))
		}
		for i, s := range seconds[:subject] {
			speed := s / seconds[subject]
			logSpeeds[i] += math.Log(speed)
			row = append(row, fmt.Sprintf("%.2f", speed))
		}
		failures = append(failures, writeRow(out, row))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	means := append([]string{"geomean"}, make([]string, len(contestants))...)
	for _, sum := range logSpeeds {
		means = append(means, fmt.Sprintf("%.2f", math.Exp(sum/float64(len(chosen)))))
	}
	return writeRow(out, means)
}

// bestSeconds returns each contestant's least median. They take turns, so that all meet the same noise.
func bestSeconds(contestants []contestant, w workload, rounds int) ([]float64, error) {
	best := slices.Repeat([]float64{math.Inf(1)}, len(contestants))
	var want float64
	for round := range rounds {
		for i, c := range contestants {
			s, err := c.sample(w)
			if err != nil {
				return nil, fmt.Errorf("%s, by %s: %w", w.name, c.name, err)
			}
			if round == 0 && i == 0 {
				want = s.Checksum
			}
			if !(math.Abs(s.Checksum-want) <= w.tolerance*math.Abs(want)) {
				return nil, fmt.Errorf("%s: the checksum is %v by %s, but %v by %s", w.name, s.Checksum, c.name, want, contestants[0].name)
			}
			best[i] = min(best[i], s.Seconds)
		}
	}
	return best, nil
}

func writeRow(out io.Writer, cells []string) error {
	line := new(strings.Builder)
	fmt.Fprintf(line, "%-10s", cells[0])
	for _, cell := range cells[1:] {
		fmt.Fprintf(line, "%14s", cell)
	}
	_, err := fmt.Fprintln(out, line)
	return err
}
