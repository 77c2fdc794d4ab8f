package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/testkit"
)

var noon = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)

// newEngine returns an engine with the function double.
func newEngine(t testing.TB, config engine.Config) *engine.Engine {
	t.Helper()
	e, err := engine.New(config)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, e.Close()) })
	testkit.Check(t, e.SetFunction("double", function.Definition{Arguments: 1, Transport: function.Go(double)}))
	return e
}

func double(_ context.Context, args []json.RawMessage) (any, error) {
	if n, err := strconv.ParseFloat(strings.Trim(string(args[0]), `"[]`), 64); err == nil && !math.IsNaN(n) {
		return 2 * n, nil
	}
	return "unreadable", nil
}

func publish(t testing.TB, e *engine.Engine, event engine.Event) []engine.Notification {
	notes, err := e.Publish(t.Context(), event, nil)
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
	return notes
}

func save(t testing.TB, e *engine.Engine) []byte {
	t.Helper()
	var saved bytes.Buffer
	written, err := e.Snapshot().WriteTo(&saved)
	if err != nil || written != int64(saved.Len()) {
		t.Fatalf("WriteTo wrote %d bytes, and returned %d, %v", saved.Len(), written, err)
	}
	return saved.Bytes()
}

func restored(t testing.TB, config engine.Config, saved []byte) *engine.Engine {
	t.Helper()
	e := newEngine(t, config)
	testkit.Check(t, e.Restore(bytes.NewReader(saved)))
	return e
}
