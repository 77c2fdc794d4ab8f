package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/eval"
)

// maxHistoryBytes bounds the log that is searched, on each side of an event, for the terms and the cut of its time.
const maxHistoryBytes = 32 << 20

// trialAt returns a subscription with the terms and the default cut of a step. If the log no longer
// tells them, or only far from the step, it has today's and is not exact.
func (b *Broker) trialAt(ctx context.Context, state *catalog.State, sub *Subscription, step uint64) (_ Trial, exact bool, err error) {
	today := Trial{Query: sub.Query, IsPattern: sub.IsPattern}
	if state.VocabularyStep <= step {
		return today, true, nil
	}
	// The cut is filed under "", which is no term's name.
	names := sub.Terms()
	if query, err := state.Parse(sub.Query, sub.IsPattern); err != nil || query.Graded && !query.HasMinDegree {
		names = append(names, "")
	}
	if names == nil {
		return today, true, nil
	}
	near, _ := b.ledger.Landmarks(func(p ledger.Point) bool { return p.Step < step })
	from, _ := b.ledger.Landmarks(func(p ledger.Point) bool { return p.Bytes+maxHistoryBytes <= near.Bytes })
	then, changed := make(map[string]catalog.Change), make(map[string]bool)
	if from.Step == 0 {
		then[""] = catalog.Change{Kind: catalog.SetMinDegree, MinDegree: eval.DefaultMinDegree}
	}
	reader, sawAll := b.ledger.ReadFrom(from), false
	for !sawAll && (reader.Point().Step <= step || reader.Point().Bytes < near.Bytes+maxHistoryBytes) {
		next, err := reader.Next(ctx)
		if errors.Is(err, ErrGone) || err == nil && next == nil {
			return today, false, nil
		} else if err != nil {
			return today, false, err
		}
		sawAll = next.Number >= state.VocabularyStep
		if next.Kind != ledger.Change || !catalog.Concerns(next.Data, func(catalog.Feed) bool { return false }) {
			continue
		}
		change, err := catalog.DecodeChange(next.Data)
		switch name := change.Term.Name; {
		case err != nil:
			return today, false, err
		case change.Kind != catalog.PutTerm && change.Kind != catalog.DeleteTerm && change.Kind != catalog.SetMinDegree || !slices.Contains(names, name):
		case next.Number > step:
			changed[name] = true
		default:
			then[name] = change
		}
	}
	trial := today
	for _, name := range names {
		switch change, found := then[name]; {
		case !found && (changed[name] || !sawAll):
			return today, false, nil
		case change.Kind == catalog.SetMinDegree:
			trial.MinDegree = &change.MinDegree
		case change.Kind == catalog.PutTerm:
			trial.Terms = append(trial.Terms, change.Term)
		}
	}
	return trial, true, nil
}
