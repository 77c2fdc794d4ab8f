package server

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

// A tripwire is a log that calls a function with each line.
type tripwire func(line []byte)

func (w tripwire) Write(line []byte) (int, error) {
	w(line)
	return len(line), nil
}

func TestStartOutlivesTheSnapshotThatItWasReading(t *testing.T) {
	t.Parallel()
	flags := map[string]string{"nats": natstest.Start(t).ClientURL()}
	first := testkit.Must(broker.Open(t.Context(), configure(t, t.TempDir(), flags).Broker))(t)
	defer func() { testkit.Check(t, first.Close()) }()
	publishAndSnapshot := func() {
		testkit.Must(first.Trusted(broker.DefaultOwner).Publish(t.Context(), []broker.Event{{Topic: "a", Data: []byte("{}")}}, broker.PublishOptions{}))(t)
		testkit.Check(t, first.Sync(t.Context()))
		testkit.Check(t, first.Snapshot(t.Context()))
	}
	publishAndSnapshot()
	// To a node that has read the list of chunks, this is how a snapshot is replaced.
	connection := testkit.Must(nats.Connect(flags["nats"]))(t)
	defer connection.Close()
	snapshots := testkit.Must(testkit.Must(jetstream.New(connection))(t).Stream(t.Context(), "HARK_SNAPSHOTS"))(t)
	testkit.Check(t, snapshots.Purge(t.Context(), jetstream.WithPurgeSubject("hark.snapshot.chunk.>")))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	config, replace := configure(t, t.TempDir(), flags), sync.OnceFunc(publishAndSnapshot)
	overtaken := false
	config.LogTo(tripwire(func(line []byte) {
		switch {
		case bytes.Contains(line, []byte(`"doing":"starting"`)):
			overtaken = true
			replace()
		case bytes.Contains(line, []byte(`"msg":"ready"`)):
			stop()
		}
	}))
	if testkit.Check(t, Run(ctx, config)); !overtaken {
		t.Error("the first try did not fail")
	}
}

func TestStartWaitsForNATS(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	config := configure(t, t.TempDir(), map[string]string{"nats": natstest.Start(t).ClientURL()})
	// The first call is the journal's, and a probe follows each failure. On the next try it gets through, and the gateway's does not.
	var calls atomic.Int32
	config.Broker.Storage.Connect = []nats.Option{nats.SetCustomDialer(natstest.Dialer(func(network, address string) (net.Conn, error) {
		if call := calls.Add(1); call == 1 || call == 4 {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
		}
		return net.Dial(network, address)
	}))}
	var warned, ready atomic.Bool
	config.LogTo(tripwire(func(line []byte) {
		switch {
		case bytes.Contains(line, []byte("connecting to NATS")):
			warned.Store(true)
		case bytes.Contains(line, []byte(`"msg":"ready"`)):
			ready.Store(true)
			stop()
		}
	}))
	if testkit.Check(t, Run(ctx, config)); !warned.Load() || !ready.Load() || calls.Load() < 7 {
		t.Errorf("warned: %t, ready: %t, after %d calls", warned.Load(), ready.Load(), calls.Load())
	}
}
