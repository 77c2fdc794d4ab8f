//go:build unix

package cli_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/testkit"
)

func TestTokenCommands(t *testing.T) {
	o := newOperator(t)
	o.serve()
	o.run(2, "give --role", "token", "create")
	o.run(2, "give --owner", "token", "create", "--role", "subscriber")
	o.run(1, "make an admin's token first", "token", "create", "--role", "publisher")
	admin := o.run(0, "made the token", "token", "create", "--role", "admin")
	o.run(1, "set HARK_TOKEN", "token", "list")

	o.token = admin
	for _, bound := range []string{"subscriptions", "channels", "cost"} {
		o.run(1, bound+" is at least 1", "token", "create", "--role", "subscriber", "--owner", "alice", "--max-"+bound, "0")
	}
	o.run(1, "empty", "token", "create", "--role", "publisher", "--topic", "")
	alice := o.run(0, "subscriber, for the owner alice", "token", "create", "--role", "subscriber", "--owner", "alice",
		"--topic", "a.>", "--topic", "b", "--max-subscriptions", "5", "--name", "red\x1b[31m")
	table := o.run(0, "^$", "token", "list")
	if !regexp.MustCompile(`subscriber +alice +a\.>,b +\S+ +red\\u001b\[31m`).MatchString(table) || strings.Contains(table, alice) {
		t.Errorf("the list is\n%s", table)
	}
	tokens := make(map[string]api.Token)
	for line := range strings.Lines(o.run(0, "^$", "token", "list", "--format", "json")) {
		var token api.Token
		testkit.Check(t, json.Unmarshal([]byte(line), &token))
		tokens[token.Role] = token
	}
	if got := tokens["subscriber"].Quota; got != (api.Quota{Subscriptions: 5}) {
		t.Errorf("the quota is %+v", got)
	}
	o.run(1, "needs the role admin", "token", "list", "--token", alice)
	o.run(0, "^$", "token", "revoke", tokens["subscriber"].ID)
	o.run(1, "revoked", "token", "list", "--token", alice)
	o.run(1, "last admin", "token", "revoke", tokens["admin"].ID)
	o.run(2, "a server is a URL", "token", "list", "--server", "ftp://localhost")
}
