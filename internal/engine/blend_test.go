package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/testkit"
)

func blendQuery(random *rand.Rand, plainOnly bool) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	top, per := fmt.Sprint("TOP ", 1+random.IntN(3)), pick(" PER 40s", " PER 25 EVENTS")
	if plainOnly {
		per = " PER 25 EVENTS"
	}
	kinds := []string{
		fmt.Sprint(top, " BY abs(x - ", random.IntN(1000), ") ASC", per), top + " BY x" + per, fmt.Sprint("WHERE x > ", random.IntN(900), " ", top, " BY x", per),
		top + " BY x" + pick(" EVERY 30s", " EVERY 17 EVENTS") + pick("", " ONCE PER key FOR 50s"), "WHERE x > 500 ONCE PER key" + pick(" FOR 20s", " UNTIL x < 200"), "WHERE x > 950",
	}
	if !plainOnly {
		kinds = append(kinds, top+pick(" DISTINCT key", " LATEST key")+" BY x"+per, top+" BY x HALF LIFE 7s"+pick(per, " EVERY 30s"))
	}
	return pick("", "FROM a ") + pick(kinds...)
}

// Engines that began to count at different times are split and merged, beside one that has all the subscriptions.
func TestBlendedEnginesAgreeWithOne(t *testing.T) {
	t.Parallel()
	for seed, ranker := range []string{published.DefaultRanker, published.DefaultRanker, published.Rankers()[1], slices.Max(published.Rankers())} {
		random, config := rand.New(rand.NewPCG(1, uint64(seed))), engine.Config{Ranker: published.Ranker(ranker)}
		whole, parts := newEngine(t, config), []*engine.Engine{newEngine(t, config), newEngine(t, config)}
		partOf := func(id string, count int) int { return len(id) % count }
		now, ids, compared := time.Unix(1e9, 0), 0, 0
		for step := range 480 {
			// At first, only one part has any.
			for range 2 * max(0, 1-step/150) {
				id := fmt.Sprintf("s%03d", ids) + strings.Repeat("x", random.IntN(1+min(29, step/20*5)))
				query := blendQuery(random, ranker != published.DefaultRanker)
				testkit.Check(t, whole.Subscribe(id, query))
				testkit.Check(t, parts[partOf(id, len(parts))].Subscribe(id, query))
				ids++
			}
			if count := map[int]int{60: 6, 170: 1, 250: 3, 320: 5, 400: 2}[step]; count > 0 {
				var next []*engine.Engine
				for number := range count {
					snapshot, err := engine.Blend(parts, func(id string) bool { return partOf(id, count) == number })
					testkit.Check(t, err)
					var saved bytes.Buffer
					_, err = snapshot.WriteTo(&saved)
					testkit.Check(t, err)
					next = append(next, restored(t, config, save(t, restored(t, config, saved.Bytes()))))
				}
				parts = next
			}
			now = now.Add(time.Duration(random.IntN(2000)) * time.Millisecond)
			event := engine.Event{Topic: []string{"a", "b"}[random.IntN(2)], Time: now, Seq: uint64(step + 1), Data: fmt.Appendf(nil, `{"x":%d,"key":%d}`, 1+random.IntN(1000), random.IntN(8))}
			spell := func(engines ...*engine.Engine) (lines []string) {
				for _, e := range engines {
					for _, n := range publish(t, e, event) {
						if n.Event == nil {
							n.Event = &event
						}
						lines = append(lines, fmt.Sprintln(n.Subscription, n.Event.Seq, n.Rank, n.Score, n.Cleared))
					}
				}
				slices.Sort(lines)
				return lines
			}
			got, want := spell(parts...), spell(whole)
			if compared += len(want); !slices.Equal(got, want) {
				t.Fatalf("ranker %q, seed %d, step %d:\n got %q\nwant %q", ranker, seed, step, got, want)
			}
		}
		if compared < 5000 {
			t.Errorf("only %d notifications were compared", compared)
		}
	}
}
