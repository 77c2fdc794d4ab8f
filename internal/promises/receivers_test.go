package promises

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
)

// The webhook is in the middle of a rotation between these.
const (
	oldSecret = "whsec_" + "b2xkIG9sZCBvbGQgb2xkIG9sZCBvbGQg"
	newSecret = "whsec_" + "bmV3IG5ldyBuZXcgbmV3IG5ldyBuZXcg"
)

// receivers take a server's pushes, and answer its calls of a function.
type receivers struct {
	// host is the webhook's, and the only one that the server may post to.
	host    string
	webhook *httptest.Server
	failing atomic.Bool
	relay   *mailtest.Server

	mutex  sync.Mutex
	pushes map[string][]push
}

// A push is what a receiver took at once.
type push struct {
	Orders     string `json:"orders"`
	ID         string `json:"id"`
	Signatures int    `json:"signatures"`
}

var orderName = regexp.MustCompile(`order-\d`)

func ordersIn(text string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(orderName.FindAllString(text, -1)))), " ")
}

func newReceivers(t *testing.T, host string) *receivers {
	r := &receivers{host: host, relay: mailtest.New(t, mailtest.Plain), pushes: make(map[string][]push)}
	r.webhook = &httptest.Server{Listener: testkit.Must(net.Listen("tcp", host+":0"))(t), Config: &http.Server{Handler: r}}
	r.webhook.Start()
	t.Cleanup(r.webhook.Close)
	return r
}

func (r *receivers) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil || r.failing.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	taken := push{Orders: ordersIn(string(body)), ID: request.Header.Get("Webhook-Id")}
	for _, secret := range []string{oldSecret, newSecret} {
		if verifier, err := standardwebhooks.NewWebhook(secret); err == nil && verifier.Verify(body, request.Header) == nil {
			taken.Signatures++
		}
	}
	r.add("webhook", taken)
}

func (r *receivers) add(receiver string, taken push) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pushes[receiver] = append(r.pushes[receiver], taken)
}

func (r *receivers) listenOn(connection *nats.Conn) error {
	if _, err := connection.Subscribe("hark.out.>", func(m *nats.Msg) {
		r.add("nats", push{Orders: ordersIn(string(m.Data)), ID: m.Header.Get(nats.MsgIdHdr)})
	}); err != nil {
		return err
	}
	if _, err := connection.Subscribe("rooms.count", func(m *nats.Msg) {
		var call struct{ Args [1]int }
		if json.Unmarshal(m.Data, &call) == nil {
			_ = m.Respond(fmt.Appendf(nil, `{"result": %d}`, call.Args[0]/20)) // A failure shows in the feeds.
		}
	}); err != nil {
		return err
	}
	return connection.Flush()
}

// received goes by "webhook", "nats" and the addresses of mail.
func (r *receivers) received() map[string][]push {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	all := maps.Clone(r.pushes)
	for _, mail := range r.relay.Mails() {
		all[mail.To] = append(all[mail.To], push{Orders: ordersIn(mail.Text)})
	}
	return all
}

// silentListener returns the address of a server that never answers.
func silentListener(t *testing.T) string {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { testkit.Check(t, listener.Close()) })
	return listener.Addr().String()
}
