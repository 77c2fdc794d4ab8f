package crash

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/process"
)

func (s *site) listen(channel, cursor string) *stream {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	return testkit.Must(s.stream(ctx, channel, cursor))(s.t)
}

func TestWindowsAndDigestsCloseOnAQuietStreamAfterARestart(t *testing.T) {
	t.Parallel()
	const span = 2 * time.Second
	// The state comes back once from a snapshot, and once from the log alone.
	for _, snapshotSize := range []string{"1", "1GiB"} {
		t.Run("snapshot-size="+snapshotSize, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "--snapshot-size", snapshotSize, "--upkeep-interval", "20ms").start()
			for id, query := range map[string]string{"all": "x > 0", "window": "TOP 1 BY x PER 2s", "digest": "TOP 1 BY x EVERY 2s"} {
				s.do(putting(id, subscription{Query: query}), nil)
			}
			time.Sleep(time.Until(time.Now().Truncate(span).Add(span)))
			s.do(publishing("a", "best", `{"x":9}`), nil)
			s.do(publishing("a", "next", `{"x":5}`), nil)
			first := testkit.Must(s.listen("all", "").next())(t).Time
			if time.Sleep(100 * time.Millisecond); snapshotSize == "1" {
				eventually(t, "a snapshot", func() bool { return s.metric("hark_snapshots_total") > 0 })
			}
			s.kill()
			s.start()

			window, digest := s.listen("window", ""), s.listen("digest", "")
			for _, want := range []struct {
				from *stream
				seq  uint64
				due  time.Time
			}{{window, 1, first}, {digest, 1, first.Truncate(span).Add(span)}, {window, 2, first.Add(span)}} {
				n := testkit.Must(want.from.next())(t)
				// This is far less than the clock's longest sleep, and far more than a busy machine's delay.
				if late := time.Since(want.due); n.Seq != want.seq || !n.Time.Equal(want.due) || late < 0 || late > 15*time.Second {
					t.Errorf("got event %d of %v, %v late; want event %d of %v", n.Seq, n.Time, late, want.seq, want.due)
				}
			}
		})
	}
}

func TestASecondServerOnTheFolderIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t).start()
	s.do(putting("all", subscription{Query: "x > 0"}), nil)
	second := testkit.Must(process.Start(binary, s.data))(t)
	_, err := second.Await(t.Context())
	if ended := second.Kill(); err == nil || ended == nil || !strings.Contains(err.Error(), "another server is using this folder") {
		t.Fatalf("the second server: %v", err)
	}
	s.do(publishing("a", "key", `{"x":1}`), nil)
	s.kill()
	if n := testkit.Must(s.start().listen("all", "").next())(t); n.Seq != 1 {
		t.Errorf("got %v", n)
	}
}

func TestAStalledReaderHoldsNobodyUpAndResumes(t *testing.T) {
	t.Parallel()
	// Together they are several times what the sockets can hold.
	const requests, each = 32, 16
	s := newSite(t).start()
	s.do(putting("all", subscription{Query: "n >= 0"}), nil)
	stalled, brisk := s.listen("all", ""), s.listen("all", "")
	var want []string
	for number := range requests {
		events := make([]string, each)
		for i := range events {
			events[i] = fmt.Sprintf(`{"n":%d,"pad":"%s"}`, number*each+i, strings.Repeat("p", 60<<10))
		}
		s.do(publishing("a", fmt.Sprint(number), events...), nil)
		for _, event := range events {
			n := testkit.Must(brisk.next())(t)
			if want = append(want, n.ID); string(n.Event) != event {
				t.Fatalf("got event %d after %d", n.Seq, len(want)-1)
			}
		}
	}
	eventually(t, "the stalled reader to be dropped", func() bool { return s.metric("hark_http_streams_stalled_total") == 1 })

	var got []string
	for n, err := stalled.next(); err == nil; n, err = stalled.next() {
		got = append(got, n.ID)
	}
	if len(got) == 0 || len(got) == len(want) {
		t.Fatalf("the stalled reader got %d of %d", len(got), len(want))
	}
	for resumed := s.listen("all", got[len(got)-1]); len(got) < len(want); {
		got = append(got, testkit.Must(resumed.next())(t).ID)
	}
	sameLines(t, "the ids", got, want)
}
