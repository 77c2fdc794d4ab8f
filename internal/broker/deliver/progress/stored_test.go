package progress

import (
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/wire"
)

func TestEachFieldKeepsItsStoredPlace(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
	place := func(step uint64) output.Place { return output.Place{Step: step, Ordinal: step + 1} }
	counts := Counts{Matched: 90, Sent: 3, Dead: 4, Lost: 5, Dropped: 6, Gaps: 7}

	testkit.StoredAs(t, "0101025a0304050607", Marks{Changes: 1, Counted: 2, Retired: counts},
		func(m *Marks, e *wire.Encoder) { e.Data = (&Store{Book: &Book{Marks: *m}}).Record() },
		func(d *wire.Decoder) Marks {
			var book Book
			d.Err = book.apply(d.Data)
			return book.Marks
		})
	testkit.StoredAs(t, "e50107776562686f6f6b08f6ffffff0f0c031488a40153120a0b0d0e040506070f10111316d8b301c0bb010165", Channel{
		Kind: "webhook", Counts: counts, Start: place(8), Cursor: place(10), Counted: 12, Gap: true, BatchEnd: place(13), Replays: 15,
		LastLetter: 16, Revive: 17, Revived: 18, Forgotten: 19, Invited: 20, Inviting: true, LastSent: at(21),
		Trouble: Trouble{Failures: 22, Since: at(23), RetryAt: at(24), Error: "e"},
	}, (*Channel).encode, decodeChannel)
	testkit.StoredAs(t, "060000ffffffff0f00000000", Channel{BatchGap: true, Inviting: true, Cursor: output.EndOf(0)}, (*Channel).encode, decodeChannel)
	testkit.StoredAs(t, "100000ffffffff0f00000000", Channel{Trouble: Trouble{Stopped: true}, Cursor: output.EndOf(0)}, (*Channel).encode, decodeChannel)
	testkit.StoredAs(t, "010162020464656164030165", Attempt{Time: at(0), Took: 1, Batch: "b", Notifications: 2, Outcome: Buried, Status: 3, Error: "e"},
		(*Attempt).encode, func(d *wire.Decoder) Attempt { return decodeAttempt(d, 0) })

	letter := Letter{Batch: "b", Time: at(1), Status: 2, Error: "e", Gap: true}
	letter.Enclose([]output.Note{
		{Place: place(3), Subscription: "s", Degree: 0.5, Score: 6, Rank: 7, Bindings: "{}", Time: at(8), Event: notice.Event{Seq: 9, Time: at(10), Topic: "t", Data: []byte("d")}},
		{Place: place(11), Cleared: true, Time: at(0), Event: notice.Event{Time: at(0)}},
	})
	testkit.StoredAs(t, "0162e807020165010203040b0c3f03040173000000000000e03f00000000000018400700027b7d0800090a00017401640b0c000000000000000000000000000000000000010000000000000000", letter, (*Letter).encode, func(d *wire.Decoder) Letter { return decodeLetter(d, 0) })
}
