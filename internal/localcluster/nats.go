package localcluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// NATSCommand is the hidden command of hark that calls RunNATS. It takes -c FILE, as nats-server does.
const NATSCommand = "nats-server"

// Addresses are where one NATS server listens, each as host:port.
type Addresses struct{ Client, Route, Monitor string }

// WriteNATSConfig sets up one of a cluster's servers in a folder, and returns the file for its flag -c.
func WriteNATSConfig(folder string, number int, all []Addresses) (string, error) {
	var routes []string
	for _, other := range all {
		routes = append(routes, fmt.Sprintf("%q", "nats://"+other.Route))
	}
	own, path := all[number], filepath.Join(folder, "nats.conf")
	config := fmt.Sprintf(`server_name: nats-%d
listen: %q
http: %q
jetstream {
  store_dir: %q
  sync_interval: always
}
cluster {
  name: hark
  listen: %q
  routes: [%s]
  ping_interval: 2s
}
`, number+1, own.Client, own.Monitor, filepath.ToSlash(folder), own.Route, strings.Join(routes, ", "))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(config), 0o600)
}

// RunNATS is nats-server, from the same module that hark embeds, for a machine that has no such program.
func RunNATS(ctx context.Context, configFile string) error {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		return err
	}
	options.NoSigs = true
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	<-ctx.Done()
	s.Shutdown()
	s.WaitForShutdown()
	return nil
}
