package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/hark/hark/internal/broker"
)

// A Quota bounds what an owner may have, or measures it.
type Quota struct {
	Subscriptions uint64 `json:"subscriptions,omitzero"`
	Cost          uint64 `json:"cost,omitzero"`
	Channels      uint64 `json:"channels,omitzero"`
}

// A Grant is what a token allows.
type Grant struct {
	Role   string   `json:"role" enum:"admin,publisher,subscriber"`
	Owner  string   `json:"owner,omitzero"`
	Topics []string `json:"topics,omitempty" doc:"Patterns. None means every topic."`
	Quota  Quota    `json:"quota,omitzero" doc:"It binds only a subscriber. What is left out has no bound."`
}

func grantOf(g broker.Grant) Grant { return Grant{string(g.Role), g.Owner, g.Topics, Quota(g.Quota)} }

// A TokenRequest asks for a token.
type TokenRequest struct {
	Name   string       `json:"name,omitzero" doc:"A note for people."`
	Role   string       `json:"role" enum:"admin,publisher,subscriber"`
	Owner  string       `json:"owner,omitzero" doc:"The default is the owner that the request acts for."`
	Topics []string     `json:"topics,omitzero" minItems:"1" doc:"Patterns. Leave it out for every topic."`
	Quota  QuotaRequest `json:"quota,omitzero" doc:"It binds only a subscriber. What is left out has no bound."`
}

// A QuotaRequest tells a bound that is left out from one of 0, which is refused.
type QuotaRequest struct {
	Subscriptions *uint64 `json:"subscriptions,omitzero" minimum:"1"`
	Cost          *uint64 `json:"cost,omitzero" minimum:"1"`
	Channels      *uint64 `json:"channels,omitzero" minimum:"1"`
}

func (q QuotaRequest) quota() (broker.Quota, error) {
	var refused error
	bound := func(name string, given *uint64) uint64 {
		if given == nil {
			return 0
		}
		if *given == 0 {
			refused = invalid("a quota on %s is at least 1; leave it out for no limit", name)
		}
		return *given
	}
	quota := broker.Quota{Subscriptions: bound("subscriptions", q.Subscriptions), Cost: bound("cost", q.Cost), Channels: bound("channels", q.Channels)}
	return quota, refused
}

// A Token is what is kept of a secret.
type Token struct {
	ID   string `json:"id"`
	Name string `json:"name,omitzero"`
	Grant
	Created time.Time `json:"created"`
	Secret  string    `json:"secret,omitzero" doc:"What to send as the bearer token. It is shown once, when the token is made."`
}

func tokenOf(t broker.Token) Token {
	return Token{ID: t.ID, Name: t.Name, Grant: grantOf(t.Grant), Created: t.Created.UTC()}
}

func createToken(c *call) error {
	request, err := readJSON[TokenRequest](c)
	if err != nil {
		return err
	}
	quota, err := request.Quota.quota()
	if err != nil {
		return err
	}
	grant := broker.Grant{
		Owner: cmp.Or(request.Owner, c.session.Grant().Owner), Role: broker.Role(request.Role), Topics: request.Topics, Quota: quota,
	}
	token, secret, err := c.session.CreateToken(c.context(), broker.TokenSpec{Name: request.Name, Grant: grant})
	if err != nil {
		return err
	}
	shown := tokenOf(token)
	shown.Secret = secret
	return c.answerWith(http.StatusCreated, typeJSON, shown)
}

// An Owner has subscriptions or declared channels.
type Owner struct {
	Name  string `json:"name"`
	Usage Quota  `json:"usage"`
}

func ownerOf(o broker.Owner) Owner { return Owner{o.Name, Quota(o.Usage)} }

// An Identity tells a client what it may do.
type Identity struct {
	Grant
	Usage   Quota  `json:"usage"`
	Tokens  bool   `json:"tokens" doc:"The server has tokens, and so asks for one."`
	Version string `json:"version" doc:"The server's."`
}

func whoAmI(c *call) error {
	return c.answer(Identity{grantOf(c.session.Grant()), Quota(c.session.Usage()), c.broker.HasTokens(), c.Version})
}
