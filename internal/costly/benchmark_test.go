package costly_test

import (
	"context"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/published"
)

// A coin is a transport that costs next to nothing. It passes a quarter of the requests.
type coin struct{ seed maphash.Seed }

var passes, fails = []byte(`{"result":true}`), []byte(`{"result":false}`)

func (c coin) Call(_ context.Context, request []byte) ([]byte, error) {
	if maphash.Bytes(c.seed, request)%4 == 0 {
		return passes, nil
	}
	return fails, nil
}

func (coin) Close() error { return nil }

// BenchmarkBookkeeping has 20,000 subscriptions, each of 3 to 8 of 10,000 predicates.
func BenchmarkBookkeeping(b *testing.B) {
	for _, name := range published.Planners() {
		b.Run(name, func(b *testing.B) {
			r, random := must(engine.New(engine.Config{Planner: published.Planner(name)})), rand.New(rand.NewPCG(1, 2))
			must(0, r.SetFunction("p", function.Definition{Arguments: 2, Transport: coin{maphash.MakeSeed()}}))
			for i := range 20_000 {
				terms := make([]string, 3+random.IntN(6))
				for i := range terms {
					terms[i] = fmt.Sprintf("p(x, %d)", random.IntN(10_000))
				}
				must(0, r.Subscribe(strconv.Itoa(i), strings.Join(terms, " AND ")))
			}
			r.Compact()
			var notes []engine.Notification
			for x := 0; b.Loop(); x++ {
				notes = must(r.Publish(b.Context(), engine.Event{Data: []byte(`{"x":` + strconv.Itoa(x) + `}`)}, notes[:0]))
			}
			calls := float64(r.Stats().FunctionCalls)
			b.ReportMetric(calls/float64(b.N), "calls/op")
			b.ReportMetric(float64(b.Elapsed())/calls, "ns/call")
		})
	}
}
