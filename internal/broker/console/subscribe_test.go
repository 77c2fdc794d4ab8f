package console_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit/browser"
)

func TestSubscribe(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	p := r.open("/")
	p.See(".backtest", "No events yet")
	p.Click(".tabs a", "Feed")
	p.See("main", "No subscriptions yet")
	p.Click("main a", "Write a search")
	p.See(".backtest", "No events yet")

	r.apply("TERM close = falling(2km, 6km)")
	r.call("POST /v1/topics/listings/events?quiet=true&time=listed", flats())
	p.See(".fields li", "downtownnumber3,700 to 10,000")
	for _, example := range []string{"An exact limit", "A vague wish", "The best few"} {
		p.Click("button", example)
		p.See(".backtest[data-state=done]", "of 100 events")
		p.Fill("textarea", "")
	}

	// A mistake is marked where it is, also after a character of two UTF-16 units.
	p.Fill("textarea", "FROM listings\nWHERE title != '🏠' AND downtown IS clos")
	p.See("#mistake", "There is no term clos; did you mean close?")
	equal(t, p.Text(".editor .mistake"), "clos")
	p.Fill("textarea", "FROM listings WHERE rnet < 5")
	p.See(".backtest .notice", "rnet")
	equal(t, p.Count(".mistake"), 0)

	// All of this is by keyboard, with completion. 40 flats are within 4 km, in 99 hours.
	p.Fill("textarea", "")
	p.Press("FROM li" + browser.Tab + " WHERE dow" + browser.Tab + " IS cl" + browser.Tab)
	equal(t, p.Text("textarea"), "FROM listings WHERE downtown IS close")
	p.See(".estimate", "About 10 a day40 of 100 events")
	p.Click(`.backtest [data-seq="40"] button`, "Why?")
	p.See("dialog", "Would match")
	p.Press(browser.Escape)

	p.Fill("[name=id]", "central")
	p.Fill("[name=kind]", "email")
	p.Fill("[name=target]", "ann@example.org")
	p.Press(browser.Enter)
	p.See("h1", "central")
	p.See(".saving", "Saved.")
	p.See(".items [aria-current]", "central")
	r.expect("/v1/subscriptions/central", `"query":"FROM listings WHERE downtown IS close"`)
	r.expect("/v1/channels/central", `"to":"ann@example.org"`)

	// An edit keeps what the form does not show.
	r.call("PUT /v1/subscriptions/central", `{"query": "rent < 600", "expires": "2999-01-01T00:00:00Z"}`)
	p.Go("/#/subscribe/central")
	p.Click("button", "Pause")
	p.See("button", "Resume")
	p.Fill("textarea", "rent < 700")
	p.Click("button", "Save changes")
	p.See(".saving", "Saved.")
	r.expect("/v1/subscriptions/central", `"query":"rent < 700","channel":"central","paused":true,"expires":"2999`)
	r.expect("/v1/channels/central", `"to":"ann@example.org"`)

	// A new search does not replace an old one.
	p.Click(".picker a", "New")
	p.Fill("[name=id]", "central")
	p.Fill("textarea", `{"rent": [510]}`)
	p.See(".estimate", "1 of 100 events")
	p.Click("button", "Subscribe")
	p.See(".saving", "already a subscription named central")
	r.expect("/v1/subscriptions/central", "rent < 700")

	p.Click(".saving a", "central")
	p.Click("main button", "Delete")
	p.Click("dialog button", "Delete")
	p.See(".items", "None yet")
	r.expect("/v1/subscriptions", `"items":[]`)
	p.Go("/#/feed/central")
	p.See("main", "Not found")
}

