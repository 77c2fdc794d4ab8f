package crash

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/testkit"
)

// A customer of a churn uses every part of the server once. In its texts, § stands for its number.
type customer struct {
	*churn
	t                *testing.T
	number           string
	admin, user, app caller
	tokens           []string
	lastSeq          uint64
}

func (c *customer) own(text string) string { return strings.ReplaceAll(text, "§", c.number) }

// rounds fill most of a customer's stay.
const rounds = 8

// ways are how a customer gets its marked events.
var ways = []string{"webhook", "email", "nats", "mqtt", "stream", "watch", "page", "resident"}

func (c *churn) serveCustomer(t *testing.T) {
	u := &customer{churn: c, t: t, number: fmt.Sprint(c.customers.Add(1)), admin: caller{c.site, t, churnSecret}}
	came := time.Now()
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	u.user, u.app = u.token("subscriber"), u.token("publisher")
	u.subscribe()
	listener, publisher := u.connect(u.user), u.connect(u.app)
	defer listener.Close()
	defer publisher.Close()
	testkit.Must(listener.Subscribe(u.own("hark.out.owner§.*"), func(m *nats.Msg) { c.note("nats", string(m.Data)) }))(t)
	testkit.Check(t, listener.FlushTimeout(patience))
	go c.noteLines("stream", u.user.listen(ctx, u.own("/v1/channels/named§/notifications")))
	go c.noteLines("watch", u.user.listen(ctx, "/v1/watch?query="+url.QueryEscape(u.own("FROM shop.§.marks.#"))))

	for round := range rounds {
		u.publish(round, publisher)
		u.meddle(round)
		time.Sleep(time.Until(came.Add(stay() * time.Duration(round+1) / (rounds + 2))))
	}
	u.awaitMarks()
	// The server must end the streams and connections of half of them.
	if rand.IntN(2) == 0 {
		hangUp()
		listener.Close()
	}
	u.leave()
}

func (c *churn) noteLines(way string, from io.Reader) {
	for lines := bufio.NewScanner(from); lines.Scan(); {
		c.note(way, lines.Text())
	}
}

func (c *customer) token(role string) caller {
	var token struct{ ID, Secret string }
	testkit.Check(c.t, c.admin.do(http.MethodPost, "/v1/tokens", c.own(`{"role": "`+role+`", "owner": "owner§", "topics": ["shop.§.#"]}`)).decode(&token))
	c.tokens = append(c.tokens, token.ID)
	return caller{c.site, c.t, token.Secret}
}

func (c *customer) connect(as caller) *nats.Conn {
	address := c.server.NATSAddress()
	if address == "" {
		c.t.Fatal("the server has not said where it takes NATS clients")
	}
	return testkit.Must(nats.Connect("nats://"+address, nats.Token(as.secret), nats.NoReconnect(), nats.Timeout(patience)))(c.t)
}

func (c *customer) channels() map[string]string {
	return map[string]string{
		"named§": `{}`, "calls§": `{"calls": true}`, "nats§": `{"nats": {}}`, "mqtt§": `{"mqtt": {"topic": "hark/out/owner§/alerts"}}`,
		"webhook§": `{"webhook": {"url": "` + c.receiver.URL + `/webhook/§"}}`, "broken§": `{"webhook": {"url": "` + c.receiver.URL + `/broken/§"}}`,
		"email§": `{"email": {"to": "owner§@hark.test"}}`, "invited§": `{"email": {"to": "friend§@hark.test", "status": "unconfirmed"}}`,
	}
}

// searches are a customer's, on its channel of each name.
var searches = map[string][]string{
	"named§": {
		"FROM shop.§.marks.#", "price§ IS cheap§ AND size§ ~= 50 +- 30", "text CONTAINS 'word§ here'", "text LIKE '%word§%' AND price§ < 20",
		"text MATCHES 'word§ h.re' AND x > 80", "lower(text) = 'text§' OR price§ / size§ > 9", "ANY parts§ (n > 90) AND NOT key IN ('a§', 'b§')",
		"distance(point(x / 2, size§), point(20, 50)) < 900km", "chance(normal(price§, 5) > 90) > 0.9", "TOP 2 BY relevance(text, 'word§') PER 2s",
		"TOP 3 BY price§ PER 2s", "TOP 3 BY size§ PER 20 EVENTS", "TOP 2 LATEST group§ BY price§ PER 1h", "TOP 2 DISTINCT group§ BY price§ EVERY 1s",
		"TOP 2 BY price§ EVERY 1d", "price§ > 50 ONCE PER group§", "price§ > 70 ONCE PER group§ UNTIL price§ < 30",
	},
	"calls§":   {"price§ > 90 AND judge§(group§) AS ?size AND ?size > 0"},
	"webhook§": {"FROM shop.§.marks.#"}, "broken§": {"price§ > 80"}, "email§": {"FROM shop.§.marks.#"}, "invited§": {"price§ > 80"},
	"nats§": {"FROM shop.§.marks.#"}, "mqtt§": {"FROM shop.§.marks.#"},
}

