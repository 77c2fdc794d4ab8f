//go:build unix

package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestBackupAndRestore(t *testing.T) {
	o := newOperator(t)
	o.serve()
	o.token = o.run(0, "", "token", "create", "--role", "admin")
	o.call(http.MethodPut, "/v1/subscriptions/a", `{"query": "WHERE n > 0 ONCE PER n"}`)
	o.call(http.MethodPost, "/v1/topics/t/events", "{\"n\":1}\n{\"n\":2}")
	feed := func() string {
		notifications, _, _ := strings.Cut(o.call(http.MethodGet, "/v1/channels/a/notifications", ""), `],"cursor"`)
		return notifications
	}
	before := feed()
	o.run(0, "^$", "backup", "running.backup")
	o.run(0, "^$", "backup", "running.backup")
	notes := filepath.Join(o.folder, "notes.txt")
	testkit.Check(t, os.WriteFile(notes, []byte("keep this"), 0o600))
	o.run(2, "notes.txt is not a backup", "backup", "notes.txt")
	testkit.Equal(t, string(testkit.Must(os.ReadFile(notes))(t)), "keep this")
	o.run(2, "one argument: the file to write", "backup")
	o.run(1, "a server is running", "backup", "--data", "hark-data", "never")
	o.stop(syscall.SIGTERM)
	o.run(0, "^$", "backup", "--data", "hark-data", "stopped.backup")
	o.run(1, "not the folder of a hark server", "backup", "--data", "mistyped", "never")
	o.run(1, "not empty", "restore", "running.backup")

	for _, name := range []string{"running", "stopped"} {
		o.run(0, "restored into "+name, "restore", "--data", name, name+".backup")
		o.serve("--data", name)
		o.run(1, "not known", "token", "list", "--token", "wrong")
		o.call(http.MethodPost, "/v1/topics/t/events", "{\"n\":2}\n{\"n\":3}")
		if after := feed(); !strings.HasPrefix(after, before) || strings.Count(after, `"id"`) != 3 || !strings.Contains(after, `"seq":4`) {
			t.Errorf("from %s: got %s, want one more than %s", name, after, before)
		}
		o.stop(syscall.SIGTERM)
	}

	whole, err := os.ReadFile(filepath.Join(o.folder, "running.backup"))
	testkit.Check(t, err)
	cutOff := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(whole[:len(whole)-1]) }))
	defer cutOff.Close()
	o.run(1, "did not come whole", "backup", "--server", cutOff.URL, "never")
	if left, _ := filepath.Glob(filepath.Join(o.folder, "never*")); left != nil {
		t.Errorf("failed backups left %v", left)
	}

	whole[len("hark backup\n")]++
	testkit.Check(t, os.WriteFile(filepath.Join(o.folder, "newer.backup"), whole, 0o600))
	o.run(1, "newer version of hark", "restore", "--data", "newer", "newer.backup")
}