func TestTheListHoldsOnePage(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	var statements strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&statements, "SUBSCRIBE s%d x = %d;", 1000+i, i)
	}
	r.apply(statements.String() + "SUBSCRIBE s15 x = 0")
	p := r.open("/")
	p.See(".picker", "2,001")
	equal(t, p.Count(".items a"), 30)

	p.Fill("[type=search]", "s15")
	p.See(".items li:first-child", "s15x")
	for _, first := range []string{"s1529", "s1559", "s1589"} {
		p.Click(".pager button", "Next")
		p.See(".items li:first-child", first)
	}
	equal(t, p.Count(".items a"), 11)
	equal(t, p.Count(".pager button:disabled"), 1)
	p.Focus("[type=search]")
	p.Press(browser.Down + browser.Down + browser.Enter)
	p.See("h1", "s1590")
	p.Fill("[type=search]", "t")
	p.See(".items", "No name starts with “t”")

	// The open one is in sight, wherever its place is.
	p.Go("/#/feed/s2500")
	p.See(".items li:first-child [aria-current]", "s2500")
	browser.Eval[string](p, "location.hash = '#/feed/s2600'")
	p.See(".items li:first-child [aria-current]", "s2600")
	equal(t, p.Count(".items a"), 31)
}

func TestTokens(t *testing.T) {
	t.Parallel()
	// No mail has to arrive here.
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = relay.Close() })
	go func() {
		for connection, err := relay.Accept(); err == nil; connection, err = relay.Accept() {
			_ = connection.Close()
		}
	}()
	r := newRig(t, map[string]string{"smtp": "smtp+plain://" + relay.Addr().String(), "mail-from": "hark@example.org"})
	r.apply(central)
	r.publish(flats())
	r.call("POST /v1/topics/wages/events", `{"pay": 1}`)
	r.token = r.newToken(`{"role": "admin"}`).Secret
	ann := r.newToken(`{"role": "subscriber", "owner": "ann", "topics": ["listings"], "quota": {"subscriptions": 5}}`)
	p := r.open("/")
	signIn := func(secret string) {
		p.Fill("[name=token]", secret)
		p.Press(browser.Enter)
	}
	signIn("hark_wrong")
	p.See(".notice", "The token is not known")
	signIn(r.newToken(`{"role": "publisher"}`).Secret)
	p.See("main", "can only publish")
	p.Click("button", "Use another token")

	signIn(ann.Secret)
	p.See(".items", "None yet")
	equal(t, p.Text("select.topic"), "listings")
	equal(t, browser.Eval[bool](p, `document.body.textContent.includes('wages')`), false)
	p.Fill("textarea", "FROM wages")
	p.See("#mistake", "beyond the token's topics")
	p.Fill("textarea", "downtown IS close")
	p.Fill("[name=id]", "mine")
	p.Fill("[name=kind]", "email")
	p.Fill("[name=target]", "ann@example.org")
	p.Press(browser.Enter)
	p.See(".saving", "Nothing is mailed until")
	p.Click(".tabs a", "Feed")
	p.See("[role=status]", "Live")
	r.publish(`{"title": "For Ann", "downtown": 1}`)
	p.See(".events", "For Ann")

	p.Click(".tabs a", "Tune")
	p.Fill("[name=cut]", "0.9")
	p.See(".effect", "41 → 25 matches")
	equal(t, p.Text("button.primary:disabled"), "Apply to all")
	p.Click(".tabs a", "Monitor")
	p.See(".reports", "Subscriptions1of 5")
	p.See(".busiest", "mine")
	equal(t, p.Count(".chart"), 0)
	equal(t, browser.Eval[bool](p, `performance.getEntries().some(({name}) => name.includes('hark_'))`), false)

	r.call("DELETE /v1/tokens/"+ann.ID, "")
	p.Click(".tabs a", "Feed")
	p.See("h1", "Sign in")
	signIn(r.token)
	p.See(".items", "central")
	p.Click("button.account", "")
	p.Fill("[name=owner]", "ann")
	p.Press(browser.Enter)
	p.See(".items", "mine")
	p.Click("button.account", "ann")
	p.Click("button", "Sign out")
	p.See("h1", "Sign in")
	equal(t, browser.Eval[int](p, "sessionStorage.length"), 0)
}
