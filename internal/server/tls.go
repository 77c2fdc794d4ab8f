package server

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"
)

// certificateLife is how long a certificate is used before its files are read again, so that a renewal needs no restart.
const certificateLife = time.Minute

type certificate struct {
	config *Config

	mutex  sync.Mutex
	loaded tls.Certificate
	tried  time.Time
}

// tlsConfig returns nil without a certificate.
func (c *Config) tlsConfig() (*tls.Config, error) {
	if c.TLSCert == "" {
		return nil, nil
	}
	source := &certificate{config: c}
	if err := source.load(time.Now()); err != nil {
		return nil, fmt.Errorf("reading tls-cert and tls-key: %w", err)
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return source.at(time.Now()), nil },
	}, nil
}

func (c *certificate) load(now time.Time) error {
	loaded, err := tls.LoadX509KeyPair(c.config.TLSCert, c.config.TLSKey)
	if c.tried = now; err == nil {
		c.loaded = loaded
	}
	return err
}

func (c *certificate) at(now time.Time) *tls.Certificate {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if now.Sub(c.tried) >= certificateLife {
		if err := c.load(now); err != nil {
			c.config.Broker.Logger.Warn("keeping the earlier certificate", "error", err)
		}
	}
	return new(c.loaded)
}
