package broker

import (
	"context"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/refusal"
)

// A Session acts with what one token allows. It is cheap to make, needs no
// closing, and stops working when the token is revoked, in the midst of a wait too.
type Session struct {
	broker *Broker
	grant  Grant
	// token is the one that it began with. Without one, it lasts until there is any, unless trusted.
	token   *Token
	trusted bool
}

// HasTokens reports whether a secret is needed. Once it is, it always will be.
func (b *Broker) HasTokens() bool { return b.catalog().Counts.Tokens > 0 }

// Authenticate returns a secret's session. While there are no tokens, anyone is the admin of DefaultOwner.
func (b *Broker) Authenticate(secret string) (*Session, error) {
	if !b.HasTokens() {
		return &Session{broker: b, grant: Grant{Owner: DefaultOwner, Role: Admin}}, nil
	}
	token, found := b.catalog().TokenOf(secret)
	if !found {
		return nil, ErrUnauthorized
	}
	return &Session{broker: b, grant: token.Grant, token: &token}, nil
}

// Trusted returns an admin's session that needs no token, for the server's own work. The owner must be a valid id.
func (b *Broker) Trusted(owner string) *Session {
	return &Session{broker: b, grant: Grant{Owner: owner, Role: Admin}, trusted: true}
}

// For returns the session for an owner. Only an admin may name another than its own, and "" is its own.
func (s *Session) For(owner string) (*Session, error) {
	if owner == "" || owner == s.grant.Owner {
		return s, nil
	}
	if err := s.may(Admin); err != nil {
		return nil, err
	}
	other := *s
	other.grant.Owner = owner
	return &other, catalog.CheckOwner(owner)
}

// Grant returns what the session may do, and for whom.
func (s *Session) Grant() Grant { return s.grant }

// Valid returns ErrUnauthorized once the session's token is revoked or changed.
func (s *Session) Valid() error {
	state := s.broker.catalog()
	if s.token == nil {
		if s.trusted || state.Counts.Tokens == 0 {
			return nil
		}
		return ErrUnauthorized
	}
	if now, found := state.Token(s.token.ID); !found || now.Owner != s.token.Owner || now.Role != s.token.Role || !slices.Equal(now.Topics, s.token.Topics) {
		return refusal.New(ErrUnauthorized, "the token has been revoked")
	}
	return nil
}

// TokensChanged returns a channel that is closed when a token is next made or
// revoked. Whoever keeps sessions open takes it first, and then asks Valid.
func (b *Broker) TokensChanged() <-chan struct{} {
	return b.ledger.TokenStep.Beyond(b.ledger.TokenStep.Load())
}

// may returns an error unless the session has a role, or is an admin's.
func (s *Session) may(role catalog.Role) error {
	if err := s.broker.Err(); err != nil {
		return err
	}
	if err := s.Valid(); err != nil {
		return err
	}
	if s.grant.Role != role && s.grant.Role != Admin {
		return refusal.New(ErrForbidden, "this needs the role %s, and the token has the role %s", role, s.grant.Role)
	}
	return nil
}

func (s *Session) mayUseTopic(name string) error {
	if !s.grant.Covers(name) {
		return refusal.New(ErrForbidden, "the topic %s is not among the token's topics", name)
	}
	return nil
}

// change stores what plan drafts, and returns what its last run returned.
func change[T any](ctx context.Context, s *Session, role catalog.Role, plan func(*catalog.Draft) (T, error)) (zero T, err error) {
	if err := s.may(role); err != nil {
		return zero, err
	}
	var result T
	err = s.broker.ledger.Change(ctx, func(d *catalog.Draft) (err error) {
		result, err = plan(d)
		return err
	})
	if err != nil {
		return zero, err
	}
	return result, nil
}

// edit is change without a result.
func (s *Session) edit(ctx context.Context, role catalog.Role, plan func(*catalog.Draft) error) error {
	if err := s.may(role); err != nil {
		return err
	}
	return s.broker.ledger.Change(ctx, plan)
}

// find looks something up for a subscriber.
func find[T any](s *Session, what, name string, lookUp func(*catalog.State) (T, bool)) (zero T, err error) {
	if err := s.may(Subscriber); err != nil {
		return zero, err
	}
	item, found := lookUp(s.broker.catalog())
	if !found {
		return zero, catalog.Missing(what, name)
	}
	return item, nil
}

// Owners lists those that have subscriptions or declared channels, for an admin.
func (s *Session) Owners(paging Paging) (Page[Owner], error) {
	if err := s.may(Admin); err != nil {
		return Page[Owner]{}, err
	}
	return pageOf(s.broker.catalog().Owners(paging.After), paging.Limit, func(o Owner) (string, int) { return o.Name, 0 })
}

// Usage returns what counts against the owner's quotas. A subscription costs 1, and 1 more for
// each 256 bytes and each place of its TOP, 10 for ONCE PER, and 100 for each function.
func (s *Session) Usage() Quota { return s.broker.catalog().Usage(s.grant.Owner) }
