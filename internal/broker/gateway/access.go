package gateway

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
)

const (
	// usualPrefix starts the subjects on the embedded server, and by default on the user's.
	usualPrefix = "hark"
	inboxes     = nats.InboxPrefix + ">"

	maxSubscriptionsPerClient = 10_000
)

// word makes one word of a subject from an id. No id holds a slash, so none collide.
func word(id string) string { return strings.ReplaceAll(id, ".", "/") }

// permissionsOf lets everyone send to hark.pub, so that the session's refusal
// comes as an answer. Only an admin may serve a function, which sees events of every topic and owner.
func (g *Gateway) permissionsOf(grant broker.Grant) *server.Permissions {
	publish := &server.SubjectPermission{Allow: []string{g.publishPrefix + ">"}}
	subscribe := &server.SubjectPermission{Allow: []string{inboxes}}
	switch grant.Role {
	case broker.Admin:
		publish.Allow = append(publish.Allow, inboxes)
		subscribe = &server.SubjectPermission{Deny: []string{g.publishPrefix + ">", "$JS.>", "$SYS.>"}}
	case broker.Subscriber:
		own := g.outPrefix + word(grant.Owner)
		subscribe.Allow = append(subscribe.Allow, own+".>")
	}
	return &server.Permissions{Publish: publish, Subscribe: subscribe}
}

// A digest stands for a secret. The zero one is for clients that need none.
type digest [sha256.Size]byte

// A doorkeeper puts each client of the embedded server into its token's account.
type doorkeeper struct{ *Gateway }

func (d doorkeeper) Check(client server.ClientAuthentication) bool {
	given := client.GetOpts()
	if subtle.ConstantTimeCompare([]byte(given.Password), []byte(d.password)) == 1 {
		account, err := d.broker.NATS().LookupAccount(given.Username)
		if err == nil {
			client.RegisterUser(&server.User{Account: account})
		}
		return err == nil
	}
	d.door.Lock()
	defer d.door.Unlock()
	t, err := d.tenantOf(cmp.Or(given.Token, given.Password))
	switch {
	case err == nil:
		client.RegisterUser(&server.User{Account: t.account, Permissions: d.permissionsOf(t.session.Grant())})
	case errors.Is(err, broker.ErrUnauthorized):
	default:
		// Hanging up first keeps the client from taking this for a bad token, and giving up.
		_ = d.broker.NATS().DisconnectClientByID(client.GetID())
		if !d.stopping {
			d.logger.Error("cannot take a client", "error", err)
		}
	}
	return err == nil
}

// tenantOf needs the door held.
func (g *Gateway) tenantOf(secret string) (*tenant, error) {
	if g.stopping {
		return nil, errStopping
	}
	session, err := g.broker.Authenticate(secret)
	if err != nil {
		return nil, err
	}
	var key digest
	if g.broker.HasTokens() {
		key = sha256.Sum256([]byte(secret))
	}
	if t := g.byDigest[key]; t != nil {
		if t.serves() {
			return t, nil
		}
		g.remove(key)
	}
	account, err := g.accounts.take(g.broker.NATS(), time.Now())
	if err != nil {
		return nil, err
	}
	t, err := g.connect(g.life, session, account, "", nats.InProcessServer(g.broker.NATS()), nats.UserInfo(account.Name, g.password), nats.MaxReconnects(-1))
	if err != nil {
		g.accounts.giveBack(account, time.Now())
		return nil, err
	}
	g.add(key, t)
	return t, nil
}

func (t *tenant) serves() bool { return t.session.Valid() == nil && !t.connection.IsClosed() }

// followTokens disconnects the clients of each token that is revoked or changed.
func (g *Gateway) followTokens() {
	for {
		changed := g.broker.TokensChanged()
		g.door.Lock()
		for key, t := range g.byDigest {
			if !t.serves() {
				g.remove(key)
			}
		}
		g.door.Unlock()
		select {
		case <-changed:
		case <-g.life.Done():
			return
		}
	}
}
