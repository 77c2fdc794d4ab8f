package rankers

import (
	"math/rand/v2"
	"testing"

	"github.com/hark/hark/internal/rank/crowds"
)

// BenchmarkEvent has the paper's workload, once the window is full.
func BenchmarkEvent(b *testing.B) {
	const subscriptions, k, n = 400, 9, 40_000
	for _, name := range Names() {
		b.Run(name, func(b *testing.B) {
			f, random := &feed{ranker: open(b, name, countWindow(crowds.Euclidean, n), DefaultOptions())}, rand.New(rand.NewPCG(1, 2))
			draw := func(point []float64) []float64 {
				for i := range point {
					point[i] = random.Float64()
				}
				return point
			}
			for owner := range uint32(subscriptions) {
				f.Add(owner, k, draw(make([]float64, 4)))
			}
			point := make([]float64, 4)
			for range n {
				f.publish(draw(point)...)
			}
			for b.Loop() {
				f.publish(draw(point)...)
			}
		})
	}
}
