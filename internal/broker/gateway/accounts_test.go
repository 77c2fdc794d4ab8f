package gateway

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

func TestAnAccountIsUsedAgainOnceItHasRestedEmpty(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	g := r.gateway
	r.token("", broker.Admin)
	// join lets a client with a new token in, once the accounts that rest have done so for some time more.
	join := func(rested time.Duration) (c *client, account *server.Account, revoke func()) {
		g.door.Lock()
		for i := range g.accounts.resting {
			g.accounts.resting[i].since = g.accounts.resting[i].since.Add(-rested)
		}
		g.door.Unlock()
		id, secret := r.token("shop", broker.Publisher)
		c = r.client(secret)
		g.door.Lock()
		defer g.door.Unlock()
		account = testkit.Must(g.tenantOf(secret))(t).account
		return c, account, func() {
			testkit.Check(t, r.RevokeToken(t.Context(), id))
			await(t, c.closed)
			for deadline := time.Now().Add(patience); account.NumLocalConnections() > 0 && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
		}
	}
	_, first, revoke := join(0)
	revoke()
	_, second, _ := join(0)
	if second == first {
		t.Fatal("an account was used again at once")
	}
	c, third, _ := join(accountRest)
	if got := c.ask("a", "{}", nil); third != first || got.LastSeq != 1 {
		t.Fatalf("a client got %+v in %s, while %s was free", got, third.Name, first.Name)
	}

	g.door.Lock()
	g.accounts.giveBack(second, time.Now())
	g.door.Unlock()
	if _, fourth, _ := join(accountRest); fourth == second {
		t.Error("an account was handed out with a client in it")
	}
}
