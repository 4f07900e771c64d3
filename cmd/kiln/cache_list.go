package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kiln/kiln/internal/cache"
)

func newCacheList(flags *cacheFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "ls",
		Short:             "List the entries, by kernel and age",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			items := []cacheItem{}
			err := visitCache(cmd, flags.open(cache.Config{}), ofKinds(cache.KindEntry), func(_ cache.File, item cacheItem, _ *cache.Entry) {
				items = append(items, item)
			})
			if err != nil {
				return err
			}
			slices.SortStableFunc(items, func(a, b cacheItem) int {
				return cmp.Or(strings.Compare(a.Kernel, b.Kernel), a.Created.Compare(b.Created))
			})
			var rows table
			rows.add("KEY", "KERNEL", "TARGET", "SIZE", "LAST USED", "STATE")
			for _, item := range items {
				rows.add(shortKey(item.Key), cmp.Or(item.Kernel, "-"), cmp.Or(item.Target, item.Backend), byteSize(item.Size), localTime(item.Used), item.State)
			}
			return printCacheResult(cmd, flags, items, rows.String())
		},
	}
}

type cacheStats struct {
	Dir          string         `json:"dir"`
	Bytes        int64          `json:"bytes"`
	Entries      int            `json:"entries"`
	OtherVersion int            `json:"otherVersion"`
	Damaged      int            `json:"damaged"`
	Kernels      int            `json:"kernels"`
	Records      int            `json:"records"`
	Targets      map[string]int `json:"targets"`
}

func newCacheStats(flags *cacheFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "stats",
		Short:             "Sum up the cache",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c := flags.open(cache.Config{})
			stats := cacheStats{Dir: c.Dir(), Targets: map[string]int{}}
			kernels := map[string]bool{}
			count := func(f cache.File) (read bool) {
				stats.Bytes += f.Size
				if f.Kind != cache.KindEntry {
					stats.Records++
				}
				return f.Kind == cache.KindEntry
			}
			err := visitCache(cmd, c, count, func(_ cache.File, item cacheItem, e *cache.Entry) {
				stats.Entries++
				switch item.State {
				case cacheOther:
					stats.OtherVersion++
				case cacheDamaged:
					stats.Damaged++
				}
				if e != nil {
					kernels[e.Kernel] = true
					stats.Targets[e.Target]++
				}
			})
			if err != nil {
				return err
			}
			stats.Kernels = len(kernels)
			return printCacheResult(cmd, flags, stats, stats.String())
		},
	}
}

func (s cacheStats) String() string {
	var rows table
	rows.add("folder", s.Dir)
	rows.add("size", byteSize(s.Bytes))
	rows.add("entries", fmt.Sprintf("%d (%d of other versions, %d damaged)", s.Entries, s.OtherVersion, s.Damaged))
	for _, target := range slices.Sorted(maps.Keys(s.Targets)) {
		rows.add("  "+target, fmt.Sprint(s.Targets[target]))
	}
	rows.add("kernels", fmt.Sprint(s.Kernels))
	rows.add("records", fmt.Sprint(s.Records))
	return rows.String()
}
