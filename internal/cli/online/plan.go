package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/spelling"
)

const (
	// A chunk is small, as the server accepts no event while it stores one. It names at most 1,000 changes.
	chunkItems, chunkBytes = 1000, 1 << 20
	mostWarnings           = 20
	deletionsAtOnce        = 16
)

// The outcomes of an item.
const (
	added   = "add"
	changed = "change"
	kept    = "keep"
	deleted = "delete"
)

// A Plan is what applying some sources would do.
type Plan struct {
	server  *Server
	channel string
	// items are in the order of kinds.
	items   []*item
	byKey   map[key]*item
	surplus []string

	mistakes, warnings int
}

// Plan checks sources, here and on the server, and changes nothing. Unless it is "", channel is for
// the subscriptions that name none. With prune, those that the sources lack are to go, from that channel or from all.
func (s *Server) Plan(ctx context.Context, sources []subscriptions.Source, channel string, prune bool) (*Plan, error) {
	p := &Plan{server: s, channel: channel}
	r := itemReader{channel: channel, terms: make(map[string]bool), arguments: make(map[string]int), report: p.report}
	if err := list(ctx, s, "/v1/terms", "", func(term api.Term) { r.terms[term.Name] = true }); err != nil {
		return nil, err
	}
	if err := list(ctx, s, "/v1/functions", "", func(function api.Function) { r.arguments[function.Name] = function.Arguments }); err != nil {
		return nil, err
	}
	if r.read(sources); p.mistakes > 0 {
		return nil, ErrMistakes
	}
	p.items, p.byKey = make([]*item, 0, len(r.items)), r.byKey
	for _, kind := range kinds {
		for _, it := range r.items {
			if it.kind == kind {
				p.items = append(p.items, it)
			}
		}
	}
	if err := p.checkAll(ctx); err != nil {
		return nil, err
	}
	if p.warnings > mostWarnings {
		s.Terminal.Say("warning: only the first %d warnings are shown", mostWarnings)
	}
	if p.mistakes > 0 {
		return nil, ErrMistakes
	}
	if prune {
		return p, p.findSurplus(ctx)
	}
	return p, nil
}

