package broker

import (
	"context"
	"crypto/rand"

	"github.com/hark/hark/internal/broker/catalog"
)

// A TokenSpec asks for a token. Its Owner defaults to DefaultOwner.
type TokenSpec struct {
	// Name is a note for people.
	Name string
	Grant
	// Secret is made up unless it is given, as by a configuration. It must be as
	// hard to guess as a key, and have 20 bytes. The same one again changes its token.
	Secret string
}

// CreateToken makes a token, and returns its secret, which is not kept. The first must be an admin's.
func (s *Session) CreateToken(ctx context.Context, spec TokenSpec) (token Token, secret string, err error) {
	if secret = spec.Secret; secret == "" {
		secret = "hark_" + rand.Text()
	}
	token, err = change(ctx, s, Admin, func(d *catalog.Draft) (Token, error) { return d.PutToken(spec.Name, secret, spec.Grant) })
	if err != nil {
		return token, "", err
	}
	return token, secret, nil
}

// Tokens lists the tokens of all owners, for an admin.
func (s *Session) Tokens(paging Paging) (Page[Token], error) {
	if err := s.may(Admin); err != nil {
		return Page[Token]{}, err
	}
	return pageOf(s.broker.catalog().Tokens(paging.After), paging.Limit, func(t Token) (string, int) { return t.ID, 0 })
}

// RevokeToken ends a token by its id. What it made stays with its owner. The last admin's cannot be revoked.
func (s *Session) RevokeToken(ctx context.Context, id string) error {
	return s.edit(ctx, Admin, func(d *catalog.Draft) error { return d.DeleteToken(id) })
}
