package crash

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mqtttest"
)

// Messages go from a device through the bridge, a subscription and a channel back, while either broker dies.
// The MQTT broker acknowledges before it saves, so after kill -9 it would lose messages by itself.
func TestMQTTThroughKills(t *testing.T) {
	t.Parallel()
	m := mqtttest.New(t, "persistence true")
	device := m.Client("device", "alerts")
	s := newSite(t, "--mqtt", "mqtt://"+m.Address, "--mqtt-topic", "#").start()
	eventually(t, "the bridge", func() bool { return s.metric("hark_mqtt_filters") == 1 })
	s.do(request{method: http.MethodPut, path: "/v1/channels/all", body: `{"mqtt":{"topic":"alerts"}}`}, nil)
	s.do(putting("all", subscription{Query: "FROM >"}), nil)
	var want []string
	publish := func() {
		for range 100 {
			want = append(want, fmt.Sprintf(`{"n":%d}`, len(want)))
			device.Publish("sensors/boiler", want[len(want)-1])
		}
	}
	for range 3 {
		publish()
		s.kill()
		publish()
		s.start()
		publish()
		m.Interrupt()
		m.Start()
		device.Connect()
	}
	publish()

	var ids, events []string
	eventually(t, "the last notification", func() bool {
		ids, events = nil, nil
		for _, message := range device.Await(0) {
			var n notification
			testkit.Check(t, json.Unmarshal(message.Payload, &n))
			ids, events = append(ids, n.ID), append(events, string(n.Event))
		}
		return slices.Contains(events, want[len(want)-1])
	})
	sameLines(t, "the events", withoutRepeats(events), want)
	var feed []string
	for _, n := range s.feed("all") {
		feed = append(feed, n.ID)
	}
	sameLines(t, "the notifications", withoutRepeats(ids), feed)
}

func withoutRepeats(lines []string) (firsts []string) {
	for _, line := range lines {
		if !slices.Contains(firsts, line) {
			firsts = append(firsts, line)
		}
	}
	return firsts
}
