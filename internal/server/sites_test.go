package server

import (
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

func freeUDPAddress(t *testing.T) string {
	socket := testkit.Must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	testkit.Check(t, socket.Close())
	return socket.LocalAddr().String()
}

func TestMistakesInSiteSettings(t *testing.T) {
	t.Parallel()
	taken := testkit.Must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	defer func() { testkit.Check(t, taken.Close()) }()
	whole := map[string]string{"listen": "localhost:0", "data": t.TempDir(), "site": "east", "link-listen": "127.0.0.1:0", "link-key": fileWith(t, strings.Repeat("k", 32))}
	for want, changes := range map[string]map[string]string{
		"need site":                 {"site": ""},
		"needs link or link-listen": {"link-listen": ""},
		"needs link-key":            {"link-key": ""},
		"needs at least 32":         {"link-key": fileWith(t, "short")},
		"is not a site's name":      {"site": "far east"},
		"is not a host and a port":  {"link": ":7071"},
		"--link-export: ":           {"link-export": "a,b..c"},
		"cannot listen for sites":   {"link-listen": taken.LocalAddr().String()},
		"a rate cap must be":        {"link-rate": "5"},
		"the link delay is from":    {"link-delay": "2h"},
		"gossip buffer must hold":   {"gossip-buffer": "1kB"},
	} {
		flags := maps.Clone(whole)
		maps.Copy(flags, changes)
		config, err := Load("", flags, noEnvironment)
		if err == nil {
			config.LogTo(io.Discard)
			err = Run(t.Context(), config)
		}
		wantText(t, fmt.Sprint(err), want)
	}
}

func TestServerWithoutLinksWaitsForNoSite(t *testing.T) {
	t.Parallel()
	r := start(t, t.TempDir(), nil)
	wantText(t, r.expect(200, "GET /v1/sites", "", ""), `{"site":"","links":[],"sites":[]}`)
	r.expect(404, "DELETE /v1/sites/east", "", "")
	r.expect(404, "GET /v1/subscriptions/s/sites", "", "")
	r.expect(200, "PUT /v1/subscriptions/s", "", `{"query":"n > 0"}`)
	for _, wait := range []string{"", "55", "500ms"} {
		wantText(t, r.expect(200, "GET /v1/subscriptions/s/sites?wait="+wait, "", ""), `{"complete":true,"ready":[],"waiting":[]}`)
	}
	for _, wait := range []string{"56", "-1s", "soon"} {
		r.expect(400, "GET /v1/subscriptions/s/sites?wait="+wait, "", "")
	}
}

func TestAnotherNodeTakesOverTheLinks(t *testing.T) {
	t.Parallel()
	store := natstest.Start(t)
	key, addresses := fileWith(t, strings.Repeat("k", 32)), []string{freeUDPAddress(t), freeUDPAddress(t)}
	var nodes []*running
	for _, address := range addresses {
		nodes = append(nodes, start(t, t.TempDir(), map[string]string{
			"nats": store.ClientURL(), "site": "cluster", "link-key": key, "link-listen": address, "link-export": "#",
		}))
	}
	single := start(t, t.TempDir(), map[string]string{"site": "single", "link-key": key, "link": strings.Join(addresses, ","), "link-export": "#"})
	leader := awaitAny(t, "GET /metrics", "\nhark_link_up{site=\"single\"} 1\n", nodes...)
	other := nodes[1-leader]
	awaitAny(t, "GET /v1/sites", `"site":"single","reachable":true`, other)
	other.expect(409, "DELETE /v1/sites/single", "", "")
	other.expect(404, "DELETE /v1/sites/unknown", "", "")
	ends := map[string]*running{"cluster": other, "single": single}
	for name, end := range ends {
		end.expect(200, "PUT /v1/subscriptions/s", "", fmt.Sprintf(`{"query":"to = '%s'"}`, name))
		awaitAny(t, "GET /v1/subscriptions/s/sites?wait=1", `"complete":true`, end)
	}

	var want []string
	for n := range 20 {
		if n == 10 {
			testkit.Check(t, nodes[leader].stop())
		}
		want = append(want, fmt.Sprintf(`"n":%d}`, n))
		other.expect(200, "POST /v1/topics/a/events", "", `{"to":"single",`+want[n])
		single.expect(200, "POST /v1/topics/a/events", "", `{"to":"cluster",`+want[n])
	}
	const feed = "GET /v1/channels/s/notifications"
	for name, end := range ends {
		awaitAny(t, feed, want[len(want)-1], end)
		if got := regexp.MustCompile(`"n":\d+\}`).FindAllString(end.expect(200, feed, "", ""), -1); !slices.Equal(got, want) {
			t.Errorf("%s got %v", name, got)
		}
	}
}
