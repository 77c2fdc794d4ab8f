package broker

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func TestWaitingReadersAreWoken(t *testing.T) {
	t.Parallel()
	const readers = 500
	r := newRig(t, Config{})
	var bulk Bulk
	for i := range readers / 2 {
		bulk.Subscriptions = append(bulk.Subscriptions, SubscriptionSpec{ID: fmt.Sprint(i), Query: fmt.Sprint("x = ", i)})
	}
	testkit.Must(r.Apply(t.Context(), bulk))(t)
	var waiting sync.WaitGroup
	for i := range readers {
		waiting.Go(func() {
			page, err := r.Read(t.Context(), ReadRequest{Channel: fmt.Sprint(i / 2), Wait: time.Minute})
			if want := fmt.Sprintf("%d:%d", i/2, i/2+1); err != nil || brief(page.Notifications) != want {
				t.Errorf("got %q, %v; want %s", brief(page.Notifications), err, want)
			}
		})
	}
	testkit.Eventually(t, "all to wait", func() bool { return r.broker.Stats().WaitingReaders == readers })
	for i := range readers / 2 {
		r.publish("a", fmt.Sprintf(`{"x":%d}`, i))
	}
	waiting.Wait()
	testkit.Equal(t, r.broker.Stats().WaitingReaders, 0)
}

func TestWaitEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	ann, token := r.token(Grant{Role: Subscriber})
	for _, c := range []struct {
		reader *Session
		end    func() error
		reason error
	}{
		{ann, func() error { return r.DeleteChannel(t.Context(), "all") }, ErrNotFound},
		{ann, func() error { return r.RevokeToken(t.Context(), token.ID) }, ErrUnauthorized},
		{r.Session, r.broker.Close, ErrUnavailable},
	} {
		r.subscribe("all", "FROM #")
		ended := make(chan error)
		go func() { ended <- errorOf(c.reader.Read(t.Context(), ReadRequest{Channel: "all", Wait: time.Minute})) }()
		testkit.Eventually(t, "the reader to wait", func() bool { return r.broker.Stats().WaitingReaders == 1 })
		testkit.Check(t, c.end())
		refused(t, <-ended, c.reason)
	}
}

func TestDigestClosesOnAQuietStream(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("digest", "TOP 2 BY x EVERY 200ms")
	r.publish("a", `{"x":1}`, `{"x":3}`, `{"x":2}`)
	r.restart()
	page := testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "digest", Wait: time.Minute}))(t)
	testkit.Equal(t, brief(page.Notifications), "digest:2 digest:3")
	testkit.Equal(t, page.Notifications[0].Time, page.Notifications[0].Event.Time.Truncate(200*time.Millisecond).Add(200*time.Millisecond))

	// With nothing left to deliver, the log stands still.
	testkit.Check(t, r.broker.Sync(t.Context()))
	before := r.broker.ledger.View().Position
	idle := testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "digest", After: page.Cursor, Wait: 500 * time.Millisecond}))(t)
	testkit.Equal(t, idle, FeedPage{Cursor: page.Cursor})
	testkit.Equal(t, r.broker.ledger.View().Position, before)
}

func TestCursors(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.put(SubscriptionSpec{ID: "b", Query: "FROM #", Channel: "c"})
	r.put(SubscriptionSpec{ID: "a", Query: "x ~= 1 +- 10", Channel: "c"})
	r.publish("t", `{"x":1}`)
	end := testkit.Must(r.End("c"))(t)
	r.publish("t", `{"x":2}`)
	all := r.read("c", "").Notifications
	testkit.Equal(t, brief(all), "a:1 b:1 b:2 a:2")
	testkit.Equal(t, brief(r.read("c", all[2].ID).Notifications), "a:2")
	testkit.Equal(t, brief(r.read("c", end).Notifications), "b:2 a:2")
	epoch, _, _ := strings.Cut(end, "-")
	for _, cursor := range []string{"x", "1-2-3", "1-2-3-4-5", epoch + "-999-1-1"} {
		refused(t, errorOf(r.Read(t.Context(), ReadRequest{Channel: "c", After: cursor})), ErrInvalid)
	}
	refused(t, errorOf(r.Read(t.Context(), ReadRequest{Channel: "c", Limit: MaxLimit + 1})), ErrInvalid)
}

