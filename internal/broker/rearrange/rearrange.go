// Package rearrange copies a stopped broker to a journal with another number of partitions.
//
// Cursors, ids and the progress of pushes name places in the log, so they need only be sorted into other
// partitions. The partitions that call functions and those that do not never share a feed, so each kind is
// dealt with apart, and is copied as it is if its number stays.
package rearrange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
)

// ErrBehind is the error for a backup in which some partitions have work left that only a server can do.
var ErrBehind = errors.New("start the old broker, stop publishing, wait until hark status shows no lag, stop it with Ctrl-C or SIGTERM, and back up again")

// A Move is one rearrangement. From is changed by it, and To is empty.
type Move struct {
	From, To *journal.Journal
	// Ledger is that of From.
	Ledger *ledger.Ledger
	Layout ledger.Layout
	Engine engine.Config
	Logger *slog.Logger
}

// A span is the partitions of one kind.
type span struct{ first, count int }

// Run sends, calls and trims nothing.
func (m *Move) Run(ctx context.Context) error {
	old := m.Ledger.View().Layout
	trimmed := make([]uint64, old.Total())
	for _, kind := range []struct{ from, to span }{
		{span{0, old.Partitions}, span{0, m.Layout.Partitions}},
		{span{old.Partitions, old.CallPartitions}, span{m.Layout.Partitions, m.Layout.CallPartitions}},
	} {
		var err error
		if kind.from.count == kind.to.count {
			err = m.renumber(ctx, kind.from, kind.to)
		} else {
			err = m.spread(ctx, kind.from, kind.to, trimmed)
		}
		if err != nil {
			return err
		}
	}
	m.Ledger.Rearrange(m.Layout, trimmed)
	snapshot, write := m.Ledger.Snapshot()
	if _, err := m.To.Save(ctx, snapshot, write); err != nil {
		return err
	}
	return m.To.CopyStream(ctx, ledger.Part, m.Ledger.Stream())
}

func (m *Move) renumber(ctx context.Context, from, to span) error {
	snapshots, err := m.From.Snapshots(ctx)
	if err != nil {
		return err
	}
	for i := range from.count {
		for _, nameOf := range []func(int) string{matcher.NameOf, progress.NameOf} {
			old, name := nameOf(from.first+i), nameOf(to.first+i)
			stream, err := m.From.Stream(ctx, old)
			if err == nil {
				err = m.To.CopyStream(ctx, name, stream)
			}
			if snapshot, found := snapshots[old]; found && err == nil {
				err = m.To.CopySnapshot(ctx, name, m.From, snapshot)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// spread notes in trimmed how far the output of each old partition was.
func (m *Move) spread(ctx context.Context, from, to span, trimmed []uint64) (err error) {
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	options := matcher.Options{
		Journal: m.From, Ledger: m.Ledger, Engine: m.Engine, Logger: m.Logger, DueChanged: func() {},
		Transports: func(f catalog.Function, _ *lang.Function) (function.Definition, error) {
			return function.Definition{Arguments: f.Arguments, Transport: refuser{f.Name, refuse}}, nil
		},
	}
	var partitions []matcher.Stopped
	var streams []*journal.Stream
	var step uint64
	for number := from.first; number < from.first+from.count; number++ {
		p, failure := matcher.Open(ctx, number, options)
		if failure != nil {
			return failure
		}
		if trimmed[number], err = m.trimmedThrough(ctx, p); err != nil {
			return err
		}
		stopped, failure := p.Load(ctx)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, stopped.Close()) }()
		partitions, streams, step = append(partitions, stopped), append(streams, p.Stream), max(step, stopped.Step())
	}
	// What none has matched yet is left to the new partitions.
	for _, p := range partitions {
		if err := p.MatchThrough(ctx, step); err != nil {
			return err
		}
	}
	if err := m.spreadProgress(ctx, from, to, trimmed); err != nil {
		return err
	}
	ends, err := m.spreadOutput(ctx, streams, to)
	for i := 0; i < to.count && err == nil; i++ {
		_, err = m.To.Save(ctx, journal.Snapshot{Part: matcher.NameOf(to.first + i), Step: step, Output: ends[i]}, func(w io.Writer) error {
			return matcher.Blend(w, partitions, func(feed catalog.Feed) bool { return m.Layout.Of(feed) == to.first+i })
		})
	}
	return err
}

// A refuser ends the move at the first call. A function may have effects, and need not be reachable from here.
type refuser struct {
	name   string
	refuse context.CancelCauseFunc
}

func (r refuser) Call(context.Context, []byte) ([]byte, error) {
	err := fmt.Errorf("a partition has yet to call %s for events that others have passed; keep the number of call partitions, or %w", r.name, ErrBehind)
	r.refuse(err)
	return nil, err
}

func (refuser) Close() error { return nil }
