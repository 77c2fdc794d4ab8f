package server

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
	"github.com/hark/hark/internal/testkit/mqtttest"
	"github.com/hark/hark/internal/testkit/natstest"
)

func TestMQTTThereAndBack(t *testing.T) {
	const admin = "an-admin-token-of-some-length"
	m := mqtttest.New(t)
	device := m.Client("device", "alerts", "hark/out/#")
	r := start(t, t.TempDir(), map[string]string{"admin-token": admin, "mqtt": "mqtt://" + m.Address, "mqtt-topic": "#"})
	token := regexp.MustCompile(`"secret":"(.*?)"`).FindStringSubmatch(r.expect(201, "POST /v1/tokens", admin, `{"role":"subscriber","owner":"ada"}`))[1]
	wantText(t, r.expect(403, "PUT /v1/channels/all", token, `{"mqtt":{"topic":"alerts"}}`), "hark/out/ada/")
	for secret, topic := range map[string]string{admin: "alerts", token: "hark/out/ada/all"} {
		wantText(t, r.expect(200, "PUT /v1/channels/all", secret, `{"mqtt":{"topic":"`+topic+`"}}`), `"mqtt":{"topic":"`+topic+`"}`)
		r.expect(200, "PUT /v1/subscriptions/all", secret, `{"query":"FROM >"}`)
	}
	for round := range 2 {
		device.Publish("sensors/boiler", fmt.Sprintf(`{"n":%d}`, round))
		for _, message := range device.Await(2*round + 2)[2*round:] {
			wantText(t, string(message.Payload), fmt.Sprintf(`"seq":%d,"topic":"sensors.boiler"`, round+1), fmt.Sprintf(`"event":{"n":%d}`, round))
		}
	}
}

func TestMQTTWithTLSAndALogin(t *testing.T) {
	both, _ := testkit.Certificate(t, t.TempDir())
	passwords := fileWith(t, "")
	testkit.Check(t, exec.Command(mqtttest.Program(t, "mosquitto_passwd"), "-b", passwords, "hark", "right").Run())
	m := mqtttest.New(t, "cafile "+both, "certfile "+both, "keyfile "+both, "require_certificate true", "password_file "+passwords)
	for password, filters := range map[string]string{"right": "2", "wrong": "0"} {
		r := start(t, t.TempDir(), map[string]string{
			"mqtt": "mqtts://hark@" + m.Address, "mqtt-password": password, "mqtt-ca": both, "mqtt-cert": both, "mqtt-key": both, "mqtt-topic": "a/+,b",
		})
		awaitAny(t, "GET /metrics", "\nhark_mqtt_filters "+filters+"\n", r)
	}
}

// awaitAny returns the first of some servers whose answer comes to hold a text.
func TestAChannelSaysThatItsMQTTBrokerIsAway(t *testing.T) {
	m := mqtttest.New(t)
	r := start(t, t.TempDir(), map[string]string{"mqtt": "mqtt://" + m.Address})
	r.expect(200, "PUT /v1/channels/all", "", `{"mqtt":{"topic":"alerts"}}`)
	r.expect(200, "PUT /v1/subscriptions/all", "", `{"query":"FROM >"}`)
	m.Kill()
	r.expect(200, "POST /v1/topics/a/events", "", `{}`)
	awaitAny(t, "GET /v1/channels/all/deliveries", `"state":"held","reason":"the MQTT broker cannot be reached`, r)
	m.Start()
	awaitAny(t, "GET /v1/channels/all/deliveries", `"state":"idle","matched":1,"sent":1`, r)
}

func awaitAny(t *testing.T, route, text string, servers ...*running) int {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if at := slices.IndexFunc(servers, func(r *running) bool { return strings.Contains(r.expect(200, route, "", ""), text) }); at >= 0 {
			return at
		}
	}
	t.Fatalf("%s never has %q", route, text)
	return -1
}

func TestAnotherNodeTakesOverTheBridge(t *testing.T) {
	t.Parallel()
	m := mqtttest.New(t)
	store := natstest.Start(t)
	flags := map[string]string{"nats": store.ClientURL(), "mqtt": "mqtt://" + m.Address, "mqtt-topic": "#"}
	nodes := []*running{start(t, t.TempDir(), flags), start(t, t.TempDir(), flags)}
	leader := awaitAny(t, "GET /metrics", "\nhark_mqtt_filters 1\n", nodes...)
	device := m.Client("device")
	var want []string
	for n := range 40 {
		if n == 20 {
			testkit.Check(t, nodes[leader].stop())
		}
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
		device.Publish("a", want[n])
	}
	other := nodes[1-leader]
	awaitAny(t, "GET /v1/events", want[len(want)-1], other)
	var got []string
	for _, stored := range regexp.MustCompile(`\{"n":\d+\}`).FindAllString(other.expect(200, "GET /v1/events", "", ""), -1) {
		if !slices.Contains(got, stored) {
			got = append(got, stored)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the log has %v", got)
	}
}

func TestChannelsThatWerePutBeforeTheirSettings(t *testing.T) {
	m, relay, dir := mqtttest.New(t), mailtest.New(t, mailtest.Plain), t.TempDir()
	listener := m.Client("listener", "alerts")
	r := start(t, dir, nil)
	for flag, body := range map[string]string{"smtp": `{"email":{"to":"ada@hark.test"}}`, "mqtt": `{"mqtt":{"topic":"alerts"}}`} {
		wantText(t, r.expect(200, "PUT /v1/channels/"+flag, "", body), "without --"+flag)
		r.expect(200, "PUT /v1/subscriptions/"+flag, "", `{"query":"FROM flats"}`)
	}
	r.expect(200, "POST /v1/topics/flats/events", "", `{"title":"Loft"}`)
	testkit.Check(t, r.stop())
	start(t, dir, map[string]string{"smtp": "smtp://" + relay.Address, "mail-from": "alerts@hark.test", "mqtt": "mqtt://" + m.Address})
	wantText(t, relay.Await(1).Subject, "Loft")
	wantText(t, string(listener.Await(1)[0].Payload), "Loft")
}
