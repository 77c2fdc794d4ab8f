package function

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errRefused = errors.New("connection refused")

func TestRestGrowsAndEndsWithOneProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var up atomic.Bool
		var reached atomic.Int64
		f := New("f", Definition{Transport: fake(func(ctx context.Context, request string) (string, error) {
			reached.Add(1)
			if time.Sleep(time.Millisecond); !up.Load() {
				return "", errRefused
			}
			return echo(0)(ctx, request)
		})}, nil)
		for range 25 {
			callOnce(t, f, "[]")
		}
		wantStats(t, f, Stats{Calls: 20, Retries: 40, Failures: 25, Refusals: 5, Resting: true})
		for _, seconds := range []int{1, 2, 4, 8, 16, 30, 30} {
			reached.Store(0)
			time.Sleep(time.Duration(seconds)*time.Second - time.Nanosecond)
			if outcome := callAt(t, f, "[]", noon); outcome.Took != 0 || reached.Load() != 0 {
				t.Fatalf("called within a rest of %d s", seconds)
			}
			time.Sleep(time.Nanosecond)
			if together(10, func(int) { callOnce(t, f, "[]") }); reached.Load() != 1 {
				t.Fatalf("%d probes after a rest of %d s", reached.Load(), seconds)
			}
		}

		up.Store(true)
		time.Sleep(longestRest)
		ctx, cancel := context.WithTimeout(t.Context(), time.Microsecond)
		defer cancel()
		if _, err := f.Call(ctx, []byte("[]"), noon); err == nil {
			t.Error("a probe outlasted its caller")
		}
		if got := callOnce(t, f, "[1]"); got != "[1]" || f.Stats().Resting {
			t.Errorf("got %q and %+v from a function that is up again", got, f.Stats())
		}
	})
}

func TestAHungFunctionSoonFreesItsWholeQueue(t *testing.T) {
	for limit, want := range map[int]time.Duration{1: 15 * time.Second, 32: 6 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			f := New("f", Definition{Transport: echo(time.Hour), Timeout: time.Second, Limit: limit}, nil)
			start := time.Now()
			together(1000, func(int) { callOnce(t, f, "[]") })
			if took := time.Since(start); took > want || !f.Stats().Resting {
				t.Errorf("limit %d: took %v, with %+v", limit, took, f.Stats())
			}
		})
	}
}

func TestBadArgumentsCostGoodCallsNothing(t *testing.T) {
	for name, test := range map[string]struct {
		fail fake
		run  int // Of bad calls in a row.
		rate float64
	}{
		"bad replies": {func(context.Context, string) (string, error) { return `{"error":1}`, nil }, 100, 0.3},
		"crashes":     {func(context.Context, string) (string, error) { return "", errRefused }, 2, 0.3},
		"hangs":       {echo(time.Hour), 1, 0.1},
	} {
		for _, callers := range []int{1, 64} {
			synctest.Test(t, func(t *testing.T) {
				f := New("f", Definition{Transport: fake(func(ctx context.Context, request string) (string, error) {
					if strings.Contains(request, "bad") {
						return test.fail(ctx, request)
					}
					return echo(time.Millisecond)(ctx, request)
				})}, nil)
				random, queue := rand.New(rand.NewPCG(1, 2)), make(chan string, 2000)
				for len(queue) < cap(queue) {
					args := `["good"]`
					if random.Float64() < test.rate {
						args = `["bad"]`
					}
					for range test.run {
						queue <- args
					}
				}
				close(queue)
				var lost atomic.Int64
				together(callers, func(int) {
					for args := range queue {
						if got := callOnce(t, f, args); args == `["good"]` && got != args {
							lost.Add(1)
						}
					}
				})
				if lost.Load() > 0 || f.Stats().Failures == 0 {
					t.Errorf("%s, %d callers: %d good calls lost, with %+v", name, callers, lost.Load(), f.Stats())
				}
			})
		}
	}
}

func TestReportsDoNotFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports []string
		dead := fake(func(context.Context, string) (string, error) { return "", errRefused })
		f := New("f", Definition{Transport: dead}, func(err error) {
			if reports = append(reports, err.Error()); !errors.Is(err, errRefused) {
				t.Errorf("%v has lost its cause", err)
			}
		})
		for range 1000 {
			callOnce(t, f, "[]")
		}
		time.Sleep(reportPeriod)
		callOnce(t, f, "[]")
		want := strings.Repeat("function f: connection refused\n", 3) +
			"function f: resting for 1s, as it keeps failing: connection refused (and 16 more since the last report)\n" +
			"function f: resting for 2s, as it keeps failing: connection refused (and 980 more since the last report)"
		if got := strings.Join(reports, "\n"); got != want {
			t.Error(got)
		}
	})
}

// Every mix of fates, callers that leave and merged calls keeps the limit, gives
// each caller its own result, and leaks no slot.
func TestRandomFates(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			limit := 1 + int(seed)%5
			var running, attempts atomic.Uint64
			transport := fake(func(ctx context.Context, request string) (string, error) {
				if running.Add(1) > uint64(limit) {
					t.Errorf("seed %d: over the limit", seed)
				}
				defer running.Add(^uint64(0))
				random := rand.New(rand.NewPCG(seed, attempts.Add(1)))
				delay := time.Duration(random.IntN(1500)) * time.Millisecond
				switch random.IntN(6) {
				case 0:
					time.Sleep(3 * delay)
				case 1:
					return "", errRefused
				case 2:
					panic("boom")
				}
				return echo(delay)(ctx, request)
			})
			f := New("f", Definition{Transport: transport, Limit: limit, Timeout: time.Second, Cache: time.Duration(seed%2) * time.Second}, nil)
			together(20, func(caller int) {
				random := rand.New(rand.NewPCG(seed, uint64(caller)<<32))
				for range 20 {
					args := fmt.Sprintf("[%d]", random.IntN(10))
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(9000))*time.Millisecond)
					if outcome, _ := f.Call(ctx, []byte(args), time.Now()); outcome.Result != nil && string(outcome.Result) != args {
						t.Errorf("seed %d: %s gave %s", seed, args, outcome.Result)
					}
					cancel()
				}
			})
			time.Sleep(time.Minute)
			synctest.Wait()
			if len(f.slots.taken) != 0 || f.slots.overdue != 0 || f.health.probe != 0 || f.cache != nil && len(f.cache.flights) != 0 {
				t.Errorf("seed %d: a slot, a probe or a flight is left", seed)
			}
		})
	}
}
