package cli

import (
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/cli/audit"
	"github.com/hark/hark/internal/cli/console"
	"github.com/hark/hark/internal/cli/subscriptions"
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
	engine  *hark.Engine
	audit   *audit.Audit
	threads errgroup.Group
	batch   []subscriptions.Subscription
	// explainer, if set, takes one subscription, and the engine gets only the terms.
	explainer *explainer

	// ids is filled only if keepsIDs.
	keepsIDs                          bool
	ids                               []string
	count, longestID, mistakes, slips int
	bytesRead                         atomic.Int64
}

// load reports every problem of the sources, and returns false if one was a mistake.
func (l *loader) load(sources []subscriptions.Source, threads int) bool {
	defer l.env.console.ShowProgress("loading", 0, l.bytesRead.Load)()

	l.threads.SetLimit(threads)
	subscriptions.Reader{Subscription: l.add, Term: l.setTerm, Problem: l.report}.Read(sources...)
	l.submit()
	if err := l.threads.Wait(); err != nil {
		l.env.console.Say("hark: %s", err)
		l.mistakes++
	}
	if l.slips > mostSlips {
		l.env.console.Say("warning: and %s, which hark check lists", console.Count(l.slips-mostSlips, "more likely slip"))
	}
	if l.mistakes > 0 {
		return false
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
		l.env.console.Say("hark: TERM %s: %s", name, err)
		l.mistakes++
	}
}

func (l *loader) add(subscription subscriptions.Subscription) {
	if l.mistakes > 0 {
		return
	}
	if l.explainer != nil {
		if l.explainer.takes(subscription) {
			l.audit.Expect(subscription.ID, subscription.Query)
		}
		return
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
	batch := l.batch
	l.batch = make([]subscriptions.Subscription, 0, loadBatch)
	l.threads.Go(func() error {
		for _, subscription := range batch {
			if err := subscribe(l.engine, subscription); err != nil {
				return fmt.Errorf("%s: %w", subscription.ID, err)
			}
		}
		return nil
	})
}

func subscribe(engine *hark.Engine, subscription subscriptions.Subscription) error {
	if subscription.IsPattern {
		return engine.SubscribePattern(subscription.ID, []byte(subscription.Text))
	}
	return engine.Subscribe(subscription.ID, subscription.Text)
}
