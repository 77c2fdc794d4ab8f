package cli

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/cli/pipeline"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/spelling"
)

const (
	// loadBatch is how many subscriptions a thread takes at a time.
	loadBatch = 512
	// mostSlips is how many warnings about queries hark match prints.
	mostSlips = 20
)

// A loader reads subscriptions on one goroutine, and gives them to an engine on others.
type loader struct {
	env     environment
	engine  *engine.Engine
	audit   *audit.Audit
	threads errgroup.Group
	batch   []subscriptions.Subscription
	// explainer, if set, takes one subscription, and the engine gets only the terms and functions.
	explainer *explainer
	functions functionSet
	refusals  refusals
	// timed is the first subscription that needs the events' times, if it has an ID.
	timed subscriptions.Subscription
	ranks bool
	// keepsMinDegree lets a flag overrule an export's settings.
	keepsMinDegree bool
	paused         int

	// ids is filled only if keepsIDs.
	keepsIDs                          bool
	ids                               []string
	count, longestID, mistakes, slips int
	bytesRead                         atomic.Int64
}

// load reports every problem of the sources, and returns false if one was a mistake.
func (l *loader) load(sources []subscriptions.Source, threads int) bool {
	defer l.env.terminal.ShowProgress("loading", 0, l.bytesRead.Load)()

	l.threads.SetLimit(threads)
	subscriptions.Reader{Subscription: l.add, Term: l.setTerm, MinDegree: l.setMinDegree, Function: l.functions.define, Problem: l.report}.Read(sources...)
	l.submit()
	_ = l.threads.Wait() // Errors are among the refusals.
	// After a mistake, the engine may lack a function for no fault of a subscription's.
	if l.mistakes == 0 {
		l.mistakes = l.refusals.report(l.env)
	}
	if l.slips > mostSlips {
		l.env.terminal.Say("warning: and %s, which hark check lists", spelling.Count(l.slips-mostSlips, "more likely slip"))
	}
	if l.mistakes > 0 {
		return false
	}
	if l.paused > 0 {
		l.env.terminal.Say("warning: left out %s", spelling.Count(l.paused, "paused subscription"))
	}
	l.engine.Compact()
	l.audit.Seal()
	return true
}

func (l *loader) report(problem subscriptions.Problem) {
	if !problem.IsWarning {
		l.mistakes++
	} else if l.slips++; l.slips > mostSlips {
		return
	}
	l.env.report(problem)
}

func (l *loader) setTerm(name, shape string) {
	if err := l.engine.SetTerm(name, shape); err != nil {
		l.env.terminal.Say("hark: TERM %s: %s", name, err)
		l.mistakes++
	}
}

func (l *loader) setMinDegree(degree float64) {
	if !l.keepsMinDegree {
		_ = l.engine.SetMinDegree(degree) // The reader has checked it.
	}
}

func (l *loader) add(subscription subscriptions.Subscription) {
	if l.mistakes > 0 {
		return
	}
	if l.explainer != nil {
		if l.explainer.takes(subscription) {
			l.audit.Expect(subscription.ID, subscription.Query)
			l.functions.noteUses(subscription.Query)
		}
		return
	}
	if subscription.IsPaused {
		l.paused++
		return
	}
	l.functions.noteUses(subscription.Query)
	if l.ranks = l.ranks || subscription.Query.Ranking != nil; l.timed.ID == "" && subscription.Query.NeedsClock() {
		l.timed = subscription
	}
	l.count, l.longestID = l.count+1, max(l.longestID, len(subscription.ID))
	if l.keepsIDs {
		l.ids = append(l.ids, strings.Clone(subscription.ID))
	}
	l.audit.Expect(subscription.ID, subscription.Query)
	l.bytesRead.Add(int64(len(subscription.Text)))
	// The tree has served, and should not outlive the next collection.
	subscription.Query = nil
	if l.batch = append(l.batch, subscription); len(l.batch) == loadBatch {
		l.submit()
	}
}

func (l *loader) submit() {
	batch, first := l.batch, l.count-len(l.batch)
	l.batch = make([]subscriptions.Subscription, 0, loadBatch)
	l.threads.Go(func() error {
		for i, subscription := range batch {
			if err := l.subscribe(subscription); err != nil {
				l.refusals.add(first+i, subscription, err)
			}
		}
		return nil
	})
}

func (l *loader) subscribe(subscription subscriptions.Subscription) error {
	if subscription.IsPattern {
		return l.engine.SubscribePattern(subscription.ID, []byte(subscription.Text))
	}
	return l.engine.Subscribe(subscription.ID, subscription.Text)
}

// needs follows a load without mistakes.
func (l *loader) needs() pipeline.Needs {
	return pipeline.Needs{Order: l.engine.Stateful(), Clock: l.timed.ID != "", Calls: l.functions.callsAtOnce}
}

// refusals counts the valid subscriptions that an engine would not take, and keeps the
// first. The cause is mostly a flag, and so the same for all.
type refusals struct {
	mutex           sync.Mutex
	count, position int
	first           subscriptions.Problem
}

func (r *refusals) add(position int, subscription subscriptions.Subscription, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.count++; r.count > 1 && position > r.position {
		return
	}
	cause := err.Error()
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		cause = diagnostic.Message // Its place is in the query, not in the file.
	}
	r.position, r.first = position, problemWith(subscription, cause)
}

func (r *refusals) report(env environment) (count int) {
	if r.count > 0 {
		env.report(r.first)
	}
	if r.count > 1 {
		env.terminal.Say("hark: and %s cannot be served", spelling.Count(r.count-1, "more subscription"))
	}
	return r.count
}

func problemWith(subscription subscriptions.Subscription, cause string) subscriptions.Problem {
	if subscription.ID != subscription.Source {
		cause = fmt.Sprintf("subscription %s: %s", subscription.ID, cause)
	}
	return subscriptions.Problem{Source: subscription.Source, Diagnostic: lang.Diagnostic{Line: subscription.Line, Message: cause}}
}
