package deliver

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
)

// A follower keeps the book up with the log, which says what channels push, and with the
// output, which says what they have to send. The log is taken first, so a push misses nothing.
type follower struct {
	*partition
	news *broker.News
	// reader is nil until the first round, and after retention has overtaken it.
	reader *ledger.Reader
	// step is the last one taken from the log, and position the log's end when this round began.
	step, position uint64
	// record is read from the output, and not yet counted.
	record *output.Record
}

func (f *follower) run() error {
	f.locked(func() { f.step = f.book.Changes })
	for feed := range f.feeds() {
		f.locked(func() {
			state, _ := f.book.Channel(feed)
			f.warnOf(state.Kind)
			f.wake(feed, &state)
		})
	}
	for answer := make(chan struct{}); ; {
		if err := journal.Persist(f.life, f.logger, "counting notifications", f.round); err != nil {
			return err
		}
		if answer != nil {
			close(answer)
		}
		select {
		case answer = <-f.asked:
		case <-f.reader.News():
			answer = nil
		case <-f.news.Ready():
			answer = nil
		case <-f.life.Done():
			return context.Cause(f.life)
		}
	}
}

// feeds yields those of the book, and does not hold the mutex meanwhile.
func (p *partition) feeds() iter.Seq[catalog.Feed] {
	const lotSize = 1024
	return func(yield func(catalog.Feed) bool) {
		for after, lot := catalog.Feed(0), make([]catalog.Feed, lotSize); len(lot) == lotSize && p.life.Err() == nil; {
			lot = lot[:0]
			p.locked(func() {
				for feed := range p.book.Channels(after) {
					if lot = append(lot, feed); len(lot) == lotSize {
						break
					}
				}
			})
			for _, after = range lot {
				if !yield(after) {
					return
				}
			}
		}
	}
}

func (s *Service) warnOf(kind broker.PushKind) {
	if s.lanes[kind] == nil {
		if _, told := s.warned.LoadOrStore(kind, true); !told {
			s.options.Logger.Warn(s.options.Senders.Warning(broker.Push{Kind: kind}))
		}
	}
}

// round takes all that can be read now. After an error it may be called again.
func (f *follower) round() (err error) {
	f.news.Round()
	view := f.broker.Ledger().View()
	f.position = view.Position
	if err := f.readLog(view.Step); err != nil {
		return err
	}
	for f.life.Err() == nil {
		if f.record == nil {
			if f.record, err = f.news.Next(f.life); err != nil {
				return err
			}
		}
		if f.news.Missed {
			if err := f.findGaps(); err != nil {
				return err
			}
			f.news.Missed = false
		}
		if f.record == nil {
			break
		}
		if err := f.readLog(f.record.Through); err != nil {
			return err
		}
		if err := f.count(f.record); err != nil {
			return err
		}
		f.record = nil
	}
	return context.Cause(f.life)
}

// readLog takes the changes of channels up to a step, and waits for this node to have that.
func (f *follower) readLog(through uint64) (err error) {
	defer f.locked(func() { f.book.Changes = f.step })
	for err == nil {
		var step *ledger.Step
		switch {
		case f.reader == nil:
			f.reader, err = f.broker.Ledger().ReadAfter(f.step)
		case f.step >= through && f.step >= f.reader.Point().Step && f.reader.Point().Position >= f.position:
			return nil
		default:
			if step, err = f.reader.Next(f.life); step != nil {
				err = f.take(step)
			} else if err == nil && f.step < through {
				select {
				case <-f.reader.News():
				case <-f.life.Done():
					err = context.Cause(f.life)
				}
			}
		}
		if errors.Is(err, broker.ErrGone) {
			err = f.reconcile()
		}
	}
	return err
}

