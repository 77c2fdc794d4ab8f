package journal

import (
	"io"
	"log/slog"
	"net"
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
		_, err := Open(t.Context(), Options{Dir: t.TempDir(), URL: c.url, Connect: []nats.Option{c.option}}, slog.New(slog.DiscardHandler))
		if err == nil || Passing(err) != c.passes {
			t.Errorf("%s: got %v, want passing: %t", c.name, err, c.passes)
		}
	}
}
