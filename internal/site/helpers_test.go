package site

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/site/gossip"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/lossy"
)

// patience bounds every wait. It is no speed target.
const patience = time.Minute

// A node is a broker in this process, and its site.
type node struct {
	t      *testing.T
	store  broker.Config
	config Config
	// These are nil while it is stopped.
	broker  *broker.Broker
	session *broker.Session
	site    *Site

	mutex sync.Mutex
	log   bytes.Buffer
}

func (n *node) Write(line []byte) (int, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.log.Write(line)
}

func (n *node) hasLogged(text string) bool {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return strings.Contains(n.log.String(), text)
}

// newNode returns one that exports the topics under public, and is not yet started.
func newNode(t *testing.T, name string, dial ...string) *node {
	socket := testkit.Must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	testkit.Check(t, socket.Close())
	n := &node{t: t}
	logger := slog.New(slog.NewTextHandler(io.MultiWriter(n, t.Output()), nil)).With("at", name)
	n.store = broker.Config{Storage: broker.Storage{Dir: t.TempDir()}, Partitions: 1, CallPartitions: 1, Logger: logger}
	n.store.Site = broker.Site{Name: name, Delay: 200 * time.Millisecond, Exports: []string{"public.#"}}
	n.config = Config{
		Name: name, Key: bytes.Repeat([]byte("k"), 32), Listen: socket.LocalAddr().String(), Dial: dial,
		Timeout: 2 * time.Second, Gossip: gossip.DefaultConfig(), Logger: logger,
	}
	t.Cleanup(n.stop)
	return n
}

func (n *node) address() string { return n.config.Listen }

// behindRelay returns a way to the node that can be cut.
func (n *node) behindRelay() *lossy.Relay {
	relay := testkit.Must(lossy.Start(lossy.Config{Target: n.address()}))(n.t)
	n.t.Cleanup(relay.Close)
	return relay
}

// open starts the broker alone.
func (n *node) open() *node {
	n.t.Helper()
	n.broker = testkit.Must(broker.Open(n.t.Context(), n.store))(n.t)
	n.session = n.broker.Trusted(broker.DefaultOwner)
	return n
}

func (n *node) start() *node {
	n.t.Helper()
	if n.broker == nil {
		n.open()
	}
	n.site = testkit.Must(Start(n.broker, n.config))(n.t)
	return n
}

func (n *node) stop() {
	if n.site != nil {
		n.site.Stop()
	}
	if n.broker != nil {
		testkit.Check(n.t, n.broker.Close())
	}
	n.broker, n.session, n.site = nil, nil, nil
}

// subscribe returns once the origins have the subscription.
func (n *node) subscribe(id, query string, origins ...*node) {
	n.t.Helper()
	testkit.Must(n.session.PutSubscription(n.t.Context(), broker.SubscriptionSpec{ID: id, Query: query}))(n.t)
	for _, origin := range origins {
		testkit.Eventually(n.t, origin.config.Name+" to have "+id, func() bool { return slices.Contains(n.coverage(id, 0).Ready, origin.config.Name) })
	}
}

func (n *node) coverage(id string, wait time.Duration) Coverage {
	n.t.Helper()
	return testkit.Must(n.site.Coverage(n.t.Context(), testkit.Must(n.session.Subscription(id))(n.t).Step, wait))(n.t)
}

func (n *node) publish(topic string, data ...string) {
	n.t.Helper()
	var events []broker.Event
	for _, text := range data {
		events = append(events, broker.Event{Topic: topic, Data: []byte(text)})
	}
	testkit.Eventually(n.t, "room for events", func() bool {
		_, err := n.session.Publish(n.t.Context(), events, broker.PublishOptions{})
		if errors.Is(err, broker.ErrBusy) || errors.Is(err, broker.ErrFull) {
			return false
		}
		testkit.Check(n.t, err)
		return true
	})
}

// numbered returns events of about a size, with n from 1.
func numbered(last, size int) (events []string) {
	for n := 1; n <= last; n++ {
		events = append(events, fmt.Sprintf(`{"n":%d,"pad":"%s"}`, n, strings.Repeat("x", size)))
	}
	return events
}

func (n *node) feed(channel string) (events []string) {
	n.t.Helper()
	for after := ""; ; {
		page := testkit.Must(n.session.Read(n.t.Context(), broker.ReadRequest{Channel: channel, After: after, Limit: broker.MaxLimit}))(n.t)
		if len(page.Notifications) == 0 {
			return events
		}
		for _, notification := range page.Notifications {
			events = append(events, string(notification.Event.Data))
		}
		after = page.Cursor
	}
}

// gets waits for the last of the events, and checks that the feed of s then has them all and no others.
func (n *node) gets(want ...string) {
	n.t.Helper()
	var got []string
	testkit.Eventually(n.t, fmt.Sprintf("%s to get %.40s", n.config.Name, want[len(want)-1]), func() bool {
		got = n.feed("s")
		return slices.Contains(got, want[len(want)-1])
	})
	if !slices.Equal(got, want) {
		n.t.Fatalf("%s got %d events, want %d:\n%.30q\n%.30q", n.config.Name, len(got), len(want), got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

func (n *node) status() Status {
	n.t.Helper()
	return testkit.Must(n.site.Status(n.t.Context()))(n.t)
}

func (n *node) sees(other *node) (found SiteStatus) {
	n.t.Helper()
	for _, s := range n.status().Sites {
		if s.Site == other.config.Name {
			found = s
		}
	}
	return found
}