// checkAll stores nothing, so each chunk must bring what it needs.
func (p *Plan) checkAll(ctx context.Context) error {
	for _, it := range p.items {
		for _, need := range it.needs {
			if channel := p.byKey[need]; channel != nil && need.kind == broker.KindChannel {
				channel.isBrought = true
			}
		}
	}
	for chunk := range chunksOf(slices.DeleteFunc(slices.Clone(p.items), func(it *item) bool { return it.isBrought }), p.byKey) {
		if err := p.check(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) report(source string, diagnostic lang.Diagnostic, isWarning bool) {
	if !isWarning {
		p.mistakes++
	} else if p.warnings++; p.warnings > mostWarnings {
		return
	}
	p.server.report(source, diagnostic, isWarning)
}

// chunksOf divides items, and puts before each those of its needs that are among the defined.
func chunksOf(items []*item, defined map[key]*item) iter.Seq[[]*item] {
	return func(yield func([]*item) bool) {
		var chunk []*item
		var add func(*item)
		size, has := 0, make(map[*item]bool)
		add = func(it *item) {
			if it == nil || has[it] {
				return
			}
			has[it] = true
			for _, need := range it.needs {
				add(defined[need])
			}
			chunk, size = append(chunk, it), size+len(it.record)
		}
		for _, it := range items {
			before := len(chunk)
			if add(it); before > 0 && (len(chunk) > chunkItems || size > chunkBytes) {
				if !yield(chunk[:before]) {
					return
				}
				clear(has)
				chunk, size = nil, 0
				add(it)
			}
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// post sends a chunk, and reports the items that the server refuses.
func (p *Plan) post(ctx context.Context, chunk []*item, dryRun bool) (applied api.Applied, err error) {
	// In an array, a record that is no object cannot pass for a statement.
	body := []byte{'['}
	for _, it := range chunk {
		body = append(append(body, it.record...), ",\n"...)
	}
	body = append(body[:len(body)-len(",\n")], ']')
	query := url.Values{"channel": {p.channel}, "dry_run": {strconv.FormatBool(dryRun)}}
	err = p.server.ask(ctx, call{method: http.MethodPost, path: "/v1/subscriptions", query: query, body: body}, &applied)
	for _, mistake := range mistakesIn(err) {
		if it := itemAt(chunk, mistake); !it.isRefused {
			it.isRefused = true
			p.report(it.source, it.place(mistake), false)
		}
		err = ErrMistakes
	}
	return applied, err
}

func itemAt(chunk []*item, remark api.Remark) *item {
	return chunk[min(max(remark.Line, 1), len(chunk))-1]
}

// place moves a remark about a chunk to the item's source.
func (it *item) place(remark api.Remark) lang.Diagnostic {
	for i, warning := range it.warnings {
		if warning.Message == remark.Message {
			it.warnings = slices.Delete(it.warnings, i, i+1)
			return *warning
		}
	}
	return lang.Diagnostic{Line: it.line, Message: remark.Message, Excerpt: remark.Excerpt}
}

func (p *Plan) check(ctx context.Context, chunk []*item) error {
	applied, err := p.post(ctx, chunk, true)
	if errors.Is(err, ErrMistakes) {
		return nil // The other chunks may have more.
	} else if err != nil {
		return err
	}
	for _, warning := range applied.Warnings {
		if it := itemAt(chunk, warning); it.outcome == "" {
			p.report(it.source, it.place(warning), true)
		}
	}
	named := 0
	for _, change := range applied.Changes {
		if it := p.byKey[keyOf(change.Kind, change.ID)]; it != nil {
			if named, it.outcome = named+1, changed; change.Outcome == "created" {
				it.outcome = added
			}
		}
	}
	// What is kept is not sent again, so an item is kept only if every change is accounted for.
	rest := kept
	if named < applied.Created+applied.Replaced {
		rest = changed
	}
	for _, it := range chunk {
		it.outcome = cmp.Or(it.outcome, rest)
	}
	return nil
}

func (p *Plan) findSurplus(ctx context.Context) error {
	if len(p.items) == 0 || p.items[len(p.items)-1].kind != broker.KindSubscription {
		p.server.Terminal.Say("hark: the files hold no subscription, so --prune would delete them all")
		return ErrMistakes
	}
	err := list(ctx, p.server, "/v1/subscriptions", p.channel, func(sub api.Subscription) {
		if p.byKey[key{broker.KindSubscription, sub.ID}] == nil {
			p.surplus = append(p.surplus, sub.ID)
		}
	})
	if isNotFound(err) {
		return nil // The channel is yet to be made.
	}
	return err
}

// Apply stores what is added or changed, and then deletes. It may be cut short between chunks.
func (p *Plan) Apply(ctx context.Context) error {
	changes := slices.DeleteFunc(slices.Clone(p.items), func(it *item) bool { return it.outcome == kept })
	var done atomic.Int64
	cutShort := func(err error) error {
		return fmt.Errorf("%w; at least %d of %s made, and applying again makes the rest",
			err, done.Load(), spelling.Count(len(changes)+len(p.surplus), "change"))
	}
	for chunk := range chunksOf(changes, nil) {
		if _, err := p.post(ctx, chunk, false); err != nil {
			return cutShort(err)
		}
		done.Add(int64(len(chunk)))
	}
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(deletionsAtOnce)
	for _, id := range p.surplus {
		deleting.Go(func() error {
			err := p.server.ask(ctx, call{method: http.MethodDelete, path: "/v1/subscriptions/" + segment(id)}, nil)
			if err != nil && !isNotFound(err) {
				return err
			}
			done.Add(1)
			return nil
		})
	}
	if err := deleting.Wait(); err != nil {
		return cutShort(err)
	}
	return nil
}

// AppendList appends a line for each item, and for each deletion.
func (p *Plan) AppendList(dst []byte) []byte {
	line := func(outcome string, k key) {
		dst = append(terminal.AppendPrintable(fmt.Appendf(dst, "%-6s %s ", outcome, k.kind), []byte(k.id)), '\n')
	}
	for _, it := range p.items {
		line(it.outcome, it.key)
	}
	for _, id := range p.surplus {
		line(deleted, key{broker.KindSubscription, id})
	}
	return dst
}

// Summary counts the outcomes, as in "2 added, 0 changed, 5 kept, 0 deleted".
func (p *Plan) Summary() string {
	counts := make(map[string]int)
	for _, it := range p.items {
		counts[it.outcome]++
	}
	return fmt.Sprintf("%d added, %d changed, %d kept, %d deleted", counts[added], counts[changed], counts[kept], len(p.surplus))
}
