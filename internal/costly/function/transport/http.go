// Package transport reaches costly functions outside the process: by HTTP, or
// as child processes.
package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

const (
	// The pool grows only to the number of calls at once, so this need only be
	// above any sensible limit.
	maxIdleConnections = 4096
	maxHeaderBytes     = 64 << 10
	maxComplaintBytes  = 16 << 10 // What is read of the body of a failure.
)

type endpoint struct {
	address string
	client  http.Client
}

// HTTP returns a transport that posts each request to address. It follows no
// redirect, and takes its proxy from the environment, except for loopback.
func HTTP(address string) (function.Transport, error) {
	if err := checkAddress(address); err != nil {
		return nil, fmt.Errorf("a function needs a URL such as http://127.0.0.1:9000/name: %w", err)
	}
	return &endpoint{address, http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			MaxIdleConnsPerHost:    maxIdleConnections,
			IdleConnTimeout:        90 * time.Second,
			TLSHandshakeTimeout:    30 * time.Second,
			MaxResponseHeaderBytes: maxHeaderBytes,
		},
	}}, nil
}

func checkAddress(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil:
		return withoutAddress(err)
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		return errors.New("this one does not start with http:// or https://")
	case parsed.Hostname() == "":
		return errors.New("this one has no host")
	case parsed.Port() != "":
		if port, err := strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
			return errors.New("a port is from 1 to 65535")
		}
	}
	return nil
}

// withoutAddress keeps a URL, which may hold a secret, out of reports.
func withoutAddress(err error) error {
	if failure, found := errors.AsType[*url.Error](err); found {
		return failure.Err
	}
	return err
}

func (e *endpoint) Call(ctx context.Context, request []byte) ([]byte, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address, bytes.NewReader(request))
	if err != nil {
		return nil, withoutAddress(err)
	}
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("Accept", "application/json")
	post.Header.Set("User-Agent", "hark")
	response, err := e.client.Do(post)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the server closed the connection without a reply")
	} else if err != nil {
		return nil, withoutAddress(err)
	}
	defer func() { _ = response.Body.Close() }()

	if response.StatusCode/100 != 2 {
		// The status is the failure; as much of the body as comes only explains it.
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxComplaintBytes))
		err := fmt.Errorf("HTTP status %d: %s", response.StatusCode, function.Excerpt(body))
		switch response.StatusCode {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return nil, err // These speak of the service, not of the arguments.
		}
		return nil, function.BadReply{Err: err}
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, function.MaxReplyBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the reply broke off: %w", err)
	case len(reply) > function.MaxReplyBytes:
		return nil, function.ErrReplyTooLarge
	}
	return reply, nil
}

func (e *endpoint) Close() error {
	e.client.CloseIdleConnections()
	return nil
}
