package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func noEnvironment(string) string { return "" }

func TestFlagsThenVariablesThenFile(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "hark.toml")
	testkit.Check(t, os.WriteFile(file, []byte("\ufeff"+`listen = "localhost:1"
data = "here"
partitions = 3
retention-age = "1.5d"
retention-size = "2 GB"
functions = ["f(x) = exec('./f')"]
`), 0o600))
	environment := map[string]string{"HARK_CONFIG": file, "HARK_LISTEN": "localhost:2", "HARK_PARTITIONS": "4", "HARK_MAX_LAG": "1kib"}
	c := testkit.Must(Load("", map[string]string{"listen": "localhost:3"}, func(name string) string { return environment[name] }))(t)
	b := c.Broker
	got := fmt.Sprintln(c.Listen, b.Partitions, b.Storage.Dir, b.RetentionAge, b.RetentionBytes, b.MaxLagBytes, b.SnapshotInterval, b.Functions, b.ExecDir)
	want := fmt.Sprintln("localhost:3", 4, filepath.Join(folder, "here"), 36*time.Hour, 2_000_000_000, 1024, 5*time.Minute, "[f(x) = exec('./f')]", folder)
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestMistakesInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"\n  nats_listen = ':1'":           `f:2:3: there is no setting "nats_listen"; did you mean nats-listen?`,
		"colour = 1\npartitions = 0":       "f:1:1: there is no setting \"colour\"\nf:2:1: partitions: \"0\" is not a whole number above 0",
		"# note\n[tls]\ncert = 'a'":        "f:2:2: the file has no tables; put every key at the top",
		"data.dir = 'a'":                   "f:1:1: data takes text in quotes, or a whole number",
		"retention-age = 7":                `f:1:1: retention-age: "7" is not a time above 0`,
		"listen = 7070":                    `f:1:1: listen: "7070" is not an address with a port`,
		"data = 'a'\nlisten = :7070":       "f:2:10: ",
		"data = 'a'\ndata = 'b'":           "f:2:1: ",
		"functions = 'f(x) = exec(\"a\")'": "f:1:1: functions is a list of texts",
		"functions = ['f(x) = run()']":     "f:1:1: function 1: ",
	} {
		if err := new(Config).parse("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestMistakesInFlags(t *testing.T) {
	for _, flags := range []map[string]string{
		{"retention-size": "10 cubits"}, {"retention-size": "0"}, {"retention-size": "NaN"}, {"retention-size": "1e30GB"},
		{"max-publish-wait": "-1s"}, {"max-publish-wait": "1e9d"}, {"listen": ":70000"}, {"log-level": "loud"}, {"log-format": "xml"},
		{"tls-cert": "a"}, {"nats-ca": "a"}, {"nats": "a", "nats-key": "a"}, {"nats": "a", "nats-listen": ":1"},
		{"admin-token": "a", "admin-token-file": "a"},
	} {
		_, err := Load("", flags, noEnvironment)
		for name := range flags {
			if err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%v: %v", flags, err)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add("data = 'a'\nmax-lag = '1MiB'\n\"\" = 1\nfunctions = [\"f(x) = nats('a')\"]\n[[a.b]]")
	f.Fuzz(func(t *testing.T, text string) {
		if err := new(Config).parse("file", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}

func TestSampleAndManualAgreeWithTheSettings(t *testing.T) {
	testkit.Must(Load("../../deploy/hark.toml", nil, noEnvironment))(t)
	manual := ""
	for _, page := range testkit.Must(filepath.Glob("../../docs/*.md"))(t) {
		manual += string(testkit.Must(os.ReadFile(page))(t))
	}
	for _, s := range Settings() {
		row := "| `" + s.Name + "` | "
		if s.Default != "" {
			row += "`" + s.Default + "` |"
		}
		if !strings.Contains(manual, row) {
			t.Errorf("the manual has no row %s", row)
		}
	}
}

func TestGarbageStaysInProportion(t *testing.T) {
	for live, want := range map[uint64]int{0: 200, 64 << 20: 200, 192 << 20: 100, 700 << 20: 25, 8 << 30: 20} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d MiB: %d%%, want %d%%", live>>20, got, want)
		}
	}
}
