package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pion/dtls/v3"
	"github.com/pion/logging"

	"github.com/hark/hark/internal/site/link"
)

const (
	// The suite is forward secret: a key that leaks later opens no recorded traffic.
	cipherSuite = dtls.TLS_ECDHE_PSK_WITH_CHACHA20_POLY1305_SHA256
	// recordOverhead is a DTLS record's header and the suite's tag.
	recordOverhead = 13 + 16
	// flightInterval is how often a step of the handshake is repeated.
	flightInterval = 200 * time.Millisecond
	// replayWindow is how many packets may overtake one before it counts as replayed.
	replayWindow = 1024
	// keyFailures is how often a handshake must fail to decrypt before we
	// blame the key, and not damage on the way.
	keyFailures = 2
)

var errNoAnswer = errors.New("no answer in time")

// connect secures a channel and exchanges names. The address that was dialled
// is "" if the peer dialled us.
func (e *Endpoint) connect(ctx context.Context, c *channel, dialled string) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.config.Timeout, errNoAnswer)
	defer cancel()
	secure, err := e.secure(ctx, c, dialled != "")
	if err != nil {
		return nil, err
	}
	conn := startConn(e.config, c, secure, dialled)
	if err := conn.greet(ctx, e.config.Site); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// secure runs the DTLS handshake. Each side gives its versions as its key's
// identity, where every version can read them and the handshake vouches for them.
func (e *Endpoint) secure(ctx context.Context, c *channel, dialling bool) (*dtls.Conn, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	identity := fmt.Sprintf("hark/%d.%d", link.Version, e.config.Protocol)
	secure, err := newDTLS(c, dialling,
		dtls.WithCipherSuites(cipherSuite),
		dtls.WithExtendedMasterSecret(dtls.RequireExtendedMasterSecret),
		dtls.WithPSKIdentityHint([]byte(identity)),
		dtls.WithPSK(func(hint []byte) ([]byte, error) {
			c.identity.Store(new(string(hint)))
			return e.config.Key, nil
		}),
		dtls.WithFlightInterval(flightInterval),
		dtls.WithDisableRetransmitBackoff(true),
		dtls.WithReplayProtectionWindow(replayWindow),
		dtls.WithLoggerFactory(newDiscardWatcher(c, func() {
			c.sendKeyAlert()
			abandon(refusal{cause: WrongKey})
		})),
	)
	if err != nil {
		return nil, err
	}
	err = secure.HandshakeContext(ctx)
	switch theirs := c.identity.Load(); {
	case err != nil && c.keyRejected.Load():
		err = refusal{cause: WrongKey}
	case errors.As(context.Cause(ctx), new(refusal)):
		err = context.Cause(ctx)
	case theirs != nil && *theirs != identity:
		// Even if the handshake failed: the peer hangs up as soon as it knows.
		err = refusal{OtherVersion, fmt.Sprintf("it has %.32q, and we have %q", *theirs, identity)}
	case err != nil || theirs == nil:
		err = cmp.Or(context.Cause(ctx), err, errors.New("the peer names no version"))
	default:
		c.secured.Store(true)
		return secure, nil
	}
	_ = secure.Close()
	return nil, err
}

func newDTLS(c *channel, dialling bool, options ...dtls.Option) (*dtls.Conn, error) {
	var client []dtls.ClientOption
	var server []dtls.ServerOption
	for _, option := range options {
		client, server = append(client, option), append(server, option)
	}
	if dialling {
		return dtls.ClientWithOptions(c, c.remote, client...)
	}
	return dtls.ServerWithOptions(c, c.remote, server...)
}

// greet exchanges the sites' names, as the link's first messages.
func (c *Conn) greet(ctx context.Context, site string) error {
	if err := c.Send(ctx, []byte(site)); err != nil {
		return err
	}
	name, err := c.Receive(ctx)
	switch c.site = string(name); {
	case err != nil:
		return err
	case !validSite(c.site):
		return refusal{Damaged, "the peer's name is not valid"}
	case c.site == site:
		_ = c.Flush(ctx) // so that the peer can report it too
		return refusal{SameSite, fmt.Sprintf("%q", site)}
	}
	return nil
}

// A discardWatcher counts the records that DTLS discards. The library tells of
// them only in its debug log; the tests notice if its wording changes.
type discardWatcher struct {
	logging.LeveledLogger
	channel    *channel
	onWrongKey func()
	failures   atomic.Int32
}

func newDiscardWatcher(c *channel, onWrongKey func()) *discardWatcher {
	silent := logging.NewDefaultLeveledLoggerForScope("", logging.LogLevelDisabled, nil)
	return &discardWatcher{LeveledLogger: silent, channel: c, onWrongKey: onWrongKey}
}

func (w *discardWatcher) NewLogger(string) logging.LeveledLogger { return w }

func (w *discardWatcher) Debugf(format string, _ ...any) {
	undecrypted := strings.Contains(format, "decrypt failed")
	switch {
	case strings.Contains(format, "discarded duplicated packet"):
		w.channel.refuse(Replayed)
	case undecrypted && w.channel.secured.Load():
		w.channel.refuse(Damaged)
	case undecrypted && w.failures.Add(1) == keyFailures:
		w.onWrongKey()
	}
}
