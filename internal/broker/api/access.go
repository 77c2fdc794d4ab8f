package api

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/hark/hark/internal/broker"
)

// An access says who may use a route. An admin may use all.
type access string

const (
	anyone      access = "anyone"
	anyToken    access = "any"
	admins             = access(broker.Admin)
	publishers         = access(broker.Publisher)
	subscribers        = access(broker.Subscriber)
)

// checkSite keeps web pages away from a server without tokens, which would take them for its admin.
// With tokens there is nothing to borrow: no cookie counts, and no other origin is let read.
func (c *call) checkSite() error {
	if c.broker.HasTokens() {
		return nil
	}
	request := c.request
	if !isOwnHost(request.Host, c.Hosts) {
		return refuse(http.StatusForbidden, "a server without tokens answers only as localhost, not as %.100q", request.Host)
	}
	if origin := request.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+request.Host) && !strings.EqualFold(origin, "https://"+request.Host) {
		return refuse(http.StatusForbidden, "a server without tokens takes no requests from the origin %.100q", origin)
	}
	// An image or a link sends no Origin, and could still open a watch that calls functions.
	if site := request.Header.Get("Sec-Fetch-Site"); (site == "cross-site" || site == "same-site") && c.route.access != anyone {
		return refuse(http.StatusForbidden, "a server without tokens takes no requests from other sites' pages")
	}
	return nil
}

func isOwnHost(host string, others []string) bool {
	name := hostName(host)
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback() ||
		name != "" && slices.ContainsFunc(others, func(other string) bool { return hostName(other) == name })
}

func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

func (c *call) bearer() string {
	scheme, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// admit authenticates, on a node that knows what the others have acknowledged. A token may just have been made on one of them.
func (c *call) admit() error {
	if c.route.unrefreshed && c.authenticate() == nil {
		return nil
	}
	if err := c.broker.Refresh(c.context()); err != nil {
		return err
	}
	return c.authenticate()
}

// authenticate checks the role too, ahead of the session, so that no body is read in vain.
func (c *call) authenticate() (err error) {
	secret := c.bearer()
	if secret == "" && c.query.Has("ticket") {
		if secret, err = c.redeemTicket(); err != nil {
			return err
		}
	}
	session, err := c.broker.Authenticate(secret)
	switch {
	case errors.Is(err, broker.ErrUnauthorized) && secret == "":
		return refuse(http.StatusUnauthorized, "this server needs a token, in the header Authorization: Bearer TOKEN")
	case errors.Is(err, broker.ErrUnauthorized):
		return refuse(http.StatusUnauthorized, "the token is not known, or has been revoked")
	case err != nil:
		return err
	}
	if has, needs := access(session.Grant().Role), c.route.access; has != admins && has != needs && needs != anyToken {
		return refuse(http.StatusForbidden, "this needs the role %s, and the token has the role %s", needs, has)
	}
	c.session, err = session.For(c.query.Get("owner"))
	return err
}
