package broker

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/broker/rearrange"
	"github.com/hark/hark/internal/eval"
)

// Backup writes all that the broker keeps, for an admin: at least what was accepted
// before the call. Publishing goes on meanwhile, but snapshots and trimming wait.
func (s *Session) Backup(ctx context.Context, to io.Writer) error {
	if err := s.may(Admin); err != nil {
		return err
	}
	b := s.broker
	var streams []*journal.Stream
	for _, p := range b.partitions {
		streams = append(streams, p.Stream)
	}
	streams = append(streams, b.ledger.Stream())
	return b.takeTurn(ctx, func(ctx context.Context) error {
		return b.journal.Backup(ctx, to, streams, progressNames(b.layout)...)
	})
}

func progressNames(layout ledger.Layout) (names []string) {
	for number := range layout.Total() {
		names = append(names, progress.NameOf(number))
	}
	return names
}

// BackupStopped is Backup for a broker that is not running. It matches, trims and calls nothing.
func BackupStopped(ctx context.Context, config Config, to io.Writer) (err error) {
	if config, err = config.withDefaults(); err != nil {
		return err
	}
	j, err := journal.Open(ctx, config.Storage, config.Logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if stream, err := j.Stream(ctx, ledger.Part); err != nil || stream.Last() == 0 {
		return cmp.Or(err, errors.New("no broker has stored anything here"))
	}
	log, err := ledger.Open(ctx, j, ledger.Layout{}, ledger.Options{LandmarkBytes: 1 << 20}, config.Logger)
	if err != nil {
		return err
	}
	streams := make([]*journal.Stream, log.View().Layout.Total())
	for number := range streams {
		if streams[number], err = j.Stream(ctx, matcher.NameOf(number)); err != nil {
			return err
		}
	}
	return j.Backup(ctx, to, append(streams, log.Stream()), progressNames(log.View().Layout)...)
}

// CheckBackup reads a backup, and returns an error unless it is whole.
func CheckBackup(from io.Reader) error { return journal.CheckBackup(from) }

// StartsAsBackup reports whether the input is a backup of any release, whole or not.
func StartsAsBackup(from io.Reader) bool {
	return !errors.Is(journal.CheckBackup(io.LimitReader(from, 64)), journal.ErrNoBackup)
}

// Restore fills an empty Storage.Dir, or an unused prefix at Storage.URL, from a backup, for Open. Where the
// config names a number of partitions, the broker gets that. Notifications keep their ids. A new epoch
// begins, so a cursor from after the backup is told of a gap.
func Restore(ctx context.Context, config Config, from io.Reader) error {
	config, err := config.withDefaults()
	if err != nil {
		return err
	}
	backup, err := journal.OpenBackup(from)
	if err != nil {
		return err
	}
	return journal.Restore(ctx, config.Storage, config.Logger, func(j *journal.Journal) (err error) {
		if config.Partitions == 0 && config.CallPartitions == 0 {
			err = j.Unpack(ctx, backup)
		} else {
			err = j.Stage(ctx, backup, config.Logger, func(staged *journal.Journal) error { return move(ctx, config, staged, j) })
		}
		if err != nil {
			return err
		}
		return ledger.BeginEpoch(ctx, j)
	})
}

func move(ctx context.Context, config Config, from, to *journal.Journal) error {
	log, err := ledger.Open(ctx, from, config.layout(), ledger.Options{LandmarkBytes: config.landmarkBytes()}, config.Logger)
	if err != nil {
		return err
	}
	old := log.View().Layout
	layout := ledger.Layout{Partitions: cmp.Or(config.Partitions, old.Partitions), CallPartitions: cmp.Or(config.CallPartitions, old.CallPartitions)}
	config.Engine.MinDegree = eval.DefaultMinDegree
	return (&rearrange.Move{From: from, To: to, Ledger: log, Layout: layout, Engine: config.Engine, Logger: config.Logger}).Run(ctx)
}

// ClearUnfinishedRestore removes from Storage.URL what a Restore that did not finish has left. It leaves a whole broker alone.
func ClearUnfinishedRestore(ctx context.Context, config Config) error {
	config, err := config.withDefaults()
	if err != nil {
		return err
	}
	return journal.ClearUnfinished(ctx, config.Storage, config.Logger)
}
