// Package experiment has what the experiments of hark bench share. Each package below it repeats
// those of one published work, beside hark's defaults.
package experiment

import (
	"runtime"
	"slices"
)

// Median is the middle one of some figures, or the mean of the middle two.
func Median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// LiveHeap is the bytes that the whole process can still reach.
func LiveHeap() int64 {
	runtime.GC()
	runtime.GC() // What sits in a sync.Pool outlives one collection.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
