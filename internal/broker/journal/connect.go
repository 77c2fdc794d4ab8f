package journal

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker/refusal"
)

// connect joins the user's servers, and refuses those that cannot keep the promise at all.
func (j *Journal) connect() (err error) {
	j.connection, err = nats.Connect(j.options.URL, append([]nats.Option{
		nats.Name("hark"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		// A server that is frozen or cut off must be left within seconds.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(sharedTimeout),
		// What was reported as failed must not be sent much later.
		nats.ReconnectBufSize(-1),
	}, j.options.Connect...)...)
	if err != nil {
		return ConnectFailure(err)
	}
	if version := j.connection.ConnectedServerVersion(); isBefore(version, leastMinor) {
		return fmt.Errorf("the server is version %s, and hark needs 2.%d or later", version, leastMinor)
	}
	if j.pieceBytes() <= 0 {
		return fmt.Errorf("the server's max_payload is %d bytes, and must be over %d", j.connection.MaxPayload(), envelopeBytes)
	}
	return nil
}

// ConnectFailure marks an error from connecting as passing if no server answered, as when all
// start at once. Waiting does not mend a malformed address, or credentials that were turned down.
func ConnectFailure(err error) error {
	if isUnreachable(err) {
		return refusal.New(refusal.ErrUnavailable, "%w", err)
	}
	return err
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
