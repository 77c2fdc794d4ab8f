package interest

import (
	"bytes"
	"strings"
	"time"

	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank/window"
)

// maxHeldBytes bounds what a Selector holds back. Each contest has an equal share, and sends what does not fit.
const maxHeldBytes = 256 << 20

// A Selector picks the events that one home site wants. It is for one goroutine at a time.
//
// Until it has a summary it wants nothing, so a caller should not move on through its log before
// Version is other than zero. It stores nothing: a new one needs a whole summary, and then Warm.
type Selector struct {
	version  Version
	assembly assembly

	sieve *sieve
	// index has the entries, whose ids are made from serial.
	index      *index.Index
	entries    map[string]*filed
	entryBytes int
	serial     uint64
	matches    []notice.Notification

	// contests go by handle. None is due before due.
	contests   map[uint32]*contest
	clock, due uint64
	heldBytes  int
	// late has the events that Advance is yet to return.
	late []notice.Event
}

// NewSelector returns a Selector without a summary.
func NewSelector() *Selector {
	return &Selector{
		sieve: newSieve(), index: index.New(nil), entries: make(map[string]*filed),
		contests: make(map[uint32]*contest), due: window.Never, heldBytes: maxHeldBytes,
	}
}

// Version is that of the summary in force.
func (s *Selector) Version() Version { return s.version }

// Offer reports whether to send an event now. It takes the events born here that may leave, in the order of
// the log, with their Seq and Time. It may keep a copy of one that it holds back, for Advance.
// Call Advance with the event's time first, and send what that returns first.
func (s *Selector) Offer(event *notice.Event) bool {
	s.advance(positionOf(event.Time))
	return s.take(event, false)
}

// Warm is Offer for an event that an earlier Selector has dealt with, so that what that one held back is
// still sent when it is due. Give a new Selector its summary, then the events within Reach up to where
// sending resumes, without any Advance between. Some that were sent before will come again, as Late.
func (s *Selector) Warm(event *notice.Event) {
	s.clock = max(s.clock, positionOf(event.Time))
	s.take(event, true)
}

func (s *Selector) take(event *notice.Event, isWarming bool) (isWanted bool) {
	if isWanted = s.sieve.passes(event); len(s.entries) == 0 || isWanted && len(s.contests) == 0 {
		return isWanted
	}
	m, matches, err := s.index.Match(event.Topic, event.Data, s.matches[:0])
	if s.matches = matches; err != nil {
		return true
	}
	defer s.index.Release(m)
	if isWanted = isWanted || len(matches) > 0; len(m.Hits) == 0 {
		return isWanted
	}
	h := &held{Event: notice.Event{Time: event.Time, Seq: event.Seq}}
	for _, hit := range m.Hits {
		c := s.contests[hit.Handle]
		// A digest's threshold never loosens, so it has held nothing back that it could want later.
		if e := c.contestant(event, &m.Evaluator, hit.Degree); e != nil && (!isWarming || !c.isDigest) {
			e.Value, c.isWarming = h, isWarming
			isWanted = c.enter(e, s.clock, s.heldBytes/len(s.contests)) || isWanted
			if s.due = min(s.due, c.band.Due()); isWarming {
				s.due = min(s.due, s.clock)
			}
		}
	}
	// The summary may have been another then, so nothing tells which of the old events were sent.
	if h.isSent = isWanted && !isWarming; !h.isSent {
		h.Topic, h.Data = strings.Clone(event.Topic), bytes.Clone(event.Data)
	}
	return isWanted
}

// Advance moves the clock, and appends the events that were held back and are now among this site's best.
// They are to be sent as Late, with their original Seq and Time; the home needs no time of promotion.
// The time may be the wall clock's once the log has been read to its end: no tick is needed.
func (s *Selector) Advance(now time.Time, late []notice.Event) []notice.Event {
	s.advance(positionOf(now))
	late, s.late = append(late, s.late...), nil
	return late
}

func (s *Selector) advance(now uint64) {
	before := s.clock
	if s.clock = max(s.clock, now); s.clock < s.due {
		return
	}
	s.due = window.Never
	for _, c := range s.contests {
		if c.isWarming {
			c.isWarming = false
			s.promote(c.band.Lead(before))
		}
		for c.band.Due() <= s.clock {
			s.promote(c.band.Lead(c.band.Due()))
		}
		s.due = min(s.due, c.band.Due())
	}
}

func (s *Selector) promote(contestants []*contestant) {
	for _, e := range contestants {
		if h := e.Value; !h.isSent {
			s.late = append(s.late, h.Event)
			h.Data, h.isSent = nil, true
		}
	}
}

// NextDue returns a time before which Advance gives nothing, or false if it never will. It may be past.
func (s *Selector) NextDue() (time.Time, bool) {
	due := s.due
	if len(s.late) > 0 {
		due = s.clock
	}
	return time.Unix(0, int64(due)).UTC(), due != window.Never
}

// Reach is how far back Warm should start, from the time of the last event that was offered. It is mostly 0.
func (s *Selector) Reach() (longest time.Duration) {
	for _, c := range s.contests {
		if !c.isDigest {
			longest = max(longest, c.period.Length)
		}
	}
	return longest
}
