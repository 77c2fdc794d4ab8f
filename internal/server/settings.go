package server

import (
	"log/slog"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker"
)

// A Config sets up a server. Settings describes its fields, and Load fills it.
type Config struct {
	Broker broker.Config
	// Version is the program's.
	Version string

	Listen, NATSListen         string
	TLSCert, TLSKey            string
	AdminToken, AdminTokenFile string
	Hosts                      []string
	Metrics                    string

	NATSCredentials, NATSCA, NATSCert, NATSKey string

	MaxConnections int
	StopTimeout    time.Duration

	LogLevel  slog.Level
	LogFormat string

	webhooks   webhookPart
	mail       mailPart
	mqtt       mqttPart
	deliveries deliveryPart
	sites      sitePart
}

// A Setting is at once a flag, an environment variable and a key of the configuration file.
type Setting struct {
	// Name is the flag's and the key's.
	Name string
	// Default is "" for none, or where Help tells of it.
	Default string
	// Help names the value between backquotes.
	Help string
	// Secret says that it has no flag, since other users can read a command line.
	Secret bool
	// List says that its flag may be repeated.
	List bool
	// Storage says that it is needed to reach a stopped server's data.
	Storage bool

	// path says that in a file it is relative to that file's folder.
	path bool
	set  func(text string) error
}

// Variable returns the name of the setting's environment variable.
func (s Setting) Variable() string {
	return "HARK_" + strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
}

// Settings lists them all.
func Settings() []Setting { return new(Config).settings() }

func (c *Config) settings() []Setting {
	b := &c.Broker
	all := []Setting{
		{Name: "listen", Default: "127.0.0.1:7070", Help: "serve HTTP on `ADDR`; port 0 picks a free one", set: address(&c.Listen)},
		{Name: "data", Default: "hark-data", Help: "keep everything in `DIR`", Storage: true, path: true, set: text(&b.Storage.Dir)},
		{Name: "tls-cert", Help: "serve HTTP and NATS over TLS, with the certificates in `FILE`", path: true, set: text(&c.TLSCert)},
		{Name: "tls-key", Help: "the `FILE` with the key of tls-cert", path: true, set: text(&c.TLSKey)},
		{Name: "admin-token", Help: "make `SECRET` an admin's token", Secret: true, set: text(&c.AdminToken)},
		{Name: "admin-token-file", Help: "the same from `FILE`, which gets a new secret if it is missing", path: true, set: text(&c.AdminTokenFile)},
		{Name: "allow-host", Help: "without tokens, also answer as `NAMES`, joined by commas", List: true, set: list(&c.Hosts)},
		{Name: "metrics", Default: "admin", Help: "`WHO` may read /metrics once there are tokens: admin or public", set: choice(&c.Metrics, "admin", "public")},

		{Name: "nats-listen", Help: "take NATS clients on `ADDR`", set: address(&c.NATSListen)},
		{Name: "nats", Help: "use the NATS server at `URL` instead of the embedded one", Storage: true, set: text(&b.Storage.URL)},
		{Name: "nats-prefix", Default: "hark", Help: "start the names of streams and subjects there with `WORD`", Storage: true, set: word(&b.Storage.Prefix)},
		{Name: "nats-replicas", Help: "keep `N` copies of each stream (default 3, where the cluster has so many servers)", Storage: true, set: count(&b.Storage.Replicas)},
		{Name: "nats-monitor", Help: "read those servers' sync setting from their monitoring `URLS`, joined by commas", List: true, set: list(&b.Storage.Monitors)},
		{Name: "node-name", Help: "call this node `NAME` (default: the host's name and four letters)", set: text(&b.Node.Name)},
		{Name: "lease", Default: "4s", Help: "move the partitions of a node that is silent for `TIME`", set: duration(&b.Lease)},
		{Name: "nats-credentials", Help: "log in there with the credentials in `FILE`", Storage: true, path: true, set: text(&c.NATSCredentials)},
		{Name: "nats-ca", Help: "trust that server by the certificates in `FILE`", Storage: true, path: true, set: text(&c.NATSCA)},
		{Name: "nats-cert", Help: "show that server the certificate in `FILE`", Storage: true, path: true, set: text(&c.NATSCert)},
		{Name: "nats-key", Help: "the `FILE` with the key of nats-cert", Storage: true, path: true, set: text(&c.NATSKey)},

		{Name: "retention-age", Default: "7d", Help: "keep events and notifications for `TIME`", set: duration(&b.RetentionAge)},
		{Name: "retention-size", Default: "10GiB", Help: "keep at most `SIZE` of them, half for each", set: size(&b.RetentionBytes)},
		{Name: "disk-reserve", Help: "refuse events with less than `SIZE` free (default 256MiB, or a tenth of a small disk)", set: size(&b.Storage.ReserveBytes)},
		{Name: "partitions", Help: "match in `N` partitions; only a restore changes that (default 2, or 6 with nats)", set: count(&b.Partitions)},
		{Name: "call-partitions", Help: "and in `N` more for channels that call functions (default 2)", set: count(&b.CallPartitions)},
		{Name: "snapshot-size", Default: "64MiB", Help: "take a snapshot after `SIZE` of log, or twice the last snapshot's", set: size(&b.SnapshotBytes)},
		{Name: "snapshot-interval", Default: "5m", Help: "or after `TIME`", set: duration(&b.SnapshotInterval)},
		{Name: "upkeep-interval", Default: "5s", Help: "look at snapshots, trimming and expiry every `TIME`", set: duration(&b.UpkeepInterval)},

		{Name: "max-lag", Default: "16MiB", Help: "slow publishers down while `SIZE` of log is unmatched", set: size(&b.MaxLagBytes)},
		{Name: "max-publish-wait", Default: "2s", Help: "refuse a publisher that has been held for `TIME`", set: duration(&b.Patience)},
		{Name: "max-connections", Default: "50000", Help: "keep at most `N` HTTP connections open; more wait", set: count(&c.MaxConnections)},
		{Name: "max-watches", Default: "1000", Help: "allow `N` open watches", set: count(&b.MaxWatches)},
		{Name: "max-idempotency-keys", Default: "4000000", Help: "allow `N` idempotency keys in 24 hours", set: count(&b.MaxIdempotencyKeys)},
		{Name: "max-window-events", Default: "1000000", Help: "keep at most `N` events for ranking", set: count(&b.Engine.Limits.Events)},
		{Name: "max-window-size", Default: "1GiB", Help: "and at most `SIZE` of them", set: size(&b.Engine.Limits.Bytes)},
		{Name: "max-repeat-keys", Default: "1000000", Help: "keep at most `N` keys for each ONCE PER", set: count(&b.Engine.Limits.Keys)},

		{Name: "stop-timeout", Default: "10s", Help: "at a stop, give requests under way `TIME` to finish, and then the last snapshot as much", set: duration(&c.StopTimeout)},
		{Name: "log-level", Default: "info", Help: "log from `LEVEL` up: debug, info, warn or error", set: level(&c.LogLevel)},
		{Name: "log-format", Default: "text", Help: "log in `FORMAT`: text or json", set: choice(&c.LogFormat, "text", "json")},
	}
	for _, p := range c.parts() {
		all = append(all, p.settings()...)
	}
	return all
}
