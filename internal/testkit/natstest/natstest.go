// Package natstest runs a NATS server in the test's process, on loopback.
package natstest

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hark/hark/internal/testkit"
)

// Start returns a server with JetStream that ends with the test.
func Start(t testing.TB) *server.Server { return StartWith(t, new(server.Options)) }

// StartWith is Start with further options.
func StartWith(t testing.TB, options *server.Options) *server.Server {
	t.Helper()
	options.JetStream, options.StoreDir = true, t.TempDir()
	return StartPlain(t, options)
}

// StartPlain is StartWith, but does not turn JetStream on.
func StartPlain(t testing.TB, options *server.Options) *server.Server {
	t.Helper()
	options.Host, options.Port = "127.0.0.1", server.RANDOM_PORT
	options.NoSigs, options.NoLog = true, true
	s := testkit.Must(server.NewServer(options))(t)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(testkit.Patience) {
		t.Fatal("NATS does not start")
	}
	return s
}