func TestCursorsAreAChannelsOwn(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	r.subscribe("a", "FROM #")
	r.subscribe("b", "FROM #")
	r.publish("t", "{}", "{}")
	ofA, ofB := r.read("a", "").Notifications[0].ID, r.read("b", "").Cursor
	refused(t, errorOf(r.Read(ctx, ReadRequest{Channel: "b", After: ofA})), ErrInvalid)
	refused(t, errorOf(r.Read(ctx, ReadRequest{Channel: "a", After: ofB})), ErrInvalid)
	var backup bytes.Buffer
	testkit.Check(t, r.Backup(ctx, &backup))

	testkit.Check(t, r.DeleteChannel(ctx, "b"))
	r.subscribe("b", "FROM #")
	r.publish("t", "{}")
	again := r.read("b", ofB)
	testkit.Equal(t, fmt.Sprint(brief(again.Notifications), again.Gap), "b:3false")

	config := Config{Storage: Storage{Dir: t.TempDir()}}
	testkit.Check(t, Restore(ctx, config, &backup))
	restored := newRig(t, config)
	refused(t, errorOf(restored.Read(ctx, ReadRequest{Channel: "b", After: ofA})), ErrInvalid)
	page := restored.read("b", again.Cursor)
	testkit.Equal(t, fmt.Sprint(brief(page.Notifications), page.Gap), "b:1 b:2true")
}

func TestCursorPastRetentionIsToldOfTheGap(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Partitions: 1, RetentionAge: 200 * time.Millisecond, UpkeepInterval: 10 * time.Millisecond, SnapshotInterval: 20 * time.Millisecond})
	r.subscribe("busy", "FROM #")
	r.subscribe("idle", "FROM rare")
	busy, idle := r.read("busy", "").Cursor, r.read("idle", "").Cursor
	for range 5 {
		r.publish("a", "{}")
	}
	testkit.Eventually(t, "trimming", func() bool { return r.read("busy", "").Notifications == nil && r.broker.Stats().TrimmedSeq == 5 })
	refused(t, errorOf(r.Event(t.Context(), 5)), ErrGone)
	testkit.Equal(t, testkit.Must(r.Events(t.Context(), EventsRequest{After: 2}))(t), EventsPage{Next: 5, Gap: true})
	r.config.RetentionAge = 0
	r.restart()
	r.publish("a", "{}")
	page := r.read("busy", busy)
	testkit.Equal(t, fmt.Sprint(brief(page.Notifications), page.Gap), "busy:6true")
	testkit.Equal(t, []bool{r.read("busy", page.Cursor).Gap, r.read("busy", "").Gap, r.read("idle", idle).Gap}, []bool{false, false, false})

	// A new index cannot know who had notifications in what is gone.
	r.close()
	testkit.Check(t, os.RemoveAll(filepath.Join(r.config.Storage.Dir, FeedFolder)))
	r.open()
	testkit.Equal(t, r.read("busy", busy), page)
	testkit.Equal(t, r.read("idle", idle).Gap, true)
}

func TestDamagedIndexIsBuiltAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("all", "FROM #")
	r.publish("a", "{}", "{}")
	before := r.read("all", "")
	r.close()
	for _, path := range testkit.Must(filepath.Glob(filepath.Join(r.config.Storage.Dir, FeedFolder, "*.sst")))(t) {
		testkit.Check(t, os.Truncate(path, 10))
	}
	r.open()
	testkit.Equal(t, r.read("all", ""), before)
}

func TestRestoreBeginsAnEpoch(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{RetentionBytes: 64 << 10, UpkeepInterval: 10 * time.Millisecond})
	r.subscribe("best", "FROM a TOP 1 BY x PER 1h")
	for r.broker.Stats().TrimmedSeq == 0 {
		r.publish("filler", `{"x":"`+strings.Repeat("x", 4000)+`"}`)
	}
	r.publish("a", `{"x":5}`)
	testkit.Check(t, r.broker.Snapshot(t.Context()))
	seq := r.publish("a", `{"x":7}`)
	kept := r.read("best", "")
	var backup bytes.Buffer
	testkit.Check(t, r.Backup(t.Context(), &backup))
	r.publish("a", `{"x":8}`, `{"x":9}`)
	lost := r.read("best", "").Cursor

	if err := Restore(t.Context(), r.config, bytes.NewReader(backup.Bytes())); err == nil {
		t.Error("a restore went into a folder that is in use")
	}
	cut := Config{Storage: Storage{Dir: t.TempDir()}}
	if Restore(t.Context(), cut, bytes.NewReader(backup.Bytes()[:backup.Len()-3])) == nil || errorOf(Open(t.Context(), cut)) == nil {
		t.Error("a backup that is cut short was restored")
	}

	config := Config{Storage: Storage{Dir: t.TempDir()}}
	testkit.Check(t, Restore(t.Context(), config, &backup))
	restored := newRig(t, config)
	testkit.Equal(t, restored.read("best", ""), kept)
	testkit.Equal(t, testkit.Must(restored.Event(t.Context(), seq))(t), testkit.Must(r.Event(t.Context(), seq))(t))
	restored.publish("a", `{"x":6}`, `{"x":10}`)
	for cursor, gap := range map[string]bool{kept.Cursor: false, lost: true} {
		page := restored.read("best", cursor)
		testkit.Equal(t, fmt.Sprint(brief(page.Notifications), page.Gap), fmt.Sprintf("best:%d%v", seq+2, gap))
		if page.Cursor[:6] == lost[:6] {
			t.Errorf("%s has the epoch of %s", page.Cursor, lost)
		}
	}
}
