package crash

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark"

	"github.com/hark/hark/internal/testkit"
)

// callers are the channels that call functions. Each has one of its own name, which so only one partition calls.
var callers = []string{"f", "g", "h"}

// fickle functions never answer the same twice, and the model gets their last
// answers. So a feed is right only if nothing that was delivered is called for again.
type fickle struct {
	server      *httptest.Server
	connections atomic.Int64
	answers     sync.Map
	// steady keeps to the first answer.
	steady bool
}

func newFickle(t *testing.T) *fickle {
	f := new(fickle)
	f.server = httptest.NewUnstartedServer(f)
	f.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		f.connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	f.server.Start()
	t.Cleanup(f.server.Close)
	return f
}

func newSteady(t *testing.T, address string) *fickle {
	f := &fickle{steady: true}
	f.server = &httptest.Server{Listener: testkit.Must(net.Listen("tcp", address+":0"))(t), Config: &http.Server{Handler: f}}
	f.server.Start()
	t.Cleanup(f.server.Close)
	return f
}

func (f *fickle) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call struct{ Args [1]json.RawMessage }
	if json.NewDecoder(r.Body).Decode(&call) == nil {
		time.Sleep(rand.N(2 * time.Millisecond))
		key, result := r.URL.Path+string(call.Args[0]), any(rand.IntN(100))
		if f.steady {
			result, _ = f.answers.LoadOrStore(key, result)
		}
		f.answers.Store(key, result)
		fmt.Fprintf(w, `{"result":%d}`, result)
	}
}

// settle waits until the last calls of a dead server are answered, so that none overtakes the next server's.
func (f *fickle) settle(t *testing.T) {
	// Connections are accepted in order.
	response, err := f.server.Client().Get(f.server.URL)
	testkit.Check(t, err)
	testkit.Check(t, response.Body.Close())
	eventually(t, "the last calls", func() bool {
		f.server.Client().CloseIdleConnections()
		return f.connections.Load() == 0
	})
}

// configFile declares the functions to a server.
func (f *fickle) configFile(t *testing.T) string {
	var declarations []string
	for _, name := range callers {
		declarations = append(declarations, fmt.Sprintf(`"%s(n) = http('%s/%[1]s')"`, name, f.server.URL))
	}
	path := filepath.Join(t.TempDir(), "hark.toml")
	testkit.Check(t, os.WriteFile(path, []byte("functions = ["+strings.Join(declarations, ", ")+"]"), 0o600))
	return path
}

// recalled declares them to the library.
func (f *fickle) recalled() (options []hark.Option) {
	for _, name := range callers {
		options = append(options, hark.WithFunction(name, func(_ context.Context, arguments []json.RawMessage) (any, error) {
			result, _ := f.answers.Load("/" + name + string(arguments[0]))
			return result, nil
		}))
	}
	return options
}
