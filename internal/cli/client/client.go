// Package client calls a server's HTTP API on behalf of a command.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// DefaultServer is where hark serve listens unless told.
const DefaultServer = "http://127.0.0.1:7070"

// Options say which server to call, and as whom. An empty field is taken from its variable.
type Options struct {
	Server, Token string
	// CA is a file of certificates to trust in place of the system's.
	CA string
}

// AddFlags gives a command, and those below it, --server, --token and --ca.
func (o *Options) AddFlags(command *cobra.Command) {
	flags := command.PersistentFlags()
	flags.StringVar(&o.Server, "server", "", "the server's `URL` (default $HARK_SERVER, or "+DefaultServer+")")
	flags.StringVar(&o.Token, "token", "", "a token's `SECRET` (default $HARK_TOKEN, which other users cannot see)")
	flags.StringVar(&o.CA, "ca", "", "trust the certificates in `FILE` (default $HARK_CA, or the system's)")
}

// A Client is safe for concurrent use. It follows no redirect, and only a context bounds an answer's time.
type Client struct {
	server, token string
	http          http.Client
}

// New returns a client. It does not connect yet.
func New(options Options) (*Client, error) {
	server := cmp.Or(options.Server, os.Getenv("HARK_SERVER"), DefaultServer)
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	address, err := url.Parse(server)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" ||
		address.User != nil || strings.ContainsAny(server, "?#") {
		return nil, errors.New("a server is a URL such as " + DefaultServer)
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
	if path := cmp.Or(options.CA, os.Getenv("HARK_CA")); path != "" {
		certificates, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
		}
	}
	return &Client{
		server: strings.TrimRight(server, "/"),
		token:  strings.TrimSpace(cmp.Or(options.Token, os.Getenv("HARK_TOKEN"))),
		http:   http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

// A Request is one call. All but Method and Path may be left out.
type Request struct {
	// Path starts with a slash, and has its ids escaped by url.PathEscape.
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         io.Reader
}

// Do sends a request. The caller closes the body of the answer. Any status but 2xx is a *Problem.
func (c *Client) Do(ctx context.Context, request Request) (*http.Response, error) {
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, c.server+request.Path, request.Body)
	if err != nil {
		return nil, err
	}
	if outgoing.URL.RawQuery = strings.Trim(outgoing.URL.RawQuery+"&"+request.Query.Encode(), "&"); request.Header != nil {
		outgoing.Header = request.Header.Clone()
	}
	if outgoing.Header.Set("User-Agent", "hark"); c.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(outgoing)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from %s: %w", c.server, failure.Err)
	} else if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	return nil, problemOf(response)
}

// JSON is Do with in as the request's body and out for the answer's. Either may be nil.
func (c *Client) JSON(ctx context.Context, request Request, in, out any) error {
	if in != nil {
		body, err := json.Marshal(in)
		if err != nil {
			return err
		}
		if request.Body, request.Header = bytes.NewReader(body), request.Header.Clone(); request.Header == nil {
			request.Header = make(http.Header)
		}
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.Do(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	// Only a body that is read to its end frees the connection for the next call.
	body, err := io.ReadAll(response.Body)
	if err == nil && out != nil {
		err = json.Unmarshal(body, out)
	}
	if err != nil {
		return fmt.Errorf("reading the answer of %s: %w", c.server, err)
	}
	return nil
}
