package rankers

import (
	"math"
	"sort"
)

// QueueCapacity returns the paper's L: the worst rank on arrival from which an event has
// a chance of sigma to reach the top k of a window of n. It is at least k.
func QueueCapacity(n uint64, k int, sigma float64) int {
	if n <= uint64(k) {
		return k
	}
	unlikely := func(rank int) bool { return uint64(rank) > n || chanceBound(float64(n), k, rank) < sigma }
	beyond := 2 * k
	for !unlikely(beyond) {
		beyond *= 2
	}
	return k + sort.Search(beyond-k, func(i int) bool { return unlikely(k + 1 + i) })
}

// chanceBound is n/2 times the chance that an event of some rank in its first window is
// among the top k of its last, when events come in random order.
func chanceBound(n float64, k, rank int) float64 {
	older := float64(rank - 1)
	ways := logChoose(n-1, older)
	var sum float64
	for j := range k {
		newer := float64(j)
		sum += math.Exp(ways + logChoose(n-1, newer) - logChoose(2*n-2, older+newer))
	}
	return n / 2 * n / (2*n - 1) * sum
}

func logChoose(n, k float64) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n float64) float64 {
	logarithm, _ := math.Lgamma(n + 1)
	return logarithm
}
