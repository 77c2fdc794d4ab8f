// Package natstest runs a NATS server with JetStream in the test's process, on loopback.
package natstest

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hark/hark/internal/testkit"
)

// Start returns a server that ends with the test.
func Start(t testing.TB) *server.Server { return StartWith(t, new(server.Options)) }

// StartWith is Start with further options.
func StartWith(t testing.TB, options *server.Options) *server.Server {
	t.Helper()
	options.Host, options.Port, options.JetStream, options.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir()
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
