package api

import (
	"errors"
	"iter"
	"slices"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/lang"
)

// Applied says what a bulk did, or would do.
type Applied struct {
	DryRun    bool     `json:"dry_run,omitzero"`
	Created   int      `json:"created" doc:"This and the next two count subscriptions, channels, terms, functions and settings together."`
	Replaced  int      `json:"replaced"`
	Unchanged int      `json:"unchanged"`
	Deleted   int      `json:"deleted" doc:"The subscriptions that were pruned."`
	Changes   []Change `json:"changes" doc:"The first 1,000 of those created, replaced or deleted."`
	Warnings  []Remark `json:"warnings,omitempty" doc:"The first 100."`
}

// A Change is one thing that a bulk changed.
type Change struct {
	Kind    string `json:"kind" enum:"settings,term,function,channel,subscription"`
	ID      string `json:"id"`
	Outcome string `json:"outcome" enum:"created,replaced,deleted"`
}

const maxChanges = 1000

func (a *Applied) note(kind, id, outcome string) {
	if len(a.Changes) < maxChanges {
		a.Changes = append(a.Changes, Change{kind, id, outcome})
	}
}

func (a *Applied) count(kind string, origins []origin, outcomes []broker.Outcome) {
	for i, outcome := range outcomes {
		switch outcome {
		case broker.Created:
			a.Created++
		case broker.Replaced:
			a.Replaced++
		case broker.Unchanged:
			a.Unchanged++
			continue
		}
		a.note(kind, origins[i].id, outcome.String())
	}
}

func apply(c *call) error {
	source, err := c.readSource()
	if err != nil {
		return err
	}
	if len(source.mistakes) > 0 {
		first := source.mistakes[0]
		problem := invalid("%s", first.Message).onLine(first.Line)
		if problem.Column, problem.Excerpt = first.Column, first.Excerpt; len(source.mistakes) > 1 {
			problem.Errors = source.mistakes
		}
		return problem
	}
	if len(source.origins) == 0 {
		return invalid("the body holds nothing to apply; send statements such as SUBSCRIBE cheap WHERE rent <= 1000; or JSON Lines")
	}
	if source.DryRun = c.isSet("dry_run"); c.isSet("prune") {
		if source.Delete, err = c.missingFrom(source); err != nil {
			return err
		}
	}
	for _, spec := range source.Channels {
		if err := c.Deliveries.MayRedirect(c.context(), c.session, spec); err != nil {
			return err
		}
	}
	source.Settle = c.Deliveries.Senders().Settle
	done, err := c.session.Apply(c.context(), source.Bulk)
	if item, ok := errors.AsType[*broker.ItemError](err); ok {
		problem := c.problemOf(item.Err)
		place := source.place(source.origins[item.Kind][item.Index], Remark{Line: problem.Line, Column: problem.Column})
		problem.Column = place.Column
		return problem.onLine(place.Line)
	} else if err != nil {
		return err
	}

	applied := Applied{DryRun: source.DryRun, Deleted: done.Deleted}
	applied.count(broker.KindSettings, source.origins[broker.KindSettings], done.Settings)
	applied.count(broker.KindTerm, source.origins[broker.KindTerm], done.Terms)
	applied.count(broker.KindFunction, source.origins[broker.KindFunction], done.Functions)
	applied.count(broker.KindChannel, source.origins[broker.KindChannel], done.Channels)
	applied.count(broker.KindSubscription, source.origins[broker.KindSubscription], done.Subscriptions)
	for _, id := range source.Delete {
		applied.note(broker.KindSubscription, id, "deleted")
	}
	warn := func(from origin, warnings []*lang.Diagnostic) {
		for _, warning := range warnings[:min(len(warnings), maxRemarks-len(applied.Warnings))] {
			applied.Warnings = append(applied.Warnings, source.place(from, remarkOf(warning)))
		}
	}
	for _, from := range source.origins[broker.KindFunction] {
		warn(from, c.broker.FunctionWarnings(lang.Normalized(from.id)))
	}
	for i, from := range source.origins[broker.KindChannel] {
		warn(from, c.pushWarnings(source.Channels[i].Push))
	}
	for i, from := range source.origins[broker.KindSubscription] {
		warn(from, done.Warnings[i])
	}
	return c.answer(applied)
}

func (c *call) readSource() (*source, error) {
	body, err := c.readBody()
	if err != nil {
		return nil, err
	}
	text, err := input.DecodeText(body)
	if err != nil {
		return nil, invalid("the body cannot be read: %v", err)
	}
	return parseSource(text, c.query.Get("channel"), func(name string) (int, bool) {
		function, err := c.session.Function(name)
		return function.Arguments, err == nil
	}), nil
}

// missingFrom returns the ids of the subscriptions that a source does not name.
func (c *call) missingFrom(source *source) (ids []string, err error) {
	if len(source.Subscriptions) == 0 {
		return nil, invalid("the body holds no subscription, so prune would delete them all")
	}
	named := convert(source.Subscriptions, func(spec broker.SubscriptionSpec) string { return spec.ID })
	slices.Sort(named)
	for sub, err := range everything(c.subscriptions) {
		if errors.Is(err, broker.ErrNotFound) {
			break // The bulk may be about to make the channel.
		} else if err != nil {
			return nil, err
		}
		if _, found := slices.BinarySearch(named, sub.ID); !found {
			ids = append(ids, sub.ID)
		}
	}
	return ids, nil
}

// everything goes through all pages of a list. An error comes last.
func everything[T any](list func(broker.Paging) (broker.Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for paging := (broker.Paging{Limit: broker.MaxLimit}); ; {
			page, err := list(paging)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if paging.After = page.Next; page.Next == "" {
				return
			}
		}
	}
}
