package ledger

import (
	"context"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
)

// A Reader goes through the steps of the log, on one goroutine at a time. It holds nobody up.
type Reader struct {
	ledger *Ledger
	// at is the end of the passage that steps are the rest of.
	at    Point
	steps []Step
	// Steps up to skip are passed over.
	skip uint64
}

// ReadFrom returns a Reader of the steps after a landmark or a view's point.
func (l *Ledger) ReadFrom(point Point) *Reader { return &Reader{ledger: l, at: point} }

// ReadAfter returns a Reader of the steps after one. It is refusal.ErrGone if they are not all kept.
func (l *Ledger) ReadAfter(step uint64) (*Reader, error) {
	landmark, _ := l.Landmarks(func(p Point) bool { return p.Step <= step })
	if landmark.Step > step {
		return nil, refusal.New(refusal.ErrGone, "retention has removed step %d of the log", step+1)
	}
	return &Reader{ledger: l, at: landmark, skip: step}, nil
}

// Next returns the next step, or nil if there is none yet. After an error it may be called again.
func (r *Reader) Next(ctx context.Context) (*Step, error) {
	for len(r.steps) == 0 {
		if r.at.Position >= r.ledger.reached.Load() {
			return nil, nil
		}
		p, err := r.ledger.passageAfter(ctx, r.at)
		if err != nil {
			return nil, err
		}
		r.steps = p.steps
		if r.skip > r.at.Step {
			r.steps = r.steps[min(r.skip-r.at.Step, uint64(len(r.steps))):]
		}
		r.at = p.end
	}
	step := &r.steps[0]
	r.steps = r.steps[1:]
	return step, nil
}

// News returns a channel that is closed when it is worth calling Next again, after that gave nil.
func (r *Reader) News() <-chan struct{} { return r.ledger.reached.Beyond(r.at.Position) }

// Point returns the end of the record of the last step.
func (r *Reader) Point() Point { return r.at }

func (l *Ledger) passageAfter(ctx context.Context, at Point) (*passage, error) {
	position := at.Position + 1
	l.mutex.Lock()
	var recent *passage
	if len(l.recent) > 0 && position >= l.recent[0].end.Position {
		recent = l.recent[position-l.recent[0].end.Position]
	}
	l.mutex.Unlock()
	if recent != nil {
		return recent, nil
	}

	message, err := l.stream.Get(ctx, position)
	if err != nil {
		return nil, err
	}
	at.pass(&message)
	p := &passage{end: at}
	if message.Kind == journal.Whole || message.Kind == journal.Closing && !l.isDropped(place{position, void}) {
		record, err := l.stream.Assemble(ctx, message)
		if err != nil {
			return nil, err
		}
		p, err = unpack(at, record, func(index int, _ *request, _ *passage) bool { return !l.isDropped(place{position, index}) })
		if err != nil {
			return nil, err
		}
	}
	// What was dropped there may have been forgotten meanwhile.
	if position <= l.Start().Position {
		return nil, refusal.New(refusal.ErrGone, "retention has removed position %d of the log", position)
	}
	return p, nil
}

func (l *Ledger) isDropped(p place) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.dropped[p]
}
