package progress

import (
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// Counts are of notifications. Those that are neither sent nor dead are waiting.
type Counts struct {
	Matched, Sent, Dead uint64
	// Lost and Dropped are among the dead: those that retention removed before
	// they were sent, and those whose dead letters were given up at a limit.
	Lost, Dropped uint64
	// Gaps counts how often retention overtook a push.
	Gaps uint64
}

// Waiting returns how many are yet to be sent.
func (c Counts) Waiting() uint64 { return c.Matched - c.Sent - c.Dead }

// Plus returns the sums.
func (c Counts) Plus(o Counts) Counts {
	return Counts{c.Matched + o.Matched, c.Sent + o.Sent, c.Dead + o.Dead, c.Lost + o.Lost, c.Dropped + o.Dropped, c.Gaps + o.Gaps}
}

func (c Counts) minus(o Counts) Counts {
	return Counts{c.Matched - o.Matched, c.Sent - o.Sent, c.Dead - o.Dead, c.Lost - o.Lost, c.Dropped - o.Dropped, c.Gaps - o.Gaps}
}

// Marks say how far a partition has been followed. A mark that is too early does no harm.
type Marks struct {
	// Changes is the step of the log up to which changes of channels are taken in.
	Changes uint64
	// Counted is the step up to which all notifications are counted.
	Counted uint64
	// Retired has the counts of the channels that no longer push. What they had waiting is dead.
	Retired Counts
}

func (m *Marks) numbers() []*uint64 {
	r := &m.Retired
	return []*uint64{&m.Changes, &m.Counted, &r.Matched, &r.Sent, &r.Dead, &r.Lost, &r.Dropped, &r.Gaps}
}

// A Channel is how far one feed has been pushed.
type Channel struct {
	Kind catalog.PushKind
	Counts
	// The push is for the notifications after Start. Those up to the step Counted are
	// in the counts, and those of them after Cursor are the queue.
	Start, Cursor output.Place
	Counted       uint64
	// Gap says that the next batch is to tell of one.
	Gap bool
	// The batch under way is from Cursor to BatchEnd, unless that is zero.
	BatchEnd output.Place
	BatchGap bool
	// Replays counts those from a cursor, and sets their batches apart from the first.
	Replays uint64

	// LastLetter is the number of the last dead letter. Those up to Revive are
	// to be sent again, and their notifications, Revived, are waiting.
	LastLetter, Revive, Revived uint64
	// Forgotten is the last step that a dropped dead letter had.
	Forgotten uint64

	// Invited is a hash of the last invitation that was sent, and Inviting says that another is due.
	Invited  uint64
	Inviting bool
	// LastSent is kept only for a channel whose batches are spaced.
	LastSent time.Time
	// Slow says that the last attempt took long.
	Slow bool
	Trouble
}

// Trouble is a run of failed attempts. It is zero for a healthy channel.
type Trouble struct {
	Failures       uint64
	Since, RetryAt time.Time
	Error          string
	Stopped        bool
}

// Queued returns how many notifications of the feed are waiting.
func (c *Channel) Queued() uint64 { return c.Waiting() - c.Revived }

// The flags of a stored channel. An idle one has none of the optional parts, and so takes about 20 bytes.
const (
	hasGap = 1 << iota
	hasBatchGap
	isInviting
	isSlow
	isStopped
	hasQueue
	hasPast
	hasTrouble
)

func (c *Channel) past() [8]*uint64 {
	return [...]*uint64{&c.Dead, &c.Lost, &c.Dropped, &c.Gaps, &c.Replays, &c.LastLetter, &c.Revive, &c.Forgotten}
}

func (c *Channel) encode(e *wire.Encoder) {
	eventful := false
	for _, number := range c.past() {
		eventful = eventful || *number > 0
	}
	var flags uint64
	for bit, set := range [...]bool{c.Gap, c.BatchGap, c.Inviting, c.Slow, c.Stopped, c.Waiting() > 0, eventful, c.Failures > 0} {
		if set {
			flags |= 1 << bit
		}
	}
	e.Uint(flags)
	e.Text(string(c.Kind))
	// Mostly a push starts at the end of a step, and this spells that in one byte.
	encodePlace(e, output.Place{Step: c.Start.Step, Ordinal: c.Start.Ordinal ^ output.EndOf(0).Ordinal})
	e.Uint(c.Counted)
	e.Uint(c.Sent)
	e.Uint(c.Invited)
	encodeMoment(e, c.LastSent)
	if flags&hasQueue != 0 {
		e.Uint(c.Waiting())
		e.Uint(c.Revived)
		encodePlace(e, c.Cursor)
		encodePlace(e, c.BatchEnd)
	}
	if eventful {
		for _, number := range c.past() {
			e.Uint(*number)
		}
	}
	if flags&hasTrouble != 0 {
		e.Uint(c.Failures)
		encodeMoment(e, c.Since)
		encodeMoment(e, c.RetryAt)
		e.Text(c.Error)
	}
}

func decodeChannel(d *wire.Decoder) (c Channel) {
	flags := d.Uint()
	c.Gap, c.BatchGap, c.Inviting = flags&hasGap != 0, flags&hasBatchGap != 0, flags&isInviting != 0
	c.Slow, c.Stopped = flags&isSlow != 0, flags&isStopped != 0
	c.Kind, c.Start = catalog.PushKind(d.Text()), decodePlace(d)
	c.Start.Ordinal ^= output.EndOf(0).Ordinal
	c.Counted, c.Sent, c.Invited, c.LastSent = d.Uint(), d.Uint(), d.Uint(), decodeMoment(d)
	if c.Cursor = output.EndOf(c.Counted); flags&hasQueue != 0 {
		c.Matched, c.Revived, c.Cursor, c.BatchEnd = d.Uint(), d.Uint(), decodePlace(d), decodePlace(d)
	}
	if flags&hasPast != 0 {
		for _, number := range c.past() {
			*number = d.Uint()
		}
	}
	if c.Matched += c.Sent + c.Dead; flags&hasTrouble != 0 {
		c.Failures, c.Since, c.RetryAt, c.Error = d.Uint(), decodeMoment(d), decodeMoment(d), d.Text()
	}
	return c
}

// An Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Sent    Outcome = "sent"
	Failed  Outcome = "failed"
	Buried  Outcome = "dead"
	Stopped Outcome = "stopped"
)

