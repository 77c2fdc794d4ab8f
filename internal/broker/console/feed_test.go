package console_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/hark/hark/internal/testkit/browser"
)

func TestFeed(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.apply(central + "SUBSCRIBE cheapest FROM listings WHERE downtown >= 5000 TOP 2 BY rent ASC PER 1h")
	r.publish(flats())
	r.publish(flats())
	p := r.open("/#/feed")
	p.See("h1", "central")
	p.See("[role=status]", "Live")
	equal(t, p.Count(".event"), 50)
	p.See(".event:first-child", "0.50Flat 40")

	r.publish(`{"title": "Just listed", "downtown": 3000, "id": 9007199254740993}`)
	p.See(".event:first-child", "0.75Just listeddowntown 3000id 9007199254740993")
	equal(t, p.Count(".event"), 50)
	p.Click(".event button", "Why?")
	p.See("dialog .verdict", "Delivered")
	p.See("dialog .decisive", "downtown is 3000")
	p.Press(browser.Escape)

	p.Click("button", "Hold")
	r.publish(`[{"title": "Held", "downtown": 1}, {"title": "Near miss", "downtown": 4400}]`)
	p.See("button", "1 new")
	p.See(".event:first-child", "Just listed")
	p.Click("button", "Go on")
	p.See(".event:first-child", "Held")

	p.Click("button", "All events")
	p.See(".event:first-child", "0.40Near miss")
	p.Click(".event button", "Why?")
	p.See("dialog .verdict", "Not deliveredIts degree is 0.4, which is below the cut of 0.5.")
	p.Press(browser.Escape)
	p.Fill("[name=seq]", "999")
	p.Press(browser.Enter)
	p.See("dialog", "There is no event 999")
	p.Press(browser.Escape)

	p.Click(".items a", "cheapest")
	p.See(".events.brief li:first-child", "Flat 50")
	r.publish(`{"title": "A bargain", "downtown": 9000, "rent": 1}`)
	p.See(".events.live li:first-child", "A bargainrank 1")
	p.See(".events.brief li:first-child", "A bargain")
	p.Fill("[name=seq]", "99")
	p.Press(browser.Enter)
	p.See("dialog .verdict", "Outranked")
	p.Press(browser.Escape)

	// The stream goes on after a restart, without a loss or a repeat.
	r.stop()
	p.See("[role=status]", "Reconnecting")
	r.start()
	r.publish(`{"title": "For free", "downtown": 9000, "rent": 0}`)
	p.See(".events.live li:first-child", "For free")
	p.See(".events.live li:nth-child(2)", "A bargain")
	equal(t, p.Count(`.events.live [data-seq="204"]`), 1)
}

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<script>window.ran = 1</script><img src=x onerror=window.ran=1>`
	r := newRig(t, nil)
	r.apply("TERM odd = table('" + markup + "': 1); SUBSCRIBE all title IS odd OR title = '" + markup + "' TOP 5 PER 1h")
	quoted := strconv.Quote(markup)
	r.publish(`{"title": ` + quoted + `, ` + quoted + `: 1}`)
	p := r.open("/")
	for _, page := range []struct{ path, selector string }{
		{"subscribe/all", ".fields"}, {"subscribe/all", ".editor pre"}, {"subscribe/all", ".backtest .title"},
		{"tune/odd", ".degrees"}, {"tune/odd", ".effect .title"}, {"monitor", ".busiest"},
		{"feed/" + markup[:8], "main"}, {"feed/all", ".brief .title"}, {"feed/all", ".live .title"},
	} {
		browser.Eval[string](p, "location.hash = "+strconv.Quote("#/"+page.path))
		p.See(page.selector, "<script>")
		equal(t, browser.Eval[int](p, "document.querySelectorAll('body script, main img, .side img').length"), 0)
	}
	p.Click(".live button", "Why?")
	p.See("dialog pre", markup)
	equal(t, browser.Eval[bool](p, "'ran' in window || document.querySelector('dialog script') !== null"), false)
}

func TestLongNumbersKeepTheirDigitsAndBreakNoPage(t *testing.T) {
	t.Parallel()
	const nanoseconds = "1700000000123456789"
	r := newRig(t, nil)
	r.apply("TERM late = rising(1e18, 2e18); SUBSCRIBE newest stamp IS late TOP 2 BY stamp PER 1h")
	r.publish(`{"stamp": 1600000000123456789} {"stamp": ` + nanoseconds + `}`)
	p := r.open("/#/subscribe/newest")
	p.See(".fields", "stamp")
	p.See(".backtest .event", nanoseconds)
	p.Go("/#/tune/late?subscription=newest")
	p.See(".effect .event", nanoseconds)
	p.Go("/#/feed/newest")
	p.See(".brief .event", nanoseconds)
	p.Click(".live button", "Why?")
	p.See("dialog pre", `"stamp": `+nanoseconds)
}

func TestMonitor(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(receiver.Close)
	r := newRig(t, map[string]string{"allow-webhook": "127.0.0.1", "retry-waits": "1h"})
	r.apply(central + "SUBSCRIBE cheap rent <= 600")
	r.call("PUT /v1/channels/cheap", `{"webhook": {"url": "`+receiver.URL+`"}}`)
	p := r.open("/#/monitor")
	p.See("[data-key=subscriptions] .figure", "2")
	r.publish(flats())
	p.See("[data-key=events]", "100 so far")
	p.Wait(`/at most [1-9]/.test(document.querySelector('[data-key=notifications] svg').ariaLabel)`)
	p.See("table", "for functions")

	p.Go("/#/monitor")
	p.See(".busiest li:nth-child(1)", "centraldowntown IS close40")
	p.See(".busiest li:nth-child(2)", "cheaprent <= 60010")
	p.See(".failing", "502")
	p.Click(".busiest a", "cheap")
	p.See(".tally", "Sent0Waiting10")
	p.Click(".event button", "Why?")
	p.See("dialog", "webhook, waiting to be sent")
	p.Press(browser.Escape)
	mended.Store(true)
	p.Click("button", "Try now")
	p.See(".tally", "Sent10Waiting0")

	// Only the last few seconds count for latency, so the notifications have to keep coming.
	p.Click(".tabs a", "Monitor")
	browser.Eval[int](p, `setInterval(() => fetch('/v1/topics/listings/events', {method: 'POST', body: '{"downtown": 1}'}).catch(() => {}), 200)`)
	p.See("[data-key=median]", "99% within")
	p.See("[data-key=events]", "a publish takes")
	r.stop()
	p.See("[role=alert]", "The server cannot be reached")
}

func TestEveryPageFitsAPhone(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.apply(central + "SUBSCRIBE a-name-that-is-far-too-long-to-fit-on-one-line-of-a-phone FROM listings TOP 2 BY rent PER 1h")
	r.publish(flats())
	p := r.open("/")
	p.Resize(340, 700)
	p.Click(".picker .toggle", "")
	p.Click(".items a", "a-name")
	for _, page := range [][2]string{{"Subscribe", ".event"}, {"Feed", ".brief .event"}, {"Tune", ".bar"}, {"Monitor", ".busiest"}} {
		p.Click(".tabs a", page[0])
		p.See(page[1], "")
		equal(t, browser.Eval[int](p, "document.documentElement.scrollWidth"), 340)
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	light := browser.Eval[string](p, background)
	p.PreferDark(true)
	p.Wait(background + " !== " + strconv.Quote(light))
	p.Click(`[title="Light or dark"]`, "")
	p.Go("/")
	p.Wait(background + " === " + strconv.Quote(light))
}
