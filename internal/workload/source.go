package workload

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

const (
	queryStream = 0x71756572
	eventStream = 0x6576656e
)

// source draws from the distributions that the workloads share.
type source struct{ *rand.Rand }

func newSource(seed, stream uint64) source { return source{rand.New(rand.NewPCG(seed, stream))} }

func (s source) happens(probability float64) bool { return s.Float64() < probability }

func (s source) uniform(low, high float64) float64 { return low + s.Float64()*(high-low) }

// whole draws a whole number from low to high, ends included.
func (s source) whole(low, high int) int { return low + s.IntN(high-low+1) }

func (s source) logNormal(median, spread float64) float64 {
	return math.Exp(math.Log(median) + spread*s.NormFloat64())
}

// weighted draws 1 with the first weight, 2 with the second, and so on.
func (s source) weighted(weights ...int) int {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	choice := 0
	for left := s.IntN(total); left >= 0; choice++ {
		left -= weights[choice]
	}
	return choice
}

func rounded(number float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(number*scale) / scale
}

// labels is a set of texts: a prefix followed by each number below count.
type labels struct {
	prefix string
	count  int
	// cumulative holds the running total of the labels' weights; nil when they weigh the same.
	cumulative []float64
}

func evenLabels(prefix string, count int) labels { return labels{prefix: prefix, count: max(count, 1)} }

// skewedLabels gives label n the weight 1/(n+offset): Zipf's law, flatter for a larger offset.
func skewedLabels(prefix string, count int, offset float64) labels {
	set, total := evenLabels(prefix, count), 0.0
	for n := range set.count {
		total += 1 / (offset + float64(n))
		set.cumulative = append(set.cumulative, total)
	}
	return set
}

func (l labels) draw(s source) string {
	if l.cumulative == nil {
		return l.prefix + strconv.Itoa(s.IntN(l.count))
	}
	n, _ := slices.BinarySearch(l.cumulative, s.uniform(0, l.cumulative[l.count-1]))
	return l.prefix + strconv.Itoa(n)
}

// test draws a test that field is one of so many different labels.
func (l labels) test(s source, field string, values int) In {
	test := In{Field: field}
	for len(test.Values) < values {
		if label := l.draw(s); !slices.Contains(test.Values, label) {
			test.Values = append(test.Values, label)
		}
	}
	return test
}
