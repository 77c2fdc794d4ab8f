package broker

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/hark/hark/internal/broker/catalog"
)

// Secret returns a key of 32 bytes for one purpose. It is the same on every node, and after a restart or a restore.
func (b *Broker) Secret(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(b.catalog().Secret()))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

func (b *Broker) ensureSecret(ctx context.Context) error {
	if b.catalog().Secret() != "" {
		return nil
	}
	return b.ledger.Change(ctx, func(d *catalog.Draft) error {
		d.EnsureSecret()
		return nil
	})
}
