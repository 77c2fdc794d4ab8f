package gen

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A recorder is a target that can stall once.
type recorder struct {
	mutex    sync.Mutex
	standing map[string]bool
	events   string
	arrivals []time.Time
	stall    time.Duration
	failure  error
}

func (r *recorder) Define(context.Context, []Term) error { return nil }

func (r *recorder) Subscribe(_ context.Context, batch []Subscription) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, s := range batch {
		r.standing[s.ID] = true
	}
	return nil
}

func (r *recorder) Unsubscribe(_ context.Context, ids []string) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, id := range ids {
		delete(r.standing, id)
	}
	return r.failure
}

func (r *recorder) Publish(_ context.Context, batch []Event) error {
	time.Sleep(r.stall)
	for _, event := range batch {
		r.stall, r.events, r.arrivals = 0, r.events+string(event.Data)+"\n", append(r.arrivals, time.Now())
	}
	return nil
}

const paced = `subscriptions = { count = 3, churn = 2, queries = ["x = {n}"] }
events = { count = 1020, rate = 200, fields.x = "{uniform(0, 1)}" }`

func drive(t *testing.T, r *recorder) error {
	script, err := Parse(paced, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.standing = make(map[string]bool)
	driver := NewDriver(script, r)
	return errors.Join(driver.Subscribe(t.Context()), driver.Flow(t.Context()))
}

func TestDriverKeepsItsRates(t *testing.T) {
	for _, stall := range []time.Duration{0, 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r, start := &recorder{stall: stall}, time.Now()
			if err := drive(t, r); err != nil {
				t.Fatal(err)
			}
			if _, want, _ := generate(t, paced, nil, MaxCount); r.events != want {
				t.Error("the server got other events than a file")
			}
			for i, arrival := range r.arrivals {
				due := time.Duration(i) * 5 * time.Millisecond
				if at := arrival.Sub(start); at < due || at > max(due, stall)+2*batchInterval {
					t.Fatalf("event %d came after %v, and was due after %v", i+1, at, due)
				}
			}
			if got := strings.Join(slices.Sorted(maps.Keys(r.standing)), " "); got != "s12 s13 s14" {
				t.Errorf("after 11 replacements there are %s", got)
			}
		})
	}
}

func TestAFailureStopsTheDriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{failure: errors.New("refused")}
		if err := drive(t, r); !errors.Is(err, r.failure) || len(r.arrivals) > 1 {
			t.Errorf("got %v after %d events", err, len(r.arrivals))
		}
	})
}
