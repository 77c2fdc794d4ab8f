package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/nats-io/nats.go"
)

// ConfigVariable names the configuration file unless a flag does.
const ConfigVariable = "HARK_CONFIG"

// Load takes each setting from the first that has it: the flags, by their names; the
// environment; the file, if any; the default. An empty value counts as none.
func Load(file string, flags map[string]string, getenv func(string) string) (*Config, error) {
	c := new(Config)
	settings := c.settings()
	for _, s := range settings {
		if s.Default != "" {
			if err := s.set(s.Default); err != nil {
				return nil, err
			}
		}
	}
	if file = cmp.Or(file, getenv(ConfigVariable)); file != "" {
		if err := c.readFile(file); err != nil {
			return nil, err
		}
	}
	for _, s := range settings {
		source, value := "--"+s.Name, flags[s.Name]
		if value == "" {
			source, value = s.Variable(), getenv(s.Variable())
		}
		if value != "" {
			if err := s.set(value); err != nil {
				return nil, fmt.Errorf("%s: %w", source, err)
			}
		}
	}
	c.Broker.Storage.Connect = c.natsOptions()
	return c, c.check()
}

func (c *Config) check() error {
	external := c.Broker.Storage.URL != ""
	switch {
	case external && c.NATSListen != "":
		return errors.New("nats-listen is for the embedded NATS server, and nats replaces that; give only one")
	case !external && c.Broker.Storage.Connect != nil:
		return errors.New("nats-credentials, nats-ca, nats-cert and nats-key are for the server that nats names")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("tls-cert and tls-key go together")
	case (c.NATSCert == "") != (c.NATSKey == ""):
		return errors.New("nats-cert and nats-key go together")
	case c.AdminToken != "" && c.AdminTokenFile != "":
		return errors.New("give admin-token or admin-token-file, not both")
	}
	return c.sites.check()
}

func (c *Config) natsOptions() (options []nats.Option) {
	if c.NATSCredentials != "" {
		options = append(options, nats.UserCredentials(c.NATSCredentials))
	}
	if c.NATSCA != "" {
		options = append(options, nats.RootCAs(c.NATSCA))
	}
	if c.NATSCert != "" {
		options = append(options, nats.ClientCert(c.NATSCert, c.NATSKey))
	}
	return options
}

// LogTo gives the configuration its logger.
func (c *Config) LogTo(w io.Writer) {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		c.Broker.Logger = slog.New(slog.NewJSONHandler(w, options))
	} else {
		c.Broker.Logger = slog.New(slog.NewTextHandler(w, options))
	}
}
