package broker

import (
	"context"
	"io"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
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
	return b.takeTurn(ctx, func(ctx context.Context) error { return b.journal.Backup(ctx, to, streams) })
}

// Restore fills an empty Storage.Dir from a backup, for Open. Notifications keep
// their ids. A new epoch begins, so a cursor from after the backup is told of a gap.
func Restore(ctx context.Context, config Config, from io.Reader) error {
	config, err := config.withDefaults()
	if err != nil {
		return err
	}
	return journal.Restore(ctx, config.Storage, config.Logger, from, func(j *journal.Journal) error { return ledger.BeginEpoch(ctx, j) })
}
