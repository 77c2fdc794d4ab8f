// Package online does the work of hark pub, sub, apply and export, which are clients of a server.
package online

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/client"
	"github.com/hark/hark/internal/cli/terminal"
)

const (
	// answerTime bounds one try of a call that is no stream.
	answerTime = 2 * time.Minute
	// The pause between tries doubles, unless the server names one.
	shortestPause, longestPause = 50 * time.Millisecond, 2 * time.Second
)

// lenient reads and writes users' JSON as a server stores it.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A Server is a client that waits out a busy or restarting server. It is safe for concurrent use.
type Server struct {
	Client   *client.Client
	Terminal *terminal.Terminal
	// Owner is "" for the token's own.
	Owner string
	// Patience is how long one call is tried again.
	Patience time.Duration

	// answered tells a restart from a wrong address, which is not worth waiting for.
	answered atomic.Bool
}

// A call is a request that can be made again.
type call struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
}

// segment escapes a name for a path, where an id such as ".." would otherwise lead elsewhere.
func segment(name string) string {
	if name == "." || name == ".." {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// once makes one try. The caller closes the body.
func (s *Server) once(ctx context.Context, c call) (io.ReadCloser, error) {
	query := make(url.Values)
	if maps.Copy(query, c.query); s.Owner != "" {
		query.Set("owner", s.Owner)
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	response, err := s.Client.Do(ctx, client.Request{Method: c.method, Path: c.path, Query: query, Header: c.header, Body: bytes.NewReader(c.body)})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// open returns the body of a long answer, which the caller closes.
func (s *Server) open(ctx context.Context, c call) (body io.ReadCloser, err error) {
	err = s.persist(ctx, func() error {
		body, err = s.once(ctx, c)
		return err
	})
	return body, err
}

// ask makes a call, and reads its JSON into answer unless that is nil.
func (s *Server) ask(ctx context.Context, c call, answer any) error {
	var whole []byte
	err := s.persist(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		body, err := s.once(ctx, c)
		if err != nil {
			return err
		}
		whole, err = io.ReadAll(body)
		return errors.Join(err, body.Close())
	})
	if err == nil && answer != nil && json.Unmarshal(whole, answer, lenient) != nil {
		return fmt.Errorf("the answer is not that of a hark server: %.60q", whole)
	}
	return err
}

// errGaveUp marks the failure of a call that the server may have carried out all the same.
var errGaveUp = errors.New("gave up")

func (s *Server) persist(ctx context.Context, try func() error) error {
	var deadline time.Time
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := try()
		problem, refused := errors.AsType[*client.Problem](err)
		if err == nil || refused {
			s.answered.Store(true)
		}
		switch {
		case err == nil || refused && !isPassing(problem.Status):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case !s.answered.Load():
			if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
				return fmt.Errorf("%w; start hark serve, or name another with --server or HARK_SERVER", err)
			}
			return err
		case deadline.IsZero() && s.Patience > 0:
			deadline = time.Now().Add(s.Patience)
			s.Terminal.Say("hark: %s; trying again for up to %v", err, s.Patience)
		case !time.Now().Before(deadline):
			return fmt.Errorf("%w after %v: %w", errGaveUp, s.Patience, err)
		}
		// Chance keeps the clients of a restarted server from all coming back at once.
		wait := pause/2 + rand.N(pause/2)
		if refused {
			wait = max(wait, problem.RetryAfter)
		}
		if err := sleep(ctx, min(wait, time.Until(deadline))); err != nil {
			return err
		}
	}
}

func isPassing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// list visits every item of a paged list.
func list[T any](ctx context.Context, s *Server, path, channel string, visit func(T)) error {
	query := url.Values{"limit": {fmt.Sprint(broker.MaxLimit)}, "channel": {channel}}
	for {
		var page api.Page[T]
		if err := s.ask(ctx, call{method: http.MethodGet, path: path, query: query}, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(item)
		}
		if query.Set("after", page.Next); page.Next == "" {
			return nil
		}
	}
}
