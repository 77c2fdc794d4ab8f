package site

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/nudge"
	"github.com/hark/hark/internal/site/message"
	"github.com/hark/hark/internal/site/stream"
)

// retryPause is how long an intake rests after the log has refused it.
const retryPause = 250 * time.Millisecond

// An intake stores what one origin sends. Its fields are guarded by the mesh's mutex.
type intake struct {
	*stream.Inlet
	source ledger.Source
	// run is the origin's, as last seen.
	run uint64
	// wanting is the stream that gossip knows of, by gossipName.
	wanting    uint64
	gossipName string
	storing    nudge.Nudge
	end        context.CancelFunc
}

func (m *mesh) beginIntake(source ledger.Source, now time.Time) {
	m.endIntake(source.Site)
	ctx, end := context.WithCancel(m.life)
	in := &intake{source: source, storing: nudge.New(), end: end}
	m.intakes[source.Site] = in
	m.resume(in, now)
	m.workers.Go(func() { m.keepStoring(ctx, in) })
}

func (m *mesh) endIntake(site string) {
	if in := m.intakes[site]; in != nil {
		in.end()
		m.gossip.Forget(in.gossipName)
		delete(m.intakes, site)
	}
}

// resume puts an intake where the log says that it stands.
func (m *mesh) resume(in *intake, now time.Time) {
	view := m.store.Ledger().View()
	in.Inlet = stream.NewInlet(view.Cursors[in.source].Mark, 1+uint64(rand.Uint32()), now)
	// After a restore, the stream may have gone on by the interest of subscriptions other than the backup's.
	if uint32(in.Stream()>>32) != epochOf(view) {
		in.Close()
	}
	m.want(in, now)
}

func epochOf(view *ledger.View) uint32 { return view.Epochs[len(view.Epochs)-1].ID }

// tend does what is due for an intake whose origin can be reached.
func (m *mesh) tend(in *intake, acknowledge bool, now time.Time) {
	switch {
	case in.MayOpen(now):
		number := uint64(epochOf(m.store.Ledger().View()))<<32 | uint64(rand.Uint32()) | 1
		m.send(in.source.Site, &message.Open{Stream: number, Log: in.source.Log, After: in.Open(number, now)}, now)
		m.want(in, now)
	case acknowledge && in.Stream() != 0:
		m.send(in.source.Site, in.Ack(now), now)
	}
	if _, needs := in.Needs(m.summary); needs {
		m.offering.Send()
	}
	if _, due := in.Load(now); due {
		in.storing.Send()
	}
}

func (m *mesh) tellIntake(in *intake, body message.Body, now time.Time) {
	switch body := body.(type) {
	case *message.Parcel:
		m.takeParcel(in, body, now)
		return
	case *message.Progress:
		before := in.Confirmed()
		if in.Progress(body, now); in.Confirmed() != before {
			m.tellNews()
		}
	case *message.Unknown:
		if body.Stream == in.Stream() {
			in.Close()
			m.want(in, now)
		}
	}
	m.tend(in, false, now)
}

func (m *mesh) takeParcel(in *intake, parcel *message.Parcel, now time.Time) (isNew bool) {
	if isNew = in.Parcel(parcel, now); isNew {
		m.want(in, now)
		in.storing.Send()
	}
	return isNew
}

// keepStoring has one request under way at a time. All that comes meanwhile shares the next.
func (m *mesh) keepStoring(ctx context.Context, in *intake) {
	var copies *copyFilter
	for ctx.Err() == nil {
		var load stream.Load
		var due bool
		if m.locked(func(now time.Time) { load, due = in.Load(now) }); !due {
			select {
			case <-in.storing:
			case <-ctx.Done():
			}
			continue
		}
		if copies == nil || copies.stream != load.To.Stream {
			copies = &copyFilter{mesh: m, site: in.source.Site, stream: load.To.Stream, seq: load.From.Seq}
		}
		err := m.storeLoad(ctx, in.source, load, copies)
		m.locked(func(now time.Time) {
			switch {
			case ctx.Err() != nil:
			case err == nil:
				before := in.Confirmed()
				if m.tend(in, in.Stored(load, now), now); in.Confirmed() != before {
					m.tellNews()
				}
			case errors.Is(err, ledger.ErrOutOfTurn):
				m.resume(in, now) // An earlier try was stored after all, or another node's.
			default:
				m.complain("events of another site cannot be stored for now", in.source.Site, err, now)
			}
		})
		if err != nil {
			copies = nil // The log may have more than it has read.
			select {
			case <-time.After(retryPause):
			case <-ctx.Done():
			}
		}
	}
}

func (m *mesh) storeLoad(ctx context.Context, source ledger.Source, load stream.Load, copies *copyFilter) error {
	arrival := ledger.Arrival{Source: source, From: load.From, To: load.To}
	var gaps [][]any
	if load.From == (ledger.Mark{}) && m.knewAnotherLogOf(source) {
		gaps = append(gaps, []any{"cause", "the site has begun a new log"})
	}
	for _, parcel := range load.Parcels {
		if parcel.Gap.Restored {
			gaps = append(gaps, []any{"cause", "the site was restored from a backup"})
		}
		if parcel.Gap.Trimmed > 0 {
			gaps = append(gaps, []any{"cause", "its retention removed them first", "at_most", parcel.Gap.Trimmed})
		}
		for _, data := range parcel.Events {
			if event, err := message.DecodeEvent(data); err == nil {
				arrival.Events = append(arrival.Events, event)
			} else {
				gaps = append(gaps, []any{"cause", "one cannot be read"})
			}
		}
	}
	arrival.Gaps = uint64(len(gaps))
	if err := copies.apply(ctx, &arrival); err != nil {
		return err
	}
	if err := m.store.TakeIn(ctx, arrival); err != nil {
		return err
	}
	for _, gap := range gaps {
		m.Logger.With("site", source.Site).Warn("events of another site may have been missed", gap...)
	}
	return nil
}

func (m *mesh) knewAnotherLogOf(source ledger.Source) bool {
	for known := range m.store.Ledger().View().Cursors {
		if known.Site == source.Site && known != source {
			return true
		}
	}
	return false
}
