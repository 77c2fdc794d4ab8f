package workload

import (
	"strings"

	"github.com/hark/hark/internal/gen/draw"
)

var (
	orderTypes = evenLabels("order-ev", 40)
	regions    = evenLabels("region-", 12)
	severities = evenLabels("sev", 5)
	// These weigh how many values a test names, from one up.
	typeCounts, regionCounts = draw.Weighted(6, 1, 2, 1), draw.Weighted(5, 1, 1)
)

func amount(s source) float64 { return s.LogNormal(50, 1) }

// routing sends a tenant's orders, or a device's alerts, to those who asked for them.
type routing struct{ tenants, devices labels }

func newRouting(subscriptions int) shape {
	return routing{
		tenants: skewedLabels("tenant-", subscriptions/100, float64(subscriptions)/10_000),
		devices: evenLabels("dev-", subscriptions/5),
	}
}

func (r routing) query(s source) Query {
	severity := severities.test(s, "severity", s.Whole(1, 3))
	if s.Happens(0.2) {
		return Query{Where: And{r.devices.test(s, "device", 1), severity}}
	}
	tests := And{r.tenants.test(s, "tenant", 1), orderTypes.test(s, "type", 1+typeCounts.Draw(s))}
	if s.Happens(0.6) {
		tests = append(tests, regions.test(s, "region", 1+regionCounts.Draw(s)))
	}
	if s.Happens(0.4) {
		tests = append(tests, severity)
	}
	return Query{Where: tests}
}

func (r routing) event(s source) Event {
	return envelope(s, defaultTopic,
		object{}.text("tenant", r.tenants.draw(s)).text("type", orderTypes.draw(s)),
		object{}.text("region", regions.draw(s)).decimal("amount", amount(s), 2).text("device", r.devices.draw(s)),
		object{}.text("severity", severities.draw(s)).flag("test", s.Happens(0.1)).text("currency", "EUR"))
}

// topics describes each position of a topic. Events carry their topic in the field "topic" too.
type topics []struct {
	words    labels
	wildcard float64 // how often a pattern has * here
}

func newTopics(subscriptions int) shape {
	const often = 0.3
	return topics{
		{evenLabels("env", 4), often},
		{evenLabels("region", 12), often},
		// About 200 subscriptions watch every account, however many there are in all.
		{evenLabels("acct", subscriptions/200), min(often, 200/float64(subscriptions))},
		{evenLabels("kind", 20), often},
		{evenLabels("act", 8), often},
	}
}

func (t topics) words(s source) []string {
	words := make([]string, len(t))
	for i, position := range t {
		words[i] = position.words.draw(s)
	}
	return words
}

func (t topics) query(s source) Query {
	words := t.words(s)
	for i, position := range t {
		if s.Happens(position.wildcard) {
			words[i] = "*"
		}
	}
	return Query{From: strings.Join(words, ".")}
}

func (t topics) event(s source) Event {
	topic := strings.Join(t.words(s), ".")
	return envelope(s, topic,
		object{}.text("topic", topic), object{}.decimal("amount", amount(s), 2), object{}.text("currency", "EUR"))
}