func (c *customer) subscribe() {
	var records strings.Builder
	records.WriteString(`{"term": {"name": "cheap§", "shape": "falling(10, 40)"}}` + "\n")
	fmt.Fprintf(&records, `{"function": "judge§(group) = http('%s/function/§') CACHE 1h"}`+"\n", c.receiver.URL)
	for id, settings := range c.channels() {
		c.admin.put(c.own("/v1/channels/"+id+"?owner=owner§"), "%s", c.own(settings))
	}
	c.admin.do(http.MethodPost, "/v1/subscriptions", c.own(records.String()))
	records.Reset()
	count := 0
	add := func(query, rest string) {
		count++
		fmt.Fprintf(&records, `{"id": "search§-%d", "query": %q%s}`+"\n", count, query, rest)
	}
	for channel, queries := range searches {
		for _, query := range queries {
			add(query, `, "channel": "`+channel+`"`)
		}
	}
	for i := range 10 {
		add(fmt.Sprintf("TOP 1 BY abs(price§ - %d) ASC PER 3s", 10*i), `, "channel": "named§"`)
		add(fmt.Sprintf("price§ BETWEEN %d AND %d", 10*i, 10*i+2), "")
	}
	add("price§ > 0 ONCE PER key", `, "paused": true`)
	c.user.do(http.MethodPost, "/v1/subscriptions", c.own(records.String()))
	// Nobody deletes this, or its channel. It is refused if the request outlasts it.
	eventually(c.t, "a subscription that expires", func() bool {
		body := fmt.Sprintf(`{"query": "size§ > 50", "channel": "left§", "expires": %q}`, time.Now().Add(stay()).Format(time.RFC3339Nano))
		return c.user.send(c.user.request(http.MethodPut, c.own("/v1/subscriptions/passing§"), c.own(body))).decode(nil) == nil
	})
}

func (c *customer) mark(round int) string { return fmt.Sprintf("mark-%s-%d", c.number, round) }

// publish sends one marked event, in turn by each protocol, and plain ones.
func (c *customer) publish(round int, publisher *nats.Conn) {
	topic, marked := fmt.Sprintf("shop.%s.marks.%d", c.number, round), `{"title": "`+c.mark(round)+`"}`
	switch round % 4 {
	case 0:
		c.device.Publish(strings.ReplaceAll(topic, ".", "/"), marked)
	case 1:
		reply := testkit.Must(publisher.Request("hark.pub."+topic, []byte(marked), patience))(c.t)
		if !strings.Contains(string(reply.Data), `"accepted":1`) {
			c.t.Fatalf("publishing on NATS: %s", reply.Data)
		}
	case 2:
		r := c.app.request(http.MethodPost, "/v1/topics/"+topic+"/events", marked)
		r.header.Set("Idempotency-Key", c.mark(round))
		testkit.Check(c.t, c.app.send(r).decode(nil))
		testkit.Check(c.t, c.app.send(r).decode(nil))
	default:
		c.app.do(http.MethodPost, "/v1/topics/"+topic+"/events", "title,Column"+c.mark(round)[4:]+"\n"+c.mark(round)+",1\n")
	}
	var events strings.Builder
	for range 10 {
		key := rand.Int64()
		fmt.Fprintf(&events, `{"x":%d,"key":"k%d","price§":%d,"size§":%d,"group§":%d,"parts§":[{"n":%d}],"text":"word§ here w%[2]d","field%[2]d":%[7]q}`+"\n",
			rand.IntN(100), key, rand.IntN(100), rand.IntN(100), rand.IntN(5), rand.IntN(100), strings.Repeat("padding ", 100))
	}
	var stored receipt
	testkit.Check(c.t, c.app.do(http.MethodPost, c.own(fmt.Sprintf("/v1/topics/shop.§.goods.%d/events", round)), c.own(events.String())).decode(&stored))
	c.lastSeq = stored.LastSeq
}

