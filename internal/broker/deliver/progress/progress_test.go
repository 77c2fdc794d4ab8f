package progress

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/testkit"
)

func newStream(t *testing.T) *journal.Stream {
	j := testkit.Must(journal.Open(t.Context(), journal.Options{Dir: t.TempDir()}, slog.New(slog.DiscardHandler)))(t)
	t.Cleanup(func() { testkit.Check(t, j.Close()) })
	return testkit.Must(j.Stream(t.Context(), NameOf(0)))(t)
}

func randomChannel(random *rand.Rand) Channel {
	number, truth := func() uint64 { return random.Uint64N(1000) }, func() bool { return random.IntN(2) == 0 }
	place := func() output.Place { return output.Place{Step: number(), Ordinal: number()} }
	c := Channel{Kind: catalog.Email, Start: place(), Counted: number(), Gap: truth(), Invited: random.Uint64(), Inviting: truth(), Slow: truth()}
	if c.Sent, c.Cursor = number(), output.EndOf(c.Counted); truth() {
		c.Matched, c.Revived, c.Cursor, c.BatchEnd, c.BatchGap = 1+number(), number(), place(), place(), truth()
	}
	if truth() {
		c.Dead, c.Lost, c.Dropped, c.Gaps, c.Replays, c.LastLetter, c.Revive, c.Forgotten = number(), number(), number(), number(), number(), number(), number(), number()
	}
	if c.Matched += c.Sent + c.Dead; truth() {
		c.Trouble, c.LastSent = Trouble{1 + number(), time.UnixMilli(5), time.UnixMilli(6), "down", truth()}, time.UnixMilli(7)
	}
	return c
}

func notesOf(size int) []output.Note {
	event := notice.Event{Seq: 3, Topic: "t", Time: time.Unix(1, 2), Data: bytes.Repeat([]byte("x"), size)}
	return []output.Note{{Place: output.Place{Step: 4, Ordinal: 5}, Subscription: "s", Degree: 0.5, Score: -1, Rank: 2, Cleared: true, Bindings: "{}", Time: time.Unix(6, 7), Event: event}}
}

func sameBooks(t *testing.T, got, want *Book) {
	t.Helper()
	if !maps.Equal(maps.Collect(got.entries.Scan("", "")), maps.Collect(want.entries.Scan("", ""))) {
		t.Fatal("the entries differ")
	}
	testkit.Equal(t, []any{got.Marks, got.Totals(), got.Len(), len(got.Failing()), got.LetterBytes()}, []any{want.Marks, want.Totals(), want.Len(), len(want.Failing()), want.LetterBytes()})
}

func TestAStoreAgreesWithAMapAndStaysSmall(t *testing.T) {
	t.Parallel()
	stream, random := newStream(t), rand.New(rand.NewPCG(1, 2))
	store := testkit.Must(Read(t.Context(), stream))(t)
	model, matched, written, midway := make(map[catalog.Feed]Channel), uint64(0), 0, 0
	for round := range uint64(100) {
		book := store.Book
		for range 10 {
			feed := catalog.Feed(1 + random.IntN(50))
			if random.IntN(8) == 0 {
				book.Retire(feed)
				delete(model, feed)
				continue
			}
			channel, letter := randomChannel(random), Letter{Number: 1 + random.Uint64N(2)}
			matched, model[feed] = matched+channel.Matched-model[feed].Matched, channel
			letter.Enclose(notesOf(random.IntN(80_000)))
			book.SetChannel(feed, &channel)
			book.SetLetter(feed, &letter)
			book.AddAttempt(feed, &Attempt{Time: time.Unix(1, 0)})
		}
		book.Changes = round
		record := store.Record()
		testkit.Check(t, store.Append(t.Context(), record))
		// A new holder may come at any time, also in the midst of a snapshot.
		if written += len(record); round%25 == 24 || store.rolling != nil && midway == 0 {
			if store.rolling != nil {
				midway++
			}
			store = testkit.Must(Read(t.Context(), stream))(t)
			sameBooks(t, store.Book, book)
			testkit.Equal(t, maps.Collect(store.Book.Channels(0)), model)
			testkit.Equal(t, store.Book.Totals().Matched, matched)
		}
	}
	if kept := testkit.Must(stream.Extent(t.Context()))(t).Bytes; kept > uint64(written)/2 || midway == 0 {
		t.Errorf("%d bytes of %d are kept, and %d snapshots were cut short", kept, written, midway)
	}
}

