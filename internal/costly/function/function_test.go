package function

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Tests that involve time run in synctest's bubble, whose wall clock is fake.

// fake is a transport that answers as its function does.
type fake func(ctx context.Context, request string) (string, error)

func (f fake) Call(ctx context.Context, request []byte) ([]byte, error) {
	reply, err := f(ctx, string(request))
	return []byte(reply), err
}

func (fake) Close() error { return nil }

// echo answers with the arguments, after a delay.
func echo(delay time.Duration) fake {
	return func(ctx context.Context, request string) (string, error) {
		select {
		case <-time.After(delay):
			return strings.Replace(request, "args", "result", 1), nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func callAt(t *testing.T, f *Function, args string, now time.Time) Outcome {
	t.Helper()
	outcome, err := f.Call(t.Context(), []byte(args), now)
	if err != nil {
		t.Error(err)
	}
	return outcome
}

func callOnce(t *testing.T, f *Function, args string) string {
	t.Helper()
	return string(callAt(t, f, args, noon).Result)
}

func wantStats(t *testing.T, f *Function, want Stats) {
	t.Helper()
	if got := f.Stats(); got != want {
		t.Errorf("stats are %+v, want %+v", got, want)
	}
}

func together(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func TestGoFunctionGetsItsArgumentsAndMayKeepThem(t *testing.T) {
	attempt := 0
	f := New("f", Definition{Transport: Go(func(_ context.Context, args []json.RawMessage) (any, error) {
		if attempt++; attempt == 1 {
			clear(args[0])
			return nil, errors.New("again")
		}
		return args, nil
	})}, nil)
	if got, want := callOnce(t, f, "[1.50,\r\n \"<a b>\\n\", {\"k\":\n[1e400]}]"), `[1.50,"<a b>\n",{"k":[1e400]}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := callOnce(t, f, "[]"); got != "null" {
		t.Errorf("got %s for no arguments", got)
	}
	wantStats(t, f, Stats{Calls: 2, Retries: 1})
}

func TestGoFunctionFailures(t *testing.T) {
	giving := func(result any, err error) func() (any, error) { return func() (any, error) { return result, err } }
	for want, body := range map[string]func() (any, error){
		`function f: no\n\x1b[2J\u202e`: giving(nil, errors.New("no\n\x1b[2J\u202e")),
		"panic: boom":                   func() (any, error) { panic("boom") },
		"nil pointer":                   giving(nil, (*json.SyntaxError)(nil)),
		"ended its goroutine":           func() (any, error) { runtime.Goexit(); return 1, nil },
		"cannot be JSON":                giving(math.NaN(), nil),
		"at most 4 MiB":                 giving(strings.Repeat("x", 2*MaxResultBytes), nil),
	} {
		var report error
		transport := Go(func(context.Context, []json.RawMessage) (any, error) { return body() })
		f := New("f", Definition{Transport: transport}, func(err error) { report = err })
		got := callOnce(t, f, "[]")
		if failure, _ := errors.AsType[Failure](report); got != "" || failure.Function != "f" || !strings.Contains(report.Error(), want) {
			t.Errorf("got %q and report %v, want a failure with %s", got, report, want)
		}
		wantStats(t, f, Stats{Calls: 1, Retries: 2, Failures: 1})
	}
}

func TestThreeAttemptsOfTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var report error
		f := New("f", Definition{Transport: echo(time.Hour), Limit: 1}, func(err error) { report = err })
		if outcome := callAt(t, f, "[]", noon); outcome.Result != nil || outcome.Took != 30*time.Second {
			t.Errorf("got %+v", outcome)
		}
		if got := fmt.Sprint(report); got != "function f: no reply within 10s" {
			t.Error(got)
		}
	})
}

func TestAQueueThatMovesFailsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New("f", Definition{Transport: echo(time.Second), Timeout: 2 * time.Second}, nil)
		start := time.Now()
		together(10*DefaultLimit, func(i int) {
			args := fmt.Sprintf("[%d]", i)
			if outcome := callAt(t, f, args, noon); string(outcome.Result) != args || outcome.Took != time.Second {
				t.Errorf("%s gave %+v", args, outcome)
			}
		})
		if took := time.Since(start); took != 10*time.Second {
			t.Errorf("ten rounds of the limit took %v", took)
		}
	})
}

func TestAFunctionThatIgnoresItsContextHoldsOnlyItsSlots(t *testing.T) {
	for _, limit := range []int{1, 2, 7, 32} {
		synctest.Test(t, func(t *testing.T) {
			var entered atomic.Int64
			thaw := make(chan struct{})
			f := New("f", Definition{Limit: limit, Timeout: time.Second, Transport: Go(func(context.Context, []json.RawMessage) (any, error) {
				entered.Add(1)
				<-thaw
				return true, nil
			})}, nil)
			start := time.Now()
			for range 2 {
				together(200, func(int) { callOnce(t, f, "[]") })
			}
			if took := time.Since(start); took > 2*time.Second || entered.Load() != int64(limit) || f.Stats().Failures != 400 {
				t.Errorf("limit %d: took %v, with %d goroutines and %+v", limit, took, entered.Load(), f.Stats())
			}
			close(thaw)
			time.Sleep(longestRest)
			if got := callOnce(t, f, "[]"); got != "true" || len(f.slots.taken) != 0 {
				t.Errorf("limit %d: got %q after the thaw, with %d slots taken", limit, got, len(f.slots.taken))
			}
		})
	}
}

func TestACallerThatLeavesIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New("f", Definition{Transport: echo(time.Second), Limit: 1}, func(err error) { t.Error(err) })
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		together(3, func(int) {
			if _, err := f.Call(ctx, []byte("[]"), noon); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
		if got := callOnce(t, f, "[1]"); got != "[1]" || f.Stats().Failures != 0 {
			t.Errorf("got %q and %+v", got, f.Stats())
		}
	})
}

func TestMeanCostFollowsDrift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delay := time.Second
		f := New("f", Definition{Transport: fake(func(ctx context.Context, request string) (string, error) {
			return echo(delay)(ctx, request)
		})}, nil)
		before := f.MeanCost()
		if callOnce(t, f, "[]"); before != 0 || f.MeanCost() != time.Second {
			t.Errorf("the mean went from %v to %v", before, f.MeanCost())
		}
		delay = 100 * time.Millisecond
		for range 100 {
			callOnce(t, f, "[]")
		}
		if (f.MeanCost() - delay).Abs() > time.Millisecond {
			t.Errorf("the mean is %v", f.MeanCost())
		}
	})
}

type closeCounter struct {
	fake
	closes *int
}

func (c closeCounter) Close() error {
	*c.closes++
	return nil
}

func TestClose(t *testing.T) {
	var closes int
	var report error
	f := New("f", Definition{Transport: closeCounter{echo(0), &closes}}, func(err error) { report = err })
	if err := errors.Join(f.Close(), f.Close()); err != nil || closes != 1 {
		t.Errorf("closed %d times: %v", closes, err)
	}
	if got := callOnce(t, f, "[]"); got != "" || !errors.Is(report, ErrClosed) {
		t.Errorf("got %q and %v", got, report)
	}
}

func BenchmarkGo(b *testing.B) {
	transport := Go(func(_ context.Context, args []json.RawMessage) (any, error) { return len(args[0]), nil })
	for name, cache := range map[string]time.Duration{"call": 0, "hit": time.Minute} {
		b.Run(name, func(b *testing.B) {
			f, args := New("f", Definition{Transport: transport, Cache: cache}, nil), []byte(`["frame-17",3]`)
			b.ReportAllocs()
			for b.Loop() {
				if outcome, _ := f.Call(b.Context(), args, noon); outcome.Result == nil {
					b.Fatal("no result")
				}
			}
		})
	}
}
