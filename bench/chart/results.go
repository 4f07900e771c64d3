package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
)

// chart has a group of bars for each workload, and a last one for the geometric means.
type chart struct {
	contestants []string // the subject, then the peers from fastest to slowest
	groups      []group
}

type group struct {
	name   string
	speeds map[string]float64 // by contestant
}

// latencies are the rows of the results that are not kernels.
var latencies = []string{"launch", "cold", "warm", "process"}

func read(in io.Reader, subject string) (*chart, error) {
	var results struct {
		Seconds  map[string]map[string]float64 // by workload, then by PEER or PEER/BUILD
		Failures []string
	}
	if err := json.NewDecoder(in).Decode(&results); err != nil {
		return nil, fmt.Errorf("the input is not what bench/peers/run --json prints: %w", err)
	}
	if len(results.Failures) > 0 {
		return nil, fmt.Errorf("the run had failures: %s", strings.Join(results.Failures, "; "))
	}
	c := new(chart)
	for _, name := range slices.Sorted(maps.Keys(results.Seconds)) {
		if slices.Contains(latencies, name) {
			continue
		}
		speeds, err := speedsOf(results.Seconds[name], subject)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		c.groups = append(c.groups, group{name, speeds})
	}
	if len(c.groups) == 0 {
		return nil, errors.New("the results have no kernel workloads")
	}
	slices.SortStableFunc(c.groups, func(a, b group) int { return cmp.Compare(b.speeds[subject], a.speeds[subject]) })

	means := geometricMeans(c.groups)
	c.groups = append(c.groups, group{"geomean", means})
	peers := slices.DeleteFunc(slices.Sorted(maps.Keys(means)), func(name string) bool { return name == subject })
	slices.SortStableFunc(peers, func(a, b string) int { return cmp.Compare(means[b], means[a]) })
	c.contestants = append([]string{subject}, peers...)
	return c, nil
}

// speedsOf takes each contestant at its better build.
func speedsOf(seconds map[string]float64, subject string) (map[string]float64, error) {
	fastestPeer := math.Inf(1)
	for _, build := range slices.Sorted(maps.Keys(seconds)) {
		if seconds[build] <= 0 {
			return nil, fmt.Errorf("the time of %s is %v", build, seconds[build])
		}
		if build != subject {
			fastestPeer = min(fastestPeer, seconds[build])
		}
	}
	if _, ran := seconds[subject]; !ran || len(seconds) < 2 {
		return nil, fmt.Errorf("a chart needs times for %s and for at least one peer", subject)
	}
	speeds := map[string]float64{}
	for build, s := range seconds {
		name, _, _ := strings.Cut(build, "/")
		speeds[name] = max(speeds[name], fastestPeer/s)
	}
	return speeds, nil
}

// geometricMeans leaves out a contestant that missed a workload.
func geometricMeans(groups []group) map[string]float64 {
	means := map[string]float64{}
	for name := range groups[0].speeds {
		product := 1.0
		for _, g := range groups {
			product *= g.speeds[name]
		}
		if product > 0 {
			means[name] = math.Pow(product, 1/float64(len(groups)))
		}
	}
	return means
}
