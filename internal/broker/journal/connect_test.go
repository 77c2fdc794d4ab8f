package journal

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

// answering returns the URL of a port that treats each connection in one way, and then closes it.
func answering(t *testing.T, treat func(*net.TCPConn) error) string {
	listener := testkit.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	t.Cleanup(func() { testkit.Check(t, listener.Close()) })
	go func() {
		for connection, err := listener.AcceptTCP(); err == nil; connection, err = listener.AcceptTCP() {
			_, _ = treat(connection), connection.Close() // The client's error is what counts.
		}
	}()
	return "nats://" + listener.Addr().String()
}

type failingDialer struct{ cause error }

func (d failingDialer) Dial(network, _ string) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Net: network, Err: d.cause}
}

func failureToOpen(ctx context.Context, t *testing.T, url string, options ...nats.Option) error {
	_, err := Open(ctx, Options{Dir: t.TempDir(), URL: url, Connect: options}, slog.New(slog.DiscardHandler))
	return err
}

func TestWhichFailuresToConnectPass(t *testing.T) {
	t.Parallel()
	guarded := natstest.StartWith(t, &server.Options{Authorization: "right"}).ClientURL()
	patient := nats.Timeout(testkit.Patience)
	for _, c := range []struct {
		name, url string
		option    nats.Option
		passes    bool
	}{
		{"a closed port", guarded, nats.SetCustomDialer(failingDialer{syscall.ECONNREFUSED}), true},
		{"no route", guarded, nats.SetCustomDialer(failingDialer{syscall.EHOSTUNREACH}), true},
		{"a name that is not known yet", guarded, nats.SetCustomDialer(failingDialer{&net.DNSError{IsNotFound: true}}), true},
		{"a proxy that hangs up", answering(t, func(*net.TCPConn) error { return nil }), patient, true},
		{"a reset", answering(t, func(c *net.TCPConn) error { return c.SetLinger(0) }), patient, true},
		{"a frozen server", answering(t, func(c *net.TCPConn) error {
			_, err := io.Copy(io.Discard, c)
			return err
		}), nats.Timeout(50 * time.Millisecond), true},
		{"another protocol", answering(t, func(c *net.TCPConn) error {
			_, err := io.WriteString(c, "220 mail\r\n")
			return err
		}), patient, false},
		{"a port out of range", "nats://127.0.0.1:99999", patient, false},
		{"no token", guarded, patient, false},
		{"TLS with a server that has none", "tls" + guarded[len("nats"):], patient, false},
	} {
		err := failureToOpen(t.Context(), t, c.url, c.option)
		if err == nil || Passing(err) != c.passes {
			t.Errorf("%s: got %v, want passing: %t", c.name, err, c.passes)
		}
	}
}

const outOfReach = "127.0.0.1:1"

// partialNetwork dials all but outOfReach.
var partialNetwork = nats.SetCustomDialer(natstest.Dialer(func(network, address string) (net.Conn, error) {
	if address == outOfReach {
		return failingDialer{syscall.ECONNREFUSED}.Dial(network, address)
	}
	return net.Dial(network, address)
}))

// behindNAT starts a member of a cluster that wants a token, and tells clients to come to outOfReach.
func behindNAT(t *testing.T, routes []*url.URL) *server.Server {
	return natstest.StartPlain(t, &server.Options{
		Authorization: "right", ClientAdvertise: outOfReach,
		Cluster: server.ClusterOpts{Name: "hidden", Host: "127.0.0.1", Port: server.RANDOM_PORT}, Routes: routes,
	})
}

func TestAServerOutOfReachHidesNoRefusal(t *testing.T) {
	t.Parallel()
	guarded := behindNAT(t, nil)
	address := guarded.Addr().String()
	client := testkit.Must(nats.Connect(address, nats.Token("right"), partialNetwork, nats.Timeout(testkit.Patience)))(t)
	defer client.Close()
	behindNAT(t, server.RoutesFromStr("nats://"+guarded.ClusterAddr().String()))
	testkit.Eventually(t, "the cluster advertises an address", func() bool { return len(client.DiscoveredServers()) > 0 })
	for name, url := range map[string]string{"advertised": address, "listed": address + ", " + outOfReach} {
		err := failureToOpen(t.Context(), t, url, partialNetwork, nats.DontRandomize(), nats.Timeout(testkit.Patience))
		if !errors.Is(err, nats.ErrAuthorization) || Passing(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOneTLSAddressKeepsTheOthersFromPlainText(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t).ClientURL() + ",tls://" + outOfReach
	err := failureToOpen(t.Context(), t, url, partialNetwork, nats.DontRandomize(), nats.Timeout(testkit.Patience))
	if !errors.Is(err, nats.ErrSecureConnWanted) {
		t.Errorf("got %v", err)
	}
}

func TestConnectingStopsOnRequest(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	running, resume, closed := natstest.Start(t), make(chan struct{}), make(chan struct{})
	slow := nats.SetCustomDialer(natstest.Dialer(func(network, address string) (net.Conn, error) {
		stop()
		select {
		case <-resume:
		case <-time.After(testkit.Patience):
			t.Error("Open waited for the connection")
		}
		return net.Dial(network, address)
	}))
	err := failureToOpen(ctx, t, running.ClientURL(), slow, nats.Timeout(testkit.Patience), nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	if close(resume); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	select {
	case <-closed:
	case <-time.After(testkit.Patience):
		t.Error("the late connection stays open")
	}
}

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	t.Parallel()
	for _, password := range []string{"sesame%zz", "sesame/x", "sesame#x", "sesame?x", "sesame,x", "sesame x"} {
		err := failureToOpen(t.Context(), t, "nats://user:"+password+"@127.0.0.1", nats.SetCustomDialer(failingDialer{syscall.ECONNREFUSED}))
		if err == nil || Passing(err) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", password, err)
		}
	}
}
