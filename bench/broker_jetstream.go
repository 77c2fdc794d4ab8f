package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/testkit/workload"
)

// plainJetStream returns how many events a second JetStream stores on the same
// disk, each as one synced message, with 64 under way. It matches and delivers nothing.
func plainJetStream(parent string, events []workload.Event, length time.Duration) (rate float64, err error) {
	folder, err := os.MkdirTemp(parent, "jetstream")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	plain, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: folder, SyncAlways: true})
	if err != nil {
		return 0, err
	}
	plain.Start()
	defer plain.WaitForShutdown()
	defer plain.Shutdown()
	if !plain.ReadyForConnections(brokerPatience) {
		return 0, errors.New("JetStream does not start")
	}
	connection, err := nats.Connect("", nats.InProcessServer(plain))
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	client, err := jetstream.New(connection)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), brokerPatience)
	defer cancel()
	if _, err := client.CreateStream(ctx, jetstream.StreamConfig{Name: "events", Storage: jetstream.FileStorage}); err != nil {
		return 0, err
	}
	var stored atomic.Int64
	began := time.Now()
	err = together(64, func() (err error) {
		for more := true; more; more = err == nil && time.Since(began) < length {
			_, err = client.Publish(ctx, "events", events[int(stored.Add(1))%len(events)].Data)
		}
		return err
	})
	return float64(stored.Load()) / time.Since(began).Seconds(), err
}