// meddle does something else in each round.
func (c *customer) meddle(round int) {
	do := func(as caller, method, path, body string) { as.do(method, c.own(path), c.own(body)) }
	switch round {
	case 0:
		do(c.user, http.MethodPut, "/v1/subscriptions/own§", `{"query": "FROM shop.§.# TOP 2 BY size§ PER 1h ONCE PER key"}`)
		do(c.user, http.MethodPost, "/v1/tickets", `{"url": "/v1/channels/own§/notifications"}`)
	case 1:
		do(c.user, http.MethodGet, "/v1/subscriptions/own§/top", "")
		do(c.user, http.MethodGet, fmt.Sprint("/v1/subscriptions/own§/why?seq=", c.lastSeq), "")
	case 2:
		do(c.admin, http.MethodPut, "/v1/terms/cheap§", `{"shape": "falling(20, 50)"}`)
		do(c.user, http.MethodPut, "/v1/subscriptions/own§", `{"query": "FROM shop.§.# TOP 2 BY size§ PER 1h ONCE PER key", "paused": true}`)
	case 3:
		c.blunder()
	case 4:
		do(c.user, http.MethodPost, "/v1/match", `{"topic": "shop.§.tried", "event": {"price§": 5, "tried§": 1}}`)
		do(c.user, http.MethodPost, "/v1/explain", `{"query": "explained§ IS cheap§", "event": {"explained§": 5}}`)
	case 5:
		if rand.IntN(8) == 0 {
			do(c.user, http.MethodPost, "/v1/backtest", `{"query": "price§ IS cheap§ TOP 1 BY size§ PER 1s"}`)
		}
		do(c.user, http.MethodPut, "/v1/subscriptions/own§", `{"query": "renamed§ > 1 OR x > 50"}`)
	case 6:
		do(c.user, http.MethodGet, "/v1/channels/broken§/deliveries", "")
		do(c.user, http.MethodPost, "/v1/channels/broken§/replay", `{"after": ""}`)
	default:
		do(c.user, http.MethodGet, "/v1/subscriptions?format=jsonl", "")
		do(c.admin, http.MethodGet, "/v1/owners", "")
	}
}

func (c *customer) blunder() {
	stranger := caller{c.site, c.t, c.own("unknown§")}
	for _, r := range []request{
		stranger.request(http.MethodGet, "/v1/me", ""),
		c.user.request(http.MethodGet, "/v1/nowhere§", ""),
		c.user.request(http.MethodGet, "/v1/channels/missing§/notifications", ""),
		c.user.request(http.MethodPut, "/v1/subscriptions/wrong§", `{"query": "wrong§ <="}`),
		c.user.request(http.MethodPost, "/v1/subscriptions", "SUBSCRIBE half§ half§ LIKE '%half§%'; SUBSCRIBE wrong§ wrong§ IS unknown§"),
		c.app.request(http.MethodPost, "/v1/topics/other§/events", `{}`),
		c.app.request(http.MethodPost, "/v1/topics/shop.§.wrong/events", `{"wrong§": }`),
	} {
		r.path, r.body = c.own(r.path), c.own(r.body)
		if a := c.user.send(r); a.status/100 != 4 {
			c.t.Fatalf("%s %s got %d: %s", r.method, r.path, a.status, a.body)
		}
	}
}

func (c *customer) awaitMarks() {
	for _, way := range ways {
		for round := range rounds {
			key := way + " " + c.mark(round)
			eventually(c.t, key, func() bool {
				_, found := c.arrived.LoadAndDelete(key)
				if !found && way == "page" {
					c.note(way, string(c.user.do(http.MethodGet, c.own("/v1/channels/named§/notifications?limit=10000"), "").body))
				}
				return found
			})
		}
	}
}

func (c *customer) leave() {
	remove := func(path string) { c.admin.do(http.MethodDelete, c.own(path), "") }
	for _, id := range c.tokens {
		remove("/v1/tokens/" + id)
	}
	for id := range c.channels() {
		remove("/v1/channels/" + id + "?owner=owner§")
	}
	var list struct {
		Items []struct{ ID, Channel string }
	}
	testkit.Check(c.t, c.admin.do(http.MethodGet, c.own("/v1/subscriptions?owner=owner§"), "").decode(&list))
	for _, sub := range list.Items {
		if sub.Channel == sub.ID {
			remove("/v1/subscriptions/" + sub.ID + "?owner=owner§")
		}
	}
	remove("/v1/terms/cheap§")
	remove("/v1/functions/judge§")
}
