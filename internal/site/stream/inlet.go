package stream

import (
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/message"
)

const (
	// Beat is how often each end says where it stands.
	Beat = time.Second
	// GossipTime is how long other sites have to fill a gap, before the origin is asked.
	GossipTime = time.Second
	// restTime is how long a cursor that has only passed unwanted events may stay off the disk.
	restTime = 30 * time.Second
	// maxEarlyBytes bounds the parcels that wait behind a gap. More are dropped, and asked for again.
	maxEarlyBytes = 8 * WindowBytes
	// maxLoadBytes keeps a Load, but for one parcel, far below what the log refuses. More than a window can be ready:
	// an origin sends all that a dropped ranking held back at once, and each new stream has a window of its own.
	maxLoadBytes = 2 * WindowBytes
)

// An Inlet is the home's end of the streams from one origin's log, one after another.
type Inlet struct {
	stream uint64
	// taken is the end of what has come without a gap, and stored of what is on disk. Ready lies between.
	taken, stored ledger.Mark
	ready         []*message.Parcel
	early         map[uint64]*message.Parcel
	earlyBytes    int
	// last is the highest parcel known to have been sent.
	last uint64
	// unacknowledged counts the bytes stored since the last Ack.
	unacknowledged int

	rounds, echoed message.Rounds
	// offered is the summary last sent, has the one that the origin last told of, and confirmed the last that was both.
	offered, has, confirmed interest.Version
	// resting holds back the next summary until a beat, as the last did not take.
	resting bool

	opened, heard, acknowledged, lastStored time.Time
	// gapSince and readySince are zero while there is no gap, and nothing to store.
	gapSince, readySince time.Time
	originBehind         time.Duration
}

// NewInlet goes on with the stream of a stored cursor. Its rounds must start from a random number.
func NewInlet(stored ledger.Mark, firstRound uint64, now time.Time) *Inlet {
	return &Inlet{
		stream: stored.Stream, taken: stored, stored: stored, last: stored.Parcel, early: make(map[uint64]*message.Parcel),
		rounds: message.Rounds{Interest: firstRound}, heard: now, lastStored: now,
	}
}

// Stream is the current one, or 0.
func (i *Inlet) Stream() uint64 { return i.stream }

// Close gives up the current stream. What has come of it without a gap is still stored.
func (i *Inlet) Close() {
	i.stream, i.last, i.earlyBytes, i.gapSince = 0, 0, 0, time.Time{}
	clear(i.early)
}

// MayOpen reports whether it is time for a new stream. Each costs a whole summary, so there is at most one a Beat.
func (i *Inlet) MayOpen(now time.Time) bool { return i.stream == 0 && now.Sub(i.opened) >= Beat }

// Open begins a stream, and returns where in the origin's log that is to start.
func (i *Inlet) Open(stream uint64, now time.Time) ledger.Mark {
	i.stream, i.opened, i.resting = stream, now, false
	i.rounds.Resend = 0
	i.echoed, i.offered, i.has = i.rounds, interest.Version{}, interest.Version{}
	return i.taken
}

// Have is the last parcel of the current stream that has come without a gap.
func (i *Inlet) Have() uint64 { return i.numberAt(i.taken) }

func (i *Inlet) numberAt(mark ledger.Mark) uint64 {
	if mark.Stream != i.stream {
		return 0
	}
	return mark.Parcel
}

// Parcel takes one in any order, any number of times. It reports whether it was new.
func (i *Inlet) Parcel(parcel *message.Parcel, now time.Time) bool {
	number := i.numberAt(parcel.Mark)
	if i.stream == 0 || number <= i.Have() || i.early[number] != nil {
		return false
	}
	before := i.Have()
	i.last = max(i.last, number)
	kept := number == before+1 || i.earlyBytes < maxEarlyBytes
	if kept {
		i.early[number], i.earlyBytes = parcel, i.earlyBytes+parcel.Size()
	}
	for next := i.early[before+1]; next != nil; next = i.early[i.Have()+1] {
		delete(i.early, next.Mark.Parcel)
		i.ready, i.taken, i.earlyBytes = append(i.ready, next), next.Mark, i.earlyBytes-next.Size()
	}
	if len(i.ready) > 0 && i.readySince.IsZero() {
		i.readySince = now
	}
	i.noteGap(now)
	return kept
}

