package function

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestCacheGoesByTheEventsClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New("f", Definition{Transport: echo(time.Second), Cache: time.Minute}, nil)
		for _, step := range []struct {
			at  time.Duration
			hit bool
		}{{0, false}, {time.Minute - 1, true}, {-time.Second, true}, {time.Minute, false}, {90 * time.Second, true}, {-time.Hour, false}} {
			time.Sleep(time.Hour)
			peeked, found := f.Cached([]byte("[\n1]"), noon.Add(step.at))
			outcome := callAt(t, f, "[1]", noon.Add(step.at))
			if found != step.hit || found && string(peeked) != "[1]" || (outcome.Took == 0) != step.hit || string(outcome.Result) != "[1]" {
				t.Errorf("%+v: peeked %q, then got %+v", step, peeked, outcome)
			}
		}
		wantStats(t, f, Stats{Calls: 3, CacheHits: 3})
	})
}

func TestCacheTellsArgumentsOfAnyLengthApart(t *testing.T) {
	f := New("f", Definition{Transport: echo(0), Cache: time.Minute}, nil)
	for range 2 {
		for length := range 50 {
			for digit := range 2 {
				args := fmt.Sprintf(`["%s",%d]`, strings.Repeat("x", length), digit)
				if got := callOnce(t, f, args); got != args {
					t.Errorf("%s gave %s", args, got)
				}
			}
		}
	}
	wantStats(t, f, Stats{Calls: 100, CacheHits: 100})
}

func TestEqualCallsMerge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New("f", Definition{Transport: echo(time.Second), Cache: time.Minute}, nil)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		go func() { _, _ = f.Call(ctx, []byte("[1]"), noon) }()
		synctest.Wait()
		together(100, func(i int) {
			if outcome := callAt(t, f, "[1]", noon); string(outcome.Result) != "[1]" {
				t.Errorf("caller %d got %+v when the first left", i, outcome)
			}
		})
		wantStats(t, f, Stats{Calls: 2, CacheHits: 99})
		together(2, func(i int) { callAt(t, f, "[2]", noon.Add(time.Duration(i)*time.Hour)) })
		wantStats(t, f, Stats{Calls: 4, CacheHits: 99})
	})
}

func TestFailuresAreSharedButNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New("f", Definition{Transport: echo(time.Hour), Cache: time.Minute}, nil)
		for range 2 {
			together(5, func(int) { callOnce(t, f, "[1]") })
		}
		wantStats(t, f, Stats{Calls: 2, Retries: 4, Failures: 10, Refusals: 8})
	})
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	for room, result := range map[int][]byte{maxCacheEntries: make([]byte, 1), maxCacheBytes >> 20: make([]byte, 1<<20)} {
		c := newCache(time.Minute)
		numbered := func(i int) key { return keyOf(fmt.Append(nil, i)) }
		for i := range room + 1 {
			c.peek(numbered(0), noon)
			_, flight, _ := c.join(numbered(i), noon)
			c.land(flight, result, false)
		}
		_, used := c.peek(numbered(0), noon)
		_, unused := c.peek(numbered(1), noon)
		if len(c.entries) != room || !used || unused {
			t.Errorf("room for %d: %d entries; kept the used %v, the unused %v", room, len(c.entries), used, unused)
		}
	}
}

func TestCacheDropsWhatHasLongExpired(t *testing.T) {
	c := newCache(time.Minute)
	for second := range 1000 {
		_, flight, _ := c.join(keyOf(fmt.Append(nil, second)), noon.Add(time.Duration(second)*time.Second))
		c.land(flight, make([]byte, 1), false)
	}
	if len(c.entries) != 120 || c.bytes != 120 {
		t.Errorf("%d entries and %d bytes are left, not those of two lifetimes", len(c.entries), c.bytes)
	}
}