// An Attempt is one try at a batch.
type Attempt struct {
	Time          time.Time
	Took          time.Duration
	Batch         string
	Notifications int
	Outcome       Outcome
	Status        int
	Error         string
}

// encode leaves out the time, which is in the key.
func (a *Attempt) encode(e *wire.Encoder) {
	e.Uint(uint64(a.Took))
	e.Text(a.Batch)
	e.Count(a.Notifications)
	e.Text(string(a.Outcome))
	e.Count(a.Status)
	e.Text(a.Error)
}

func decodeAttempt(d *wire.Decoder, nanoseconds uint64) Attempt {
	return Attempt{time.Unix(0, int64(nanoseconds)).UTC(), time.Duration(d.Uint()), d.Text(), int(d.Uint()), Outcome(d.Text()), int(d.Uint()), d.Text()}
}

// A Letter is a batch that was given up.
type Letter struct {
	// Number rises within a channel.
	Number uint64
	Batch  string
	Time   time.Time
	Status int
	Error  string
	Gap    bool
	// It has Count notifications, from First to Last.
	Count       uint64
	First, Last output.Place

	notes []byte
}

// Enclose puts some notifications, at least one, in the letter.
func (l *Letter) Enclose(notes []output.Note) {
	var e wire.Encoder
	for i := range notes {
		n := &notes[i]
		encodePlace(&e, n.Place)
		e.Text(n.Subscription)
		e.Float(n.Degree)
		e.Float(n.Score)
		e.Uint(uint64(n.Rank))
		e.Bool(n.Cleared)
		e.Text(n.Bindings)
		e.Time(n.Time)
		e.Uint(n.Event.Seq)
		e.Time(n.Event.Time)
		e.Text(n.Event.Topic)
		e.Bytes(n.Event.Data)
	}
	l.Count, l.First, l.Last, l.notes = uint64(len(notes)), notes[0].Place, notes[len(notes)-1].Place, e.Data
}

// Notes returns the notifications. Their events' Data must not be changed.
func (l *Letter) Notes() (notes []output.Note, err error) {
	d := &wire.Decoder{Data: l.notes}
	for len(d.Data) > 0 {
		notes = append(notes, output.Note{
			Place: decodePlace(d), Subscription: d.Text(), Degree: d.Float(), Score: d.Float(), Rank: int32(d.Uint()), Cleared: d.Bool(), Bindings: d.Text(),
			Time: d.Time(), Event: notice.Event{Seq: d.Uint(), Time: d.Time(), Topic: d.Text(), Data: d.Bytes()},
		})
	}
	d.Check(len(notes) > 0 && uint64(len(notes)) == l.Count)
	return notes, d.Err
}

// Size is about the bytes that the letter takes.
func (l *Letter) Size() int { return len(l.notes) + len(l.Error) + 128 }

func (l *Letter) encode(e *wire.Encoder) {
	e.Text(l.Batch)
	encodeMoment(e, l.Time)
	e.Count(l.Status)
	e.Text(l.Error)
	e.Bool(l.Gap)
	e.Uint(l.Count)
	encodePlace(e, l.First)
	encodePlace(e, l.Last)
	e.Bytes(l.notes)
}

func decodeLetter(d *wire.Decoder, number uint64) Letter {
	return Letter{number, d.Text(), decodeMoment(d), int(d.Uint()), d.Text(), d.Bool(), d.Uint(), decodePlace(d), decodePlace(d), d.Bytes()}
}

func encodePlace(e *wire.Encoder, place output.Place) {
	e.Uint(place.Step)
	e.Uint(place.Ordinal)
}

func decodePlace(d *wire.Decoder) output.Place {
	return output.Place{Step: d.Uint(), Ordinal: d.Uint()}
}

// encodeMoment rounds up to a millisecond, so that no wait gets shorter, and spells the zero time in one byte.
func encodeMoment(e *wire.Encoder, moment time.Time) {
	e.Uint(uint64(max(0, moment.Add(time.Millisecond-1).UnixMilli())))
}

func decodeMoment(d *wire.Decoder) time.Time {
	if milliseconds := d.Uint(); milliseconds > 0 {
		return time.UnixMilli(int64(milliseconds)).UTC()
	}
	return time.Time{}
}
