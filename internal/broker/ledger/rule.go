package ledger

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
)

const (
	// openLife is how long a record may take from its first piece to its closing message.
	openLife = 10 * time.Minute
	// Landmarks are at most so far apart, but for large records.
	landmarkMessages = 128
	landmarkInterval = time.Minute
	// recentWeight bounds the passages kept for readers that are close behind.
	recentWeight = 32 << 20
	// void stands for all the requests of a record among the dropped ones.
	void = -1
)

var errOutdated = errors.New("the catalog changed first")

// An opening is the first piece of a record that is not yet closed.
type opening struct {
	position uint64
	time     time.Time
}

// A place is a request: its record's position and its index there.
type place struct {
	position uint64
	index    int
}

// follow applies the rule to the next message. An error changes nothing that trying again would not.
func (l *Ledger) follow(ctx context.Context) error {
	view := *l.View()
	if err := l.stream.Await(ctx, view.Position+1); err != nil {
		return err
	}
	message, err := l.stream.Get(ctx, view.Position+1)
	if err != nil {
		return err
	}
	view.pass(&message)
	maps.DeleteFunc(l.open, func(_ uint64, o opening) bool { return view.Clock.Sub(o.time) > openLife })

	// The pieces of a record that was given up may be trimmed already, so it must not count.
	closes := message.Kind == journal.Whole || message.Kind == journal.Closing && l.open[message.Writer].position == message.First()
	var record []byte
	if closes {
		if record, err = l.stream.Assemble(ctx, message); err != nil {
			return err
		}
	}

	l.mutex.Lock()
	p, answers := &passage{end: view.Point}, []answer(nil)
	switch {
	case closes:
		delete(l.open, message.Writer)
		p, answers, err = l.judge(&view, record)
	case message.Kind == journal.FirstPiece:
		l.open[message.Writer] = opening{message.Position, view.Clock}
	case message.Kind == journal.Closing:
		l.dropped[place{message.Position, void}] = true
	}
	l.mutex.Unlock()
	if err != nil {
		return err
	}
	// A large change takes long, and must not hold up readers meanwhile.
	if view.Catalog, err = changed(view.Catalog, p.steps); err != nil {
		return err
	}
	view.Point = p.end
	l.publish(&view, p, message.Writer, answers)
	return nil
}

// judge decides which requests of a record count.
func (l *Ledger) judge(view *View, record []byte) (*passage, []answer, error) {
	l.keys.forget(view.Clock)
	var answers []answer
	version := view.Catalog.Version
	p, err := unpack(view.Point, record, func(index int, r *request, sofar *passage) bool {
		var a answer
		switch r.kind {
		case eventsRequest:
			a = l.judgeEvents(r, sofar.end)
		case changesRequest:
			if r.version == version {
				version += uint64(r.count)
			} else {
				a.err = errOutdated
			}
		case arrivalRequest:
			if !view.admitArrival(r) {
				a.err = ErrOutOfTurn
			}
		case epochRequest:
			view.begin(r.epoch.ID, r.layout, sofar.end.Step)
		}
		answers = append(answers, a)
		if a.err != nil || a.receipt.Repeated {
			l.dropped[place{view.Position, index}] = true
			return false
		}
		return true
	})
	return p, answers, err
}

func (l *Ledger) judgeEvents(r *request, at Point) answer {
	receipt := Receipt{Accepted: r.count, LastSeq: at.Seq + uint64(r.count)}
	if len(r.key) > 0 {
		if a, repeated := l.keys.repeated(digest(r.key), digest(r.fingerprint), at.Clock); repeated {
			return a
		}
		l.keys.add(usedKey{digest(r.key), digest(r.fingerprint), receipt.LastSeq, uint32(r.count), uint32(at.Clock.Add(KeyLife).Unix())})
	}
	return answer{receipt: receipt}
}

// begin starts the first epoch, unless another node was quicker, or one after a restore.
func (v *View) begin(id uint32, layout Layout, step uint64) {
	if first := layout != (Layout{}); first == (len(v.Epochs) == 0) {
		if first {
			v.Layout, step = layout, 0
		}
		v.Epochs = append(v.Epochs[:len(v.Epochs):len(v.Epochs)], Epoch{id, step})
	}
}

func changed(state *catalog.State, steps []Step) (*catalog.State, error) {
	forked := false
	for i := range steps {
		if step := &steps[i]; step.Kind == Change {
			change, err := catalog.DecodeChange(step.Data)
			if err != nil {
				return nil, err
			}
			if !forked {
				state, forked = state.Fork(), true
			}
			state.Apply(&change, step.Number, step.Time)
		}
	}
	return state, nil
}

func (l *Ledger) publish(view *View, p *passage, writer uint64, answers []answer) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if last := l.landmarks[len(l.landmarks)-1]; len(l.open) == 0 && (view.Position-last.Position >= landmarkMessages ||
		view.Bytes-last.Bytes >= l.options.LandmarkBytes || view.Clock.Sub(last.Clock) >= landmarkInterval) {
		l.landmarks = append(l.landmarks, view.Point)
	}
	if l.answers != nil && writer == l.journal.Writer() {
		l.answers[view.Position] = answers
	}
	const passageBytes = 128
	p.weight += passageBytes
	l.recent, l.recentWeight = append(l.recent, p), l.recentWeight+p.weight
	for l.recentWeight > recentWeight && len(l.recent) > 1 {
		l.recentWeight -= l.recent[0].weight
		l.recent[0] = nil
		l.recent = l.recent[1:]
	}
	l.view.Store(view)
	l.reached.Raise(view.Position)
	l.TokenStep.Raise(view.Catalog.TokenStep)
}
