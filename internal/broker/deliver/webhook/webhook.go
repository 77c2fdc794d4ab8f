// Package webhook pushes feeds as signed HTTP requests, by the Standard Webhooks specification.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hark/hark/internal/broker/deliver"
)

const (
	// maxReplyBytes bounds what is read of a reply's headers, and of its body.
	maxReplyBytes = 64 << 10
	// idleTime is how long a connection is kept for the next request to its host.
	idleTime = 10 * time.Second
)

// Options set up a Sender. A zero field stands for its default.
type Options struct {
	// Allow lists the networks that may be reached beside public addresses.
	Allow []netip.Prefix
	// Timeout (15 seconds), and up to a fifth more, bounds a request, from looking up its host to the end of the reply.
	Timeout time.Duration
	// Rotation (24 hours) is how long a secret that was replaced goes on signing.
	Rotation time.Duration
	// Places (2,048) bounds the requests under way to healthy receivers, and again those to the others.
	Places int
	// Version is the program's.
	Version string
}

// A Sender is a deliver.Sender.
type Sender struct {
	options Options
	guard   guard
	// transport is used without a client, so that no redirect is followed and no cookie kept.
	transport *http.Transport
}

// New returns a Sender. It uses no proxy, which would hide the address from the guard.
func New(options Options) *Sender {
	options.Timeout, options.Rotation = cmp.Or(options.Timeout, 15*time.Second), cmp.Or(options.Rotation, 24*time.Hour)
	options.Places = cmp.Or(options.Places, 2048)
	s := &Sender{options: options, guard: options.Allow}
	// This leaves HTTP/2 off, where channels with the same host would share the fate of one connection.
	s.transport = &http.Transport{
		DialContext: (&net.Dialer{Timeout: options.Timeout, Control: s.guard.control}).DialContext, TLSHandshakeTimeout: options.Timeout,
		MaxIdleConns: options.Places, MaxIdleConnsPerHost: options.Places, IdleConnTimeout: idleTime,
		MaxResponseHeaderBytes: maxReplyBytes, DisableCompression: true,
	}
	return s
}

// Places makes it a deliver.Bounded.
func (s *Sender) Places() int { return s.options.Places }

// Close ends the connections that are idle.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }

// Send posts a batch. Only a status from 200 to 299 is success.
func (s *Sender) Send(ctx context.Context, batch *deliver.Batch) error {
	// Requests that hang together must not all end in one moment, which would hold up the others.
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout+rand.N(s.options.Timeout/5+1))
	defer cancel()
	request, err := s.request(ctx, batch, time.Now())
	if err != nil {
		return err
	}
	reply, err := s.transport.RoundTrip(request)
	if err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("no answer within %v", s.options.Timeout)
		}
		return err
	}
	// The status is the answer. A body that stalls or has no end only costs the connection.
	const bodyTime = time.Second
	defer time.AfterFunc(bodyTime, cancel).Stop()
	var body []byte
	if reply.StatusCode != http.StatusSwitchingProtocols { // Its body is the bare connection, which ctx does not end.
		body, _ = io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	}
	_ = reply.Body.Close()
	return failureOf(reply, body, time.Now())
}

func (s *Sender) request(ctx context.Context, batch *deliver.Batch, now time.Time) (*http.Request, error) {
	stored, body := parse(batch.Channel.Push.Settings), payloadOf(batch)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, stored.URL, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL cannot be used") // The error would quote it, with any password.
	}
	secrets := []string{stored.Secret}
	if now.Before(stored.OldUntil) {
		secrets = append(secrets, stored.Old)
	}
	signatures := make([]string, len(secrets))
	for i, secret := range secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			signatures[i], err = signer.Sign(batch.ID, now, body)
		}
		if err != nil {
			return nil, err
		}
	}
	header := request.Header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "hark/"+cmp.Or(s.options.Version, "unknown"))
	header.Set(standardwebhooks.HeaderWebhookID, batch.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	// This is not sent. It lets net/http try again on a new connection if the receiver had just closed an idle one.
	header["Idempotency-Key"] = nil
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

// payloadOf depends on the batch alone, so that every attempt has the same bytes.
func payloadOf(batch *deliver.Batch) []byte {
	last := &batch.Notifications[len(batch.Notifications)-1]
	body := last.Time.UTC().AppendFormat([]byte(`{"type":"hark.notifications","timestamp":"`), time.RFC3339Nano)
	// Ids are valid UTF-8.
	body, _ = jsontext.AppendQuote(append(body, `","data":{"owner":`...), batch.Channel.Owner)
	body, _ = jsontext.AppendQuote(append(body, `,"channel":`...), batch.Channel.ID)
	if batch.Gap {
		body = append(body, `,"gap":true`...)
	}
	body = append(body, `,"notifications":[`...)
	for i := range batch.Notifications {
		body = append(batch.Notifications[i].AppendJSON(body), ',')
	}
	return append(body[:len(body)-1], "]}}"...)
}

func failureOf(reply *http.Response, body []byte, now time.Time) error {
	const quotedBytes = 200
	status := reply.StatusCode
	if status/100 == 2 {
		return nil
	}
	text := strings.TrimSpace(fmt.Sprint("the receiver answered ", status, " ", http.StatusText(status)))
	if status/100 == 3 {
		text += ", and redirects are not followed"
	} else if body = bytes.TrimSpace(body); len(body) > 0 {
		text += ": " + strings.ToValidUTF8(string(body[:min(len(body), quotedBytes)]), "")
	}
	failure := &deliver.Failure{Err: errors.New(text), Status: status, After: retryAfter(reply.Header.Get("Retry-After"), now)}
	if status == http.StatusGone {
		failure.Fate = deliver.Stop
	}
	return failure
}

// retryAfter reads seconds or a date. Anything else is no wait.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}
