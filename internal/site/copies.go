package site

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
)

const (
	// clockAllowance, on top of the link delay, is how far an origin's clock may be ahead for its copies to be known.
	clockAllowance = time.Minute
	// pageEvents is how many numbers in a row a page has bits for.
	pageEvents = 4096
)

// A copyFilter keeps an event from being taken in twice. An origin that begins a stream cannot tell which of its
// best the streams before have carried, and sends them as late. Only the home's log can tell, so the filter reads
// that back as far as need be, once for the stream, and keeps a bit for each event of the origin's in that time.
type copyFilter struct {
	mesh   *mesh
	site   string
	stream uint64
	// Only the events up to seq can have come before.
	seq uint64
	// The log has been read from this step on, if pages is not nil.
	readFrom uint64
	pages    map[uint64][]*page
}

// A page has the events that were sent in one epoch of the origin's. After a restore the same numbers stand
// for other events, which are later than all of these.
type page struct {
	epoch  uint32
	newest time.Time
	has    [pageEvents / 64]uint64
}

// apply removes the copies from the next arrival of its stream.
func (f *copyFilter) apply(ctx context.Context, arrival *ledger.Arrival) (err error) {
	arrival.Events = slices.DeleteFunc(arrival.Events, func(event ledger.RemoteEvent) bool {
		if !event.Late || event.Seq > f.seq || err != nil {
			return false
		}
		err = f.readBackTo(ctx, event.Time)
		return f.has(&event)
	})
	return err
}

func (f *copyFilter) readBackTo(ctx context.Context, born time.Time) error {
	log := f.mesh.store.Ledger()
	view := log.View()
	if f.pages == nil {
		f.pages, f.readFrom = make(map[uint64][]*page), view.Step+1
	}
	earliest := born.Add(-view.Catalog.LinkDelay() - clockAllowance)
	for {
		landmark, _ := log.Landmarks(func(l ledger.Point) bool { return l.Clock.Before(earliest) })
		err := f.read(ctx, landmark)
		if !errors.Is(err, refusal.ErrGone) || log.Start().Position <= landmark.Position {
			return err
		}
	}
}

func (f *copyFilter) read(ctx context.Context, landmark ledger.Point) error {
	reader := f.mesh.store.Ledger().ReadFrom(landmark)
	for next := landmark.Step + 1; next < f.readFrom; next++ {
		step, err := f.mesh.nextStep(ctx, reader)
		if err != nil {
			return err
		}
		if step != nil && step.Origin != nil && step.Origin.Site == f.site {
			f.add(step.Origin)
		}
	}
	f.readFrom = min(f.readFrom, landmark.Step+1)
	return nil
}

func (f *copyFilter) add(origin *ledger.Origin) {
	pages := f.pages[origin.Seq/pageEvents]
	at := slices.IndexFunc(pages, func(p *page) bool { return p.epoch == origin.Epoch })
	if at < 0 {
		at, pages = len(pages), append(pages, &page{epoch: origin.Epoch})
		f.pages[origin.Seq/pageEvents] = pages
	}
	p := pages[at]
	if p.has[origin.Seq%pageEvents/64] |= 1 << (origin.Seq % 64); origin.Time.After(p.newest) {
		p.newest = origin.Time
	}
}

func (f *copyFilter) has(event *ledger.RemoteEvent) bool {
	return slices.ContainsFunc(f.pages[event.Seq/pageEvents], func(p *page) bool {
		return p.has[event.Seq%pageEvents/64]&(1<<(event.Seq%64)) != 0 && !event.Time.After(p.newest)
	})
}
