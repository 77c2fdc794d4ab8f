package rearrange

import (
	"context"
	"fmt"
	"math"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/ledger"
)

var errPushesBehind = fmt.Errorf("a change of a channel has yet to reach its pushes; %w", ErrBehind)

func (m *Move) spreadProgress(ctx context.Context, from, to span, trimmed []uint64) (err error) {
	old, books := make(map[int]*progress.Book), make([]progress.Book, to.count)
	marks := progress.Marks{Counted: math.MaxUint64}
	for number := from.first; number < from.first+from.count; number++ {
		stream, err := m.From.Stream(ctx, progress.NameOf(number))
		if err != nil {
			return err
		}
		store, err := progress.Read(ctx, stream)
		if err != nil {
			return err
		}
		book := store.Book
		old[number], marks.Counted, books[0].Retired = book, min(marks.Counted, book.Counted), books[0].Retired.Plus(book.Retired)
		for feed, channel := range book.Channels(0) {
			heir := &books[m.Layout.Of(feed)-to.first]
			// The new output does not show that notifications went before they were counted.
			if heir.Adopt(book, feed); max(channel.Counted, book.Counted) < trimmed[number] && !channel.Gap {
				channel.Gap, channel.Gaps = true, channel.Gaps+1
				heir.SetChannel(feed, &channel)
			}
		}
	}
	if marks.Changes, err = m.commonChanges(ctx, old); err != nil {
		return err
	}
	for i := range books {
		books[i].Changes, books[i].Counted = marks.Changes, marks.Counted
		stream, err := m.To.Stream(ctx, progress.NameOf(to.first+i))
		if err == nil {
			err = progress.Write(ctx, stream, &books[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commonChanges returns a step up to which the books have taken in all changes of their channels, and
// none after it. Taking one in twice could end a push and start it again, and so drop its queue.
func (m *Move) commonChanges(ctx context.Context, books map[int]*progress.Book) (uint64, error) {
	view, least, most := m.Ledger.View(), uint64(math.MaxUint64), uint64(0)
	for _, book := range books {
		least, most = min(least, book.Changes), max(most, book.Changes)
	}
	if least == most {
		return most, nil
	}
	// Where the changes are trimmed, the catalog must show that they made no difference.
	start := m.Ledger.Start().Step
	for feed := range view.Catalog.Pushed() {
		if book := books[view.Layout.Of(feed)]; book != nil && book.Changes < start {
			if _, found := book.Channel(feed); !found {
				return 0, errPushesBehind
			}
		}
	}
	reader, err := m.Ledger.ReadAfter(max(least, start))
	if err != nil {
		return 0, err
	}
	for common := most; ; {
		step, err := reader.Next(ctx)
		if err != nil || step == nil || step.Number > most {
			return common, err
		}
		if step.Kind != ledger.Change || !catalog.IsOfChannel(step.Data) {
			continue
		}
		change, err := catalog.DecodeChange(step.Data)
		if err != nil {
			return 0, err
		}
		switch book := books[view.Layout.Of(change.Channel.Feed)]; {
		case book == nil:
		case step.Number > book.Changes:
			if _, pushed := book.Channel(change.Channel.Feed); pushed || change.Channel.Push.Kind != catalog.NoPush {
				common = min(common, step.Number-1)
			}
		case step.Number > common:
			return 0, errPushesBehind
		}
	}
}
