package catalog

import "crypto/rand"

// Secret returns the broker's own key, or "" before it has one.
func (s *State) Secret() string {
	secret, _ := s.entries.Get(secretKey)
	return secret
}

// EnsureSecret makes the key if there is none.
func (d *Draft) EnsureSecret() {
	if d.Secret() == "" {
		d.add(Change{Kind: SetSecret, Secret: rand.Text() + rand.Text()})
	}
}
