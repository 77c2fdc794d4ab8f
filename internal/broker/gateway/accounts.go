package gateway

import (
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// accountRest is far longer than the server can go on with what it had read from a client before it cut that off.
const accountRest = time.Minute

// accounts hands out those of the embedded server. That cannot remove one, so they are used again.
type accounts struct {
	made int
	// resting are without a tenant, oldest first.
	resting []restingAccount
}

type restingAccount struct {
	*server.Account
	since time.Time
}

// take returns an account that no client is in.
func (a *accounts) take(embedded *server.Server, now time.Time) (*server.Account, error) {
	for len(a.resting) > 0 && now.Sub(a.resting[0].since) >= accountRest {
		oldest := a.resting[0].Account
		if a.resting = a.resting[1:]; oldest.NumLocalConnections() == 0 {
			return oldest, nil
		}
		a.giveBack(oldest, now)
	}
	a.made++
	return embedded.RegisterAccount("CLIENTS_" + strconv.Itoa(a.made))
}

func (a *accounts) giveBack(account *server.Account, now time.Time) {
	a.resting = append(a.resting, restingAccount{account, now})
}