func TestChannelsMoveToAnotherPartition(t *testing.T) {
	t.Parallel()
	var from, to Book
	channel, attempt := randomChannel(rand.New(rand.NewPCG(3, 4))), Attempt{time.Unix(1, 2), time.Second, "msg", 3, Buried, 500, "down"}
	letter := Letter{Number: 1, Batch: "msg", Time: time.UnixMilli(1), Status: 500, Error: "down", Gap: true}
	letter.Enclose(notesOf(2 * journal.PieceBytes))
	for feed := range catalog.Feed(3) {
		from.SetChannel(feed+1, &channel)
		from.AddAttempt(feed+1, &attempt)
		from.SetLetter(feed+1, &letter)
	}
	to.Adopt(&from, 2)
	stream := newStream(t)
	testkit.Check(t, Write(t.Context(), stream, &from))
	stale := testkit.Must(Read(t.Context(), stream))(t)
	testkit.Check(t, Write(t.Context(), stream, &to))
	if err := stale.Append(t.Context(), stale.Record()); !errors.Is(err, journal.ErrFenced) {
		t.Errorf("a stale writer got %v", err)
	}
	book := testkit.Must(Read(t.Context(), stream))(t).Book
	testkit.Equal(t, maps.Collect(book.Channels(0)), map[catalog.Feed]Channel{2: channel})
	testkit.Equal(t, book.Attempts(2), []Attempt{attempt})
	got := slices.Collect(book.Letters(2, 0))[0]
	if !bytes.Equal(got.notes, letter.notes) {
		t.Error("the letter's notifications differ")
	}
	got.Enclose(notesOf(1))
	testkit.Equal(t, testkit.Must(got.Notes())(t), notesOf(1))
	testkit.Equal(t, []any{got.Batch, got.Time, got.Status, got.Error, got.Gap}, []any{letter.Batch, letter.Time, letter.Status, letter.Error, letter.Gap})

	testkit.Must(stream.Append(t.Context(), []byte{Format + 1}))(t)
	if _, err := Read(t.Context(), stream); !errors.Is(err, journal.ErrNewerFormat) {
		t.Errorf("a newer format: %v", err)
	}
}

func TestTheOldestAttemptsGo(t *testing.T) {
	t.Parallel()
	var book Book
	for i := range MaxBookAttempts + 100 {
		book.AddAttempt(catalog.Feed(min(i, MaxBookAttempts)), &Attempt{Time: time.Unix(int64(i), 0), Status: i})
	}
	latest := book.Attempts(MaxBookAttempts)
	testkit.Equal(t, []int{len(book.Attempts(1)), len(book.Attempts(MaxBookAttempts / 2)), len(latest), latest[0].Status}, []int{0, 1, MaxChannelAttempts, MaxBookAttempts + 99})
}

func FuzzRecords(f *testing.F) {
	store, channel, letter := Store{Book: new(Book)}, randomChannel(rand.New(rand.NewPCG(5, 6))), Letter{Number: 1}
	letter.Enclose(notesOf(3))
	store.Book.SetChannel(1, &channel)
	store.Book.SetLetter(1, &letter)
	store.Book.AddAttempt(1, &Attempt{})
	f.Add(store.Record())
	f.Fuzz(func(t *testing.T, record []byte) {
		var book Book
		if book.apply(record) != nil {
			return
		}
		for feed := range maps.Collect(book.Channels(0)) {
			for letter := range book.Letters(feed, 0) {
				_, _ = letter.Notes()
			}
			totals := book.Totals()
			book.Attempts(feed)
			book.Retire(feed)
			testkit.Equal(t, book.Totals().Matched, totals.Matched)
		}
	})
}
