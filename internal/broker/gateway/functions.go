package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/hark/hark/internal/costly/function"
)

// reconnectGrace is how long after the start a call waits for someone to serve its subject.
const reconnectGrace = 5 * time.Second

// A caller is the transport of one nats(…) function.
type caller struct {
	gateway *Gateway
	subject string
}

func (g *Gateway) function(subject string) (function.Transport, error) {
	for _, reserved := range []string{"$", nats.InboxPrefix, "hark.", g.storage.Prefix + "."} {
		if strings.HasPrefix(subject, reserved) {
			return nil, fmt.Errorf("a function's subject cannot start with %s", reserved)
		}
	}
	return caller{g, subject}, nil
}

// Call asks every tenant that serves the subject, and takes the first answer, as NATS does within an account.
func (c caller) Call(ctx context.Context, request []byte) ([]byte, error) {
	tenants, err := c.find(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		reply *nats.Msg
		err   error
	}
	outcomes := make(chan outcome, len(tenants))
	for _, t := range tenants {
		go func() {
			reply, err := t.connection.RequestWithContext(ctx, c.subject, request)
			outcomes <- outcome{reply, err}
		}()
	}
	for range tenants {
		o := <-outcomes
		if err = o.err; err == nil {
			return resultOf(o.reply)
		}
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, c.unserved()
	case errors.Is(err, nats.ErrMaxPayload):
		return nil, function.BadReply{Err: errors.New("the arguments are larger than the NATS server allows")}
	}
	return nil, err
}

func (c caller) unserved() error { return fmt.Errorf("nobody serves the subject %s", c.subject) }

func (c caller) find(ctx context.Context) ([]*tenant, error) {
	select {
	case <-c.gateway.started:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		if tenants := c.gateway.listeners(c.subject); tenants != nil {
			return tenants, nil
		}
		if time.Since(c.gateway.startTime) > reconnectGrace {
			return nil, c.unserved()
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func resultOf(reply *nats.Msg) ([]byte, error) {
	if complaint := reply.Header.Get(micro.ErrorHeader); complaint != "" {
		return nil, function.BadReply{Err: fmt.Errorf("the service answered with an error: %s", function.Excerpt([]byte(complaint)))}
	}
	if len(reply.Data) > function.MaxReplyBytes {
		return nil, function.ErrReplyTooLarge
	}
	return reply.Data, nil
}

func (caller) Close() error { return nil }