func (i *Inlet) noteGap(now time.Time) {
	if i.last <= i.Have() {
		i.gapSince = time.Time{}
	} else if i.gapSince.IsZero() {
		i.gapSince = now
	}
}

// Progress takes the origin's word.
func (i *Inlet) Progress(p *message.Progress, now time.Time) {
	if p.Mark.Stream != i.stream {
		return
	}
	i.heard, i.originBehind, i.last, i.echoed.Resend = now, p.Behind, max(i.last, p.Mark.Parcel), p.Rounds.Resend
	if p.Mark.Parcel > 0 && p.Mark.Parcel == i.Have() && p.Mark.Step > i.taken.Step {
		i.taken = p.Mark
	}
	i.noteGap(now)
	if p.Rounds.Interest == i.rounds.Interest && i.echoed.Interest != i.rounds.Interest {
		i.echoed.Interest, i.has = p.Rounds.Interest, p.Summary
		if i.offered == (interest.Version{}) {
			return // The stream is from an earlier run, and so is its summary.
		}
		if i.resting = i.has != i.offered; !i.resting {
			i.confirmed = i.has
		}
	}
}

// Needs reports whether to send an update to the current summary now, and from which version. One is under way at a
// time, so a slow link gets fewer and larger ones.
func (i *Inlet) Needs(current interest.Version) (since interest.Version, needs bool) {
	free := i.stream != 0 && i.echoed.Interest == i.rounds.Interest && !i.resting
	return i.has, free && (i.has != current || i.confirmed != current)
}

// Offered notes that an update was sent. An Ack must follow it.
func (i *Inlet) Offered(version interest.Version) {
	i.offered = version
	i.rounds.Interest++
}

// Confirmed is the last summary by which the origin surely picks all that it stores from now on, through any restart.
func (i *Inlet) Confirmed() interest.Version {
	if i.stored == (ledger.Mark{}) {
		return interest.Version{} // A new stream would start at the end of the log.
	}
	return i.confirmed
}

// Tick reports whether an Ack is due. Call it several times a Beat.
func (i *Inlet) Tick(now time.Time) bool {
	if !i.gapSince.IsZero() && now.Sub(i.gapSince) >= GossipTime && i.echoed.Resend == i.rounds.Resend {
		i.rounds.Resend++
		return true
	}
	if now.Sub(i.acknowledged) < Beat {
		return false
	}
	i.resting = false
	return true
}

// Ack returns the one to send now.
func (i *Inlet) Ack(now time.Time) *message.Ack {
	i.acknowledged, i.unacknowledged = now, 0
	return &message.Ack{Stream: i.stream, Stored: i.numberAt(i.stored), Have: i.Have(), Rounds: i.rounds}
}

// A Load is what to store in one request. Its parcels are of one stream.
type Load struct {
	From, To ledger.Mark
	Parcels  []*message.Parcel
}

// Load returns the next of what is ready, if that is worth a write. It is the same or more until Stored is called.
func (i *Inlet) Load(now time.Time) (Load, bool) {
	size := 0
	for n, parcel := range i.ready {
		if size >= maxLoadBytes || parcel.Mark.Stream != i.ready[0].Mark.Stream {
			return Load{i.stored, i.ready[n-1].Mark, i.ready[:n:n]}, true
		}
		size += parcel.Size()
	}
	passed := i.taken.Seq != i.stored.Seq && now.Sub(i.lastStored) >= restTime
	return Load{i.stored, i.taken, i.ready[:len(i.ready):len(i.ready)]}, len(i.ready) > 0 || passed
}

// Stored notes that a load is on disk, and reports whether an Ack is due.
func (i *Inlet) Stored(load Load, now time.Time) bool {
	for _, parcel := range load.Parcels {
		i.unacknowledged += parcel.Size()
	}
	i.stored, i.lastStored, i.readySince = load.To, now, now
	if i.ready = i.ready[len(load.Parcels):]; len(i.ready) == 0 {
		i.ready, i.readySince = nil, time.Time{}
	}
	return i.unacknowledged >= WindowBytes/8
}

// Behind is about the age of the oldest event that the origin may have for this site, and that is not stored here.
func (i *Inlet) Behind(now time.Time) time.Duration {
	waited := max(0, now.Sub(i.heard)-2*Beat)
	for _, since := range []time.Time{i.gapSince, i.readySince} {
		if !since.IsZero() {
			waited = max(waited, now.Sub(since))
		}
	}
	return i.originBehind + waited
}
