package catalog

import (
	"cmp"
	"slices"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// DefaultOwner owns what is made without a token.
const DefaultOwner = "default"

// The limits of a token.
const (
	maxTopics      = 100
	minSecretBytes = 20
)

// CheckOwner returns why a name cannot be an owner's, or nil.
func CheckOwner(name string) error {
	if err := lang.CheckID(name); err != nil {
		return refusal.New(refusal.ErrInvalid, "the owner: %w", err)
	}
	return nil
}

// PutToken makes a secret valid, in place of whatever it allowed before.
func (d *Draft) PutToken(name, secret string, grant Grant) (Token, error) {
	grant.Owner = cmp.Or(grant.Owner, DefaultOwner)
	if err := grant.check(); err != nil {
		return Token{}, err
	}
	if len(secret) < minSecretBytes || len(name) > maxNameBytes {
		return Token{}, refusal.New(refusal.ErrInvalid, "a token's secret has at least %d bytes, and its name at most %d", minSecretBytes, maxNameBytes)
	}
	token := Token{Name: name, Grant: grant, Created: d.now.UTC()}
	token.ID, token.hash = hashSecret(secret)
	before, existed := d.Token(token.ID)
	if existed {
		token.Created = before.Created
	}
	same := before.Name == name && before.Owner == grant.Owner && before.Role == grant.Role &&
		before.Quota == grant.Quota && slices.Equal(before.Topics, grant.Topics)
	d.put(Change{Kind: PutToken, Token: token}, existed, same)
	if (d.Counts.Tokens == 1 || before.Role == Admin) && !d.hasAdmin() {
		return Token{}, refusal.New(refusal.ErrConflict, "make an admin's token first: once there is a token, nothing works without one")
	}
	return token, nil
}

func (g *Grant) check() error {
	switch {
	case !slices.Contains([]Role{Admin, Publisher, Subscriber}, g.Role):
		return refusal.New(refusal.ErrInvalid, "a role is admin, publisher or subscriber, not %.40q", g.Role)
	case g.Role == Admin && g.Topics != nil:
		return refusal.New(refusal.ErrInvalid, "an admin's token cannot be limited to topics")
	}
	return cmp.Or(checkTopics(g.Topics), CheckOwner(g.Owner))
}

// checkTopics refuses an empty list, which reads as no topic but would be stored as every topic.
func checkTopics(patterns []string) error {
	if patterns != nil && len(patterns) == 0 || len(patterns) > maxTopics {
		return refusal.New(refusal.ErrInvalid, `"topics" has from 1 to %d patterns; leave it out for no limit`, maxTopics)
	}
	for _, pattern := range patterns {
		if err := topic.CheckPattern(pattern); err != nil {
			return refusal.Invalid(err)
		}
	}
	return nil
}

func (s *State) hasAdmin() bool {
	for token := range s.Tokens("") {
		if token.Role == Admin {
			return true
		}
	}
	return false
}

// DeleteToken revokes a token. The last admin's stays, as without it the broker would be locked, or open to all.
func (d *Draft) DeleteToken(id string) error {
	token, found := d.Token(id)
	if !found {
		return Missing("token", id)
	}
	if d.add(Change{Kind: DeleteToken, Token: token}); token.Role == Admin && !d.hasAdmin() {
		return refusal.New(refusal.ErrConflict, "this is the last admin's token; make another before revoking it")
	}
	return nil
}
