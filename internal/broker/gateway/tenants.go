package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/journal"
)

// exchangeTimeout bounds connecting, and a round trip to the server.
const exchangeTimeout = 10 * time.Second

// A tenant is the gateway's connection to the clients that share a session.
type tenant struct {
	session    *broker.Session
	connection *nats.Conn
	intake     *intake
	// account is nil on the user's server.
	account *server.Account
}

func (g *Gateway) connect(ctx context.Context, session *broker.Session, account *server.Account, url string, options ...nats.Option) (_ *tenant, err error) {
	t := &tenant{session: session, account: account}
	logger := g.logger.With("owner", session.Grant().Owner)
	t.connection, err = journal.Dial(ctx, url, append(options, nats.Name("hark gateway"), nats.NoEcho(), nats.Timeout(exchangeTimeout),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("the gateway's connection", "error", err)
		}))...)
	if err != nil {
		return nil, err
	}
	if t.intake, err = g.newIntake(t, logger); err != nil {
		t.connection.Close()
		return nil, err
	}
	return t, nil
}

// listens reports whether a message on a subject would reach anyone. The user's server does not tell.
func (t *tenant) listens(subject string) bool {
	return t.connection.IsConnected() && (t.account == nil || t.account.SubscriptionInterest(subject)) && t.session.Valid() == nil
}

// readsFor returns the tenant's key among the readers.
func (t *tenant) readsFor() string {
	if grant := t.session.Grant(); grant.Role != broker.Admin {
		return grant.Owner
	}
	return everyOwner
}

// add needs the door held.
func (g *Gateway) add(key digest, t *tenant) {
	if g.byDigest[key] = t; t.session.Grant().Role != broker.Publisher {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.readers[t.readsFor()] = append(g.readers[t.readsFor()], t)
	}
}

// remove disconnects a tenant and its clients. It needs the door held.
func (g *Gateway) remove(key digest) {
	t := g.byDigest[key]
	delete(g.byDigest, key)
	g.mutex.Lock()
	owner := t.readsFor()
	if g.readers[owner] = slices.DeleteFunc(g.readers[owner], func(other *tenant) bool { return other == t }); len(g.readers[owner]) == 0 {
		delete(g.readers, owner)
	}
	g.mutex.Unlock()
	t.connection.Close()
	t.intake.abandon()
	if t.account == nil || g.broker.Err() != nil {
		return
	}
	g.accounts.giveBack(t.account, time.Now())
	clients, err := g.broker.NATS().Connz(&server.ConnzOptions{Account: t.account.Name, Limit: server.DEFAULT_MAX_CONNECTIONS})
	if err != nil {
		g.logger.Error("cannot find a revoked token's connections", "error", err)
		return
	}
	for _, client := range clients.Conns {
		_ = g.broker.NATS().DisconnectClientByID(client.Cid) // It fails only for one that has left.
	}
}

// listeners returns the tenants that listen on a subject, of the admins and of the owners given.
func (g *Gateway) listeners(subject string, owners ...string) (found []*tenant) {
	g.mutex.RLock()
	defer g.mutex.RUnlock()
	for _, owner := range append(owners, everyOwner) {
		for _, t := range g.readers[owner] {
			if t.listens(subject) {
				found = append(found, t)
			}
		}
	}
	return found
}

var errStopping = errors.New("the gateway is stopping")
