package site

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/site/message"
)

// parcelBytes is the size at which a parcel goes without waiting for the end of the log.
const parcelBytes = 64 << 10

// A picker reads the log for a sender, and packs what the home wants.
type picker struct {
	*sender
	log    *ledger.Ledger
	reader *ledger.Reader
	// at is the last step that is dealt with, and clock its time.
	at    ledger.Mark
	clock time.Time

	// These go in the next parcel.
	gap    message.Gap
	events [][]byte
	size   int

	// exports are those of a version of the catalog.
	exports        catalog.Exports
	exportsVersion uint64
}

// newPicker starts where the home stands, or for a home that is new, at the end of the log.
func newPicker(ctx context.Context, s *sender) (*picker, error) {
	p := &picker{sender: s, log: s.mesh.store.Ledger()}
	view, err := catchUp(ctx, p.log, s.mesh.Logger)
	if err != nil {
		return nil, err
	}
	after := s.open.After
	if after == (ledger.Mark{}) {
		p.at, p.clock = ledger.Mark{Epoch: epochOf(view), Step: view.Step, Seq: view.Seq}, view.Clock
		p.reader = p.log.ReadFrom(view.Point)
		return p, nil
	}
	p.at = ledger.Mark{Epoch: epochOf(view), Step: lastSharedStep(view, after), Seq: after.Seq}
	near, _ := p.log.Landmarks(func(l ledger.Point) bool { return l.Step <= p.at.Step })
	if p.gap.Restored = p.at.Epoch != after.Epoch || p.at.Step != after.Step; p.gap.Restored {
		p.at.Seq = min(p.at.Seq, near.Seq) // Until reading tells better.
	}
	p.readFrom(near)
	if reach := s.selector.Reach(); reach > 0 {
		far, _ := p.log.Landmarks(func(l ledger.Point) bool { return l.Clock.Before(near.Clock.Add(-reach)) })
		p.readFrom(far)
	}
	return p, nil
}

// lastSharedStep returns the step of a mark, or the last before a restore gave its number to another.
func lastSharedStep(view *ledger.View, mark ledger.Mark) uint64 {
	next := slices.IndexFunc(view.Epochs, func(e ledger.Epoch) bool { return e.ID == mark.Epoch }) + 1
	if next == 0 {
		next = len(view.Epochs) - 1 // The backup was older than the mark's epoch.
	}
	if next == len(view.Epochs) {
		return min(mark.Step, view.Step)
	}
	return min(mark.Step, max(view.Epochs[next].Step, 1)-1)
}

// readFrom moves the reader to a landmark. One past the last step dealt with leaves a gap.
func (p *picker) readFrom(landmark ledger.Point) {
	if p.reader, p.clock = p.log.ReadFrom(landmark), landmark.Clock; landmark.Step >= p.at.Step {
		p.gap.Trimmed += landmark.Seq - min(landmark.Seq, p.at.Seq)
		p.at.Step, p.at.Seq = landmark.Step, landmark.Seq
	}
}

// pick goes on through the log for a while. It returns what tells that there is more to do.
func (p *picker) pick(ctx context.Context) (<-chan struct{}, error) {
	defer p.flush()
	for steps := 0; steps < stepsAtOnce && p.outlet.HasRoom(); steps++ {
		step, err := p.mesh.nextStep(ctx, p.reader)
		switch {
		case errors.Is(err, refusal.ErrGone) && p.log.Start().Position > p.reader.Point().Position:
			p.flush()
			p.readFrom(p.log.Start())
		case err != nil:
			return nil, err
		case step == nil:
			p.advance(time.Now())
			return p.reader.News(), nil
		default:
			p.take(step)
		}
	}
	return readyNow, nil
}

func (p *picker) take(step *ledger.Step) {
	mayLeave := step.Kind == ledger.Event && step.Origin == nil && p.currentExports().Allow(step.Number, step.Topic)
	if step.Kind == ledger.Clock {
		p.clock = step.Time
	}
	if step.Number <= p.at.Step {
		if p.at.Seq = max(p.at.Seq, step.Seq); mayLeave {
			p.selector.Warm(&step.Event)
		}
		return
	}
	if mayLeave || step.Kind == ledger.Clock {
		p.advance(step.Time)
	}
	if mayLeave && p.selector.Offer(&step.Event) {
		p.pack(&step.Event, false)
	}
	p.at.Step, p.at.Seq = step.Number, max(p.at.Seq, step.Seq)
	p.flushIfFull()
}

// currentExports covers every step that has been read.
func (p *picker) currentExports() catalog.Exports {
	if state := p.log.View().Catalog; state.Version != p.exportsVersion {
		p.exports, p.exportsVersion = state.Exports(), state.Version
	}
	return p.exports
}

func (p *picker) advance(now time.Time) {
	late := p.selector.Advance(now, nil)
	for i := range late {
		if p.currentExports().Cover(late[i].Topic) {
			p.pack(&late[i], true)
			p.flushIfFull()
		}
	}
}

func (p *picker) pack(event *notice.Event, late bool) {
	data := message.EncodeEvent(&ledger.RemoteEvent{Event: *event, Late: late})
	p.events, p.size = append(p.events, data), p.size+len(data)
}

func (p *picker) flushIfFull() {
	if p.size >= parcelBytes {
		p.flush()
	}
}

func (p *picker) flush() {
	if parcel := p.outlet.Pass(p.at, p.gap, p.events); parcel != nil {
		p.send(parcel)
	}
	p.gap, p.events, p.size = message.Gap{}, nil, 0
}

// behind is by how much the log's clock is ahead of the picker's.
func (p *picker) behind() time.Duration {
	if p.clock.IsZero() || p.outlet.HasRoom() && p.reader.Point().Step <= p.at.Step && p.log.View().Position <= p.reader.Point().Position+1 {
		return 0 // After a quiet time, the one record that it is about to read says nothing.
	}
	return p.log.View().Clock.Sub(p.clock)
}
