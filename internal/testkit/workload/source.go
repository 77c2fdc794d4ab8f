package workload

import (
	"math"
	"slices"
	"strconv"

	"github.com/hark/hark/internal/gen/draw"
)

const (
	queryStream = 0x71756572
	eventStream = 0x6576656e
)

type source = draw.Source

func rounded(number float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(number*scale) / scale
}

// labels is a set of texts: a prefix followed by each number below count.
type labels struct {
	prefix string
	count  int
	// weights is nil when they weigh the same.
	weights draw.Weights
}

func evenLabels(prefix string, count int) labels { return labels{prefix: prefix, count: max(count, 1)} }

// skewedLabels gives label n the weight 1/(n+offset): Zipf's law, flatter for a larger offset.
func skewedLabels(prefix string, count int, offset float64) labels {
	set := evenLabels(prefix, count)
	set.weights = draw.Zipf(set.count, 1, offset)
	return set
}

func (l labels) draw(s source) string {
	if l.weights == nil {
		return l.prefix + strconv.Itoa(s.Below(l.count))
	}
	return l.prefix + strconv.Itoa(l.weights.Draw(s))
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