func (f *follower) take(step *ledger.Step) error {
	if f.step = step.Number; step.Kind != ledger.Change || !catalog.IsOfChannel(step.Data) {
		return nil
	}
	change, err := catalog.DecodeChange(step.Data)
	if channel := &change.Channel; err == nil && f.broker.PartitionOf(channel.Feed) == f.hold.Partition {
		if change.Kind == catalog.DeleteChannel {
			channel.Push = broker.Push{}
		}
		f.put(channel, step.Number)
	}
	return err
}

// put takes a channel's new settings. A push that is new is for what comes after the step.
func (f *follower) put(channel *broker.Channel, step uint64) {
	kind, invitation := channel.Push.Kind, ""
	if sender := f.options.Senders[kind]; sender != nil {
		invitation = sender.Plan(channel).Invitation
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.book.Changes = f.step
	state, found := f.book.Channel(channel.Feed)
	switch {
	case kind == broker.NoPush:
		if found {
			f.retire(channel.Feed)
		}
		return
	case !found:
		state = progress.Channel{Start: output.EndOf(step), Counted: step}
	case state.Kind != kind:
		abandonBatch(&state) // It was cut for another kind's limits.
		state.Invited = 0    // Consent went with the settings before.
	}
	state.Kind, state.Inviting = kind, isDue(invitation, &state)
	f.warnOf(kind)
	f.renew(channel.Feed, &state)
}

// reconcile stands in for changes that retention has removed. Where it cannot tell when a push began, it sends more rather than less.
func (f *follower) reconcile() error {
	view := f.broker.Ledger().View()
	for feed := range f.feeds() {
		if _, found := view.Catalog.Pushing(feed); !found {
			f.locked(func() { f.retire(feed) })
		}
	}
	for feed := range view.Catalog.Pushed() {
		if f.broker.PartitionOf(feed) != f.hold.Partition || f.life.Err() != nil {
			continue
		}
		channel, _ := view.Catalog.Pushing(feed)
		var state progress.Channel
		f.locked(func() { state, _ = f.book.Channel(feed) })
		// The channel may not have been put at all, and a receiver that said stop must be left alone.
		if !state.Stopped || state.Kind != channel.Push.Kind {
			f.put(&channel, max(f.step, channel.Step))
		}
	}
	if f.life.Err() == nil {
		f.reader, f.step = f.broker.Ledger().ReadFrom(view.Point), view.Step
	}
	return context.Cause(f.life)
}

// count adds a record's notifications to their channels' queues. Doing so twice does no harm.
func (f *follower) count(record *output.Record) (err error) {
	failure := record.Sections(func(section output.Section) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		state, found := f.book.Channel(section.Feed)
		if !found || section.Last.Step <= state.Counted {
			return
		}
		err = cmp.Or(err, record.Notes(section.Offset, output.EndOf(state.Counted), func(note *output.Note) bool {
			if state.Queued() == 0 {
				state.Cursor = before(note.Place)
			}
			state.Matched++
			return true
		}))
		state.Counted = section.Last.Step
		f.save(section.Feed, &state)
		f.wake(section.Feed, &state)
	})
	if err = cmp.Or(failure, err); err == nil {
		f.locked(func() { f.book.Counted = record.Through })
	}
	return err
}

// before returns the place from which a note is the next.
func before(note output.Place) output.Place {
	return output.Place{Step: note.Step, Ordinal: note.Ordinal - 1}
}

// findGaps marks the channels whose notifications were trimmed before they could be counted.
func (f *follower) findGaps() error {
	for feed := range f.feeds() {
		var counted uint64
		f.locked(func() {
			state, _ := f.book.Channel(feed)
			counted = max(state.Counted, f.book.Counted)
		})
		_, gap, err := f.broker.ReadNotes(f.life, feed, output.EndOf(counted), func(*output.Note) bool { return false })
		if err != nil {
			return err
		}
		f.locked(func() {
			if state, _ := f.book.Channel(feed); gap && !state.Gap {
				state.Gap, state.Gaps = true, state.Gaps+1
				f.save(feed, &state)
			}
		})
	}
	return context.Cause(f.life)
}
