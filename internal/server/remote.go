package server

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
)

// A remote is a server of the operator's that hark logs in to.
type remote struct {
	// name starts those of its settings.
	name string
	// url is nil if there is none, and has a port.
	url                        *url.URL
	password, passwordFile, ca string
}

// settings takes the default port of each scheme.
func (r *remote) settings(name, help string, ports map[string]string) []Setting {
	r.name = name
	return []Setting{
		{Name: name, Help: help, set: func(value string) (err error) {
			// The value may hold a password, so no message quotes it.
			r.url, err = url.Parse(value)
			if err != nil || ports[r.url.Scheme] == "" || r.url.Hostname() == "" || len(r.url.Path) > 1 || strings.ContainsAny(value, "?#") {
				return fmt.Errorf("write SCHEME://[USER[:PASSWORD]@]HOST[:PORT], with one of %s, and with %%XX for any of / ? # %% in the user or password",
					strings.Join(slices.Sorted(maps.Keys(ports)), ", "))
			}
			r.url.Host = net.JoinHostPort(r.url.Hostname(), cmp.Or(r.url.Port(), ports[r.url.Scheme]))
			return nil
		}},
		{Name: name + "-password", Help: "log in there with `SECRET`", Secret: true, set: text(&r.password)},
		{Name: name + "-password-file", Help: "log in there with the password in `FILE`", path: true, set: text(&r.passwordFile)},
		{Name: name + "-ca", Help: "trust that server by the certificates in `FILE`", path: true, set: text(&r.ca)},
	}
}

// address is the one to dial.
func (r *remote) address() string { return pinLocalhost(r.url.Host) }

func (r *remote) login() (user, password string, err error) {
	inURL, _ := r.url.User.Password()
	given := slices.DeleteFunc([]string{inURL, r.password, r.passwordFile}, func(source string) bool { return source == "" })
	switch user = r.url.User.Username(); {
	case len(given) > 1:
		return "", "", fmt.Errorf("give the password once: in the URL of %[1]s, as %[1]s-password, or in %[1]s-password-file", r.name)
	case len(given) == 1 && user == "":
		return "", "", fmt.Errorf("%s: a password needs a user, as in %s://USER@%s", r.name, r.url.Scheme, r.url.Host)
	case r.passwordFile == "":
		return user, cmp.Or(inURL, r.password), nil
	}
	data, err := os.ReadFile(r.passwordFile)
	if err != nil {
		return "", "", fmt.Errorf("%s-password-file: %w", r.name, err)
	}
	return user, strings.TrimRight(string(data), "\r\n"), nil
}

func (r *remote) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{ServerName: r.url.Hostname(), MinVersion: tls.VersionTLS12}
	if r.ca == "" {
		return config, nil
	}
	data, err := os.ReadFile(r.ca)
	if err != nil {
		return nil, fmt.Errorf("%s-ca: %w", r.name, err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s-ca: %s holds no certificate in PEM", r.name, r.ca)
	}
	return config, nil
}

// An idleSender stands in while a remote has no URL. It sends nothing, but settles what clients
// put by the same rules, so that a channel needs no second put once the server has the setting.
type idleSender struct {
	deliver.Sender
	reason string
	warn   func()
}

func (s *server) keepIdle(kind broker.PushKind, sender deliver.Sender) {
	reason := deliver.Senders(nil).Warning(broker.Push{Kind: kind})
	s.senders[kind] = idleSender{sender, reason, sync.OnceFunc(func() { s.config.Broker.Logger.Warn(reason) })}
}

func (i idleSender) Warning(string) string { return i.reason }

func (i idleSender) Plan(*broker.Channel) deliver.Plan {
	i.warn()
	return deliver.Plan{Hold: i.reason}
}
