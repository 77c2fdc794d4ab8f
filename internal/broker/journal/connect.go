package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker/refusal"
)

// connect joins the user's servers, and refuses those that cannot keep the promise at all.
func (j *Journal) connect(ctx context.Context) (err error) {
	j.connection, err = Dial(ctx, j.options.URL, append([]nats.Option{
		nats.Name("hark"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		// A server that is frozen or cut off must be left within seconds.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(sharedTimeout),
		// What was reported as failed must not be sent much later.
		nats.ReconnectBufSize(-1),
	}, j.options.Connect...)...)
	if err != nil {
		return err
	}
	if version := j.connection.ConnectedServerVersion(); isBefore(version, leastMinor) {
		return fmt.Errorf("the server is version %s, and hark needs 2.%d or later", version, leastMinor)
	}
	if j.pieceBytes() <= 0 {
		return fmt.Errorf("the server's max_payload is %d bytes, and must be over %d", j.connection.MaxPayload(), envelopeBytes)
	}
	return nil
}

// Dial is nats.Connect, but ends with ctx. Its error is passing if no server answered, as when all
// start at once. Waiting does not mend a malformed address, or credentials that were turned down.
func Dial(ctx context.Context, urls string, options ...nats.Option) (*nats.Conn, error) {
	connection, err := dialOnce(ctx, urls, options)
	if errors.As(err, new(*url.Error)) {
		// That error quotes the URL, which may hold a password.
		return nil, errors.New("write nats://[USER[:PASSWORD]@]HOST[:PORT], with %XX for a space or any of / ? # % , in the user or password")
	}
	if ctx.Err() != nil || !isUnreachable(err) {
		return connection, err
	}
	// The client reports only the last server that it tried, which may hide a refusal by another.
	alone := slices.Concat(options, []nats.Option{nats.IgnoreDiscoveredServers()})
	if lower := strings.ToLower(urls); strings.Contains(lower, "tls://") || strings.Contains(lower, "wss://") {
		alone = append(alone, nats.Secure()) // One such address asks for TLS with all.
	}
	for one := range strings.SplitSeq(urls, ",") {
		if strings.TrimSpace(one) == "" {
			continue
		}
		if probe, err := dialOnce(ctx, one, alone); err == nil {
			probe.Close() // It has just come up, and the next try finds it.
		} else if !isUnreachable(err) {
			return nil, err
		}
	}
	return nil, refusal.New(refusal.ErrUnavailable, "%w", err)
}

// dialOnce leaves the client behind when ctx ends, since nothing interrupts its lookups and handshakes.
func dialOnce(ctx context.Context, urls string, options []nats.Option) (*nats.Conn, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	type outcome struct {
		connection *nats.Conn
		err        error
	}
	done := make(chan outcome)
	go func() {
		connection, err := nats.Connect(urls, options...)
		select {
		case done <- outcome{connection, err}:
		case <-ctx.Done():
			if err == nil {
				connection.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.connection, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func isUnreachable(err error) bool {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return true
	}
	// Hanging up is also how a server refuses a certificate.
	if errors.Is(err, nats.ErrTLS) || errors.As(err, new(*net.AddrError)) {
		return false
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Op == "dial" || operation.Op == "read" || operation.Op == "write"
	}
	return errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || errors.Is(err, nats.ErrConnectionClosed) || isSilence(err)
}
