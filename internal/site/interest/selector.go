package interest

import (
	"time"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// A Selector picks the events that one home site wants. It is for one goroutine at a time.
//
// Until it has a summary it wants nothing, so a caller should not move on through its log before
// Version is other than zero. It stores nothing: a new one needs a whole summary, and then Warm.
type Selector struct {
	version  Version
	assembly assembly
	wantsAll bool
}

// NewSelector returns a Selector without a summary.
func NewSelector() *Selector { return new(Selector) }

// Version is that of the summary in force.
func (s *Selector) Version() Version { return s.version }

// Apply takes a message of Tracker.Update, and keeps no reference to it. The update takes effect with its last
// message, and Version then moves. After an error the summary is as it was. NextDue may have changed.
func (s *Selector) Apply(message []byte) error {
	update, complete, err := s.assembly.add(message)
	if !complete {
		return err
	}
	d := wire.Decoder{Data: update}
	DecodeVersion(&d)
	if version, wantsAll := DecodeVersion(&d), d.Bool(); d.Err == nil {
		s.version, s.wantsAll = version, wantsAll
	}
	return d.Err
}

// Offer reports whether to send an event now. It takes the events born here that may leave, in the order of
// the log, with their Seq and Time. It may keep a copy of one that it holds back, for Advance.
// Call Advance with the event's time first, and send what that returns first.
func (s *Selector) Offer(*notice.Event) bool { return s.wantsAll }

// Advance moves the clock, and appends the events that were held back and are now among this site's best.
// They are to be sent as Late, with their original Seq and Time; the home needs no time of promotion.
// The time may be the wall clock's once the log has been read to its end: no tick is needed.
func (s *Selector) Advance(_ time.Time, late []notice.Event) []notice.Event { return late }

// NextDue returns a time before which Advance gives nothing, or false if it never will. It may be past.
func (s *Selector) NextDue() (time.Time, bool) { return time.Time{}, false }

// Reach is how far back Warm should start, from the time of the last event that was offered. It is mostly 0.
func (s *Selector) Reach() time.Duration { return 0 }

// Warm is Offer for an event that an earlier Selector has dealt with, so that what that one held back is
// still sent when it is due. Give a new Selector its summary, then the events within Reach up to where
// sending resumes, without any Advance between. Some that were sent before will come again, as Late.
func (s *Selector) Warm(*notice.Event) {}
