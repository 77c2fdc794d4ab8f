// Package demo is the apartment market of hark demo: generated searches and listings, and a page to watch them on.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/demo/inbox"
	"github.com/hark/hark/internal/gen"
)

// The market's usual size.
const (
	DefaultSearches = 100_000
	DefaultRate     = 5
)

//go:embed market.toml
var marketScript string

// Options set up a Demo.
type Options struct {
	Searches int
	// Rate is the listings in a second, above 0.
	Rate float64
	// Inbox is nil where mail goes to a real server.
	Inbox *inbox.Inbox
	// Announce is told the addresses of the page and the console, once they answer.
	Announce func(page, console string)
}

// A Demo is a server.Guest.
type Demo struct {
	options Options
	script  *gen.Script
	town    []byte
	// opened is closed once the terms and the backfill are stored, or will never be.
	opened chan struct{}
	broker atomic.Pointer[broker.Broker]
}

// New returns a demo that has not started.
func New(options Options) (*Demo, error) {
	script, err := gen.Parse(marketScript, nil)
	if err != nil {
		return nil, fmt.Errorf("market.toml:%w", err)
	}
	script.Subscriptions.Count, script.Events.Rate = options.Searches, options.Rate
	town, err := script.Data()
	return &Demo{options: options, script: script, town: town, opened: make(chan struct{})}, err
}

// Run fills the market, and keeps it going until ctx is done.
func (d *Demo) Run(ctx context.Context, b *broker.Broker, url string) error {
	d.broker.Store(b)
	d.options.Announce(url+pagePath, url+"/")
	market := &market{session: b.Trusted(broker.DefaultOwner)}
	driver := gen.NewDriver(d.script, market)
	err := market.Define(ctx, d.script.Terms)
	if err == nil && b.Stats().LastSeq == 0 {
		err = d.backfill(ctx, market, driver)
	}
	if close(d.opened); err != nil {
		return err
	}
	// Listings flow while the searches load, so the page need not wait for them.
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return driver.Publish(ctx, gen.Amount{Count: gen.MaxCount, Rate: d.options.Rate}) })
	both.Go(func() error {
		if err := driver.Subscribe(ctx); err != nil {
			return err
		}
		return driver.Churn(ctx, ctx)
	})
	return both.Wait()
}

// backfill gives the listings a past at the rate of the present, so that a backtest foretells what a search will get.
func (d *Demo) backfill(ctx context.Context, market *market, driver *gen.Driver) error {
	past := d.script.Events
	d.script.Start = time.Now().Add(-time.Duration(float64(past.Count) / past.Rate * float64(time.Second)))
	market.quiet = true
	defer func() { market.quiet = false }()
	return driver.Publish(ctx, gen.Amount{Count: past.Count})
}
