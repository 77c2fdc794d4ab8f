package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/hark/hark/internal/atomicfile"
	"github.com/hark/hark/internal/broker"
)

const (
	// configuredName marks the token that comes from the settings.
	configuredName = "the server's admin-token setting"
	minSecretBytes = 20
	// tokensHint is a file that says that the folder had tokens at the last start. It only lets a public
	// listener answer probes during the replay. Nothing else is served before the log itself has shown tokens.
	tokensHint = "has-tokens"
)

// pinLocalhost keeps the resolver from having a say in what is loopback.
func pinLocalhost(address string) string {
	if host, port, _ := net.SplitHostPort(address); strings.EqualFold(host, "localhost") {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

// isPublic reports whether other machines might reach an address. Any name but localhost counts.
func isPublic(address string) bool {
	host, _, _ := net.SplitHostPort(pinLocalhost(address))
	ip, err := netip.ParseAddr(host)
	return address != "" && (err != nil || !ip.IsLoopback())
}

// checkExposure is needed only at the start, as a broker never loses its last admin's token.
func (c *Config) checkExposure(hasTokens bool) error {
	for _, address := range []string{c.Listen, c.NATSListen} {
		if isPublic(address) && !hasTokens {
			return fmt.Errorf("%s is open to other machines, and this server has no tokens; "+
				"give --admin-token-file FILE, which makes one, or set HARK_ADMIN_TOKEN, or listen on 127.0.0.1", address)
		}
	}
	return nil
}

func (c *Config) hintPath() string { return filepath.Join(c.Broker.Storage.Dir, tokensHint) }

// expectsTokens guesses, before the log is read.
func (c *Config) expectsTokens() bool {
	_, err := os.Stat(c.hintPath())
	return err == nil || c.AdminToken != "" || c.AdminTokenFile != ""
}

// admit brings in the configured token, and refuses to go on with a public listener and no tokens.
func (c *Config) admit(ctx context.Context, b *broker.Broker) error {
	secret, err := c.adminSecret()
	if err == nil && secret != "" {
		err = installToken(ctx, b.Trusted(broker.DefaultOwner), secret)
	}
	if err != nil {
		return fmt.Errorf("the admin's token: %w", err)
	}
	if b.HasTokens() {
		_ = os.WriteFile(c.hintPath(), nil, 0o600) // A full disk must not keep the server down.
	}
	return c.checkExposure(b.HasTokens())
}

func (c *Config) adminSecret() (string, error) {
	if c.AdminToken == "" && c.AdminTokenFile == "" {
		return "", nil
	}
	secret := c.AdminToken
	if c.AdminTokenFile != "" {
		data, err := os.ReadFile(c.AdminTokenFile)
		if errors.Is(err, fs.ErrNotExist) {
			return c.makeSecret()
		} else if err != nil {
			return "", err
		}
		secret = string(data)
	}
	secret = strings.TrimSpace(secret)
	if len(secret) < minSecretBytes || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("a secret is at least %d random ASCII characters without spaces, as from openssl rand -hex 24", minSecretBytes)
	}
	return secret, nil
}

func (c *Config) makeSecret() (string, error) {
	secret := "hark_" + rand.Text()
	err := atomicfile.Write(c.AdminTokenFile, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, secret)
		return err
	})
	if err == nil {
		c.Broker.Logger.Info("made an admin's token", "file", c.AdminTokenFile)
	}
	return secret, err
}

// installToken makes a secret an admin's, and revokes the one that was configured before.
func installToken(ctx context.Context, admin *broker.Session, secret string) error {
	current, _, err := admin.CreateToken(ctx, broker.TokenSpec{Name: configuredName, Grant: broker.Grant{Role: broker.Admin}, Secret: secret})
	for paging := (broker.Paging{Limit: broker.MaxLimit}); err == nil; {
		var page broker.Page[broker.Token]
		page, err = admin.Tokens(paging)
		for _, token := range page.Items {
			if token.Name == configuredName && token.ID != current.ID {
				err = errors.Join(err, admin.RevokeToken(ctx, token.ID))
			}
		}
		if paging.After = page.Next; page.Next == "" {
			break
		}
	}
	return err
}
