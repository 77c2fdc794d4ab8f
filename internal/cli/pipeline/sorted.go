package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/input"
)

// runSorted numbers and labels all events in one pass, and matches them in the
// order of their times in another.
func (p *pipeline) runSorted(ctx context.Context) (err error) {
	sorter := input.NewSorter("", 0)
	defer func() { err = errors.Join(err, sortError(sorter.Close())) }()

	var bytes int64
	store := func(e *entry) error {
		bytes += int64(len(e.event.Data))
		return sortError(sorter.Add(input.Item{Time: e.event.Time, Seq: e.event.Seq, Topic: e.event.Topic, Data: e.event.Data}))
	}
	err = p.run(ctx, pass{label: "sorting", bytes: p.size(), read: p.readFiles, mayBlock: true, labels: true, accept: store})
	if err != nil || ctx.Err() != nil {
		return err
	}

	var readErr error
	read := func(add func(*entry) bool) { readErr = p.readSorted(sorter, add) }
	p.bytesRead.Store(0)
	err = p.run(ctx, pass{label: "matching", bytes: bytes, read: read, matches: true, accept: p.observe})
	return errors.Join(err, sortError(readErr))
}

func (p *pipeline) readSorted(sorter *input.Sorter, add func(*entry) bool) error {
	next := entry{file: "--sort"}
	for {
		item, err := sorter.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		p.bytesRead.Add(int64(len(item.Data)))
		next.event = engine.Event{Seq: item.Seq, Topic: item.Topic, Time: item.Time, Data: item.Data}
		if !add(&next) {
			return nil
		}
	}
}

func sortError(err error) error {
	if err != nil {
		return fmt.Errorf("cannot sort: %w", err)
	}
	return nil
}
