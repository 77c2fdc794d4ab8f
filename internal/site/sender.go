package site

import (
	"context"
	"errors"
	"time"

	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/message"
	"github.com/hark/hark/internal/site/stream"
)

const (
	// senderGrace is how long a stream is kept for a home that cannot be reached. Until then its parcels go as far
	// as they can, where gossip finds them. After that the home costs nothing, and catches up from the log.
	senderGrace = 30 * time.Second
	// inboxMessages has room for the largest summary. More are dropped, and the home sends again.
	inboxMessages = 2 * interest.MaxUpdateBytes / interest.MaxMessageBytes
)

var errOutOfReach = errors.New("the home needs parcels that are no longer kept")

// A sender serves one stream, on a goroutine of its own, so that no home holds up another.
type sender struct {
	mesh  *mesh
	home  string
	open  *message.Open
	inbox chan message.Body
	end   context.CancelFunc
	// reached is when the home last could be. It is guarded by the mesh's mutex.
	reached time.Time

	outlet   *stream.Outlet
	selector *interest.Selector
	// picker is nil until the selector has a summary.
	picker *picker
}

func (m *mesh) beginSender(home string, open *message.Open, now time.Time) {
	if open.Log != m.table.Own().Log || m.table.Route(home).Site == "" {
		return // The next Ack is answered with Unknown.
	}
	m.endSender(home)
	ctx, end := context.WithCancel(m.life)
	s := &sender{
		mesh: m, home: home, open: open, inbox: make(chan message.Body, inboxMessages), end: end, reached: now,
		outlet: stream.NewOutlet(open.Stream), selector: interest.NewSelector(),
	}
	m.senders[home] = s
	m.workers.Go(func() {
		err := s.run(ctx)
		m.locked(func(now time.Time) {
			if ctx.Err() != nil {
				return
			}
			m.endSender(home)
			m.send(home, &message.Unknown{Stream: open.Stream}, now)
			if !errors.Is(err, errOutOfReach) {
				m.complain("events cannot be sent to another site", home, err, now)
			}
		})
	})
}

func (m *mesh) endSender(home string) {
	if s := m.senders[home]; s != nil {
		s.end()
		delete(m.senders, home)
	}
}

func (m *mesh) tellSender(home string, stream uint64, body message.Body, now time.Time) {
	if s := m.senders[home]; s != nil && s.open.Stream == stream {
		select {
		case s.inbox <- body:
		default:
		}
	} else if _, is := body.(*message.Ack); is {
		m.send(home, &message.Unknown{Stream: stream}, now)
	}
}

func (s *sender) run(ctx context.Context) (err error) {
	beat, due := time.NewTicker(stream.Beat), time.NewTimer(0)
	defer beat.Stop()
	defer due.Stop()
	for err == nil {
		var more <-chan struct{}
		if due.Stop(); s.picker != nil && s.outlet.HasRoom() {
			if more, err = s.picker.pick(ctx); err != nil {
				break
			}
			if at, found := s.selector.NextDue(); found {
				due.Reset(time.Until(at))
			}
		}
		select {
		case <-more:
		case <-due.C:
		case <-beat.C:
			s.tellProgress()
		case body := <-s.inbox:
			err = s.take(ctx, body)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (s *sender) take(ctx context.Context, body message.Body) (err error) {
	switch body := body.(type) {
	case *message.Interest:
		// The home learns from the next Progress that it did not take.
		if err := s.selector.Apply(body.Piece); err != nil && !errors.Is(err, interest.ErrOutOfStep) {
			s.mesh.locked(func(now time.Time) { s.mesh.complain("the interest of another site cannot be read", s.home, err, now) })
		}
		if s.picker == nil && s.selector.Version() != (interest.Version{}) {
			s.picker, err = newPicker(ctx, s)
		}
	case *message.Ack:
		again, asked, ok := s.outlet.Ack(body)
		if !ok {
			return errOutOfReach
		}
		s.mesh.locked(func(now time.Time) {
			s.mesh.counts.Resent += uint64(len(again))
			for _, parcel := range again {
				s.mesh.send(s.home, parcel, now)
			}
		})
		if asked {
			s.tellProgress()
		}
	}
	return err
}

func (s *sender) tellProgress() {
	progress := s.outlet.Progress()
	if progress.Summary = s.selector.Version(); s.picker != nil {
		progress.Behind = s.picker.behind()
	}
	s.mesh.locked(func(now time.Time) { s.mesh.send(s.home, progress, now) })
}

func (s *sender) send(parcel *message.Parcel) {
	s.mesh.locked(func(now time.Time) {
		s.mesh.sent[s.home] += uint64(len(parcel.Events))
		s.mesh.send(s.home, parcel, now)
	})
}
